"""The installed command, with the real model and a real Chroma server."""

import csv
import io
import json
import os
import shutil
import signal
import sqlite3
import sys
from types import SimpleNamespace

import psutil
import pytest

from dropdex import cli
from tests.harness import Site, until
from tests.parts import chroma_contents, pdf

LEAVE = "Parental leave lasts sixteen weeks, at full pay."
PARKING = "Bicycles go in the shed behind the canteen."
HOSTILE = "=1+1 [red]*x*\x1b[2J.pdf"


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs a command in this process, checks its exit status, and returns its standard output."""

    def run(site, *arguments, code):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
            for name in [name for name in os.environ if name.startswith("DROPDEX_")]:
                patch.delenv(name)
            patch.setenv("OPENBLAS_NUM_THREADS", "1")  # main() sets it, and this undoes that afterwards.
            patch.chdir(site.root)
            patch.setattr(sys, "argv", ["dropdex", *arguments])
            cli.main()
        assert (stopped.value.code or 0) == code
        return capsys.readouterr().out

    return run


def test_drop_edit_rename_and_delete(any_broker):
    site = any_broker
    site.start("up")

    site.write("hr/leave.md", f"# Leave\n\n{LEAVE}\n")
    site.write("hr/policy.pdf", pdf("Welcome aboard.", PARKING))
    site.write("prices.csv", "Item;Price\nTeapot;4,50\n")
    for ignored in (".hidden.md", "hr/.leave.md.swp", "~$offer.docx", "big.pdf.crdownload", "@eaDir/a.txt"):
        site.write(ignored, "Never indexed.")
    status = site.settled()
    assert [file.path for file in status.files] == ["hr/leave.md", "hr/policy.pdf", "prices.csv"]
    assert status.healthy and status.watching
    hit = site.json("search", "Where do bicycles go?", code=0)["hits"][0]
    assert (hit["source"], hit["page"], hit["citation"]) == ("hr/policy.pdf", 2, "hr/policy.pdf, page 2")
    hit = site.kb.search("teapot price").hits[0]
    assert (hit.rows, "Price: 4,50" in hit.text) == ((2, 2), True)
    assert site.kb.search("parental leave").hits[0].heading == "Leave"

    # An editor's atomic save.
    site.write("hr/.leave.md.new", f"# Leave\n\n{LEAVE.replace('sixteen', 'twenty')}\n").replace(
        site.knowledge / "hr/leave.md"
    )
    site.settled()
    texts = [hit.text for hit in site.kb.search("parental leave").hits]
    assert "twenty" in texts[0] and not any("sixteen" in text for text in texts)

    (site.knowledge / "hr").rename(site.knowledge / "people")
    (site.knowledge / "prices.csv").unlink()
    assert [file.path for file in site.settled().files] == ["people/leave.md", "people/policy.pdf"]
    assert site.sources("parental leave")[0] == "people/leave.md"
    assert "prices.csv" not in site.sources("teapot price")

    site.sync()
    stored = chroma_contents(site)
    assert sorted(source for source, _ in stored) == [
        "people/leave.md",
        "people/policy.pdf",
        "people/policy.pdf",
    ]
    assert ("people/policy.pdf", PARKING) in stored


@pytest.fixture(scope="module")
def syncs(tmp_path_factory):
    """The results of four syncs of one project: the first, with no change, after renames, and after an edit."""
    seen = SimpleNamespace(site=(site := Site(tmp_path_factory.mktemp("syncs"))))

    def store_times():
        return sorted((path, path.stat().st_mtime_ns) for path in site.state.glob("chroma*"))

    sentences = [f"Rule {n} says that lane {n * 7} closes for {n + 2} days of repairs." for n in range(120)]
    site.write("rules.txt", " ".join(sentences))
    site.write("leave.txt", LEAVE)
    site.write("gone.txt", PARKING)
    seen.first, seen.chunks, seen.store_before = site.sync(), site.kb.status().chunks, store_times()
    seen.unchanged, seen.store_after = site.sync(), store_times()

    (site.knowledge / "leave.txt").rename(site.knowledge / "absence.txt")
    shutil.copy(site.knowledge / "rules.txt", site.knowledge / "copy.txt")
    (site.knowledge / "gone.txt").unlink()
    os.utime(site.knowledge / "rules.txt")
    seen.status, seen.renamed = site.json("status", code=1), site.sync()

    site.write("rules.txt", " ".join([*sentences[:60], "Ferries wait for nobody.", *sentences[60:]]))
    seen.edited = site.sync()
    return seen


def test_the_first_sync_embeds_every_chunk(syncs):
    assert (syncs.first["parsed"], syncs.first["embedded"]) == (3, syncs.chunks) and syncs.chunks > 8


def test_a_sync_with_no_change_does_no_work(syncs):
    assert {**syncs.unchanged, "seconds": 0} == {**dict.fromkeys(syncs.first, 0), "problem": None}
    assert syncs.store_before == syncs.store_after, "Chroma was started"


def test_status_shows_changes_that_no_watcher_has_seen(syncs):
    assert syncs.status["counts"]["pending"] == 5


def test_a_rename_copy_or_touch_parses_and_embeds_nothing(syncs):
    assert (syncs.renamed["parsed"], syncs.renamed["embedded"], syncs.renamed["removed"]) == (0, 0, 2)


def test_a_small_edit_embeds_only_the_changed_chunks(syncs):
    assert syncs.edited["parsed"] == 1 and 1 <= syncs.edited["embedded"] <= 3 and syncs.edited["reused"] > 5


def test_search_finds_an_edit_with_no_chroma_running(syncs):
    assert syncs.site.sources("Ferries wait for nobody")[0] == "rules.txt"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A synced project with good, bad and unusual files. Tests only read it."""
    site = Site(tmp_path_factory.mktemp("mixed"))
    site.write(HOSTILE, b"%PDF-1.7 and then nothing")
    site.write("film.mp4", b"\0\0\0\x18ftypmp42" + bytes(100))
    site.write("policy.pdf", pdf(LEAVE))
    site.write("locked.pdf", pdf(PARKING, password="sesame"))
    site.write(os.fsdecode(b"caf\xe9 (1).TXT"), "Espresso is free.")
    site.write("re\u0301sume\u0301.txt", "Ten years of welding.")
    os.mkfifo(site.knowledge / "pipe.txt")
    (site.knowledge / "loop").symlink_to(".")
    (site.root / "secret.txt").write_text("Outside the folder.")
    (site.knowledge / "secret.txt").symlink_to(site.root / "secret.txt")
    assert site.sync(code=1)["failed"] == 2
    return site


def test_bad_files_are_named_and_stop_no_other(mixed, command):
    files = {file["path"]: file for file in json.loads(command(mixed, "status", "--json", code=1))["files"]}
    assert {
        path: (file["state"], file["problem"] and file["problem"]["code"]) for path, file in files.items()
    } == {
        HOSTILE: ("failed", "corrupt"),
        "locked.pdf": ("failed", "needs_password"),
        **dict.fromkeys(("film.mp4", "pipe.txt", "loop", "secret.txt"), ("skipped", "unsupported")),
        **dict.fromkeys(("policy.pdf", "caf\\xe9 (1).TXT", "résumé.txt"), ("indexed", None)),
    }


def test_search_warns_about_failed_files(mixed):
    assert {gap.code for gap in mixed.kb.search("leave").warnings} == {"corrupt", "needs_password"}


def test_the_text_report_escapes_file_names(mixed):
    text = mixed.run("status", code=1).stdout
    assert text.startswith("Needs attention") and "[red]*x*\\x1b[2J" in text and "\x1b" not in text


def test_status_warns_when_no_alert_channel_is_set(mixed, command):
    assert "nobody will be told" in command(mixed, "status", code=1)


def test_the_csv_report_lists_every_file_and_escapes_formulas(mixed, command):
    rows = list(csv.DictReader(io.StringIO(command(mixed, "status", "--format", "csv", code=1))))
    assert len(rows) == 9 and rows[0]["path"].startswith("'=1+1")


def test_the_markdown_report_escapes_file_names(mixed, command):
    assert "\\[red\\]\\*x\\*" in command(mixed, "status", "--format", "markdown", code=1)


def test_failed_and_skipped_files_open_alerts(mixed, command):
    alerts = json.loads(command(mixed, "alerts", "--json", code=1))["alerts"]
    assert {alert["kind"] for alert in alerts} == {"file_failed", "file_skipped"}


def test_a_failed_file_is_read_again_only_on_retry_or_after_a_change(site):
    site.write("locked.pdf", pdf(PARKING, password="sesame"))
    site.write("damaged.pdf", b"%PDF-1.7 and then nothing")
    site.sync(code=1)
    assert site.sync(code=1)["parsed"] == 0
    assert site.json("retry", "locked.pdf", code=1)["parsed"] == 1
    site.configure('[pdf]\npasswords = ["sesame"]\n')
    site.sync(code=1)
    assert site.file("locked.pdf").state == "indexed"


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    """A project whose one file was indexed and then overwritten with a damaged version."""
    site = Site(tmp_path_factory.mktemp("damaged"))
    site.write("policy.pdf", pdf(LEAVE))
    site.sync()
    site.write("policy.pdf", b"%PDF-1.7 damaged on its way")
    site.sync(code=1)
    return site


def test_search_names_a_damaged_file_and_does_not_use_its_earlier_version(damaged):
    result = damaged.kb.search("parental leave")
    assert "policy.pdf" not in {hit.source for hit in result.hits} and not damaged.file("policy.pdf").stale
    assert [(warning.code, warning.paths) for warning in result.warnings] == [("corrupt", ("policy.pdf",))]


def test_the_status_of_one_file_has_its_history(damaged, command):
    (file,) = json.loads(command(damaged, "status", "knowledge/policy.pdf", "--json", code=1))["files"]
    assert [event["event"] for event in file["history"]] == ["found", "indexed", "changed", "failed"]


@pytest.mark.parametrize("stop", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGTERM])
def test_a_second_watcher_is_refused_and_a_stop_leaves_no_child(site, stop):
    daemon = site.start("up")
    until(lambda: site.processes("child") and site.processes("chroma"))
    (watcher,) = site.processes("watcher")
    for command in ("up", "watch"):
        assert f"process {watcher.pid}" in site.run(command, code=2).stderr
    children = psutil.Process(daemon.pid).children(recursive=True)
    daemon.send_signal(stop)
    assert daemon.wait(60) == 0
    assert [
        child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    ] == []


@pytest.mark.parametrize(
    ("toml", "arguments", "code", "says"),
    [
        ("brokr_url = 'redis://x'", ["status"], "bad_settings", "broker_url"),
        ("", ["search", "leave", "--scope", "customer/"], "bad_scope", "write 'customer'"),
        ("", ["search", " "], "bad_query", "empty"),
        ("", ["status", "nowhere"], "no_such_path", "nowhere"),
        ("", ["alerts", "ack", "1234"], "no_such_alert", "1234"),
        ("", ["sync", "--timeout", "soon"], "usage", "--timeout"),
        ("", ["-C", "missing", "sync"], "no_project", "missing"),
    ],
)
def test_a_mistake_gets_one_clear_message(site, command, toml, arguments, code, says):
    site.configure(toml)
    problem = json.loads(command(site, *arguments, "--json", code=2))["error"]
    assert problem["code"] == code and says in problem["message"] + problem["remedy"]


def test_a_newer_ledger_is_refused_and_left_alone(site):
    site.state.mkdir()
    with sqlite3.connect(site.state / "ledger.sqlite3") as db:
        db.execute("PRAGMA user_version = 99")
    before = (site.state / "ledger.sqlite3").read_bytes()
    for command in ("status", "sync"):
        assert site.json(command, code=2)["error"]["code"] == "newer_format"
    assert (site.state / "ledger.sqlite3").read_bytes() == before


@pytest.mark.slow
@pytest.mark.usefixtures("site_of_unread_pictures")
def test_real_documents_dropped_beside_a_running_daemon(site, data):
    site.start("up")
    for name, folder in (("papers", "retrieval/covidqa/docs"), ("pdf", "pdf/files"), ("csv", "csv/files")):
        shutil.copytree(data / folder, site.knowledge / name, copy_function=shutil.copyfile)
    site.run("sync", code=1, timeout=1800)
    status = site.kb.status()
    assert len(status.files) == sum(path.is_file() for path in site.knowledge.rglob("*"))
    assert {file.problem.code for file in status.files if file.state != "indexed"} == {"needs_password"}
    hit = site.kb.search("Czech Republic 78,866 Prague").hits[0]
    assert (hit.source, hit.page) == ("pdf/latex-two-column.pdf", 3)
