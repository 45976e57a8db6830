"""Takes out of a PDF page's picture what the index leaves out or masks.

The reader says what is hidden. Secrets are not searched for again: on a page of a file that has some, a word is shown
only if the index has it.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import pypdfium2.raw as pdfium
from PIL import Image, ImageChops, ImageDraw

from dropdex.config.settings import Limits, PdfSettings, ReaderSettings
from dropdex.errors import how_to_install
from dropdex.library.pages.job import INCLUDE_SECRETS, Job, not_shown, secret_not_found
from dropdex.library.pages.locating import SECRET, Word, key
from dropdex.library.pages.pdf import Box, Canvas
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.dispatch import NO_RULE
from dropdex.readers.document import Source
from dropdex.readers.formats import ocr_installed
from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.annotations import Annotations, read_annotations
from dropdex.readers.formats.pdf.fallback import FallbackReader
from dropdex.readers.formats.pdf.features import Features
from dropdex.readers.formats.pdf.glyphs import WORD, Glyphs
from dropdex.readers.formats.pdf.objects import PageObjects
from dropdex.readers.formats.pdf.shown import Shown, shown_text
from dropdex.readers.pictures import BEGIN, END, is_small
from dropdex.text.secrets.fields import is_random, is_secret

_OPAQUE = 96  # Of 255: an annotation that lets less through hides what is under it.
_SOLID = 6  # In pixels. What is this thick is a box, and what is thinner may be handwriting.
_MIN_SECRET = 6  # In characters, in a running header. A shorter word that the index lacks is a page number.
_GREY = 205, 205, 205
_IN_PICTURE = re.compile(f"{re.escape(BEGIN)}.*?(?:{re.escape(END)}|\\Z)", re.S)
_NOTE_SIZE = 22  # In pixels, as large as the text of an ordinary page.
_SECRETS_NOTE = f"Grey parts may hold a secret. To show them, {INCLUDE_SECRETS}"


def concealed(job: Job, data: bytes, canvas: Canvas) -> tuple[Image.Image, str, list[Word]]:
    """The picture, the page's text with blanks for what is hidden, and a word for each filled field."""
    reading = ReaderSettings(Limits(image_megapixels=job.megapixels), PdfSettings(tuple(job.passwords)))
    source = Source(data, "pdf", NO_RULE, reading, job.page)
    features, objects = Features(source, FallbackReader(source)), PageObjects(canvas.page)
    annotations, shows_hidden = read_annotations(canvas.document, canvas.page), "hidden" in job.include
    if job.has_hidden_text or job.masked_text:
        shown: AbstractContextManager[Shown] = shown_text(
            canvas.page, objects, annotations, features, job.page
        )
    else:  # Looking for hidden text would take as long as all the rest.
        shown = nullcontext(Shown(plain := Glyphs(canvas.page.get_textpage()), plain.text, []))
    with shown as (glyphs, text, _):
        text = glyphs.text if shows_hidden else text
        comments = {} if "comments" in job.include else annotations.comments
        shapes = [number for number, may_cover in comments.items() if may_cover and not shows_hidden]
        _hide(canvas, comments.keys() - shapes)
        covers = _covers(canvas, objects, shapes) if shapes else None
        picture = canvas.render()
        secrets = (
            _secrets(job, canvas, picture, objects, glyphs, text, annotations) if job.masked_text else []
        )
        _remove_hidden(canvas, picture, glyphs, text)
    if covers:
        picture.paste("white", mask=covers)
        solid = covers.reduce(_SOLID).point(lambda value: 255 * (value == 255))
        picture.paste("black", mask=solid.resize(covers.size, Image.Resampling.NEAREST))
    redacted = [each.box for each in annotations.texts if each.left_out is LeftOut.REDACTED]
    for box in () if shows_hidden else (*redacted, *(patch.box for patch in annotations.patches)):
        picture.paste("black", canvas.pixels([box]))
    pictures = _doubtful_pictures(job, canvas, features) if job.masked_text or job.has_unread_pictures else []
    for area in (*secrets, *(canvas.pixels([box]) for box in (*annotations.passwords, *pictures))):
        picture.paste(_GREY, area)
    if pictures and job.has_unread_pictures:
        picture = _with_note(picture, f"Grey pictures were not checked for secrets. {_unread_remedy()}")
    elif pictures or secrets:
        picture = _with_note(picture, _SECRETS_NOTE)
    fields = ((value, canvas.pixels([box], 0)) for box, value in annotations.values)
    return (
        picture,
        text,
        [Word(key(value), ((a, b), (c, b), (c, d), (a, d))) for value, (a, b, c, d) in fields],
    )


def _hide(canvas: Canvas, annotations: Iterable[int]) -> None:
    for index in annotations:
        pdfium.FPDFAnnot_SetFlags(pdfium.FPDFPage_GetAnnot(canvas.page, index), pdfium.FPDF_ANNOT_FLAG_HIDDEN)


@contextmanager
def _without(addresses: Iterable[int]) -> Iterator[None]:
    handles = [*map(calls.handle, addresses)]
    for handle in handles:
        calls.set_active(handle, 0)
    yield
    for handle in handles:
        calls.set_active(handle, 1)


def _covers(canvas: Canvas, objects: PageObjects, comments: list[int]) -> Image.Image:
    """Hide these comments, and give the pixels that they covered: a box over a scan may be a redaction."""

    def opaque() -> Image.Image:
        red, green, blue = ImageChops.difference(
            *(canvas.render(each, forms=False) for each in (0, 255))
        ).split()
        return ImageChops.lighter(ImageChops.lighter(red, green), blue).point(
            lambda value: 255 * (value < _OPAQUE)
        )

    with _without([*objects.texts, *(each.address for each in objects.graphics)]):
        with_comments = opaque()
        _hide(canvas, comments)
        # Stamps, text boxes and fields stay.
        return ImageChops.subtract(with_comments, opaque())


def _remove_hidden(canvas: Canvas, picture: Image.Image, glyphs: Glyphs, text: str) -> None:
    """Text in nearly the colour of its background could be made legible again."""
    hidden = [at for at, own in enumerate(glyphs.text) if own != text[at] and not own.isspace()]
    if not hidden:
        return
    with _without({*filter(None, glyphs.owners(hidden))}):
        clean = canvas.render()
    places = Image.new("1", picture.size)
    for index in hidden:
        places.paste(1, canvas.pixels([glyphs.ink(index)]))
    picture.paste(clean, mask=places)


def _secrets(
    job: Job,
    canvas: Canvas,
    picture: Image.Image,
    objects: PageObjects,
    glyphs: Glyphs,
    text: str,
    annotations: Annotations,
) -> list[tuple[int, int, int, int]]:
    """The places of the words and fields that the index lacks."""
    indexed = _IN_PICTURE.sub(" ", "".join(job.texts))
    marks = sum(SECRET in word for word in indexed.split())
    spans = [each.span() for each in WORD.finditer(text)]
    lacking = _lacking(
        [key(text[start:end]) for start, end in spans], key(indexed), key(job.masked_text), marks
    )
    for at, (start, end) in enumerate(spans):  # The index masks a token only up to a line break.
        if at - 1 in lacking and is_random(text[start:end]):
            lacking.add(at)
    areas = [canvas.pixels(map(glyphs.ink, range(*spans[at]))) for at in lacking]
    if areas:
        with _without(objects.texts):
            painted = ImageChops.difference(picture, canvas.render())
        # Text that paints nothing only transcribes a scan, whose own letters may be anywhere near it.
        if not all(painted.crop(area).getbbox() for area in areas):
            raise secret_not_found(job)
    fields = [
        each
        for each in annotations.texts
        if marks and (not each.left_out or each.left_out.kind in job.include)
        if (is_secret(each.label, each.text) or key(each.text) not in key(indexed))
    ]
    # The index has a field's value in its place, and again beside its name.
    if len(areas) + sum(2 * len(each.text.split()) for each in fields) < marks:
        raise secret_not_found(job)
    return areas + [canvas.pixels([each.box]) for each in fields]


def _lacking(words: list[str], page_text: str, file_text: str, marks: int) -> set[int]:
    """The numbers of the words that may be secrets. On a page without marks, only a running header can have one."""
    if not marks:
        return {at for at, word in enumerate(words) if len(word) >= _MIN_SECRET and word not in file_text}
    drawn, numbers = "".join(words), [at for at, word in enumerate(words) if word]
    lacking = set()
    for before, at, after in zip([None, *numbers], numbers, [*numbers[1:], None], strict=False):
        # A word that the page has more often than the index is known by its neighbours: a password may be a name too.
        pairs = (
            words[one] + words[two] for one, two in ((before, at), (at, after)) if one is not None and two
        )
        if drawn.count(words[at]) > page_text.count(words[at]) and not any(
            pair in file_text for pair in pairs
        ):
            lacking.add(at)
    # Signs alone may be a piece of a secret.
    return lacking | {at for at, word in enumerate(words) if not word and {at - 1, at + 1} & lacking}


def _doubtful_pictures(job: Job, canvas: Canvas, features: Features) -> list[Box]:
    """Those that may show a secret. The index does not say where in a picture its text was."""
    from dropdex.readers.formats.pdf import scans
    from dropdex.readers.formats.pdf.text_layer import text_layer

    page = canvas.document[job.page - 1]
    layer = text_layer(page, read_annotations(canvas.document, page), features, job.page)
    if scans.state_of(page, layer) in ("scanned", "garbled"):
        if job.has_unread_pictures:
            raise not_shown(
                job, "OCR has not read it, so a secret on it would not be masked", _unread_remedy()
            )
        if SECRET in "".join(job.texts):
            raise secret_not_found(job)
        return []
    # A picture that repeats an earlier one is not read again, nor is a small copy, so a secret in any picture counts.
    if any(SECRET in each for each in _IN_PICTURE.findall(job.masked_text)):
        drawn = (each.box for each in PageObjects(page).graphics if each.kind == pdfium.FPDF_PAGEOBJ_IMAGE)
        small = [box for box in drawn if is_small((box[2] - box[0], box[3] - box[1]))]
        return small + [image.box for image in layer.images]
    return [image.box for image in layer.images if job.has_unread_pictures and not image.is_behind_text]


def _unread_remedy() -> str:
    install = how_to_install("ocr", "Install the ocr extra of dropdex.")
    return (
        f"{'See `dropdex status FILE` for the cause.' if ocr_installed() else install} Or {INCLUDE_SECRETS}"
    )


def _with_note(picture: Image.Image, note: str) -> Image.Image:
    """It is part of the picture, so that every person and model that gets one is told."""
    lines = textwrap.wrap(f"dropdex: {note}", max(2 * picture.width // _NOTE_SIZE - 4, 10))
    noted = Image.new("RGB", (picture.width, picture.height + (len(lines) + 1) * (_NOTE_SIZE + 4)), _GREY)
    noted.paste(picture)
    corner = _NOTE_SIZE / 2, picture.height + _NOTE_SIZE / 2
    ImageDraw.Draw(noted).text(corner, "\n".join(lines), "black", font_size=_NOTE_SIZE)
    return noted
