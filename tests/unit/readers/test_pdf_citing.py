"""Which of a PDF's guessed headings and bookmarks a hit may name."""

import pytest

from dropdex.text.secrets import MARK
from tests.unit.readers.test_clauses import cited, mark
from tests.unit.readers.test_pdf_headings import BOLD, page, prose, subjects
from tests.unit.readers.test_pdf_tables import STOCK, aligned
from tests.unit.search.indexed_project import IndexedProject, embed


def bold(x, y, text, size=12):
    return lambda canvas: (canvas.setFont(BOLD, size), canvas.drawString(x, y, text))


def headings_of(result, text):
    return next(block.headings for block in result.blocks if text in (block.text or block.shown.text))


@pytest.fixture
def view_of(tmp_path):
    def view_of(data):
        project = IndexedProject(tmp_path, lambda text: embed("any"))
        project.put_file("a.pdf", data)
        return project.view

    return view_of


def test_a_bold_line_above_a_table_is_read_with_it_and_is_not_cited(pdf, view_of):
    view = view_of(pdf([bold(72, 720, "Please quote your number"), *aligned(STOCK)]))
    [passage] = view.read("a.pdf", heading="Please quote").passages
    assert passage.heading is None and passage.text.startswith("Please quote") and "Pin" in passage.text


def test_on_a_form_a_bold_value_is_not_cited_over_the_small_print(read, pdf):
    fields = [[f"Coverage of building {n}", "1,200,000", "25,000"] for n in range(12)]
    notice = (72, 484, "This evidence is issued as a matter of information only.")
    result = read(pdf([*aligned(fields), bold(72, 500, "Flats in Leeds"), notice]), "a.pdf")
    assert headings_of(result, "This evidence") == ()


@pytest.mark.parametrize(
    "line", ["Ann Lee¹ and Bo Chen²", "Write to ann@example.org", "It is now agreed by both as follows:"]
)
def test_a_line_that_is_no_title_is_not_cited_over_prose(read, pdf, line):
    assert cited(read(pdf(page((line, BOLD, 14), prose("first"))), "a.pdf").blocks) == {"first": ""}


def test_a_title_is_not_cited_as_the_parent_of_a_clause(read, pdf):
    items = ("Thank you for choosing us", BOLD, 16), prose("thanks"), ("1. Liability", BOLD), prose("loss")
    assert cited(read(pdf(page(*items)), "a.pdf").blocks)["loss"] == "1. Liability"


def test_a_paragraphs_number_brings_its_clause_back_after_a_line_in_doubt(read, pdf):
    items = ("3. Fees", BOLD), "3.1 " + prose("fee"), "Late fees", prose("late"), "3.2 " + prose("refund")
    assert cited(read(pdf(page(*items)), "a.pdf").blocks) == {
        "fee": "3. Fees",
        "late": "",
        "refund": "3. Fees",
    }


def test_a_list_of_values_is_not_cited_under_the_prose_above_it(read, pdf):
    values = aligned([["Freight:", "900.00"], ["Fuel:", "80.00"]], y=620)
    result = read(pdf([*page(("Instructions", BOLD), prose("driver")), *values]), "a.pdf")
    assert cited(result.blocks) == {"driver": "Instructions"} and headings_of(result, "Fuel") == ()


@pytest.mark.parametrize("marks", [[], [mark("1. Fees"), mark("2. Notice")]], ids=["guessed", "bookmarks"])
def test_a_footnote_is_not_cited_under_the_last_section_of_its_page(read, pdf, marks):
    items = (
        ("1. Fees", BOLD),
        prose("fee"),
        ("2. Notice", BOLD),
        prose("notice"),
        (prose("tax"), "Helvetica", 7),
    )
    expected = {"fee": "1. Fees", "notice": "2. Notice", "tax": ""}
    assert cited(read(pdf([*marks, *page(*items)]), "a.pdf").blocks) == expected


def test_a_captions_bookmark_does_not_label_what_follows_its_table(read, pdf):
    first = [mark("Fees"), mark("Table 1. Rates"), *page(("Fees", BOLD), prose("fee"), "Table 1. Rates")]
    assert cited(read(pdf(first, page(prose("more"))), "a.pdf").blocks) == {"fee": "Fees", "more": "Fees"}


def test_a_bookmark_with_no_sure_place_is_read_and_is_cited_from_the_next_page(pdf, view_of):
    marks = mark("Terms"), mark("Fees", 1, top=700), mark("Leaving", 1, top=560)
    first = [
        *marks,
        *page(("Terms", BOLD), prose("fee")),
        *aligned(STOCK, y=610),
        (72, 540, f"{prose('go')[:60]} when you are leaving"),
    ]
    view = view_of(pdf(first, page(prose("more"))))
    reading = view.read("a.pdf", heading="Leaving")
    assert subjects(reading) == ["go", "more"]
    assert [passage.heading for passage in reading.passages] == ["Terms", "Terms > Leaving"]


def test_a_secret_in_a_heading_that_is_not_cited_is_masked_in_the_outline(pdf, view_of):
    key = "AKIA" + "Q7ZP4XN2VL6TR3WD"
    view = view_of(pdf([bold(72, 720, f"Usage of key {key}"), *aligned(STOCK)]))
    assert [section.heading for section in view.outline("a.pdf").sections] == [f"Usage of key {MARK}"]


def test_a_stressed_first_word_among_untitled_items_is_no_heading(read, pdf):
    items = "1. IMPORTANT - " + prose("vote"), "2. " + prose("form"), "3. " + prose("crowd")
    assert set(cited(read(pdf(page(*items)), "a.pdf").blocks).values()) == {""}


@pytest.mark.parametrize("title", ["Cover", "15CoverPage-011516"])
def test_a_bookmark_that_no_page_shows_does_not_label_the_next_page(read, pdf, title):
    data = pdf([mark(title), *page("Magnet sheet")], page(prose("size")))
    assert cited(read(data, "a.pdf").blocks) == {"size": ""}


def test_the_plain_items_of_a_list_are_no_headings(read, pdf):
    items = "1) Salt mist test", prose("salt"), "2) Sulfur test", prose("gas")
    assert set(cited(read(pdf(page(*items)), "a.pdf").blocks).values()) == {""}


def test_a_centred_title_is_not_joined_to_the_clause_above_it(read, pdf):
    def clause(y, number, subject):
        return (72, y, number), (110, y, prose(subject)[:88] + ".")

    items = [
        bold(250, 700, "Name and office", 10),
        *clause(686, "1.1", "name"),
        *clause(672, "1.2", "office"),
    ]
    items += [bold(270, 658, "Purpose", 10), *clause(644, "2.1", "aim"), *clause(630, "3.1", "board")]
    expected = {"name": "Name and office", "office": "Name and office", "aim": "Purpose", "board": ""}
    assert cited(read(pdf(items), "a.pdf").blocks) == expected


def test_a_heading_that_takes_in_part_of_a_sentence_is_not_cited(read, pdf):
    line = "Section 1: Borrower. This section asks about your income from"
    assert cited(read(pdf(page((line, BOLD, 14), prose("pay"))), "a.pdf").blocks) == {"pay": ""}


def test_a_priced_item_is_no_heading(read, pdf):
    items = ("1 Ingredient — 14.50", BOLD), prose("one"), ("2 Ingredients — 15.50", BOLD), prose("two")
    assert set(cited(read(pdf(page(*items)), "a.pdf").blocks).values()) == {""}


def test_an_articles_title_on_the_next_line_does_not_end_it(read, pdf):
    items = ("ARTICLE II", BOLD), ("OFFICES", BOLD), "Section 2.01 " + prose("office")
    assert cited(read(pdf(page(*items)), "a.pdf").blocks) == {"office": "ARTICLE II"}


@pytest.mark.parametrize(
    "items",
    [
        ["Goals:", "1. Cover everyone. " + prose("all"), "2. Cut the cost. " + prose("cost")],
        ["1. Customer: " + prose("buyer"), "2. Parties: " + prose("both")],
    ],
    ids=["after a lead-in", "defined terms"],
)
def test_the_first_words_of_plain_items_are_no_headings(read, pdf, items):
    assert set(cited(read(pdf(page(*items)), "a.pdf").blocks).values()) == {""}


def test_a_figure_below_a_bookmarks_text_is_not_cited_under_it(read, pdf):
    chart = [(72, 400, "Thermal time constant"), (72, 380, "Temperature in degrees")]
    result = read(
        pdf([mark("Uses"), *page(("Uses", BOLD), prose("use")), *chart, (72, 200, prose("end")[:88] + ".")]),
        "a.pdf",
    )
    assert cited(result.blocks) == {"use": "Uses", "end": "Uses"} and headings_of(result, "Thermal") == ()


def test_an_article_in_the_font_of_the_text_ends_a_lettered_section(read, pdf):
    items = ("Section C: Members", BOLD), prose("member"), "Article III: Leadership", prose("elder")
    assert cited(read(pdf(page(*items)), "a.pdf").blocks) == {"member": "Section C: Members", "elder": ""}


def test_a_letterheads_bookmark_is_not_cited(read, pdf):
    data = pdf([mark("info@example.org"), *page("info@example.org", prose("first"))], page(prose("more")))
    assert set(cited(read(data, "a.pdf").blocks).values()) == {""}
