"""Headings in a PDF without bookmarks, and the sections that they begin."""

import io
import re
import textwrap

import pypdf
import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from tests.unit.search.indexed_project import IndexedProject, embed

BOLD, ITALIC = "Helvetica-Bold", "Helvetica-BoldOblique"


def prose(subject, times=1):
    text = f"The {subject} clause binds both parties from the day on which the later of them signs this agreement. "
    return (text * (times + 1)).strip()


def page(*paragraphs):
    """Each is a text, or (text, font[, size])."""

    def draw(canvas):
        y = 680
        for paragraph in paragraphs:
            text, font, size = (*((paragraph, "Helvetica") if isinstance(paragraph, str) else paragraph), 10)[
                :3
            ]
            canvas.setFont(font, size)
            for line in textwrap.wrap(text, 900 // size):
                canvas.drawString(72, y, line)
                y -= size * 1.2
            y -= 10

    return [draw]


def headings(result):
    return [block.headings for block in result.blocks if block.kind == "heading"]


def test_bold_lines_are_headings_and_rank_by_their_numbering(read, pdf):
    titles = [
        ("Article 2. Payment.", BOLD),
        ("2.1 Invoices", BOLD),
        ("Late invoices", BOLD),
        ("Interest", ITALIC),
    ]
    titles += [("2.2 Refunds", BOLD), ("Article 3 Notice", BOLD)]
    data = pdf(page(*(part for title in titles for part in (title, prose("next")))))
    assert [len(path) for path in headings(read(data, "a.pdf"))] == [1, 2, 3, 4, 2, 1]


@pytest.mark.parametrize(
    "lines",
    [
        ["Do not use the pump near open water."],
        ["Attention:"],
        ["Figure 3 Pallets by month"],
        ["Table 2-1. Fuel savings"],
        ["Payment and refunds 12"],
        ["and the carrier signs for it"],
    ],
)
def test_other_bold_text_is_no_heading(read, pdf, lines):
    data = pdf(page(prose("first"), *((line, BOLD) for line in lines), prose("second")))
    assert headings(read(data, "a.pdf")) == []


def test_a_line_of_prose_is_no_heading_on_a_page_that_is_mostly_footnotes(read, pdf):
    notes = [(prose("footnote", 5), "Helvetica", 7)] * 3
    data = pdf(page(prose("main", 3), "These effects include a warning and", *notes))
    assert headings(read(data, "a.pdf")) == []


def test_a_bold_font_with_a_number_for_a_name_is_known_by_its_file(read, pdf):
    pdfmetrics.registerFont(TTFont("Heavy", "VeraBd.ttf"))
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(page(("Refunds", "Heavy"), prose("refund")))))
    for font in writer.pages[0]["/Resources"]["/Font"].values():
        if "/FontDescriptor" in font:
            name = pypdf.generic.NameObject
            font.get_object()[name("/BaseFont")] = name("/CIDFont+F2")
            font["/FontDescriptor"][name("/FontName")] = name("/CIDFont+F2")
    writer.write(data := io.BytesIO())
    assert headings(read(data.getvalue(), "a.pdf")) == [("Refunds",)]


@pytest.fixture
def contract(tmp_path, pdf):
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    pages = [
        page(("Article 1 Goods", BOLD), prose("goods"), ("Article 2 Pay ment", BOLD), prose("price")),
        page(prose("currency"), ("Late invoices", BOLD), prose("interest")),
        page(prose("reminder"), ("Article 3 Notice", BOLD), prose("notice"), "Governing law", prose("law")),
    ]
    project.put_file("a.pdf", pdf(*pages))
    return project.view


def subjects(reading):
    text = " ".join(passage.text for passage in reading.passages)
    return list(dict.fromkeys(re.findall(r"The (\w+) clause", text)))


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Article 2", ["price", "currency", "interest", "reminder"]),
        ("payment", ["price", "currency", "interest", "reminder"]),
        ("Late invoices", ["interest", "reminder"]),
    ],
)
def test_a_section_goes_on_over_pages_until_a_heading_of_its_level(contract, heading, expected):
    assert subjects(contract.read("a.pdf", heading=heading)) == expected


def test_the_outline_nests_a_heading_under_one_on_an_earlier_page(contract):
    assert [(section.heading, section.page) for section in contract.outline("a.pdf").sections] == [
        ("Article 1 Goods", 1),
        ("Article 2 Pay ment", 1),
        ("Article 2 Pay ment > Late invoices", 2),
        ("Article 3 Notice", 3),
    ]


def test_a_long_section_comes_with_its_own_outline(contract):
    text = DocumentTools(contract, NAMES).read_document("a.pdf", heading="Article 2", budget=250).text
    assert "Late invoices (page 2)" in text and "Article 3" not in text


def test_a_heading_in_the_plain_font_is_found_as_a_line(contract):
    with pytest.raises(UsageError) as caught:
        contract.read("a.pdf", heading="governing law")
    [start] = re.findall(r"start=(\d+) \(page 3\)", caught.value.problem.remedy)
    assert "Governing law" in contract.read("a.pdf", start=int(start)).passages[0].text
