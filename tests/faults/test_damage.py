import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.faults import contents
from tests.faults.cuts import on_both_brokers
from tests.harness import chroma_server

ENOUGH_TO_FLUSH = 1_100  # Chroma writes its vector index to disk after 1,000 records.


def scribble(path, start=0):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(random.Random(0).randbytes(max(0, path.stat().st_size - start)))


def empty(url, ledger):
    found = contents.call_chroma(url, "GET", f"/{ledger.collection}")
    contents.call_chroma(url, "POST", f"/{found['id']}/delete", {"ids": list(ledger.records)})


def damage_store(rig, how):
    folder, ledger = rig.site.state / "chroma", rig.ledger()
    if how == "deleted":
        shutil.rmtree(folder)
    elif how == "corrupted":
        scribble(folder / "chroma.sqlite3")
    elif how == "truncated":
        (folder / "chroma.sqlite3").write_bytes(b"")
    elif how == "other_version":
        (folder / "server-version").write_text("chromadb-0.5.0")
    elif how == "other_schema":
        with closing(sqlite3.connect(folder / "chroma.sqlite3")) as db, db:
            db.execute("UPDATE migrations SET hash = 'of another release'")
    elif how == "torn_vectors":
        for path in folder.glob("*/*.bin"):
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    elif how == "scribbled_vectors":
        for path in folder.glob("*/*.bin"):
            scribble(path, start=100)
    elif how == "lost_vectors":
        for path in folder.glob("*/header.bin"):
            shutil.rmtree(path.parent)
    elif rig.site.daemons:
        empty(ledger.chroma_socket, ledger)
    else:
        server = chroma_server(folder)
        try:
            empty(server.url, ledger)
        finally:
            server.stop()


def rebuilt_with_no_embedding(rig, since, embedded):
    assert "no embedding" in rig.opened("index_damaged", since).message
    rig.wait_until_consistent()
    assert rig.ledger().embedded == embedded


@on_both_brokers()
@pytest.mark.parametrize(
    "kinds", [("deleted", "other_version", "corrupted", "emptied"), ("truncated",)], ids="-".join
)
def test_a_store_damaged_while_running_is_rebuilt(any_broker, rig, kinds):
    rig.start()
    for how in kinds:
        since, embedded = time.time(), rig.ledger().embedded
        damage_store(rig, how)
        rebuilt_with_no_embedding(rig, since, embedded)
    rig.notified("index_damaged", "resolved")
    rig.change()
    rig.equals_a_clean_run()


@on_both_brokers()
@pytest.mark.parametrize(
    "how",
    [
        "corrupted",
        "deleted",
        "emptied",
        "truncated",
        "other_version",
        "other_schema",
        "torn_vectors",
        "scribbled_vectors",
        "lost_vectors",
    ],
)
def test_a_store_damaged_between_runs_is_rebuilt_by_the_next_sync(any_broker, rig, how):
    rig.create(paragraphs=ENOUGH_TO_FLUSH if how.endswith("vectors") else 3)
    rig.site.sync()
    damage_store(rig, how)
    report = rig.site.sync()
    assert (report["parsed"], report["embedded"]) == (0, 0)
    assert [body["state"] for body in rig.hook.bodies if body["kind"] == "index_damaged"] == [
        "open",
        "resolved",
    ]
    server = chroma_server(rig.site.state / "chroma")  # No watcher, which could repair what `sync` left.
    try:
        rig.chroma_url = server.url
        assert rig.inconsistency() is None
        rig.equals_a_clean_run()
    finally:
        server.stop()


@on_both_brokers()
@pytest.mark.parametrize("how", ["replaced", "emptied", "lost_vectors"])
def test_an_external_store_that_is_damaged_is_rebuilt(any_broker, rig, external, tmp_path, how):
    rig.create(paragraphs=ENOUGH_TO_FLUSH if how == "lost_vectors" else 3)
    rig.start()
    since, ledger = time.time(), rig.ledger()
    if how == "emptied":
        empty(external.url, ledger)
    else:
        external.stop()
        if how == "replaced":
            shutil.rmtree(tmp_path / "chroma")
        # Files that are cut short would at times crash Chroma itself, which only its owner can repair.
        for path in list((tmp_path / "chroma").glob("*/header.bin")):
            shutil.rmtree(path.parent)
        external.start()
    rebuilt_with_no_embedding(rig, since, ledger.embedded)
    rig.notified("index_damaged", "resolved")
    rig.equals_a_clean_run()


def damage_ledger(rig, how):
    files = sorted(rig.site.state.glob("ledger.sqlite3*"))
    for path in (path for path in files if not path.name.endswith("-shm") and "damaged" not in path.name):
        if how == "deleted":
            path.unlink()
        elif how == "truncated":
            path.write_bytes(b"")
        else:
            scribble(path, start=8_192 if how == "corrupted_inside" else 0)


@on_both_brokers()
@pytest.mark.parametrize("kinds", [("corrupted", "deleted"), ("truncated", "corrupted_inside")], ids="-".join)
def test_a_ledger_damaged_while_running_is_rebuilt_from_the_folder(any_broker, rig, kinds):
    rig.start()
    for times, how in enumerate(kinds, 1):
        damage_ledger(rig, how)
        assert "ledger" in rig.notified("index_damaged", times=times)["message"]
        rig.notified("index_damaged", "resolved", times=times)
        rig.change()
        rig.wait_until_consistent()
    rig.equals_a_clean_run()


@on_both_brokers()
@pytest.mark.parametrize("how", ["corrupted", "corrupted_inside", "truncated", "deleted"])
def test_a_ledger_damaged_between_runs_is_set_aside_by_the_next_sync(any_broker, rig, external, how):
    rig.create()
    rig.site.sync()
    damage_ledger(rig, how)
    assert rig.site.sync()["parsed"] == 1
    assert [body["state"] for body in rig.hook.bodies if body["kind"] == "index_damaged"] == [
        "open",
        "resolved",
    ]
    assert bool(list(rig.site.state.glob("ledger.sqlite3.damaged-*"))) == (how != "deleted")
    rig.equals_a_clean_run()


@on_both_brokers()
def test_the_whole_state_folder_deleted_while_running_is_recreated(any_broker, rig):
    rig.start()
    rig.site.state.rename(rig.site.root / "gone")
    shutil.rmtree(rig.site.root / "gone", ignore_errors=True)
    rig.change()
    rig.equals_a_clean_run()
    assert "Traceback" not in rig.site.log
