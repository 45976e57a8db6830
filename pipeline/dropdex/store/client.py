"""The only code that talks to Chroma.

It speaks Chroma's HTTP API itself: the official client takes a second to import and has no timeout.
"""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import urlsplit

import msgspec

from dropdex import state
from dropdex.errors import Unavailable
from dropdex.ledger import Ledger, notes
from dropdex.ledger.records import Record
from dropdex.redaction import describe, public_url
from dropdex.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
_PAGE = 5_000
_TORN = re.compile(r"executing plan|hnsw|segment", re.IGNORECASE)
_PASSING = re.compile(r"timed? ?out|locked|unavailable|too many", re.IGNORECASE)

T = TypeVar("T")


class StoreError(Unavailable):
    """Chroma could not be reached, refused, or did not keep what it acknowledged."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__("upsert_failed", message, remedy)


class StoreFailed(StoreError):
    """Chroma itself answered with an error of its own making."""

    def __init__(self, message: str, remedy: str, reason: str) -> None:
        super().__init__(message, remedy)
        self.reason = reason

    @property
    def is_torn(self) -> bool:
        """Whether it blames the collection's own files, which a new collection would not have."""
        return bool(_TORN.search(self.reason)) and not _PASSING.search(self.reason)


class CollectionMissing(StoreError):
    pass


class _Collection(msgspec.Struct):
    id: str
    name: str


class _Rows(msgspec.Struct):
    ids: list[str]
    documents: list[str | None] | None = None
    metadatas: list[dict[str, Any] | None] | None = None
    embeddings: list[list[float | None]] | None = None


class _Nearest(msgspec.Struct):
    ids: list[list[str]]
    distances: list[list[float | None]] | None = None


class _Refusal(msgspec.Struct):
    error: str
    message: str = ""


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
        self._call("GET", "/api/v2/heartbeat", dict)

    def collections(self) -> list[str]:
        return [found.name for found in self._call("GET", _COLLECTIONS, list[_Collection])]

    def create(self) -> None:
        body = {
            "name": self.collection,
            "get_or_create": True,
            "configuration": {"hnsw": {"space": "cosine"}},
        }
        self._id = self._call("POST", _COLLECTIONS, _Collection, body).id

    def drop(self, collection: str) -> None:
        self._id = None
        try:
            self._call("DELETE", f"{_COLLECTIONS}/{collection}", bytes)
        except CollectionMissing:
            return

    def upsert(self, records: Sequence[Record]) -> None:
        """Write the records, and return only once they have been read back."""
        body = {
            "ids": [str(record.id) for record in records],
            "documents": [record.text for record in records],
            "metadatas": [{"source": record.path} for record in records],
            "embeddings": [base64.b64encode(record.vector).decode() for record in records],
        }
        self._on_collection("upsert", bytes, body)
        kept = self.contents([record.id for record in records])
        if lost := sum(kept.get(record.id) != (record.path, record.text) for record in records):
            raise self._not_kept(f"a write of {len(records)} chunks, and did not keep {lost} of them")

    def delete(self, ids: Sequence[int | str]) -> None:
        for start in range(0, len(ids), _PAGE):
            body = {"ids": [str(id) for id in ids[start : start + _PAGE]]}
            self._on_collection("delete", bytes, body)
            if left := self._on_collection("get", _Rows, {**body, "include": []}).ids:
                raise self._not_kept(f"a delete, and still has {len(left)} of its chunks")

    def contents(self, ids: Sequence[int]) -> dict[int, tuple[str, str]]:
        """The source and text of those ids that Chroma has."""
        found = self._get(ids, "documents", "metadatas")
        rows = zip(found.ids, found.metadatas or (), found.documents or (), strict=False)
        return {int(id): ((metadata or {}).get("source", ""), text or "") for id, metadata, text in rows}

    def vectors(self, ids: Sequence[int]) -> dict[int, list[float | None]]:
        found = self._get(ids, "embeddings")
        return dict(zip(map(int, found.ids), found.embeddings or (), strict=False))

    def count(self) -> int:
        return self._on_collection("count", int)

    def ids(self) -> Iterator[str]:
        for offset in range(0, self.count(), _PAGE * 4):
            body = {"include": [], "limit": _PAGE * 4, "offset": offset}
            yield from self._on_collection("get", _Rows, body).ids

    def query(self, vector: "Sequence[float] | NDArray[np.float32]", count: int) -> list[int]:
        """The ids nearest to the vector, nearest first. Some may not be live."""
        body = {
            "query_embeddings": [list(map(float, vector))],
            "n_results": count,
            "include": [],
        }
        found = self._on_collection("query", _Nearest, body).ids
        return [int(id) for nearest in found for id in nearest if id.isdecimal()]

    def distances(self, vectors: Sequence[bytes]) -> list[float]:
        """For each vector, the cosine distance to the nearest that a real query finds, or 2 for none."""
        queries = [memoryview(vector).cast("f").tolist() for vector in vectors]
        body = {"query_embeddings": queries, "n_results": 1, "include": ["distances"]}
        found = self._on_collection("query", _Nearest, body).distances or [[]] * len(vectors)
        return [2.0 if not nearest or nearest[0] is None else nearest[0] for nearest in found]

    def _get(self, ids: Sequence[int], *include: str) -> _Rows:
        return self._on_collection("get", _Rows, {"ids": [str(id) for id in ids], "include": include})

    def _on_collection(self, action: str, shape: type[T], body: object = None) -> T:
        method = "GET" if body is None else "POST"
        if known := self._id:
            with suppress(CollectionMissing):  # It may have been made anew under the same name.
                return self._call(method, f"{_COLLECTIONS}/{known}/{action}", shape, body)
        found = self._id = self._call("GET", f"{_COLLECTIONS}/{self.collection}", _Collection).id
        return self._call(method, f"{_COLLECTIONS}/{found}/{action}", shape, body)

    def _call(self, method: str, path: str, shape: type[T], body: object = None) -> T:
        """The reply, which must have the shape. `bytes` takes any."""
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
        if not reply.is_success:
            raise self._refusal(reply.status_code, reply.reason_phrase, reply.content)
        try:
            return (
                cast(T, reply.content) if shape is bytes else msgspec.json.decode(reply.content, type=shape)
            )
        except (msgspec.DecodeError, UnicodeError):
            message = f"{self._where} gave a reply that is not Chroma's."
            raise StoreError(message, "Check chroma_url and any proxy before Chroma.") from None

    def _refusal(self, status: int, phrase: str, content: bytes) -> StoreError:
        try:
            said = msgspec.json.decode(content, type=_Refusal)
        except (msgspec.DecodeError, UnicodeError):
            said = _Refusal("")
        reason = describe(Exception(said.message or said.error or phrase))
        message = f"{self._where} refused a request with HTTP {status}: {reason}."
        remedy = "See Chroma's log and its disk. Nothing is lost; dropdex keeps trying."
        if status in (401, 403, 407):
            return StoreError(message, "Check chroma_headers and any proxy before Chroma.")
        if said.error == "NotFoundError":
            return CollectionMissing(message, remedy)
        return (
            StoreFailed(message, remedy, reason)
            if said.error and status == 500
            else StoreError(message, remedy)
        )

    def _not_kept(self, what: str) -> StoreError:
        return StoreError(
            f"{self._where} acknowledged {what}.",
            "Check Chroma's disk and any proxy before it. Nothing is lost; dropdex keeps trying.",
        )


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
