import os
import socketserver
import threading
from pathlib import Path

import pytest

from dropdex_workers.chroma_server import ChromaServer
from tests.harness import Site, chroma_server, redis_server, until
from tests.hook import Hook

ROOT = Path(__file__).parent.parent

os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    OTEL_SDK_DISABLED="true",
    CREWAI_TRACING_ENABLED="false",
    ORT_DISABLE_TELEMETRY="1",
    ANONYMIZED_TELEMETRY="False",
)


@pytest.fixture(scope="session")
def data():
    """The folder of public documents with their right answers."""
    folder = Path(os.environ.get("DROPDEX_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set DROPDEX_TEST_DATA")
    return folder


@pytest.fixture(scope="module")
def unread_pictures():
    """For tests that read many documents for their text. OCR of the pictures in them would take minutes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dropdex.readers.pictures.ocr_installed", lambda: False)
        yield


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "project")
    yield site
    site.stop()
    print(site.log)  # Shown when the test fails.


@pytest.fixture
def site_of_unread_pictures(site, tmp_path):
    """Like `unread_pictures`, in each process of the `site`. Scans are still read."""
    code = "from dropdex.readers import pictures\npictures.ocr_installed = lambda: False\n"
    (tmp_path / "sitecustomize.py").write_text(code)
    site.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path), site.env.get("PYTHONPATH")]))


@pytest.fixture
def redis():
    server = redis_server()
    yield server
    server.stop()


@pytest.fixture
def chroma(tmp_path):
    server = chroma_server(tmp_path / "chroma")
    yield server
    server.stop()


@pytest.fixture
def embedded_chroma(tmp_path):
    """Its folder's path is too long for a socket's."""
    (state := tmp_path / ("deep" * 30)).mkdir()
    server = ChromaServer(state)
    server.wipe()
    server.start()
    until(server.check_listening)
    yield server
    server.stop()


@pytest.fixture(params=["embedded", "redis"])
def any_broker(request, site):
    """The `site`, once on each broker."""
    if request.param == "redis":
        site.env["DROPDEX_BROKER_URL"] = request.getfixturevalue("redis").url
    return site


@pytest.fixture
def env_proxy(monkeypatch):
    """The requests that reach a proxy which the environment names. It passes none on."""
    requests = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline().decode().rpartition(" ")[0])
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_address[1]}")
        yield requests
        server.shutdown()


@pytest.fixture
def hook():
    receiver = Hook()
    yield receiver
    receiver.stop()
