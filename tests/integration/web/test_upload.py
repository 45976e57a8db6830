"""Saving an upload. No watcher runs here: tests/acceptance/page covers the indexing."""

import io
import shutil
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import dropdex
from dropdex.api.local import LocalBackend
from dropdex.config import state_dir
from dropdex.config.loader import load_settings
from dropdex.errors import DropdexError
from dropdex.web import server, uploads
from tests.harness import until


@pytest.fixture
def folder(served):
    return served.project.settings.current().knowledge


@pytest.fixture(params=["folder", "url"])
def kb(request, served, tmp_path):
    return dropdex.connect(tmp_path) if request.param == "folder" else served.kb


def content(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refusal(kb, data, path, **options):
    with pytest.raises(DropdexError) as caught:
        kb.upload(data, path, wait=False, **options)
    return caught.value.problem.code


def begin(served, path, length, sent):
    connection = socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), timeout=30)
    head = f"PUT /v1/files/{path}?wait=false HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Authorization: Bearer {served.token}\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + sent)
    return connection


def test_bytes_and_open_files_are_saved_under_any_ordinary_name(kb, folder):
    report = kb.upload(b"one", "hr/Cafe\u0301 #1 50%25?.txt", wait=False)
    kb.upload(io.BytesIO(b"two"), "top.txt", wait=False)
    assert (report.path, report.state) == ("hr/Café #1 50%25?.txt", "pending")
    assert content(folder) == {"hr": False, report.path: b"one", "top.txt": b"two"}


def test_a_file_is_overwritten_only_when_asked_and_keeps_its_permissions(kb, folder):
    (file := folder / "a.txt").write_bytes(b"one")
    file.chmod(0o640)
    for other in (b"two", b"longer", io.BytesIO(b"longer")):
        assert refusal(kb, other, "a.txt") == "file_exists"
    assert kb.upload(b"one", "a.txt", wait=False).path == "a.txt"
    kb.upload(b"two", "a.txt", overwrite=True, wait=False)
    assert (content(folder), file.stat().st_mode & 0o777) == ({"a.txt": b"two"}, 0o640)


def test_a_path_that_is_not_a_document_in_the_folder_is_refused(kb, folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.txt").write_text("kept")
    (folder / "link").symlink_to(outside)
    (folder / "link.txt").symlink_to(outside / "a.txt")
    (folder / "hr").mkdir()
    (folder / "file.txt").touch()
    before = content(folder)
    for path in (
        *("../a.txt", "hr/../../a.txt", "/a.txt", "..\\a.txt", "", "hr/", "hr", "a\n.txt", "file.txt/a.txt"),
        *("link/a.txt", "link/new/a.txt", "link.txt", "hr/_facts/a.md", "hr/_FACTS/a.md", ".env", "x" * 300),
    ):
        assert refusal(kb, b"new", path, overwrite=True) == "bad_scope", path
    assert (content(folder), content(outside)) == (before, {"a.txt": b"kept"})


def test_the_route_checks_the_path_itself(served, folder):
    for path in ("%2E%2E/a.txt", "hr%2F..%2F..%2Fa.txt", "/a.txt", "hr/_facts/a.md", "a%00.txt"):
        assert served.http.put(f"/v1/files/{path}", content=b"new").json()["error"]["code"] == "bad_scope"
    assert served.http.put("/v1/files/a.txt?overwite=true", content=b"new").status_code == 400
    assert content(folder) == {}


def test_text_is_refused_as_data(kb):
    assert refusal(kb, "text", "a.txt") == refusal(kb, io.StringIO("text"), "a.txt") == "bad_document"


def test_a_token_uploads_only_where_it_writes(served, folder):
    reader = dropdex.connect(served.url, token=served.tokens.create("reader")[0])
    hr = dropdex.connect(served.url, token=served.tokens.create("hr", None, ["hr"])[0])
    assert (refusal(reader, b"x", "hr/a.txt"), refusal(hr, b"x", "hr2/a.txt")) == (
        "read_only",
        "scope_denied",
    )
    hr.upload(b"x", "hr/a.txt", wait=False)
    assert content(folder) == {"hr": False, "hr/a.txt": b"x"}


def test_a_file_over_the_limit_is_refused_and_leaves_nothing(kb, folder, tmp_path):
    (tmp_path / "dropdex.toml").write_text("[limits]\nfile_mb = 0.1")
    data = b"x" * 3_000_000
    assert refusal(kb, data, "new/a.txt") == refusal(kb, io.BytesIO(data), "new/a.txt") == "too_large"
    assert content(folder) == {}


def test_a_declared_size_over_the_limit_is_refused_before_the_body_is_sent(served):
    with begin(served, "a.txt", 10**10, b"") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_upload_does_not_fill_the_disk(kb, folder, tmp_path):
    (tmp_path / "dropdex.toml").write_text("[limits]\nfree_disk_mb = 1e12")
    assert (refusal(kb, b"x", "a.txt"), content(folder)) == ("write_failed", {})


def test_a_body_that_is_cut_short_never_appears(served, folder):
    with begin(served, "new/a.txt", 200_000, b"x" * 100_000):
        until(lambda: any(content(folder).values()), what="the first bytes on disk")
        assert served.http.get("/v1/status").json()["files"] == []
    until(lambda: content(folder) == {}, what="the removal of the draft")


def test_a_body_that_stalls_is_given_up(served, folder, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.05)
    with begin(served, "a.txt", 10, b"half") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
    assert content(folder) == {}


def test_a_small_disk_takes_a_file_but_a_stream_stops_at_its_floor(kb, folder, monkeypatch):
    def usage(path):
        used = sum(len(data or b"") for data in content(folder).values())
        return SimpleNamespace(total=100_000_000, free=11_500_000 - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    kb.upload(b"hello", "a.txt", wait=False)
    assert refusal(kb, io.BytesIO(b"x" * 2_000_000), "b.txt") == "write_failed"
    assert content(folder) == {"a.txt": b"hello"}


def test_a_server_that_stops_during_the_indexing_reports_the_file_as_saved(tmp_path):
    (tmp_path / "knowledge").mkdir()
    settings = load_settings(tmp_path, {"DROPDEX_LISTEN": "127.0.0.1:0"})
    with state_dir.hold_lock(settings.state, "up"), ThreadPoolExecutor(1) as pool:
        running = server.start(LocalBackend.open(settings))
        kb = dropdex.connect(running.address, token=running.sign_in.token)
        report = pool.submit(kb.upload, b"one", "a.txt")
        until((tmp_path / "knowledge/a.txt").exists, what="the saved file")
        running.stop()
        assert (report.result().state, report.result().problem.code) == ("pending", "not_indexed")


def test_of_simultaneous_uploads_to_one_name_exactly_one_is_saved(served, folder):
    def put(number):
        return served.http.put("/v1/files/a.txt?wait=false", content=b"%d" % number * 200_000).status_code

    with ThreadPoolExecutor(6) as pool:
        codes = list(pool.map(put, range(6)))
    assert sorted(codes) == [200] + [409] * 5
    assert content(folder) == {"a.txt": b"%d" % codes.index(200) * 200_000}


def test_a_large_upload_is_not_held_in_memory(served, folder):
    served.http.put("/v1/files/small.txt?wait=false", content=b"x")
    tracemalloc.start()
    served.http.put("/v1/files/a.txt?wait=false", content=(b"x" * 100_000 for _ in range(300)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (folder / "a.txt").stat().st_size == 30_000_000 and peak < 5_000_000
