import pytest

from dropdex.readers import formats
from tests.documents import report
from tests.snapshots import snapshot

ADVICE = "If these should change, raise the reader's revision and run `make snapshots`."


def differences(files):
    found = {}
    for format, new in snapshot.digests(files).items():
        stored, old = snapshot.load(format)
        if stored != snapshot.revision(format) != formats.REVISION:
            found[format] = f"has the digests of revision {stored}"
        elif names := snapshot.changed(old, new):
            found[format] = names
    return found


def test_every_format_has_a_generated_file():
    assert {formats.implied(f"report.{extension}") for extension in report.WRITERS} == set(formats.FORMATS)


def test_generated_files_give_the_stored_blocks():
    assert differences(snapshot.generated()) == {}, ADVICE


@pytest.mark.slow
def test_public_files_give_the_stored_blocks(data):
    assert differences(snapshot.public()) == {}, ADVICE


def test_a_change_is_stored_only_with_a_raised_revision(tmp_path, monkeypatch):
    before, after = (snapshot.digests({"a.txt": text, "b.txt": b"Same"}) for text in (b"One", b"Two"))
    assert snapshot.store(before, tmp_path) == []
    assert snapshot.store(after, tmp_path) == ["a.txt"]
    assert snapshot.load("text", tmp_path)[1] == before["text"]
    monkeypatch.setitem(formats.FORMATS, "text", formats.FORMATS["text"]._replace(revision=999))
    assert snapshot.store(after, tmp_path) == []
    assert snapshot.load("text", tmp_path) == (f"999.{formats.SHARED_REVISION}", after["text"])
