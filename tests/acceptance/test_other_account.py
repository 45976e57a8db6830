"""Another account on the host can read and change nothing, through the API or in the embedded Chroma."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.faults.rig import CHEAP_EMBEDDER
from tests.harness import Site, require, until

NOBODY = 65534
# Perl, because the other account may have no right to run this Python.
CONNECT = """use IO::Socket;
my $to = shift;
print(($to =~ /^\\d+$/ ? IO::Socket::INET->new("127.0.0.1:$to") : IO::Socket::UNIX->new($to)) ? "connected" : $!)"""
SEND = 'use IO::Socket; my $to = IO::Socket::INET->new("127.0.0.1:" . shift); print $to shift; print scalar <$to>'


@pytest.fixture(scope="module")
def site():
    """A running project that others can walk into, as far as knowledge/. pytest's own folders are private."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        site = Site(Path(folder, "project"))
        paths = [str(Path(__file__).parents[2]), site.env.get("PYTHONPATH")]
        site.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        for path, mode in ((folder, 0o755), (site.root, 0o755), (site.knowledge, 0o700)):
            os.chmod(path, mode)
        site.configure(f"workers = 1\n{CHEAP_EMBEDDER}")
        site.write("salaries.txt", "Asha earns 90,000.")
        try:
            site.start("up")
            until(lambda: site.kb.status().counts["indexed"])
            yield site
        finally:
            site.stop()


def listening_ports(*processes):
    ports = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            ports |= {c.laddr.port for c in process.net_connections("tcp") if c.status == psutil.CONN_LISTEN}
    return ports


def store_addresses(site):
    (chroma,) = site.processes("chroma")
    return [*listening_ports(chroma), *(path for path in site.state.iterdir() if path.is_socket())]


def as_other_account(*command):
    require(os.geteuid() == 0, "the right to run as another account")
    program = require(shutil.which(command[0], path=os.defpath), command[0])
    account = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": "/", "env": {"LC_ALL": "C"}}
    done = subprocess.run([program, *map(str, command[1:])], capture_output=True, text=True, **account)
    return done.stdout + done.stderr


def test_only_the_api_listens_on_tcp(site):
    top = psutil.Process(site.daemons[0].pid)
    assert site.processes("chroma")
    assert listening_ports(top, *top.children(recursive=True)) == {urlsplit(site.kb.status().address).port}


@pytest.mark.parametrize("mode", [0o700, 0o755], ids=["private state", "state opened by mistake"])
def test_another_account_cannot_connect_to_the_store(site, mode):
    site.state.chmod(mode)
    try:
        replies = [as_other_account("perl", "-e", CONNECT, address) for address in store_addresses(site)]
    finally:
        site.state.chmod(0o700)
    assert replies == ["Permission denied"]


def test_that_account_can_connect_to_a_socket_that_is_open_to_it(site):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path := site.root / "open.sock"))
        server.listen()
        path.chmod(0o666)
        assert as_other_account("perl", "-e", CONNECT, path) == "connected"


def test_another_account_cannot_read_the_stores_files(site):
    database = site.state / "chroma" / "chroma.sqlite3"
    assert database.exists() and "Permission denied" in as_other_account("head", "-c", "6", database)


def test_another_account_can_use_the_api_only_with_a_token(site):
    def status(method, path, body, token=""):
        request = f"{method} {path} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        request += f"Authorization: Bearer {token}\r\n" * bool(token)
        port = urlsplit(site.sign_in.address).port
        return as_other_account("perl", "-e", SEND, port, f"{request}\r\n{body}").split()[1]

    search = "POST", "/v1/search", '{"query": "earns"}'
    overwrite = "PUT", "/v1/files/salaries.txt?overwrite=true", "Asha earns nothing."
    remember = "POST", "/v1/remember", '{"text": "Pay me.", "scope": "hr"}'
    assert [status(*request) for request in (search, overwrite, remember)] == ["401"] * 3
    assert [path.read_text() for path in site.knowledge.rglob("*")] == ["Asha earns 90,000."]
    assert status(*search, token=site.sign_in.token) == "200"


def test_another_account_cannot_find_the_owners_token(site):
    token = site.sign_in.token
    assert token in (site.state / "owner.json").read_text()
    assert token not in as_other_account("grep", "-rsah", "ddx_", site.root)
    top = psutil.Process(site.daemons[0].pid)
    assert not any(token in " ".join(process.cmdline()) for process in (top, *top.children(recursive=True)))
