"""A PDF gives only the text that its pages show."""

import io

import pypdf
import pytest
from pypdf.generic import NameObject, NumberObject, read_object
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth

from dropdex import readers
from dropdex.config.settings import ReaderSettings

SHOWN = (72, 700, "The fee is due in May.")
SECRET = "BT /F1 10 Tf 72 600 Td (Floor is 60) Tj ET"
AREA = "70 596 60 14 re"
RECT = "/Rect [70 596 130 610] /QuadPoints [70 610 130 610 70 596 130 596]"
LETTERS = (
    "BT /F1 10 Tf 72 600 Td (F) Tj (e) Tj (e) Tj ( ) Tj 1 g (6) Tj (0) Tj 0 g ( ) Tj (d) Tj (u) Tj (e) Tj ET"
)


def raw(content):
    return lambda canvas: canvas.addLiteral(f"q {content} Q")


def parsed(source):
    return read_object(io.BytesIO(source.encode()), None)


def changed(data, root=None, **entries):
    """The file with these entries in its first page."""
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    writer.pages[0].update({NameObject(f"/{key}"): parsed(f"{value} ") for key, value in entries.items()})
    if root:
        root(writer)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def image(colour, *box):
    from PIL import Image

    return lambda canvas: canvas.drawImage(ImageReader(Image.new("RGB", (4, 4), colour)), *box)


def in_form(content):
    def draw(canvas):
        canvas.beginForm("f")
        canvas.addLiteral(content)
        canvas.endForm()
        canvas.doForm("f")

    return draw


def over(before, text, x=72, y=700):
    """A black box over the text that follows `before`."""
    left, width = x + stringWidth(before, "Helvetica", 10), stringWidth(text, "Helvetica", 10)
    return raw(f"{left} {y - 3} {width} 12 re f")


HIDDEN = {
    "white": [raw(f"1 g {SECRET}")],
    "almost white": [raw(f"0.97 g {SECRET}")],
    "white in CMYK": [raw(f"0 0 0 0 k {SECRET}")],
    "the colour of its band": [raw(f"1 .8 .2 rg {AREA} f {SECRET}")],
    "the colour of its picture": [image("red", 0, 590, 200, 30), raw(f"1 0 0 rg {SECRET}")],
    "transparent": [lambda canvas: canvas.setFillAlpha(0), raw(SECRET)],
    "not painted": [raw(f"3 Tr {SECRET}")],
    "tiny": [(72, 600, "Floor is 60", 1)],
    "scaled down": [raw(f".05 0 0 .05 0 0 cm {SECRET}")],
    "squeezed": [raw(f"1 Tz {SECRET}")],
    "clipped": [raw(f"0 0 9 9 re W n {SECRET}")],
    "off the page": [(700, 600, "Floor is 60")],
    "under a patch": [raw(f"{SECRET} 1 g {AREA} f")],
    "under a thick line": [raw(f"{SECRET} 1 G 14 w 60 603 m 140 603 l S")],
    "under a picture": [raw(SECRET), image("yellow", 60, 590, 90, 30)],
    "under a form": [raw(SECRET), in_form(f"1 g {AREA} f")],
    "white in a form": [in_form(f"1 g {SECRET}")],
}
SEEN = {
    "white on a band": [raw(f"{AREA} f 1 g {SECRET}")],
    "white on a picture": [image("navy", 60, 590, 90, 30), raw(f"1 g {SECRET}")],
    "white on a gradient": [
        lambda canvas: canvas.addLiteral(f"q {AREA} W n"),
        lambda canvas: canvas.linearGradient(70, 0, 130, 0, ("navy", "red")),
        lambda canvas: canvas.addLiteral("Q"),
        raw(f"1 g {SECRET}"),
    ],
    "white with an outline": [raw(f"1 g 2 Tr .3 w {SECRET}")],
    "pale": [raw(f"0.9 g {SECRET}")],
    "small": [(72, 600, "Floor is 60", 3)],
    "in a frame": [raw(f"{SECRET} {AREA} S")],
    "in the hole of a shape": [raw(f"{SECRET} 0 500 300 150 re {AREA} f*")],
    "under a translucent box": [raw(SECRET), lambda canvas: canvas.setFillAlpha(0.4), raw(f"{AREA} f")],
    "under a marker": [raw(SECRET), lambda c: c.setBlendMode("Multiply"), raw(f"1 1 0 rg {AREA} f")],
    "drawn again on a patch": [raw(f"{SECRET} 1 g {AREA} f 0 g {SECRET}")],
    "cut by its cell": [raw(f"0 0 114 800 re W n {SECRET}")],
}


@pytest.mark.parametrize("how", HIDDEN)
def test_hidden_text_is_left_out(read, pdf, how):
    result = read(pdf([SHOWN, *HIDDEN[how]]), "a.pdf")
    assert (result.texts, result.left_out) == ([SHOWN[2]], {"HIDDEN_TEXT": 1})


@pytest.mark.parametrize("how", SEEN)
def test_text_that_shows_is_kept(read, pdf, how):
    result = read(pdf([SHOWN, *SEEN[how]]), "a.pdf")
    assert (result.texts, result.left_out) == ([SHOWN[2], "Floor is 60"], {})


def test_include_brings_hidden_text_back_with_a_label(read, pdf):
    data = pdf([SHOWN, over("The fee is due in ", "May"), *HIDDEN["white"]])
    assert read(data, "a.pdf", include=("hidden",)).texts == [
        "The fee is due in [redacted].",
        "Redacted text: May",
        "Hidden text: Floor is 60",
    ]


def test_a_hidden_word_is_found_where_each_letter_is_drawn_by_itself(read, pdf):
    assert read(pdf([raw(LETTERS)]), "a.pdf").texts == ["Fee due"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_black_box_over_a_part_of_a_word_is_marked(read, pdf, rotation):
    data = pdf([(72, 700, "Card 4000123456789010 expires"), over("Card ", "400012345678")])
    result = read(changed(data, Rotate=rotation, CropBox="[30 40 500 750]"), "a.pdf")
    assert (result.texts, result.left_out) == (["Card [redacted]9010 expires"], {"REDACTED": 1})


@pytest.mark.parametrize(
    "items",
    [
        [raw(f"{AREA} f {SECRET}")],
        [raw(SECRET), image("black", 70, 596, 60, 14)],
        [raw(SECRET), in_form(f".1 g {AREA} f")],
        [raw(f"{SECRET} 70 600 60 6 re f")],
    ],
    ids=["behind", "picture", "form", "too low"],
)
def test_each_kind_of_black_box_is_marked(read, pdf, items):
    assert read(pdf([SHOWN, *items]), "a.pdf").texts == [SHOWN[2], "[redacted]"]


def test_a_box_over_several_lines_gives_one_mark(read, pdf):
    lines = [(72, 600 - 12 * line, "one two three four five six") for line in range(3)]
    result = read(pdf([SHOWN, *lines, raw("70 570 200 42 re f")]), "a.pdf")
    assert (result.texts, result.left_out) == ([SHOWN[2], "[redacted]"], {"REDACTED": 1})


def test_each_cell_under_a_box_is_marked(read, pdf):
    table = [["Name", "Pay", "Days"], ["Ann", "510", "20"], ["Bo", "620", "21"], ["Cy", "730", "22"]]
    cells = [(72 + 99 * x, 700 - 14 * y, cell) for y, row in enumerate(table) for x, cell in enumerate(row)]
    assert read(pdf([*cells, raw("168 669 30 27 re f")]), "a.pdf").texts == [
        "Name: Ann | Pay: [redacted] | Days: 20",
        "Name: Bo | Pay: [redacted] | Days: 21",
        "Name: Cy | Pay: 730 | Days: 22",
    ]


def test_a_box_in_right_to_left_text_is_marked_in_its_place(read, pdf):
    def to_hebrew(writer):
        names = "/afii57664 /afii57665 /afii57666 /afii57667 /afii57668 /afii57669"
        font = writer.pages[0]["/Resources"]["/Font"]["/F1"]
        font[NameObject("/Encoding")] = parsed(f"<< /Differences [97 {names}] >>")
        font[NameObject("/FirstChar")], font[NameObject("/LastChar")] = NumberObject(32), NumberObject(102)
        font[NameObject("/Widths")] = parsed(f"[278{' 556' * 70}]")

    data = changed(pdf([(72, 700, "fed 250 cba"), over("bbb ", "250")]), to_hebrew)
    assert read(data, "a.pdf").texts == ["אבג [redacted] דהו"]


@pytest.mark.parametrize("rest", ["", " pounds in all."])
def test_text_on_a_patch_takes_the_place_of_what_is_under_it(read, pdf, rest):
    x = 72 + stringWidth("The price is ", "Helvetica", 10)
    items = [(72, 700, f"The price is 8,400{rest}"), raw(f"1 g {x} 697 26 12 re f"), (x, 700, "9,450")]
    assert read(pdf(items), "a.pdf").texts == [f"The price is 9,450{rest}"]


@pytest.mark.parametrize(
    ("annotation", "rest"),
    [
        ("/Square /IC [0 0 0]", ["[redacted]"]),
        ("/Square /IC [1 1 1] /C [1 1 1]", []),
        ("/Square /C [1 0 0]", ["Floor is 60"]),
        ("/Square /IC [0 0 0] /F 2", ["Floor is 60"]),
        ("/Highlight /C [0 0 0]", ["[redacted]"]),
        ("/Highlight /C [1 1 0] /Contents (Too low)", ["Floor is 60"]),
        ("/Redact", ["[redacted]"]),
        ("/FreeText /C [1 1 1] /Contents (Ask us)", ["Ask us"]),
        ("/FreeText /C [] /Contents (Ask us)", ["Floor is 60", "Ask us"]),
    ],
)
def test_only_an_opaque_annotation_hides_text(read, pdf, annotation, rest):
    data = changed(pdf([SHOWN, raw(SECRET)]), Annots=f"[<< /Type /Annot {RECT} /Subtype {annotation} >>]")
    assert read(data, "a.pdf").texts == [SHOWN[2], *rest]


@pytest.mark.parametrize("flags", ["hidden", "noview"])
def test_a_field_that_is_not_shown_is_left_out(read, pdf, flags):
    data = pdf([SHOWN, lambda canvas: canvas.acroForm.textfield(name="n", value="60", annotationFlags=flags)])
    result = read(data, "a.pdf")
    assert (result.texts, result.left_out) == ([SHOWN[2]], {"HIDDEN_TEXT": 1})


@pytest.mark.parametrize(("state", "rest"), [("/OFF", []), ("/ON", ["Floor is 60"])])
def test_a_layer_is_read_only_if_it_is_on(read, pdf, state, rest):
    def add_layer(writer):
        layer = writer._add_object(parsed("<< /Type /OCG /Name (Costs) >>"))
        layers = parsed(f"<< /OCGs [] /D << {state} [] >> >>")
        layers["/OCGs"].append(layer)
        layers["/D"][state].append(layer)
        writer.root_object[NameObject("/OCProperties")] = layers
        named = writer.pages[0]["/Resources"][NameObject("/Properties")] = parsed("<< >>")
        named[NameObject("/L")] = layer

    data = changed(pdf([SHOWN, raw(f"/OC /L BDC {SECRET} EMC")]), add_layer)
    assert read(data, "a.pdf").texts == [SHOWN[2], *rest]


def test_a_large_unit_makes_small_text_readable(read, pdf):
    assert read(changed(pdf([(72, 700, "Gate 4", 1)]), UserUnit=10), "a.pdf").texts == ["Gate 4"]


def test_a_drawing_keeps_its_small_labels(read, pdf):
    walls = [raw(f"{10 * n} 100 m {10 * n + 30} 200 l S") for n in range(30)]
    assert read(pdf([*walls, (72, 700, "Gate 4", 1)]), "a.pdf").texts == ["Gate 4"]


@pytest.fixture
def scan(pdf, without_ocr):
    """Makes a page whose picture shows what is drawn, with a text layer over it or under it."""
    import pypdfium2

    lines = [(72, 700 - 40 * n, f"Line {n} of the letter says that the fee is due in May.") for n in range(3)]

    def scan(burnt=(), drawn=(), under=False):
        pixels = pypdfium2.PdfDocument(pdf([*lines, *burnt]))[0].render(grayscale=True).to_pil()
        picture = [lambda canvas: canvas.drawImage(ImageReader(pixels), 0, 0, 600, 800)]
        unpainted = [lambda canvas: canvas.addLiteral("3 Tr")]
        return pdf([*lines, *picture, *drawn] if under else [*picture, *unpainted, *lines, *drawn])

    return scan


@pytest.mark.parametrize("under", [False, True])
@pytest.mark.parametrize("box", ["burnt", "drawn"])
def test_a_scan_keeps_its_text_layer_except_under_a_black_box(read, scan, box, under):
    result = read(scan(under=under, **{box: [over("Line 0 of the ", "letter")]}), "a.pdf")
    assert " ".join(result.texts) == " ".join(
        f"Line {n} of the {'letter' if n else '[redacted]'} says that the fee is due in May."
        for n in range(3)
    )


def test_a_patch_on_a_scan_hides_its_text_layer(read, scan):
    result = read(scan(drawn=[raw("1 g 60 690 400 25 re f")]), "a.pdf")
    assert (" ".join(result.texts)[:6], result.left_out) == ("Line 1", {"HIDDEN_TEXT": 1})


def test_a_page_of_only_hidden_text_is_not_read_in_another_way(read, pdf, without_ocr):
    result = read(pdf(HIDDEN["white"]), "a.pdf")
    assert (result.texts, result.warnings) == ([], [])


def test_a_damaged_file_keeps_its_redactions(read, pdf):
    data = pdf([SHOWN, over("The fee is due in ", "May")]).replace(b"/Root", b"/Rxxt")
    assert read(data, "a.pdf").texts == ["The fee is due in [redacted]."]


def test_jobs_count_each_thing_once_and_keep_redacted_words_out_of_bookmarks(pdf):
    def bookmark(canvas):
        canvas.bookmarkPage("p")
        canvas.addOutlineEntry("Claim of Jane Roe", "p")

    first = [(72, 700, "Claim of Jane Roe"), over("Claim of ", "Jane Roe"), bookmark]
    data = pdf(first, [SHOWN, *HIDDEN["white"]])
    found = []
    for page in (1, 2):
        document = readers.read(data, "a.pdf", ReaderSettings(), page)
        document.last_page = page
        found.append(([block.headings for block in document.blocks], dict(document.left_out)))
    headings = [("Claim of [redacted]",)]
    assert found == [(headings, {"REDACTED": 1}), (headings, {"HIDDEN_TEXT": 1})]


def test_a_black_box_redacts_on_a_page_whose_picture_is_too_large_to_render(read, pdf):
    page = [SHOWN, image("red", 400, 100, 20, 20), raw(f"{SECRET} 0 g {AREA} f")]
    result = read(pdf(page), "a.pdf", image_megapixels=1e-6)
    assert (result.texts, result.left_out) == ([SHOWN[2], "[redacted]"], {"REDACTED": 1})


@pytest.mark.parametrize(("colour", "value"), [("0 0 0", "[redacted]"), ("", "60")])
def test_a_field_under_a_black_annotation_is_redacted(read, pdf, colour, value):
    def field(canvas):
        canvas.acroForm.textfield(name="Floor", value="60", x=72, y=598, width=50, height=10)

    def add_box(writer):
        writer.pages[0]["/Annots"].append(
            parsed(f"<< /Type /Annot /Subtype /Square {RECT} /IC [{colour}] >>")
        )

    assert read(changed(pdf([SHOWN, field]), add_box), "a.pdf").texts == [SHOWN[2], f"Floor: {value}"]


def test_white_text_is_hidden_although_a_thin_line_crosses_it(read, pdf):
    result = read(pdf([SHOWN, raw(f"0.5 w 60 603 m 300 603 l S 1 g {SECRET}")]), "a.pdf")
    assert (result.texts, result.left_out) == ([SHOWN[2]], {"HIDDEN_TEXT": 1})


def with_empty_font(data, text):
    """The file with the Type 3 font /Empty, whose glyphs paint nothing."""

    def add(writer):
        glyph = pypdf.generic.DecodedStreamObject()
        glyph.set_data(b"0.6 0 0 0 0.6 0.7 d1")
        codes = " ".join(f"{ord(letter)} /{letter}" for letter in sorted(set(text)))
        font = parsed(
            "<< /Type /Font /Subtype /Type3 /FontBBox [0 0 0 0] /FontMatrix [1 0 0 1 0 0] /FirstChar 0 /LastChar 127"
            f" /Widths [{'0.6 ' * 128}] /Encoding << /Differences [{codes}] >> /CharProcs << >> >>"
        )
        font["/CharProcs"].update({NameObject(f"/{letter}"): writer._add_object(glyph) for letter in text})
        writer.pages[0]["/Resources"]["/Font"][NameObject("/Empty")] = writer._add_object(font)

    return changed(data, add)


@pytest.mark.parametrize(("is_drawn", "expected"), [(True, ["HHH"]), (False, [])])
def test_text_in_a_font_that_paints_nothing_is_read_where_shapes_draw_its_letters(
    read, pdf, is_drawn, expected
):
    shapes = [f"{x} 600 1 14 re {x + 8} 600 1 14 re {x} 606.5 9 1 re f" for x in (73, 85, 97)] * is_drawn
    page = [SHOWN, raw("BT /Empty 20 Tf 72 600 Td (HHH) Tj ET"), *map(raw, shapes)]
    assert read(with_empty_font(pdf(page), "H"), "a.pdf").texts == [SHOWN[2], *expected]


def test_the_stems_of_drawn_letters_are_no_redaction(read, pdf):
    letters = " ".join(f"{x} 600 1 14 re {x + 8} 600 1 14 re {x} 606.5 9 1 re" for x in (73, 85, 109, 121))
    page = [SHOWN, raw("BT /Empty 20 Tf 72 600 Td (HHlHH) Tj ET"), raw(f"{letters} 97 598 10 17 re f")]
    assert read(with_empty_font(pdf(page), "lH"), "a.pdf").texts == [SHOWN[2], "HHlHH"]


def test_a_rounded_box_redacts_two_digits_of_a_scans_transcript(read, pdf):
    letters = " ".join(f"{x} 600 1 14 re {x} 607 8 1 re" for x in range(73, 125, 6))
    scan = [image("white", 0, 0, 600, 800), raw(f"{letters} f")]
    text = raw("BT 3 Tr /F1 20 Tf 72 600 Td (Floor     60 ) Tj -0 0 Td ET")
    box = lambda canvas: canvas.roundRect(143, 592, 30, 28, 3, stroke=0, fill=1)  # noqa: E731
    shown = read(pdf([*scan, text, box]), "a.pdf").shown
    assert "60" not in shown and "[redacted]" in shown
