"""When notices go out, on a real ledger and a made-up clock."""

import pytest

from dropdex.alerts import views
from dropdex.alerts.policy import DeliveryState, next_notification
from dropdex.errors import Problem
from dropdex.ledger import Ledger, alerts
from dropdex.readers.formats.pdf.fallback import needs_password
from dropdex.text.redaction import printable, public_url, scrub

DOWN = Problem("upsert_failed", "Chroma is down.", "Start it.")
CORRUPT = Problem("corrupt", "is damaged.", "Copy it again.")
HOUR = 3600


class Listener:
    def __init__(self, db, scopes=None):
        self.db, self.scopes, self.heard = db, scopes, {}

    def poll(self, now):
        told = []
        open_ones = {id for id, heard in self.heard.items() if not heard.closed}
        for view in views.views(self.db, alerts.select(self.db, resolved=True), "p", self.scopes, open_ones):
            while notice := next_notification(
                view, self.heard.get(view.row.id, DeliveryState()), now, 6 * HOUR
            ):
                self.heard[view.row.id] = notice.state_after
                told.append(notice.alert)
        return told

    def states(self, now):
        return [alert.state for alert in self.poll(now)]


@pytest.fixture
def db(tmp_path):
    return Ledger(tmp_path).db


def fail(db, path, now, version="1"):
    alerts.set_file(db, path, now, ("file_failed", CORRUPT, version))


def test_an_outage_is_one_message_however_many_files_wait(db):
    channel, told = Listener(db), []
    for second in range(1, 50):
        alerts.open_fault(
            db, DOWN, second, paths=[f"{n}.txt" for n in range(second * 100, second * 100 + 200)]
        )
        told += channel.poll(second)
    alerts.resolve(db, "upsert_failed", 50)
    (resolved,) = channel.poll(50)
    assert len(told) == 1 and (resolved.state, resolved.path_count, len(resolved.paths)) == (
        "resolved",
        5000,
        100,
    )


def test_an_open_alert_repeats_until_it_is_acknowledged(db):
    channel = Listener(db)
    alerts.open_fault(db, DOWN, 1)
    assert [channel.states(now) for now in (1, 5 * HOUR, 7 * HOUR)] == [["open"], [], ["open"]]
    alerts.acknowledge(db, alerts.select(db)[0].id, None, 7 * HOUR)
    assert channel.states(20 * HOUR) == []
    assert views.harms_health(views.current(db, "p", None)[0])
    alerts.resolve(db, "upsert_failed", 21 * HOUR)
    assert channel.states(21 * HOUR) == ["resolved"]


def test_a_flapping_fault_does_not_flood_and_ends_as_resolved(db):
    channel, told = Listener(db), []
    for now in range(10, HOUR, 10):
        alerts.open_fault(db, DOWN, now) if now % 20 else alerts.resolve(db, "upsert_failed", now)
        told += channel.states(now)
    assert told == ["open", "resolved", "open", "resolved", "open"]
    alerts.resolve(db, "upsert_failed", HOUR)
    assert (channel.states(HOUR + 60), channel.states(HOUR + 400)) == ([], ["resolved"])


def test_bad_files_that_trickle_in_make_few_digests_and_none_is_left_out(db):
    channel, told = Listener(db), []
    for n in range(1, 601):
        fail(db, f"{n}.pdf", n)
        told += channel.poll(n)
    told += channel.poll(2000)
    assert len(told) < 10 and told[-1].path_count == 600


def test_an_acknowledgement_covers_only_the_versions_that_it_named(db):
    channel = Listener(db)
    fail(db, "a.pdf", 1)
    alerts.acknowledge(db, channel.poll(10)[0].id, None, 11)
    fail(db, "a.pdf", 20)
    assert channel.states(10 * HOUR) == []
    fail(db, "a.pdf", 11 * HOUR, version="2")
    assert channel.states(11 * HOUR + 5) == ["open"]


def test_a_scoped_channel_hears_of_its_own_files_alone(db):
    channel = Listener(db, ("hr",))
    fail(db, "hrx/other.pdf", 1)
    alerts.open_fault(db, DOWN, 1, paths=["sales/a.txt"])
    assert channel.poll(10) == []
    fail(db, "hr/own.pdf", 20)
    assert [(alert.message, alert.path_count) for alert in channel.poll(30)] == [
        ("hr/own.pdf is damaged.", 1)
    ]
    alerts.set_file(db, "hr/own.pdf", 40, None)
    assert channel.states(40) == ["resolved"] and channel.states(10 * HOUR) == []


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://user:pw@hooks.example:8443/T0/secret?key=1#x", "https://hooks.example:8443"),
        ("redis://:pa/ss@cache:6379/0", "redis://…"),
        ("slack://tokenA/tokenB", "slack://…"),
        ("http://[::1", "http://…"),
    ],
)
def test_only_the_public_part_of_a_url_is_shown(url, public):
    assert public_url(url) == public
    assert scrub(f"Error for '{url}'.") == f"Error for '{public}'."


def test_a_name_stays_text():
    assert printable("a\r\nBcc: x\x1b[2J\u202e") == "a\\r\\nBcc: x\\x1b[2J\\u202e"


def test_a_scoped_channel_hears_the_end_of_what_it_heard_begin(db):
    channel = Listener(db, ("hr",))
    alerts.open_fault(db, DOWN, 1)
    assert channel.states(1) == ["open"]
    alerts.open_fault(db, DOWN, 2, paths=["sales/a.txt"])
    alerts.resolve(db, "upsert_failed", 3)
    assert [(alert.state, alert.paths) for alert in channel.poll(3)] == [("resolved", [])]


def test_one_bad_file_after_another_is_no_flapping(db):
    channel = Listener(db)
    for now in range(10, 100, 20):
        fail(db, f"{now}.pdf", now)
        assert channel.states(now + 5) == ["open"]
        alerts.set_file(db, f"{now}.pdf", now + 10, None)
        assert channel.states(now + 10) == ["resolved"]


@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_wrong_password_is_sent_unless_the_alert_was_acknowledged(db, acknowledged):
    channel, (locked, refused) = Listener(db), (needs_password(tried).problem for tried in (False, True))
    alerts.set_file(db, "a.pdf", 1, ("file_failed", locked, "1"))
    (first,) = channel.poll(10)
    if acknowledged:
        alerts.acknowledge(db, first.id, None, 11)
    alerts.set_file(db, "a.pdf", 20, ("file_failed", locked, "1"))
    assert channel.poll(30) == []
    alerts.set_file(db, "a.pdf", 40, ("file_failed", refused, "1"))
    told = [(alert.id, alert.remedy) for alert in channel.poll(50)]
    assert locked.remedy != refused.remedy and told == ([] if acknowledged else [(first.id, refused.remedy)])


def test_a_digest_has_one_remedy_which_is_that_of_its_example(db):
    for now, name in enumerate("abc"):
        alerts.set_file(db, name, now, ("file_failed", Problem("corrupt", "is cut.", f"Mend {name}."), "1"))
    (digest,) = Listener(db).poll(10)
    assert digest.message.endswith("For example, c is cut.") and digest.remedy == "Mend c."


def test_new_wording_for_the_same_fault_is_shown_and_not_sent(db):
    channel = Listener(db)
    fail(db, "a", 1)
    channel.poll(10)
    alerts.set_file(db, "a", 20, ("file_failed", Problem("corrupt", "is broken.", "Replace it."), "1"))
    assert channel.poll(30) == [] and views.current(db, "p", None)[0].remedy == "Replace it."
