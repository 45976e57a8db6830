"""The commands, with no daemon."""

import json
import subprocess

from tests.harness import COMMAND, free_port

ASHA = ("--scope", "customer/asha")


def holding(site, text):
    return [path for path in site.root.rglob("*") if path.is_file() and text in path.read_bytes()]


def test_a_fact_is_remembered_corrected_and_forgotten(site):
    fact = site.json("remember", "Prefers carrier pigeons.", *ASHA, "--category", "contact", code=0)
    assert (fact["text"], fact["scope"], fact["state"]) == (
        "Prefers carrier pigeons.",
        "customer/asha",
        "saved",
    )
    [found] = site.json("recall", "pigeon", *ASHA, code=0)["facts"]
    assert found["id"] == fact["id"]
    assert {"score", "relevance", "recency", "importance"} <= found.keys()

    waiting = site.kb.propose("Prefers \x1b[31m[bold]email.", scope="customer/asha", replaces=fact["id"])
    listing = site.run("facts", code=0).stdout
    assert "Prefers [bold]email." in listing
    assert f"would replace {fact['id']}: Prefers carrier pigeons." in listing
    assert site.run("facts", "tree", code=0).stdout == "customer  1, 1 proposed\n  asha  1, 1 proposed\n"
    site.run("facts", "approve", waiting.id, code=0)
    assert "relevance 1.00, recency 1.00, importance 0.50" in site.run("recall", "email", *ASHA).stdout

    site.run("forget", waiting.id, code=0)
    assert site.json("facts", "list", code=0) == {"facts": []}
    assert site.json("forget", waiting.id, code=2)["error"]["code"] == "no_such_fact"
    assert not [path for path in site.knowledge.rglob("*") if path.is_file()]

    assert holding(site, b"pigeon")
    site.run("doctor", "--compact", code=0)
    assert holding(site, b"pigeon") == []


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


def test_standard_input_becomes_a_document(site):
    command = [COMMAND, "remember", "-", "--document", "--name", "minutes", *ASHA, "--json"]
    done = subprocess.run(
        command, cwd=site.root, env=site.env, input=b"Zo\xc3\xab chairs.", capture_output=True
    )
    assert json.loads(done.stdout)["path"] == "customer/asha/minutes.md"
    assert site.kb.search("chair").hits[0].text == "Zoë chairs."


def test_a_scope_is_never_optional_where_it_matters(site):
    for arguments in (("remember", "x"), ("recall", "x"), ("facts", "purge"), ("facts", *ASHA, "tree")):
        assert "error" in site.json(*arguments, code=2)


def test_a_second_scope_is_never_passed_over(site):
    for arguments in (("remember", "x"), ("forget", "x"), ("facts",), ("facts", "tree"), ("facts", "purge")):
        assert site.json(*arguments, "--scope", "a", *ASHA, code=2)["error"]["code"] == "bad_scope"
