import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.faults.cuts import on_both_brokers
from tests.faults.rig import TIMEOUT
from tests.harness import require, until


@pytest.fixture
def filler(site):
    """A file on the small disk that holds the state folder."""
    site.state.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", site.state]
    mounted = shutil.which("mount") and subprocess.run(command, capture_output=True).returncode == 0
    require(mounted, "the right to mount a tmpfs")
    yield site.state / "filler"
    site.stop()
    subprocess.run(["umount", "--lazy", site.state], check=True)


def fill(path):
    with open(path, "ab", buffering=0) as file, suppress(OSError):
        while file.write(bytes(1 << 16)):
            pass


@on_both_brokers()
def test_a_full_disk_pauses_indexing_and_search_goes_on(any_broker, filler, rig):
    rig.write("policy.md", "## Leave\n\nParental leave lasts twenty weeks.")
    rig.start()
    fill(filler)
    rig.create()
    assert "Free at least" in rig.notified("disk_low")["remedy"]
    assert rig.site.sources("parental leave")[0] == "policy.md"
    filler.unlink()
    rig.notified("disk_low", "resolved")
    rig.wait_until_consistent()

    rig.create(paragraphs=400)  # Now in the middle of a write.
    until(lambda: len(rig.ledger().files) == len(rig.folder), TIMEOUT)
    fill(filler)
    rig.notified("disk_low", times=2)
    filler.unlink()
    rig.equals_a_clean_run()


@on_both_brokers()
def test_a_watcher_starts_on_a_full_disk_and_sync_exits_3(any_broker, filler, rig):
    rig.create()
    rig.site.sync()
    fill(filler)
    rig.create()
    assert rig.site.sync(code=3)["problem"]["code"] == "disk_low"
    assert rig.hook.heard("disk_low")
    rig.site.start("up")
    filler.unlink()
    rig.notified("disk_low", "resolved")
    rig.equals_a_clean_run()


@pytest.mark.parametrize("is_watched", [pytest.param(True, marks=pytest.mark.slow), False])
def test_on_a_completely_full_disk_withdrawn_text_does_not_answer(filler, rig, is_watched):
    for name in ("kept", "edited", "deleted", "ignored"):
        rig.write(f"{name}.md", f"Refunds take thirty days, says the {name} file.")
    rig.start() if is_watched else rig.site.sync()
    kb = rig.site.kb
    assert kb.search("refunds").hits  # It needs room to open the ledger.
    fill(filler)
    (rig.site.state / "reserve").unlink(missing_ok=True)  # So that not even the alert can be written.
    fill(filler)
    rig.write("edited.md", "Refunds take fourteen days.")
    (rig.site.knowledge / "deleted.md").unlink()
    rig.configure('ignore = ["ignored.md"]')
    result = kb.search("refunds")
    assert [hit.source for hit in result.hits if "Refunds" in hit.text] == ["kept.md"]
    assert {path for warning in result.warnings for path in warning.paths} == {"edited.md", "deleted.md"}
