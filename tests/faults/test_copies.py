"""A copy of a project, beside its original."""

import shutil

import pytest

from tests.faults import contents
from tests.harness import Site, until

pytestmark = pytest.mark.slow


@pytest.fixture
def copy_of(tmp_path):
    copy = Site(tmp_path / "copy")

    def make(site):
        shutil.copytree(site.root, copy.root, dirs_exist_ok=True)
        copy.env = site.env
        return copy

    yield make
    copy.stop()


def test_a_copy_leaves_the_collection_and_the_workers_of_its_original_alone(rig, external, redis, copy_of):
    rig.site.env["DROPDEX_BROKER_URL"] = redis.url
    rig.write("door.txt", "The door is green.")
    rig.site.sync()
    collection, copy = rig.ledger().collection, copy_of(rig.site)
    copy.write("door.txt", "The door is red.")
    copy.write("wall.txt", "The wall is white.")
    assert copy.sync()["embedded"] == 2

    def texts(name):
        id = contents.call_chroma(external.url, "GET", f"/{name}")["id"]
        return sorted(contents.call_chroma(external.url, "POST", f"/{id}/get", {})["documents"])

    assert texts(collection) == ["The door is green."]
    assert texts(contents.in_ledger(copy.state).collection) == ["The door is red.", "The wall is white."]

    rig.site.start("up")
    copy.start("watch")
    assert len(until(lambda: rig.kb.status().workers)) == 1
    rig.write("roof.txt", "The roof is flat.")
    until(lambda: len(texts(collection)) == 2)
    assert copy.kb.status().workers == [] and rig.kb.alerts(resolved=True) == []


def test_a_copy_with_an_embedded_store_embeds_nothing_and_drops_its_old_collection(rig, copy_of):
    rig.create()
    rig.site.sync()
    copy = copy_of(rig.site)
    assert copy.sync()["embedded"] == 0 and copy.kb.alerts(resolved=True) == []
    for path in copy.state.glob("ledger.sqlite3*"):
        path.unlink()
    copy.sync()
    copy.start("watch")
    ledger = until(lambda: (found := contents.in_ledger(copy.state)).chroma_socket and found)
    assert [one["name"] for one in contents.call_chroma(ledger.chroma_socket, "GET")] == [ledger.collection]
