"""A page's picture shows the cited version, marks the passage, and has nothing that the index leaves out or masks."""

import base64
import io

import pypdf
import pytest
from PIL import Image, ImageChops, ImageDraw
from pypdf.annotations import Highlight, Rectangle, Text
from pypdf.generic import ArrayObject, FloatObject, NameObject, RectangleObject
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import dropdex
from dropdex.config.loader import load_settings
from dropdex.errors import DropdexError, UsageError
from dropdex.library.pages import drawing, locating, requesting
from tests.parts import pdf, zip_of
from tests.unit.search.indexed_project import IndexedProject, embed

SIZE = 400, 300
TOKEN = "ghp_" + "Zx81Qw93LmNb20Vc47KjHg56Fd"
INTRO = 40, 250, "This page describes the release."
SCALE = 4


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    """It draws in this process, unless the test is about the child."""

    def draw(job):
        answer = drawing.answer(job)
        if "problem" in answer:
            raise UsageError(*answer["problem"])
        return base64.b64decode(answer["png"])

    if "child" not in request.node.name:
        monkeypatch.setattr(requesting, "draw", draw)
    return IndexedProject(tmp_path, embed=lambda text: embed("any text"))


def configure(project, toml):
    (project.settings.root / "dropdex.toml").write_text(toml)
    project.settings, project.view = (
        load_settings(project.settings.root),
        dropdex.connect(project.settings.root),
    )


def made(*pages):
    """Each page is a list of (x, y, text), and of functions that draw."""
    canvas = Canvas(file := io.BytesIO(), pagesize=SIZE, invariant=True)
    for page in pages:
        for item in page:
            item(canvas) if callable(item) else canvas.drawString(*item)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def edited(data, *annotations, edit=lambda page: None):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    for annotation in annotations:
        writer.add_annotation(0, annotation)
    edit(writer.pages[0])
    writer.write(file := io.BytesIO())
    return file.getvalue()


def drawn(project, data, page=1, name="a.pdf", mark=None):
    project.put_original(name, data)
    hit = mark and next(hit for hit in project.view.read(name, page=page).passages if mark in hit.text)
    return Image.open(io.BytesIO(project.view.page_image(name, page, mark=hit)))


def part(picture, left, bottom, right, top):
    return picture.crop([SCALE * side for side in (left, SIZE[1] - top, right, SIZE[1] - bottom)])


def has_ink(picture):
    return picture.convert("L").getextrema()[0] < 100


def highlighted(picture):
    red, _, blue = picture.convert("RGB").split()
    return ImageChops.subtract(red, blue).getbbox()


def inked(picture):
    return ImageChops.invert(picture.convert("RGB").getchannel("R")).getbbox()


def refusal(call, *arguments, **options):
    with pytest.raises(DropdexError) as raised:
        call(*arguments, **options)
    return raised.value.problem


def lettered(text, size=(1200, 200)):
    image = Image.new("L", size, 255)
    ImageDraw.Draw(image).text((20, 20), text, font_size=44)
    return image


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.slow
def test_a_child_draws_a_locked_page_with_the_password_of_the_settings(project):
    configure(project, '[pdf]\npasswords = ["wrong", "open"]')
    picture = drawn(project, pdf("First", "Second page", password="open"), 2)
    assert picture.format == "PNG" and has_ink(picture) and not highlighted(picture)


@pytest.mark.slow
def test_a_child_that_needs_too_much_memory_is_refused(project):
    configure(project, "[limits]\njob_memory_mb = 1")
    assert refusal(drawn, project, made([INTRO])).code == "page_not_shown"


@pytest.mark.parametrize("turn", [0, 90, 270])
def test_the_highlight_lies_on_the_words_of_a_turned_and_cropped_page(project, turn):
    def edit(page):
        page.rotate(turn).cropbox = RectangleObject([20, 150, 380, 290])

    picture = drawn(project, edited(made([INTRO]), edit=edit), mark="release")
    assert (picture.width > picture.height) == (turn == 0)
    assert highlighted(picture) == pytest.approx(inked(picture), abs=8)


def test_of_two_equal_sentences_only_the_cited_one_is_found():
    lines = "Basic plan", "Support is included.", "Gold plan", "Support is included."
    words = [
        word
        for y, line in zip(range(0, 80, 20), lines, strict=True)
        for word in locating.on_line(line, [(0, y), (200, y), (200, y + 10), (0, y + 10)])
    ]
    found = locating.passage(words, [" ".join(lines[:3]), lines[3], ""])
    assert [(word.key, word.corners[0][1]) for word in found] == [
        ("support", 60),
        ("is", 60),
        ("included", 60),
    ]
    assert locating.passage(words, ["Other text.", lines[3], ""]) == []


def test_a_hit_of_an_earlier_version_is_refused(project):
    project.put_original("a.pdf", pdf("The rate is 4%."))
    (hit,) = project.view.read("a.pdf").passages
    (project.settings.knowledge / "a.pdf").write_bytes(edit := pdf("The rate is 5.5%."))
    assert refusal(project.view.page_image, "a.pdf", 1, mark=hit).code == "document_changed"
    assert refusal(project.view.page_image, "a.pdf", 1).code == "not_indexed"
    project.put_original("a.pdf", edit)
    assert refusal(project.view.page_image, "a.pdf", 1, mark=hit).code == "document_changed"


def test_a_file_that_the_view_lacks_is_like_a_missing_one(project):
    for path in ("hr/a.pdf", "it/b.pdf", "it/gone.pdf"):
        project.put_original(path, pdf(path))
    (project.settings.knowledge / "it/gone.pdf").unlink()
    view = project.view
    for each, path in (
        (view.scoped("it"), "hr/a.pdf"),
        (view.scoped(exclude="hr"), "hr/a.pdf"),
        (view.scoped(where={"format": "csv"}), "hr/a.pdf"),
        (view, "it/gone.pdf"),
        (view, "it/../hr/a.pdf"),
        (view, "../dropdex.toml"),
    ):
        for problem in (refusal(each.page_image, path, 1), refusal(each.download, path)):
            assert (problem.code, problem.message) == ("no_such_document", f"There is no document {path}.")


def test_a_file_that_became_a_link_out_of_the_folder_is_not_sent(project, tmp_path):
    project.put_original("a.pdf", pdf("Inside"))
    (tmp_path / "outside.pdf").write_bytes(pdf("Outside"))
    (project.settings.knowledge / "a.pdf").unlink()
    (project.settings.knowledge / "a.pdf").symlink_to(tmp_path / "outside.pdf")
    assert refusal(project.view.download, "a.pdf") and refusal(project.view.page_image, "a.pdf", 1)


def test_other_formats_and_pages_are_refused_with_the_cause(project):
    assert (
        "inside an archive" in refusal(drawn, project, zip_of({"a.pdf": pdf("Text")}), name="a.zip").message
    )
    assert "a.md is Markdown" in refusal(drawn, project, b"Text", name="a.md").message
    assert refusal(drawn, project, pdf("Text"), 2).code == "no_such_page"


def commented():
    corners = ArrayObject(map(FloatObject, (40, 262, 220, 262, 40, 246, 220, 246)))
    notes = (
        Text(rect=(300, 100, 330, 130), text="Too dear."),
        Highlight(rect=(40, 246, 220, 262), quad_points=corners),
    )
    return edited(made([INTRO]), *notes)


def test_comments_are_not_drawn(project):
    assert drawn(project, commented()).tobytes() == drawn(project, made([INTRO]), name="b.pdf").tobytes()


def test_include_brings_back_comments_and_secrets(project):
    configure(project, '[[files]]\nglob = "*"\ninclude = ["comments", "secrets"]')
    assert highlighted(drawn(project, commented()))
    assert has_ink(part(drawn(project, made([INTRO, (40, 100, TOKEN)])), 40, 95, 300, 115))


@pytest.mark.parametrize("kind", ["/Square", "/Redact"])
def test_what_an_annotation_covers_stays_covered(project, kind):
    def shapes(canvas):
        for x in range(50, 150, 10):
            canvas.rect(x, 100, 4, 10, stroke=0, fill=1)

    cover = Rectangle(rect=(40, 90, 200, 120), interior_color="000000")
    cover[NameObject("/Subtype")] = NameObject(kind)
    covered = part(drawn(project, edited(made([INTRO, shapes]), cover)), 45, 95, 195, 115)
    assert covered.convert("L").getextrema() == (0, 0)


def test_text_in_nearly_the_colour_of_the_paper_leaves_no_trace(project):
    data = made([INTRO, lambda canvas: canvas.setFillGray(0.99), (40, 100, "Our lowest price is 60.")])
    assert drawn(project, data).tobytes() == drawn(project, made([INTRO]), name="b.pdf").tobytes()


def test_a_secret_is_covered_and_its_sentence_stays(project):
    picture = drawn(project, made([INTRO, (40, 100, "Use"), (70, 100, TOKEN), (300, 100, "to deploy.")]))
    assert not has_ink(part(picture, 68, 95, 295, 115))
    assert all(
        has_ink(part(picture, *box)) for box in ((40, 95, 65, 115), (300, 95, 360, 115), (40, 245, 70, 265))
    )


def test_a_token_that_wraps_is_covered_on_both_lines(project):
    picture = drawn(project, made([INTRO, (40, 114, TOKEN), (40, 100, "Pq72Xc81Bn45Zt09")]))
    assert not has_ink(part(picture, 30, 95, 300, 130))


def test_a_password_that_is_also_a_name_is_covered_only_in_its_column(project):
    rows = (
        ("System", "User", "Password"),
        ("Router", "admin", "bob"),
        ("Mail", "root", "root"),
        ("Wiki", "ann", "p@$$ !!"),
        ("CRM", "bob", "tr0ub4dor"),
    )
    cells = [(40 + 110 * x, 200 - 20 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    picture = drawn(
        project, made([INTRO, *cells, lambda canvas: canvas.grid(range(35, 400, 110), range(115, 220, 20))])
    )
    assert has_ink(part(picture, 148, 177, 250, 193))
    assert not any(has_ink(part(picture, 258, y - 3, 360, y + 13)) for y in (180, 160, 140, 120))


def test_a_private_key_is_covered_on_each_of_its_pages(project):
    lines = [base64.b64encode(bytes(range(n, n + 99, 3))).decode() for n in range(60, 66)]
    first, second = (
        [(20, 150 - 14 * row, line) for row, line in enumerate(lines[at : at + 3])] for at in (0, 3)
    )
    data = made(
        [INTRO, (20, 170, "-----BEGIN PRIVATE KEY-----"), *first],
        [*second, (20, 90, "-----END PRIVATE KEY-----")],
    )
    assert not any(has_ink(part(drawn(project, data, page), 0, 115, 400, 162)) for page in (1, 2))


def test_a_secret_in_a_running_header_is_covered_on_later_pages(project):
    pages = (
        [(40, 285, f"Key {TOKEN}"), (40, 150, f"The chapter about {topic}.")]
        for topic in ("tax", "pay", "law")
    )
    picture = drawn(project, made(*pages), 2)
    assert not has_ink(part(picture, 66, 280, 400, 298)) and has_ink(part(picture, 40, 145, 200, 165))


def test_a_form_shows_its_values_and_not_its_secrets(project):
    def fields(canvas):
        for y, name, value, flags in (
            (200, "user", "Ann Lee", ""),
            (160, "api_key", "Zx81Qw93LmNb", ""),
            (120, "notes", TOKEN, ""),
            (80, "pin", "4711", "password"),
        ):
            canvas.acroForm.textfield(value, x=40, y=y, width=300, height=24, name=name, fieldFlags=flags)

    picture = drawn(project, made([INTRO, fields]))
    shown = [has_ink(part(picture, 42, y + 3, 338, y + 21)) for y in (200, 160, 120, 80)]
    assert shown == [True, False, False, False]


def test_a_secret_in_the_text_layer_of_a_scan_refuses_the_page(project, monkeypatch):
    monkeypatch.setattr("dropdex.readers.formats.pdf.scans.state_of", lambda *_: "text")

    def scan(canvas):
        canvas.drawImage(ImageReader(lettered(f"{INTRO[2]}\n" * 4 + TOKEN, (1200, 900))), 0, 0, *SIZE)
        for row, line in enumerate([INTRO[2]] * 4 + [TOKEN]):
            canvas.drawString(7, 279 - 15.3 * row, line, mode=3)

    assert "masked secret" in refusal(drawn, project, made([scan])).message


def with_picture(text, size=(300, 50), pixels=(1200, 200)):
    prose = [
        (40, 250 - 14 * row, f"Step {row} of the release is described in this line.") for row in range(4)
    ]
    return made([*prose, lambda canvas: canvas.drawImage(ImageReader(lettered(text, pixels)), 40, 80, *size)])


def test_a_picture_that_ocr_has_not_read_is_covered_and_a_note_says_why(project, monkeypatch):
    monkeypatch.setattr("dropdex.readers.pictures.ocr_installed", lambda: False)
    picture = drawn(project, with_picture(TOKEN))
    assert not has_ink(part(picture, 40, 80, 340, 123)) and has_ink(part(picture, 40, 245, 200, 265))
    assert picture.height > SCALE * SIZE[1] and has_ink(part(picture, 0, -10, 400, 0))


@pytest.mark.slow
@pytest.mark.parametrize("size", [(200, 17), (150, 12)], ids=["like a logo", "like a bar"])
def test_a_picture_is_covered_only_if_it_has_a_secret(project, size):
    for text, is_shown in (("Sales rose in March", True), (TOKEN, False)):
        assert (
            has_ink(part(drawn(project, with_picture(text, size, (1200, 100))), 40, 80, 340, 123)) == is_shown
        )


@pytest.mark.slow
def test_a_small_copy_of_a_picture_with_a_secret_is_covered(project):
    image = ImageReader(lettered(TOKEN))
    prose = [
        (40, 250 - 14 * row, f"Step {row} of the release is described in this line.") for row in range(4)
    ]
    copies = [
        lambda canvas, box=box: canvas.drawImage(image, *box)
        for box in ((40, 80, 300, 50), (40, 20, 100, 17))
    ]
    assert not has_ink(part(drawn(project, made([*prose, *copies])), 40, 20, 340, 130))


@pytest.mark.slow
def test_each_frame_of_a_tiff_is_a_page_and_one_with_a_secret_is_refused(project):
    frames = [lettered(text) for text in ("The cover sheet", "Sales rose in March", TOKEN)]
    data = saved(frames[0], "TIFF", save_all=True, append_images=frames[1:])
    assert drawn(project, data, 2, "a.tif").tobytes() == frames[1].tobytes()
    assert "masked secret" in refusal(project.view.page_image, "a.tif", 3).message


@pytest.mark.slow
def test_a_child_turns_a_photo_upright_marks_it_and_drops_its_metadata(project):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "Ann Lee"})
    data = saved(
        lettered("Sales rose in March").rotate(90, expand=True), "JPEG", exif=exif, comment="x", quality=100
    )
    picture = drawn(project, data, name="a.jpg", mark="March")
    assert (picture.size, picture.info) == ((1200, 200), {})
    assert highlighted(picture) == pytest.approx((20, 25, 420, 70), abs=25)
