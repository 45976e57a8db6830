"""The installed command, with the real model and a real Chroma server."""

import csv
import io
import json
import os
import shutil
import signal
import sqlite3

import psutil
import pytest

from tests.harness import until
from tests.parts import chroma_contents, pdf

LEAVE = "Parental leave lasts sixteen weeks, at full pay."
PARKING = "Bicycles go in the shed behind the canteen."


def test_drop_edit_rename_and_delete(any_broker):
    site = any_broker
    site.start("up")

    site.write("hr/leave.md", f"# Leave\n\n{LEAVE}\n")
    site.write("hr/policy.pdf", pdf("Welcome aboard.", PARKING))
    site.write("prices.csv", "Item;Price\nTeapot;4,50\n")
    for litter in (".hidden.md", "hr/.leave.md.swp", "~$offer.docx", "big.pdf.crdownload", "@eaDir/a.txt"):
        site.write(litter, "Never indexed.")
    status = site.settled()
    assert [file.path for file in status.files] == ["hr/leave.md", "hr/policy.pdf", "prices.csv"]
    assert status.healthy and status.watching
    hit = site.json("search", "Where do bicycles go?", code=0)["hits"][0]
    assert (hit["source"], hit["page"]) == ("hr/policy.pdf", 2)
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


def test_sync_does_only_the_work_that_changed(site):
    sentences = [f"Rule {n} says that lane {n * 7} closes for {n + 2} days of repairs." for n in range(120)]
    site.write("rules.txt", " ".join(sentences))
    site.write("leave.txt", LEAVE)
    site.write("gone.txt", PARKING)
    first = site.sync()
    assert (first["parsed"], first["embedded"]) == (3, site.kb.status().chunks)
    assert first["embedded"] > 8

    store = sorted((path, path.stat().st_mtime_ns) for path in site.state.glob("chroma*"))
    assert {**site.sync(), "seconds": 0} == {**dict.fromkeys(first, 0), "problem": None}
    assert store == sorted((path, path.stat().st_mtime_ns) for path in site.state.glob("chroma*")), (
        "a child started"
    )

    (site.knowledge / "leave.txt").rename(site.knowledge / "absence.txt")
    shutil.copy(site.knowledge / "rules.txt", site.knowledge / "copy.txt")
    (site.knowledge / "gone.txt").unlink()
    os.utime(site.knowledge / "rules.txt")
    assert site.json("status", code=1)["counts"]["pending"] == 5
    moved = site.sync()
    assert (moved["parsed"], moved["embedded"], moved["removed"]) == (0, 0, 2)

    site.write("rules.txt", " ".join([*sentences[:60], "Ferries wait for nobody.", *sentences[60:]]))
    edited = site.sync()
    assert edited["parsed"] == 1 and 1 <= edited["embedded"] <= 3 and edited["reused"] > 5
    assert site.sources("Ferries wait for nobody")[0] == "rules.txt"  # With no Chroma running.


def test_bad_files_are_named_and_stop_no_other(site):
    hostile = "=1+1 [red]*x*\x1b[2J.pdf"
    site.write(hostile, b"%PDF-1.7 and then nothing")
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

    files = {file["path"]: file for file in site.json("status", code=1)["files"]}
    assert {
        path: (file["state"], file["problem"] and file["problem"]["code"]) for path, file in files.items()
    } == {
        hostile: ("failed", "corrupt"),
        "locked.pdf": ("failed", "needs_password"),
        **dict.fromkeys(("film.mp4", "pipe.txt", "loop", "secret.txt"), ("skipped", "unsupported")),
        **dict.fromkeys(("policy.pdf", "caf\\xe9 (1).TXT", "résumé.txt"), ("indexed", None)),
    }
    assert {gap.code for gap in site.kb.search("leave").warnings} == {"corrupt", "needs_password"}

    text = site.run("status", code=1).stdout
    assert text.startswith("Needs attention") and "[red]*x*\\x1b[2J" in text and "\x1b" not in text
    assert "nobody will be told" in text
    rows = list(csv.DictReader(io.StringIO(site.run("status", "--format", "csv").stdout)))
    assert len(rows) == len(files) and rows[0]["path"].startswith("'=1+1")
    assert "\\[red\\]\\*x\\*" in site.run("status", "--format", "markdown").stdout
    assert {alert["kind"] for alert in site.json("alerts", code=1)["alerts"]} == {
        "file_failed",
        "file_skipped",
    }

    # A bad file waits for a change in itself or in the settings, or for `retry`.
    assert site.sync(code=1)["parsed"] == 0
    assert site.json("retry", "locked.pdf", code=1)["parsed"] == 1
    site.configure('[pdf]\npasswords = ["sesame"]\n')
    (site.knowledge / hostile).unlink()
    site.write("policy.pdf", b"%PDF-1.7 damaged on its way")
    site.sync(code=1)
    assert site.file("locked.pdf").state == "indexed"
    hit = site.kb.search("parental leave").hits[0]
    assert (hit.source, hit.stale, site.file("policy.pdf").stale) == ("policy.pdf", True, True)
    history = site.json("status", "knowledge/policy.pdf", code=1)["files"][0]["history"]
    assert [event["event"] for event in history] == ["found", "indexed", "changed", "failed"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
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
        ("", ["search", "leave", "--scope", "customer/"], "bad_scope", "trailing slash"),
        ("", ["search", " "], "bad_query", "empty"),
        ("", ["status", "nowhere"], "no_such_path", "nowhere"),
        ("", ["alerts", "ack", "1234"], "no_such_alert", "1234"),
        ("", ["sync", "--timeout", "soon"], "usage", "--timeout"),
        ("", ["-C", "missing", "sync"], "no_project", "missing"),
    ],
)
def test_a_mistake_gets_one_clear_message(site, toml, arguments, code, says):
    site.configure(toml)
    problem = json.loads(site.run(*arguments, "--json", code=2).stdout)["error"]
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
