import re
import threading

from dropdex import freshness
from tests.faults import contents
from tests.faults.cuts import on_both_brokers
from tests.faults.rig import TIMEOUT
from tests.harness import until

SECTIONS = 8


def edition(number):
    """Every other section names its edition. The rest, and so their records, are shared by all."""
    return "".join(
        f"## Part {part}\n\nThe tariff of part {part} is {'fixed' if part % 2 else f'edition{number}'}.\n\n"
        for part in range(SECTIONS)
    )


@on_both_brokers()
def test_no_search_mixes_two_versions_of_a_file_that_is_rewritten_continually(any_broker, rig, monkeypatch):
    monkeypatch.setattr(freshness, "WAIT_SECONDS", TIMEOUT)  # For a busy machine.
    rig.configure("settle_seconds = 0.05")
    rig.write("tariff.md", edition(0))
    rig.start()
    stop, seen = threading.Event(), []

    def rewrite():
        number = 0
        while not stop.wait(rig.random.choice([0.01, 0.06, 0.1, 0.2, 0.5])):
            rig.write("tariff.md", edition(number := number + 1))

    def search():
        for _ in range(10):
            hits = rig.kb.search("tariff of part", scopes="tariff.md", limit=50).hits
            named = re.findall(r"edition(\d+)", " ".join(hit.text for hit in hits))
            assert len(named) == SECTIONS // 2 and len(set(named)) == 1, hits
            assert {hit.version for hit in hits} == {contents.digest(edition(named[0]).encode())[:12]}
            seen.append(int(named[0]))
        return len(set(seen)) >= 10

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        until(search, TIMEOUT, "ten editions")
    finally:
        stop.set()
        writer.join()
    assert seen == sorted(seen)
    assert not rig.hook.heard("file_failed")
    rig.equals_a_clean_run()
