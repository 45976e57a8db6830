import io
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from docx.shared import Inches
from lxml import etree
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image
from reportlab.lib.utils import ImageReader

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from dropdex.model.content import left_out
from dropdex.model.content.pictures import MARK
from dropdex.readers import pictures
from dropdex.readers.items import Paragraph

with_ocr = pytest.mark.skipif(not readers.ocr_installed(), reason="the ocr extra is not installed")
BEGIN, END = "[text in a picture]", "[end of picture]"
PROSE = "The fees of this year were agreed at the general meeting, and they apply to all of the flats. " * 2
COVER = """<w:r xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:pict>
    <rect xmlns="urn:schemas-microsoft-com:vml" style="position:absolute" fillcolor="black"/></w:pict></w:r>"""
ODF = """<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
    xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0" xmlns:x="http://www.w3.org/1999/xlink"
    xmlns:d="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"
    xmlns:b="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
    xmlns:s="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"><o:body>{}</o:body></o:document-content>"""
FRAME = (
    '<d:frame s:x="0in" s:y="0in" s:width="5in" s:height="3in"><d:image x:href="Pictures/a.png"/></d:frame>'
)


def png(shade=0, size=(640, 300)):
    Image.new("L", size, shade).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def to_bytes(file):
    file.save(buffer := io.BytesIO())
    return buffer.getvalue()


def word(*parts):
    """Each part is a text, or a picture with its width in inches."""
    file = docx.Document()
    for part in parts:
        if isinstance(part, str):
            file.add_paragraph(part)
        else:
            file.add_picture(io.BytesIO(part[0]), Inches(part[1]))
    return file


def deck(*shown):
    file = pptx.Presentation()
    for number, data in enumerate(shown, 1):
        slide = file.slides.add_slide(file.slide_layouts[5])
        slide.shapes.title.text = f"Slide {number}"
        slide.shapes.add_picture(io.BytesIO(data), Inches(1), Inches(2), Inches(6), Inches(3))
    return file


def drawn(data, *box):
    return lambda canvas: canvas.drawImage(ImageReader(io.BytesIO(data)), *box)


def prose(top):
    return [(72, top, PROSE[:95]), (72, top - 12, PROSE[95:])]


def marks(result):
    return [block.page for block in result.blocks if block.text == MARK]


@pytest.fixture
def stub_ocr(monkeypatch):
    monkeypatch.setattr(pictures, "ocr_installed", lambda: True)
    monkeypatch.setattr(pictures.Pictures, "_text", lambda *_: [Paragraph("key AKIAZ7Q2M4XK9PLW3RTB")])


def test_a_picture_that_is_not_read_is_marked_and_counted(read, without_ocr):
    result = read(to_bytes(word("Before", (png(), 5), "After")), "a.docx")
    assert (result.texts, result.warnings) == (["Before", MARK, "After"], [])
    assert left_out.as_details(result.document.counts) == {
        "pictures not read": "1 (the ocr extra is not installed)"
    }


def test_icons_logos_banners_and_headers_give_no_mark(read, without_ocr):
    banner, swatch = (png(1, (640, 90)), 6), (png(2, (4, 4)), 5)
    file = word((png(3), 0.5), (png(4), 2), banner, "Text", banner, swatch)
    file.sections[0].header.paragraphs[0].add_run().add_picture(io.BytesIO(png(5)), Inches(6))
    assert read(to_bytes(file), "a.docx").texts == ["Text"]


def test_a_picture_in_a_table_does_not_make_it_lose_rows(read, without_ocr):
    table = (file := word()).add_table(3, 2)
    for at, text in enumerate(["Item", "Price", "Lamp", "40"]):
        table.cell(at // 2, at % 2).text = text
    table.cell(2, 0).paragraphs[0].add_run().add_picture(io.BytesIO(png()), Inches(4))
    result = read(to_bytes(file), "a.docx")
    assert (result.texts, result.blocks[0].table.lost_rows) == (["Item: Lamp | Price: 40", MARK], False)


def test_a_pictures_text_is_named_as_such_and_masked(read, stub_ocr):
    assert read(to_bytes(word((png(), 5))), "a.docx").texts == [BEGIN, "key [secret]", END]


def test_a_word_picture_near_a_drawn_box_is_not_read(read, stub_ocr):
    file = word((png(), 5), "Below")
    file.paragraphs[1]._p.append(etree.fromstring(COVER))
    assert read(to_bytes(file), "a.docx").texts == [MARK, "Below"]


def test_hidden_pictures_are_left_out(read, stub_ocr):
    file = word((png(), 5), "Text")
    file.inline_shapes[0]._inline.docPr.set("hidden", "1")
    assert read(to_bytes(file), "a.docx").texts == ["Text"]
    slides = deck(png(), png(1))
    slides.slides[0]._element.set("show", "0")
    slides.slides[1].shapes[1]._element[0][0].set("hidden", "1")
    assert read(to_bytes(slides), "a.pptx").texts == ["Slide 2"]


def test_a_picture_under_an_opaque_one_is_left_out(read, without_ocr):
    file = deck(png())
    file.slides[0].shapes.add_picture(io.BytesIO(png(1)), Inches(1), Inches(2), Inches(7), Inches(4))
    assert marks(read(to_bytes(file), "a.pptx")) == [1]


def test_a_sheets_picture_follows_its_rows_unless_its_rows_are_hidden(read, without_ocr):
    book = openpyxl.Workbook()
    book.active.append(["Note"])
    book.active.add_image(SheetImage(io.BytesIO(png())), "A3")
    book.active.add_image(SheetImage(io.BytesIO(png(1))), "A50")
    for row in range(50, 90):
        book.active.row_dimensions[row].hidden = True
    assert read(to_bytes(book), "a.xlsx").texts == ["Note", MARK]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text", f"<t:p>Note{FRAME}</t:p>"),
        (
            "presentation",
            f"<d:page><d:frame><d:text-box><t:p>Note</t:p></d:text-box></d:frame>{FRAME}</d:page>",
        ),
        (
            "spreadsheet",
            f"<b:table><b:shapes>{FRAME}</b:shapes><b:table-row><b:table-cell><t:p>Note</t:p></b:table-cell></b:table-row></b:table>",
        ),
    ],
    ids=["odt", "odp", "ods"],
)
def test_opendocument_pictures_are_marked(read, zipped, without_ocr, kind, body):
    parts = {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "Pictures/a.png": png()}
    parts["content.xml"] = ODF.format(f"<o:{kind}>{body}</o:{kind}>")
    assert read(zipped(parts), f"a.od{kind[0]}").texts == ["Note", MARK]


def test_a_picture_in_a_message_is_marked_where_the_body_shows_it(read, without_ocr):
    message = EmailMessage()
    images = '<img src="cid:1" width="90"><img src="cid:2" hidden><img src="cid:3" alt="Our logo">'
    message.set_content(f'<p>Prices:</p><img src="cid:0"><p>Regards</p>{images}', subtype="html")
    for number in range(4):
        message.add_related(png(number), "image", "png", cid=f"<{number}>", filename=f"image00{number}.png")
    assert read(bytes(message), "a.eml").texts == ["Prices:", MARK, "Regards"]


def test_a_pdfs_picture_is_marked_between_its_paragraphs_even_in_strips(read, pdf, without_ocr):
    strips = [drawn(png(row, (640, 10)), 100, 400 + 10 * row, 400, 10) for row in range(15)]
    texts = read(pdf([*prose(650), *prose(300), *strips]), "a.pdf").texts
    assert [text == MARK for text in texts] == [False, True, False]


def test_a_background_gives_no_mark(read, pdf, without_ocr):
    assert marks(read(pdf([drawn(png(240), 0, 0, 600, 800), *prose(600)]), "a.pdf")) == []


@pytest.mark.parametrize("name", ["a.pdf", "a.pptx"])
def test_a_repeated_picture_is_marked_once_wherever_a_job_starts(pdf, without_ocr, name):
    shown = [png(), png(), png(), png(1)]
    pages = ([*prose(650), drawn(each, 100, 300, 400, 200)] for each in shown)
    data = pdf(*pages) if name == "a.pdf" else to_bytes(deck(*shown))
    found = [marks_from(data, name, page) for page in (1, 2, 3)]
    assert found == [[1, 4], [4], [4]]


def marks_from(data, name, page):
    return [
        each.page for each in readers.read(data, name, ReaderSettings(), page).blocks if each.text == MARK
    ]


def test_pictures_over_the_limit_are_marked_with_a_warning(read, stub_ocr):
    result = read(to_bytes(word((png(), 5), (png(1), 5))), "a.docx", pictures=1)
    assert (result.texts[2:], result.warnings) == ([END, MARK], ["too_large"])


def test_progress_is_reported_before_each_picture_of_a_member(zipped, stub_ocr):
    data, calls = zipped({"a.docx": to_bytes(word((png(), 5), (png(1), 5)))}), []
    document = readers.read(data, "a.zip", ReaderSettings())
    document.progress = lambda: calls.append(None)
    list(document.blocks)
    assert (len(calls), document.counts["PICTURE_READ"]) == (2, 2)


@with_ocr
def test_a_damaged_or_huge_picture_does_not_fail_its_file(read):
    data = to_bytes(word("Text", (png()[:41] + bytes(60) + png()[101:], 5), (png(1, (2000, 1000)), 5)))
    result = read(data, "a.docx", image_megapixels=1)
    assert (result.texts, result.document.counts) == (["Text", MARK, MARK], {"PICTURE_UNREADABLE": 2})


@with_ocr
@pytest.mark.slow
def test_what_a_slide_crops_or_covers_is_not_read(read, saved, picture):
    file = deck(saved(picture("Boiler 120", "Salary 9000", "Bonus 500", "Cropped 77"), "PNG"))
    file.slides[0].shapes[1].crop_bottom = 0.3
    box = file.slides[0].shapes.add_shape(1, Inches(1), Inches(3.2), Inches(6), Inches(0.9))
    box.fill.solid()
    box.fill.fore_color.rgb = pptx.dml.color.RGBColor(0, 0, 0)
    assert read(to_bytes(file), "a.pptx").texts == ["Slide 1", BEGIN, "Boiler 120", "Bonus 500", END]


@with_ocr
@pytest.mark.slow
def test_a_pdfs_picture_gives_only_what_shows_and_gives_it_once(read, pdf, saved, picture):
    def transcript(canvas):
        text = canvas.beginText(115, 480)
        text.setFont("Helvetica", 15)
        text.setTextRenderMode(3)
        text.textLine("Gutters 45")
        canvas.drawText(text)

    covered = drawn(saved(picture("Boiler 120", "Salary 9000"), "PNG"), 100, 440, 320, 75)
    transcribed = drawn(saved(picture("Gutters 45"), "PNG"), 100, 460, 320, 50)
    first = [*prose(650), covered, lambda canvas: canvas.rect(100, 440, 200, 39, fill=1)]
    texts = read(pdf(first, [*prose(650), transcribed, transcript]), "a.pdf").texts
    assert [text for text in texts if "fees" not in text] == [BEGIN, "Boiler 120", END, "Gutters 45"]
