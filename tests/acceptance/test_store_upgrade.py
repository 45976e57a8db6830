"""An embedded store that has the chunks' text, as earlier releases wrote it, is refilled without it."""

import pytest

from dropdex.config.settings import Settings
from dropdex.ledger import Ledger, keyvalue
from dropdex.ledger.pipeline import indexes, records
from dropdex.store.client import ChromaClient
from dropdex_workers.chroma_server import ChromaServer
from tests.faults.rig import Rig
from tests.harness import chroma_server


def has_text(folder):
    return any(b"zanzibar" in path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.slow
@pytest.mark.parametrize("chroma_version", ["the same", "another"])
def test_a_store_with_text_is_refilled_once_with_no_alert_and_no_embedding(site, hook, chroma_version):
    Rig(site, hook).write("vault.txt", "The vault opens to zanzibar.")
    site.sync()
    folder, ledger = site.state / "chroma", Ledger(site.state)
    index, server = indexes.live(ledger.db), chroma_server(folder)
    try:
        client = ChromaClient(Settings(site.root), server.url, index.collection)
        client.upsert(records.stored(ledger.db, index.id, 0, 10))
    finally:
        server.stop()
    (folder / "no-text").unlink()
    if chroma_version == "another":
        (folder / "server-version").write_text("chromadb-1.1.0")
    assert has_text(folder)

    report = site.sync()
    assert (report["parsed"], report["embedded"]) == (0, 0)
    assert not has_text(folder) and hook.bodies == [] and site.kb.alerts(resolved=True) == []
    stamp = ChromaServer(site.state).stamp()
    site.sync()
    assert ledger.read(keyvalue.STORE_STAMP.get) == stamp
    site.run("doctor", code=0)
