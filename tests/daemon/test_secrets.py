import json

import pytest

import dropdex
from dropdex.facts.store import FactStore
from dropdex.model.validation import new_fact
from tests import word_embedder
from tests.documents.containers import zipped
from tests.documents.keys import PASSWORD, TOKEN, leaks, private_key


@pytest.fixture
def embedded(monkeypatch):
    texts, embed = [], word_embedder.embed
    monkeypatch.setattr(word_embedder, "embed", lambda batch: texts.extend(batch) or embed(batch))
    return texts


def test_no_secret_reaches_the_state_folder_or_the_embedder(embedded, watcher):
    key = private_key()
    watcher.write("ops/id_rsa", key)
    watcher.write("ops/runbook.md", f"---\npassword: {PASSWORD}\n---\n# Deploy {TOKEN}\n\nUse this:\n\n{key}")
    watcher.write("ops/users.json", json.dumps([{"user": name, "password": PASSWORD} for name in "ab"]))
    watcher.write("ops/all.zip", zipped({"deploy.pem": key, "db.yaml": f"password: {PASSWORD}"}))
    watcher.write("ops/_facts/db.md", f"The shop is at postgres://app:{PASSWORD}@db.")
    watcher.write("ops/_facts/bad.md", f"---\nexpires: {TOKEN}\n---\nNot valid.")
    watcher.write("ops/wifi.txt", "The guest wifi password is maple-harbour.")
    watcher.settle()
    dropdex.connect(watcher.root).search("id rsa")
    files = [path for path in watcher.settings.current().state.rglob("*") if path.is_file()]
    for text in "".join(path.read_bytes().decode("latin-1") for path in files), "\n".join(embedded):
        assert "maple-harbour" in text
        assert "postgres://app:[secret]@db" in text
        assert [PASSWORD in text, TOKEN in text, leaks(key, text)] == [False, False, []]
    assert watcher.states()["ops/id_rsa"] == "skipped"


def test_the_same_bytes_are_skipped_only_under_a_key_s_name(watcher):
    watcher.write("a/notes", "Some words.")
    watcher.write("a/credentials", "Some words.")
    watcher.settle()
    assert watcher.states() == {"a/notes": "indexed", "a/credentials": "skipped"}
    watcher.move("a/notes", "a/id_rsa")
    watcher.move("a/credentials", "a/words")
    watcher.settle()
    assert watcher.states() == {"a/id_rsa": "skipped", "a/words": "indexed"}


def test_include_has_a_key_file_read(watcher):
    watcher.write("a/credentials", TOKEN)
    watcher.settle()
    watcher.configure('[[files]]\nglob = "credentials"\ninclude = ["secrets"]')
    watcher.run_until(lambda: watcher.states() == {"a/credentials": "indexed"})


def remember(watcher, text, categories=()):
    store = FactStore(watcher.settings.current(), watcher.ledger)
    return store.remember(new_fact(text, "ops", categories, 0.5, None, None, None, None), agent=False).fact


def test_a_fact_is_masked_before_it_is_saved(watcher):
    fact = remember(watcher, f"Deploy with {TOKEN}.")
    assert fact.text == "Deploy with [secret]."
    assert TOKEN not in (watcher.knowledge / fact.path).read_text()


def test_a_change_to_a_fact_keeps_the_text_that_a_person_wrote(watcher):
    watcher.write("ops/_facts/deploy.md", f"Deploy with {TOKEN}.")
    fact = remember(watcher, "Deploy with [secret].", ["tools"])
    assert (fact.id, fact.text) == ("deploy", "Deploy with [secret].")
    assert (
        (watcher.knowledge / fact.path)
        .read_text()
        .endswith(f"[tools]\nimportance: 0.5\n---\nDeploy with {TOKEN}.\n")
    )
