"""A project in a temporary folder, driven through the installed command, and the servers around it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import dropdex
from dropdex.web import owner

COMMAND = str(Path(sys.executable).parent / "dropdex")


def require(found, what):
    """Skip where a tool is missing, except in CI, which must have them all."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is missing")
    return found


def until(condition, timeout=90, what=None):
    """The condition's first true value. The timeout only bounds a failing test."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class Site:
    def __init__(self, root, **env):
        self.root = Path(root)
        self.knowledge, self.state = self.root / "knowledge", self.root / ".dropdex"
        self.knowledge.mkdir(parents=True, exist_ok=True)
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("DROPDEX_")}
        self.env = {**inherited, "DROPDEX_LISTEN": "127.0.0.1:0", **env}
        self.daemons = []

    @property
    def kb(self):
        return dropdex.connect(self.root)

    @property
    def sign_in(self):
        """The running watcher's address, with the owner's token and link."""
        return owner.load(self.state)

    @property
    def log(self):
        path = self.root / "daemon.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def configure(self, toml):
        (self.root / "dropdex.toml.new").write_text(toml)
        (self.root / "dropdex.toml.new").replace(self.root / "dropdex.toml")

    def write(self, path, content):
        file = self.knowledge / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def run(self, *arguments, code=None, timeout=240, **env):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=self.root,
            env={**self.env, **env},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout}\n{done.stderr}\n{self.log}"
        )
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def sync(self, *arguments, code=0, **options):
        return self.json("sync", *arguments, code=code, **options)

    def start(self, *arguments, **env):
        """Start a daemon. For a watcher, wait until it serves."""
        with (self.root / "daemon.log").open("ab") as log:
            daemon = subprocess.Popen(
                [COMMAND, *arguments],
                cwd=self.root,
                env={**self.env, **env},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.daemons.append(daemon)
        if arguments[0] in ("up", "watch"):
            until(lambda: daemon.poll() is not None or self.kb.status().address, what="the watcher")
            assert daemon.poll() is None, self.log
        return daemon

    def stop(self):
        for daemon in self.daemons:
            daemon.send_signal(signal.SIGCONT)
            daemon.terminate()
        while self.daemons:
            daemon = self.daemons.pop()
            try:
                daemon.wait(20)
            except subprocess.TimeoutExpired:
                daemon.kill()
                daemon.wait()

    def settled(self):
        """Wait until no file is pending, and return the status."""
        return until(
            lambda: not (status := self.kb.status()).counts["pending"] and status, what="no pending file"
        )

    def file(self, path):
        return next((file for file in self.kb.status().files if file.path == path), None)

    def alert(self, kind):
        return next((alert for alert in self.kb.alerts() if alert.kind == kind), None)

    def sources(self, query, **options):
        return [hit.source for hit in self.kb.search(query, **options).hits]

    def processes(self, role):
        """The daemons' descendants: "watcher", "chroma", "worker" or "child" (of a worker)."""
        found = []
        for daemon in self.daemons:
            with suppress(psutil.Error):
                top = psutil.Process(daemon.pid)
                found += [
                    process for process in (top, *top.children(recursive=True)) if _role(process) == role
                ]
        return found


def _role(process):
    with suppress(psutil.Error):
        words = process.cmdline()
        if "dropdex_workers.worker" in words:
            return "child" if "dropdex_workers.worker" in process.parent().cmdline() else "worker"
        return (
            "chroma" if "dropdex_workers.chroma_server" in words else "watcher" if "watch" in words else None
        )
    return None


class Server:
    """A program on a loopback port, which a test can stop and start again."""

    def __init__(self, command, port, url):
        self.command, self.port, self.url = command, port, url
        self.process = None
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(lambda: listens(self.port), what=self.command[0])

    def stop(self):
        self.process.kill()
        self.process.wait()


def redis_server(*options):
    program, port = require(shutil.which("redis-server"), "redis-server"), free_port()
    command = [program, "--port", str(port), "--bind", "127.0.0.1", "--save", "", *options]
    return Server(command, port, f"redis://127.0.0.1:{port}/0")


def chroma_server(folder):
    port = free_port()
    serve = "import sys, chromadb_rust_bindings as chroma; chroma.cli(sys.argv)"
    command = [
        sys.executable,
        "-c",
        serve,
        "run",
        "--path",
        str(folder),
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    return Server(command, port, f"http://127.0.0.1:{port}")
