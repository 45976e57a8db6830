"""What an agent reads of a sheet or a document's table, and which tables SQL may use."""

import docx
import openpyxl
import pytest

from dropdex.chunking import chunk
from dropdex.model.content.blocks import GAP
from dropdex.readers.formats.office.slides.order import Box, reading_order
from dropdex.text.secrets import MARK
from tests.unit.test_chunk_extras import WordCounter

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
SHOPS = "".join(f"Shop {n},{n},{n * 3}/" for n in range(130))


@pytest.fixture
def chunks(read):
    """Rows are separated by slashes."""
    return lambda text, **rule: list(
        chunk(read(text.replace("/", "\n"), "a.csv", **rule).blocks, WordCounter())
    )


def whole(found):
    first, *rest = found
    return (first.shown or first.text) + "".join(c.gap + (c.shown or c.text)[c.repeated :] for c in rest)


def passage(found, phrase):
    return next(each.shown or each.text for each in found if phrase in each.text)


def form(read, text):
    rows = [block for block in read(text.replace("/", "\n"), "a.csv").blocks if block.table]
    is_grid = any(row.shown and row.shown.columns for row in rows)
    if any(row.table.unsure for row in rows):
        return "unsure"
    return "guessed" if rows[0].table.guessed_header else "grid" if is_grid else "labels"


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        ("labels", "Item,Qty,Price/Rope,3,12.5/Lamp,4,30/Total,7,42.5"),
        ("labels", "Stock list//Item,Qty,Price/Rope,3,12.5//Lamp,4,30/Source: our count"),
        ("labels", "Name,Town/Ann,Leeds/Bo,York"),
        ("labels", "Kod,Opis,Polka/A-1,Lina,Gora/A-2,Lampa,Dol"),
        ("labels", "Name,Team,Pay/Ann,HR,5/Bo,IT,n.a./Cy,IT,7"),
        ("grid", "Name,Team,Pay/Ann,HR,5/Bo,IT,pending/Cy,IT,7"),
        ("grid", "1,Ann,4.5/2,Bo,3"),
        ("grid", "Team,Q1,,Q2/,Plan,Spent,Plan,Spent/HR,1,2,3,5"),
        ("grid", "Lot,Packets,Price/,-,£/L1,120,3.10/L2,127,3.50"),
        ("grid", "Item,Qty,Price,Amount/Lamp,2,20,40/Desk,1,200,200/,,Subtotal,240"),
        ("grid", "Region,City,Amount/North,Leeds,10/,York,20/South,Bath,30/,Hove,45"),
        ("grid", "Client,Acme/Staff,40/Sites,3"),
        ("grid", "Item,Qty,,Land,Tax/Nut,4,,Peru,7"),
        ("guessed", "Ann Smith,Leeds/Bob Jones,York/Cy Brown,Bath"),
        ("unsure", "Lot,Packets,Price/-,-,$/L1,120,3.10/L2,127,3.50"),
        ("unsure", "Employee,Ann Lee,Period,March/Basic,2000,Tax,300/Bonus,100,NI,150"),
        ("guessed", "Project,Apollo/Client,Acme/Lead,Ann"),
        ("unsure", "Employee,Manager/Ann,Bob/Cy,Di//Allergen,Dish/Peanut,Satay"),
        ("unsure", "Shop,Sales,Staff/Quay,51,6/Mill,43,4/Land,Tax,Fee/Peru,47,8"),
        ("unsure", ",,2023,,,2024/Ward,Lo,Mid,Hi,Lo,Mid,Hi/East,1,2,3,5,7,9"),
        ("unsure", f"Shop,Sales,Staff/{SHOPS}Land,Tax,Fee/Peru,47,8"),
    ],
    ids=lambda value: value[:30],
)
def test_only_a_plain_table_is_labelled_and_only_a_clear_one_gives_cells(read, expected, text):
    assert form(read, text) == expected


def test_a_setting_ends_the_doubt_about_a_header(chunks):
    assert whole(chunks("Ort,Fluss/Ulm,Donau", header=True)) == "Ort: Ulm | Fluss: Donau"


def test_a_grid_is_as_typed_and_no_cell_shifts_its_columns(chunks):
    text = 'Stock/Team,Q1,,Q2/,a,b,a,b/"x | y",1,,3,5/"two/lines",2,4,,'
    assert whole(chunks(text)).splitlines() == [
        "Stock",
        "| Team | Q1 |  | Q2 |  |",
        "|  | a | b | a | b |",
        r"| x \| y | 1 |  | 3 | 5 |",
        "| two <br> lines | 2 | 4 |  |  |",
    ]


def test_a_title_is_read_with_each_row_and_is_not_cited(chunks):
    found = chunks(f"Sales (in thousands)//Shop,Sales,Staff/{SHOPS}")
    assert passage(found, "Shop 99 ").startswith("Sales (in thousands)\nShop: ")
    assert (whole(found).count("thousands"), {each.heading for each in found}) == (1, {None})


def test_a_later_row_comes_with_the_rows_that_head_it(chunks):
    found = chunks(f"Shop,Sales,Staff/North/Quay,1,2/Mill,3,4/South/{SHOPS}")
    assert passage(found, "Shop 99 ").startswith(
        f"| Shop | Sales | Staff |\n{GAP}\n| South |\n{GAP}\n| Shop "
    )


def test_a_label_with_a_unit_heads_every_part_below_it(chunks):
    parts = f"Livestock (in thousands)/Cattle/{SHOPS}/Pigs/Sows,279,281/Boars,12,14"
    text = passage(chunks(f"Kind,1900,1910/Wheat,5,6//{parts}"), "Boars")
    assert "Livestock (in thousands)" in text and "Cattle" not in text


def test_a_label_below_its_rows_does_not_head_the_next_ones(chunks):
    assert "North" not in passage(chunks(f"Shop,Sales,Staff/Quay,1,2/Mill,3,4/North//{SHOPS}"), "Shop 99 ")


def test_each_part_has_all_rows_of_its_own_names(chunks):
    rows = "".join(f"Day {n},{n},{n * 3}/" for n in range(30))
    text = "Desk,Phone,Room/Ann,1,2/Bo,3,4/" + "".join(
        f",{hub},Basis/,Bid,Offer/{rows}" for hub in ("Malin", "Socal")
    )
    assert f"{GAP}\n|  | Socal | Basis |\n|  | Bid | Offer |\n{GAP}" in chunks(text)[-1].shown


def test_notes_under_the_names_head_every_row(chunks):
    head = ",Cars,Vans/Unit,Number,Tonnes/Kind,Flow,Stock/Series code,F1K,F2A/"
    found = chunks(head + "".join(f"{1900 + n},{n},{n * 3}/" for n in range(90)))
    assert passage(found, "1980").startswith("|  | Cars | Vans |\n| Unit | Number | Tonnes |\n| Kind | Flow")


def test_names_that_appear_late_turn_the_rest_into_a_grid(chunks):
    assert whole(chunks(f"Shop,Sales,Staff/{SHOPS}Land,Tax,Fee/Peru,47,8")).endswith(
        f"Staff: 387\n\n| Shop | Sales | Staff |\n{GAP}\n| Land | Tax | Fee |\n| Peru | 47 | 8 |"
    )


def test_a_year_is_repeated_where_the_months_prove_its_rows(chunks):
    rows = (
        f"{year if month == 'Jan' else ''},{month},{year % 7}/" for year in (2022, 2023) for month in MONTHS
    )
    assert whole(chunks(f"Year,Month,Rain/{''.join(rows)},Mean,9")).endswith(
        "| 2023 | Dec | 0 |\n|  | Mean | 9 |"
    )


def test_any_other_label_that_is_typed_once_stays_in_its_own_row(chunks):
    found = chunks("Region,Shop,Sales,Staff/North,Quay,1,2/South,Mill,3,4/," + SHOPS.replace("/", "/,")[:-1])
    assert f"| South | Mill | 3 | 4 |\n{GAP}\n|  | Shop" in passage(found, "Region: South | Shop: Shop 99 ")


def wide(groups):
    names = ",".join(f"Measure number {n}" for n in range(200))
    rows = "".join(
        f"/East,{year}," + ",".join(str(year * 1000 + n) for n in range(200)) for year in (2023, 2024)
    )
    return ",,Loans" + "," * 100 + "Visits/" if groups else "", f"District,Year,{names}{rows}"


def test_each_part_of_a_wide_row_says_which_row_it_is(chunks):
    assert passage(chunks(wide(False)[1]), "2024150").startswith("District: East | Year: 2024 | Measure")


def test_a_wide_grid_is_read_in_slices_that_keep_their_names_and_their_row(chunks):
    found = chunks("".join(wide(True)))
    *head, row = (line.split(" | ") for line in passage(found, "2024120").splitlines() if line != GAP)
    at = row.index("2024120")
    assert (row[:2], head[1][at], "Visits" in head[0]) == (["| East", "2024"], "Measure number 120", True)
    assert max(len(each.shown) for each in found) < 1_500


def test_a_long_cell_of_a_grid_is_stored_once_and_the_next_row_has_its_header(chunks):
    text = " ".join(f"w{n}" for n in range(9_000))
    found = chunks(f"Id,Notes,Fee/,,£/T1,{text},5/T2,short,6/T3,short,7")
    assert sum(len(each.shown) for each in found) < 2 * len(text)
    assert "| T1 | w" in passage(found, "w5000 ") and f"| T1 | {text} | … |" in whole(found)
    assert f"| Id | Notes | Fee |\n|  |  | £ |\n{GAP}\n| T2 | short | 6 |" in whole(found)


@pytest.mark.parametrize(
    "text",
    [
        "Site,User,Password/North,ann,Tr0ub|4dor&3x/" + "".join(f",user{n},Zx9!k{n}Qw7/" for n in range(40)),
        "Shop,Sales/Quay,5/Mill,6/Pier,7/User,Password/ann,Tr0ub|4dor&3x/bo,Zx9!k1Qw7/" + "cy,8/" * 9,
        "Name,Team/Ann,HR/Bo,IT//User,Password/ann,Tr0ub|4dor&3x/bo,Zx9!k1Qw7",
    ],
    ids=["in a lead", "under later names", "among words"],
)
def test_a_secret_is_masked_wherever_a_grid_has_it(chunks, text):
    found = chunks(text)
    assert MARK in whole(found)
    assert not any(part in repr(found) for part in ("Tr0ub", "4dor", "Zx9!k"))


def test_a_table_inside_a_cell_keeps_its_names_and_its_row(read, saved):
    document = docx.Document()
    outer = document.add_table(2, 2)
    inner = outer.cell(1, 1).add_table(2, 2)
    for table, texts in (
        (outer, ["Site", "Time", "Mill Lane"]),
        (inner, ["Day", "Opens", "Saturday", "10:00"]),
    ):
        for cell, text in zip(table._cells, texts, strict=False):
            cell.text = text
    result = read(saved(document), "a.docx")
    assert result.texts == [
        "Site: Mill Lane | Time: [table below]",
        "Mill Lane",
        "Day: Saturday | Opens: 10:00",
    ]
    assert result.blocks[-1].shown.lead == "Mill Lane\n"


def test_a_large_text_box_does_not_hide_the_columns_on_it():
    labels, texts = (
        [Box(70, 260, 290, 310), Box(456, 260, 670, 310)],
        [Box(68, 297, 437, 460), Box(457, 297, 876, 650)],
    )
    assert reading_order([Box(45, 160, 868, 612), *labels, *texts]) == [0, 1, 3, 2, 4]


def test_long_names_above_the_notes_stay_over_their_columns(chunks):
    names = "".join(f",Index of all prices in city number {n}" for n in range(40))
    notes = "".join(f"/{label}{f',{note}' * 40}" for label, note in [("Unit", "Index"), ("Kind", "Flow")])
    rows = "".join(f"/{year}" + "".join(f",{year}.{n:02}" for n in range(40)) for year in range(2000, 2006))
    lines = [line.split(" | ") for line in passage(chunks(names + notes + rows), "2004.33").splitlines()]
    row = next(cells for cells in lines if "2004.33" in cells)
    assert lines[0][row.index("2004.33")].endswith("number 33")


def test_hidden_cells_that_are_included_are_labelled_in_a_grid(read, saved):
    book = openpyxl.Workbook()
    for cells in ["Item", "Cost", "Price"], [None, "£", "£"], ["Lamp", 6, 10], ["Desk", 7, 20]:
        book.active.append(cells)
    book.active.column_dimensions["B"].hidden = book.active.row_dimensions[4].hidden = True
    assert whole(
        chunk(read(saved(book), "a.xlsx", include=("hidden",)).blocks, WordCounter())
    ).splitlines() == [
        "| Item | [Hidden column] Cost | Price |",
        "|  | [Hidden column] £ | £ |",
        "| Lamp | [Hidden column] 6 | 10 |",
        "| [Hidden row] Desk | 7 | 20 |",
    ]


def test_a_very_long_name_is_given_whole_only_once(chunks):
    found = chunks("Id," + "word " * 500 + "end,Fee" + "/T1,x,6" * 20, header=True)
    assert sum("word end" in each.text for each in found) == 1
