import re

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader

from dropdex import readers
from dropdex.config.settings import ReaderSettings

pytestmark = pytest.mark.skipif(not readers.ocr_installed(), reason="the ocr extra is not installed")
LINES = ["The boiler is serviced in March.", "Call the caretaker on 4417."]


def test_without_the_extra_a_picture_names_the_install_command(problem, saved, picture, without_ocr):
    found = problem(saved(picture("Hello"), "PNG"), "a.png")
    assert found.code == "needs_ocr"
    assert 'pip install ".[ocr]"' in found.remedy


@pytest.mark.slow
@pytest.mark.parametrize("angle", [4, 90, 180])
def test_a_photograph_is_read_whichever_way_up(read, saved, picture, angle):
    turned = picture(*LINES).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert " ".join(read(saved(turned, "JPEG"), "a.jpg").texts) == " ".join(LINES)


@pytest.mark.slow
def test_a_transparent_background_is_paper(read, saved, picture):
    assert read(saved(picture(LINES[0], mode="RGBA", paper=(0, 0, 0, 0)), "PNG"), "a.png").texts == LINES[:1]


@pytest.mark.slow
def test_a_tiff_can_be_left_and_taken_up_at_any_page(saved, picture):
    data = saved(picture(LINES[0]), "TIFF", save_all=True, append_images=[picture(), picture(LINES[1])])
    first = readers.read(data, "a.tif", ReaderSettings())
    first.pause = lambda: True
    assert [(block.page, block.text) for block in first.blocks] == [(1, LINES[0])]
    rest = readers.read(data, "a.tif", ReaderSettings(), first.next_page)
    assert [(block.page, block.text) for block in rest.blocks] == [(3, LINES[1])]
    assert rest.next_page is None


@pytest.mark.slow
def test_only_the_scan_is_recognised_and_its_typed_header_is_read_once(read, pdf, picture):
    scan = [
        (72, 770, "Exhibit 4"),
        lambda canvas: canvas.drawImage(ImageReader(picture(*LINES)), 0, 300, 600, 220),
    ]
    result = read(pdf([(72, 700, "Cover")], scan), "a.pdf")
    assert " ".join(result.texts) == " ".join(["Cover", "Exhibit 4", *LINES])
    assert (result.document.details["ocr"], result.warnings) == ("page 2", [])


def test_too_many_pixels_are_refused_before_decoding(read, problem, saved, pdf):
    image = Image.new("1", (2000, 1000))
    assert problem(saved(image, "PNG")[:100], "a.png", image_megapixels=1).code == "too_large"
    data = pdf([lambda canvas: canvas.drawImage(ImageReader(image), 0, 0, 600, 800)])
    assert read(data, "a.pdf", image_megapixels=1).warnings == ["too_large"]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_half_a_picture_is_corrupt(problem, saved, picture, format):
    data = saved(picture(*LINES), format)
    assert problem(data[: len(data) // 2], "a.png").code == "corrupt"


def shown(result):
    return [
        " ".join(line.split()) for block in result.blocks for line in (block.shown or block).text.split("\n")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 2])
def test_ticks_are_kept_and_letters_bullets_and_legends_are_none(read, saved, angle):
    draw, font = ImageDraw.Draw(page := Image.new("L", (800, 400), 255)), ImageFont.load_default(26)
    for x, box, circle, colour in (
        (30, "Lease", "Weekly", "Sales"),
        (280, "Sale", "Monthly", "Costs"),
        (530, "Gift", "Yearly", "Tax"),
    ):
        draw.rectangle((x, 30, x + 26, 56), None, 0, 2)
        draw.ellipse((x, 110, x + 26, 136), None, 0, 2)
        draw.rectangle((x, 190, x + 20, 210), x // 4, 0)
        for y, label in ((28, box), (108, circle), (186, colour)):
            draw.text((x + 42, y), label, 0, font)
    draw.line((284, 42, 292, 52, 314, 20), 0, 3)  # It ends outside its box.
    draw.ellipse((537, 117, 549, 129), 0)
    draw.text((30, 270), "Groups O and D need 80 or 6 of them.", 0, font)
    turned = page.rotate(angle, Image.Resampling.BICUBIC, fillcolor=255)
    boxes, circles, *rest = filter(None, shown(read(saved(turned, "PNG"), "a.png")))
    assert (boxes, circles) == ("☐ Lease ☒ Sale ☐ Gift", "☐ Weekly ☐ Monthly ☒ Yearly")
    assert not {"☐", "☒"} & set("".join(rest))


@pytest.mark.slow
def test_the_corner_of_a_qr_code_and_a_wide_icon_are_no_tick_boxes(read, saved):
    draw, font = ImageDraw.Draw(page := Image.new("L", (600, 260), 255)), ImageFont.load_default(26)
    draw.rectangle((30, 30, 72, 72), None, 0, 5)
    draw.rectangle((42, 42, 60, 60), 0)
    draw.rectangle((30, 130, 64, 156), None, 0, 2)
    for y, label in ((36, "Service number 2019"), (128, "Visit our web site")):
        draw.text((90, y), label, 0, font)
    text = "".join(shown(read(saved(page, "PNG"), "a.png")))
    assert "Service number" in text and not {"☐", "☒"} & set(text)


@pytest.mark.slow
def test_close_cells_stay_apart_and_lone_figures_are_kept(read, saved):
    rows = [
        ["Item", "No", "Price", "Total"],
        ["Bolts", "1", "1,200.00", "1,200.00"],
        ["Nuts", "7", "1,450.10", "9,150.70"],
    ]
    draw, edges = ImageDraw.Draw(page := Image.new("L", (520, 180), 255)), [20, 130, 190, 308, 426]
    for at, row in enumerate(rows):
        for text, left, right in zip(row, edges, edges[1:], strict=False):
            draw.rectangle((left, 20 + 40 * at, right, 60 + 40 * at), None, 0)
            draw.text((right - 8, 40 + 40 * at), text, 0, ImageFont.load_default(26), "rm")
    result = read(saved(page, "PNG"), "a.png")
    lines = [line.strip() for block in result.blocks for line in block.shown.text.split("\n")]
    assert [re.split(r"  +", line) for line in lines if line] == rows
