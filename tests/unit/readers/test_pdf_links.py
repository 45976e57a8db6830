"""A link in a PDF belongs to the paragraph or the cell that it lies over."""

from dropdex.model.content.blocks import Link
from tests.documents import report


def link(url, *box):
    return lambda canvas: canvas.linkURL(url, box)


def test_a_paragraph_and_a_cell_have_their_links(read):
    assert [
        (block.kind, block.links) for block in read(report.written("pdf"), "a.pdf").blocks if block.links
    ] == [
        ("paragraph", (Link(report.LINK, report.URL),)),
        ("row", (Link(report.LINKED, report.CELL_URL),)),
    ]


def test_equal_cells_keep_their_own_links(read, pdf):
    table = [["Part", "Stock", "Sheet"], ["Nut", "40", "Open"], ["Bolt", "7", "Open"], ["Pin", "9", "Open"]]
    cells = [(72 + 99 * x, 700 - 14 * y, cell) for y, row in enumerate(table) for x, cell in enumerate(row)]
    blocks = read(pdf([*cells, link("https://example.org/bolt", 268, 670, 300, 681)]), "a.pdf").blocks
    assert [block.links for block in blocks] == [(), (Link("Open", "https://example.org/bolt"),), ()]


def test_a_link_over_redacted_words_is_left_out(read, pdf):
    items = [(72, 700, "Jane Roe"), lambda canvas: canvas.rect(70, 696, 50, 14, fill=1)]
    [block] = read(pdf([*items, link("mailto:jane@example.org", 70, 696, 120, 710)]), "a.pdf").blocks
    assert (block.text, block.links) == ("[redacted]", ())
