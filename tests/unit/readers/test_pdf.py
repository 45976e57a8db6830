import io
import re
import textwrap

import pypdf
import pytest
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph, SimpleDocTemplate, Table

from dropdex import readers
from dropdex.config.settings import ReaderSettings

LEFT = (
    "The harbour opens at dawn and the first boats leave soon after, so that their catch reaches the "
    "market before the restaurants send their buyers down to the quay for the day."
)
RIGHT = (
    "The mountain road closes with the first snow and stays closed until the ploughs have come up from "
    "the valley, which in a hard winter may not be before the end of April."
)


def column(text, x, y=700):
    return [(x, y - 12 * number, line) for number, line in enumerate(textwrap.wrap(text, 44))]


def rewritten(data, change):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    change(writer)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def report(pdf):
    def page(number):
        items = [(72, 770, "Harbour Trust annual report"), (270, 30, f"Page {number} of 12")]
        if number % 5 == 1:
            items += [(72, 700, f"Part {number}", 16), lambda canvas: canvas.bookmarkPage(f"p{number}")]
            items += [lambda canvas: canvas.addOutlineEntry(f"Part {number}", f"p{number}")]
        return [] if number == 4 else items + column(f"Day {number}. {LEFT}", 72, 660)

    return pdf(*map(page, range(1, 13)))


@pytest.mark.parametrize("order", ["left first", "right first", "line by line"])
def test_columns_are_read_in_turn_however_they_were_drawn(read, pdf, order):
    left, right = column(LEFT, 60), column(RIGHT, 320)
    items = right + left if order == "right first" else left + right
    if order == "line by line":
        items.sort(key=lambda item: -item[1])
    title = (150, 740, "Two places and their seasons", 18)
    assert read(pdf([title, *items]), "a.pdf").texts == [title[2], LEFT, RIGHT]


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("turned", [False, True])
def test_a_table_row_stays_together(read, pdf, by_column, turned):
    table = [
        ["Part", "Depot", "Stock"],
        ["Hex nut", "Leeds", "40"],
        ["Wing bolt", "York", "7"],
        ["Pin", "Hull", "9"],
    ]
    cells = [(72 + 150 * x, 500 - 14 * y, cell) for y, row in enumerate(table) for x, cell in enumerate(row)]
    turn = [lambda canvas: canvas.transform(0, 1, -1, 0, 600, 0)] if turned else []
    result = read(pdf(turn + (sorted(cells, key=lambda cell: cell[0]) if by_column else cells)), "a.pdf")
    assert [block.cells for block in result.blocks] == [
        tuple(zip(table[0], row, strict=True)) for row in table[1:]
    ]


def test_a_wrapped_cell_stays_in_its_row(read, pdf):
    cells = [(72, 700, "Nut"), (200, 700, "Holds the wheel"), (200, 688, "on its axle"), (400, 700, "40")]
    cells += [(72, 670, "Pin"), (200, 670, "Locks it"), (400, 670, "9")]
    assert read(pdf(cells), "a.pdf").texts == ["Nut Holds the wheel on its axle 40", "Pin Locks it 9"]


def test_narrow_justified_columns_and_tight_tables_are_told_apart(read):
    justified, flowing = ParagraphStyle("justified", alignment=TA_JUSTIFY), io.BytesIO()
    frames = [Frame(70 + 120 * number, 600, 120, 150) for number in range(3)]
    template = BaseDocTemplate(flowing, pageTemplates=[PageTemplate(frames=frames)])
    template.build([Paragraph(text, justified) for text in (LEFT, RIGHT, LEFT)])
    assert " ".join(read(flowing.getvalue(), "a.pdf").texts) == f"{LEFT} {RIGHT} {LEFT}"
    rows = [
        [f"Person number {number}", "Head of a large team", "North wing of the house"] for number in range(5)
    ]
    SimpleDocTemplate(table := io.BytesIO()).build([Table(rows)])
    assert read(table.getvalue(), "a.pdf").texts == [" ".join(row) for row in rows]


def test_broken_words_are_mended_and_compounds_keep_their_hyphen(read, pdf):
    lines = [
        "An e-mail from the first depart-",
        "ment went to a well-",
        "known office in pre-",
        "Roman Bath.",
    ]
    result = read(pdf([(72, 700 - 12 * number, line) for number, line in enumerate(lines)]), "a.pdf")
    assert result.texts == [
        "An e-mail from the first department went to a well-known office in pre-Roman Bath."
    ]


def test_a_footnote_mark_does_not_change_a_figure(read, pdf):
    assert read(pdf([(72, 700, "Staff: 250"), (114.5, 704, "1", 6)]), "a.pdf").texts == ["Staff: 250¹"]


def test_running_headers_and_footers_are_kept_once_and_page_numbers_are_left_out(read, report):
    result = read(report, "a.pdf")
    assert [text for text in result.texts if "Trust" in text or "of 12" in text] == [
        "Harbour Trust annual report"
    ]
    assert result.warnings == []


def test_bookmarks_give_the_headings(read, report):
    result = read(report, "a.pdf")
    days = {block.page: (block.text, block.headings) for block in result.blocks if block.kind == "paragraph"}
    assert days[8] == (f"Day 8. {LEFT}", ("Part 6",))
    assert len(days) == 11


def test_a_numbered_line_below_the_header_is_kept(read, pdf):
    def page(number):
        return [
            (72, 775, "Harbour Trust"),
            (72, 755, f"Berth {number}"),
            *column(LEFT, 72, 600),
            (72, 30, str(number)),
        ]

    assert read(pdf(*map(page, (1, 2, 3))), "a.pdf").texts == [
        "Harbour Trust",
        "Berth 1",
        LEFT,
        "Berth 2",
        LEFT,
        "Berth 3",
        LEFT,
    ]


def test_cells_padded_with_spaces_make_rows(read, pdf):
    rows = [f"Spare part number {number}         kept in the north wing" for number in range(3)]
    result = read(pdf([(72, 700 - 12 * number, row) for number, row in enumerate(rows)]), "a.pdf")
    assert result.texts == [" ".join(row.split()) for row in rows]


def test_a_title_that_slides_share_is_kept(read, pdf):
    slide = [lambda canvas: canvas.setPageSize((800, 600)), (72, 570, "Roadmap", 12), *column(LEFT, 72, 400)]
    assert read(pdf(slide, slide, slide), "a.pdf").texts == ["Roadmap", LEFT] * 3


def test_a_line_that_is_all_of_its_page_is_no_header(read, pdf):
    pages = [[(72, 770, f"The code of door {number} is {number}")] for number in range(1, 7)]
    assert len(read(pdf(*pages), "a.pdf").blocks) == 6


@pytest.mark.parametrize("every", [1, 5])
def test_blocks_are_the_same_wherever_the_pauses_fall(read, report, every):
    blocks, calls, first = [], [], 1
    while first:
        document = readers.read(report, "a.pdf", ReaderSettings(), first)
        document.pause = lambda: calls.append(None) or len(calls) % every == 0
        blocks += document.blocks
        first = document.next_page
    assert blocks == read(report, "a.pdf").blocks
    assert len(calls) == 11


def test_form_values_are_read_and_comments_only_if_included(read, pdf):
    def fill(canvas):
        canvas.acroForm.textfield(name="n", tooltip="Full name", value="Ann Lee", y=600)
        canvas.acroForm.textfield(name="blank", y=550)
        canvas.acroForm.textfield(name="pin", value="1234", fieldFlags="password", y=500)
        canvas.acroForm.checkbox(name="Agreed", checked=True, y=450)
        canvas.acroForm.checkbox(name="Refused", checked=False, y=400)
        canvas.acroForm.choice(name="Size", value="L", options=[("Small", "S"), ("Large", "L")], y=350)
        canvas.textAnnotation("Check the date", Rect=(0, 0, 9, 9))

    data = pdf([(72, 700, "Order form"), fill])
    assert read(data, "a.pdf").left_out == {"COMMENT": 1}
    assert read(data, "a.pdf", include=("comments",)).texts == [
        "Order form",
        "Full name: Ann Lee",
        "Agreed: Yes",
        "Size: Large",
        "Comment: Check the date",
    ]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_passwords_come_from_the_settings(read, problem, pdf, algorithm):
    plain = pdf([(72, 700, "Salaries")])
    locked = rewritten(plain, lambda writer: writer.encrypt("sésame", "owner", algorithm=algorithm))
    assert problem(locked, "a.pdf").code == "needs_password"
    assert "hunter2" not in str(problem(locked, "a.pdf", passwords=("hunter2",)))
    assert read(locked, "a.pdf", passwords=("hunter2", "sésame")).texts == ["Salaries"]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_a_file_with_only_an_owner_password_is_read(read, pdf, algorithm):
    plain = pdf([(72, 700, "Salaries")])
    guarded = rewritten(plain, lambda writer: writer.encrypt("", "owner", algorithm=algorithm))
    assert read(guarded, "a.pdf").texts == ["Salaries"]


@pytest.mark.parametrize("share", [0.01, 0.5, 0.95])
@pytest.mark.parametrize("padded", [False, True])
def test_a_half_copied_file_is_corrupt(problem, report, share, padded):
    half = report[: int(len(report) * share)]
    assert problem(half.ljust(len(report) * padded, b"\0"), "a.pdf").code == "corrupt"


def test_junk_around_a_whole_file_does_no_harm(read, report):
    assert (
        read(b"\r\n" + report + b"<!-- served in 3 ms -->" * 99, "a.pdf").texts == read(report, "a.pdf").texts
    )


@pytest.mark.parametrize("offset", [0, 150])
def test_a_damaged_page_is_a_warning_and_the_others_are_read(read, pdf, offset):
    from reportlab import rl_config

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rl_config, "useA85", 0)
        data = bytearray(pdf(column(LEFT, 60), column(RIGHT, 60)))
    start = data.rindex(b">>\nstream\n") + 10 + offset
    data[start : start + 30] = b"\xff" * 30
    result = read(bytes(data), "a.pdf")
    assert result.texts[0] == LEFT
    [warning] = readers.conclude(1, result.document.notices)[1]
    assert warning.code == "corrupt"
    assert offset or "page 2" in warning.message  # Only a page that is lost whole can be named.


def test_a_stream_that_is_a_bomb_is_refused(problem, pdf):
    data = pdf([lambda canvas: canvas.addLiteral(f"({'x' * 2_000_000}) Tj")], pageCompression=0)
    packed = rewritten(data, lambda writer: writer.pages[0].compress_content_streams())
    assert problem(packed, "a.pdf", unpacked_mb=1).code == "too_large"


def test_what_pdfium_cannot_open_is_read_by_pypdf_with_a_warning(read, pdf):
    result = read(pdf([(72, 700, "Rescued")]).replace(b"/Root", b"/Rxxt"), "a.pdf")
    assert (result.texts, result.warnings) == (["Rescued"], ["corrupt"])


def test_too_many_pages_are_refused(read, problem, report):
    assert problem(report, "a.pdf", pages=11).code == "too_large"
    assert read(report, "a.pdf", pages=12).blocks


def test_pages_without_usable_text_are_found_one_by_one(read, pdf, picture, without_ocr):
    def scan(canvas):
        canvas.drawImage(ImageReader(picture("Scanned")), 50, 100, 500, 600)

    def logo(canvas):
        canvas.drawImage(ImageReader(picture("Logo")), 50, 750, 60, 20)

    garbled = column((LEFT + RIGHT).translate(str.maketrans("aeiouy", "qxzjkw")), 60)
    data = pdf(
        [scan],
        [logo, (72, 700, "Notes")],
        [scan, (72, 770, "Exhibit 4")],
        [],
        garbled,
        [scan, *column(LEFT, 60)],
    )
    result = read(data, "a.pdf")
    assert [(notice.problem.code, notice.page) for notice in result.document.notices] == [
        ("needs_ocr", page) for page in (1, 3, 5)
    ]
    assert result.texts == ["Notes", "Exhibit 4", LEFT]


@pytest.mark.parametrize(
    ("target", "sound"), [("0000", True), ("0001", True), ("E000", True), ("FFFD", True), ("0020", False)]
)
def test_text_in_a_font_with_a_destroyed_map_is_not_lost_in_silence(read, pdf, without_ocr, target, sound):
    pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))

    def draw(canvas):
        canvas.setFont("Vera", 10)
        canvas.drawString(60, 400, "The gate is locked at dusk and opened again at dawn.")

    def destroy(writer):
        for font in writer.pages[0]["/Resources"]["/Font"].values():
            if "/ToUnicode" in font:
                head, mark, pairs = font["/ToUnicode"].get_data().partition(b"beginbfchar")
                font["/ToUnicode"].set_data(head + mark + re.sub(rb"<\w{4}>", f"<{target}>".encode(), pairs))

    result = read(rewritten(pdf([*column(LEFT, 60) * sound, draw]), destroy), "a.pdf")
    assert (result.texts, result.warnings) == ([LEFT] * sound, ["needs_ocr"])


def test_an_invoice_number_is_no_page_number(read, pdf):
    pages = [[(72, 770, f"Invoice No. {number}"), *column(LEFT, 72, 600)] for number in (7, 8, 9)]
    assert read(pdf(*pages), "a.pdf").texts[::2] == ["Invoice No. 7", "Invoice No. 8", "Invoice No. 9"]


def test_a_double_spaced_cell_stays_in_its_row(read, pdf):
    cells = [
        (72, 680, "Nut"),
        (200, 700, "Holds the wheel"),
        (200, 680, "on the end"),
        (200, 660, "of its axle"),
    ]
    assert read(pdf([*cells, (400, 680, "40")]), "a.pdf").texts == [
        "Nut Holds the wheel on the end of its axle 40"
    ]


def test_two_addresses_side_by_side_stay_apart(read, pdf):
    sides = {
        72: ["Bill to:", "Ann Lee", "1 High St", "Leeds"],
        320: ["Ship to:", "Bo Chen", "2 Low Rd", "York"],
    }
    items = [(x, 700 - 12 * row, line) for x, lines in sides.items() for row, line in enumerate(lines)]
    lines = read(pdf(items), "a.pdf").shown.splitlines()
    at = lines[0].index("Ship")
    assert [[line[:at].strip() for line in lines], [line[at:] for line in lines]] == [*sides.values()]
