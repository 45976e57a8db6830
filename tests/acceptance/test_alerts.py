"""Alerts reach a person."""

import hmac
import json
import time
from types import SimpleNamespace

import pytest

from tests.harness import Site, until
from tests.hook import Hook

BAD = b"%PDF-1.7 nothing more "


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """A project with 201 bad files, and what each of its four channels received during the first sync."""
    site = Site(tmp_path_factory.mktemp("alerts"))
    hooks = hook, pager, team, chat = Hook(), Hook(), Hook(), Hook()
    site.configure(f"""
        alert_urls = ["{hook.url}?token=s3cr3t", "json://127.0.0.1:{chat.port}/s3cr3t"]
        [alerts]
        secret = "key"
        channels = [{{url = "{pager.url}", severity = "critical"}}, {{url = "{team.url}", scopes = ["hr"]}}]
    """)
    for n in range(200):
        site.write(f"sales/{n}.pdf", BAD + bytes([n]))
    site.write("hr/<!channel> @here.pdf", BAD)
    site.write("sales/film.mp4", b"\0\0\0\x18ftypmp42" + bytes(100))
    site.sync(code=1)
    yield SimpleNamespace(site=site, hook=hook, pager=pager, team=team, chat=chat)
    for each in hooks:
        each.stop()


def test_bad_files_make_one_digest(sent):
    (digest,) = sent.hook.heard("file_failed")
    assert (digest["path_count"], len(digest["paths"]), digest["severity"]) == (201, 100, "warning")


def test_a_skipped_file_is_sent_as_info(sent):
    assert [body["severity"] for body in sent.hook.heard("file_skipped")] == ["info"]


def test_each_webhook_request_is_signed(sent):
    assert sent.hook.requests
    for _, _, headers, raw in sent.hook.requests:
        assert headers["x-dropdex-signature"] == "sha256=" + hmac.new(b"key", raw, "sha256").hexdigest()


def test_a_channel_gets_nothing_below_its_severity(sent):
    assert sent.pager.bodies == []


def test_a_scoped_channel_gets_only_its_own_files(sent):
    (scoped,) = sent.team.bodies
    assert scoped["paths"] == ["hr/<!channel> @here.pdf"] and "sales" not in str(scoped)


def test_a_file_name_cannot_mention_people_in_a_chat(sent):
    bodies = sent.chat.bodies
    assert len(bodies) == 2 and "<!channel>" not in str(bodies) and " @here" not in str(bodies)


def test_no_channel_secret_is_stored(sent):
    assert not any(b"s3cr3t" in path.read_bytes() for path in sent.site.state.rglob("*") if path.is_file())


def test_an_acknowledgement_covers_only_the_files_listed_at_that_time(site, hook):
    site.configure(f"""
        alert_urls = ["{hook.url}/all"]
        alerts.channels = [{{url = "{hook.url}/hr", scopes = ["hr"]}}]
    """)

    def received(channel):
        return [json.loads(raw) for _, path, _, raw in hook.requests if path.endswith(channel)]

    site.write("hr/old.pdf", BAD)
    site.sync(code=1)
    (digest,) = received("/all")
    site.run("alerts", "ack", digest["id"], code=0)
    site.sync(code=0)
    assert len(hook.heard("file_failed")) == 2  # One for each channel, as before.
    site.write("sales/new.pdf", BAD + b"new")
    site.sync(code=1)
    _, again = [body for body in received("/all") if body["state"] == "open"]
    assert (again["id"], again["paths"][0]) == (digest["id"], "sales/new.pdf")
    assert again["event_id"] != digest["event_id"] and len(received("/hr")) == 1


def test_a_test_alert_reaches_every_channel_whatever_its_filter(site, hook):
    site.configure(f"""
        alert_urls = ["{hook.url}", "json://127.0.0.1:{hook.port}/chat"]
        [alerts]
        channels = [{{url = "{hook.url}/a", severity = "critical"}}, {{url = "{hook.url}/b", scopes = ["x"]}}]
    """)
    assert [result["delivered"] for result in site.json("alerts", "test", code=0)["channels"]] == [True] * 4
    assert len(hook.heard("test")) == 3 and len(hook.bodies) == 4


@pytest.mark.slow
def test_a_notification_waits_for_its_channel_across_restarts(site, hook):
    site.env["DROPDEX_ALERT_URLS"] = hook.url.replace("//", "//user:s3cr3t@") + "/s3cr3t"
    hook.status = 500
    bad = site.write("bad.pdf", BAD)
    log = site.run("sync", code=1).stderr
    status = site.run("status", code=1).stdout
    assert "channel_failing" in status and "HTTP 500" in status
    assert "s3cr3t" not in log + status + site.run("alerts", "test", code=3).stdout

    bad.unlink()
    hook.status = 200
    site.sync(code=0)
    assert [(body["state"], body["paths"]) for body in hook.bodies] == [
        ("open", ["bad.pdf"]),
        ("resolved", ["bad.pdf"]),
    ]


@pytest.mark.slow
def test_the_heartbeat_is_called_only_while_the_pipeline_works(site, hook):
    site.env |= {
        "DROPDEX_HEARTBEAT_URL": hook.url,
        "DROPDEX_HEARTBEAT_SECONDS": "0.2",
        "DROPDEX_GRACE_SECONDS": "0",
    }
    site.write("bad.pdf", BAD)
    site.start("up")
    until(lambda: "file_failed: bad.pdf" in site.log)
    assert "nobody will be told" in site.log
    calls = len(hook.requests)
    until(lambda: len(hook.requests) > calls + 1, what="heartbeats despite a bad file")

    site.configure("workers = 'many'")
    until(lambda: site.log.count("bad_settings"))
    time.sleep(1.5)
    calls = len(hook.requests)
    time.sleep(2.5)
    assert len(hook.requests) == calls
    site.configure("")
    until(lambda: len(hook.requests) > calls)
