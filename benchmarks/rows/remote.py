"""One watcher's write rate to a Chroma that is 200 ms away and enforces Chroma Cloud's quotas."""

import base64
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

import msgspec

from benchmarks import inputs
from benchmarks.bench import Bench, InvalidRun, until
from benchmarks.distant_chroma import DistantChroma, Reply, Upstream, forward_to
from benchmarks.figures import Figure, number
from benchmarks.project import Project
from dropdex.config.settings import Settings


class MemoryChroma:
    """Stands in for a cluster, whose work would not be done on these cores. It keeps one collection."""

    def __init__(self) -> None:
        self._records: dict[str, tuple[str, Any, str]] = {}
        self._exists = False

    def __call__(self, method: str, path: str, body: bytes) -> Reply:
        action, request = urlsplit(path).path.rpartition("/")[2], msgspec.json.decode(body or b"{}")
        self._exists |= (method, action) == ("POST", "collections")
        if "/collections/" in path and not self._exists:
            return 404, b'{"error": "NotFoundError"}'
        reply: object = {"id": "1", "name": "only"}
        if action == "upsert":
            rows = zip(request["documents"], request["metadatas"], request["embeddings"], strict=True)
            self._records.update(zip(request["ids"], rows, strict=True))
        elif action == "get":
            ids = [id for id in request["ids"] if id in self._records]
            found = [self._records[id] for id in ids]
            wanted = found if "embeddings" in request["include"] else []
            reply = {
                "ids": ids,
                "documents": [text for text, _, _ in found],
                "metadatas": [metadata for _, metadata, _ in found],
                "embeddings": [list(memoryview(base64.b64decode(v)).cast("f")) for _, _, v in wanted],
            }
        elif action == "query":  # Only the audit asks, for vectors that it has just read back.
            reply = {"ids": [], "distances": [[0.0]]}
        elif action == "count":
            reply = len(self._records)
        elif method == "GET" and action == "collections":
            reply = []
        return 200, msgspec.json.encode(reply)


def remote(bench: Bench) -> Iterator[Figure]:
    """Filling an empty Chroma from the ledger, through a proxy with 200 ms and quotas. Stand-in vectors."""
    project = Project(bench.folder / "project", stand_in=True)
    inputs.write_notes(project.knowledge, bench.words, bench.scaled(400, 20), 2_000)
    with DistantChroma(MemoryChroma(), delay=0) as near:
        project.env["DROPDEX_CHROMA_URL"] = near.url
        chunks = project.first_sync().chunks
    for store, target in (("a stand-in cluster", 3), ("one Chroma process", None)):
        rates = []
        for writes in (1, Settings.chroma_writes):
            with ExitStack() as stack:
                upstream = MemoryChroma() if target else _start_chroma(stack, bench, writes)
                rates.append(chunks / _fill(project, upstream, writes, chunks))
        note = f"{number(rates[0])} with one write at a time; {chunks:,} chunks"
        yield Figure(f"Writes to {store}", rates[1], "chunks/s", note)
        yield Figure("  against one write at a time", rates[1] / rates[0], "times", at_least=target)


def _start_chroma(stack: ExitStack, bench: Bench, writes: int) -> Upstream:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = "import sys, chromadb_rust_bindings as chroma; chroma.cli(sys.argv)"
    options = ["--path", str(bench.folder / f"chroma-{writes}"), "--host", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen([sys.executable, "-c", serve, "run", *options], stdout=subprocess.DEVNULL)
    stack.enter_context(server)
    stack.callback(server.kill)

    def listens() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    until(listens, "Chroma to start")
    return forward_to(port)


def _fill(project: Project, upstream: Upstream, writes: int, chunks: int) -> float:
    """The seconds from the first write until the last has been read back and recorded."""
    with DistantChroma(upstream) as proxy:
        project.env |= {"DROPDEX_CHROMA_URL": proxy.url, "DROPDEX_CHROMA_WRITES": str(writes)}
        before = project.total("stored")
        with project.started("watch"):
            until(lambda: proxy.peak["write"], "the first write", 0.02)
            began = time.monotonic()
            until(lambda: project.total("stored") - before >= chunks, "the last write", 0.05)
            seconds = time.monotonic() - began
    if proxy.refusals:
        raise InvalidRun(f"The proxy refused a request: {proxy.refusals[0]}.")
    return seconds
