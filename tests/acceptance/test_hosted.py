"""A hosted embedder under a running daemon, with OpenAI's real client and a server on loopback."""

import base64
import json
import struct
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dropdex.ledger import Ledger, history
from dropdex_workers.scheduler.batching import PAUSE_SECONDS
from tests.harness import until

pytestmark = pytest.mark.slow

KEY = "sk-never-to-be-stored"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        if self.server.key_works:
            data = [{"index": n, "embedding": self.vector(text)} for n, text in enumerate(texts)]
            status, reply = 200, {"object": "list", "model": "m", "data": data}
        else:
            status, reply = 401, {"error": {"message": f"Incorrect API key provided: {KEY}."}}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def vector(self, text):
        values = [0.001] * 64
        for word in text.lower().split():
            values[zlib.crc32(word.encode(), self.server.model) % 64] += 1
        return base64.b64encode(struct.pack("<64f", *values)).decode()

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.key_works, server.model = True, 0
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def running(site, service, hook):
    site.configure(f"""
        alert_urls = ["{hook.url}"]
        [embedder]
        provider = "openai"
        config = {{model = "m", api_key = "{KEY}", api_base = "http://127.0.0.1:{service.server_port}/v1"}}
    """)
    site.write("leave.txt", "Parental leave lasts sixteen weeks.")
    site.start("up")
    site.settled()


def test_a_bad_key_leaves_files_pending_and_alerts_once(running, site, service, hook):
    service.key_works = False
    for n in range(20):
        site.write(f"{n}.txt", f"Crate {n} holds lanterns.")
    until(lambda: hook.heard("embedder_unavailable"))
    assert site.kb.status().counts == {"indexed": 1, "pending": 20, "failed": 0, "skipped": 0}
    result = site.kb.search("parental leave")
    assert result.hits[0].source == "leave.txt" and "keywords" in result.warnings[0].message
    assert KEY not in site.run("status", code=1).stdout + site.log + str(hook.bodies) + str(result)
    assert not any(KEY.encode() in path.read_bytes() for path in site.state.glob("ledger.*"))
    service.key_works = True
    until(lambda: hook.heard("embedder_unavailable", "resolved"))
    assert site.settled().counts["indexed"] == 21 and len(hook.heard("embedder_unavailable")) == 1


def test_a_changed_model_leaves_files_pending_and_alerts(running, site, service, hook):
    service.model, ledger = 1, Ledger(site.state)
    time.sleep(PAUSE_SECONDS)
    site.write("late.txt", "Oars are counted monthly.")
    until(lambda: hook.heard("embedder_mismatch"))
    assert ledger.read(history.totals)["embedded"] == 1 and site.file("late.txt").state == "pending"
