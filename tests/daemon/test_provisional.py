"""A file with no live version answers by keywords as soon as it has been read."""

import os
import sqlite3
from contextlib import closing

import pytest

import dropdex
from dropdex.ledger.pipeline import demand
from dropdex.ledger.pipeline.requests import Scan
from dropdex_workers.messaging.messages import EmbedJob, ReadJob
from dropdex_workers.scheduler import keywords_first


def sections(word, count):
    return "".join(f"## Part {n}\n\nThe {word} of crate {n} is listed here.\n\n" for n in range(count))


def hold_embedding(watcher):
    """The first probe passes, and later embed jobs are lost, which opens no alert."""
    watcher.run(2)
    watcher.broker.copies = lambda message: 0 if isinstance(message, EmbedJob) else 1


def embedded_words(watcher, words):
    """The words in the order in which their texts were first sent to be embedded."""
    texts = (text for job in watcher.broker.jobs if isinstance(job, EmbedJob) for text in job.texts)
    return list(dict.fromkeys(word for text in texts for word in words if word in text))


def sources(watcher, query):
    return [hit.source for hit in dropdex.connect(watcher.root).search(query).hits]


@pytest.mark.parametrize("alert", ["embedder_unavailable", "upsert_failed"])
def test_a_new_file_answers_during_an_outage_and_stays_pending_under_its_alert(watcher, alert):
    if alert == "upsert_failed":
        watcher.chroma.fault = "down"
    else:
        watcher.worker.failing = EmbedJob
    watcher.run(10)
    watcher.write("a.txt", "The lantern is in the shed.")
    watcher.run(2)
    assert sources(watcher, "lantern") == ["a.txt"]
    watcher.run(20)
    (file,) = watcher.status().files
    assert (file.state, file.provisional, file.stale, file.problem.code) == ("pending", True, False, alert)
    assert watcher.alerts()[alert].paths == ["a.txt"]

    watcher.chroma.fault, watcher.worker.failing = None, ()
    watcher.settle()
    assert watcher.live() == {"a.txt": "The lantern is in the shed."}
    assert not watcher.status().files[0].provisional


def test_a_worker_that_cannot_read_for_lack_of_the_tokenizer_backs_off(watcher):
    watcher.worker.failing = (ReadJob, EmbedJob)
    watcher.write("a.txt", "Some text.")
    watcher.run(30)
    assert watcher.states() == {"a.txt": "pending"} and "embedder_unavailable" in watcher.alerts()
    assert len(watcher.broker.jobs) < 30
    watcher.worker.failing = ()
    watcher.settle()


def test_an_edit_of_a_live_file_answers_by_keywords_and_a_fact_waits_for_its_vector(watcher):
    watcher.write("a.txt", "The first text.")
    watcher.settle()
    watcher.worker.failing = EmbedJob
    watcher.write("a.txt", "The second text.")
    watcher.write("asha/_facts/tea.md", "Asha drinks tea.")
    watcher.run(10)
    assert watcher.searchable() == watcher.provisional() == {"a.txt": "The second text."}
    assert set(watcher.states().values()) == {"pending"}


def test_every_edit_of_a_provisional_file_answers_during_an_outage(watcher):
    watcher.worker.failing = EmbedJob
    watcher.run(10)
    for word in ("anchor", "barrel", "candle", "dagger"):
        watcher.write("a.txt", f"Only the {word}.")
        watcher.run(2)
        assert watcher.provisional() == {"a.txt": f"Only the {word}."}
    assert watcher.ledger.db.execute("SELECT count(*) FROM keywords_1").fetchone() == (1,)


def test_a_command_does_not_wait_for_the_vectors_of_a_version_that_has_been_replaced(watcher):
    hold_embedding(watcher)
    for word in ("anchor", "barrel", "candle"):
        watcher.write("a.txt", f"Only the {word}.")
        watcher.request(Scan())
        watcher.run_until(lambda: word in watcher.provisional().get("a.txt", ""), limit=10)  # noqa: B023


def test_a_long_file_answers_only_when_it_is_whole_and_its_versions_never_mix(watcher, monkeypatch):
    monkeypatch.setattr(keywords_first, "_CHUNKS_PER_STEP", 3)
    write, seen = keywords_first.KeywordsFirst.write, []

    def observed(self, index):
        text = watcher.searchable().get("a.md", "")
        seen.append((text.count("anchor"), text.count("barrel")))
        return write(self, index)

    monkeypatch.setattr(keywords_first.KeywordsFirst, "write", observed)
    watcher.worker.failing = EmbedJob
    for word in ("anchor", "barrel"):
        watcher.write("a.md", sections(word, 10))
        watcher.run(3)
    assert list(dict.fromkeys(seen)) == [(0, 0), (10, 0), (0, 10)]


def test_a_file_goes_live_when_an_edit_removes_all_that_it_waited_for(watcher):
    watcher.write("kept.md", sections("anchor", 1))
    watcher.settle()
    watcher.worker.failing = EmbedJob
    watcher.write("a.md", sections("anchor", 2))
    watcher.run(5)
    watcher.write("a.md", sections("anchor", 1))
    watcher.settle()
    assert watcher.live().keys() == {"kept.md", "a.md"}


def test_a_provisional_file_can_be_moved_deleted_or_spoiled(watcher):
    watcher.worker.failing = EmbedJob
    for word in ("anchor", "barrel", "candle"):
        watcher.write(f"{word}.txt", f"Only the {word}.")
    watcher.run(3)
    watcher.move("anchor.txt", "new/place.txt")
    watcher.delete("barrel.txt")
    watcher.write("candle.txt", "%PDF-1.4 is all that there is")
    watcher.run(30)
    assert watcher.provisional() == {"new/place.txt": "Only the anchor."}
    assert sources(watcher, "anchor barrel candle") == ["new/place.txt"]
    assert watcher.ledger.db.execute("SELECT count(*) FROM keywords_1").fetchone() == (1,)


def test_a_file_that_the_embedder_refuses_stops_answering(watcher):
    watcher.write("a.txt", "It refuses this-text always.")
    watcher.settle()
    assert watcher.status().counts["failed"] == 1 and not watcher.searchable()


def test_an_import_is_read_before_any_of_it_is_embedded(watcher):
    watcher.run(2)
    watcher.broker.jobs.clear()
    watcher.worker.job_seconds = 0.5
    watcher.fill("bulk", 300)
    watcher.settle()
    kinds = [type(job) for job in watcher.broker.jobs]
    assert kinds == sorted(kinds, key=[ReadJob, EmbedJob].index)


@pytest.mark.parametrize("path", ["old.txt", "new.txt", "asha/_facts/new.md"])
def test_a_small_change_is_indexed_while_an_earlier_import_is_still_being_read(watcher, path):
    watcher.write("old.txt", "The first text.")
    watcher.settle()
    watcher.worker.job_seconds = 2
    watcher.fill("bulk", 800)
    watcher.run(3)
    watcher.write(path, "The second text.")
    watcher.run_until(lambda: watcher.live().get(path) == "The second text.")
    assert len(watcher.searchable()) < 800


def test_a_file_whose_hits_are_returned_is_embedded_before_the_rest_of_the_import(watcher):
    watcher.worker.failing = EmbedJob
    for word, count in (("anchor", 110), ("barrel", 120), ("candle", 130)):
        watcher.write(f"{word}.md", sections(word, count))
    watcher.run(3)
    with closing(sqlite3.connect(watcher.ledger.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")  # Asking does not wait for a writer.
        demand.embed_first(watcher.ledger, ["candle.md", "no-such-file.md"])
    watcher.worker.failing = ()
    watcher.settle()
    assert embedded_words(watcher, ["anchor", "barrel", "candle"]) == ["candle", "anchor", "barrel"]


def test_asking_is_harmless_where_the_request_cannot_be_written(watcher):
    watcher.worker.failing = EmbedJob
    watcher.write("a.txt", "The lantern is in the shed.")
    watcher.run(3)
    os.rmdir(folder := watcher.ledger.path.with_name("embed-first"))
    demand.embed_first(watcher.ledger, ["a.txt"])
    assert sources(watcher, "lantern") == ["a.txt"] and not folder.exists()


def test_a_searcher_uses_the_vectors_that_arrive_after_its_first_search(watcher):
    watcher.write("other.txt", "A rope lies on the deck.")
    watcher.settle()
    watcher.worker.failing = EmbedJob
    watcher.write("a.txt", "of the and")
    watcher.run(3)
    view = dropdex.connect(watcher.root)
    assert "a.txt" not in [hit.source for hit in view.search("zebra of the and").hits]
    watcher.worker.failing = ()
    watcher.settle()
    assert view.search("zebra of the and").hits[0].source == "a.txt"
