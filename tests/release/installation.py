"""One installed copy of dropdex, either a release or today's code, driven through child processes."""

import json
import os
import shutil
import subprocess
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path

from tests.harness import free_port, listens, require, until

CHECKOUT = Path(__file__).parents[2]
SCRIPTS = Path(__file__).parent / "scripts"


class Installation:
    def __init__(self, programs, env, commit=None):
        self.programs, self.commit = programs, commit
        self.has_documents = not (commit or "").startswith("d96b60e")  # It lists, reads, queries and uploads.
        self.env = {key: value for key, value in env.items() if not key.startswith("DROPDEX_")}

    def json(self, project, *arguments, codes=(0,)):
        """Run a dropdex command in the project, and return its report."""
        command = [self.programs / "dropdex", *arguments, "--json"]
        return json.loads(_run(command, codes, cwd=project, env=self.env))

    def script(self, project, name, *arguments):
        """Run a file of scripts/ in the project, and return the JSON on the last line of its output."""
        command = [self.programs / "python", "-P", SCRIPTS / name, *arguments]
        return json.loads(_run(command, cwd=project, env=self.env).splitlines()[-1])

    @contextmanager
    def serving(self, project, command="up"):
        """Run a watcher on the project, and yield its URL."""
        port = free_port()
        env = {**self.env, "DROPDEX_LISTEN": f"127.0.0.1:{port}"}
        daemon = subprocess.Popen([self.programs / "dropdex", command], cwd=project, env=env)
        try:
            until(lambda: daemon.poll() is not None or listens(port), what="the watcher")
            assert daemon.poll() is None, f"`dropdex {command}` exited with {daemon.returncode}"
            yield f"http://127.0.0.1:{port}"
        finally:
            daemon.terminate()
            try:
                daemon.wait(30)
            finally:
                daemon.kill()

    def imports(self):
        """Each dropdex module that a process of a release has loaded. See scripts/import_log.py."""
        return [
            json.loads(line) for line in (self.programs.parent / "imports.jsonl").read_text().splitlines()
        ]


def install(commit, folder):
    """Install a commit in a new venv, which borrows from this one every package that has the pinned version."""
    found = subprocess.run(["git", "cat-file", "-e", commit], cwd=CHECKOUT, capture_output=True)
    require(found.returncode == 0, f"commit {commit[:7]} of the git history")
    archive, source, prefix = folder / "source.tar", folder / "source", folder / "venv"
    _run(["git", "archive", "--output", archive, commit], cwd=CHECKOUT)
    source.mkdir()
    _run(["tar", "-xf", archive, "-C", source])

    venv.create(prefix, symlinks=True)
    (packages,) = prefix.glob("lib/*/site-packages")
    # Python does not read the .pth files of a folder that is added this way, so the checkout stays out.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    pip = [prefix / "bin" / "python", "-m", "pip", "install", "-q", "-c", "constraints.txt", ".[crewai,mcp]"]
    _run(pip, cwd=source, env=env)

    shutil.copy(SCRIPTS / "import_log.py", packages)
    (packages / "import_log.pth").write_text("import import_log")
    return Installation(prefix / "bin", env, commit)


def _run(command, codes=(0,), **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode in codes, f"{command} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout
