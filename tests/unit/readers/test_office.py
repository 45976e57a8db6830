import datetime
import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
import xlwt
from openpyxl.styles import Font
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from dropdex.model.content.blocks import Properties
from dropdex.readers.formats.office.cell_values import cell_text

CELLS = [
    ("007", "General", "007"),
    (7, "000", "007"),
    (4.5, "0.00", "4.50"),
    (4.567, "0.0", "4.567"),
    (0.1 + 0.2, "General", "0.3"),
    (0.07, "0%", "7%"),
    (1988.0, "General", "1988"),
    (True, "General", "TRUE"),
    (datetime.date(2024, 2, 29), "dd/mm/yyyy", "2024-02-29"),
    (datetime.datetime(2024, 2, 29, 13, 5), "dd/mm/yyyy hh:mm", "2024-02-29 13:05"),
    (datetime.time(9, 30), "hh:mm", "09:30"),
    (1.5, "[h]:mm", "36:00:00"),
]


def word(body):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<document xmlns="urn:w"><body>{body}</body></document>')
    return buffer.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_word_keeps_headings_numbers_tables_and_comments(read, saved):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Policy HR-17, owned by People"
    document.add_heading("Leave", 1)
    document.add_heading("Steps", 2)
    document.add_paragraph("Ask", "List Number")
    document.add_comment(document.add_paragraph("Wait", "List Number").runs, "How long?")
    table = document.add_table(3, 3)
    for index, text in enumerate(["Site", "Grade", "Days", "Leeds", "A", "25", "", "B", "30"]):
        table.cell(*divmod(index, 3)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    result = read(saved(document), "a.docx", include=("comments",))
    assert result.texts == [
        "Leave",
        "Steps",
        "1. Ask",
        "2. Wait",
        "Comment: How long?",
        "Site: Leeds | Grade: A | Days: 25",
        "Site: Leeds | Grade: B | Days: 30",
        "Policy HR-17, owned by People",
    ]
    assert result.blocks[5].headings == ("Leave", "Steps")


def test_word_is_read_with_its_changes_accepted_and_its_text_boxes_once(read):
    box = "<txbxContent><p><r><t>Aside</t></r></p></txbxContent>"
    body = (
        "<sdt><sdtContent><p><r><t>Pay </t></r><del><r><delText>ten</delText></r></del>"
        f"<r><AlternateContent><Choice>{box}</Choice><Fallback>{box}</Fallback></AlternateContent></r>"
        "<r><rPr><vanish/></rPr><t>secretly</t></r><r><instrText>PAGE</instrText></r>"
        "<ins><r><t>twenty</t></r></ins></p></sdtContent></sdt>"
    )
    assert read(word(body), "a.docx").texts == ["Pay twenty", "Aside"]


def test_a_slide_is_a_page_with_its_title_groups_charts_and_notes(read, saved):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Sales"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Up again"
    chart = CategoryChartData()
    chart.categories = ["North", "South"]
    chart.add_series("Units", (3, 4))
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart)
    slide.notes_slide.notes_text_frame.text = "Thank the team."
    result = read(saved(deck), "a.pptx", include=("notes",))
    assert result.texts == ["Sales", "Up again", "Units | North: 3 | South: 4", "Thank the team."]
    places = [(block.page, block.headings) for block in result.blocks]
    assert places == [(2, ("Sales",))] * 3 + [(2, ("Speaker notes", "Sales"))]


def test_too_many_slides_are_refused(problem, saved):
    deck = pptx.Presentation()
    for _ in range(2):
        deck.slides.add_slide(deck.slide_layouts[6])
    assert problem(saved(deck), "a.pptx", pages=1).code == "too_large"


def test_xlsx_values_read_as_typed(read, saved):
    book = workbook(["Kinds"], [], ["Name", "Value"], *(["x", value] for value, _, _ in CELLS))
    for row, (_, number_format, _) in enumerate(CELLS, 4):
        book.active.cell(row, 2).number_format = number_format
    book.create_sheet("Second")["C5"] = "Alone"
    title, *rows, last = read(saved(book), "named-wrongly.xls").blocks
    assert [row.cells[1] for row in rows] == [("Value", text) for _, _, text in CELLS]
    assert (title.text, rows[0].row, last.sheet, last.row) == ("Kinds", 4, "Second", 5)


@pytest.fixture
def xls(saved):
    sheet = (book := xlwt.Workbook()).add_sheet("Old")
    sheet.write(0, 0, "Value")
    for row, (value, number_format, _) in enumerate(CELLS, 1):
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=number_format))
    return saved(book)


def test_xls_values_read_as_typed(read, xls):
    assert read(xls, "a.xls").texts == [f"Value: {text}" for _, _, text in CELLS]


def test_too_many_xls_rows_are_refused(problem, xls):
    assert problem(xls, "a.xls", rows=3).code == "too_large"


def test_a_truncated_xls_is_corrupt(problem, xls):
    assert problem(xls[:2000], "a.xls").code == "corrupt"


def test_a_formula_without_its_result_is_a_warning(read, saved):
    assert read(saved(workbook(["a", "b"], [1, "=A2*2"])), "a.xlsx").warnings == ["uncalculated"]


def test_the_row_limit_counts_filled_rows(read, problem, saved):
    book = workbook(["n"], [1], [2], [3])
    book.active["A900"].number_format = "0.0"
    assert len(read(saved(book), "a.xlsx", rows=3).blocks) == 3
    assert problem(saved(book), "a.xlsx", rows=2).code == "too_large"


def test_half_a_package_is_corrupt(problem, saved):
    data = saved(workbook(["a"], [1]))
    assert problem(data[: len(data) // 2], "a.xlsx").code == "corrupt"
    assert problem(word("<p>"), "a.docx").code == "corrupt"


def test_a_package_with_a_password_says_so(problem, compound):
    assert (
        problem(compound({"EncryptionInfo": b"", "EncryptedPackage": b""}), "a.docx").code == "needs_password"
    )


@pytest.mark.parametrize(
    ("body", "limits"),
    [
        (" " * 2_000_000, {"unpacked_mb": 1}),
        ("<p/>" * 500_000, {"unpacked_mb": 10}),
        ("<p>" + "<r/>" * 9_000 + "</p>", {"unpacked_mb": 2}),
        ("<sdt>" * 150 + "</sdt>" * 150, {}),
    ],
    ids=["size", "ratio", "one element", "nesting"],
)
def test_a_bomb_is_refused(problem, body, limits):
    assert problem(word(body), "a.docx", **limits).code == "too_large"


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ('<r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r>', "10⁶"),
        (
            "<r><rPr><strike/></rPr><t>3</t></r><r><rPr><strike/></rPr><t>0</t></r><r><t> 45</t></r>",
            "~~30~~ 45",
        ),
        ('<r><rPr><strike val="0"/></rPr><t>30</t></r>', "30"),
        ('<r><t>5 </t><sym font="Symbol" char="F06D"/><t>g</t></r>', "5 μg"),
        ('<r><sym font="Wingdings" char="F0FE"/><t> Yes</t></r>', "☑ Yes"),
        ('<r><ffData><checkBox><default val="0"/><checked/></checkBox></ffData><t> Yes</t></r>', "☒ Yes"),
        ("<oMath><f><num><r><t>a+1</t></r></num><den><r><t>2</t></r></den></f></oMath>", "(a+1)/2"),
    ],
)
def test_word_keeps_what_formatting_and_symbols_say(read, runs, expected):
    assert read(word(f"<p>{runs}</p>"), "a.docx").texts == [expected]


def test_word_counts_through_a_table(read, saved):
    document = docx.Document()
    table = document.add_table(2, 3)
    for index, text in enumerate(["Step", "Task", "Owner", "", "Ask", "Ann"]):
        table.cell(*divmod(index, 3)).text = text
    table.cell(1, 0).paragraphs[0].style = "List Number"
    document.add_paragraph("Wait", "List Number")
    assert read(saved(document), "a.docx").texts == ["Step: 1. | Task: Ask | Owner: Ann", "2. Wait"]


def test_a_slide_keeps_its_exponents_and_a_chart_its_dates(read, saved):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    paragraph = shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    paragraph.add_run().text, paragraph.add_run().text = "10", "6"
    paragraph.runs[1]._r.get_or_add_rPr().set("baseline", "30000")
    chart = CategoryChartData(number_format="0%")
    chart.categories = [datetime.date(2024, 2, 1)]
    chart.add_series("Share", [0.1 + 0.2])
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, chart)
    assert read(saved(deck), "a.pptx").texts == ["10⁶", "Share | 2024-02-01: 30%"]


def test_a_merged_cell_holds_for_each_of_its_rows(read, saved):
    rows = [["Team", "Cost"], ["HR", 1], [None, 2], [None, 3]]
    book = workbook(*rows)
    book.active.merge_cells("A2:A3")
    sheet = (old := xlwt.Workbook()).add_sheet("Old")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            if value:
                sheet.write(number, column, value)
    sheet.merge(1, 2, 0, 0)
    expected = ["Team: HR | Cost: 1", "Team: HR | Cost: 2", "Cost: 3"]
    assert read(saved(book), "a.xlsx").texts == read(saved(old), "a.xls").texts == expected


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (840, "[$€-407]#,##0.00", "€840.00"),
        (840, "#,##0.00\\ [$zł-415]", "840.00 zł"),
        (-5, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "-$5"),
        (-5, "[$CHF]\\ 0;[Red]-[$CHF]\\ 0", "-CHF 5"),
        (5, "[$USD]0", "USD 5"),
        (2.5, '0.0" kg"', "2.5 kg"),
        (2.5, 'General" m²"', "2.5 m²"),
        (7, '0"%"', "7%"),
        (2_500_000, '£0.0,,"m"', "£2.5m"),
        (1234567, "#,##0,", "1234.567"),
        (1200, '[>=1000]0,"k";0', "1200"),
        (5, "[$-409]0", "5"),
        (5, "0.00E+00", "5"),
        (5, "@", "5"),
    ],
)
def test_a_number_keeps_the_unit_of_its_format(value, number_format, expected):
    assert cell_text(value, number_format) == expected


def test_amounts_with_units_confirm_the_header_of_a_second_table(read, saved):
    book = workbook(["Part", "Mass"], ["Lid", 1], ["Cap", 2], [], ["Road", "Length"], ["A1", 7])
    book.active["B6"].number_format = '0" km"'
    assert read(saved(book), "a.xlsx").texts[-1] == "Road: A1 | Length: 7 km"


def test_a_bold_row_after_a_blank_one_begins_a_table_of_text(read, saved):
    book = workbook(["Name", "Team"], ["Ann", "HR"], [], ["Room", "Floor"], ["Blue", "Top"])
    for cell in book.active[4]:
        cell.font = Font(bold=True)
    assert read(saved(book), "a.xlsx").texts == ["Name: Ann | Team: HR", "Room: Blue | Floor: Top"]


def test_merged_titles_groups_and_values_of_a_sheet(read, saved):
    book = workbook([None, "Tarifs"], [None, None, "Été"], [None, "Salle", "Jour", "Nuit"], [None, "A", 5])
    for cells in ("B1:H1", "C2:D2", "C4:D4"):
        book.active.merge_cells(cells)
    result = read(saved(book), "a.xlsx")
    assert result.texts == ["Tarifs", "Salle: A | Été Jour: 5 | Été Nuit: 5"]
    assert (result.blocks[1].topic, result.blocks[1].headings) == ("Tarifs", ())


def test_merged_notes_above_a_header_are_no_part_of_it(read, saved):
    book = workbook(["Draft", "do not share"], ["Part", "Qty", "Bin"], ["Lid", 4, 7])
    book.active.merge_cells("B1:C1")
    assert read(saved(book), "a.xlsx").texts[-1] == "Part: Lid | Qty: 4 | Bin: 7"


def test_a_header_above_merged_values_is_no_title(read, saved):
    book = workbook(["Feature", "S", "M"], ["Storage", "Unlimited"], ["Seats", 5], ["Users", 9])
    for row in range(2, 5):
        book.active.merge_cells(f"B{row}:C{row}")
    assert read(saved(book), "a.xlsx").texts[-1] == "Feature: Users | S: 9 | M: 9"


def test_struck_out_words_in_a_cell_are_marked(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:  # It writes shared strings, as Excel does.
        sheet = book.add_worksheet()
        sheet.write("A1", "Notice")
        sheet.write_rich_string("A2", book.add_format({"font_strikeout": True}), "three", " six")
    assert read(buffer.getvalue(), "a.xlsx").texts == ["Notice", "~~three~~ six"]


def test_a_struck_out_cell_is_marked(read, saved):
    book = workbook(["Old", "New"], [9, 7])
    book.active["A2"].font = Font(strike=True)
    sheet = (old := xlwt.Workbook()).add_sheet("Old")
    for row, column, value in (0, 0, "Old"), (0, 1, "New"), (1, 1, 7):
        sheet.write(row, column, value)
    sheet.write(1, 0, 9, xlwt.easyxf("font: struck_out on"))
    assert read(saved(book), "a.xlsx").texts == read(saved(old), "a.xls").texts == ["Old: ~~9~~ | New: 7"]


def filled(table, *rows):
    for number, row in enumerate(rows):
        for column, text in enumerate(row):
            table.cell(number, column).text = text
    return table


def test_word_and_slide_tables_join_merged_header_rows(read, saved):
    document, deck = docx.Document(), pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for table in document.add_table(5, 3), shapes.add_table(5, 3, 0, 0, 900, 900).table:
        filled(table, ["Rota"], ["Ward", "Night"], ["", "Cooks", "Guards"], ["East", "1", "2"], ["West", "3"])
        for first, last in ((0, 0), (0, 2)), ((1, 0), (2, 0)), ((1, 1), (1, 2)), ((4, 1), (4, 2)):
            table.cell(*first).merge(table.cell(*last))
    for result in read(saved(document), "a.docx"), read(saved(deck), "a.pptx"):
        assert result.texts[-1] == "Ward: West | Night Cooks: 3 | Night Guards: 3"
        assert result.blocks[-1].topic == "Rota"


@pytest.mark.parametrize("above", [True, False])
def test_each_word_table_has_its_own_caption(read, saved, above):
    document = docx.Document()
    for caption in "Fees", "Fines":
        if above:
            document.add_paragraph(caption, "Caption")
        filled(document.add_table(2, 2), ["Kind", "Sum"], ["Day", "4"])
        if not above:
            document.add_paragraph(caption, "Caption")
    rows = [block for block in read(saved(document), "a.docx").blocks if block.cells]
    assert [row.headings for row in rows] == [("Fees",), ("Fines",)]


def test_a_bold_first_row_is_the_header_of_a_word_table_of_text(read, saved):
    document = docx.Document()
    table = filled(document.add_table(3, 2), ["Name", "Team"], ["Ann", "HR"], ["Bo", "IT"])
    for cell in table.rows[0].cells:
        cell.paragraphs[0].runs[0].bold = True
    assert read(saved(document), "a.docx").texts == ["Name: Ann | Team: HR", "Name: Bo | Team: IT"]


def test_nested_lists_keep_their_depth(read, saved):
    document, deck = docx.Document(), pptx.Presentation()
    document.add_paragraph("Fruit", "List Bullet")
    document.add_paragraph("Pear", "List Bullet 2")
    frame = deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text_frame
    frame.text = "Fruit\nPear"
    frame.paragraphs[1].level = 1
    assert read(saved(document), "a.docx").texts == ["- Fruit", "  - Pear"]
    assert read(saved(deck), "a.pptx").texts == ["Fruit", "  - Pear"]


def test_struck_out_words_of_a_slide_are_marked(read, saved):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    paragraph = shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    paragraph.add_run().text, paragraph.add_run().text = "900 ", "750"
    paragraph.runs[0]._r.get_or_add_rPr().set("strike", "sngStrike")
    assert read(saved(deck), "a.pptx").texts == ["~~900~~ 750"]


@pytest.mark.parametrize(
    "boxes",
    [
        [(0, 0, 90, 8), (2, 10, 90, 8), (0, 20, 90, 8)],
        [(0, 2, 20, 8), (25, 0, 20, 8), (50, 1, 20, 8)],
        [(0, 0, 90, 5), *((x, y, 25, h) for x in (0, 30, 60) for y, h in ((9, 5), (15, 30))), (0, 50, 90, 5)],
        [(x, y, w, 9) for y in (0, 10, 20) for x, w in ((0, 5), (15, 60))],
        [(x, y, 25, 9) for y in (0, 20) for x in (0, 30, 60)],
        [(x, top + y, 40, h) for top in (0, 30) for x in (0, 50) for y, h in ((0, 5), (5, 15))],
    ],
    ids=["steps down", "steps across", "cards", "numbered steps", "grid", "cards in two rows"],
)
def test_slide_boxes_are_read_in_the_order_that_they_are_seen(read, saved, boxes):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for number, box in reversed(list(enumerate(boxes))):
        shapes.add_textbox(*(size * 90_000 for size in box)).text = str(number)
    assert read(saved(deck), "a.pptx").texts == [str(number) for number in range(len(boxes))]


def test_a_placeholder_has_the_position_that_its_layout_gives(read, saved):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.placeholders[1].text = "Body"
    for text, top in ("Below", 6_400_000), ("Above", 1_200_000):
        slide.shapes.add_textbox(500_000, top, 8_000_000, 300_000).text = text
    assert read(saved(deck), "a.pptx").texts == ["Above", "Body", "Below"]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Leave policy", "Leave policy"),
        ("Document control", "Document control"),
        ("Microsoft Word - x.doc", None),
        ("Presentation1", None),
        ("PowerPoint-Präsentation", None),
        ("", None),
    ],
)
def test_office_files_give_their_title_and_date(read, saved, title, expected):
    document = docx.Document()
    document.core_properties.title = title
    document.core_properties.modified = datetime.datetime(2025, 3, 1, 12)
    assert read(saved(document), "a.docx").document.properties == Properties(expected, "2025-03-01")
