import pytest

from tests.faults.cuts import on_both_brokers
from tests.faults.rig import TIMEOUT
from tests.harness import until

CAUSES = {
    "refuses": "no room for this",
    "hangs": "did not answer",
    "drops": "did not keep",
    "loses_reply": "cannot be reached",
    "babbles": "not Chroma's",
}


def fail_and_heal(rig, proxy, mode, times):
    rig.write("policy.md", f"## Leave\n\nParental leave lasts until edition{times}old.")
    rig.wait_until_consistent()
    proxy.mode = mode
    rig.write("policy.md", f"## Leave\n\nParental leave lasts until edition{times}new.")
    alert = rig.notified("upsert_failed", times=times)
    assert (alert["severity"], alert["paths"]) == ("critical", ["policy.md"])
    assert CAUSES[mode] in alert["message"] and alert["remedy"]

    result = rig.kb.search("parental leave", scopes="policy.md")
    assert [(f"edition{times}new" in hit.text, hit.provisional) for hit in result.hits] == [(True, True)]
    assert [(gap.code, gap.paths) for gap in result.warnings] == [("upsert_failed", ("policy.md",))]
    assert rig.site.sync(code=3)["problem"]["code"] == "upsert_failed"

    proxy.mode = None
    assert rig.notified("upsert_failed", "resolved", times=times)["id"] == alert["id"]
    assert len(rig.hook.heard("upsert_failed")) == times
    rig.wait_until_consistent()


@on_both_brokers()
def test_a_write_that_is_acknowledged_and_dropped_is_reported_and_retried(any_broker, rig, proxy):
    rig.start()
    fail_and_heal(rig, proxy, "drops", 1)
    rig.equals_a_clean_run()


@on_both_brokers()
def test_a_lost_or_garbled_reply_is_reported_and_retried(any_broker, rig, proxy):
    rig.start()
    for times, mode in enumerate(("loses_reply", "babbles"), 1):
        fail_and_heal(rig, proxy, mode, times)
    rig.equals_a_clean_run()


@on_both_brokers()
def test_a_store_that_refuses_or_hangs_is_reported_and_retried(any_broker, rig, proxy):
    rig.configure("chroma_timeout = 3")
    rig.start()
    for times, mode in enumerate(("refuses", "hangs"), 1):
        fail_and_heal(rig, proxy, mode, times)
    assert not rig.hook.heard("index_damaged")
    rig.equals_a_clean_run()


@on_both_brokers()
def test_sync_alone_delivers_the_alert_before_it_exits_3(any_broker, rig, external):
    path = rig.create()
    rig.site.sync()
    external.stop()
    rig.edit()
    assert rig.site.sync(code=3)["problem"]["code"] == "upsert_failed"
    assert [alert["paths"] for alert in rig.hook.heard("upsert_failed")] == [[path]]
    external.start()
    assert rig.site.sync()["embedded"] == 0
    assert rig.hook.heard("upsert_failed", "resolved")
    rig.equals_a_clean_run()


@pytest.mark.slow
def test_a_write_that_lands_after_its_file_was_deleted_never_answers_and_is_removed(rig, proxy):
    rig.start()
    proxy.mode = "delays"
    rig.write("late.md", "## Late\n\nA zebra arrives late.")
    until(lambda: proxy.held, TIMEOUT)
    rig.delete("late.md")
    rig.wait_until_consistent()
    proxy.mode = None
    proxy.deliver()
    assert "late.md" not in rig.site.sources("zebra arrives late")
    rig.equals_a_clean_run()


@pytest.mark.slow
def test_writes_shrink_to_what_a_proxy_lets_through(rig, proxy):
    proxy.mode = "limits_size"
    rig.create(paragraphs=300)
    rig.start()
    rig.equals_a_clean_run()
