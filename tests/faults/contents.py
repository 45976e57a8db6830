"""What a project's index holds, read from SQLite and Chroma without any of dropdex's code."""

import hashlib
import json
import math
import sqlite3
from array import array
from contextlib import closing
from dataclasses import dataclass
from urllib.request import ProxyHandler, Request, build_opener

_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
_direct = build_opener(ProxyHandler({}))


@dataclass
class Contents:
    files: dict  # Path: (stage, digest of the live version).
    chunks: dict  # Path: [(text, heading, page, first row, vector)], in order.
    keywords: dict  # Path: [terms], in order.
    records: dict  # Chroma's id: (path, text, vector), of each live chunk.
    loose: int  # Records and keyword rows that belong to no live chunk, or are not stored.
    collection: str
    chroma_url: str | None
    embedded: int


def digest(data):
    return hashlib.sha256(data).hexdigest()


def in_ledger(state):
    with closing(sqlite3.connect(f"file:{state}/ledger.sqlite3?mode=ro", uri=True)) as db:
        db.execute("BEGIN")

        def value(query):
            return (db.execute(query).fetchone() or [None])[0]

        dead = "NOT IN (SELECT id FROM live_chunks)"
        index = value("SELECT id FROM indexes WHERE state = 'live'")
        found = Contents(
            {
                path: (stage, live)
                for path, stage, live in db.execute(
                    "SELECT path, stage, digest FROM files LEFT JOIN versions v ON v.id = live"
                )
            },
            {},
            {},
            {},
            value(f"SELECT count(*) FROM records WHERE state != 'stored' OR id {dead}")
            + value(f"SELECT count(*) FROM keywords_{index} WHERE rowid {dead}"),
            value("SELECT collection FROM indexes WHERE state = 'live'"),
            json.loads(value("SELECT value FROM notes WHERE key = 'chroma'") or "null"),
            value("SELECT amount FROM tallies WHERE minute = 0 AND name = 'embedded'") or 0,
        )
        rows = db.execute(
            f"""SELECT l.id, path, text, heading, page, first_row, vector, terms FROM live_chunks l
                JOIN texts t ON t.id = l.text_id LEFT JOIN vectors v ON v.text_id = l.text_id
                LEFT JOIN keywords_{index} k ON k.rowid = l.id ORDER BY path, position"""
        )
        for id, path, text, heading, page, row, vector, terms in rows:
            found.chunks.setdefault(path, []).append((text, heading, page, row, vector))
            found.keywords.setdefault(path, []).append(terms)
            found.records[str(id)] = path, text, vector
        return found


def call_chroma(url, method, path="", body=None):
    data = None if body is None else json.dumps(body).encode()
    request = Request(url + _COLLECTIONS + path, data, {"content-type": "application/json"}, method=method)
    with _direct.open(request, timeout=30) as reply:
        return json.load(reply)


def chroma_differs(url, ledger):
    """How Chroma differs from the ledger's live chunks, if it does."""
    collections = {found["name"]: found["id"] for found in call_chroma(url, "GET")}
    if list(collections) != [ledger.collection]:
        return f"Chroma has the collections {list(collections)}"
    place = f"/{collections[ledger.collection]}"
    found = call_chroma(url, "POST", f"{place}/get", {"include": ["documents", "metadatas", "embeddings"]})
    if odd := set(found["ids"]) ^ ledger.records.keys():
        return f"only one of Chroma and the ledger has {sorted(odd)[:10]}"
    rows = zip(found["ids"], found["metadatas"], found["documents"], found["embeddings"], strict=True)
    for id, metadata, text, embedding in rows:
        path, wanted, vector = ledger.records[id]
        if (metadata["source"], text) != (path, wanted) or math.dist(embedding, array("f", vector)) > 1e-4:
            return f"Chroma has another record {id}, of {path}"
    if found["ids"]:
        query = {"query_embeddings": found["embeddings"][:5], "n_results": 1, "include": ["distances"]}
        if (
            min(nearest for (nearest,) in call_chroma(url, "POST", f"{place}/query", query)["distances"])
            > 1e-4
        ):
            return "a query does not find Chroma's own vectors"
    return None
