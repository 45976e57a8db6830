import contextlib
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.chunking.rows import render
from dropdex.model.content.blocks import TableHead
from dropdex.readers.tables import Cell, Row, Table, TableLocation, blocks, non_empty_rows, sheet_blocks


def labels(found):
    """The text that finds each block."""
    return [" > ".join((*block.topic.splitlines(), block.text or render(block.cells))) for block in found]


def embedded(*rows, **options):
    return list(blocks(Table(rows, **options), TableLocation()))


def sheet(text):
    """Rows are separated by slashes, and cells by commas."""
    records = enumerate((line.split(",") for line in text.split("/")), 1)
    return list(sheet_blocks(non_empty_rows(records), TableLocation(numbered=True)))


def test_header_rows_are_joined_from_top_to_bottom():
    rows = (
        [Cell("", 2), Cell("Year to June", 1, 2)],
        ["2022", "2021"],
        ["Loss", "(5)", "(4)"],
        ["Tax", "", "1"],
    )
    assert labels(embedded(*rows)) == [
        "Loss | Year to June 2022: (5) | Year to June 2021: (4)",
        "Tax | Year to June 2021: 1",
    ]


def test_three_header_rows_are_detected():
    found = embedded(
        [Cell("Ort", 3), Cell("2024", 1, 4)],
        [Cell("Nord", 1, 2), Cell("Süd", 1, 2)],
        ["Plan", "Ist", "Plan", "Ist"],
        ["Ulm", "1", "2", "3", "5"],
    )
    assert found[0].table.columns == (
        "Ort",
        "2024 Nord Plan",
        "2024 Nord Ist",
        "2024 Süd Plan",
        "2024 Süd Ist",
    )


def test_rows_share_a_head_and_keep_their_empty_cells():
    rows = ["Item", "In", "Out"], ["Rent", "", "5"], ["Pay", "7"]
    first, second = embedded(*rows, caption="Cash (In millions)", continues=True)
    assert first.table is second.table
    assert first.table == TableHead(("Item", "In", "Out"), "Cash", "In millions", True)
    assert (first.values, second.values) == (("Rent", "", "5"), ("Pay", "7", ""))
    assert second.headings == ("Cash", "(In millions)")


def test_a_merged_cell_reaches_each_row_and_column():
    found = embedded(["Part", "S", "M"], ["Lid", Cell("4", 2, 2)], ["Cap"], [Cell("Total", 1, 2), "8"])
    assert [block.values for block in found] == [("Lid", "4", "4"), ("Cap", "〃4", "4"), ("Total", "", "8")]


def test_a_section_holds_until_its_total():
    rows = ["", "A", "B"], ["Costs"], ["Rent", "1", "2"], ["Total costs", "1", "2"], ["Profit", "3", "4"]
    assert [(block.topic, block.headings) for block in embedded(*rows)] == [("Costs", ())] * 3 + [("", ())]


def test_a_title_across_the_table_is_its_caption():
    rows = [Cell("Fees", 1, 4)], ["Kind", "Fee"], ["Day", "4"], ["Week", "9"]
    assert labels(embedded(*rows))[1] == "Fees > Kind: Day | Fee: 4"


def test_a_currency_sign_in_its_own_column_joins_its_figure():
    rows = ["", Cell("2022", 1, 3), Cell("2021", 1, 3)], ["Loss", "$", "(5", ")", "$", "4", ""]
    assert labels(embedded(*rows)) == ["Loss | 2022: $(5) | 2021: $4"]


@pytest.mark.parametrize(
    "rows",
    [
        (
            ["Ohio", "", "Yes"],
            ["(State of incorporation)", "", "(Listed on an exchange)"],
            ["Elm St", "", "5"],
        ),
        (["Acme\nElm St\nYork", "Bolt\nOak St\nHull"], ["Seller", "Buyer"]),
    ],
)
def test_a_layout_table_names_no_column(rows):
    assert {name for block in embedded(*rows) for name, _ in block.cells} == {""}


FIRST = "Shop,Sales 2024,Staff/Quay,51,6/Mill,43,4/"


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (
            FIRST + "/Before/Shop,Sales 2023,Staff/Quay,47,8",
            "Before > Shop: Quay | Sales 2023: 47 | Staff: 8",
        ),
        (FIRST + "Before/Land,Tax,Fee/Peru,47,8", "Before > Land: Peru | Tax: 47 | Fee: 8"),
        (FIRST + "Land,Tax,Fee/Peru,47,8", "Land Tax Fee > Land: Peru | Tax: 47 | Fee: 8"),
        (FIRST + "//Rent/(in thousands)//Land,Tax/Peru,47", "Rent > (in thousands) > Land: Peru | Tax: 47"),
        (FIRST + "/Source: us//Rent/Land,Tax/Peru,47", "Rent > Land: Peru | Tax: 47"),
        (FIRST + "/2023/Shop,Sales 2024,Staff/Quay,4,8", "2023 > Shop: Quay | Sales 2024: 4 | Staff: 8"),
        (FIRST + "/Trend/Land,2021,2022/Peru,4,8", "Trend > Land: Peru | 2021: 4 | 2022: 8"),
        (FIRST + "/Keys/Name,Role,Site/Ann,Boss,York", "Keys > Name: Ann | Role: Boss | Site: York"),
        (FIRST + "/Name,Role,Site/Bo,Cook,Hull/Ann,Boss,York", "Name: Ann | Role: Boss | Site: York"),
        (FIRST + "/,Plan,Plan/HR,1,2", "HR | Plan: 1 | Plan: 2"),
        (FIRST + "/Team,Q1,,Q2/,a,b,a,b/HR,1,2,3,5", "Team: HR | Q1 a: 1 | Q1 b: 2 | Q2 a: 3 | Q2 b: 5"),
        (FIRST + "/Summary/Vans,4/Bikes,9", "Summary > Bikes | 9"),
        (FIRST + "/,,Land,Tax/,,Peru,4", "Land: Peru | Tax: 4"),
        (FIRST + "/South/Dock,47,8", "South > Shop: Dock | Sales 2024: 47 | Staff: 8"),
        (FIRST + "/Dock,47,8/Pier,1,2", "Shop: Pier | Sales 2024: 1 | Staff: 2"),
        (
            FIRST + "/Dock,closed,closed/Pier,1,2",
            "Dock closed closed > Shop: Pier | Sales 2024: 1 | Staff: 2",
        ),
        (FIRST + "Dock,closed,closed/Pier,1,2", "Dock closed closed > Shop: Pier | Sales 2024: 1 | Staff: 2"),
        (FIRST + "/Turned/Quay,Hull,York/5,6,7", "Turned > Quay: 5 | Hull: 6 | York: 7"),
        (FIRST + "/Source: us", "Source: us"),
        ("Name,Team/Ann,HR/Bo,IT//Rooms/Room,Floor/Blue,Top", "Rooms > Room: Blue | Floor: Top"),
        ("Name,Team/Ann,HR/Bo,IT//Cy,Law/Di,Tax", "Cy Law > Name: Di | Team: Tax"),
        ("Name,Team/Ann,HR/Bo,IT//Office,City/Quay,Hull/Mill,York", "Office: Mill | City: York"),
        ("Name,Team/Ann,HR/Bo,IT/Cy,Law//Raum,Standort/Blau,Bonn", "Raum: Blau | Standort: Bonn"),
        (
            "Name,Team,Desk/Ann,HR,a/Bo,IT,b//Tool,Account owner,Status/Wiki,Cy,on",
            "Tool: Wiki | Account owner: Cy | Status: on",
        ),
        ("Name,Team/Ann,HR/Bo,IT//Cy,Front office/Di,Tax", "Cy Front office > Name: Di | Team: Tax"),
        (
            "Old,New/Town,City/Mail,Email//Office,Site/Team,Department",
            "Office Site > Old: Team | New: Department",
        ),
        ("Name,Team/Ann,HR/Bo,IT//Leeds/Cy,HR/Di,Tax", "Leeds > Name: Di | Team: Tax"),
        ("店,売上/東,5/西,6//前年/店,利益/東,4", "前年 > 店: 東 | 利益: 4"),
        ("Shop,2024/Quay,5/Mill,6//Shop,2023/Quay,4", "Shop: Quay | 2023: 4"),
        ("a,b/" + "x,1/" * 300 + "/Next/c,d/y,2", "Next > c: y | d: 2"),
    ],
    ids=lambda value: value.removeprefix(FIRST)[-40:],
)
def test_stacked_tables_keep_their_own_names(text, last):
    assert labels(sheet(text))[-1] == last


def test_a_wider_table_below_does_not_hide_the_first_header():
    assert labels(sheet("Item,Qty/Nut,4/Pin,5//Land,Tax,Fee/" + "Peru,1,2/" * 9))[0] == "Item: Nut | Qty: 4"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Item,Qty,,Land,Tax/Nut,4,,Peru,7/Pin,5",
            ["Item: Nut | Qty: 4", "Item: Pin | Qty: 5", "Land: Peru | Tax: 7"],
        ),
        (
            "Old,,,New//Item,Qty,,Item,Qty/Nut,4,,Pin,7",
            ["Old > Old", "Old > Item: Nut | Qty: 4", "New > New", "New > Item: Pin | Qty: 7"],
        ),
        (
            "Item,Qty,,Land,Tax/Nut,4,,Peru,7/Pin,5//a,b,c,d/1,2,3,9",
            ["Item: Nut | Qty: 4", "Item: Pin | Qty: 5", "Land: Peru | Tax: 7", "a: 1 | b: 2 | c: 3 | d: 9"],
        ),
        ("Team,Plan,,Tax,Fee/HR,1,,2,3", ["Team: HR | Plan: 1 | Tax: 2 | Fee: 3"]),
    ],
    ids=["two", "captions", "a third below", "a spacer in one table"],
)
def test_tables_side_by_side_are_read_one_at_a_time(text, expected):
    assert labels(sheet(text)) == expected


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (
            ",Day,,Night/Ward,a,b,c,d,All/East,1,2,3,5,9",
            ("Ward", "Day a", "Day b", "Night c", "Night d", "All"),
        ),
        ("Who,,Pay/Name,Team,Net,Tax/Ann,HR,1,2", ("Who Name", "Who Team", "Pay Net", "Pay Tax")),
        ("Acme,,,Page 1/Name,Team,Net,Tax/Ann,HR,1,2", ("Name", "Team", "Net", "Tax")),
        ("Ward,Day,Day/,a,b/East,1,2", ("Ward", "Day a", "Day b")),
        ("Part,Mass,Price/,kg,EUR/Lid,1,2", ("Part", "Mass kg", "Price EUR")),
        (",,Part,,Qty/,,Lid,,1", ("Part", "Qty")),
    ],
)
def test_a_sheets_columns_are_named_as_they_look(text, columns):
    assert sheet(text)[-1].table.columns == columns


def test_a_late_cell_in_a_new_column_continues_the_table():
    last = sheet(",a,b/" + ",x,1/" * 200 + "note,y,2")[-1]
    assert (last.table, last.values) == (TableHead(("a", "b", ""), continues=True), ("y", "2", "note"))


def test_a_sheet_is_streamed():
    records = ((number, ["x", str(number)]) for number in itertools.count(1))
    with contextlib.closing(sheet_blocks(non_empty_rows(records), TableLocation(numbered=True))) as found:
        assert next(itertools.islice(found, 500, None)).row == 501


TEXTS = st.sampled_from(["", "", "", "a", "b", "Cc", "Dd:", "Total", "1", "25", "2023", "$", "5 kg"])
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def check_whole(found, texts):
    everything = " ".join([*labels(found), *(block.shown.text for block in found if block.shown)])
    assert all(text.rstrip(":") in everything for text in texts)
    assert all(len(block.values) == len(block.table.columns) for block in found if block.cells)


@SEEDED
@given(st.lists(st.lists(TEXTS, max_size=6), max_size=12))
def test_no_cell_of_a_sheet_is_dropped(rows):
    check_whole(sheet("/".join(map(",".join, rows))), itertools.chain(*rows))


@SEEDED
@given(
    st.lists(st.lists(st.builds(Cell, TEXTS, st.integers(1, 2), st.integers(1, 3)), max_size=4), max_size=6),
)
def test_no_cell_of_an_embedded_table_is_dropped(rows):
    check_whole(embedded(*rows), (cell.text for row in rows for cell in row))


def test_dates_under_columns_of_numbers_begin_another_table():
    found = labels(sheet("Product,Price,Stock/Lamp,20,3/Desk,200,4//Site,2025-01-01,2025-02-01/Leeds,55,66"))
    assert found[-1] == "Site: Leeds | 2025-01-01: 55 | 2025-02-01: 66"


def test_a_sign_off_below_a_table_is_labels_and_values():
    table = "Name,Salary,Bonus/Ann,500,5/Bob,600,6"
    found = labels(sheet(f"{table}//Prepared by,Jane Smith/Approved by,Tom Lee/Date,2025-01-03"))
    assert found[2:] == ["Prepared by: Jane Smith", "Approved by: Tom Lee", "Date: 2025-01-03"]


def test_an_error_value_does_not_begin_a_table():
    assert labels(sheet("Name,Amt/a,1/b,2/c,#DIV!/d,4"))[2:] == ["Name: c | Amt: #DIV!", "Name: d | Amt: 4"]


def test_a_bold_label_is_a_section_even_in_the_first_row():
    rows = [["Line", "2024", "2023"], ["Europe"], ["Revenue", "100", "90"], ["Costs", "60", "50"]]
    rows = [Row(number, cells, bold=number < 3) for number, cells in enumerate(rows, 1)]
    found = labels(sheet_blocks(rows, TableLocation(numbered=True)))
    assert found[-1] == "Europe > Line: Costs | 2024: 60 | 2023: 50"


@pytest.mark.parametrize(
    ("below", "expected"),
    [
        ("/VAT rate,20/Shipping,15", ["VAT rate: 20", "Shipping: 15"]),
        ("Source: Our own count", ["Source: Our own count"]),
        ("* Estimated/Note: In stock", ["* Estimated", "Note: In stock"]),
        ("/Nails,20", ["Item: Nails | Qty: 20"]),
        (
            "/Nails,20/Glue,1/Saw,1,9",
            ["Item: Nails | Qty: 20", "Item: Glue | Qty: 1", "Item: Saw | Qty: 1 | Price: 9"],
        ),
    ],
)
def test_only_a_tables_own_rows_take_its_column_names(below, expected):
    assert labels(sheet(f"Item,Qty,Price/Rope,3,12.5/Lamp,4,30/{below}"))[2:] == expected
