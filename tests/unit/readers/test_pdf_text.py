"""PDF text that reads differently from how it is stored."""

import io
import re
import textwrap

import pypdf
import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

PROSE = (
    "The buyer may return the goods within a period of fourteen days after they were delivered, provided "
    "that the seals are whole and that the carrier has signed for each of the crates, and the seller then "
    "pays back the price without any charge for the handling of the goods or for their storage."
)
LINES = textwrap.wrap(PROSE, 48)
BODY = [(100, 700 - 14 * row, line) for row, line in enumerate(LINES)]


def width(text, size=10):
    return pdfmetrics.stringWidth(text, "Helvetica", size)


@pytest.fixture
def mapped(pdf):
    """Makes a page of (x, y, text) in a font whose characters mean what `meanings` says."""
    pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))

    def mapped(items, meanings, *others):
        def draw(canvas):
            canvas.setFont("Vera", 10)
            for item in items:
                canvas.drawString(*item)

        def meaning(found):
            character = chr(int(found[1], 16))
            return f"> <{meanings.get(character, character).encode('utf-16-be').hex()}>".encode()

        writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf([*others, draw])))
        for font in writer.pages[0]["/Resources"]["/Font"].values():
            if "/ToUnicode" in font:
                head, mark, pairs = font["/ToUnicode"].get_data().partition(b"beginbfchar")
                font["/ToUnicode"].set_data(head + mark + re.sub(rb"> <(\w{4})>", meaning, pairs))
        writer.write(buffer := io.BytesIO())
        return buffer.getvalue()

    return mapped


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ("cba fed", "דהו אבג"),
        (".(fed) cba", "אבג (דהו)."),
        (".)fed( cba", "אבג (דהו)."),
        ("fed 1,250.50 cba", "אבג 1,250.50 דהו"),
        ("fed 15% 18-a cba", "אבג א-18 15% דהו"),
        ("fed SAP (HR) cba", "אבג SAP (HR) דהו"),
        ("THE WORD cba fed IS SHORT", "THE WORD דהו אבג IS SHORT"),
        ("mlk", "سلام"),
        ("mnk %15 mlk", "سلام 15% سفيم"),
    ],
)
def test_right_to_left_text_is_given_in_reading_order(read, mapped, seen, expected):
    meanings = dict(zip("abcdefklmn", [*"אבגדהו", "س", "لا", "م", "في"], strict=True))
    assert read(mapped([(100, 700, seen)], meanings), "a.pdf").texts == [expected]


@pytest.mark.parametrize("spacing", [1.5, 3, 6, 9])
@pytest.mark.parametrize("title", ["TERMS OF SALE", "Opening hours 2026"])
def test_letter_spaced_words_are_joined(read, pdf, title, spacing):
    def draw(canvas):
        x = 100
        canvas.setFont("Helvetica", 14)
        for letter in title:
            canvas.drawString(x, 740, letter)
            x += width(letter, 14) + spacing

    assert read(pdf([draw, *BODY]), "a.pdf").texts == [title, PROSE]


@pytest.mark.parametrize("text", ["A B C D E", "Y N Y Y N", "a + b = c u t", "S M T W T F S"])
def test_single_letters_that_spell_nothing_stay_apart(read, pdf, text):
    assert read(pdf([(100, 700, text)]), "a.pdf").texts == [text]


@pytest.mark.parametrize("x", [60, 77, 400])
@pytest.mark.parametrize("first", [1, 98])
def test_line_numbers_are_left_out(read, pdf, x, first):
    numbers = [(x, y, str(first + row)) for row, (_, y, _) in enumerate(BODY)]
    items = sorted(numbers + BODY, key=lambda item: (-item[1], item[0]))
    assert read(pdf(items), "a.pdf").texts == [PROSE]


def test_numbers_on_every_fifth_line_are_left_out(read, pdf):
    lines = [(100, 700 - 14 * row, line) for row, line in enumerate(textwrap.wrap(f"{PROSE} " * 3, 48))]
    numbers = [(70, lines[number - 1][1], str(number)) for number in (5, 10, 15)]
    assert " ".join(read(pdf(lines + numbers), "a.pdf").texts) == " ".join([PROSE] * 3)


def test_the_numbers_of_a_list_are_kept(read, pdf):
    steps = [f"{number} Check the seal of the next crate" for number in range(1, 25)]
    data = pdf([(100, 700 - 14 * row, step) for row, step in enumerate(steps)])
    assert " ".join(read(data, "a.pdf").texts) == " ".join(steps)


@pytest.mark.parametrize(("angle", "size", "copies"), [(30, 12, 3), (45, 60, 1), (-60, 20, 2), (0, 50, 1)])
def test_a_watermark_is_given_once_after_the_text(read, pdf, angle, size, copies):
    def draw(canvas):
        for copy in range(copies):
            canvas.saveState()
            canvas.translate(110 + 130 * copy, 650)
            canvas.rotate(angle)
            canvas.setFont("Helvetica", size)
            canvas.drawString(0, 0, "Old draft")
            canvas.restoreState()

    assert read(pdf([draw, *BODY]), "a.pdf").texts == [PROSE, "Old draft"]


@pytest.mark.parametrize(
    ("before", "under", "height", "expected"),
    [
        ("Pay within ", "ten days", 3, "Pay within ~~ten days~~, or 9075 euros"),
        ("Pay within ten days, or ", "90", 3, "Pay within ten days, or ~~90~~75 euros"),
        ("Pay within ", "ten days", -1, "Pay within ten days, or 9075 euros"),
        ("", " " * 150, 3, "Pay within ten days, or 9075 euros"),
    ],
    ids=["words", "part of a word", "underline", "grid line"],
)
def test_only_struck_out_text_is_marked(read, pdf, before, under, height, expected):
    def line(canvas):
        canvas.line(100 + width(before), 700 + height, 100 + width(before + under), 700 + height)

    assert read(pdf([(100, 700, "Pay within ten days, or 9075 euros"), line]), "a.pdf").texts == [expected]


@pytest.mark.parametrize("kind", ["wide pen", "scaled pen", "stripes", "covered"])
def test_a_band_strikes_nothing_out(read, pdf, kind):
    end = 102 + width("Wear gloves")

    def draw(canvas):
        canvas.saveState()
        canvas.setStrokeGray(0.9)
        canvas.setFillGray(1)
        scale = 14 if kind == "scaled pen" else 1
        canvas.scale(scale, scale)
        canvas.setLineWidth(14 if kind == "wide pen" else 1)
        for y in range(697, 710) if kind == "stripes" else [703]:
            canvas.line(98 / scale, y / scale, end / scale, y / scale)
        if kind == "covered":
            canvas.rect(99, 696, end - 100, 14, stroke=0, fill=1)
        canvas.restoreState()

    assert read(pdf([draw, (100, 700, "Wear gloves")]), "a.pdf").texts == ["Wear gloves"]


def test_a_strike_out_annotation_marks_its_text(read, pdf):
    def annotate(canvas):
        canvas.highlightAnnotation("", (100, 698, 100 + width("Ten"), 708))

    data = pdf([(100, 700, "Ten Six days"), annotate]).replace(b"/Highlight", b"/StrikeOut")
    assert read(data, "a.pdf").texts == ["~~Ten~~ Six days"]


@pytest.mark.parametrize(("raised", "after", "expected"), [("-3", " m", "10⁻³ m"), ("6", ".", "10⁶.")])
def test_an_exponent_stays_raised(read, pdf, raised, after, expected):
    x = 100 + width("10")
    items = [(100, 700, "10"), (x, 704, raised, 6), (x + width(raised, 6), 700, after)]
    assert read(pdf(items), "a.pdf").texts == [expected]


@pytest.mark.parametrize("centred", [False, True])
def test_cards_side_by_side_are_read_in_turn(read, pdf, centred):
    cards = [
        ("Day", "One entry to the pool", "and the sauna"),
        ("Year", "Any number of entries", "at any hour"),
    ]
    items = [(60, 740, "Tickets for the baths and their prices", 20)]
    for x, card in zip((130, 330), cards, strict=True):
        for y, size, text in zip((700, 675, 663), (14, 10, 10), card, strict=True):
            items.append((x - centred * width(text, size) / 2, y, text, size))
    assert read(pdf(items), "a.pdf").texts[1:] == [
        "Day",
        "One entry to the pool and the sauna",
        "Year",
        "Any number of entries at any hour",
    ]


def test_ruled_panels_are_read_in_turn(read, pdf):
    items = [lambda canvas: canvas.line(250, 600, 250, 720)]
    for row in range(6):
        y = 700 - 16 * row
        items += [(100, y, "North"), (242, y, str(7 - row)), (253, y, "South"), (400, y, "0")]
    assert read(pdf(items), "a.pdf").texts == [f"North {7 - row}" for row in range(6)] + ["South 0"] * 6


def test_a_large_bullet_makes_no_heading(read, pdf):
    [block, _] = read(pdf([(88, 730, "•", 15), (100, 730, "Keep the receipt"), *BODY]), "a.pdf").blocks
    assert (block.kind, block.text) == ("line", "• Keep the receipt")


def test_a_bookmark_of_a_whole_paragraph_is_no_heading(read, pdf):
    def mark(canvas):
        canvas.bookmarkPage("a")
        canvas.addOutlineEntry(PROSE, "a")

    assert [block.headings for block in read(pdf([mark, *BODY]), "a.pdf").blocks] == [()]


def test_a_label_beside_a_value_in_a_garbled_font_is_kept(read, mapped, monkeypatch):
    monkeypatch.setattr("dropdex.readers.formats.pdf.reader.ocr_installed", lambda: False)
    data = mapped(
        [(200, 500, "21 North Touss Drive")],
        dict.fromkeys("21NorthTusDive", "\x11"),
        *BODY,
        (100, 500, "Address"),
    )
    result = read(data, "a.pdf")
    assert result.texts[-1] == "Address" and "needs_ocr" in result.warnings


def test_an_unmapped_minus_sign_is_read_by_its_shape(read, mapped):
    result = read(mapped([(100, 700, "Change: –0.5")], {"–": "\x03"}), "a.pdf")
    assert (result.texts, result.warnings) == (["Change: −0.5"], [])


@pytest.mark.parametrize("meaning", ["\x04", "\ue001", "\ufffd"])
def test_an_unknown_sign_gives_a_warning(read, mapped, meaning):
    result = read(mapped([(100, 700, "The limit is <5 mg")], {"<": meaning}), "a.pdf")
    assert (result.texts, result.warnings) == (["The limit is \ufffd5 mg"], ["unknown_glyphs"])


def test_a_line_in_a_font_that_maps_to_spaces_gives_a_warning(read, mapped):
    data = mapped([(100, 500, "No refunds")], dict.fromkeys("Norefunds", " "), *BODY)
    assert read(data, "a.pdf").warnings == ["unknown_glyphs"]


@pytest.mark.parametrize("mark", ["tick", "cross", "letter", "dot"])
def test_drawn_tick_boxes_are_read_with_a_warning(read, pdf, mark):
    def draw(canvas):
        canvas.rect(100, 699, 9, 9)
        canvas.rect(100, 679, 9, 9)
        if mark == "tick":
            canvas.lines([(101, 684, 104, 680), (104, 680, 108, 687)])
        elif mark == "cross":
            canvas.line(100, 679, 109, 688)
            canvas.line(100, 688, 109, 679)
        elif mark == "dot":
            canvas.rect(102, 681, 5, 5, stroke=0, fill=1)
        else:
            canvas.drawString(101, 680, "X")

    result = read(pdf([(115, 700, "By post"), draw, (115, 680, "By hand")]), "a.pdf")
    assert (result.texts, result.warnings) == (["☐ By post", "☒ By hand"], ["drawn_tick_boxes"])


def test_a_charts_legend_has_no_tick_boxes(read, pdf):
    def draw(canvas):
        for y, grey in ((699, 1), (679, 0.5), (659, 0)):
            canvas.setFillGray(grey)
            canvas.rect(100, y, 9, 9, stroke=0, fill=1)
            canvas.rect(100, y, 9, 9)

    result = read(pdf([draw, (115, 700, "Rail"), (115, 680, "Road"), (115, 660, "Sea")]), "a.pdf")
    assert (result.texts, result.warnings) == (["Rail", "Road", "Sea"], [])


@pytest.mark.parametrize("sign", ["two patterns", "hatching", "bars", "bars across", "caption"])
def test_a_legend_of_patterns_has_no_tick_boxes(read, pdf, sign):
    def draw(canvas):
        for y in (699, 679, 659):
            canvas.rect(100, y, 9, 9)
        canvas.line(100, 679, 109, 688)
        if sign == "hatching":
            canvas.line(100, 683, 105, 688)
            canvas.line(104, 679, 109, 684)
        else:
            canvas.line(100, 688, 109, 679)
        if sign == "two patterns":
            canvas.line(100, 659, 109, 668)
        for n, length in enumerate((70, 40, 55) if "bars" in sign else ()):
            canvas.rect(
                *((200 + 40 * n, 600, 30, length) if sign == "bars" else (200, 600 + 40 * n, length, 30))
            )

    caption = [(100, 580, "Figure 2. Freight")] * (sign == "caption")
    result = read(pdf([draw, (115, 700, "Rail"), (115, 680, "Road"), (115, 660, "Sea"), *caption]), "a.pdf")
    assert (result.texts[:3], result.warnings) == (["Rail", "Road", "Sea"], [])


def test_a_ring_in_a_circle_is_no_chosen_option(read, pdf):
    def draw(canvas):
        for x in (106, 206):
            canvas.circle(x, 704, 6)
            canvas.circle(x, 704, 3.3)

    assert "☒" not in read(pdf([draw, (116, 700, "Reset"), (216, 700, "Start")]), "a.pdf").shown


def test_a_logo_in_a_square_is_no_ticked_box(read, pdf):
    def draw(canvas):
        canvas.rect(100, 696, 16, 16)
        canvas.circle(104, 704, 2.5, stroke=0, fill=1)
        canvas.circle(111, 704, 2.5, stroke=0, fill=1)

    assert read(pdf([draw, (120, 700, "Lead-free")]), "a.pdf").texts == ["Lead-free"]


def test_a_fractions_bar_strikes_nothing_out(read, pdf):
    items = [(100, 700, "Add"), (121, 704, "a", 7), (121, 696, "b", 7), (128, 700, "of it")]
    data = pdf([*items, lambda canvas: canvas.line(120, 702.5, 126, 702.5)])
    assert read(data, "a.pdf").texts == ["Add a b of it"]


def test_a_line_behind_white_text_on_a_dark_tab_strikes_nothing_out(read, pdf):
    tab = "q 70 703 m 170 703 l S 70 695 m 170 695 l 175 712 l 75 712 l f 1 g"
    tab += " BT /F1 10 Tf 75 700 Td (Current employment) Tj ET Q"
    assert read(pdf([lambda canvas: canvas.addLiteral(tab)]), "a.pdf").texts == ["Current employment"]


@pytest.mark.parametrize(
    "line",
    ["q 300 300 50 50 re W n 72 703 m 122 703 l S Q", "75.5 703 m 98 703 l S"],
    ids=["clipped away", "ends inside letters"],
)
def test_a_line_of_a_drawing_strikes_nothing_out(read, pdf, line):
    data = pdf([lambda canvas: canvas.addLiteral(line), (72, 700, "WMMWMM")])
    assert read(data, "a.pdf").texts == ["WMMWMM"]
