"""What a project's index holds, read from SQLite and Chroma without dropdex's ledger or client."""

import hashlib
import math
import sqlite3
from array import array
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import httpx

from dropdex.store.socket_transport import SocketTransport

_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"


@dataclass
class Contents:
    files: dict  # Path: (stage, digest of the live version).
    chunks: dict  # Path: [(text, heading, page, first row, vector)], in order.
    keywords: dict  # Path: [terms], in order.
    records: dict  # Chroma's id: (path, text, vector), of each live chunk.
    loose: int  # Records and keyword rows that belong to no live chunk, or are not stored.
    collection: str
    chroma_socket: Path | None  # Of the embedded Chroma, while it runs.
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
            state / "chroma.sock" if value("SELECT value FROM notes WHERE key = 'chroma_pid'") else None,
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
            if "@figures" not in (terms or ""):  # These have no vector, and are not in Chroma.
                found.records[str(id)] = path, text, vector
        return found


def call_chroma(url, method, path="", body=None):
    """`url` may be the path of the embedded Chroma's socket."""
    transport, base = (SocketTransport(url), "http://chroma") if isinstance(url, Path) else (None, url)
    with httpx.Client(transport=transport, trust_env=False, verify=False, timeout=30) as client:
        return client.request(method, base + _COLLECTIONS + path, json=body).raise_for_status().json()


def chroma_differs(url, ledger, *, has_text):
    """How Chroma differs from the ledger's live chunks, if it does."""
    collections = {found["name"]: found["id"] for found in call_chroma(url, "GET")}
    if list(collections) != [ledger.collection]:
        return f"Chroma has the collections {list(collections)}"
    place = f"/{collections[ledger.collection]}"
    include = ["embeddings", "documents", "metadatas"] if has_text else ["embeddings"]
    found = call_chroma(url, "POST", f"{place}/get", {"include": include})
    if odd := set(found["ids"]) ^ ledger.records.keys():
        return f"only one of Chroma and the ledger has {sorted(odd)[:10]}"
    for at, id in enumerate(found["ids"]):
        path, text, vector = ledger.records[id]
        other_text = has_text and (found["metadatas"][at]["source"], found["documents"][at]) != (path, text)
        if other_text or math.dist(found["embeddings"][at], array("f", vector)) > 1e-4:
            return f"Chroma has another record {id}, of {path}"
    if found["ids"]:
        query = {"query_embeddings": found["embeddings"][:5], "n_results": 1, "include": ["distances"]}
        if (
            min(nearest for (nearest,) in call_chroma(url, "POST", f"{place}/query", query)["distances"])
            > 1e-4
        ):
            return "a query does not find Chroma's own vectors"
    return None
