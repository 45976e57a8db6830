"""Checks that today's code keeps the promises of every earlier release."""

import os
import sys
from pathlib import Path

import pytest

from tests.release.installation import Installation, install
from tests.release.releases import RELEASES


@pytest.fixture(scope="session", params=RELEASES, ids=lambda commit: commit[:7])
def release(request, tmp_path_factory):
    """Every test in this folder runs once for each release."""
    return install(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def today():
    return Installation(Path(sys.executable).parent, os.environ)
