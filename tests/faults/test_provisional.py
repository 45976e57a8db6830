"""New files answer by keywords while they cannot be embedded or stored, on real processes."""

from dropdex import freshness
from tests.faults.cuts import on_both_brokers
from tests.faults.rig import TIMEOUT
from tests.harness import until

PRICES = "item,price\nlantern,12\nheld-up rope,30\n"  # Its embed job lasts while the gate exists.


def answers(rig, path="prices.csv"):
    """Whether each hit is provisional."""
    return [hit.provisional for hit in rig.kb.search("lantern", scopes=path).hits]


def state(rig, path="prices.csv"):
    (file,) = rig.kb.status(path).files
    return file.state, file.provisional


@on_both_brokers()
def test_a_file_that_waits_for_its_vectors_answers_through_any_kill(any_broker, rig):
    rig.start()
    rig.gate.touch()
    rig.write("prices.csv", PRICES)
    until(lambda: answers(rig) == [True], TIMEOUT)
    assert "rope" in rig.kb.read("prices.csv").passages[0].text
    assert rig.kb.query("prices.csv", "SELECT sum(price) FROM t1").rows == [[42]]
    for target in ("chroma", "watcher", "all"):
        rig.kill(target)
        assert (answers(rig), state(rig)) == ([True], ("pending", True))
    rig.gate.unlink()
    rig.wait_until_consistent()
    assert (answers(rig), state(rig)) == ([False], ("indexed", False))
    rig.equals_a_clean_run()


@on_both_brokers()
def test_while_chroma_refuses_a_new_file_answers_in_its_newest_version(any_broker, rig, proxy, monkeypatch):
    rig.start()
    proxy.mode = "refuses"
    rig.write("prices.csv", PRICES)
    assert rig.notified("upsert_failed")["paths"] == ["prices.csv"]
    assert (answers(rig), state(rig)) == ([True], ("pending", True))
    rig.write("prices.csv", PRICES.replace("12", "15"))
    monkeypatch.setattr(freshness, "WAIT_SECONDS", TIMEOUT)  # For a busy machine.
    assert "15" in rig.kb.search("lantern", scopes="prices.csv").hits[0].text
    proxy.mode = None
    rig.equals_a_clean_run()


@on_both_brokers(quick="embedded")
def test_sync_until_searchable_leaves_the_vectors_to_the_next_run(any_broker, rig):
    rig.gate.touch()
    rig.write("prices.csv", PRICES)
    done = rig.site.sync("--until", "searchable")
    assert (done["parsed"], done["embedded"], answers(rig)) == (1, 0, [True])
    rig.gate.unlink()
    done = rig.site.sync()
    assert (done["parsed"], done["embedded"], answers(rig)) == (0, 1, [False])
