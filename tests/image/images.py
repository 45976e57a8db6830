"""Builds images with buildah, where there is neither a Docker engine nor a registry.

Each image that would be pulled has a stand-in under its name: Debian 12, with the same program from conda-forge
or PyPI. Python and Redis are of the same series, such as 3.12, and Chroma is of the same version.
"""

import os
import re
import subprocess
from pathlib import Path

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# How this machine reaches the package index and the model hub. buildah itself passes on the proxy.
DOWNLOAD_SETTINGS = r"PIP_INDEX_URL|PIP_DEFAULT_TIMEOUT|HF_ENDPOINT|HF_HUB_\w+_TIMEOUT|HF_HUB_DISABLE_XET"
CHROMA = "#!/usr/local/bin/python\nimport sys, chromadb_rust_bindings\nchromadb_rust_bindings.cli(sys.argv)\n"


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Images:
    """A private store of images and containers."""

    def __init__(self, folder):
        self.folder = folder
        self.command = ["env", "BUILDAH_ISOLATION=chroot", "buildah"]
        self.command += ["--root", folder / "store", "--runroot", folder / "run"]

    def buildah(self, *arguments):
        return run(*self.command, *arguments)

    def build(self, name, build):
        """Build what a service's `build` section describes."""
        options = [f"--build-arg={key}={value}" for key, value in build.get("args", {}).items()]
        options += ["--file", Path(build["context"], build["dockerfile"]), "--target", build["target"]]
        command = [*self.command, "build", "--pull-never", "--format=docker", "--tag", name, *options]
        subprocess.run([*command, build["context"]], check=True)

    def stand_in_for(self, python, redis, chroma):
        """Each argument is an image's name, with its tag."""
        system = self.buildah("from", "scratch")
        # The packages of debian:bookworm-slim, and the three that Python's image adds.
        packages = ["--variant=minbase", "--include=ca-certificates,netbase,tzdata"]
        run("mmdebstrap", "--quiet", *packages, "bookworm", self.buildah("mount", system))
        self.buildah("copy", system, CERTIFICATES, CERTIFICATES)
        env = {key: value for key, value in os.environ.items() if re.fullmatch(DOWNLOAD_SETTINGS, key)}
        env |= dict.fromkeys(("PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"), CERTIFICATES)
        env |= {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
        self.buildah("config", *(f"--env={key}={value}" for key, value in env.items()), system)
        self.buildah("commit", "--quiet", "--rm", system, "debian")

        self.buildah("commit", "--quiet", "--rm", self._debian_with("python", python), python)

        container = self._debian_with("redis-server", redis)
        self.buildah("run", container, "useradd", "--system", "redis")
        self.buildah("commit", "--quiet", "--rm", container, redis)

        container = self.buildah("from", "--pull-never", python)
        wheel = f"chromadb=={chroma.partition(':')[2]}"
        self.buildah("run", container, "python", "-m", "pip", "install", "--no-deps", "--no-compile", wheel)
        Path(self.buildah("mount", container), "usr/local/bin/chroma").write_text(CHROMA)
        self.buildah("commit", "--quiet", "--rm", container, chroma)

    def _debian_with(self, package, image):
        series, prefix = re.search(r":(\d+\.\d+)", image)[1], self.folder / package
        options = ["--prefix", prefix, "--relocate-prefix", "/usr/local", "--channel", "conda-forge"]
        run("micromamba", "create", "--quiet", "--yes", *options, f"{package}={series}")
        container = self.buildah("from", "--pull-never", "debian")
        run("cp", "-a", f"{prefix}/.", Path(self.buildah("mount", container), "usr/local"))
        return container
