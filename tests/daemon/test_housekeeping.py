from dropdex import embedders
from dropdex.config.loader import LiveSettings, load_settings
from dropdex.errors import Unavailable
from dropdex.facts import expiry
from dropdex.ledger import history
from dropdex.ledger.pipeline import keywords, postings
from dropdex_workers.runtime import disk


def fail(*_, **__):
    raise OSError("it broke")


def test_a_task_that_fails_opens_an_alert_and_stops_no_other(watcher, monkeypatch):
    monkeypatch.setattr(disk, "low_disk", fail)
    watcher.configure("workers = 'many'")
    watcher.run(2)
    assert "disk check failed: it broke" in watcher.alerts()["internal_error"].message
    assert "bad_settings" in watcher.alerts() and watcher.status().workers


def test_a_failed_tasks_alert_is_resolved_by_its_next_success(watcher, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(history, "trim", fail)
        watcher.run(1)
        assert "internal_error" in watcher.alerts()
    watcher.run(2)
    assert not watcher.alerts()


def test_wrong_settings_leave_the_last_good_ones_in_use(watcher):
    watcher.configure("ignore = ['drafts']")
    watcher.run(1)
    watcher.configure("ignore = 7")
    watcher.write("drafts/a.txt", "Not for agents.")
    watcher.run(5)
    assert list(watcher.alerts()) == ["bad_settings"] and not watcher.searchable()


def test_an_unused_version_is_kept_for_ten_minutes(watcher):
    def texts():
        return watcher.ledger.db.execute("SELECT count(*) FROM texts").fetchone()[0]

    watcher.write("a.txt", "Some text.")
    watcher.settle()
    watcher.delete("a.txt")
    assert 600 <= watcher.run_until(lambda: not texts(), limit=800, tick=4) <= 730


def test_a_deleted_ledger_makes_the_watcher_restart(watcher):
    watcher.run(1)
    watcher.ledger.path.unlink()
    watcher.run(1)
    assert watcher.watcher.must_restart


def test_an_alert_reaches_its_channel_and_is_repeated_after_six_hours(watcher, hook):
    watcher.configure(f"alert_urls = ['{hook.url}']")
    watcher.write("bad.pdf", "%PDF-1.4 and nothing else")
    watcher.run(12)
    assert len(hook.heard("file_failed")) == 1
    watcher.clock.elapsed += 6 * 3600
    watcher.run(2)
    assert len(hook.heard("file_failed")) == 2


def test_the_heartbeat_stops_while_a_service_is_down(watcher, hook):
    watcher.configure(f"heartbeat_url = '{hook.url}'\nheartbeat_seconds = 10")
    watcher.run(25)
    assert len(hook.requests) == 3
    watcher.broker.is_down = True
    watcher.run(40, tick=2)
    assert len(hook.requests) == 3


def test_a_settings_file_that_vanishes_leaves_the_last_good_settings_in_use(watcher, hook):
    watcher.configure(f"ignore = ['drafts']\nalert_urls = ['{hook.url}']")
    watcher.run(1)
    watcher.write("drafts/a.txt", "Not for agents.")
    (watcher.root / "dropdex.toml").rename(watcher.root / "away.toml")
    watcher.run(35, tick=2)
    assert "is gone" in hook.heard("bad_settings")[0]["message"] and not watcher.searchable()
    (watcher.root / "away.toml").rename(watcher.root / "dropdex.toml")
    watcher.run(2)
    assert not watcher.alerts()


def test_a_settings_file_that_was_just_emptied_is_not_used_yet(watcher):
    watcher.configure("ignore = ['drafts']")
    watcher.run(1)
    (watcher.root / "dropdex.toml").write_text("")
    assert watcher.settings.current().ignore == ("drafts",)


def test_an_edit_between_loading_the_settings_and_watching_them_is_seen(watcher):
    loaded = load_settings(watcher.root)
    watcher.configure("ignore = ['drafts']")
    assert LiveSettings(loaded).current().ignore == ("drafts",)


def test_an_error_in_fact_expiry_opens_an_alert_and_stops_no_scan(watcher, monkeypatch):
    monkeypatch.setattr(expiry, "sweep", fail)
    watcher.write("a.txt", "Some text.")
    watcher.settle()
    assert "fact expiry failed" in watcher.alerts()["internal_error"].message


def test_an_embedder_that_could_not_be_described_is_tried_again(watcher, monkeypatch):
    def offline(settings):
        raise Unavailable("embedder_unavailable", "The hub cannot be reached.", "Check the network.")

    with monkeypatch.context() as patch:
        patch.setattr(embedders, "describe", offline)
        watcher.restart()
        watcher.write("a.txt", "Some text.")
        watcher.run(60, tick=2)
        assert list(watcher.alerts()) == ["embedder_unavailable"] and not watcher.live()
        assert watcher.provisional() == {"a.txt": "Some text."}
    assert watcher.settle() <= 16 and not watcher.alerts()


def test_an_open_alert_forgets_files_that_recovered_a_day_ago(watcher):
    watcher.configure("grace_seconds = 0")
    for name in ("stays", "goes"):
        watcher.write(f"{name}.pdf", f"%PDF-1.4 {name}")
    watcher.settle()
    watcher.delete("goes.pdf")
    watcher.run(3)
    watcher.clock.epoch += 90_000
    watcher.run(125, tick=4)
    assert watcher.ledger.db.execute("SELECT path FROM alert_files").fetchall() == [("stays.pdf",)]


def test_the_postings_of_every_full_range_are_packed_again_after_a_change(watcher, monkeypatch):
    monkeypatch.setattr(postings, "RANGE", 16)
    monkeypatch.setattr(postings, "_MIN_HOLDERS", 4)

    def packed():
        return list(watcher.ledger.read(lambda db: postings.get(db, 1, keywords.scope_term(None, False))))

    watcher.fill("a", 40)
    watcher.run_until(lambda: packed() == [0, 16])
    watcher.delete(watcher.ledger.db.execute("SELECT path FROM live_chunks WHERE id = 3").fetchone()[0])
    watcher.run_until(lambda: packed() == [16], tick=0.1)
    watcher.run_until(lambda: packed() == [0, 16])
