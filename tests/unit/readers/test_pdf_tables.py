import io
import re
import textwrap

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from dropdex.model.content.blocks import GAP
from dropdex.readers.formats.pdf import tables
from dropdex.readers.formats.pdf.tables import continuation

GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
STOCK = [["Part", "Leeds", "York"], ["Hex nut", "40", "7"], ["Wing bolt", "", "12"], ["Pin", "9", "3"]]
STOCK_ROWS = [
    "Part: Hex nut | Leeds: 40 | York: 7",
    "Part: Wing bolt | York: 12",
    "Part: Pin | Leeds: 9 | York: 3",
]
PROSE = (
    "The harbour opens at dawn and the first boats leave soon after, so that their catch reaches the "
    "market before the restaurants send their buyers down to the quay for the day, and the rest is sold "
    "to the people of the town."
)


def built(*flowables):
    SimpleDocTemplate(buffer := io.BytesIO()).build(list(flowables))
    return buffer.getvalue()


def right(x, y, text):
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        canvas.drawRightString(x, y, text)

    return draw


def rule(*ends):
    return lambda canvas: canvas.line(*ends)


def aligned(rows, edges=(330, 410, 490, 570), x=72, y=700):
    """Labels at `x`, and the other cells flush right at `edges`."""
    items = []
    for number, (label, *values) in enumerate(rows):
        items.append((x, y - 14 * number, label))
        items += [right(edge, y - 14 * number, value) for edge, value in zip(edges, values, strict=False)]
    return items


def column(text, x, y=700):
    return [(x, y - 12 * number, line) for number, line in enumerate(textwrap.wrap(text, 44))]


def rows_of(result):
    return [text for text, block in zip(result.texts, result.blocks, strict=True) if block.table]


def is_sure(result):
    return {not block.table.unsure for block in result.blocks if block.table} == {True}


def long_table(style, repeat, count=130):
    rows = [[f"Depot {number}", str(3 * number + 100), str(900 - number)] for number in range(count)]
    table = Table([["Depot", "In", "Out"], *rows], [120, 80, 80], style=style, repeatRows=repeat)
    return built(Paragraph("Pallets in March"), table)


def from_page(data, page):
    return list(readers.read(data, "a.pdf", ReaderSettings(), first_page=page).blocks)


@pytest.mark.parametrize("style", [GRID, []])
def test_an_empty_cell_does_not_shift_the_others(read, style):
    result = read(built(Table(STOCK, [90, 60, 60], style=style)), "a.pdf")
    assert (result.texts, is_sure(result)) == (STOCK_ROWS, True)


def test_wrapped_and_centred_cells_stay_whole(read):
    rows = [["Site", "Action"], ["North quay", PROSE], ["Cold store", "None"]]
    cells = [
        [Paragraph(text, ParagraphStyle("cell")) for text in (*row, "2" if at else "Hurt")]
        for at, row in enumerate(rows)
    ]
    table = Table(cells, [45, 200, 50], style=[*GRID, ("VALIGN", (0, 0), (-1, -1), "MIDDLE")])
    assert read(built(table), "a.pdf").texts[0] == f"Site: North quay | Action: {PROSE} | Hurt: 2"


def test_a_ruled_header_may_span_rows_and_columns(read):
    rows = [["Part", "Stock", ""], ["", "Leeds", "York"], *STOCK[1:]]
    table = Table(rows, style=[*GRID, ("SPAN", (1, 0), (2, 0)), ("SPAN", (0, 0), (0, 1))])
    assert read(built(table), "a.pdf").texts[0] == "Part: Hex nut | Stock Leeds: 40 | Stock York: 7"


def test_rows_without_rules_between_them_are_parted(read):
    style = [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (-1, -1), 1, "black")]
    table = Table(STOCK, style=[*style, ("LINEBELOW", (0, 0), (-1, 0), 1, "black")])
    assert read(built(table), "a.pdf").texts == STOCK_ROWS


def test_an_underlined_name_spans_the_columns_above_its_rule(read, pdf):
    rows = [
        ["", "2023", "2024", "2023", "2024"],
        ["Fish", "10", "11", "12", "13"],
        ["Salt", "5", "6", "7", "8"],
    ]
    upper = [(345, 716, "Sales"), rule(300, 712, 410, 712), (505, 716, "Costs"), rule(460, 712, 570, 712)]
    assert rows_of(read(pdf(upper + aligned(rows)), "a.pdf"))[0] == (
        "Fish | Sales 2023: 10 | Sales 2024: 11 | Costs 2023: 12 | Costs 2024: 13"
    )


def test_a_name_of_two_lines_belongs_to_one_column(read, pdf):
    rows = [
        ["", "", "Average"],
        ["Port", "Boats", "catch", "Days"],
        ["Hull", "10", "11", "5"],
        ["Deal", "5", "6", "7"],
    ]
    assert (
        read(pdf(aligned(rows)), "a.pdf").texts[0] == "Port: Hull | Boats: 10 | Average catch: 11 | Days: 5"
    )


@pytest.mark.parametrize("ruled", [False, True])
def test_names_may_be_turned_on_their_side(read, pdf, ruled):
    def names(canvas):
        canvas.saveState()
        canvas.rotate(90)
        canvas.drawString(700, -228, "Leeds")
        canvas.drawString(700, -258, "York")
        canvas.restoreState()

    grid = [lambda canvas: canvas.grid([68, 205, 235, 265], [740, 696, 682, 668, 654])] if ruled else []
    items = [*aligned([["Part"], *STOCK[1:]], (230, 260)), names, *grid]
    assert read(pdf(items), "a.pdf").texts == STOCK_ROWS


def test_lone_signs_join_their_figures(read, pdf):
    items = aligned([["", "2024", "Change"], ["Loss", "(5,053", "12.5"], ["Tax", "310", "4.0"]])
    items += [(270, 686, "$"), (333, 686, ")"), (422, 686, "%")]
    result = read(pdf(items), "a.pdf")
    assert (result.texts[0], is_sure(result)) == ("Loss | 2024: $(5,053) | Change: 12.5%", True)


def test_dot_leaders_are_left_out(read, pdf):
    rows = [STOCK[0], *([f"{label} {'.' * 60}", *values] for label, *values in STOCK[1:])]
    assert read(pdf(aligned(rows)), "a.pdf").texts == STOCK_ROWS


def test_a_wrapped_label_joins_its_figures(read, pdf):
    rows = [["", "2023", "2024"], ["Sales", "1", "2"], ["Cash at the end of"], ["the year", "30", "40"]]
    assert read(pdf(aligned(rows)), "a.pdf").texts[-1] == "Cash at the end of the year | 2023: 30 | 2024: 40"


def test_a_section_row_heads_the_rows_below_it(read, pdf):
    rows = [["", "2023", "2024"], ["Assets:"], ["Other", "10", "20"], ["Debts:"], ["Other", "30", "40"]]
    blocks = read(pdf(aligned(rows)), "a.pdf").blocks
    others = [block for block in blocks if block.values[0] == "Other"]
    assert [(block.topic, block.headings) for block in others] == [("Assets:", ()), ("Debts:", ())]
    assert [line.split() for line in others[1].shown.lead.splitlines()] == [
        ["2023", "2024"],
        [GAP],
        ["Debts:"],
    ]


def test_the_title_and_the_unit_head_every_row(read, pdf):
    items = [(72, 740, "Statement of income"), (72, 726, "(Dollars in millions)"), *aligned(STOCK)]
    rows = [block for block in read(pdf(items), "a.pdf").blocks if block.table]
    assert {(row.table.caption, row.table.unit) for row in rows} == {
        ("Statement of income", "Dollars in millions")
    }
    assert all(row.shown.lead.startswith("Statement of income\n(Dollars in millions)\n") for row in rows)


def test_a_unit_below_the_header_is_no_column_name(read, pdf):
    items = [*aligned([STOCK[0], [""], *STOCK[1:]]), (335, 686, "(in thousands)")]
    result = read(pdf(items), "a.pdf")
    assert (rows_of(result), result.blocks[-1].table.unit) == (STOCK_ROWS, "in thousands")
    assert "(in thousands)" in result.blocks[-1].shown.lead


def test_a_rule_drawn_column_by_column_does_not_narrow_a_spanning_name(read, pdf):
    rows = [["", *["In", "Out", "Net"] * 2], ["Fish", *"987654"], ["Salt", *"753197"]]
    edges = range(200, 401, 40)
    upper = [(207, 714, "First half year"), (322, 714, "Second half year")]
    upper += [rule(edge - 28, 711, edge + 8, 711) for edge in edges]
    [first, _] = [block for block in read(pdf(upper + aligned(rows, edges)), "a.pdf").blocks if block.table]
    assert first.table.columns[3:5] == ("First half year Net", "Second half year In")


def test_a_second_table_has_its_own_names(read, pdf):
    second = [["Boat", "Crew", "Nets"], ["Gull", "4", "2"], ["Tern", "6", "3"]]
    assert rows_of(read(pdf(aligned(STOCK + second)), "a.pdf"))[3] == "Boat: Gull | Crew: 4 | Nets: 2"


def test_groups_of_columns_that_repeat_are_not_for_sql(read, pdf):
    rows = [
        ["Age", "People"] * 2,
        ["One", "31", "Four", "47"],
        ["Two", "25", "Five", "12"],
        ["Three", "60", "Six", "9"],
    ]
    assert not is_sure(read(pdf(aligned(rows, (200, 330, 450))), "a.pdf"))


def test_a_table_keeps_its_place_in_one_of_two_columns(read, pdf):
    items = column(PROSE, 60) + column(PROSE, 60, 620) + [(320, 700, "These are in stock.")]
    items += [*aligned(STOCK, (450, 520), 320, 675), (320, 600, "More are on order.")]
    expected = [PROSE, PROSE, "These are in stock.", *STOCK_ROWS, "More are on order."]
    assert read(pdf(items), "a.pdf").texts == expected


def test_a_table_of_words_is_known_by_the_rule_under_its_header(read):
    rows = [
        ["Name", "Team", "Room"],
        ["Ann", "Sales", "East"],
        ["Bo", "Legal", "West"],
        ["Cy", "Sales", "Top"],
    ]
    table = Table(rows, [80] * 3, style=[("LINEBELOW", (0, 0), (-1, 0), 1, "black")])
    assert read(built(table), "a.pdf").texts[0] == "Name: Ann | Team: Sales | Room: East"


@pytest.mark.parametrize("style", [GRID, []])
@pytest.mark.parametrize("repeat", [0, 1])
def test_a_table_keeps_its_names_and_title_over_pages(read, style, repeat):
    rows = [block for block in read(long_table(style, repeat), "a.pdf").blocks if block.table]
    assert (len(rows), rows[-1].page) == (130, 4)
    assert {(row.table.columns, row.table.caption, row.table.unsure) for row in rows} == {
        (("Depot", "In", "Out"), "Pallets in March", False)
    }
    assert [row.table.continues for row in rows] == [row.page > 1 for row in rows]
    assert all(
        re.search(r"(?s)^Pallets in March\n.*Depot +In +Out\n", row.shown.lead)
        for row in rows[1:]
        if not row.shown.begins
    )


def test_rows_under_a_header_of_an_earlier_page_say_so(read):
    first = next(block for block in read(long_table([], 0), "a.pdf").blocks if block.page == 3)
    _, names, mark, row = (first.shown.lead + first.shown.text).splitlines()
    assert (mark, names.index("Out")) == ("[… continued from page 1]", row.index(first.values[2]))


@pytest.mark.parametrize("repeat", [0, 1])
def test_a_read_that_resumes_inside_a_table_gives_the_same_blocks(repeat):
    data = long_table(GRID, repeat)
    whole = from_page(data, 1)
    for page in (4, 2, 3):
        continuation._reached.clear()
        assert from_page(data, page) == [block for block in whole if block.page >= page]


def test_jobs_of_one_page_each_do_not_read_back_to_the_beginning(monkeypatch):
    data, found, pages = long_table([], 0, 38 * 12), [], []
    build = tables.Page.__init__
    monkeypatch.setattr(
        tables.Page, "__init__", lambda self, *given: pages.append(given[0]) or build(self, *given)
    )
    continuation._reached.clear()
    for page in range(1, 14):
        document = readers.read(data, "a.pdf", ReaderSettings(), first_page=page)
        document.last_page = page
        found += [block for block in document.blocks if block.table]
    assert [(row.values[0], row.table.columns[0]) for row in found] == [
        (f"Depot {n}", "Depot") for n in range(38 * 12)
    ]
    assert len(pages) <= 2 * 13


@pytest.mark.parametrize(("y", "continues"), [(700, False), (120, True)])
def test_a_table_goes_on_over_a_page_only_from_its_foot(read, pdf, y, continues):
    more = [["Rivet", "10", "20"], ["Nail", "30", "40"]]
    last = read(pdf(aligned(STOCK, y=y), aligned(more)), "a.pdf").blocks[-1]
    assert ("Leeds" in last.shown.lead, bool(last.table and last.table.continues)) == (continues, continues)


def test_a_table_that_may_go_on_in_other_columns_is_not_for_sql(read, pdf):
    more = [["Rivet", "10", "20"], ["Nail", "30", "40"]]
    result = read(pdf(aligned(STOCK, y=120), aligned(more, (200, 260))), "a.pdf")
    later = [block for block in result.blocks if block.page == 2]
    assert later[0].table.continues and later[0].table.unsure
    assert not any("Leeds" in block.shown.lead for block in later)


def test_figures_without_a_header_get_no_names_and_no_warning(read, pdf):
    rows = [[name, "31", "47"] for name in ("Hull", "Deal", "Looe", "Rye")]
    result = read(pdf(aligned(rows)), "a.pdf")
    assert (result.texts, result.warnings) == ([" ".join(row) for row in rows], [])


def test_rows_whose_columns_are_unclear_keep_their_header_and_are_not_for_sql(read, pdf):
    items = [(72, 700, "Port"), (200, 700, "Boats and crews")]
    for number, name in enumerate(("Hull", "Deal", "Looe", "Rye")):
        y, shift = 686 - 14 * number, 14 * number
        items += [(72, y, name), (200 + shift, y, "1,310"), (240 + shift, y, "4,700")]
    result = read(pdf(items), "a.pdf")
    assert result.blocks[-1].shown.lead.split() == ["Port", "Boats", "and", "crews", GAP]
    assert not is_sure(result)


@pytest.mark.parametrize("style", [GRID, []])
@pytest.mark.parametrize(
    "last",
    [["", "Total with tax", "74"], ["Holiday", "Earned", "Left"], ["Clip", "12 14", "3"]],
    ids=["a label among figures", "another header", "two figures in a cell"],
)
def test_an_irregular_table_is_not_for_sql(read, style, last):
    rows = [*STOCK, ["Nail", "8", "1"], last, ["Tack", "5", "6"]]
    result = read(built(Table(rows, [90, 90, 60], style=style)), "a.pdf")
    assert not any(
        block.table and not block.table.unsure and block.values[:2] == tuple(last[:2])
        for block in result.blocks
    )


def test_an_invoice_with_its_sums_below_its_items_is_not_for_sql(read):
    rows = [
        ["Item", "Price", "Total"],
        ["Lamp", "5", "10"],
        ["Desk", "7", "7"],
        ["Tax", "", "3"],
        ["Due", "", "20"],
    ]
    assert not is_sure(read(built(Table(rows, style=GRID)), "a.pdf"))


@pytest.mark.parametrize(
    "rows",
    [
        [["Chapter", "Page"], ["Tides", "1"], ["Boats", "4"], ["Nets", "9"], ["Markets", "12"]],
        [["Invoice:", "No"], ["Order:", "4711"], ["Customer:", "93"]],
        [["Bronze", "Silver", "Gold"], ["By mail", "By phone", "On site"], ["Weekly", "Daily", "Hourly"]],
    ],
    ids=["contents", "labels and values", "text side by side"],
)
def test_other_text_that_lines_up_is_no_table(read, pdf, rows):
    result = read(pdf(aligned(rows)), "a.pdf")
    assert (rows_of(result), result.warnings) == ([], [])


@pytest.mark.parametrize("below", [True, False])
def test_a_caption_belongs_to_the_nearer_table(read, below):
    flowables = []
    for caption in ("Table 1: Stock in May", "Table 2: Stock in June"):
        parts = [Paragraph(caption), Spacer(1, 4), Table(STOCK, [150] * 3, style=GRID)]
        flowables += [*(reversed(parts) if below else parts), Spacer(1, 20)]
    rows = [block for block in read(built(*flowables), "a.pdf").blocks if block.table]
    assert [row.table.caption for row in rows] == ["Table 1: Stock in May"] * 3 + [
        "Table 2: Stock in June"
    ] * 3
    assert "May" not in rows[-1].shown.lead


def test_a_label_and_a_group_name_above_a_full_rule_belong_to_the_header(read, pdf):
    rows = [["Region", "2022", "2021", "Rate", "Real"]]
    rows += [[name, "12,516", "12,163", "2.9", "2.7"] for name in ("North", "South", "World")]
    upper = [(72, 716, "Full Year"), (485, 716, "Change"), rule(70, 712, 572, 712)]
    result = read(pdf([*upper, *aligned(rows, edges=(330, 410, 490, 570))]), "a.pdf")
    assert rows_of(result)[0].startswith(
        "Full Year Region: North | 2022: 12,516 | 2021: 12,163 | Change Rate"
    )


def test_a_second_table_in_the_same_frame_is_read_under_its_own_header(read):
    upper = [["Result", "", "2025", "2026"], ["Sales", "", "14,544", "14,694"], ["Rating", "", "AA", "A"]]
    upper += [["Income", "", "805", "1,048"]]
    lower = [
        ["Adjusted", "Before", "After", "Change"],
        ["EBIT", "1,701", "1,608", "(5)"],
        ["EPS", "80", "73", "(9)"],
    ]
    result = read(built(Table(upper + lower, style=GRID)), "a.pdf")
    assert result.blocks[-1].shown.lead.splitlines()[-2].split() == lower[0]
    assert not is_sure(result)


@pytest.mark.parametrize(
    "beside",
    [
        [(420, 700, "Share"), (420, 686, "40% Fixed"), (420, 672, "35% Shares"), (420, 658, "25% Cash")],
        [(10, 693, "1 Low St"), (10, 679, "Hull")],
    ],
    ids=["a legend", "an address"],
)
def test_a_table_with_other_text_among_its_rows_is_not_for_sql(read, pdf, beside):
    rows = [["", "Leeds", "York"], ["Hex nut", "40", "7"], ["Wing bolt", "5", "12"], ["Pin", "9", "3"]]
    blocks = read(pdf([*aligned(rows, (300, 370), x=130), *beside]), "a.pdf").blocks
    sure = " ".join(" ".join(block.values) for block in blocks if block.table and not block.table.unsure)
    assert not any(text in sure for _, _, text in beside)


@pytest.mark.parametrize(
    "top", [["Currency:", "EUR", "Net"], ["ID 12345678", "Payroll", "Net"], ["• Sort code", "Count", "Net"]]
)
def test_fields_above_a_list_are_no_column_names_for_sql(read, top):
    assert is_sure(read(built(Table(STOCK, style=GRID)), "a.pdf"))
    assert not is_sure(read(built(Table([top, *STOCK[1:]], style=GRID)), "a.pdf"))


def test_a_header_that_took_in_the_first_row_is_not_for_sql(read):
    top = ["Item\nNail", "Count\n60", "Price"]
    assert not is_sure(read(built(Table([top, *STOCK[1:]], style=GRID)), "a.pdf"))


def test_sums_below_a_table_are_not_its_rows(read):
    rows = [["Tax", "Base", "Rate", "Amount"], ["VAT", "380", "19", "72"], ["Net", "", "", "380"]]
    rows += [["Paid", "", "", ""], ["Due", "", "", "380"]]
    assert not is_sure(read(built(Table(rows, style=GRID)), "a.pdf"))


def test_a_label_between_two_rows_is_given_to_neither_in_sql(read, pdf):
    rows = [
        ["Symbol", "Typ", "Max"],
        ["IDSS", "5", "100"],
        ["", "2.8", "4.5"],
        ["", "2.0", "3.0"],
        ["RDS", "30", "39"],
    ]
    assert not is_sure(read(pdf([*aligned(rows, y=700), (72, 665, "VGS")]), "a.pdf"))


def test_an_amount_on_a_line_below_its_item_is_not_a_row_of_its_own(read):
    rows = [
        ["Item", "Count", "Net"],
        ["Paper", "20", ""],
        ["", "", "198.00"],
        ["Yoghurt", "50", ""],
        ["", "", "275.00"],
    ]
    assert not is_sure(read(built(Table(rows, style=GRID)), "a.pdf"))


def test_details_below_each_item_are_not_summed_as_rows_without_figures(read):
    rows = [line for row in STOCK[1:] for line in (row, ["Zinc-plated", "", ""], ["Boxed", "", ""])]
    assert not is_sure(read(built(Table([STOCK[0], *rows], style=GRID)), "a.pdf"))


def test_a_value_that_is_merged_across_columns_is_not_for_sql(read):
    table = Table([*STOCK, ["Nail", "60", ""]], style=[*GRID, ("SPAN", (1, 4), (2, 4))])
    assert not is_sure(read(built(table), "a.pdf"))


def test_rows_under_a_heading_of_their_own_do_not_go_on_from_the_page_before(read, pdf):
    more = [
        (72, 750, "Spare parts", 18),
        (72, 725, "These are kept in the shed."),
        *aligned([["Rivet", "10", "20"], ["Nail", "30", "40"]]),
    ]
    assert "Leeds" not in read(pdf(aligned(STOCK, y=120), more), "a.pdf").blocks[-1].shown.lead


def test_two_names_side_by_side_above_one_column_keep_the_table_from_sql(read, pdf):
    def table(names):
        cells = [(x, 700, name) for x, name in names]
        for n, text in enumerate(["Payment to the water company", "Rent for the month of March", "Fee"], 1):
            cells += (
                (72, 700 - 14 * n, text),
                right(400, 700 - 14 * n, f"{n}0.00"),
                right(480, 700 - 14 * n, "5.00"),
            )
        return read(pdf([*cells, right(400, 700, "Paid"), right(480, 700, "Tax")]), "a.pdf")

    assert is_sure(table([(72, "Description")])) and not is_sure(table([(72, "Check"), (140, "Description")]))


def test_a_field_above_a_table_is_no_part_of_its_caption(read, pdf):
    result = read(pdf([(72, 740, "Customer: 2041"), (72, 720, "Parts in stock"), *aligned(STOCK)]), "a.pdf")
    assert {block.table.caption for block in result.blocks if block.table} == {"Parts in stock"}


@pytest.mark.parametrize(
    "rows",
    [
        [["Flammability", "UL 94V-O"], ["Rated current", "3.5"], ["Voltage", "250"], ["Cycles", "500"]],
        [["Telephone", "Other", "Fax"], ["By mail? Yes___", "", "No___"], ["Language?", "", "Help? Yes___"]],
    ],
    ids=["a list of values", "a form"],
)
def test_a_first_row_that_only_its_place_makes_a_header_keeps_the_table_from_sql(read, rows):
    heads = {block.table for block in read(built(Table(rows, style=GRID)), "a.pdf").blocks if block.table}
    assert heads and all(head.unsure or rows[0][0] not in head.columns for head in heads)


def test_the_scales_of_charts_are_no_table_for_sql(read, pdf):
    ticks = {"Light": "1.6", "Toy": "1.4", "Radio": "1.2", "Clock": "1.0"}
    rows = [["", "Lamp", "Remote"], *([name, tick, tick] for name, tick in ticks.items())]
    rows += [["Volts", "7", ""], ["Hours", "9", ""], ["Days", "3", "4"]]
    assert not is_sure(read(pdf(aligned(rows)), "a.pdf"))
    assert is_sure(read(pdf(aligned(rows[:5])), "a.pdf"))


def test_pairs_of_labels_and_values_in_four_columns_are_not_for_sql(read):
    rows = [["Staff code", "MJRGFF", "Gender", "Male"], ["Joined", "May", "Account", "123456"]]
    rows += [["Grade", "B", "Days", "22"], ["Site", "Hull", "Team", "Sales"], ["Desk", "C", "Leave", "4"]]
    assert not is_sure(read(built(Table(rows, style=GRID)), "a.pdf"))


def test_a_table_of_words_whose_last_row_on_the_next_page_is_not_joined_is_not_for_sql(read, pdf):
    def row(y, *cells):
        return [(x, y, cell) for x, cell in zip((72, 250, 420), cells, strict=True)]

    lines = [rule(60, 152 - 20 * n, 520, 152 - 20 * n) for n in range(6)] + [
        rule(x, 52, x, 152) for x in (60, 240, 410, 520)
    ]
    first = [*lines, *row(138, "Name", "Address", "Description")]
    first += [
        item for n in range(4) for item in row(118 - 20 * n, f"Minutes {'ABCD'[n]}", "Web site", "Free")
    ]
    assert is_sure(read(pdf(first), "a.pdf"))
    assert not is_sure(read(pdf(first, row(740, "Agreements", "Office", "Postage")), "a.pdf"))
