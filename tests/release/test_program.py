"""A program written for a release gets the same results from today's code and from today's watcher."""

import pytest

from tests.release.compare import WORDING, differences
from tests.release.sample_project import BROKEN_PDF, write

pytestmark = [pytest.mark.release, pytest.mark.slow]

TIMES = {"time", "at", "indexed_at", "opened_at", "created_at", "expires", "seconds", "date"}
NAMES = {"id", "version", "token", "address", "next", "position", "name", "release"}
MEASURES = {"score", "relevance", "recency", "jobs", "tokens", "default_characters"}
VARYING = WORDING | TIMES | NAMES | MEASURES
GROWING = {"documents_program.py tools", "checks", "notices", "history", "program.py metrics", "columns"}


def run_program(client, server, mode, folder):
    """Run the program with the client's code, on a new project that the server's code watches."""
    project, elsewhere = folder / "project", folder / "elsewhere"
    elsewhere.mkdir()
    leave = b"# Leave\n\nParental leave lasts sixteen weeks.\n"
    write(project, {"handbook/leave.md": leave, "inbox/scan.pdf": BROKEN_PDF})
    (project / "dropdex.toml").write_text("workers = 1\ngrace_seconds = 0\nsettle_seconds = 0.05\n")
    token = server.json(project, "token", "create", "program", "--write-all")["token"]
    with server.serving(project) as url:
        server.json(project, "sync", codes=[1])
        names = ["program.py", *["documents_program.py"] * client.has_documents]
        runs = {
            name: client.script(project if mode == "folder" else elsewhere, name, url, token, mode)
            for name in names
        }
    return {
        part: {f"{name} {key}": value for name in names for key, value in runs[name][part].items()}
        for part in runs["program.py"]
    }


@pytest.fixture(scope="module")
def expected(release, tmp_path_factory):
    return run_program(release, release, "folder", tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def upgraded(today, tmp_path_factory):
    return run_program(today, today, "folder", tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def old_client(release, today, tmp_path_factory):
    return run_program(release, today, "remote", tmp_path_factory.mktemp("program"))


@pytest.mark.parametrize("part", ["python", "crewai", "commands", "routes"])
def test_the_program_gets_the_same_results_from_todays_code(expected, upgraded, part):
    assert expected[part]
    assert differences(expected[part], upgraded[part], varying=VARYING, growing=GROWING) == []


@pytest.mark.parametrize("part", ["python", "crewai", "commands"])
def test_an_old_client_gets_the_same_results_from_todays_watcher(expected, old_client, part):
    remote = {name: expected[part][name] for name in old_client[part]}  # Some commands need the folder.
    assert remote
    assert differences(remote, old_client[part], varying=VARYING, growing=GROWING) == []
