"""Alerts reach a person."""

import hmac
import time

from tests.harness import until
from tests.hook import Hook

BAD = b"%PDF-1.7 nothing more "


def test_bad_files_make_one_signed_digest_for_the_channels_that_want_it(site, hook):
    pager, team, chat = Hook(), Hook(), Hook()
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

    (digest,) = hook.heard("file_failed")
    assert (digest["path_count"], len(digest["paths"]), digest["severity"]) == (201, 100, "warning")
    assert [body["severity"] for body in hook.heard("file_skipped")] == ["info"]
    for _, _, headers, raw in hook.requests:
        assert headers["x-dropdex-signature"] == "sha256=" + hmac.new(b"key", raw, "sha256").hexdigest()
    assert pager.bodies == []
    (scoped,) = team.bodies
    assert scoped["paths"] == ["hr/<!channel> @here.pdf"] and "sales" not in str(scoped)
    assert len(chat.bodies) == 2 and "<!channel>" not in str(chat.bodies) and " @here" not in str(chat.bodies)

    # An acknowledgement covers what it named, and no more.
    site.run("alerts", "ack", digest["id"], code=0)
    site.sync(code=0)
    assert len(hook.heard("file_failed")) == 1
    site.write("sales/new.pdf", BAD + b"new")
    site.sync(code=1)
    again = hook.heard("file_failed")[1]
    assert (again["id"], again["paths"][0]) == (digest["id"], "sales/new.pdf")
    assert again["event_id"] != digest["event_id"] and len(team.bodies) == 1

    assert all(result["delivered"] for result in site.json("alerts", "test", code=0)["channels"])
    assert pager.heard("test")
    assert not any(b"s3cr3t" in path.read_bytes() for path in site.state.rglob("*") if path.is_file())


def test_a_notice_waits_for_its_channel_across_restarts(site, hook):
    site.env["DROPDEX_ALERT_URLS"] = hook.url.replace("//", "//user:s3cr3t@") + "/s3cr3t"
    hook.status = 500
    bad = site.write("bad.pdf", BAD)
    said = site.run("sync", code=1).stderr
    status = site.run("status", code=1).stdout
    assert "channel_failing" in status and "HTTP 500" in status
    assert "s3cr3t" not in said + status + site.run("alerts", "test", code=3).stdout

    bad.unlink()
    hook.status = 200
    site.sync(code=0)
    assert [(body["state"], body["paths"]) for body in hook.bodies] == [
        ("open", ["bad.pdf"]),
        ("resolved", ["bad.pdf"]),
    ]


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
