"""Every name, argument, field, flag, route and MCP tool of a release still exists."""

from pathlib import Path

import pytest

from tests.release.installation import CHECKOUT

pytestmark = [pytest.mark.release, pytest.mark.slow]

SAMPLES = {  # One deep line of each part, to show that the description reaches that far.
    "python": "python dropdex.KnowledgeBase.status().files.history.event",
    "command": "command dropdex token create --scope repeats",
    "route": "route POST /v1/search 200 application/json.hits[].page can be of type integer",
    "mcp": "mcp remember.text can be of type string",
}

# With no limit, a search for a model now fills a budget of characters. A limit that is given works as before.
CHANGED_DEFAULTS = {
    "python dropdex.crewai.search_tool() defaults limit to 5",
    "mcp search.limit defaults to 5",
}


def describe(installation, project):
    (project / "knowledge").mkdir()
    with installation.serving(project, "watch") as url:
        return installation.script(project, "surface.py", url)


@pytest.fixture(scope="module")
def old(release, tmp_path_factory):
    return describe(release, tmp_path_factory.mktemp("surface"))


@pytest.fixture(scope="module")
def new(today, tmp_path_factory):
    return describe(today, tmp_path_factory.mktemp("surface"))


def test_the_release_is_compared_with_this_checkout(release, old, new):
    assert Path(old["file"]).is_relative_to(release.programs.parent)
    assert Path(new["file"]).is_relative_to(CHECKOUT)


@pytest.mark.parametrize("part", SAMPLES)
def test_all_that_the_release_offered_is_still_offered(old, new, part):
    offered = {line for line in old["offers"] if line.startswith(part)}
    assert SAMPLES[part] in offered
    assert sorted(offered - set(new["offers"]) - CHANGED_DEFAULTS) == []


def test_no_call_requires_a_new_argument(old, new):
    added = {call: set(new["requires"].get(call, ())) - set(names) for call, names in old["requires"].items()}
    assert {call: names for call, names in added.items() if names} == {}
