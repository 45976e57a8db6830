"""Serves Chroma's bindings on a Unix socket, which Chroma's own server cannot listen on.

It has only the routes of Chroma's HTTP API that `ChromaClient` uses, and stores only ids and vectors.
"""

import base64
import os
import socketserver
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import chromadb_rust_bindings as chroma  # Only these, because `chromadb` takes a second to import.
import msgspec

from dropdex.store.unix_socket import short_path

_DATABASE = {"tenant": "default_tenant", "database": "default_database"}
_COLLECTIONS = "/api/v2/tenants/{tenant}/databases/{database}/collections".format(**_DATABASE)
_CACHED_INDEXES = 1_024  # Far more than a project has, so that none is unloaded.


class _NotFound(Exception):
    pass


class Server(socketserver.UnixStreamServer):
    """Answers requests in turn, so a query waits for one write at most.

    With threads it would wait for several: a write holds the GIL, and a query needs that more than once.
    """

    request_queue_size = 128

    def __init__(self, folder: Path, socket: Path) -> None:
        sqlite = chroma.SqliteDBConfig(
            url=str(folder / "chroma.sqlite3"),
            hash_type=chroma.MigrationHash.MD5,
            migration_mode=chroma.MigrationMode.Apply,
        )
        self._store = chroma.Bindings(
            allow_reset=False,
            sqlite_db_config=sqlite,
            persist_path=str(folder),
            hnsw_cache_size=_CACHED_INDEXES,
        )
        umask = os.umask(0o177)  # The socket is private even if the state folder is not.
        with short_path(socket) as path:
            super().__init__(path, _Handler)
        os.umask(umask)

    def answer(self, method: str, url: str, body: dict[str, Any]) -> object:
        store, parts = self._store, urlsplit(url)
        match method, *parts.path.removeprefix(_COLLECTIONS).split("/")[1:]:
            case "GET", "api", "v2", "heartbeat" | "pre-flight-checks":
                return {"max_batch_size": store.get_max_batch_size()}
            case ("GET",):
                page = {name: int(value) for name, value in parse_qsl(parts.query)}
                return [_describe(found) for found in store.list_collections(**page, **_DATABASE)]
            case ("POST",):
                configuration = msgspec.json.encode(body.pop("configuration")).decode()
                return _describe(
                    store.create_collection(**body, configuration_json_str=configuration, **_DATABASE)
                )
            case "GET", name:
                return _describe(self._find(name))
            case "DELETE", name:
                return store.delete_collection(self._find(name).name, **_DATABASE)
            case "GET", id, "count":
                return store.count(id, **_DATABASE)
            case "POST", id, "upsert":
                vectors = [memoryview(base64.b64decode(one)).cast("f").tolist() for one in body["embeddings"]]
                return store.upsert(id, body["ids"], vectors, **_DATABASE)
            case "POST", id, "delete":
                return store.delete(id, body["ids"], **_DATABASE)
            case "POST", id, "get":
                found = store.get(id, **body, **_DATABASE)
                return {"ids": found.ids, "embeddings": found.embeddings}
            case "POST", id, "query":
                found = store.query(id, ids=None, **body, **_DATABASE)
                return {"ids": found.ids, "distances": found.distances}
        raise ValueError(f"there is no route {method} {parts.path}")

    def _find(self, name: str) -> Any:
        """`get_collection` would import `chromadb` to raise its error, and every new store has that case."""
        for found in self._store.list_collections(**_DATABASE):
            if found.name == name:
                return found
        raise _NotFound(f"Collection [{name}] does not exist")


def _describe(collection: Any) -> dict[str, str]:
    return {"id": str(collection.id), "name": collection.name}


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 5  # Seconds for which a client that is suspended in mid-request can hold up the others.

    def _reply(self) -> None:
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            body = msgspec.json.decode(content or b"{}")
            status, reply = 200, self.server.answer(self.command, self.path, body)
        except Exception as error:
            status, reply = _error_reply(error)
            print(f"{self.command} {self.path}: {error}", flush=True)
        encoded = msgspec.json.encode(reply)
        with suppress(ConnectionError):  # The client has timed out.
            self.send_response_only(status)
            self.send_header("content-length", str(len(encoded)))
            self.end_headers()
            self.wfile.write(encoded)

    do_GET = do_POST = do_DELETE = _reply


def _error_reply(error: Exception) -> tuple[int, object]:
    """The status and the body that Chroma's own server gives."""
    name = "NotFoundError" if isinstance(error, _NotFound) else type(error).__name__
    status = {"NotFoundError": 404, "InternalError": 500}.get(name, 400)
    return status, {"error": name, "message": str(error)}
