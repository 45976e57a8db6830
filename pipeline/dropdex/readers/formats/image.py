"""PNG, JPEG and TIFF, through OCR. Each frame of a TIFF is a page."""

import io
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from dropdex.errors import Unreadable
from dropdex.readers.document import ParsedFile, Source, check_pages, check_pixels
from dropdex.readers.formats import NEEDS_OCR, ocr_installed
from dropdex.readers.items import Item, Picture, Place

if TYPE_CHECKING:
    from PIL.Image import Image

_SCREEN_DPI = 96


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    if not ocr_installed():
        raise Unreadable(NEEDS_OCR.code, NEEDS_OCR.message, NEEDS_OCR.remedy)
    image = opened(source.data)
    count = 1
    while image.format == "TIFF" and _seek(image, count):
        count += 1
        check_pages(count, source.reading)
    for page in document.pages(source.first_page, count):
        image.seek(page - 1)
        check_pixels(image.width * image.height, source.reading)
        import numpy as np

        from dropdex.readers import layout, ocr

        yield Place(page)
        yield from layout.as_items(ocr.recognise(np.asarray(_grey(image, ocr.MAX_SIDE)), page, document))


def shown(image: "Image", picture: Picture) -> Any:
    """The grey pixels that a file shows of a picture."""
    import numpy as np

    from dropdex.readers import ocr

    # A picture's size in points follows from its resolution.
    whole = [
        72 * side / (dpi or _SCREEN_DPI)
        for side, dpi in zip(image.size, image.info.get("dpi", (0, 0)), strict=True)
    ]
    left, top, right, bottom = (
        cut / whole[at % 2] if picture.crop_in_points else cut for at, cut in enumerate(picture.crop)
    )
    width, height = 1 - left - right, 1 - top - bottom
    image = image.convert("LA") if picture.covers else image
    for x0, y0, x1, y1 in picture.covers:
        edges = left + x0 * width, top + y0 * height, left + x1 * width, top + y1 * height
        image.paste((0, 0), _edges(edges, image.size))
    if any(picture.crop):
        image = image.crop(_edges((left, top, 1 - right, 1 - bottom), image.size))
    return np.asarray(_grey(image, ocr.MAX_SIDE))


def _edges(shares: Sequence[float], size: Sequence[int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = (round(min(max(edge, 0), 1) * size[at % 2]) for at, edge in enumerate(shares))
    return left, top, right, bottom


def opened(data: bytes) -> "Image":
    import PIL.Image

    # Disable Pillow's global limit. We check the configured limit before decoding.
    PIL.Image.MAX_IMAGE_PIXELS = None
    try:
        return PIL.Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP"))
    except PIL.UnidentifiedImageError:
        raise ValueError("its header is damaged") from None


def _seek(image: "Image", frame: int) -> bool:
    try:
        image.seek(frame)
    except EOFError:
        return False
    return True


def _grey(image: "Image", side: int) -> "Image":
    import numpy as np
    import PIL.Image

    # Scale by area, so that text in a long screenshot or receipt stays readable.
    scale = min(1.0, side / math.sqrt(1.4 * image.width * image.height), 8 * side / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image.draft("L", size)
    if image.mode.startswith(("I", "F")):  # More than eight bits: converting would clip, not scale.
        deep = np.asarray(image.resize(size, PIL.Image.Resampling.NEAREST), np.float32)
        return PIL.Image.fromarray((deep * (255 / (deep.max() or 1))).clip(0).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("L").resize(size, PIL.Image.Resampling.BOX)
    with_alpha = image if image.mode in ("RGBA", "LA") else image.convert("LA")
    grey = with_alpha.convert("L").resize(size, PIL.Image.Resampling.BOX)
    alpha = with_alpha.getchannel("A").resize(size, PIL.Image.Resampling.BOX)
    visible = np.asarray(grey)[np.asarray(alpha) > 127]
    # Light text needs a dark background.
    background = PIL.Image.new("L", size, 0 if visible.size and visible.min() > 127 else 255)
    return PIL.Image.composite(grey, background, alpha)
