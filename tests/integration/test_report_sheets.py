"""A workbook that is laid out for the eye gives names and sums only where it shows that they are right."""

import io
import struct

import pytest
import xlsxwriter

from dropdex import readers
from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from tests.unit.search.indexed_project import IndexedProject, embed

SHOPS = "Quay,51,6/Mill,43,4/Pier,17,9"
REGIONS = "North,13,7/South,29,3/East,11,8/West,47,2/Coast,5,6/Hills,19,4"
PROSE = "These figures were collected in March/They may be revised/Write to us with any question"


def workbook(*sheets):
    """Slashes part rows. A cell may begin with ! for bold, > for indented, @ for a link, or 3~ to be merged over 3."""
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"strings_to_numbers": True}) as book:
        styles = {"!": book.add_format({"bold": True}), ">": book.add_format({"indent": 1})}
        for text in sheets:
            sheet = book.add_worksheet()
            for row, line in enumerate(text.split("/")):
                for at, cell in enumerate(line.split(",")):
                    if cell[:1] == "@":
                        sheet.write_url(row, at, "internal:Sheet1!A1", string=cell[1:])
                    elif cell[1:2] == "~":
                        sheet.merge_range(row, at, row, at + int(cell[0]) - 1, cell[2:])
                    elif cell:
                        sheet.write(row, at, cell.lstrip("!>"), styles.get(cell[0]))
    return buffer.getvalue()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return IndexedProject(tmp_path_factory.mktemp("sheets"), lambda text: embed("any"))


@pytest.fixture
def tables(project):
    def tables(*sheets):
        project.put_file("a.xlsx", workbook(*sheets))
        return project.view.outline("a.xlsx").tables

    return tables


@pytest.fixture
def ask(project, tables):
    def ask(sheet, sql="SELECT sum(V) FROM t1"):
        tables(sheet)
        return project.view.query("a.xlsx", sql)

    return ask


@pytest.mark.parametrize("top", ["@Back", "@Contents/", "!Notes", "About this release"])
def test_a_column_of_prose_is_text(project, tables, top):
    sheet = f"{top}/{PROSE} that you may have about them"
    blocks = list(readers.read(workbook(sheet), "a.xlsx", project.settings.reading).blocks)
    assert not tables(sheet) and [block.text for block in blocks[1:3]] == PROSE.split("/")[:2]


@pytest.mark.parametrize(
    ("sheet", "names"),
    [
        ("Amount/5/7/9", "Amount"),
        ("Name/Ann/Bo/Cy", "Name"),
        ("Name,Town/Ann,Leeds/Bo,York", "Name,Town"),
        ("1,Ann,4.5/2,Bo,3", "column1,column2,column3"),
        (f"Shops,,@Contents/Shop,Sales,Staff/{SHOPS}", "Shop,Sales,Staff"),
        (f",,£ million/Shop,Sales,Costs/{SHOPS}", "Shop,Sales,Costs"),
        (f"Sum of Sales,Column Labels/Row Labels,Food,Toys/{SHOPS}", "Row Labels,Food,Toys"),
        ("Shops,,,persons//Shop,2022,2023,2024/Quay,51,6,8/Mill,43,4,2", "Shop,2022,2023,2024"),
        (",2~Day,,2~Night/Ward,a,b,c,d/East,11,2,3,5", "Ward,Day a,Day b,Night c,Night d"),
        (",Past,2~Plan/,2023,2024,2025/East,11,2,7", "column1,Past 2023,Plan 2024,Plan 2025"),
        (",Day,,Night/Ward,a,b,a,b/East,11,2,3,5", "Ward,Day a,Day b,Night a,Night b"),
    ],
)
def test_a_clear_table_has_its_names(tables, sheet, names):
    assert [column.name for column in tables(sheet)[0].columns] == names.split(",")


@pytest.mark.parametrize(
    "sheet",
    [
        pytest.param(",,2018,,2019/Land,Oil,All,Oil,All/Peru,4,9,5,7", id="a group over its last column"),
        pytest.param(",Day,,Night/Ward,a,b,c,d/East,11,2,3,5", id="groups that differ"),
        pytest.param(",,Change,,Change/,Index,over,Index,over/Jan,108,1.8,109,2", id="lines of one name"),
        pytest.param(f",,% change/Shop,2023,2024/{SHOPS}", id="a line above one name"),
        pytest.param("Shop,No.,%,No.,%/Quay,51,6,40,3/Mill,43,4,7,9", id="no groups"),
        pytest.param(f"Shop,Sales,Staff,Rent/,(1),(2),(3)/{SHOPS}", id="numbered columns"),
        pytest.param("Shop,A,B,C,D,E,F/,1,2,3,1,2,3/Quay,51,6,40,3,8,9", id="numbered in groups"),
        pytest.param("3~Month,,,May/,Shop,Kind/,Quay,Food,51/,Mill,Toys,43", id="a pivot table"),
        pytest.param("!Sheet,!Prices in 2024/@Table 1,By shop/@Table 2,By month", id="contents"),
        pytest.param("Notes//*,Totals are rounded/*,Some cells are hidden/1,Revised", id="footnotes"),
    ],
)
def test_a_header_that_is_not_shown_gives_no_names(tables, sheet):
    found = tables(sheet)
    assert found and all(table.unsure and not table.columns for table in found)


def test_a_caption_is_the_text_above_the_left_edge(tables):
    (table,) = tables(f"@Back/Our shops/,,Unaudited//Shop,Sales,Staff/{SHOPS}")
    assert table.place == ["sheet Sheet1", 'below "Our shops"']


def test_a_first_row_never_joins_the_previous_table(tables):
    assert tables(f"Shop,Sales,Staff/{SHOPS}", "Left,Right/4~a,,,,b")[0].rows == 3


@pytest.mark.parametrize(
    "notes",
    [
        "/Produced by our office/1 High Street/Telephone:,+44 (0) 1633 456900",
        "Source: our count/Latest release,https:example.org",
        "¹ Revised/(a) Estimated",
        "/1,The figures of the pier were revised after an audit",
    ],
)
def test_notes_below_a_table_are_not_its_rows(project, tables, notes):
    sheet = f"Shop,Sales,Staff,Rent/Quay,51,6,3/Mill,43,4,8/Pier,17,9,2/{notes}"
    assert tables(sheet)[0].rows == 3
    assert notes.split("/")[-1].split(",")[-1] in repr(project.view.read("a.xlsx"))


def test_a_last_record_without_figures_is_a_row(tables):
    assert tables(f"Shop,Sales,Staff/{SHOPS}/Dock")[0].rows == 4


UNITS = "Item,Unit,V/Wages,no.,12/Wages,$,5100/Rent,no.,7/Rent,$,930"
SECTIONS = "Age,V,W/!Number/Young,120,3/Old,310,8/!Per cent/Young,28,1/Old,72,5"
SEXES = (
    "Year,Sex,V/2023,Men,510/2023,Women,530/2023,Persons,1041/2024,Persons,1100/2024,Men,560/2024,Women,541"
)


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (UNITS, "different units: 'no.', '$'"),
        ("Item,V/Sales (£m),51/Margin (%),12/Costs (£m),40", "different units"),
        (SECTIONS, "'Number (from rowid 1)', 'Per cent"),
        ("Period,V/2023,410/2024,433/2024 Q1,101/2024 Q2,97", "different lengths"),
        ("Item,V/Wages,510/Interest,37/Total Income,900/Gifts,8", "'Total Income'"),
        (f"Age,V,W/All ages,9,1/{REGIONS}", "'All ages'"),
        (f"Area,V,W/England,21,5/{REGIONS}", "'England'"),
        ("Area,V/Kent,9050/Deal,1200/Hove,2300/Rye,900/Ash,4630", "'Kent'"),
        (SEXES, "'Persons'"),
        (f"Area,V,W/!Mainland,!77,!5/{REGIONS}", "'Mainland'"),
        ("Item,V/Fruit,77/>Apples,31/>Pears,12/Bread,9", "'Fruit'"),
        ("Item,V/Fruit,77/   Apples,31/   Pears,12/Bread,9", "'Fruit'"),
        ("Group,Item,V/Fruit,,77/,Apples,31/,Pears,12/Bread,,9", "'Fruit'"),
        ("Age,V/16-24,310/16-19,120/25-64,950/65+,400/Total,1660", "more than its row 'Total'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_sum_over_rows_of_several_kinds_is_refused(ask, sheet, cause):
    with pytest.raises(UsageError) as caught:
        ask(sheet)
    assert caught.value.problem.code == "ambiguous" and cause in str(caught.value)


@pytest.mark.parametrize(
    ("sheet", "sql", "expected"),
    [
        (UNITS, "sum(V) FROM t1 WHERE Unit = '$'", [[6030]]),
        (UNITS, "Unit, sum(V) FROM t1 GROUP BY 1", [["$", 6030], ["no.", 19]]),
        (SECTIONS, "sum(V) FROM t1 WHERE rowid < 4", [[430]]),
        (SECTIONS, 'sum(V) FROM "t1:mixed"', [[530]]),
        (SEXES, "sum(V) FROM t1 WHERE Sex = 'Men'", [[1070]]),
        ("Item,V/!Parts/Pipe,120/Tap,31/!Labour/Day,200/Night,75/!Total,!426", "sum(V) FROM t1", [[426]]),
        (f"Land,V,W/Canada,21,5/France,8,1/{REGIONS}", "sum(V) FROM t1", [[153]]),
        ("Name,V,W/Ann,5,1/Bo/Cy,7,3/Di,2,9/Ed", "sum(V) FROM t1", [[14]]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_sum_over_rows_of_one_kind_is_given(ask, sheet, sql, expected):
    assert ask(sheet, f"SELECT {sql}").rows == expected


def test_a_full_record_is_never_left_out_for_its_label(ask):
    sheet = "Survey,File,Name,Formula,V/a,b,c,x,1/a,b,d,y,2/a,b,e,SUM (c; d),3/a,b,f,z,4"
    assert ask(sheet, 'SELECT sum(V) FROM "t1:keep"').rows == [[10]]


@pytest.mark.parametrize(("total", "is_noted"), [("", True), ("/Total,124,30", False)])
def test_a_sum_over_a_report_says_if_no_total_confirms_it(ask, total, is_noted):
    notes = ask(f"Visits by area//Area,V,W/{REGIONS}{total}").notes
    assert any("No total in t1 confirms" in note for note in notes) == is_noted


@pytest.mark.parametrize(("title", "is_noted"), [("Table 1 (continued)", True), ("Table 2", False)])
def test_a_table_that_goes_on_below_is_named(ask, title, is_noted):
    notes = ask(f"Table 1/Shop,V,W/{SHOPS}//{title}/Shop,V,W/{REGIONS}").notes
    assert any("may go on" in note for note in notes) == is_noted


def test_a_workbook_from_before_excel_5_is_read(project):
    def record(kind, data):
        return struct.pack("<HH", kind, len(data)) + data

    labels = (struct.pack("<4H", 0, at, 0, len(text)) + text for at, text in enumerate([b"Item", b"V"]))
    numbers = (struct.pack("<3Hd", row, at, 0, 7 * row + at) for row in (1, 2) for at in (0, 1))
    cells = [*(record(0x204, each) for each in labels), *(record(0x203, each) for each in numbers)]
    project.put_file("a.xls", b"".join([record(0x409, b"\0\0\x10\0\0\0"), *cells, record(0x0A, b"")]))
    assert project.view.query("a.xls", "SELECT sum(V) FROM t1").rows == [[23]]


def test_rows_that_exceed_a_dropped_total_are_refused_and_no_such_query_is_offered(ask):
    sheet = "Job,V/Total employed,100/Managers,61/Chiefs,23/Clerks,39/Typists,17/Drivers,11"
    with pytest.raises(UsageError, match="may be totals") as caught:
        ask(sheet)
    assert "This works" not in str(caught.value)
    with pytest.raises(UsageError, match="come to more than its row 'Total employed'"):
        ask(sheet, 'SELECT sum(V) FROM "t1:drop"')
    assert ask(sheet, 'SELECT sum(V) FROM "t1:keep"').rows == [[251]]


def test_a_scale_above_the_labels_is_the_tables_unit(tables):
    assert [table.unit for table in tables(f"Shops $ in Millions,V,Staff/{SHOPS}")] == ["Shops $ in Millions"]


def test_a_title_after_two_blank_rows_keeps_what_follows_from_the_names_above(tables):
    found = tables(f"Reserve,Opening,Closing/{SHOPS}///!Equal pay/,!Net cost/Schools,203/Others,3375")
    assert found and not any(table.columns and table.rows > 3 for table in found)


def test_the_unit_of_the_quantities_is_not_that_of_a_lines_value(ask):
    result = ask("Part,UOM,Line value/Switch,EA,43.5/Cable,M,10.25", 'SELECT sum("Line value") FROM t1')
    assert (result.rows, result.notes) == ([[53.75]], [])


def test_a_sheet_is_read_with_its_own_table_and_not_that_of_the_sheet_before(project, tables):
    long = "/".join(f"Remark {n}: " + "these figures may be revised. " * 12 for n in range(8))
    tables(f"Shop,Sales,Staff/{SHOPS}", f"{long}//Region,Sales,Staff/{REGIONS}")
    text = DocumentTools(project.view, NAMES).read_document("a.xlsx", heading="Sheet2", budget=600).text
    assert "t2 (sheet Sheet2" in text and "t1 (" not in text
