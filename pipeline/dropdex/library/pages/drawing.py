"""The child process that draws one page. It imports only what that page needs, to start quickly."""

import gc
import sys

if __name__ == "__main__":
    gc.set_threshold(100_000)  # Collecting would take a sixth of the time of the imports.
    sys.path += sys.argv[1:]

import base64
import hashlib
import io
import json
import os
import resource
import signal
from contextlib import suppress
from typing import Any, cast

from PIL import Image, ImageChops, ImageDraw, ImageOps

from dropdex.errors import DropdexError, Unavailable
from dropdex.library.pages import locating
from dropdex.library.pages.job import (
    MAX_BYTES,
    SECONDS,
    Job,
    check_page,
    not_shown,
    scale_for,
    secret_not_found,
    unreachable,
)
from dropdex.library.pages.locating import Word

_HIGHLIGHT = 255, 232, 110  # It is multiplied with the page, so the words stay dark.
_HALF = 127  # Of a channel's range.
_SHRINK = 0.7  # Of each side, while the file is too large.


def answer(job: Job) -> dict[str, Any]:
    try:
        return {"png": base64.b64encode(_png(_picture(job))).decode()}
    except DropdexError as raised:
        error = raised
    except MemoryError:
        error = not_shown(
            job, f"drawing it needs more than {job.memory_mb:,g} MB of memory", "Read its text."
        )
    except Exception:  # Decoders raise many classes, and their messages may quote the file.
        error = not_shown(job, "it is damaged", "Read its text, or save a fresh copy of the file.")
    return {"problem": error.args, "is_final": not isinstance(error, Unavailable)}


def _picture(job: Job) -> Image.Image:
    if job.is_pdf:
        from dropdex.library.pages import pdf

        picture, words, may_be_scan = pdf.draw(job, _bytes(job))
    else:
        picture, words, may_be_scan = _frame(job, _bytes(job)), [], True
    if not job.texts[1]:
        return picture
    found = locating.passage(words, job.texts)
    if may_be_scan and locating.lacks_most(found, job.texts[1]):
        # OCR may be missing or short of memory. The page is of use without a highlight.
        with suppress(Exception):
            found += locating.passage(_recognised(picture), job.texts)
    ink = Image.new("RGB", picture.size, "white")
    for corners in locating.strokes(found):
        ImageDraw.Draw(ink).polygon(corners, _HIGHLIGHT)
    return ImageChops.multiply(picture.convert("RGB"), ink)


def _bytes(job: Job) -> bytes:
    """Only the bytes that were indexed are drawn, wherever the path leads by now."""
    try:
        with open(os.open(job.path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(job.size) or b""
    except OSError:
        raise unreachable(job.source) from None
    if hashlib.sha256(data).hexdigest() != job.digest:
        raise Unavailable("not_indexed", f"{job.source} has just changed.", "Try again.")
    return data


def _frame(job: Job, data: bytes) -> Image.Image:
    if job.masked_text and locating.SECRET in "".join(job.texts):
        raise secret_not_found(job)
    Image.MAX_IMAGE_PIXELS = None  # The reader has checked the configured limit.
    opened = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF"))
    # The further frames of other formats are not indexed.
    check_page(job, getattr(opened, "n_frames", 1) if opened.format == "TIFF" else 1)
    opened.seek(job.page - 1)
    scale = min(1, scale_for(*opened.size))
    opened.draft(None, (round(opened.width * scale) or 1, round(opened.height * scale) or 1))
    image = ImageOps.exif_transpose(opened) or opened
    if image.mode.startswith(("I", "F")):  # More than eight bits: converting would clip, not scale.
        deep = image.convert("F")
        brightest = cast("tuple[float, float]", deep.getextrema())[1]
        image = deep.point(lambda value: value * (255 / (brightest or 1))).convert("L")
    elif image.has_transparency_data:
        image = _on_paper(image.convert("RGBA"))
    image = image.convert("L" if image.mode in ("1", "L") else "RGB")
    # A fax has half as many rows in an inch as columns.
    across, down = (float(each) or 1 for each in opened.info.get("dpi", (1, 1)))
    stretch = across / down if 1 / 3 < across / down < 3 and image.size == opened.size else 1
    scale = min(1, scale_for(image.width, image.height * stretch))
    return _resized(image, scale, scale * stretch)


def _on_paper(image: Image.Image) -> Image.Image:
    """Light text needs a dark background."""
    visible = image.convert("L").histogram(image.getchannel("A").point(lambda alpha: alpha > _HALF))
    return Image.alpha_composite(
        Image.new("RGBA", image.size, "white" if any(visible[:_HALF]) else "black"), image
    )


def _resized(image: Image.Image, across: float, down: float) -> Image.Image:
    size = round(image.width * across) or 1, round(image.height * down) or 1
    return image.resize(size, Image.Resampling.HAMMING)


def _recognised(picture: Image.Image) -> list[Word]:
    """The index keeps no positions, so a scan is read again."""
    import numpy as np

    from dropdex.readers import ocr

    return [word for line in ocr.lines(np.asarray(picture.convert("L"))) for word in locating.on_line(*line)]


def _png(picture: Image.Image) -> bytes:
    picture.info = {}  # A profile or a comment of the original is not carried over.
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue() if file.tell() <= MAX_BYTES else _png(_resized(picture, _SHRINK, _SHRINK))


if __name__ == "__main__":
    signal.alarm(SECONDS)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each thread's buffer counts towards the limit.
    asked = Job(*json.loads(sys.stdin.readline()))
    with suppress(ValueError, OSError):  # A lower limit is set already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (int(asked.memory_mb * 1e6),) * 2)
    print(json.dumps(answer(asked)), flush=True)
