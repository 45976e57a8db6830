"""Headings in a PDF without bookmarks, and the sections that they begin."""

import io
import re
import textwrap

import pypdf
import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

import dropdex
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


def outline_depths(tmp_path, data):
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    project.put_file("a.pdf", data)
    return [section.heading.count(" > ") + 1 for section in project.view.outline("a.pdf").sections]


def test_bold_lines_are_headings_and_rank_by_their_numbering(read, pdf, tmp_path):
    titles = [
        ("Article 2. Payment.", BOLD),
        ("2.1 Invoices", BOLD),
        ("Late invoices", BOLD),
        ("Interest", ITALIC),
    ]
    titles += [("2.2 Refunds", BOLD), ("Article 3 Notice", BOLD)]
    data = pdf(page(*(part for title in titles for part in (title, prose("next")))))
    assert outline_depths(tmp_path, data) == [1, 2, 3, 4, 2, 1]
    # In a citation, only numbers put one heading inside another.
    assert [len(path) for path in headings(read(data, "a.pdf"))] == [1, 2, 1, 1, 2, 1]


@pytest.mark.parametrize(
    "lines",
    [
        ["Do not use the pump near open water."],
        ["Attention:"],
        ["Figure 3 Pallets by month"],
        ["Table 2-1. Fuel savings"],
        ["Payment and refunds 12"],
        ["56.7 million people had a disability in that year"],
        ["Years ended December 31"],
        ["THE SUPPLIER IS NOT LIABLE FOR INDIRECT LOSS"],
        ["and the carrier signs for it"],
    ],
)
def test_other_bold_text_is_no_heading(read, pdf, lines):
    data = pdf(page(prose("first"), *((line, BOLD) for line in lines), prose("second")))
    assert headings(read(data, "a.pdf")) == []


@pytest.mark.parametrize("title", ["Untitled", "117-128.pdf", "0001"])
def test_a_bookmark_that_a_program_made_up_is_no_heading(read, pdf, title):
    def mark(canvas):
        canvas.bookmarkPage("first")
        canvas.addOutlineEntry(title, "first")

    result = read(pdf([mark, *page(("Refunds", BOLD), prose("refund"))]), "a.pdf")
    assert {block.headings for block in result.blocks} == {("Refunds",)}


def test_a_heading_is_not_joined_to_a_shorter_line_below_it(read, pdf):
    first = page(prose("first"), ("Item 4. Mine Safety Disclosures", BOLD))
    assert headings(read(pdf([*first, (72, 622, "None.")]), "a.pdf")) == [
        ("Item 4. Mine Safety Disclosures",)
    ]


def test_a_unit_is_kept_in_the_text_and_is_no_part_of_the_heading(read, pdf):
    result = read(
        pdf(page(("REVENUES", BOLD), prose("a"), ("FEES (In thousands)", BOLD), prose("b"))), "a.pdf"
    )
    assert headings(result) == [("REVENUES",), ("FEES",)] and "FEES (In thousands)" in result.texts


def test_a_contracts_clauses_have_their_numbers_in_the_margin(read, pdf):
    def clause(y, number, title):
        def draw(canvas):
            canvas.setFont(BOLD, 10)
            canvas.drawString(72, y, f"{number}.")
            canvas.drawString(120, y, title)

        lines = textwrap.wrap(prose("next"), 80)
        return [
            draw,
            (72, y - 22, f"{number}.1"),
            *((120, y - 22 - 12 * n, line) for n, line in enumerate(lines)),
        ]

    data = pdf([*clause(680, 11, "Payment."), *clause(580, 12, "Notices"), clause(480, 13, "Law")[0]])
    assert headings(read(data, "a.pdf")) == [("11. Payment.",), ("12. Notices",), ("13. Law",)]


def test_a_schedule_encloses_its_clauses_and_a_clause_a_line_in_capitals(tmp_path, pdf):
    titles = ["7. Liability", "EXCLUDED LOSSES", "Schedule 1", "1. Availability"]
    data = pdf(page(*(part for title in titles for part in ((title, BOLD), prose("next")))))
    assert outline_depths(tmp_path, data) == [1, 2, 1, 2]


def test_a_heading_with_no_prose_below_it_is_in_the_outline_and_is_not_cited(read, pdf, tmp_path):
    data = pdf(page(("PROFILE", BOLD), prose("first"), ("SKILLS", BOLD), "Excel, SQL."))
    assert headings(read(data, "a.pdf")) == [("PROFILE",)]
    assert cited(read(data, "a.pdf"), "Excel") == () and outline_depths(tmp_path, data) == [1, 1]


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
        page(
            prose("reminder"),
            ("Article 3 Notice", BOLD),
            prose("notice"),
            "5.2 Governing law. " + prose("law"),
        ),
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


@pytest.mark.parametrize("heading", ["governing law", "Governing", "5.2"])
def test_a_heading_in_the_plain_font_is_found_as_a_line(contract, heading):
    with pytest.raises(UsageError) as caught:
        contract.read("a.pdf", heading=heading)
    [start] = re.findall(r"start=(\d+) \(page 3\)", caught.value.problem.remedy)
    assert "Governing law" in contract.read("a.pdf", start=int(start)).passages[0].text


@pytest.fixture
def report(tmp_path, pdf):
    def section(title, font):
        rows = [["Shop", "2025", "2026"], ["Quay", "1,204", "1,311"], ["Mill", "870", "902"]]
        table = [
            (72 + 150 * x, 660 - 14 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)
        ]
        below = [
            (72, 590 - 12 * y, line) for y, line in enumerate(textwrap.wrap(prose(title.split()[0]), 90))
        ]
        return [*page((title, font)), *table, *below]

    project = IndexedProject(tmp_path, lambda text: embed("any"))
    last = page(("Outlook", BOLD), prose("outlook"), ("Retail sales", "Helvetica-Oblique"), prose("later"))
    project.put_file("a.pdf", pdf(section("Retail sales:", BOLD), last, section("Online sales", "Helvetica")))
    return project.view


def test_a_bold_title_above_a_table_heads_the_text_after_it_too(report):
    assert subjects(report.read("a.pdf", heading="Retail sales")) == ["Retail"]
    assert report.outline("a.pdf").tables[0].caption.startswith("Retail sales")


def test_a_reader_is_told_where_a_section_may_have_more(report):
    [warning] = report.read("a.pdf", heading="Retail sales").warnings
    [start] = re.findall(r"start=(\d+)", warning.message)
    assert "later" in subjects(report.read("a.pdf", start=int(start), budget=600))


def test_a_plain_title_above_a_table_is_no_heading_and_a_reader_is_told_where_it_is(report):
    with pytest.raises(dropdex.DropdexError) as caught:
        report.read("a.pdf", heading="Online sales")
    [start] = re.findall(r"start=(\d+)", str(caught.value))
    assert "Online" in subjects(report.read("a.pdf", start=int(start), budget=600))


def test_a_reader_is_told_of_another_heading_with_the_same_words(tmp_path, pdf):
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    pages = (
        page(("Item 3. Legal Proceeding s", BOLD), prose("court")),
        page(("Item 8. Notes", BOLD), ("Legal Proceedings", BOLD), prose("cost")),
    )
    project.put_file("a.pdf", pdf(*pages))
    reading = project.view.read("a.pdf", heading="Legal Proceedings")
    assert (
        subjects(reading) == ["cost"]
        and "'Item 3. Legal Proceeding s' (page 1)" in reading.warnings[0].message
    )


def test_an_abbreviation_does_not_enclose_the_headings_after_it(read, pdf):
    data = pdf(page(("AWS", BOLD), prose("cloud"), ("Retail", BOLD), prose("shop")))
    assert headings(read(data, "a.pdf")) == [("AWS",), ("Retail",)]


def test_numbered_titles_with_no_text_between_them_are_a_list_of_contents(read, pdf):
    titles = [(f"{n}. {title}", BOLD) for n, title in enumerate(["Goods", "Payment", "Notice"], 1)]
    assert not any(block.headings for block in read(pdf(page(*titles, prose("cover"))), "a.pdf").blocks)


def test_a_later_title_in_a_list_of_values_is_not_cited_under_the_first(read, pdf):
    def titles(canvas):
        canvas.setFont(BOLD, 10)
        canvas.drawString(72, 700, "Employee details")
        canvas.drawString(72, 644, "Deductions")

    pairs = [
        (686, "Number", "443"),
        (672, "Grade", "12"),
        (630, "Tax", "1,000.00"),
        (616, "Pension", "80.00"),
    ]
    items = [item for y, label, value in pairs for item in [(72, y, label), (300, y, value)]]
    [tax] = [block for block in read(pdf([titles, *items]), "a.pdf").blocks if block.text.startswith("Tax")]
    assert "Employee details" not in tax.headings


def test_a_bold_name_above_its_address_is_not_cited(read, pdf):
    data = pdf(page(("Mara Quist", BOLD, 14), "68 Plympton Avenue", "Roslyn Heights", "NY 11577"))
    assert not any(block.headings for block in read(data, "a.pdf").blocks)


@pytest.mark.parametrize(("y", "cited"), [(646, ("Delivery",)), (400, ())])
def test_a_heading_does_not_reach_a_panel_that_stands_apart(read, pdf, y, cited):
    def title(canvas):
        canvas.setFont(BOLD, 14)
        canvas.drawString(72, 700, "Delivery")

    text = [
        (72, 682, "We deliver on working days, and never after six o'clock."),
        (72, 670, "Ask for a time."),
    ]
    data = pdf([title, *text, (72, y, "Amount due: 140.00")])
    [due] = [block for block in read(data, "a.pdf").blocks if "Amount due" in block.text]
    assert due.headings == cited


def test_a_heading_is_not_cited_over_a_form_with_several_panels(read, pdf):
    def title(canvas):
        canvas.setFont(BOLD, 14)
        canvas.drawString(72, 700, "By phone")

    left = [(72, 682, "Call us at any time"), (72, 670, "on 555 0100"), (72, 658, "Calls are free")]
    panel = [(300, 682, "New charges"), (300, 670, "Electricity"), (480, 670, "61.37")]
    [charge] = [block for block in read(pdf([title, *left, *panel]), "a.pdf").blocks if "61.37" in block.text]
    assert charge.headings == ()


def test_bookmarks_that_only_count_the_slides_are_not_cited(read, pdf):
    def mark(number):
        def draw(canvas):
            canvas.bookmarkPage(str(number))
            canvas.addOutlineEntry(f"Diapo {number}", str(number))

        return draw

    data = pdf(*([mark(number), *page(prose(subject))] for number, subject in enumerate(["cost", "term"], 1)))
    assert [block.headings for block in read(data, "a.pdf").blocks] == [(), ()]


def cited(result, start):
    return next(block.headings for block in result.blocks if block.text.startswith(start))


def test_a_short_line_that_may_be_a_heading_ends_the_section(read, pdf):
    items = ("Features", BOLD), prose("first"), "• Small case", "Applications", "• Optical mice"
    result = read(pdf(page(*items)), "a.pdf")
    assert cited(result, "• Small case") == ("Features",) and cited(result, "• Optical mice") == ()


def test_a_line_that_is_set_like_the_heading_ends_its_section(read, pdf):
    items = ("Getting the time", BOLD), prose("first"), ("3.3 reset", BOLD), "• Start"
    result = read(pdf(page(*items)), "a.pdf")
    assert cited(result, "The first") == ("Getting the time",) and cited(result, "• Start") == ()


def test_a_numbered_footnote_is_no_clause(read, pdf):
    notes = "2 Order two cushions.", "3 Order three cushions.", f"* {prose('freight')}"
    assert cited(read(pdf(page(prose("first"), *notes)), "a.pdf"), "* The freight") == ()


def test_a_layout_that_several_bookmarks_point_into_is_cited_under_none(read, pdf):
    def marks(canvas):
        for top, title in ((712, "Year 2020"), (642, "Year 2019")):
            canvas.bookmarkPage(title, fit="XYZ", top=top)
            canvas.addOutlineEntry(title, title)

    rows = [(x, 700 - 14 * n, text) for n in range(9) for x, text in ((72, f"Claim {n}"), (300, "Open"))]
    result = read(pdf([marks, *rows]), "a.pdf")
    assert "Claim 8" in result.shown and not any(block.headings for block in result.blocks)


def test_on_a_bill_a_bold_field_with_its_value_is_no_heading(read, pdf):
    items = (
        ("Special colours: black, white", BOLD),
        "Freight is charged on every order, whatever its size is.",
    )
    assert cited(read(pdf(page(*items)), "a.pdf"), "Freight") == ()


def test_a_heading_is_not_cited_over_a_table_that_has_another_like_it(read, pdf):
    def title(y, text):
        return lambda canvas: (canvas.setFont(BOLD, 12), canvas.drawString(72, y, text))

    rows = {
        680: ("Item", "Amount"),
        666: ("Wage", "4773.82"),
        652: ("Overtime", "14.85"),
        620: ("Tax", "80.00"),
    }
    items = [(x, y, text) for y, row in rows.items() for x, text in zip((72, 300), row, strict=True)]
    result = read(pdf([title(700, "INCOME"), title(636, "DEDUCTIONS"), *items]), "a.pdf")
    (tax,) = (block for block in result.blocks if block.shown and "80.00" in block.shown.text)
    assert "INCOME" not in tax.headings


def test_on_a_bill_one_heading_is_not_cited_as_part_of_another(read, pdf):
    items = ("Thank you", BOLD, 16), "We value your trust in our bank, and hope to serve you for long."
    items += ("Interest", BOLD, 12), "We pay interest on the last day of each month, on the average balance."
    assert cited(read(pdf(page(*items)), "a.pdf"), "We pay") == ("Interest",)


@pytest.mark.parametrize("line", ["123 Test Street", "12.85 SHOULDER", "Vendor number:"])
def test_an_address_a_measure_or_an_empty_field_is_no_heading(read, pdf, line):
    assert cited(read(pdf(page((line, BOLD, 14), prose("first"))), "a.pdf"), "The first") == ()
