"""A loopback proxy before Chroma, which does to each write what its mode says."""

import http.client
import socket
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy:
    """Modes: None, "refuses", "hangs", "drops", "loses_reply", "delays", "limits_size" and "babbles"."""

    def __init__(self, chroma_port):
        self.chroma_port = chroma_port
        self.mode = None
        self.released = threading.Event()
        self.held = []  # Writes that "delays" has kept, for `deliver`.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def forward(self, method, path, body):
        with closing(http.client.HTTPConnection("127.0.0.1", self.chroma_port, timeout=60)) as chroma:
            chroma.request(method, path, body or None, {"content-type": "application/json"})
            reply = chroma.getresponse()
            return reply.status, reply.read()

    def deliver(self):
        while self.held:
            assert self.forward(*self.held.pop())[0] == 200

    def stop(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        proxy = self.server.proxy
        request = self.command, self.path, self.rfile.read(int(self.headers.get("content-length", 0)))
        mode = proxy.mode if self.path.endswith("/upsert") or proxy.mode in ("hangs", "babbles") else None
        with suppress(OSError):
            if mode == "refuses":
                self._reply(500, b'{"error": "InternalError", "message": "no room for this"}')
            elif mode == "hangs":
                proxy.released.wait(120)
            elif mode == "drops":
                self._reply(200, b"{}")
            elif mode == "babbles":
                self._reply(200, b"[true]")
            elif mode == "delays":
                proxy.held.append(request)
            elif mode == "loses_reply":
                proxy.forward(*request)
                self.connection.shutdown(socket.SHUT_RDWR)
            elif mode == "limits_size" and len(request[2]) > 30_000:
                self._reply(413, b"<html>Too large</html>")
            else:
                self._reply(*proxy.forward(*request))

    do_GET = do_DELETE = do_POST

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
