"""A numbered clause is never cited under the one before it, in any format."""

import io

import docx
import pytest

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from dropdex.readers.layout import Piece, arrange
from dropdex.text.clauses import clause_of
from tests.unit.readers.test_pdf_headings import BOLD, page, prose, subjects
from tests.unit.search.indexed_project import IndexedProject, embed


def cited(blocks):
    """The headings of each text that `prose` made, by its subject."""
    texts = (
        (block.text.partition(" clause binds")[0], block) for block in blocks if "clause binds" in block.text
    )
    return {text.split()[-1]: " > ".join(block.headings) for text, block in texts}


def mark(title, level=0, top=None):
    def draw(canvas):
        canvas.bookmarkPage(title, fit="XYZ" if top else "Fit", top=top)
        canvas.addOutlineEntry(title, title, level)

    return draw


@pytest.mark.parametrize(
    ("text", "number", "title"),
    [
        ("3. Ending the hire. Either side may end it.", (3,), "3. Ending the hire"),
        ("**6. Notice:** Write to us.", (6,), "6. Notice"),
        ("6. **Notice**. Write to us.", (6,), "6. Notice"),
        ("Section 5.2 Governing Law – The law of Wales applies.", (5, 2), "Section 5.2 Governing Law"),
        ("ARTICLE XIV", (14,), "ARTICLE XIV"),
        ("ARTICLE TWO: MEMBERS", (2,), "ARTICLE TWO: MEMBERS"),
        ("2.0 Limits; Waiver", (2,), "2.0 Limits; Waiver"),
        ("§ 7 Haftung", (7,), "§ 7 Haftung"),
        ("4. The hirer shall pay. A reminder costs nothing.", (4,), ""),
        ("4. Mr. Hale keeps the key.", (4,), ""),
    ],
)
def test_a_clause_has_a_number_and_may_have_a_title(text, number, title):
    assert (clause_of(text).number, clause_of(text).title) == (number, title)


@pytest.mark.parametrize("text", ["2.5 million people", "Section 6 applies", "2024. Then", "A dog", "Notes"])
def test_other_text_is_no_clause(text):
    assert clause_of(text) is None


def test_unstyled_clauses_in_word_end_the_styled_one(read):
    document = docx.Document()
    document.add_heading("Terms", 1)
    document.add_heading("5. Payment", 2)
    for text in ("5.1 " + prose("fee"), "6. Notice. " + prose("notice"), "7. " + prose("law")):
        document.add_paragraph(text)
    document.add_heading("8. Keys", 2)
    document.add_heading(prose("styled", 3), 2)
    document.add_heading("9. " + prose("long", 3), 2)
    document.save(data := io.BytesIO())
    expected = {"fee": "Terms > 5. Payment", "notice": "Terms > 6. Notice", "law": "Terms", "long": "Terms"}
    expected["styled"] = "Terms > 8. Keys"
    assert cited(read(data.getvalue(), "a.docx").blocks) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["## 5. Payment", "**6. Notice**"], "6. Notice"),
        (["## 5. Payment", "#### 6. Notice"], "6. Notice"),
        (["## 5. Payment", "### 5.2 Interest", "Late fees", "6.1 It is so."], ""),
        (["## Article V", "Article VI"], "Article VI"),
        (["## 12. Law", "SCHEDULE 1"], ""),
        (["## 2. Install", "1. Open it.", "2. Fill it.", "3. Close it.", "4. Shake it."], "2. Install"),
        (["## 2. Uses", "1. Open it.", "2. Fill it.", "3. Notice. Write to us."], "3. Notice"),
        (["# 1. Setup", "## 1. Linux", "## Notes", "## 2. Windows"], "1. Setup > 2. Windows"),
        (
            ["# 2. Keys", "## 1. Get", "## 2. Try", "## 3. Use", "3. Fill it.", "3. Shut it."],
            "2. Keys > 3. Use",
        ),
        (["## 5. Payment", "6 January is the last day."], "5. Payment"),
    ],
)
def test_the_next_number_ends_a_section_unless_it_goes_on_with_a_list(read, lines, expected):
    assert cited(read("\n\n".join([*lines, prose("last")]), "a.md").blocks) == {"last": expected}


def test_clauses_that_run_into_their_text_are_headings_of_one_level(read, pdf):
    texts = [("Recitals", BOLD), prose("why"), "1. The hire. " + prose("hire"), ("2. Allowed uses", BOLD)]
    texts += [prose("use"), "3. Ending the hire. " + prose("end"), prose("more"), "4. " + prose("plain")]
    assert cited(read(pdf(page(*texts)), "a.pdf").blocks) == {
        "why": "Recitals",
        "hire": "1. The hire",
        "use": "2. Allowed uses",
        "end": "3. Ending the hire",
        "more": "3. Ending the hire",
        "plain": "",
    }


def test_the_text_after_a_list_is_not_cited_under_its_last_item(read, pdf):
    texts = [
        ("Reasons", BOLD, 14),
        "1. Speed. " + prose("speed"),
        "2. Price. " + prose("price"),
        prose("after"),
    ]
    assert cited(read(pdf(page(*texts)), "a.pdf").blocks)["after"] == ""


def test_a_heading_at_the_right_does_not_label_the_text_at_the_left(read, pdf):
    panel = [(400, 760, "Questions?", 14), (400, 740, "Call us on any working day, or write to us.")]
    blocks = read(pdf([*panel, *page(prose("letter"))]), "a.pdf").blocks
    assert [block.headings for block in blocks] == [("Questions?",), ("Questions?",), ()]


def test_a_scan_has_the_same_clauses():
    lines = [
        "1. Rent. It is due on the first day of each month.",
        "2. Pets. They need the consent of the owner.",
    ]
    pieces = [Piece(text, 0, 60 * n, 900, 60 * n + 20, 20, n) for n, text in enumerate(lines)]
    assert [block.title for block in arrange(pieces, in_draw_order=False)] == ["1. Rent", "2. Pets"]


@pytest.mark.parametrize("line", [("Notice:", BOLD), ("Notice.", BOLD), "Giving notice", "NOTICE"])
def test_a_line_that_may_be_a_heading_ends_the_section(read, pdf, line):
    data = pdf(page(("Late payment", BOLD), prose("fee"), line, prose("notice")))
    assert cited(read(data, "a.pdf").blocks) == {"fee": "Late payment", "notice": ""}


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (["6. " + prose("notice")], ["fee", "more"]),
        (["6.1 " + prose("notice")], ["fee", "more"]),
        (["Giving notice", prose("notice")], ["fee", "more", "notice"]),
        (["2. " + prose("notice")], ["fee", "more", "notice"]),
    ],
)
def test_a_clause_on_a_later_page_ends_the_section_that_is_read(tmp_path, pdf, start, expected):
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    project.put_file("a.pdf", pdf(page(("5. Payment", BOLD), prose("fee")), page(prose("more"), *start)))
    assert subjects(project.view.read("a.pdf", heading="Payment")) == expected


def test_a_reader_is_told_when_a_section_ends_in_doubt(tmp_path, pdf):
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    pages = (
        page(("Late payment", BOLD), prose("fee")),
        page(prose("more"), ("Notice:", BOLD), prose("notice")),
    )
    project.put_file("a.pdf", pdf(*pages))
    reading = project.view.read("a.pdf", heading="Late payment")
    assert subjects(reading) == ["fee", "more"] and "may be a heading" in reading.warnings[0].message


@pytest.mark.parametrize(
    ("title", "later", "expected"),
    [
        ("5. Payment", "6. " + prose("next"), "Terms"),
        ("5. Payment", "6. Notice. " + prose("next"), "Terms > 6. Notice"),
        ("Payment", ("Notice", BOLD, 14), "Terms > Notice"),
        ("Payment", ("Prices", BOLD, 18), "Prices"),
        ("Payment", ("Interest", BOLD), "Terms > Payment"),
    ],
)
def test_a_bookmark_ends_at_a_section_that_has_none_wherever_a_job_starts(pdf, title, later, expected):
    first = [mark("Terms"), mark(title, 1), *page("Terms", (title, BOLD, 14), prose("fee"))]
    data = pdf(first, page(prose("more"), later, prose("between")), page(prose("last")))
    whole, rest = (list(readers.read(data, "a.pdf", ReaderSettings(), start).blocks) for start in (1, 3))
    assert (cited(whole)["more"], cited(whole)["last"]) == (f"Terms > {title}", expected)
    assert rest == [block for block in whole if block.page == 3]


def test_a_bookmark_is_still_cited_many_pages_on(pdf):
    data = pdf([mark("Notes"), *page("Notes", prose("first"))], *(page(prose(f"n{n}")) for n in range(2, 25)))
    whole, rest = (list(readers.read(data, "a.pdf", ReaderSettings(), start).blocks) for start in (1, 23))
    assert set(cited(whole).values()) == {"Notes"} and rest == whole[-2:]


def test_a_bookmark_whose_title_is_not_on_the_page_is_read_from_its_height_and_not_cited(read, pdf, tmp_path):
    data = pdf([mark("Fees"), mark("Leaving", top=645), *page(prose("fee"), prose("leave"))])
    assert cited(read(data, "a.pdf").blocks) == {"fee": "", "leave": ""}
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    project.put_file("a.pdf", data)
    assert [subjects(project.view.read("a.pdf", heading=name)) for name in ("Fees", "Leaving")] == [
        ["fee"],
        ["leave"],
    ]
