"""Files that keep changing, and stores that are replaced while they are in use."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.daemon.stepped import EMBEDDER
from tests.harness import until

pytestmark = pytest.mark.slow


@pytest.fixture
def site(site):
    site.env["PYTHONPATH"] = f"{site.env.get('PYTHONPATH', '')}:{Path(__file__).parents[2]}".lstrip(":")
    site.configure(EMBEDDER)
    return site


def sections(count, edition):
    return "".join(f"## Part {n}\n\nThis is edition {edition} of part {n}.\n\n" for n in range(count))


def test_sync_makes_a_large_log_searchable_while_it_grows(site):
    log = site.write(
        "app.log", "".join(f"{n:07} request served in {n % 997} ms by node {n % 13}\n" for n in range(75_000))
    )
    script = (
        "import sys, time\nwhile True:\n    print('a new line', file=open(sys.argv[1], 'a')); time.sleep(1)"
    )
    with subprocess.Popen([sys.executable, "-c", script, log]) as writer:
        try:
            site.run("sync", timeout=400)
        finally:
            writer.kill()
    assert log.stat().st_size > 3e6 and site.sources("0074999 request served")[0] == "app.log"


def test_the_embedded_store_is_compacted_under_churn(site):
    site.start("up")
    marker = site.state / "chroma" / "marker"
    for edition in range(4):
        site.write("a.md", sections(700, edition))
        site.settled()
        if not edition:
            marker.touch()
    until(lambda: not marker.exists(), what="a new store")
    site.run("doctor", code=0)
    assert site.kb.alerts(resolved=True) == []


def test_doctor_compacts_beside_a_reindex(site):
    site.write("a.md", sections(300, 1))
    site.sync()
    site.configure(f"[embedder]\nprovider = 'onnx'\n{EMBEDDER.replace('[embedder]', '[embedder.previous]')}")
    reindex = site.start("reindex")
    until(lambda: site.kb.status().notices[-1].code == "reindexing" and site.processes("chroma"))
    site.run("doctor", "--compact", code=0)
    assert reindex.wait(120) == 0 and site.kb.alerts(resolved=True) == []


def test_doctor_repairs_a_file_whose_content_changed_behind_its_stamp(site):
    site.write("asha.txt", "Asha pays 10 euros.")
    site.write("bela.txt", "Bela pays 99 euros.")
    site.sync()
    with closing(sqlite3.connect(site.state / "ledger.sqlite3")) as db, db:  # As if the two had been swapped.
        db.execute(
            "UPDATE versions SET digest = (SELECT digest FROM versions v WHERE v.id != versions.id) || '0'"
        )
    assert [problem["code"] for problem in site.json("doctor", code=1)["problems"]] == ["content_differs"]
    site.run("doctor", "--repair", code=0)
