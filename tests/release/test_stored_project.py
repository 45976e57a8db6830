"""A project that a release built opens whole with today's code.

A raised reader revision is no break: its files are pending until the first sync, which reads them again.
"""

import hmac
import json
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

import dropdex
from tests.harness import until
from tests.hook import Hook
from tests.parts import zip_of
from tests.release.compare import WORDING, differences
from tests.release.sample_project import BROKEN_PDF, FILM, SETTINGS, documents, pdf, write

pytestmark = [pytest.mark.release, pytest.mark.slow]
before_and_after_sync = pytest.mark.parametrize("moment", ["before", "after"])

TOKENS = {
    "reader": [],
    "asha": ["--scope", "handbook", "--scope", "customer/asha", "--write", "customer/asha"],
    "admin": ["--write-all"],
    "revoked": [],
}
UNHEALTHY_TOO = (0, 1)
REPLACED = "hr/policy.pdf"  # Its new version fails. The releases went on serving the old one.
BACKUP = "old/backup.zip"  # The first release skips it.


@pytest.fixture(scope="module")
def hooks():
    with ExitStack() as stack:
        hooks = {name: Hook() for name in ("everything", "media", "heartbeat")}
        for hook in hooks.values():
            stack.callback(hook.stop)
        yield SimpleNamespace(**hooks)


@pytest.fixture(scope="module")
def built(release, hooks, tmp_path_factory):
    """The project as the release left it. One channel has heard every alert, and one is still owed a notice."""
    project = tmp_path_factory.mktemp("stored")
    for hook in vars(hooks).values():
        hook.requests.clear()
        hook.bodies.clear()
    hooks.media.status = 500
    release.json(project, "init")
    (project / "dropdex.toml").write_text(SETTINGS.format(**{k: hook.url for k, hook in vars(hooks).items()}))
    final = {path: content for path, (content, _) in documents().items()}
    earlier = {
        "handbook/leave.md": b"Leave is under review.",
        "hr/policy.pdf": pdf("Overtime is paid double."),
    }
    write(project, {BACKUP: zip_of({"pay.txt": "Salaries are secret."})})
    write(project, final | earlier | {"old.txt": b"This file is deleted.", "drafts/plan.txt": b"Ignored."})
    with release.serving(project):
        release.json(project, "sync")
        (project / "knowledge/old.txt").unlink()
        write(project, {"handbook/leave.md": final["handbook/leave.md"], "media/film.mp4": FILM})
        write(project, {"hr/policy.pdf": BROKEN_PDF, "hr/scan.pdf": BROKEN_PDF + b" here"})
        release.json(project, "sync", codes=[1])
        until(lambda: hooks.everything.heard("file_failed") and hooks.everything.heard("file_skipped"))
        until(lambda: hooks.media.requests)
        acknowledged = release.script(project, "populate.py")
    tokens = {name: release.json(project, "token", "create", name, *TOKENS[name])["token"] for name in TOKENS}
    release.json(project, "token", "revoke", "revoked")
    return SimpleNamespace(
        project=project,
        skips_backup=not release.has_documents,
        tokens=tokens,
        acknowledged=acknowledged,
        snapshot=snapshot(release, project),
        delivered=list(hooks.everything.bodies),
        owed=json.loads(hooks.media.requests[-1][3]),
    )


@pytest.fixture(scope="module")
def opened(built, today, hooks):
    """What today's code shows before and after its first sync."""
    hooks.media.status = 200
    before = snapshot(today, built.project)
    sync = today.json(built.project, "sync", codes=UNHEALTHY_TOO)
    return SimpleNamespace(
        before=before,
        sync=sync,
        after=snapshot(today, built.project),
        doctor=today.json(built.project, "doctor", codes=UNHEALTHY_TOO),
        reread={path for path, file in before["files"].items() if file["state"] == "pending"},
    )


@pytest.fixture(scope="module")
def url(built, opened, today):
    """Today's watcher on the project. It starts after the snapshots, so tests may change the project."""
    with today.serving(built.project) as url:
        yield url


@pytest.fixture
def admin(built, url):
    return dropdex.connect(url, token=built.tokens["admin"])


def snapshot(installation, project):
    return installation.script(project, "snapshot.py") | installation.json(project, "token", "list")


def error_code(call, *arguments, **options):
    with pytest.raises(dropdex.DropdexError) as raised:
        call(*arguments, **options)
    return raised.value.problem.code


def test_the_release_runs_only_its_own_code(release, built):
    loaded = {Path(entry["file"]) for entry in release.imports()}
    assert loaded and {file for file in loaded if not file.is_relative_to(release.programs.parent)} == set()


def test_the_import_log_covers_the_watcher_the_worker_and_its_children(release, built):
    seen = {(word, entry["forked"]) for entry in release.imports() for word in entry["command"]}
    assert seen >= {("watch", False), ("dropdex_workers.worker", False), ("dropdex_workers.worker", True)}


def test_the_release_stored_something_of_every_kind(built):
    stored = built.snapshot
    states = {(file["state"], file["stale"]) for file in stored["files"].values()}
    assert states == {("indexed", False), ("failed", False), ("failed", True), ("skipped", False)}
    events = [event["event"] for event in stored["files"]["handbook/leave.md"]["history"]]
    assert events == ["found", "indexed", "changed", "indexed"]
    assert {alert["state"] for alert in stored["alerts"].values()} >= {"open", "acknowledged"}
    assert [len(stored[part]) for part in ("facts", "proposals", "tokens", "recalled")] == [3, 2, 3, 1]


@before_and_after_sync
@pytest.mark.parametrize(
    "part", ["project", "facts", "proposals", "recalled", "alerts", "tokens", "required"]
)
def test_what_was_stored_is_there(built, opened, moment, part):
    # The archive moves from the alert for unsupported files to one of its own.
    moves = (
        {"paths", "path_count"} if (part, moment, built.skips_backup) == ("alerts", "after", True) else set()
    )
    assert differences(built.snapshot[part], getattr(opened, moment)[part], varying=WORDING | moves) == []


@before_and_after_sync
def test_every_file_keeps_its_report_and_history(built, opened, moment):
    old, new = built.snapshot["files"], getattr(opened, moment)["files"]
    changing = {"state", "stale", "problem"} if moment == "before" else {"indexed_at", "chunks", "details"}
    changed = dict.fromkeys(opened.reread, changing)
    changed[REPLACED] = changing | {"stale", "chunks", "indexed_at"}
    if built.skips_backup:
        changed[BACKUP] = changing | {"problem"}
    expected = {
        path: {key: value for key, value in file.items() if key not in changed.get(path, ())}
        for path, file in old.items()
    }
    assert new.keys() == old.keys()
    assert differences(expected, new, varying={"message", "remedy"}, growing={"history"}) == []


@before_and_after_sync
def test_passages_stay_as_they_are_until_their_file_is_read_again(built, opened, moment):
    expected = {
        path: hits
        for path, hits in built.snapshot["passages"].items()
        if path != REPLACED and (moment == "before" or path not in opened.reread)
    }
    assert (
        differences(expected, getattr(opened, moment)["passages"], varying={"id", "score", "weak", "stale"})
        == []
    )


@before_and_after_sync
def test_every_document_answers(opened, moment):
    phrases = {path: phrase for path, (_, phrase) in documents().items()}
    phrases |= {"handbook/closing.md": "first Monday"}
    passages = getattr(opened, moment)["passages"]
    assert [path for path in phrases if not any(phrases[path] in hit["text"] for hit in passages[path])] == []


@before_and_after_sync
def test_text_that_was_replaced_before_the_upgrade_no_longer_answers(built, opened, moment):
    assert "paid double" in built.snapshot["passages"][REPLACED][0]["text"]
    assert getattr(opened, moment)["passages"][REPLACED] == []


@before_and_after_sync
def test_an_archive_answers_only_if_the_release_served_it(built, opened, moment):
    assert bool(getattr(opened, moment)["passages"][BACKUP]) != built.skips_backup


@before_and_after_sync
def test_the_documents_are_listed_read_filtered_and_queried_as_before(built, opened, moment):
    stored, now = built.snapshot["library"], getattr(opened, moment)["library"]
    assert differences(stored, now, varying={"id", "state", "stale"}, growing={"warnings"}) == []
    if stored or moment == "after":
        assert now["total"] == [[350]] and now["filtered"] == ["product/prices.csv"]
    assert now["upload"] == ["Ferries sail at six."] * bool(stored)


def test_sync_reads_only_the_files_that_status_called_pending(opened):
    assert opened.sync["parsed"] <= len(opened.reread)


def test_sync_embeds_only_passages_that_are_new(built, opened):
    old, new = (
        {(hit["heading"], hit["text"]) for hits in stored["passages"].values() for hit in hits}
        for stored in (built.snapshot, opened.after)
    )
    assert opened.sync["embedded"] <= len(new - old)


def test_doctor_finds_the_project_healthy(opened):
    assert opened.doctor["healthy"], opened.doctor


def test_a_channel_hears_no_alert_again_and_a_new_one_only_for_a_file_that_waits(built, opened, hooks):
    assert built.acknowledged in {body["id"] for body in built.delivered}
    before, news = (
        hooks.everything.bodies[: len(built.delivered)],
        hooks.everything.bodies[len(built.delivered) :],
    )
    assert before == built.delivered
    assert [(body["paths"], "dropdex allow" in body["remedy"]) for body in news] == [
        ([BACKUP], True)
    ] * built.skips_backup


def test_a_notice_that_the_release_could_not_deliver_is_sent_once(built, opened, hooks):
    assert differences([built.owed], hooks.media.bodies, varying=WORDING) == []


def test_that_notice_is_signed_with_its_channels_secret(opened, hooks):
    _, _, headers, body = hooks.media.requests[-1]
    assert hooks.media.bodies
    assert headers["x-dropdex-signature"] == "sha256=" + hmac.new(b"media only", body, "sha256").hexdigest()


@pytest.mark.parametrize("token", [None, "revoked"])
def test_the_api_stays_closed_without_a_valid_token(built, url, token):
    headers = {"Authorization": f"Bearer {built.tokens[token]}"} if token else {}
    assert httpx.get(f"{url}/v1/status", headers=headers, trust_env=False).status_code == 401


def test_a_scoped_token_reads_only_its_scopes(built, url):
    hits = dropdex.connect(url, token=built.tokens["asha"]).search("When does the contract renew?").hits
    assert [hit.source for hit in hits if not hit.source.startswith("handbook/")] == [
        "customer/asha/contract.pdf"
    ]


def test_a_scoped_token_writes_only_in_its_write_scope(built, url):
    asha = dropdex.connect(url, token=built.tokens["asha"])
    assert asha.remember("Asha speaks Tamil.", scope="customer/asha").state == "saved"
    assert error_code(asha.remember, "Leave is unlimited.", scope="handbook") == "scope_denied"


def test_a_read_only_token_cannot_write(built, url):
    reader = dropdex.connect(url, token=built.tokens["reader"])
    assert error_code(reader.remember, "Leave is unlimited.", scope="handbook") == "read_only"


def test_a_stored_proposal_can_be_approved(built, admin):
    proposal = built.snapshot["proposals"][0]
    admin.approve(proposal["id"])
    assert admin.recall(proposal["text"], scope=proposal["scope"]).facts[0].id == proposal["id"]


def test_a_skipped_archive_answers_once_the_owner_allows_it(built, today, admin):
    today.json(built.project, "allow", BACKUP, codes=[0] if built.skips_backup else [2])
    assert admin.search("salaries", scopes=BACKUP).hits[0].part == "pay.txt"


def test_the_approval_rules_still_apply(admin):
    assert admin.propose("The review is over.", scope="scratch").state == "saved"
    assert error_code(admin.propose, "The claim is settled.", scope="legal") == "facts_off"


def test_the_reader_settings_apply_to_new_files(built, today, admin):
    files = {
        "new/locked.pdf": pdf("The vault opens at noon.", "sesame"),
        "bank/june.csv": "Město;Částka\nŘíčany;30\n".encode("cp1250"),
        "new/debug.log": b"Ignored.",
    }
    write(built.project, files)
    today.json(built.project, "sync")
    assert [(file.path, file.state) for file in admin.status("new").files] == [("new/locked.pdf", "indexed")]
    text = "\n".join(hit.text for hit in admin.search("Říčany", scopes="bank/june.csv").hits)
    assert "Říčany" in text and "Město: Říčany" not in text
