"""Checks that today's code keeps the promises of every earlier release."""

import os
import sys
from pathlib import Path

import pytest

from tests.release.installation import Installation, install

RELEASES = {  # Version and commit. Every test in this folder runs once for each line.
    "0.1.0": "d96b60e0b51edeb2b7cd3c30a7710e1a974ce312",
}


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    return install(RELEASES[request.param], tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def today():
    return Installation(Path(sys.executable).parent, os.environ)
