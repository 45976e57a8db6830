import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    OTEL_SDK_DISABLED="true",
    CREWAI_TRACING_ENABLED="false",
    ANONYMIZED_TELEMETRY="False",
)


@pytest.fixture(scope="session")
def data():
    """The folder of public documents with their right answers."""
    folder = Path(os.environ.get("DROPDEX_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set DROPDEX_TEST_DATA")
    return folder
