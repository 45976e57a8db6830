"""The only code that talks to Chroma.

It speaks Chroma's HTTP API itself: the official client takes a second to import and has no timeout.
"""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from dropdex import state
from dropdex.errors import Unavailable
from dropdex.ledger import Ledger, notes
from dropdex.ledger.records import Record
from dropdex.redaction import describe, public_url
from dropdex.scopes import Scopes, is_fact, lineage
from dropdex.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
_PAGE = 5_000


class StoreError(Unavailable):
    """Chroma could not be reached, refused, or did not keep what it acknowledged."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__("upsert_failed", message, remedy)


class StoreFailed(StoreError):
    """Chroma itself answered with an error of its own making."""


class CollectionMissing(StoreError):
    pass


class Store:
    """One collection on one Chroma server."""

    def __init__(self, url: str, collection: str, timeout: float, headers: Mapping[str, str]) -> None:
        import httpx

        self.url, self.collection = url, collection
        self._where = f"Chroma at {public_url(url)}"
        self._timeout = timeout
        self._id: str | None = None
        parts = urlsplit(url)
        self._client = httpx.Client(
            base_url=url,
            headers={"content-type": "application/json", **headers},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 2)),
            trust_env=parts.hostname not in ("127.0.0.1", "::1", "localhost"),
            verify=parts.scheme == "https",  # Loading the certificates costs more than a search.
        )

    def close(self) -> None:
        self._client.close()

    def heartbeat(self) -> None:
        self._call("GET", "/api/v2/heartbeat")

    def collections(self) -> list[str]:
        return [found["name"] for found in self._call("GET", _COLLECTIONS)]

    def create(self) -> None:
        body = {
            "name": self.collection,
            "get_or_create": True,
            "configuration": {"hnsw": {"space": "cosine"}},
        }
        self._id = self._call("POST", _COLLECTIONS, body)["id"]

    def drop(self, collection: str) -> None:
        self._id = None
        try:
            self._call("DELETE", f"{_COLLECTIONS}/{collection}")
        except CollectionMissing:
            return

    def upsert(self, records: Sequence[Record]) -> None:
        """Write the records, and return only once they have been read back."""
        body = {
            "ids": [str(record.id) for record in records],
            "documents": [record.text for record in records],
            "metadatas": [_metadata(record.path) for record in records],
            "embeddings": [base64.b64encode(record.vector).decode() for record in records],
        }
        self._on_collection("POST", "upsert", body)
        kept = self.contents([record.id for record in records])
        if lost := sum(kept.get(record.id) != (record.path, record.text) for record in records):
            raise self._not_kept(f"a write of {len(records)} chunks, and did not keep {lost} of them")

    def delete(self, ids: Sequence[int | str]) -> None:
        for start in range(0, len(ids), _PAGE):
            body = {"ids": [str(id) for id in ids[start : start + _PAGE]]}
            self._on_collection("POST", "delete", body)
            if left := self._on_collection("POST", "get", {**body, "include": []})["ids"]:
                raise self._not_kept(f"a delete, and still has {len(left)} of its chunks")

    def contents(self, ids: Sequence[int]) -> dict[int, tuple[str, str]]:
        """The source and text of those ids that Chroma has."""
        body = {"ids": [str(id) for id in ids], "include": ["documents", "metadatas"]}
        found = self._on_collection("POST", "get", body)
        rows = zip(found["ids"], found["metadatas"], found["documents"], strict=True)
        return {int(id): ((metadata or {}).get("source", ""), text) for id, metadata, text in rows}

    def count(self) -> int:
        return int(self._on_collection("GET", "count"))

    def ids(self) -> Iterator[str]:
        for offset in range(0, self.count(), _PAGE * 4):
            yield from self._on_collection(
                "POST", "get", {"include": [], "limit": _PAGE * 4, "offset": offset}
            )["ids"]

    def query(
        self, vector: "Sequence[float] | NDArray[np.float32]", count: int, scopes: Scopes = None
    ) -> list[int]:
        """The ids nearest to the vector, nearest first. Some may not be live."""
        body: dict[str, Any] = {
            "query_embeddings": [list(map(float, vector))],
            "n_results": count,
            "include": [],
        }
        if scopes is not None:
            body["where"] = _filter(scopes)
        return [int(id) for id in self._on_collection("POST", "query", body)["ids"][0] if id.isdecimal()]

    def distances(self, vectors: Sequence[bytes]) -> list[float]:
        """For each vector, the cosine distance to the nearest that a real query finds, or 2 for none."""
        queries = [memoryview(vector).cast("f").tolist() for vector in vectors]
        body = {"query_embeddings": queries, "n_results": 1, "include": ["distances"]}
        found = self._on_collection("POST", "query", body)["distances"]
        return [2.0 if not nearest or nearest[0] is None else nearest[0] for nearest in found]

    def _on_collection(self, method: str, action: str, body: object = None) -> Any:
        if known := self._id:
            try:
                return self._call(method, f"{_COLLECTIONS}/{known}/{action}", body)
            except CollectionMissing:  # It may have been made anew under the same name.
                pass
        found = self._id = self._call("GET", f"{_COLLECTIONS}/{self.collection}")["id"]
        return self._call(method, f"{_COLLECTIONS}/{found}/{action}", body)

    def _call(self, method: str, path: str, body: object = None) -> Any:
        import httpx

        reach = "Check that Chroma runs and that chroma_url is right. Nothing is lost; dropdex keeps trying."
        try:
            reply = self._client.request(
                method, path, content=None if body is None else msgspec.json.encode(body)
            )
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise StoreError(f"{self._where} did not answer within {self._timeout:g} s.", reach) from None
        except httpx.HTTPError as error:
            raise StoreError(f"{self._where} cannot be reached: {describe(error)}.", reach) from None
        try:
            answer = msgspec.json.decode(reply.content)
        except (msgspec.DecodeError, UnicodeError):
            answer = None
        if reply.is_success and (
            answer is not None or method == "DELETE" or path.endswith(("upsert", "delete"))
        ):
            return _Answer(answer, self._where) if isinstance(answer, dict) else answer
        name, said = (
            (answer.get("error"), answer.get("message")) if isinstance(answer, dict) else (None, None)
        )
        kind = {"NotFoundError": CollectionMissing, "InternalError": StoreFailed}.get(str(name), StoreError)
        reason = describe(
            Exception(said or name or ("not its kind of reply" if reply.is_success else reply.reason_phrase))
        )
        raise kind(
            f"{self._where} refused a request with HTTP {reply.status_code}: {reason}.",
            "Check chroma_headers and any proxy before Chroma."
            if reply.status_code in (401, 403, 407)
            else "See Chroma's log and its disk. Nothing is lost; dropdex keeps trying.",
        )

    def _not_kept(self, what: str) -> StoreError:
        return StoreError(
            f"{self._where} acknowledged {what}.",
            "Check Chroma's disk and any proxy before it. Nothing is lost; dropdex keeps trying.",
        )


class _Answer(dict[str, Any]):
    """A reply's fields. One that is missing means that something else than Chroma answered."""

    def __init__(self, fields: dict[str, Any], where: str) -> None:
        super().__init__(fields)
        self._where = where

    def __missing__(self, key: str) -> Any:
        raise StoreError(f"{self._where} gave a reply without {key!r}.", "Check chroma_url and any proxy.")


def store_url(settings: Settings, ledger: Ledger) -> str | None:
    """Where Chroma answers now, or None where it would be the child of a watcher that does not run."""
    if settings.chroma_url:
        return settings.chroma_url
    return notes.CHROMA.get(ledger.db) if state.holder(settings.state) else None


def open_store(settings: Settings, ledger: Ledger, collection: str, timeout: float) -> Store | None:
    """The store to search, or None while there is none or it is being rebuilt."""
    url = store_url(settings, ledger)
    if url is None or notes.REBUILDING.get(ledger.db):
        return None
    return Store(url, collection, timeout, settings.chroma_headers)


def _metadata(path: str) -> dict[str, Any]:
    # Chroma cannot match a prefix, so each folder above the file has a key of its own.
    folders = {f"folder{depth}": folder for depth, folder in enumerate(lineage(path)[:-1])}
    return {"source": path, **folders, **({"fact": True} if is_fact(path) else {})}


def _filter(scopes: Sequence[str]) -> dict[str, Any]:
    by_key = {"source": list(scopes)}
    for scope in scopes:
        by_key.setdefault(f"folder{scope.count('/')}", []).append(scope)
    return {"$or": [{key: {"$in": values}} for key, values in by_key.items()]}
