"""The real client, and the embedded Chroma behind its socket."""

import socket
import sys
import threading
from array import array
from pathlib import Path

import psutil
import pytest

from dropdex.config.settings import Settings
from dropdex.ledger.pipeline.records import Record
from dropdex.store.client import ChromaClient
from dropdex.store.errors import CollectionMissing, StoreError
from dropdex.store.unix_socket import short_path
from tests.harness import until


def record(id):
    return Record(
        id, "hr/quokka.txt", "Wombat", "The vault opens to zanzibar.", array("f", [1, id]).tobytes()
    )


def client_of(server, timeout=None):
    return ChromaClient(Settings(Path()), server.url, "docs", timeout)


@pytest.fixture
def store(embedded_chroma):
    store = client_of(embedded_chroma)
    store.create()
    store.upsert([record(id) for id in range(3)])
    return store


def test_records_are_written_found_and_deleted(store):
    store.delete([1])
    assert (store.count(), sorted(store.ids())) == (2, ["0", "2"])
    assert store.query([1, 3], 5) == [2, 0]
    assert store.vectors([0, 1]) == {0: pytest.approx([1, 0])}
    assert store.distances([array("f", [5, 0]).tobytes()]) == [pytest.approx(0, abs=1e-6)]  # By cosine.


def test_it_stores_no_text_or_path(store, embedded_chroma):
    stored = b"".join(path.read_bytes() for path in embedded_chroma.folder.rglob("*") if path.is_file())
    assert b"docs" in stored
    assert [word for word in (b"quokka", b"Wombat", b"zanzibar") if word in stored] == []


def test_a_collection_that_was_made_again_is_found_by_its_name(store, embedded_chroma):
    other = client_of(embedded_chroma)
    other.drop("docs")
    assert other.collections() == []
    with pytest.raises(CollectionMissing):
        store.count()
    other.create()
    assert store.count() == 0


def test_a_query_is_answered_while_writes_go_on(store, embedded_chroma):
    answered = threading.Event()

    def write():
        while not answered.is_set():
            store.upsert([record(id) for id in range(3, 259)])

    (writer := threading.Thread(target=write)).start()
    try:
        until(lambda: client_of(embedded_chroma).count() > 3)
        assert len(client_of(embedded_chroma).query([1, 0], 2)) == 2 and writer.is_alive()
    finally:
        answered.set()
        writer.join()


def test_a_frozen_server_times_out_and_answers_again_afterwards(store, embedded_chroma):
    (process := psutil.Process(embedded_chroma.pid)).suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    with pytest.raises(StoreError, match=r"did not answer within 0\.2 s"):
        client_of(embedded_chroma, 0.2).count()
    process.resume()
    assert store.count() == 3


@pytest.mark.slow
def test_a_client_that_stops_in_mid_request_does_not_block_the_others_for_good(store, embedded_chroma):
    path = embedded_chroma.folder.with_name("chroma.sock")
    with socket.socket(socket.AF_UNIX) as stalled, short_path(path) as name:
        stalled.connect(name)
        assert store.count() == 3


def test_a_deep_socket_is_reached_without_proc(store, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert store.count() == 3


def test_a_state_folder_that_is_gone_is_an_outage(store, embedded_chroma, tmp_path):
    embedded_chroma.folder.parent.rename(tmp_path / "moved")
    with pytest.raises(StoreError, match="cannot be reached"):
        store.count()


def test_it_starts_again_after_a_kill_and_leaves_no_socket_after_a_stop(store, embedded_chroma):
    psutil.Process(embedded_chroma.pid).kill()
    until(lambda: not embedded_chroma.is_running)
    embedded_chroma.start()
    until(embedded_chroma.check_listening)
    assert store.count() == 3
    embedded_chroma.stop()
    assert [path for path in embedded_chroma.folder.parent.iterdir() if path.is_socket()] == []
