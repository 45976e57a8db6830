"""A webhook receiver on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hook:
    def __init__(self):
        self.bodies = []  # The JSON of each POST that was answered 200.
        self.requests = []  # (method, path, headers, raw body) of every request.
        self.status = 200
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw, status = self.rfile.read(int(self.headers.get("content-length", 0))), hook.status
                hook.requests.append((self.command, self.path, self.headers, raw))
                if raw and status == 200:
                    hook.bodies.append(json.loads(raw))
                self.send_response(status)
                self.send_header("content-length", "0")
                self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def heard(self, kind, state="open"):
        return [body for body in self.bodies if (body.get("kind"), body.get("state")) == (kind, state)]

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
