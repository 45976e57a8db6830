"""What a file does not show is counted in its status, and answers only while `include` names it."""

import pptx
import pytest

from dropdex.errors import DropdexError
from dropdex_workers.worker import tasks
from tests.documents.containers import saved, zipped

NOTES = '[[files]]\nglob = "talks"\ninclude = ["notes"]\n'


def deck(slides=1):
    presentation = pptx.Presentation()
    for _ in range(slides):
        slide = presentation.slides.add_slide(presentation.slide_layouts[5])
        slide.shapes.title.text = "The list price is 100"
        slide.notes_slide.notes_text_frame.text = "Our floor is 60"
    return saved(presentation)


def text(watcher, path):
    return "\n".join(hit.text for hit in watcher.kb.read(path).passages)


def test_the_status_counts_it_and_names_the_setting_and_not_the_content(watcher):
    watcher.write("all.zip", zipped({"a.pptx": deck(2), "b.html": "<p>Shown<p hidden>Our floor is 60"}))
    watcher.settle()
    [file] = watcher.kb.status("all.zip").files
    assert (file.state, file.warnings, file.left_out) == ("indexed", (), {"hidden": 1, "notes": 2})
    assert file.details["left out"] == (
        '1 piece of hidden text, 2 speaker notes (read with include = ["hidden", "notes"])'
    )
    assert "floor" not in repr(file) + text(watcher, "all.zip")


def test_the_counts_of_a_long_files_jobs_are_added(watcher, monkeypatch):
    monkeypatch.setattr(tasks, "SLICE_SECONDS", -1)
    watcher.write("a.pptx", deck(3))
    watcher.settle()
    assert watcher.status().files[0].left_out == {"notes": 3}


def test_include_applies_only_to_its_own_files(watcher):
    watcher.configure(NOTES)
    watcher.write("talks/a.pptx", same := deck())
    watcher.write("sales/a.pptx", same)
    watcher.settle()
    notes = watcher.kb.read("talks/a.pptx").passages[-1]
    assert notes.text == "Our floor is 60" and "Speaker notes" in notes.citation
    assert "floor" not in text(watcher, "sales/a.pptx")


@pytest.mark.parametrize("path", ["talks/a.pptx", "talks/a.zip"])
def test_notes_stop_answering_as_soon_as_their_include_is_removed(watcher, path):
    watcher.configure(NOTES)
    watcher.write(path, zipped({"a.pptx": deck()}) if path.endswith("zip") else deck())
    watcher.settle()
    assert "floor" in watcher.kb.search("floor").hits[0].text
    watcher.worker.is_running = False
    watcher.configure("")
    for seconds in (0, 5):
        watcher.run(seconds)
        assert not watcher.kb.search("floor").hits
    watcher.worker.is_running = True
    watcher.settle()
    assert text(watcher, path) == "The list price is 100"


def test_a_file_that_is_moved_out_of_an_include_never_answers_with_its_notes(watcher):
    watcher.configure(NOTES)
    watcher.write("talks/a.pptx", deck())
    watcher.settle()
    watcher.move("talks/a.pptx", "a.pptx")
    for _ in range(20):
        watcher.run(0.5)
        assert not [hit for hit in watcher.kb.search("floor").hits if "floor" in hit.text]
    assert "list price" in text(watcher, "a.pptx")


def test_an_unpublished_page_is_skipped_without_its_title(watcher):
    watcher.write("plan.md", "---\ntitle: Layoffs\npublished: false\n---\nTen posts go.\n")
    watcher.settle()
    [file] = watcher.kb.status("plan.md").files
    assert (file.state, file.problem.code, file.left_out) == ("skipped", "not_shown", {"hidden": 1})
    assert "Layoffs" not in repr((file, watcher.kb.documents()))
    with pytest.raises(DropdexError, match="unpublished page"):
        watcher.kb.read("plan.md")
