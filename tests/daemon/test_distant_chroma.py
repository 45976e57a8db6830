"""The real client, behind a proxy that adds a delay and enforces the quotas of a distributed Chroma."""

from array import array
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from benchmarks.distant_chroma import DistantChroma, forward_to
from benchmarks.rows.remote import MemoryChroma
from dropdex.config.settings import Settings
from dropdex.ledger.pipeline import indexes
from dropdex.ledger.pipeline.records import Record
from dropdex.ledger.pipeline.requests import Audit
from dropdex.store.audit import audit
from dropdex.store.client import ChromaClient
from dropdex.store.errors import StoreError
from tests.harness import chroma_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = chroma_server(tmp_path_factory.mktemp("chroma"))
    yield server
    server.stop()


@pytest.fixture
def proxy(server):
    with DistantChroma(forward_to(server.port), delay=0) as proxy:
        yield proxy


def client_of(proxy, collection="docs", **settings):
    return ChromaClient(Settings(None, chroma_url=proxy.url, **settings), proxy.url, collection)


def some_records(count):
    return [Record(n, "a.txt", "", f"Text {n}.", array("f", [1, n]).tobytes()) for n in range(count)]


def import_and_move_to(watcher, proxy, monkeypatch, chunks, toml=""):
    """Index a file on the fake Chroma, so that all its records wait at once for the real one."""
    watcher.write("crates.md", "".join(f"# Crate {n}\n\nIt holds {n} lanterns.\n\n" for n in range(chunks)))
    watcher.settle()
    assert len(watcher.chroma.records()) == chunks
    monkeypatch.setenv("DROPDEX_CHROMA_URL", proxy.url)
    watcher.configure(toml)
    watcher.chroma.client = ChromaClient
    watcher.restart()
    return ChromaClient(watcher.settings.current(), proxy.url, indexes.live(watcher.ledger.db).collection)


@pytest.mark.slow
def test_a_project_lives_in_its_database_within_the_quotas(watcher, server, proxy, monkeypatch):
    httpx.post(f"{server.url}/api/v2/tenants", json={"name": "acme"}).raise_for_status()
    httpx.post(f"{server.url}/api/v2/tenants/acme/databases", json={"name": "docs"}).raise_for_status()
    toml = 'chroma_tenant = "acme"\nchroma_database = "docs"'
    client = import_and_move_to(watcher, proxy, monkeypatch, 4_000, toml)
    proxy.delay = 0.2
    watcher.step()
    proxy.delay = 0
    assert 4 <= proxy.peak["write"] <= 8
    assert client.count() == 4_000 and not watcher.alerts()
    assert client.collection not in client_of(proxy).collections()

    first = audit(client, watcher.ledger, 1, deep=True)
    assert (first.stored, first.damage, first.extra) == (4_000, None, [])
    (vector,) = client.vectors([1]).values()
    client.delete(range(1, 401))
    client.upsert(
        [Record(9_000 + n, "stray", "", "Stray.", array("f", vector).tobytes()) for n in range(350)]
    )
    found = audit(client, watcher.ledger, 1, deep=False)
    assert (len(found.missing), len(found.extra)) == (400, 350)
    watcher.request(Audit(deep=True))
    watcher.run(1)
    assert audit(client, watcher.ledger, 1, deep=True) == first

    watcher.write("crates.md", "No crates are left.")
    watcher.run_until(lambda: client.count() == 1)
    assert not proxy.refusals and "upsert_failed" not in watcher.ever_alerted()


def test_a_server_that_allows_fewer_writes_at_once_is_filled_without_an_alert(watcher, monkeypatch):
    with DistantChroma(MemoryChroma(), delay=0.02) as proxy:
        proxy.max_at_once = 2
        client = import_and_move_to(watcher, proxy, monkeypatch, 300, "chroma_batch = 20")
        watcher.run_until(lambda: proxy.refusals and client.count() == 300)
    assert "upsert_failed" not in watcher.ever_alerted()


def test_no_call_exceeds_a_quota(proxy):
    client, records = client_of(proxy, "large"), some_records(700)
    client.create()
    client.upsert(records)
    ids = [record.id for record in records]
    assert set(client.ids()) == client.present(ids) == set(map(str, ids))
    assert len(client.kept(records)) == len(client.vectors(ids)) == 700
    assert len(client.query([1, 1], 2_000)) == 300
    client.delete(ids)
    assert client.count() == 0 and not proxy.refusals


def test_collections_are_listed_in_pages(proxy):
    names = {f"paged-{n}" for n in range(5)}
    for name in names:
        client_of(proxy, name).create()
    proxy.quotas["Limit value"] = 2
    assert names <= set(client_of(proxy, chroma_batch=2).collections())


def test_a_lower_quota_is_reported_with_the_setting_that_meets_it(proxy):
    proxy.quotas["Number of records"] = 100
    client_of(proxy, "small").create()
    with pytest.raises(StoreError, match="Set chroma_batch to 100"):
        client_of(proxy, "small").upsert(some_records(150))
    client_of(proxy, "small", chroma_batch=100).upsert(some_records(150))


@pytest.mark.parametrize(("reply", "quota"), [((200, b'{"max_batch_size": 40}'), 40), ((404, b"No."), 300)])
def test_writes_keep_to_the_size_that_the_server_states_if_it_does(proxy, reply, quota):
    forward, proxy.quotas["Number of records"] = proxy.upstream, quota
    proxy.upstream = lambda *request: reply if "pre-flight" in request[1] else forward(*request)
    client = client_of(proxy, f"stated-{quota}")
    client.create()
    client.upsert(some_records(100))
    assert client.count() == 100


def test_a_missing_database_is_named_and_is_not_taken_for_damage(watcher, proxy, monkeypatch):
    import_and_move_to(watcher, proxy, monkeypatch, 2, 'chroma_database = "a typo/"')
    watcher.write("new.txt", "Some text.")
    watcher.run_until(watcher.alerts)
    assert watcher.ever_alerted() == {"upsert_failed"}
    alert = watcher.alerts()["upsert_failed"]
    assert "has no database a typo/" in alert.message and "chroma_database" in alert.remedy


@pytest.mark.parametrize("index", ["hnsw", "spann"])
def test_a_failed_query_counts_as_damage_only_on_a_single_node(watcher, index):
    def upstream(method, path, body):
        if path.endswith("/docs"):
            return (
                200,
                b'{"id": "1", "name": "docs", "configuration_json": {"%s": {"a": 1}}}' % index.encode(),
            )
        return 500, b'{"error": "InternalError", "message": "Error executing plan: connection reset"}'

    with DistantChroma(upstream, delay=0) as proxy:
        if index == "hnsw":
            assert audit(client_of(proxy), watcher.ledger, 1, deep=False).broken
        else:
            with pytest.raises(StoreError, match="connection reset"):
                audit(client_of(proxy), watcher.ledger, 1, deep=False)


def test_the_embedded_server_ignores_the_settings_of_a_remote_one(server, embedded_chroma):
    settings = Settings(Path(), chroma_database="elsewhere")
    ChromaClient(settings, embedded_chroma.url, "docs").heartbeat()
    with pytest.raises(StoreError, match="has no database"):
        ChromaClient(replace(settings, chroma_url=server.url), server.url, "docs").heartbeat()
