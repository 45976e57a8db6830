"""Every name, argument, field, flag, route and MCP tool of a release still exists."""

import subprocess
from pathlib import Path

import pytest

from tests.release.installation import CHECKOUT
from tests.release.releases import RELEASES

pytestmark = [pytest.mark.release, pytest.mark.slow]

SAMPLES = {  # One deep line of each part, to show that the description reaches that far.
    "python": "python dropdex.KnowledgeBase.status().files.history.event",
    "command": "command dropdex token create --scope repeats",
    "route": "route POST /v1/search 200 application/json.hits[].page can be of type integer",
    "mcp": "mcp remember.text can be of type string",
}

CHANGED = {  # CHANGELOG.md has each of these.
    "python dropdex.crewai.search_tool() defaults limit to 5",
    "python dropdex.crewai.search_tool() defaults description to "
    '"Search the knowledge base. Returns the best passages, each with its source."',
    "mcp search.limit defaults to 5",
    "command dropdex search argument 0 takes 1 values",
    "route POST /v1/search body application/json.expand can be of type null",
}

# For Anthropic's limit on nullable arguments. The server still applies their defaults.
LISTED_AS_REQUIRED = {"mcp list_documents", "mcp recall", "mcp facts", "mcp remember"}


def describe(installation, project):
    (project / "knowledge").mkdir()
    token = installation.json(project, "token", "create", "reader")["token"]
    with installation.serving(project, "watch") as url:
        return installation.script(project, "surface.py", url, token)


@pytest.fixture(scope="module")
def old(release, tmp_path_factory):
    return describe(release, tmp_path_factory.mktemp("surface"))


@pytest.fixture(scope="module")
def new(today, tmp_path_factory):
    return describe(today, tmp_path_factory.mktemp("surface"))


def test_the_list_of_releases_has_the_version_that_this_one_gives(release):
    said = subprocess.run([release.programs / "dropdex", "--version"], capture_output=True, env=release.env)
    assert said.stdout.split()[-1].decode() == RELEASES[release.commit]


def test_the_release_is_compared_with_this_checkout(release, old, new):
    assert Path(old["file"]).is_relative_to(release.programs.parent)
    assert Path(new["file"]).is_relative_to(CHECKOUT)


@pytest.mark.parametrize("part", SAMPLES)
def test_all_that_the_release_offered_is_still_offered(old, new, part):
    offered = {line for line in old["offers"] if line.startswith(part)}
    assert SAMPLES[part] in offered
    # MCP's schemas no longer list null, which the server still accepts: see tests/acceptance/test_mcp.py.
    offered -= {line for line in offered if line.startswith("mcp") and line.endswith(" of type null")}
    assert sorted(offered - set(new["offers"]) - CHANGED) == []


def test_no_call_requires_a_new_argument(old, new):
    added = {call: set(new["requires"].get(call, ())) - set(names) for call, names in old["requires"].items()}
    assert {call for call, names in added.items() if names} - LISTED_AS_REQUIRED == set()
