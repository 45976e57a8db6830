import sys

import pytest

from dropdex.readers import pictures
from dropdex.readers.items import Paragraph
from dropdex_workers.worker import tasks
from tests.unit.readers.test_pictures import deck, png, to_bytes, word


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)


def test_status_counts_the_pictures_of_all_jobs(watcher, monkeypatch):
    monkeypatch.setattr(tasks, "SLICE_SECONDS", -1)
    watcher.write("a.pptx", to_bytes(deck(png(), png(1))))
    watcher.settle()
    [file] = watcher.kb.status("a.pptx").files
    assert (file.state, file.warnings, file.left_out) == ("indexed", (), {})
    assert file.details["pictures not read"] == "2 (the ocr extra is not installed)"


def test_a_file_of_only_marks_is_not_searchable(watcher):
    watcher.write("a.docx", to_bytes(word((png(), 5), (png(1), 5))))
    watcher.settle()
    [file] = watcher.kb.status("a.docx").files
    assert (file.state, file.problem.code, watcher.kb.search("picture").hits) == ("failed", "needs_ocr", [])


def test_pictures_are_read_once_the_extra_is_there(watcher, monkeypatch):
    watcher.write("a.docx", to_bytes(word("Fees", (png(), 5))))
    watcher.settle()
    monkeypatch.setattr(pictures, "ocr_installed", lambda: True)
    monkeypatch.setattr(pictures.Pictures, "_text", lambda *_: [Paragraph("Boiler 120")])
    watcher.worker.has_ocr = True
    watcher.run(3)
    watcher.settle()
    assert "Boiler 120" in watcher.kb.search("boiler").hits[0].text
