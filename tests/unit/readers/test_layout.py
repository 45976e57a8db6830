"""Tables and forms are shown as they are laid out, and prose stays prose."""

import random

import pytest

from dropdex.errors import UsageError
from dropdex.model.content.blocks import GAP
from dropdex.readers.formats.pdf.tables.page import find_tables
from dropdex.readers.layout import Piece, arrange
from dropdex.readers.layout.pieces import tidy
from tests.integration.judging import has
from tests.unit.readers.test_pdf_tables import PROSE, STOCK, aligned, column, right, rule
from tests.unit.search.indexed_project import IndexedProject, embed

TOKEN = "ghp_" + "k3Jx9QwLm2Zt7RbN5vHc8YdF1sPa6UeG4oTi"


def centred(x, y, text):
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        canvas.drawCentredString(x, y, text)

    return draw


@pytest.mark.parametrize("seed", range(25))
def test_each_value_stands_under_its_own_name_and_no_other(read, pdf, seed):
    chance, items, cells = random.Random(seed), [], []
    names = chance.sample(["Rate", "Hours worked", "Tax", "Year to date", "Net", "Paid in", "Unit price"], 5)
    for at, name in enumerate(names):
        x, draw = chance.choice([(170, lambda *item: item), (205, centred), (240, right)])
        items.append(draw(x + 80 * at, 700, name))
        for row in range(8):
            if chance.random() < 0.6:
                value = chance.choice(
                    [f"{at}{row}.{chance.randrange(100):02}", f"{at + 1},{row}00", f"Wide {at}{row}"]
                )
                items.append(draw(x + 80 * at, 685 - 14 * row, value))
                cells.append((name, value))
    items += [
        (40, 685 - 14 * row, chance.choice(["Fee", "lilli tilt fill it till", "WWW MMM"])) for row in range(8)
    ]
    chance.shuffle(items)
    lines = read(pdf(items), "a.pdf").shown.splitlines()
    for name, value in cells:
        passage = "\n".join([lines[0], next(line for line in lines if value in line)])
        assert [other for other in names if has(passage, f"{other}: {value}")] == [name]


def test_names_that_run_into_each_other_are_parted(read, pdf):
    items = [(72, 700, "Item"), (300, 700, "VAT Price with VAT")]
    for y in (686, 672):
        items += [(72, y, "Lamp"), right(320, y, "20%"), right(388, y, "36.00")]
    assert "VAT  Price with VAT" in read(pdf(items), "a.pdf").shown


def test_a_centred_name_and_its_figures_meet_between_their_rules(read, pdf):
    items = [(72, 700, "Item"), centred(350, 700, "Qty"), (72, 686, "Lamp"), right(495, 686, "2")]
    items += [(72, 672, "Desk"), right(495, 672, "1"), *(rule(x, 712, x, 668) for x in (68, 200, 500))]
    assert has(read(pdf(items), "a.pdf").shown, "Qty: 2")


def test_labels_and_values_that_are_drawn_apart_stay_on_one_line(read, pdf):
    labels = [(72, 700 - 20 * at, text) for at, text in enumerate(["Name", "Town", "Team", "Grade"])]
    values = [(200, 702 - 20 * at, text) for at, text in enumerate(["Ann", "York", "Sales", "Senior"])]
    lines = read(pdf(labels + values), "a.pdf").shown.splitlines()
    assert [line.split() for line in lines[1::2]] == [["Town", "York"], ["Grade", "Senior"]]


def test_prose_above_and_below_a_table_stays_prose(read, pdf):
    blocks = read(pdf([*column(PROSE, 72, 780), *aligned(STOCK), *column(PROSE, 72, 620)]), "a.pdf").blocks
    assert [block.text for block in blocks if not block.shown] == [PROSE, PROSE]


@pytest.mark.parametrize("number", ["•", "(iv)", "12.3.1", "Section 4"])
def test_a_number_before_a_paragraph_makes_no_table(read, pdf, number):
    items = [item for y in (700, 620) for item in [(40, y, number), *column(PROSE, 130, y)]]
    assert read(pdf(items), "a.pdf").texts == [f"{number} {PROSE}"] * 2


def test_a_row_of_words_among_figures_does_not_displace_the_header(read, pdf):
    rows = [*STOCK, ["Washer", "Unlimited", "Unknown"], ["Rivet", "1", "2"], ["Nail", "3", "4"]]
    assert "Leeds" in read(pdf(aligned(rows)), "a.pdf").blocks[-1].shown.lead


def test_a_filled_field_stands_beside_its_printed_label(read, pdf):
    def fields(canvas):
        canvas.acroForm.textfield(name="f1_07", value="1,250", x=300, y=696, width=90, height=14)
        canvas.acroForm.textfield(name="db_password", value="q8Zr4vNw2Lp9", x=300, y=676, width=90, height=14)
        canvas.acroForm.checkbox(name="c1", checked=False, x=72, y=657, size=10)
        canvas.acroForm.checkbox(name="c2", checked=True, x=200, y=657, size=10)

    labels = [(72, 700, "Wages and tips"), (72, 680, "Login"), (86, 659, "Single"), (214, 659, "Married")]
    shown = " ".join(read(pdf([*labels, fields]), "a.pdf").shown.split())
    assert "Wages and tips 1,250" in shown and "☐ Single ☒ Married" in shown and "q8Zr4vNw" not in shown


@pytest.mark.parametrize(
    "rows",
    [
        [
            ["Login", "Port", "Password"],
            ["Mail", "25", "q8Zr4vNw2Lp9"],
            ["Web", "80", "C0rrect-h0rse9"],
            ["Db", "54", "x7Kq!pL2wz"],
        ],
        [["db_password =", "q8Zr4vNw2Lp9"], *[["Site", "Mail"]] * 12],
        [["Token", "", TOKEN], *[["Site", "25", "Mail"]] * 12],
    ],
    ids=["under its column's name", "beside its label", "by its pattern"],
)
def test_a_secret_is_masked_in_the_lines_and_in_what_heads_them(read, pdf, rows):
    blocks = read(pdf(aligned(rows, (250, 560))), "a.pdf").blocks
    everything = repr(blocks)
    assert "[secret]" in blocks[0].shown.text and not any(
        s in everything for s in ("q8Zr4vNw", "C0rrect", TOKEN[4:])
    )


@pytest.fixture
def project(tmp_path, pdf):
    project = IndexedProject(tmp_path, lambda _: embed("any"))
    rows = [["Depot", "In", "Out"], *([f"Depot {chr(97 + n % 26) * 3}{n}", f"{n}00", "7"] for n in range(44))]
    project.put_file("a.pdf", pdf([(72, 730, "Pallets (in thousands)"), *aligned(rows)]))
    return project


def test_a_hit_has_the_whole_table_if_it_fits_with_spaces_counted_once(project):
    [hit] = project.hits("ooo40", budget=1_000)
    assert (hit.text.count("Depot"), hit.laid_out, GAP in hit.text, len(hit.text) > 1_000) == (
        45,
        True,
        False,
        True,
    )


def test_a_hit_in_a_table_that_does_not_fit_has_its_title_its_header_and_a_gap(project):
    hit = project.hits("ooo40", budget=300)[0]
    title, names, gap, *_ = hit.text.splitlines()
    assert (title, names.split(), gap) == ("Pallets (in thousands)", ["Depot", "In", "Out"], GAP)
    assert has(hit.text, "In: 4000")


def test_reading_on_in_a_table_gives_its_header_again_and_each_row_once(project):
    texts, start = [], 0
    while start is not None:
        reading = project.view.read("a.pdf", start=start, budget=400)
        texts, start = [*texts, "\n".join(passage.text for passage in reading.passages)], reading.next
    assert len(texts) > 1 and all("Out" in text for text in texts)
    assert [sum(text.count(f" {n}00 ") for text in texts) for n in range(44)] == [1] * 44


def test_rows_below_a_heading_keep_the_names_above_it(read, pdf):
    items = [
        *aligned(STOCK),
        (72, 630, "Spare parts", 16),
        *aligned([["Rivet", "1", "2"], ["Nail", "3", "4"]], y=610),
    ]
    *_, first, last = (block.shown for block in read(pdf(items), "a.pdf").blocks)
    assert has(first.lead + first.text, "York: 2") and has(last.lead + last.text, "York: 4")
    assert GAP in last.lead


def test_sideways_names_stand_above_columns_of_words(read, pdf):
    def names(canvas):
        canvas.rotate(90)
        canvas.drawString(700, -228, "Leeds")
        canvas.drawString(700, -288, "York")

    rows = [["Ann", "yes", "no"], ["Bob", "no", "yes"], ["Cy", "maybe", "no"]]
    assert has(read(pdf([*aligned(rows, (230, 290), y=686), names]), "a.pdf").shown, "Leeds: maybe")


@pytest.mark.slow
def test_the_sum_of_a_table_of_240_pages_has_every_row(tmp_path, pdf):
    pages = [
        aligned([[f"Part {3 * page + row}", "2", f"{page}.50"] for row in range(3)], y=110)
        for page in range(240)
    ]
    pages[0] = [*aligned([["Item", "Count", "Price"]], y=124), *pages[0]]
    project = IndexedProject(tmp_path, lambda _: embed("any"))
    project.put_file("a.pdf", pdf(*pages))
    result = project.view.query("a.pdf", 'SELECT count(*), sum("Price") FROM t1')
    assert result.rows == [[720, 3 * (sum(range(240)) + 120)]]


def test_columns_of_justified_lines_with_wide_spaces_stay_in_reading_order(read, pdf):
    items = []
    for x, side, step in ((60, "Left", 14), (320, "Right", 17)):
        for row in range(15):
            y = 700 - step * row - x / 100
            items += [(x, y, f"{side} Column Line Number {row:02}"), (x + 160, y, "Stretched")]
    text = read(pdf(items), "a.pdf").shown
    assert text.index("Left Column Line Number 14") < text.index("Right Column Line Number 00")


def test_a_block_of_totals_with_names_of_its_own_is_not_shown_under_those_of_the_items(read, pdf):
    rows = {
        700: ("Item", "Currency", "Amount", "Charges"),
        686: ("Brokerage", "CAD", "35.00", "35.00"),
        500: ("Total before tax", "", "35.00", "35.00"),
        486: ("Details", "Rate", "Base", "Tax"),
        472: ("HST13", "13%", "35.00", "4.55"),
    }
    items = [(72 + 120 * at, y, text) for y, row in rows.items() for at, text in enumerate(row) if text]
    assert read(pdf(items), "a.pdf").shown.count("Charges") == 1


def test_the_sign_of_an_empty_field_does_not_take_a_figure_from_another_column(read, pdf):
    items = [(72, 700, "Cover"), (200, 700, "Limit"), right(540, 700, "Premium")]
    items += [(72, 686, "Fire"), (200, 686, "$5,000"), (72, 672, "Benefits"), (200, 672, "$")]
    shown = read(pdf([*items, right(540, 672, "12.00")]), "a.pdf").shown
    assert has(shown, "Premium: 12.00") and "$12.00" not in shown


def test_panels_whose_lines_have_no_common_baseline_are_laid_out(read, pdf):
    items = [(72, 700 - 12 * at, text) for at, text in enumerate(["Account number:", "2966", "Bill to:"])]
    items += [(330, 706 - 12 * at, text) for at, text in enumerate(["Questions?", "Call us", "555 0100"])]
    lines = read(pdf(items), "a.pdf").shown.splitlines()
    assert [line.strip() for line in lines if line.startswith("   ")] == ["Questions?", "Call us", "555 0100"]


def test_two_lists_side_by_side_are_read_one_after_the_other_however_they_are_drawn(read, pdf):
    items = []
    for x, side, size in ((60, "Left", 3), (320, "Right", 4)):
        y = 700
        items.append((x, y + 14, f"{side} title"))
        for number in range(5):
            items += [(x + 14, y, "•"), (x + 24, y, f"{side} item number {number} begins here")]
            items += [(x + 24, y - 12 * n, f"and goes on in {side.lower()} line {n}") for n in range(1, size)]
            y -= 12 * size + 9
    text = read(pdf(sorted(items, key=lambda item: -item[1])), "a.pdf").shown
    assert text.index("Left item number 4") < text.index("Right title") < text.index("Right item number 0")
    assert "• Right item number 2 begins here and goes on in right line 1 and goes on in right line 2" in text


def test_each_column_keeps_its_title_above_a_picture(read, pdf):
    items = [(x, 700, f"Model {x}", 12) for x in (60, 320)]
    for x in (60, 320):
        items += [(x, 560 - 12 * n - x / 100, f"the controller {x} has feature number {n}") for n in range(4)]
    text = read(pdf(items), "a.pdf").shown
    assert text.index("60 has feature number 3") < text.index("Model 320") < text.index("320 has feature")


def test_a_tick_stays_under_its_name_where_a_wide_amount_spans_the_columns(read, pdf):
    items = [(72, 728, "Limit"), (250, 728, "$"), right(340, 728, "17,438,400"), (72, 700, "Cover")]
    items += [(255, 700, "YES"), (290, 700, "NO"), (320, 700, "N/A")]
    items += [(72, 686, "Terrorism"), (260, 686, "X"), (72, 672, "Flood"), (294, 672, "X")]
    names, terrorism, flood = read(pdf(items), "a.pdf").shown.splitlines()[-3:]
    assert names[terrorism.index("X")] in "YES" and names[flood.index("X") - 1 :][:3].strip() == "NO"


def invoice_page(first, header=True):
    """With so many lines above and below its rows that the table does not reach the page's edges."""
    rows = [[f"Part {first + row}", "2", f"{first + row}.50"] for row in range(4)]
    head = [(72, 760 - 14 * at, f"Acme Ltd, letterhead line {word}") for at, word in enumerate("abcdef")]
    foot = [
        (72, 130 - 12 * at, f"Registered office and bank, line {word}") for at, word in enumerate("abcdef")
    ]
    return [*head, *aligned([["Item", "Count", "Price"]] * header + rows, y=330), *foot]


@pytest.fixture
def invoices(tmp_path, pdf):
    project = IndexedProject(tmp_path, lambda _: embed("any"))

    def query(pages, table="t1"):
        project.put_file("a.pdf", pdf(*pages))
        return project.view.query("a.pdf", f'SELECT sum("Price") FROM "{table}"').rows

    return query


def test_a_sum_over_one_of_two_pages_with_the_same_columns_is_refused(invoices):
    pages = [invoice_page(1), invoice_page(5)]
    with pytest.raises(UsageError, match="may go on, with the same columns, in t2 on page 2"):
        invoices(pages)
    assert invoices(pages, "a.pdf#t1,t2") == [[40]] and invoices(pages, "t1:alone") == [[12]]


def test_a_last_row_that_is_alone_on_its_page_is_not_left_out_of_a_sum(invoices):
    first = aligned([["Room", "Price"], *[["Suite", "$2500"]] * 4], y=140)
    last = [(72, 740, "Suite", 14), (291, 740, "$2500", 14)]
    with pytest.raises(UsageError, match="could not be told for sure"):
        invoices([first, last])


def test_a_table_whose_rows_go_on_below_a_letterhead_is_not_summed(invoices):
    with pytest.raises(UsageError, match="could not be told for sure"):
        invoices([invoice_page(1), invoice_page(5, header=False)])


@pytest.mark.parametrize("lost", [1, 2])
def test_a_table_is_not_summed_if_its_part_on_another_page_was_not_found(invoices, monkeypatch, lost):
    def find(main, *others):
        return [] if any(piece.text == f"Part {4 * lost}" for piece in main) else find_tables(main, *others)

    monkeypatch.setattr("dropdex.readers.formats.pdf.tables.find_tables", find)
    with pytest.raises(UsageError, match="could not be told for sure"):
        invoices([invoice_page(1), invoice_page(5)])


def test_a_text_that_is_partly_drawn_twice_is_read_once(read, pdf):
    items = [(72, 700, "40 to 85"), (72, 680, "Case"), (72, 660, "Reel"), (72 - 3.33, 700, "-40 to 85")]
    assert read(pdf(items), "a.pdf").texts[0] == "-40 to 85"


def test_the_labels_of_a_diagram_keep_their_places(read, pdf):
    labels = [(300, "3"), (330, "COM"), (300, "13"), (330, "Y0"), (100, "11"), (72, "A"), (330, "Y1")]
    lines = read(
        pdf([(x, 700 - 9 * n, text) for n, (x, text) in enumerate(labels)]), "a.pdf"
    ).shown.splitlines()
    starts = {text: line.index(text) for line in lines for text in line.split()}
    assert starts["A"] < starts["11"] < starts["13"] < starts["Y0"] == starts["Y1"]


def test_a_columns_last_line_stays_with_it_although_it_reaches_into_the_gutter(read, pdf):
    left = [
        *column(PROSE, 72),
        (72, 628, "Piglets of three months:"),
        (72, 616, f"R500{' each' * 8} in total"),
    ]
    data = pdf([*left, *column(PROSE.replace("harbour", "airport"), 320)])
    assert "three months: R500" in " ".join(read(data, "a.pdf").shown.split())


def test_short_lines_without_bullets_are_not_joined(read, pdf):
    lines = [
        "The hall has these things, which are all included in the price of the hire.",
        "Noise limiting equipment",
        "100 chairs and ten stools",
    ]
    assert (
        read(pdf([(72, y, line) for y, line in zip((700, 670, 658), lines, strict=True)]), "a.pdf").texts[-1]
        == lines[-1]
    )


def test_a_line_of_fields_is_not_repeated_as_the_header_of_later_rows(read, pdf):
    fields = [(72, 740, "Tariff: PDBT"), (290, 740, "Meter: S/MED"), (380, 740, "Due: soon")]
    result = read(
        pdf([*fields, *aligned([[f"Cost {n}", f"{n}.50", "7.25"] for n in range(9)], y=670)]), "a.pdf"
    )
    assert result.shown.count("Tariff") == 1 and "Tariff" not in result.blocks[-1].shown.lead


def test_a_scans_table_is_one_layout_across_a_blank_row():
    def row(y, *texts):
        return [
            Piece(text, x, y, x + 15 * len(text), y + 30, 30) for x, text in zip((0, 700), texts, strict=True)
        ]

    pieces = [
        *row(0, "Fees", "1,200"),
        *row(40, "Rent", "3,400"),
        *row(140, "Tax", "500"),
        *row(180, "Net", "4,100"),
    ]
    assert [len(block.layout.lines) for block in arrange(pieces, in_draw_order=False)] == [4]


def test_a_header_is_not_repeated_above_one_line_such_as_a_footer(read, pdf):
    footer = aligned([["example.org", "Page 1", "795"]], y=560)
    assert read(pdf([*aligned(STOCK), (72, 600, "How it works"), *footer]), "a.pdf").shown.count("Leeds") == 1


def test_a_label_below_a_later_column_stays_under_it(read, pdf):
    items = [
        (72, 700, "Ann Lee"),
        (400, 700, "Bo Chen"),
        (72, 686, "Clerk"),
        (400, 686, "Manager"),
        (400, 660, "Authorised"),
    ]
    assert has(read(pdf(items), "a.pdf").shown, "Bo Chen: Authorised")


def test_long_fields_on_lines_of_their_own_are_not_joined(read, pdf):
    lines = [
        "Consignee: The Toy and Game Company of El Salvador, S.A. de C.V.",
        "Origin: Ningbo, by the direct route",
    ]
    assert read(pdf([(72, 700 - 12 * n, line) for n, line in enumerate(lines)]), "a.pdf").texts == lines


def test_a_rows_larger_number_makes_no_superscript_of_a_later_figure(read, pdf):
    assert read(pdf([(72, 697, "1", 12), (84, 700, "Sunscreen SPF 50+", 9)]), "a.pdf").texts == [
        "1 Sunscreen SPF 50+"
    ]


def test_calibris_misnamed_ligatures_are_spelled_out():
    assert tidy("MarkeƟng of SwiŌ leƩers, by Ōta") == "Marketing of Swift letters, by Ōta"


def test_values_that_are_drawn_from_right_to_left_stay_in_their_fields(read, pdf):
    def values(canvas):
        canvas.addLiteral("BT /F1 10 Tf 200 700 Td [(92127) 11000 (CA)] TJ ET")

    labels = [(72, 700, "State"), (170, 700, "ZIP"), (72, 686, "Country"), (170, 686, "Phone")]
    assert read(pdf([*labels, values]), "a.pdf").shown.split()[:4] == ["State", "CA", "ZIP", "92127"]


def test_a_number_whose_last_digit_is_drawn_later_stays_whole(read, pdf):
    items = [
        (72, 700, "Invoice"),
        (300, 700, "1111-11"),
        (72, 686, "Date"),
        (300, 686, "May"),
        (336.69, 700, "7"),
    ]
    assert "1111-117" in read(pdf(items), "a.pdf").shown


def test_two_panels_first_lines_are_not_joined_as_a_number_and_its_title(read, pdf):
    assert (
        "Raman L  " in read(pdf([(40, 700, "Raman L"), (400, 700, "ATRIA NETWORKS LIMITED")]), "a.pdf").shown
    )


def test_a_wide_table_of_words_is_one_layout_across_a_bold_title(read, pdf):
    edges, names = (230, 310, 390, 470), ["", "Crimp", "Clamp", "Solder", "Board"]
    title = [
        lambda canvas: (canvas.setFont("Helvetica-Bold", 10), canvas.drawString(72, 660, "Environmental"))
    ]
    upper, lower = (
        [names, ["Length of the longest cable", *"abcd"]],
        [["Shock", "none", "mild", "hard", "some"]] * 2,
    )
    result = read(pdf([*aligned(upper, edges), *title, *aligned(lower, edges, y=640)]), "a.pdf")
    assert has(result.shown, "Solder: hard")


def test_a_field_right_beside_another_panels_text_is_not_joined_to_it(read, pdf):
    address = [(72, 700, "Anmol bakery, near the cycle store in Gautam Buddha"), (72, 688, "Nagar, India")]
    field = [
        lambda canvas: (canvas.setFont("Helvetica-Bold", 10), canvas.drawString(322, 700, "Customer type:"))
    ]
    lines = read(pdf([*address, *field, (400, 700, "Private")]), "a.pdf").shown.splitlines()
    assert lines[-1] == "Nagar, India" and "Buddha  " in lines[0]


def test_a_footnote_mark_that_is_hardly_raised_is_no_digit_of_its_figure(read, pdf):
    assert read(pdf([(72, 700, "Up to 165", 7), (102.35, 701.3, "1", 5.25)]), "a.pdf").texts == ["Up to 165¹"]


def test_two_columns_of_bullets_with_titles_are_read_one_after_the_other(read, pdf):
    def side(x, y, name):
        for n in range(20):
            if n % 7:
                yield from (
                    (x + 12, y - 17 * n, "•"),
                    (x + 24, y - 17 * n, f"Feature of the {name} module {n}"),
                )
            else:
                yield x, y - 17 * n, f"Radio {name}", 11

    text = read(pdf([*side(72, 700, "left"), *side(310, 692, "right")]), "a.pdf").shown
    assert text.rindex("left") < text.index("right")


def test_an_empty_field_is_not_joined_to_the_next_label(read, pdf):
    lines = ["Name of the host organisation:", "Contact person in the company"]
    assert read(pdf([(72, 700 - 12 * n, line) for n, line in enumerate(lines)]), "a.pdf").texts == lines


def test_a_total_far_below_its_table_stays_under_its_column(read, pdf):
    assert has(
        read(pdf([*aligned(STOCK), *aligned([["Total", "49", "22"]], y=400)]), "a.pdf").shown, "York: 22"
    )
