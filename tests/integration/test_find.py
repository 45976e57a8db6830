"""`find` gives every file that has a phrase, with true counts."""

import random
import re

import pytest

from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from dropdex.model.content.blocks import Block, Shown, TableHead
from tests.unit.search.indexed_project import IndexedProject, embed


@pytest.fixture
def project(tmp_path):
    return IndexedProject(tmp_path, embed=lambda text: embed("any text"))


def counts(project, phrase, **options):
    return {file.source: file.count for file in project.view.find(phrase, **options).files}


def test_counts_are_true_across_the_overlaps_and_cuts_of_chunks(project):
    words = random.Random(1).choices(["the", "of", "force", "majeure", "it"], k=4_000)
    project.put("a.txt", text := " ".join(words))
    for phrase in ("force majeure", "of the", "it", " ".join(words[100:290])):
        assert counts(project, phrase) == {"a.txt": len(re.findall(rf"\b{phrase}\b", text))}


def test_a_phrase_over_two_pages_is_cited_where_it_begins(project):
    pages = ["Intro.", "Neither party is liable for force", "majeure, such as a flood."]
    project.put("a.pdf", [Block("paragraph", text, page=page) for page, text in enumerate(pages, 1)])
    ((match,),) = (file.matches for file in project.view.find("Force Majeure").files)
    assert (match.citation, match.position) == ("a.pdf, page 2", 1)
    assert match.text == "Intro. Neither party is liable for force majeure, such as a flood."


def test_a_phrase_does_not_run_from_one_attachment_into_the_next(project):
    project.put("a.zip", [Block("paragraph", "force", part="a"), Block("paragraph", "majeure", part="b")])
    assert counts(project, "force majeure") == {}


def test_a_columns_name_counts_once_and_a_cell_has_its_row(project):
    rows = "".join(f"{n},{'Acme Ltd' if n % 50 == 7 else 'Other'},{n}.50,\n" for n in range(200))
    project.put_file("a.csv", f"Order,Supplier,Amount,Remarks\n{rows}")
    assert counts(project, "supplier") == counts(project, "remarks") == {"a.csv": 1}
    (file,) = project.view.find("acme ltd").files
    assert (file.count, [match.rows for match in file.matches]) == (4, [(9, 9), (59, 59), (109, 109)])
    assert file.matches[0].text == "7 | Acme Ltd | 7.50"


def test_a_row_that_fills_several_chunks_counts_once(project):
    project.put_file("a.csv", f"Id,Name,Note\n1,Acme,{'a long note ' * 300}\n2,Other,short\n")
    assert [counts(project, each)["a.csv"] for each in ("1", "note", "a long note")] == [1, 301, 300]


def test_a_wrapped_cell_is_found_and_its_guessed_label_is_not_quoted(project):
    head, lines = TableHead(("Guess", "Sum"), unsure=True), "Loss from force      12\nmajeure"
    cells = (("Guess", "Loss from force majeure"), ("Sum", "12"))
    project.put("a.pdf", [Block("row", cells=cells, page=1, table=head, shown=Shown(lines, begins=True))])
    (file,) = project.view.find("force majeure").files
    assert (file.count, file.matches[0].text) == (1, "Loss from force 12 majeure")
    assert counts(project, "loss") == {"a.pdf": 1}


def test_a_file_that_has_the_phrase_only_in_its_title_is_given(project):
    project.put_file("a.md", "---\ntitle: Parental leave\n---\nYou get sixteen weeks.")
    assert project.view.find("parental leave").files[0].matches[0].text == "Parental leave"


def test_files_with_only_longer_words_are_named_and_a_star_counts_them(project):
    project.put("a.txt", "One contract.")
    project.put("b.txt", "Two contracts.")
    found = project.view.find("contract")
    assert (found.total, [(gap.code, gap.paths) for gap in found.warnings]) == (
        1,
        [("longer_words", ("b.txt",))],
    )
    assert counts(project, "contract*") == {"a.txt": 1, "b.txt": 1}


def test_pages_have_the_most_matches_first_and_totals_cover_them_all(project):
    for name, times in (("a", 1), ("b", 3), ("c", 2)):
        project.put(f"{name}.txt", "Acme Ltd. " * times)
    first = project.view.find(["acme", "acme ltd"], limit=2)
    second = project.view.find(["acme", "acme ltd"], limit=2, cursor=first.next)
    assert [file.source for file in first.files + second.files] == ["b.txt", "c.txt", "a.txt"]
    assert (first.total, first.total_files, second.total, second.next) == (6, 3, 6, None)


def test_a_file_that_has_been_replaced_is_marked(project):
    project.put("benefits.md", "We offer a gym.")
    project.put("benefits-old.md", "We offer a gym and a car.")
    marked = [(file.source, file.superseded_by) for file in project.view.find("gym").files if file.outdated]
    assert marked == [("benefits-old.md", "benefits.md")]


def test_files_outside_the_view_and_withdrawn_ones_are_not_counted(project):
    for path in ("hr/a.txt", "hr/deleted.txt", "hr/edited.txt", "board/a.txt", "hr/old/a.txt"):
        project.put(path, f"Acme in {path}")
    (project.settings.knowledge / "hr/deleted.txt").unlink()
    (project.settings.knowledge / "hr/edited.txt").write_text("Redacted.")
    found = project.view.scoped("hr", exclude="hr/old").find("acme")
    assert ([file.source for file in found.files], found.total) == (["hr/a.txt"], 1)
    assert {path for gap in found.warnings for path in gap.paths} == {"hr/edited.txt"}


@pytest.mark.parametrize("phrase", ["", " ", [], [3], None, "x" * 1_001, ["x"] * 21])
def test_a_bad_phrase_is_refused(project, phrase):
    with pytest.raises(UsageError, match="The phrase is"):
        project.view.find(phrase)


def test_the_tool_gives_counts_places_and_where_to_read(project):
    project.put_file("a.md", "# Terms\n\nNo liability for force majeure.")
    text = DocumentTools(project.view, NAMES).find_text(["force majeure"]).text
    assert "Found 1 time, in 1 document." in text
    assert "a.md | 1 time\n  Terms | start=0 | Terms No liability for force majeure.\n" in text
