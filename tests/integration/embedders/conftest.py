import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from dropdex.config.settings import EmbedderChoice, EmbedderSettings, Settings

VARIABLES = ("OPENAI_", "AZURE_", "EMBEDDINGS_", "OLLAMA_", "GOOGLE_", "GEMINI_", "CO_", "COHERE_", "VOYAGE")


@pytest.fixture(autouse=True)
def no_keys_of_the_developer(monkeypatch):
    for name in list(os.environ):
        if name.startswith((*VARIABLES, "HF_TOKEN", "HUGGINGFACE_API")):
            monkeypatch.delenv(name)


@pytest.fixture
def make_settings(tmp_path):
    def settings(provider="onnx", previous=None, model_dir=None, **config):
        embedder = EmbedderSettings(provider, config, previous and EmbedderChoice(*previous))
        return Settings(tmp_path, model_dir=model_dir and str(model_dir), embedder=embedder)

    return settings


@pytest.fixture
def serve():
    """Starts loopback servers. `answer(request)` gives status, headers, and JSON, bytes or pieces."""
    servers = []

    def start(answer):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                sent = self.rfile.read(int(self.headers.get("content-length", 0)))
                body = json.loads(sent) if sent else None
                request = SimpleNamespace(
                    method=self.command, path=self.path, headers=self.headers, body=body
                )
                requests.append(request)
                status, headers, reply = answer(request)
                if isinstance(reply, dict | list):
                    reply, headers = (
                        json.dumps(reply).encode(),
                        {"Content-Type": "application/json", **headers},
                    )
                if isinstance(reply, bytes):
                    reply, headers = [reply], {"Content-Length": len(reply), **headers}
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                for piece in reply if self.command != "HEAD" else ():
                    self.wfile.write(piece)

            do_GET = do_HEAD = do_POST = respond

            def log_message(self, *arguments):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *arguments: None  # A client that gave up has closed its socket.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)

        def stop():
            server.shutdown()
            server.server_close()

        return SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests, stop=stop)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
