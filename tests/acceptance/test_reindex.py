"""A change of embedder needs `dropdex reindex`, and search keeps working while it runs."""

import signal

import pytest

from dropdex.ledger import Ledger, history
from dropdex.ledger.pipeline import indexes
from tests.harness import until
from tests.parts import chroma_contents

pytestmark = pytest.mark.slow

# A bag-of-words embedder. Marker files beside it make it stall, fail or return different vectors.
MODULE = """
import pathlib, time, zlib

def embed(texts):
    here = pathlib.Path(__file__).parent
    if (here / "broken").exists():
        raise RuntimeError("the quota is spent")
    while (here / "stalled").exists() and any("Wharf" in text for text in texts):
        time.sleep(0.05)
    vectors = [[0.001] * 64 for _ in texts]
    for vector, text in zip(vectors, texts):
        for word in text.lower().split():
            vector[zlib.crc32(word.encode(), (here / "drifted").exists()) % 64] += 1
    return vectors
"""
CUSTOM = '[embedder]\nprovider = "custom"\nconfig = {embedding_callable = "bag:embed"}\n'


def fill(site):
    (site.root / "bag.py").write_text(MODULE)
    site.write("leave.txt", "Parental leave lasts sixteen weeks.")
    site.write("wharf.txt", "Wharf nine is closed on Sundays.")
    site.write("old.txt", "The canteen serves soup.")


@pytest.fixture
def before(site):
    """Indexes with the default embedder, then configures another and adds a file. Returns the old one."""
    fill(site)
    site.sync()
    before = site.kb.status().embedder
    site.configure(CUSTOM)
    site.write("new.txt", "Kayaks are stored upstairs.")
    return before


def test_a_changed_embedder_leaves_new_files_pending(site, before):
    assert site.sync(code=3)["problem"]["code"] == "embedder_mismatch"
    assert (site.file("new.txt").state, site.file("new.txt").problem.code) == ("pending", "embedder_mismatch")


def test_a_dry_run_counts_the_work_and_starts_nothing(site, before):
    site.sync(code=3)
    plan = site.json("reindex", "--dry-run", code=0)
    assert (plan["chunks"], plan["reread"], plan["moved"]) == (3, 0, False) and plan["tokens"] > 15
    assert indexes.building(Ledger(site.state).db) is None


def test_a_reindex_survives_a_kill_and_loses_no_edit(site, before):
    site.sync(code=3)
    ledger = Ledger(site.state)
    (site.root / "stalled").touch()
    process = site.start("reindex")
    until(lambda: site.file("new.txt").state == "indexed")
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert site.kb.status().embedder == before and site.sources("parental leave")[0] == "leave.txt"

    site.write("leave.txt", "Parental leave lasts twenty weeks.")
    (site.knowledge / "old.txt").unlink()
    (site.root / "stalled").unlink()
    report = site.json("reindex", code=0)
    assert report["moved"] and report["parsed"] == 1
    status = site.kb.status()
    assert status.healthy and status.embedder != before
    assert "twenty" in site.kb.search("parental leave").hits[0].text
    assert [index.state for index in indexes.every(ledger.db)] == ["live"]
    assert not site.json("reindex", code=0)["moved"]


def test_a_model_that_changed_under_the_same_name_needs_a_reindex(site):
    fill(site)
    site.configure(CUSTOM)
    site.sync()
    ledger = Ledger(site.state)
    (site.root / "drifted").touch()
    site.write("later.txt", "Oars are counted monthly.")
    embedded = history.totals(ledger.db)["embedded"]
    assert site.sync(code=3)["problem"]["code"] == "embedder_mismatch"
    assert history.totals(ledger.db)["embedded"] == embedded
    assert site.json("reindex", code=0)["moved"]
    assert site.kb.status().healthy and site.sources("oars")[0] == "later.txt"


def test_a_failed_reindex_under_a_daemon_leaves_the_old_index_intact(site):
    fill(site)
    site.start("up")
    before = site.settled().embedder
    contents = sorted(chroma_contents(site))

    (site.root / "broken").touch()
    site.configure(CUSTOM)
    until(lambda: site.alert("embedder_mismatch"))
    assert site.json("reindex", code=3)["error"]["code"] == "embedder_unavailable"
    assert sorted(chroma_contents(site)) == contents
    site.configure("")
    until(lambda: site.kb.status().healthy)
    assert site.kb.status().embedder == before


def test_a_smaller_window_rereads_only_files_with_a_longer_chunk(site):
    fill(site)
    site.write("long.txt", " ".join(f"Buoy {n} marks the edge of the channel." for n in range(12)))
    site.start("up")
    site.settled()
    site.configure("[embedder.config]\nwindow = 32\n")
    report = site.json("reindex", code=0)
    assert (report["reread"], report["parsed"]) == (1, 1)
    assert (
        until(lambda: (status := site.kb.status()).healthy and status).chunks
        == len(chroma_contents(site))
        > 6
    )

    # With no [embedder], an index keeps its own.
    site.configure("")
    assert site.sync()["embedded"] == 0
