import pytest

from tests.faults.cuts import on_both_brokers

CODES = {"hangs": "timed_out", "eats": "too_large", "kills": "crashed"}
LIMITS = "[limits]\njob_seconds = 5\njob_memory_mb = 400"


def only_they_fail(rig, poisoned):
    """`poisoned` maps each path to what it does. They arrive among good files, and share their jobs."""
    rig.failing = set(poisoned)
    rig.start(files=12)
    assert {path: rig.site.file(path).problem.code for path in poisoned} == {
        path: CODES[how] for path, how in poisoned.items()
    }
    rig.notified("file_failed", times=len(poisoned))
    assert sorted(path for alert in rig.hook.heard("file_failed") for path in alert["paths"]) == sorted(
        poisoned
    )
    for path in poisoned:
        rig.delete(path)
    rig.failing = set()
    rig.notified("file_failed", "resolved", times=len(poisoned))
    rig.equals_a_clean_run()


@on_both_brokers()
@pytest.mark.parametrize("kinds", [("hangs", "eats", "kills")], ids="-".join)
def test_a_file_that_kills_its_read_job_fails_alone(any_broker, rig, kinds):
    rig.configure(LIMITS)
    only_they_fail(rig, {rig.write(f"poison-{how}.md", rig.prose()): how for how in kinds})


@on_both_brokers()
@pytest.mark.parametrize("how", ["kills", "hangs", "eats"])
def test_a_text_that_kills_its_embed_job_fails_only_its_file(any_broker, rig, how):
    rig.configure(LIMITS)
    only_they_fail(rig, {rig.write("bad.md", f"{rig.prose()}## Last\n\nThis is poison-{how} text."): how})
