"""The systemd unit and the image's user, as far as they can be checked without systemd or Docker running."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import COMMAND, require, until

ROOT = Path(__file__).parents[2]
UNIT = (ROOT / "deploy" / "dropdex.service").read_text()
DIRECTIVES = dict(re.findall(r"^(\w+)=(.*)", UNIT, re.M))
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")


def may_unshare(*options):
    return shutil.which("unshare") and subprocess.run(["unshare", *options, "true"]).returncode == 0


@pytest.mark.slow
def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    (unit := tmp_path / "dropdex.service").write_text(UNIT.replace("/opt/dropdex/bin/dropdex", COMMAND))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "dropdex.service" not in done.stderr, done.stderr


def test_the_unit_hides_no_folder_that_read_write_paths_may_name():
    assert DIRECTIVES["ProtectHome"] == "read-only" and "InaccessiblePaths" not in DIRECTIVES


@pytest.mark.slow
def test_worker_check_sees_a_worker_with_the_units_private_tmp(site, tmp_path):
    require(may_unshare("-Urm"), "the right to mount")
    for name in ("private", "shared"):
        (tmp_path / name).mkdir()
    script = f'mount -t tmpfs none /run && mkdir /run/{DIRECTIVES["RuntimeDirectory"]} && exec "$0" up'
    command = ["unshare", "-Urm", "sh", "-c", script, COMMAND]
    env = site.env | {"TMPDIR": str(tmp_path / "private"), "DROPDEX_WORKERS": "1"}
    site.daemons.append(service := subprocess.Popen(command, cwd=site.root, env=env))
    until(lambda: site.kb.status().workers)
    enter = ["nsenter", "-t", str(service.pid), "-U", "-m", "--preserve-credentials"]
    env["TMPDIR"] = str(tmp_path / "shared")
    until(lambda: subprocess.run([*enter, COMMAND, "worker", "--check"], env=env).returncode == 0)


@pytest.mark.slow
@pytest.mark.parametrize("user_id", [0, 33, 1000, 65534])
def test_the_image_makes_its_user_with_any_id(tmp_path, user_id):
    if os.geteuid() or not may_unshare("--mount"):
        pytest.skip("only root can give files to other users")
    for name in ("etc", "home", "usr"):
        (tmp_path / name).mkdir()
    for name in ("bin", "sbin", "lib", "lib64"):
        (tmp_path / name).symlink_to(f"usr/{name}")
    taken = {"root": 0, "www-data": 33, "nobody": 65534}
    (tmp_path / "etc/passwd").write_text(
        "".join(f"{name}:x:{n}:{n}::/:/bin/sh\n" for name, n in taken.items())
    )
    (tmp_path / "etc/group").write_text("".join(f"{name}:x:{n}:\n" for name, n in taken.items()))
    (tmp_path / "etc/login.defs").write_text("USERGROUPS_ENAB yes\n")
    step = re.search(r"^RUN (useradd .*)", DOCKERFILE, re.M)[1]
    script = 'mount --bind -o ro /usr "$0/usr" && exec chroot "$0" sh -c "$1"'
    env = {"PATH": "/usr/sbin:/usr/bin", "USER_ID": str(user_id)}
    subprocess.run(["unshare", "--mount", "sh", "-c", script, tmp_path, step], env=env, check=True)
    home = re.search(r"^ENV HOME=/(\S+)", DOCKERFILE, re.M)[1]
    assert {(tmp_path / path).stat().st_uid for path in (home, "project/.dropdex")} == {user_id}
