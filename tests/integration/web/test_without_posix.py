"""A client on Windows, imitated by blocking the POSIX modules."""

import subprocess
import sys

import pytest

from tests.unit.search.indexed_project import IndexedProject

BLOCK = """
import asyncio, os, random, sys
if "crewai" in sys.argv: import crewai  # It chooses its own modules by the system's name.
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
del os.fork, os.getuid, os.geteuid, os.O_NOFOLLOW, os.O_DIRECTORY
import dropdex
"""
CLIENT = """
import dropdex.crewai, dropdex.mcp
kb = dropdex.connect(sys.argv[1], token=sys.argv[-1])
dropdex.mcp.build_server(kb)
with kb.run():
    print(dropdex.crewai.search_tool(kb).run(query="leave"), kb.read("leave.md"), kb.status().verdict)
"""


def run(script, *arguments):
    return subprocess.run([sys.executable, "-c", BLOCK + script, *arguments], capture_output=True, text=True)


def test_the_client_the_adapter_and_mcp_work_against_a_url(serve, tmp_path):
    pytest.importorskip("crewai")
    IndexedProject(tmp_path).put("leave.md", "Parental leave lasts sixteen weeks.")
    served = serve()
    done = run(CLIENT, served.url, "crewai", served.token)
    assert done.stdout.count("sixteen weeks") == 2, done.stderr


@pytest.mark.parametrize("command", ["sync", "up", "status", None])
def test_a_local_project_gets_one_clear_message(tmp_path, command):
    (tmp_path / "knowledge").mkdir()
    script = "from dropdex.cli import main; main()" if command else "dropdex.connect(sys.argv[2])"
    done = run(script, "-C", tmp_path, command or "")
    assert "WSL or with Docker Compose" in done.stderr and ("Traceback" in done.stderr) == (not command)
