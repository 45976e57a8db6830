"""One watcher serves all these tests. Each test has its own scope."""

import uuid

import pytest

from tests.harness import Site


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("facts"))
    site.start("up")
    yield site
    site.stop()


@pytest.fixture(scope="package")
def kb(site):
    return site.kb


@pytest.fixture
def scope():
    return uuid.uuid4().hex
