import shutil
import socket

import pytest

from tests.harness import Site

DOCUMENTS = {
    "handbook/leave.md": "# Leave\n\nParental leave lasts sixteen weeks, at full pay.\n",
    "handbook/travel.md": "# Travel\n\nTrains are booked in second class. Taxis need a receipt.\n",
    "handbook/prices.csv": "Plan,Seats,Price\nStarter,5,40\nGrowth,50,310\n",
    "customer/asha/contract.txt": "The contract renews in March, under order number AX-7731.",
    "customer/ashagrace/contract.txt": "The contract renews in October, under order number GR-2209.",
    "customer/ben/contract.txt": "The contract renews in July, under order number BN-5512.",
    "drifting/kept.txt": "This file stays.",
    "drifting/gone.txt": "This file goes.",
    "mixed/parking.txt": "The parking garage closes at nine in the evening.",
    "mixed/broken.pdf": b"%PDF-1.7\nnothing follows",
    **{
        f"long/pump{n}.txt": " ".join(
            f"Service step {step} of pump {n} is to check valve {n * step}." for step in range(12)
        )
        for n in range(12)
    },
    **{
        f"many/{animal}.txt": f"The zoo feeds the {animal} at {hour} o'clock."
        for hour, animal in enumerate(["otter", "lynx", "heron", "tapir", "gecko", "bison", "lemur"], 1)
    },
}


@pytest.fixture(scope="session")
def synced(tmp_path_factory):
    """A shared project. A test that changes it must use a scope that no other test reads."""
    site = Site(tmp_path_factory.mktemp("crewai"))
    for path, content in DOCUMENTS.items():
        site.write(path, content)
    site.sync(code=1)
    return site


@pytest.fixture(scope="session")
def kb(synced):
    return synced.kb


@pytest.fixture
def copied(synced, tmp_path):
    """A copy that a test may break. Its files are searchable, but pending until the next sync."""
    shutil.copytree(synced.state, tmp_path / "copy" / ".dropdex")
    shutil.copytree(synced.knowledge, tmp_path / "copy" / "knowledge")
    site = Site(tmp_path / "copy")
    yield site
    site.stop()


@pytest.fixture
def dead_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
