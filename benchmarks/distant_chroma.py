"""A loopback proxy that makes a Chroma server behave like a distant, distributed one.

It delays every request, and refuses those that exceed Chroma Cloud's published quotas, with Chroma's own errors.
"""

import http.client
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

QUOTAS = {
    "Number of records": 300,
    "Number of results": 300,
    "Limit value": 300,
    "Number of query embeddings": 20,
    "Document size (bytes)": 16_384,
    "Size of metadata dictionary value (bytes)": 4_096,
}

Reply = tuple[int, bytes]
Upstream = Callable[[str, str, bytes], Reply]  # From a method, a path and a body.


class _Request(msgspec.Struct):
    ids: list[str] = []
    documents: list[str] = []
    metadatas: list[dict[str, str]] = []
    query_embeddings: list[msgspec.Raw] = []
    n_results: int = 0
    limit: int = 0


def forward_to(port: int) -> Upstream:
    def forward(method: str, path: str, body: bytes) -> Reply:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as chroma:
            chroma.request(method, path, body or None, {"content-type": "application/json"})
            reply = chroma.getresponse()
            return reply.status, reply.read()

    return forward


class DistantChroma(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream: Upstream, delay: float = 0.2) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream, self.delay = upstream, delay
        self.quotas, self.max_at_once = dict(QUOTAS), 10  # For reads, and for writes.
        self.refusals: list[str] = []
        self.peak: Counter[str] = Counter()  # The most "read" and "write" requests at once.
        self._running: Counter[str] = Counter()
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def answer(self, method: str, path: str, body: bytes) -> Reply:
        with self._counted("write" if path.endswith(("/upsert", "/delete")) else "read") as at_once:
            time.sleep(self.delay)
            if at_once > self.max_at_once:
                return self._refuse(429, "Too many requests; backoff and try again")
            for name, used in _usage(path, body).items():
                if used > (limit := self.quotas[name]):
                    excess = f"current usage of {used} exceeds limit of {limit}"
                    return self._refuse(422, f"Quota exceeded: '{name}' exceeded quota limit: {excess}")
            return self.upstream(method, path, body)

    @contextmanager
    def _counted(self, kind: str) -> Iterator[int]:
        with self._lock:
            at_once = self._running[kind] = self._running[kind] + 1
            self.peak[kind] = max(self.peak[kind], at_once)
        try:
            yield at_once
        finally:
            with self._lock:
                self._running[kind] -= 1

    def _refuse(self, status: int, message: str) -> Reply:
        self.refusals.append(message)
        return status, msgspec.json.encode({"error": "ChromaError", "message": message})


def _usage(path: str, body: bytes) -> dict[str, int]:
    request = msgspec.json.decode(body or b"{}", type=_Request)
    values = [value for metadata in request.metadatas for value in metadata.values()]
    return {
        "Number of records": len(request.ids),
        "Number of results": request.n_results,
        "Limit value": request.limit or int(dict(parse_qsl(urlsplit(path).query)).get("limit", 0)),
        "Number of query embeddings": len(request.query_embeddings),
        "Document size (bytes)": max((len(text.encode()) for text in request.documents), default=0),
        "Size of metadata dictionary value (bytes)": max((len(v.encode()) for v in values), default=0),
    }


class _Handler(BaseHTTPRequestHandler):
    server: DistantChroma

    def do_POST(self) -> None:
        with suppress(OSError):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, reply = self.server.answer(self.command, self.path, body)
            self.send_response(status)
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_: Any) -> None:
        pass
