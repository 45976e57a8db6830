import os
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


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "project")
    yield site
    site.stop()
    print(site.log)  # Shown when the test fails.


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
def hook():
    receiver = Hook()
    yield receiver
    receiver.stop()
