import pytest

from dropdex.chunking.rows import render
from dropdex.config.settings import FileRule, Limits, ReaderSettings
from dropdex.errors import Unreadable
from dropdex.model.content.blocks import Link
from dropdex.model.content.left_out import LeftOut
from dropdex.readers import ParsedFile, conclude
from dropdex.readers.builder import build
from dropdex.readers.document import Source
from dropdex.readers.items import TITLE_LEVEL, Heading, Line, Paragraph, Place, Section, Table, Unseen
from dropdex.readers.tables import Cell


def built(*items, include=None, **limits):
    source = Source(b"", "text", FileRule("", include=include), ReaderSettings(Limits(**limits)), 1)
    document = ParsedFile()
    return list(build(items, source, document)), document


def shown(*items, **options):
    return [(*block.headings, block.text or render(block.cells)) for block in built(*items, **options)[0]]


def table(days):
    return Table([["Grade", "Days"], ["A", str(days)], ["B", "1"]])


def captions(*items):
    return [block.table.caption for block in built(*items)[0] if block.table][::2]


def test_a_heading_ends_the_sections_of_its_level_and_below():
    items = Heading(1, "A"), Heading(3, "B"), Heading(2, "C"), Paragraph("x"), Heading(1, "D")
    assert shown(*items)[-2:] == [("A", "C", "x"), ("D", "D")]


def test_a_title_is_not_repeated_by_the_first_heading():
    items = Section(TITLE_LEVEL, "Leave"), Heading(1, "LEAVE"), Heading(2, "Sick"), Paragraph("x")
    assert shown(*items)[-1] == ("Leave", "Sick", "x")


def test_a_new_page_ends_the_sections():
    block = built(Place(1), Heading(1, "A"), Place(2), Line("x"))[0][-1]
    assert (block.page, block.headings) == (2, ())


def test_only_links_that_lead_somewhere_are_kept():
    links = [Link("a", url) for url in ("#top", "javascript:go()", "https://example.org")]
    blocks, _ = built(Paragraph("a", links), Table([["N", "M"], [Cell("a", links=links), "1"], ["b", "2"]]))
    assert [block.links for block in blocks] == [(links[2],), (links[2],), ()]


ONE, TWO = Paragraph("Table 1: Holiday"), Paragraph("Table 2: Illness")


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ((ONE, table(25), TWO, table(5)), [ONE.text, TWO.text]),
        ((table(25), ONE, table(5), TWO), [ONE.text, TWO.text]),
        ((table(0), ONE, table(25), TWO, table(5)), ["", ONE.text, TWO.text]),
        ((table(0), ONE, Paragraph("(in thousands)"), table(25)), ["", ONE.text]),
        ((ONE, Paragraph("It was dropped."), table(25)), [""]),
        ((Paragraph("Figure 1: A map", is_caption=True), table(25)), [""]),
        ((Paragraph("Holiday", is_caption=True), table(25)), ["Holiday"]),
    ],
    ids=["above", "below", "first has none", "unit between", "text between", "a picture's", "marked"],
)
def test_each_table_gets_its_own_caption(items, expected):
    assert captions(*items) == expected


def test_the_row_limit_counts_all_tables_of_a_file():
    assert built(table(1), table(2), rows=4)[0]
    with pytest.raises(Unreadable, match="more than 3 rows"):
        built(table(1), table(2), rows=3)


NOTES = Unseen(LeftOut.NOTES, "Our floor is 60.")


def test_what_is_unseen_is_counted_and_not_read():
    def slide():
        raise AssertionError("read")
        yield

    blocks, document = built(
        NOTES, NOTES, Unseen(LeftOut.COMMENT, " "), Unseen(LeftOut.HIDDEN_SLIDE, slide())
    )
    assert (blocks, document.left_out) == ([], {"NOTES": 2, "HIDDEN_SLIDE": 1})


def test_included_text_is_labelled():
    assert shown(Heading(1, "Price"), NOTES, include=("notes",))[-1] == (
        "Price",
        "Speaker notes: Our floor is 60.",
    )


def test_included_items_are_labelled_and_head_no_visible_text():
    hidden = Unseen(LeftOut.HIDDEN_TEXT, [Heading(1, "Old"), Paragraph("55"), NOTES])
    assert shown(Heading(1, "New"), hidden, Paragraph("100"), include=("hidden",))[2:] == [
        ("Hidden text", "Old", "55"),
        ("New", "100"),
    ]


def test_a_file_that_shows_nothing_names_the_setting():
    problem, _ = conclude(0, [], {"NOTES": 2})
    assert (problem.code, problem.message) == ("not_shown", "holds only what is left out (2 speaker notes).")
    assert 'include = ["notes"]' in problem.remedy
