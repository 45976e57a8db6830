"""The commands, with no daemon."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from dropdex import cli
from tests.harness import COMMAND, Site, free_port

ASHA = ("--scope", "customer/asha")
PIGEONS = "Prefers carrier pigeons."


def files_containing(site, text):
    return [path for path in site.root.rglob("*") if path.is_file() and text in path.read_bytes()]


@pytest.fixture(scope="module")
def remembered(tmp_path_factory):
    """A project with one fact, and the JSON that `remember` printed for it."""
    site = Site(tmp_path_factory.mktemp("remembered"))
    return site, site.json("remember", PIGEONS, *ASHA, "--category", "contact", code=0)


@pytest.fixture
def fact(remembered, site):
    """That fact, in the test's own copy of the project."""
    original, fact = remembered
    shutil.copytree(original.root, site.root, dirs_exist_ok=True)
    return fact


@pytest.fixture
def correction(site, fact):
    return site.kb.propose("Prefers \x1b[31m[bold]email.", scope="customer/asha", replaces=fact["id"])


@pytest.fixture
def run(site, monkeypatch, capsys):
    """Run a command in this process, check its exit code, and return what it printed."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["dropdex", "-C", str(site.root), *arguments])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        assert (stopped.value.code or 0) == code
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in arguments else printed

    monkeypatch.setattr(os, "environ", site.env)
    return run


def test_remember_prints_the_saved_fact(fact):
    assert (fact["text"], fact["scope"], fact["state"]) == (PIGEONS, "customer/asha", "saved")


def test_recall_prints_the_fact_with_the_parts_of_its_score(run, fact):
    [found] = run("recall", "pigeon", *ASHA, "--json")["facts"]
    assert found["id"] == fact["id"]
    assert {"score", "relevance", "recency", "importance"} <= found.keys()


def test_the_list_shows_a_proposal_as_plain_text_with_what_it_replaces(run, fact, correction):
    listing = run("facts")
    assert "Prefers [bold]email." in listing
    assert f"would replace {fact['id']}: {PIGEONS}" in listing


def test_the_tree_counts_saved_and_proposed_facts(run, correction):
    assert run("facts", "tree") == "customer  1, 1 proposed\n  asha  1, 1 proposed\n"


def test_forget_deletes_the_fact_and_its_file(site, run, fact):
    run("forget", fact["id"])
    assert run("facts", "list", "--json") == {"facts": []}
    assert run("forget", fact["id"], "--json", code=2)["error"]["code"] == "no_such_fact"
    assert not [path for path in site.knowledge.rglob("*") if path.is_file()]


@pytest.mark.slow
def test_an_approved_correction_is_recalled(site, correction):
    site.run("facts", "approve", correction.id, code=0)
    assert "relevance 1.00, recency 1.00, importance 0.50" in site.run("recall", "email", *ASHA).stdout


@pytest.mark.slow
def test_compacting_erases_the_text_of_a_replaced_fact(site, correction):
    site.run("facts", "approve", correction.id, code=0)
    site.run("forget", correction.id, code=0)
    assert not [path for path in site.knowledge.rglob("*") if path.is_file()]
    assert files_containing(site, b"pigeon")
    site.run("doctor", "--compact", code=0)
    assert files_containing(site, b"pigeon") == []


@pytest.mark.slow
def test_a_fact_that_cannot_be_indexed_is_kept_and_the_caller_told(site):
    down = {"DROPDEX_CHROMA_URL": f"http://127.0.0.1:{free_port()}"}
    error = site.json("remember", "Prefers email.", *ASHA, code=3, **down)["error"]
    assert error["code"] == "not_indexed"
    assert "Chroma" in error["message"]
    [file] = site.knowledge.rglob("*.md")
    assert file.stem in error["message"]
    assert site.kb.recall("email", scope="customer").warnings[0].paths == (
        f"customer/asha/_facts/{file.name}",
    )
    assert site.json("facts", "purge", "customer", code=0) == {"purged": 1}
    assert not file.exists()


@pytest.mark.slow
def test_standard_input_becomes_a_document(site):
    command = [COMMAND, "remember", "-", "--document", "--name", "minutes", *ASHA, "--json"]
    done = subprocess.run(
        command, cwd=site.root, env=site.env, input=b"Zo\xc3\xab chairs.", capture_output=True
    )
    assert json.loads(done.stdout)["path"] == "customer/asha/minutes.md"
    assert site.kb.search("chair").hits[0].text == "Zoë chairs."


@pytest.mark.parametrize(
    "arguments",
    [("remember", "x"), ("recall", "x"), ("facts", "purge"), ("facts", *ASHA, "tree")],
    ids=" ".join,
)
def test_a_missing_or_misplaced_scope_is_refused(run, arguments):
    assert "error" in run(*arguments, "--json", code=2)


@pytest.mark.parametrize("command", ["remember x", "forget x", "facts", "facts tree", "facts purge"])
def test_a_second_scope_is_refused(run, command):
    assert run(*command.split(), "--scope", "a", *ASHA, "--json", code=2)["error"]["code"] == "bad_scope"
