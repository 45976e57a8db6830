import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dropdex.config.settings import Settings
from dropdex.model.results.reports import Hit, SearchResult
from dropdex.questions import journal, recording, topics
from dropdex.questions.citing import cites
from dropdex.questions.gaps import UnreadFiles, better_files
from dropdex.questions.journal import Asked, Journal, Returned
from dropdex.text import secrets


def question(text, scopes=None, **fields):
    return Asked(time.time(), os.urandom(6).hex(), text, scopes, [], **fields)


@pytest.fixture
def settings(tmp_path):
    (tmp_path / ".dropdex").mkdir()
    return Settings(tmp_path)


def test_no_line_is_lost_while_others_write_and_delete(settings, monkeypatch):
    monkeypatch.setattr(journal, "_FILE_BYTES", 5_000)

    def write(name):
        own = Journal(settings)
        for at in range(100):
            own.append(question(f"{name} {at}"), question("private"))
            if at % 33 == 0:
                own.read(delete=lambda line: line.text == "private" and name == "a")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "abc"))
    assert len({line.text for line in Journal(settings).read()} - {"private"}) == 300


def test_past_the_cap_the_oldest_go(settings, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 5_000)
    monkeypatch.setattr(journal, "_FILE_BYTES", 500)
    own = Journal(settings)
    for at in range(200):
        own.append(question(str(at)))
    assert sum(file.stat().st_size for file in settings.state.glob("questions/*")) < 5_200
    kept = [int(line.text) for line in own.read()]
    assert len(kept) > 20 and kept == list(range(kept[0], 200))


def test_expired_lines_are_deleted_from_each_file_that_has_some(settings, monkeypatch):
    monkeypatch.setattr(journal, "_FILE_BYTES", 1)
    for text in ("first", "second"):
        Journal(settings).append(question(text))
    Journal(settings).expire(time.time() + 30 * 86_400)
    assert not any(file.read_bytes().strip() for file in settings.state.glob("questions/*"))


def test_a_line_that_was_cut_short_spoils_no_other_and_is_deleted(settings):
    (own := Journal(settings)).append(question("first"))
    (file,) = settings.state.glob("questions/*")
    with file.open("ab") as opened:
        opened.write(b'{"type":"Asked","text":"torn \xc3')
    own.append(question("second"))
    assert [line.text for line in own.read()] == ["first", "second"] and b"torn" not in file.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "use AKIAQ3EGRT5YHB7NM2KP now",
        "log in with password=hunter2",
        "open postgres://ann:s3cret9@db/x",
        "authorization basic dXNlcjpw9Q",
        "BEGIN RSA PRIVATE KEY\nMIIEowIBAAKC\nq3Zr7Kp2Lm9Xw",
    ],
)
def test_the_quick_test_passes_over_no_secret(text):
    assert (
        recording.masked(text)
        == " ".join(secrets.mask(text, is_config=True).split())
        != " ".join(text.split())
    )


@pytest.mark.parametrize("lead", ["password is", "password  is\n", "password for the VPN is", "pwd", "token"])
@pytest.mark.parametrize("secret", ["hunter2", '"correct horse"'])
def test_a_password_that_a_question_tells_is_masked(lead, secret):
    assert recording.masked(f"my {lead} {secret} fails").split() == f"my {lead} [secret] fails".split()


def test_a_question_about_a_password_is_not_masked():
    assert recording.masked("my password is expired") == "my password is expired"


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("Sixteen weeks (hr/time off.md).", True),
        ("See http://host/?file=hr%2Ftime%20off.md", True),
        ("十六周，见time off.md文件", True),
        ("The Leave Policy gives sixteen weeks.", True),
        ("Parental leave lasts sixteen weeks, at full pay.", True),
        ("I found nothing on time off for jury duty.", False),
        ("See overtime off.md.", False),
    ],
)
def test_an_answer_cites_by_name_title_or_quotation(answer, cited):
    text = "Parental leave lasts sixteen weeks, at full pay."
    hit = Hit("1", text, "hr/time off.md", "v", False, None, None, None, None, 1, False, title="Leave policy")
    assert cites(answer, [hit], ["jury duty"]) == cited


@pytest.mark.parametrize(("score", "closes"), [(0.28, False), (0.4, True)])
def test_a_new_file_must_clearly_beat_a_weak_hit(score, closes):
    asked = Asked(0, "1", "bereavement leave", None, [Returned("travel.md", "old", 0.27, True)])
    hit = Hit("1", "Leave", "leave.md", "new", False, None, None, None, None, score, False)
    assert bool(better_files(asked, SearchResult([hit], [], [], []))) == closes


def test_an_unread_file_is_suspected_for_its_name_and_only_in_the_questions_scopes():
    paths = ["hr/JuryDuty-policy.pdf", "hr/annual leave request sheet.pdf", "legal/jury.pdf", "hr/scan1.png"]
    assert UnreadFiles(paths).likely(question("jury duty leave policy", ("hr",)), []) == paths[:1]


def test_a_topic_is_found_again_in_a_later_batch(monkeypatch):
    monkeypatch.setattr(topics, "_BATCH", 2)
    vectors = [b"\x7f\0\0", b"\0\x7f\0", b"\0\0\x7f", b"\x7f\x10\0", b"\0\x10\x7f"]
    found = topics.grouped([question(str(at), vector=each) for at, each in enumerate(vectors)], bool)
    assert [[asked.text for asked in topic] for topic in found] == [["0", "3"], ["1"], ["2", "4"]]
