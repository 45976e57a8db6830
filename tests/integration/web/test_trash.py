"""Moving, removing and restoring, here and behind a URL. tests/daemon/test_file_changes.py has a watcher."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import dropdex
from dropdex.errors import DropdexError
from dropdex.folder import trash, writer


@pytest.fixture
def folder(tmp_path):
    for path, text in {
        "hr/a.txt": "one",
        "hr/b.txt": "two",
        "hr/pay/c.txt": "secret",
        "it/d.txt": "four",
    }.items():
        (file := tmp_path / "knowledge" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return tmp_path / "knowledge"


@pytest.fixture
def local(folder, tmp_path):
    return dropdex.connect(tmp_path)


@pytest.fixture(params=["folder", pytest.param("url", marks=pytest.mark.slow)])
def kb(request, local):
    return local if request.param == "folder" else request.getfixturevalue("served").kb


@pytest.fixture
def other_disk(monkeypatch):
    """Every folder is on a file system of its own."""

    def refuse(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    def rename(self, to, rename=writer.Place.rename):
        is_near = os.path.samestat(os.fstat(self.folder), os.fstat(to.folder))
        (rename if is_near else refuse)(self, to)

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(writer.Place, "rename", rename)


def texts(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def refusal(call, *arguments, **options):
    with pytest.raises(DropdexError) as caught:
        call(*arguments, **options)
    return caught.value.problem.code


def test_a_removed_file_comes_back_with_its_date_and_permissions(kb, folder):
    (file := folder / "hr/a.txt").chmod(0o640)
    os.utime(file, (1e9, 1e9))
    kept = kb.remove("hr/a.txt")
    assert (file.exists(), kb.trash(), kept.reason, kept.size) == (False, [kept], "removed", 3)
    assert kb.restore("hr/a.txt", wait=False).path == "hr/a.txt"
    assert (file.read_text(), file.stat().st_mtime, file.stat().st_mode & 0o777) == ("one", 1e9, 0o640)
    assert (kb.trash(), refusal(kb.restore, "hr/a.txt")) == ([], "no_such_file")


def test_a_restore_keeps_what_it_replaces(kb, folder):
    for text in (b"second", b"third"):
        kb.upload(text, "hr/a.txt", overwrite=True, wait=False)
    seen = []
    for id in (None, None, kb.trash()[-1].id):
        kb.restore("hr/a.txt", id=id, wait=False)
        seen.append(texts(folder)["hr/a.txt"])
    assert (seen, sorted(file.size for file in kb.trash())) == (["second", "third", "one"], [5, 6])


def test_a_move_overwrites_only_when_asked_and_keeps_the_old_file(kb, folder):
    assert refusal(kb.move, "hr/a.txt", "hr/b.txt") == "file_exists"
    kb.move("hr/a.txt", "hr/b.txt", overwrite=True, wait=False)
    kb.move("hr/b.txt", "new/B.txt", wait=False)
    kb.restore("hr/b.txt", wait=False)
    assert (texts(folder / "new"), texts(folder / "hr")) == (
        {"B.txt": "one"},
        {"b.txt": "two", "pay/c.txt": "secret"},
    )


def test_a_move_onto_itself_or_a_hard_link_loses_nothing(local, folder):
    os.link(folder / "hr/a.txt", folder / "hr/A.txt")
    local.move("hr/a.txt", "hr/a.txt", overwrite=True, wait=False)
    local.move("hr/a.txt", "hr/A.txt", overwrite=True, wait=False)
    assert (texts(folder)["hr/A.txt"], (folder / "hr/a.txt").exists()) == ("one", False)


def test_a_name_that_is_not_utf8_can_be_put_right(local, folder):
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("tea")
    local.move("caf\\xe9.txt", "café.txt", wait=False)
    assert texts(folder)["café.txt"] == "tea"


def test_facts_links_folders_and_ignored_names_are_refused(local, folder):
    (folder / "hr/_facts").mkdir()
    for path in ("hr/_facts/f.md", "hr/.env"):
        (folder / path).write_text("kept")
    (folder / "link").symlink_to("hr")
    (folder / "link.txt").symlink_to("hr/a.txt")
    before = texts(folder)
    for path in ("hr/_facts/f.md", "hr/_FACTS/f.md", "hr/.env", "link/a.txt", "link.txt", "hr", "../x", ""):
        codes = refusal(local.remove, path), refusal(local.move, path, "x.txt")
        assert {*codes, refusal(local.move, "it/d.txt", path, overwrite=True)} == {"bad_scope"}, path
    assert (texts(folder), local.trash()) == (before, [])


def test_a_view_changes_and_lists_only_what_it_may_write(kb, folder):
    kb.upload(b"raised", "hr/pay/c.txt", overwrite=True, wait=False)
    kb.remove("it/d.txt")
    view, before = kb.scoped("hr", "it", write="hr", exclude=["hr/pay", "hr/b.txt"]), texts(folder)
    for path in ("hr/pay/c.txt", "hr/pay/none.txt", "hr/b.txt", "it/d.txt"):
        codes = {
            refusal(view.remove, path),
            refusal(view.restore, path),
            refusal(view.move, path, "hr/x.txt"),
        }
        assert codes | {refusal(view.move, "hr/a.txt", path, overwrite=True)} == {"scope_denied"}, path
    assert refusal(view.add, "x", scope="hr", name="b.txt", overwrite=True) == "scope_denied"
    assert (texts(folder), view.trash(), kb.scoped("it").trash()) == (before, [], [])


def test_a_token_cannot_move_a_file_to_where_more_of_it_is_read(served, folder, tmp_path):
    (tmp_path / "dropdex.toml").write_text('[[files]]\nglob = "hr/open/*"\ninclude = ["secrets"]')
    kb = dropdex.connect(served.url, token=served.tokens.create("hr", None, ["hr"])[0])
    (folder / "hr/page.html").write_text("<!-- hidden -->")
    assert refusal(kb.move, "hr/a.txt", "hr/open/a.txt") == "scope_denied"
    assert refusal(kb.move, "hr/page.html", "hr/page.txt") == "scope_denied"


def test_files_move_between_disks_and_the_trash_is_private(local, folder, tmp_path, other_disk):
    local.move("it/d.txt", "hr/a.txt", overwrite=True, wait=False)
    assert (texts(folder)["hr/a.txt"], texts(folder / "it")) == ("four", {})
    local.restore("hr/a.txt", wait=False)
    assert (texts(folder)["hr/a.txt"], [file.size for file in local.trash()]) == ("one", [4])
    kept = tmp_path / ".dropdex/trash"
    assert [path.stat().st_mode & 0o077 for path in (kept, *kept.iterdir())] == [0, 0, 0]


def test_nothing_changes_if_the_old_bytes_cannot_be_kept(local, folder, other_disk, monkeypatch):
    def usage(path):
        return SimpleNamespace(total=10**9, free=0 if ".dropdex" in str(path) else 10**9)

    before = texts(folder)
    monkeypatch.setattr(shutil, "disk_usage", usage)
    assert refusal(local.remove, "hr/a.txt") == "write_failed"
    assert refusal(local.add, "new", scope="hr", name="a.txt", overwrite=True) == "write_failed"
    assert refusal(local.move, "hr/b.txt", "hr/a.txt", overwrite=True) == "write_failed"
    assert (texts(folder), local.trash()) == (before, [])


def test_an_edit_made_while_the_file_is_copied_is_not_lost(local, folder, other_disk, monkeypatch):
    monkeypatch.setattr(trash.shutil, "copyfileobj", lambda *_: (folder / "hr/a.txt").write_text("edited"))
    assert refusal(local.remove, "hr/a.txt") == "write_failed"
    assert (texts(folder)["hr/a.txt"], local.trash()) == ("edited", [])


def test_simultaneous_overwrites_keep_every_version(local, folder):
    def put(size):
        local.upload(b"x" * size, "hr/a.txt", overwrite=True, wait=False)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(put, range(4, 10)))
    assert sorted([len(texts(folder)["hr/a.txt"]), *(file.size for file in local.trash())]) == [*range(3, 10)]


def test_the_page_is_told_which_folder_was_meant_among_those_of_its_token(served, folder):
    def meant(*paths, **options):
        answer = served.http.post("/page/folders", json={"paths": paths}, **options).json()
        return [(each["meant"], each["is_new"]) for each in answer]

    assert meant("knowledge/hr", "HR/Páy/new", "inbox", "knowledge") == [
        *(("hr", False), ("hr/pay/new", True), ("inbox", True), ("", False))
    ]
    hr = {"authorization": f"Bearer {served.tokens.create('hr', ['hr'], None, exclude=['hr/pay'])[0]}"}
    assert meant("IT", "hr/PAY", headers=hr) == [("IT", True), ("hr/PAY", True)]
    paths = {"paths": ["it/d.txt", "hr/pay/c.txt", "hr/a.txt"]}
    files = served.http.post("/page/files", json=paths, headers=hr).json()
    assert [file and file["free_path"] for file in files] == [None, None, "hr/a (2).txt"]
