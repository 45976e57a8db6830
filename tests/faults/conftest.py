import pytest

from tests.faults.proxy import Proxy
from tests.faults.rig import Rig


@pytest.fixture
def rig(hook, site):
    return Rig(site, hook)


@pytest.fixture
def external(rig, chroma):
    """The project on a Chroma server that it does not run itself."""
    rig.chroma_url = rig.site.env["DROPDEX_CHROMA_URL"] = chroma.url
    return chroma


@pytest.fixture
def proxy(rig, external):
    proxy = Proxy(external.port)
    rig.site.env["DROPDEX_CHROMA_URL"] = proxy.url
    yield proxy
    rig.site.stop()
    proxy.stop()
