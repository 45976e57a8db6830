import datetime
import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
import xlwt
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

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
    result = read(saved(document), "a.docx")
    assert result.texts == [
        "Leave",
        "Steps",
        "1. Ask",
        "2. Wait",
        "Site: Leeds | Grade: A | Days: 25",
        "Site: Leeds | Grade: B | Days: 30",
        "Comment: How long?",
        "Policy HR-17, owned by People",
    ]
    assert result.blocks[4].headings == ("Leave", "Steps")


def test_word_is_read_with_its_changes_accepted_and_its_text_boxes_once(read):
    box = "<txbxContent><p><r><t>Aside</t></r></p></txbxContent>"
    body = (
        "<sdt><sdtContent><p><r><t>Pay </t></r><del><r><delText>ten</delText></r></del>"
        f"<r><AlternateContent><Choice>{box}</Choice><Fallback>{box}</Fallback></AlternateContent></r>"
        "<r><rPr><vanish/></rPr><t>secretly</t></r><r><instrText>PAGE</instrText></r>"
        "<ins><r><t>twenty</t></r></ins></p></sdtContent></sdt>"
    )
    assert read(word(body), "a.docx").texts == ["Pay twenty", "Aside"]


def test_a_slide_is_a_page_with_its_title_groups_charts_and_notes(read, problem, saved):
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
    result = read(saved(deck), "a.pptx")
    assert result.texts == ["Sales", "Up again", "Units | North: 3 | South: 4", "Thank the team."]
    assert {(block.page, block.headings) for block in result.blocks} == {(2, ("Sales",))}
    assert problem(saved(deck), "a.pptx", pages=1).code == "too_large"


def test_xlsx_values_read_as_typed(read, saved):
    book = workbook(["Kinds"], [], ["Name", "Value"], *(["x", value] for value, _, _ in CELLS))
    for row, (_, number_format, _) in enumerate(CELLS, 4):
        book.active.cell(row, 2).number_format = number_format
    book.create_sheet("Second")["C5"] = "Alone"
    title, *rows, last = read(saved(book), "named-wrongly.xls").blocks
    assert [row.cells[1] for row in rows] == [("Value", text) for _, _, text in CELLS]
    assert (title.text, rows[0].row, last.sheet, last.row) == ("Kinds", 4, "Second", 5)


def test_xls_values_read_as_typed(read, problem, saved):
    sheet = (book := xlwt.Workbook()).add_sheet("Old")
    sheet.write(0, 0, "Value")
    for row, (value, number_format, _) in enumerate(CELLS, 1):
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=number_format))
    assert read(saved(book), "a.xls").texts == [f"Value: {text}" for _, _, text in CELLS]
    assert problem(saved(book), "a.xls", rows=3).code == "too_large"
    assert problem(saved(book)[:2000], "a.xls").code == "corrupt"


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


def test_a_package_with_a_password_says_so(problem):
    entry = "EncryptedPackage".encode("utf-16-le").ljust(128, b"\0")
    assert (
        problem(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0") + entry, "a.docx").code
        == "needs_password"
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
        ("<f><num><r><t>a+1</t></r></num><den><r><t>2</t></r></den></f>", "(a+1)/2"),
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
