"""The only code that talks to Chroma.

It speaks Chroma's HTTP API itself: the official client takes a second to import and has no timeout.
"""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import quote, urlsplit

import msgspec

from dropdex.config import state_dir
from dropdex.config.proxies import direct_transport
from dropdex.config.settings import Settings
from dropdex.ledger import Ledger, keyvalue
from dropdex.ledger.pipeline.records import Record
from dropdex.store.errors import KEEPS_TRYING, CollectionMissing, RequestRefused, StoreError, error_from
from dropdex.store.overlap import overlap
from dropdex.store.unix_socket import SCHEME, socket_url
from dropdex.text.redaction import describe_error, public_url

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_DEFAULT_DATABASE = Settings.chroma_tenant, Settings.chroma_database
_EMBEDDED_BATCH = 5_000  # Chroma takes at most 5,461 records in a call.
_LISTED_COLLECTIONS = 100

A = TypeVar("A")
T = TypeVar("T")


class _Limits(msgspec.Struct):
    max_batch_size: int = 0


class _Collection(msgspec.Struct):
    id: str
    name: str
    configuration_json: dict[str, Any] | None = None


class _Rows(msgspec.Struct):
    ids: list[str]
    documents: list[str | None] | None = None
    metadatas: list[dict[str, Any] | None] | None = None
    embeddings: list[list[float | None]] | None = None


class _Nearest(msgspec.Struct):
    ids: list[list[str]]
    distances: list[list[float | None]] | None = None


class ChromaClient:
    """One collection on one Chroma server. Threads may share it.

    No request carries or asks for more than `chroma_batch` records. Larger calls are split.
    """

    def __init__(self, settings: Settings, url: str, collection: str, timeout: float | None = None) -> None:
        import httpx

        self.url, self.collection = url, collection
        self._is_embedded = url.startswith(SCHEME)
        self._timeout = timeout = min(timeout or settings.chroma_timeout, settings.chroma_timeout)
        secure = urlsplit(url).scheme == "https"  # Loading the certificates costs more than a search.
        transport: httpx.BaseTransport | None
        if self._is_embedded:
            from dropdex.store.socket_transport import SocketTransport

            self._where, self._check = "The embedded Chroma", f"See {settings.state / 'chroma.log'}."
            self._database, self._batch, self._at_once = _DEFAULT_DATABASE, _EMBEDDED_BATCH, 1
            transport, url = SocketTransport(Path(url.removeprefix(SCHEME))), "http://chroma"
        else:
            self._where = f"Chroma at {public_url(url)}"
            self._check = "Check that Chroma runs and that chroma_url is right."
            self._database = settings.chroma_tenant, settings.chroma_database
            self._batch, self._at_once = settings.chroma_batch, settings.chroma_writes
            transport = direct_transport(url, verify=secure)
        tenant, database = (quote(name, safe="") for name in self._database)
        self._database_path = f"/api/v2/tenants/{tenant}/databases/{database}"
        self._collections = f"{self._database_path}/collections"
        self._id: str | None = None
        self._is_distributed = False
        self._client = httpx.Client(
            base_url=url,
            headers={"content-type": "application/json", **settings.chroma_headers},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 2)),
            transport=transport,
            verify=secure,
        )

    def close(self) -> None:
        self._client.close()

    def heartbeat(self) -> None:
        self._call("GET", "/api/v2/heartbeat", dict)
        self._require_database()

    def collections(self) -> list[str]:
        names: list[str] = []
        size = min(self._batch, _LISTED_COLLECTIONS)
        while True:
            page = self._call(
                "GET", f"{self._collections}?limit={size}&offset={len(names)}", list[_Collection]
            )
            names += (found.name for found in page)
            if len(page) != size:
                return names

    def create(self) -> None:
        # Chroma's defaults are kept. A schema without the full-text index saves nothing, and makes Chroma 1.1
        # ignore the metric. A lower ef_construction loses neighbours, and sync_threshold saves no CPU time.
        # A distributed Chroma takes the metric from `hnsw`, and builds its own kind of index.
        body = {
            "name": self.collection,
            "get_or_create": True,
            "configuration": {"hnsw": {"space": "cosine"}},
        }
        self._use(self._call("POST", self._collections, _Collection, body))

    def drop(self, collection: str) -> None:
        self._id = None
        try:
            self._call("DELETE", f"{self._collections}/{collection}", bytes)
        except CollectionMissing:
            return

    def upsert(self, records: Sequence[Record]) -> None:
        """Write the records, and return only once they have been read back."""
        for page in _pages(records, self._write_batch):
            body: dict[str, object] = {
                "ids": [str(record.id) for record in page],
                "embeddings": [base64.b64encode(record.vector).decode() for record in page],
            }
            if not self._is_embedded:  # For other programs that read the collection.
                body["documents"] = [record.text for record in page]
                body["metadatas"] = [{"source": record.path} for record in page]
            self._on_collection("upsert", bytes, body)
            if lost := len(page) - len(self.kept(page)):
                raise self._not_kept(f"a write of {len(page)} chunks, and did not keep {lost} of them")

    def delete(self, ids: Sequence[int | str]) -> None:
        def delete_page(page: Sequence[int | str]) -> int:
            self._on_collection("delete", bytes, {"ids": list(map(str, page))})
            return len(self.present(page))

        if left := sum(self._each(delete_page, _pages(ids, self._write_batch))):
            raise self._not_kept(f"a delete, and still has {left} of its chunks")

    def present(self, ids: Sequence[int | str]) -> set[str]:
        return {id for found in self._get(ids) for id in found.ids}

    def kept(self, records: Sequence[Record]) -> set[int]:
        """The ids of those records that Chroma has, with the right source and text if it stores them."""
        ids = [record.id for record in records]
        if self._is_embedded:
            return set(map(int, self.present(ids)))
        contents = {
            id: ((metadata or {}).get("source", ""), text or "")
            for found in self._get(ids, "documents", "metadatas")
            for id, metadata, text in zip(
                found.ids, found.metadatas or (), found.documents or (), strict=False
            )
        }
        return {record.id for record in records if contents.get(str(record.id)) == (record.path, record.text)}

    def vectors(self, ids: Sequence[int]) -> dict[int, list[float | None]]:
        return {
            int(id): vector
            for found in self._get(ids, "embeddings")
            for id, vector in zip(found.ids, found.embeddings or (), strict=False)
        }

    def count(self) -> int:
        return self._on_collection("count", int)

    def ids(self) -> Iterator[str]:
        """Every id. A delete during the listing shifts the pages, so some may be left out."""

        def page(offset: int) -> _Rows:
            return self._on_collection("get", _Rows, {"include": [], "limit": self._batch, "offset": offset})

        return (id for found in self._each(page, range(0, self.count(), self._batch)) for id in found.ids)

    def query(self, vector: "Sequence[float] | NDArray[np.float32]", count: int) -> list[int]:
        """The ids nearest to the vector, nearest first, up to the server's limit. Some may not be live."""
        body = {
            "query_embeddings": [list(map(float, vector))],
            "n_results": min(count, self._batch),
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

    @cached_property
    def _write_batch(self) -> int:
        """The server states a limit for writes. It does not state its quotas, which may be lower."""
        with suppress(RequestRefused):  # A proxy may not pass this route on.
            if (stated := self._call("GET", "/api/v2/pre-flight-checks", _Limits).max_batch_size) > 0:
                return min(self._batch, stated)
        return self._batch

    def _get(self, ids: Sequence[int | str], *include: str) -> Iterator[_Rows]:
        def get_page(page: Sequence[int | str]) -> _Rows:
            return self._on_collection("get", _Rows, {"ids": list(map(str, page)), "include": include})

        return self._each(get_page, _pages(ids, self._batch))

    def _each(self, call: Callable[[A], T], arguments: Iterable[A]) -> Iterator[T]:
        with closing(overlap(call, arguments, lambda: self._at_once)) as calls:
            yield from (future.result() for _, future in calls)

    def _on_collection(self, action: str, shape: type[T], body: object = None) -> T:
        method = "GET" if body is None else "POST"
        if known := self._id:
            with suppress(CollectionMissing):  # It may have been recreated under the same name.
                return self._call(method, f"{self._collections}/{known}/{action}", shape, body)
        try:
            found = self._call("GET", f"{self._collections}/{self.collection}", _Collection)
        except CollectionMissing:
            self._require_database()  # Chroma gives the same error if the database is missing.
            raise
        self._use(found)
        return self._call(method, f"{self._collections}/{found.id}/{action}", shape, body)

    def _use(self, found: _Collection) -> None:
        self._id, self._is_distributed = found.id, bool((found.configuration_json or {}).get("spann"))

    def _require_database(self) -> None:
        try:
            if self._database != _DEFAULT_DATABASE:
                self._call("GET", self._database_path, dict)
        except CollectionMissing:
            raise StoreError(
                f"{self._where} has no database {self._database[1]} in the tenant {self._database[0]}.",
                "Create it, or correct chroma_tenant and chroma_database.",
            ) from None

    def _call(self, method: str, path: str, shape: type[T], body: object = None) -> T:
        """The reply, which must have the shape. `bytes` takes any."""
        import httpx

        reach = f"{self._check} {KEEPS_TRYING}"
        try:
            reply = self._client.request(
                method, path, content=None if body is None else msgspec.json.encode(body)
            )
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise StoreError(f"{self._where} did not answer within {self._timeout:g} s.", reach) from None
        except httpx.HTTPError as error:
            raise StoreError(f"{self._where} cannot be reached: {describe_error(error)}.", reach) from None
        if not reply.is_success:
            raise error_from(
                self._where,
                reply.status_code,
                reply.reason_phrase,
                reply.content,
                is_distributed=self._is_distributed,
            )
        try:
            return (
                cast(T, reply.content) if shape is bytes else msgspec.json.decode(reply.content, type=shape)
            )
        except (msgspec.DecodeError, UnicodeError):
            message = f"{self._where} gave a reply that is not Chroma's."
            raise StoreError(message, "Check chroma_url and any proxy in front of Chroma.") from None

    def _not_kept(self, what: str) -> StoreError:
        return StoreError(
            f"{self._where} acknowledged {what}.",
            f"Check Chroma's disk and any proxy in front of it. {KEEPS_TRYING}",
        )


def _pages(items: Sequence[A], size: int) -> Iterator[Sequence[A]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def store_url(settings: Settings, ledger: Ledger) -> str | None:
    """Chroma's current address, or None if it is embedded and no watcher is running."""
    if settings.chroma_url:
        return settings.chroma_url
    is_served = state_dir.lock_owner(settings.state) and ledger.read(keyvalue.CHROMA_PID.get)
    return socket_url(settings.state) if is_served else None


def open_store(settings: Settings, ledger: Ledger, collection: str, timeout: float) -> ChromaClient | None:
    """The store to search, or None while there is none or it is being rebuilt."""
    url = store_url(settings, ledger)
    if url is None or ledger.read(keyvalue.REBUILDING.get):
        return None
    return ChromaClient(settings, url, collection, timeout)
