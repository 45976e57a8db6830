import io
import textwrap

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from dropdex import readers
from dropdex.config.settings import ReaderSettings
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


def long_table(style, repeat, above=None):
    rows = [[f"Depot {number}", str(3 * number + 100), str(900 - number)] for number in range(130)]
    table = Table([["Depot", "In", "Out"], *rows], [120, 80, 80], style=style, repeatRows=repeat)
    return built(*(above or [Paragraph("Pallets in March")]), table)


def from_page(data, page):
    return list(readers.read(data, "a.pdf", ReaderSettings(), first_page=page).blocks)


@pytest.mark.parametrize("style", [GRID, []])
def test_an_empty_cell_does_not_shift_the_others(read, style):
    assert read(built(Table(STOCK, [90, 60, 60], style=style)), "a.pdf").texts == STOCK_ROWS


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
    assert read(pdf(items), "a.pdf").texts[0] == "Loss | 2024: $(5,053) | Change: 12.5%"


def test_dot_leaders_are_left_out(read, pdf):
    rows = [STOCK[0], *([f"{label} {'.' * 60}", *values] for label, *values in STOCK[1:])]
    assert read(pdf(aligned(rows)), "a.pdf").texts == STOCK_ROWS


def test_a_wrapped_label_joins_its_figures(read, pdf):
    rows = [["", "2023", "2024"], ["Sales", "1", "2"], ["Cash at the end of"], ["the year", "30", "40"]]
    assert read(pdf(aligned(rows)), "a.pdf").texts[-1] == "Cash at the end of the year | 2023: 30 | 2024: 40"


def test_a_section_row_heads_the_rows_below_it(read, pdf):
    rows = [["", "2023", "2024"], ["Assets:"], ["Other", "10", "20"], ["Debts:"], ["Other", "30", "40"]]
    blocks = read(pdf(aligned(rows)), "a.pdf").blocks
    assert [block.headings for block in blocks if block.values[0] == "Other"] == [("Assets",), ("Debts",)]


def test_the_title_and_the_unit_head_every_row(read, pdf):
    items = [(72, 740, "Statement of income"), (72, 726, "(Dollars in millions)"), *aligned(STOCK)]
    headings = {block.headings for block in read(pdf(items), "a.pdf").blocks if block.table}
    assert headings == {("Statement of income", "(Dollars in millions)")}


def test_a_unit_below_the_header_is_no_column_name(read, pdf):
    items = [*aligned([STOCK[0], [""], *STOCK[1:]]), (335, 686, "(in thousands)")]
    result = read(pdf(items), "a.pdf")
    assert (rows_of(result), result.blocks[-1].headings) == (STOCK_ROWS, ("(in thousands)",))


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


def test_groups_of_columns_that_repeat_are_rows_of_their_own(read, pdf):
    rows = [
        ["Age", "People"] * 2,
        ["One", "31", "Four", "47"],
        ["Two", "25", "Five", "12"],
        ["Three", "60", "Six", "9"],
    ]
    texts = read(pdf(aligned(rows, (200, 330, 450))), "a.pdf").texts
    assert texts[2:4] == ["Age: Three | People: 60", "Age: Four | People: 47"]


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
    assert {(row.table.columns, row.headings) for row in rows} == {
        (("Depot", "In", "Out"), ("Pallets in March",))
    }


@pytest.mark.parametrize("style", [GRID, []])
def test_a_table_keeps_the_heading_of_its_first_page(style):
    heading = Paragraph("Pallets in March", ParagraphStyle("large", fontSize=18, leading=30))
    data = long_table(style, 0, [heading, Paragraph(PROSE)])
    whole = from_page(data, 1)
    assert {(block.page, block.headings) for block in whole if block.table} == {
        (page, ("Pallets in March",)) for page in (1, 2, 3, 4)
    }
    assert from_page(data, 3) == [block for block in whole if block.page >= 3]


@pytest.mark.parametrize("limit", [1, 200])
@pytest.mark.parametrize("repeat", [0, 1])
def test_a_read_that_resumes_inside_a_table_gives_the_same_blocks(monkeypatch, limit, repeat):
    monkeypatch.setattr(continuation, "MAX_PAGES", limit)
    data = long_table(GRID, repeat)
    whole = from_page(data, 1)
    for page in (2, 3, 4):
        assert from_page(data, page) == [block for block in whole if block.page >= page]


def test_figures_without_a_header_get_no_names_and_a_warning(read, pdf):
    rows = [[name, "31", "47"] for name in ("Hull", "Deal", "Looe", "Rye")]
    result = read(pdf(aligned(rows)), "a.pdf")
    assert result.texts == [" ".join(row) for row in rows]
    assert [(notice.problem.code, notice.page) for notice in result.document.notices] == [
        ("unclear_table", 1)
    ]


def test_rows_whose_columns_are_unclear_keep_the_header_line(read, pdf):
    items = [(72, 700, "Port"), (200, 700, "Boats and crews")]
    for number, name in enumerate(("Hull", "Deal", "Looe", "Rye")):
        y, shift = 686 - 14 * number, 14 * number
        items += [(72, y, name), (200 + shift, y, "1,310"), (240 + shift, y, "4,700")]
    result = read(pdf(items), "a.pdf")
    assert {block.topic for block in result.blocks} == {"Port Boats and crews"}
    assert result.warnings == ["unclear_table"]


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
    headings = [block.headings for block in read(built(*flowables), "a.pdf").blocks if block.table]
    assert headings == [("Table 1: Stock in May",)] * 3 + [("Table 2: Stock in June",)] * 3


def test_a_label_and_a_group_name_above_a_full_rule_belong_to_the_header(read, pdf):
    rows = [["Region", "2022", "2021", "Rate", "Real"]]
    rows += [[name, "12,516", "12,163", "2.9", "2.7"] for name in ("North", "South", "World")]
    upper = [(72, 716, "Full Year"), (485, 716, "Change"), rule(70, 712, 572, 712)]
    result = read(pdf([*upper, *aligned(rows, edges=(330, 410, 490, 570))]), "a.pdf")
    assert rows_of(result)[0].startswith(
        "Full Year Region: North | 2022: 12,516 | 2021: 12,163 | Change Rate"
    )


def test_a_header_that_names_new_columns_begins_another_table_in_the_same_frame(read):
    upper = [["Result", "", "2025", "2026"], ["Sales", "", "14,544", "14,694"], ["Rating", "", "AA", "A"]]
    upper += [["Income", "", "805", "1,048"]]
    lower = [
        ["Adjusted", "Before", "After", "Change"],
        ["EBIT", "1,701", "1,608", "(5)"],
        ["EPS", "80", "73", "(9)"],
    ]
    assert rows_of(read(built(Table(upper + lower, style=GRID)), "a.pdf"))[2:] == [
        "Result: Income | 2025: 805 | 2026: 1,048",
        "Adjusted: EBIT | Before: 1,701 | After: 1,608 | Change: (5)",
        "Adjusted: EPS | Before: 80 | After: 73 | Change: (9)",
    ]
