"""Reads the text in a picture with rapidocr, on one thread and from the models in its wheel."""

import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray

from dropdex.errors import Problem
from dropdex.readers.document import ParsedFile, format_pages
from dropdex.readers.layout import Piece, TextBlock, arrange
from dropdex.readers.layout.hyphens import Spelling, mark_hyphenation
from dropdex.readers.layout.pieces import group_lines
from dropdex.readers.ocr import cells, ticks
from dropdex.text.cleaning import squeeze

MAX_SIDE = 2400  # About 200 dpi on A4. A higher resolution does not improve the text.
_DETECTION_PIXELS = 1_500_000  # Detecting lines needs less detail than recognising them, but far more memory.
_GLANCE_PIXELS = 300_000  # The detector still notices the small print of a full page.
_MAX_ASPECT_RATIO = 80  # A line's width divided by its height.
_MIN_SCORE = 0.6
_DOUBTFUL = Problem(
    "doubtful_ocr",
    "has text that OCR could hardly read.",
    "Scan it again at 300 dpi, or add a text layer with a tool that supports its language.",
)
_SURELY_UPRIGHT = 0.97  # A score, from 0 to 1. Lines that are upside down score less.
_DOUBTFUL_SCORE = 0.8  # From 0 to 1.
_DOUBTFUL_SHARE = 0.3  # Of the length of all lines.
_SURE_FIGURE = 0.95  # A score. Clean print has more.
_UNSURE_FIGURES = 0.15  # Of the texts with a digit.
_EMS_PER_BOX = 0.8  # The detector's boxes are taller than the font.
_SKEWS = [math.radians(tenths / 10) for tenths in sorted(range(-30, 31), key=abs)]
_EDGE_CONTRASTS = 100, 200  # In grey levels, for Canny's detector.
_EDGE_POINTS = 50_000  # More do not make the angle more exact.
_LEVEL = 0.003  # In radians. Turning by less would only blur the letters.
_MAX_GROWTH = 2.1  # Of the pixels, by turning. A page at 45 degrees takes twice as many.
# Height by width. Such a box holds the lone figures of several rows, which are read one by one.
_STACKED = 2.2
# Of a box's height. A table's rule reaches this far above and below it, and a letter does not.
_RULE_MARGIN = 0.15
_FIGURES = re.compile(r"[\d,]*\d\.\d+(?: [\d,]*\d\.\d+)+")
_LONE = re.compile(r"\d|^[xX×✓✔√✗]$")  # A speck or an icon is often read as a letter.
_MAX_ENLARGEMENT = 2.0  # Of a small picture, for detecting its lines.

Pixels = NDArray[Any]


def recognise(pixels: Pixels, page: int, document: ParsedFile) -> list[TextBlock]:
    """Recognise the text in a greyscale image, at any rotation."""
    boxes = _detect(pixels)
    if not boxes:
        return []
    pixels, boxes = _upright(pixels, boxes)
    line = median(min(math.dist(box[0], box[1]), math.dist(box[0], box[3])) for box in boxes)
    ink = cells.ink_of(pixels, line)
    found = ticks.find(ink, line, lambda box: _read(_cut(pixels, _corners(box))))
    for tick, _ in found:
        left, top, right, bottom = tick.ink
        around = np.s_[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2]
        paper = np.median(
            np.concatenate([pixels[around][[0, -1]].ravel(), pixels[around][:, [0, -1]].ravel()])
        )
        pixels[around], ink[around] = paper, 0
    pieces, doubtful, figures = [], 0.0, []
    for piece, score in (part for box in boxes for part in _parts(pixels, box)):
        if piece.text and score >= _MIN_SCORE:
            pieces.append(piece)
        if score < _DOUBTFUL_SCORE and piece.right - piece.left > 4 * (piece.bottom - piece.top):
            doubtful += piece.right - piece.left
        if any(map(str.isdecimal, piece.text)):
            figures.append(score < _SURE_FIGURE)
    # A word that is misread can be guessed, and a figure cannot. Those of drawings and charts often are.
    if doubtful > _DOUBTFUL_SHARE * sum(np.ptp(box[:, 0]) for box in boxes) or (
        sum(figures) > max(1, _UNSURE_FIGURES * len(figures))
    ):
        document.warn(_DOUBTFUL, page)
    read = [(int(each.left), int(each.top), int(each.right), int(each.bottom)) for each in pieces]
    for box in cells.lone(ink, line, read):
        text, score = _read(_cut(pixels, _corners(box)))
        if score >= _DOUBTFUL_SCORE and _LONE.search(text):
            pieces.append(Piece(text, *box, 0))
    ticks.add_to(pieces, found)
    document.ocr_pages.append(page)
    document.details["ocr"] = format_pages(document.ocr_pages)
    spelling = Spelling(sorted(_equalise_sizes(pieces), key=lambda piece: piece.order))
    mark_hyphenation(spelling, lambda: [spelling])
    return arrange(pieces, in_draw_order=False)


def lines(pixels: Pixels) -> Iterator[tuple[str, list[tuple[float, float]]]]:
    """Each line's text, and its corners in these pixels, clockwise from the top left as one reads it."""
    boxes = _detect(pixels)
    angle = _angle(pixels, boxes) if boxes else 0
    for box in (_from_top_left(each, angle) for each in boxes):
        yield _read(_cut(pixels, box))[0], box.tolist()


def line_lengths(pixels: Pixels) -> list[float]:
    """Of each line, in its own heights. It is a quick look, so that a photo or a logo costs little."""
    sides = (
        (math.dist(box[0], box[1]), math.dist(box[0], box[3])) for box in _detect(pixels, _GLANCE_PIXELS)
    )
    return [max(each) / max(min(each), 1) for each in sides]


def _equalise_sizes(pieces: list[Piece]) -> list[Piece]:
    """Give all pieces one font size. A box's height depends on its letters, so it is unreliable."""
    size = median(piece.bottom - piece.top for piece in pieces) * _EMS_PER_BOX if pieces else 0
    for piece in pieces:
        piece.size = size
        piece.top, piece.bottom = piece.middle - size / 2, piece.middle + size / 2
    for order, piece in enumerate(piece for line in group_lines(pieces) for piece in line):
        piece.order = order
    return pieces


@cache
def _engine() -> Any:
    cv2.setNumThreads(1)
    models = Path(rapidocr.__file__).parent / "models"
    parameters = {
        "Global.log_level": "critical",
        "Global.use_preprocess_img": False,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "Det.limit_type": "max",
        "Det.limit_side_len": 4000,
    }
    for stage in ("Det", "Rec"):  # Give explicit paths. Otherwise rapidocr downloads a missing model.
        found = max(models.glob(f"*_{stage.lower()}_*.onnx"), default=None)
        if found is None:
            raise ImportError(f"rapidocr has no {stage} model in {models}; install it again.")
        parameters[f"{stage}.model_path"] = str(found)
    return rapidocr.RapidOCR(params=parameters)


def _detect(pixels: Pixels, most: int = _DETECTION_PIXELS) -> list[Pixels]:
    height, width = pixels.shape
    scale = min(_MAX_ENLARGEMENT, math.sqrt(most / pixels.size))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    if np.ptp(small) < 16:
        return []
    padded = cv2.copyMakeBorder(small, 0, 32, 0, 32, cv2.BORDER_REPLICATE)
    found = _engine()(padded, use_det=True, use_cls=False, use_rec=False)
    boxes = getattr(found, "boxes", None)
    return [] if boxes is None else [box / scale for box in boxes]


def _direction(boxes: list[Pixels]) -> float:
    """The angle of the text lines, modulo 180 degrees. Long boxes have the most weight."""
    total = 0j
    for box in boxes:
        short, long = sorted((complex(*(box[1] - box[0])), complex(*(box[3] - box[0]))), key=abs)
        total += long**2 * (1 - abs(short) / (abs(long) or 1))
    return math.atan2(total.imag, total.real) / 2


def _refined(angle: float, pixels: Pixels, boxes: list[Pixels]) -> float:
    """The angle near this one at which the letters line up best. The boxes of short cells are often slanted."""
    in_boxes = cv2.fillPoly(np.zeros_like(pixels), [box.astype(np.int32) for box in boxes], (255,))
    points = np.argwhere(cv2.bitwise_and(cv2.Canny(pixels, *_EDGE_CONTRASTS), in_boxes))[:, ::-1]
    if not (points := points[:: 1 + len(points) // _EDGE_POINTS]).size:
        return angle

    def sharpness(angle: float) -> int:
        down = points @ _axes(angle)[:, 1]
        return int((np.bincount((down - down.min()).astype(int)) ** 2).sum())

    return max((angle + step for step in _SKEWS), key=sharpness)


def _axes(angle: float) -> Pixels:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _angle(pixels: Pixels, boxes: list[Pixels]) -> float:
    angle = _refined(_direction(boxes), pixels, boxes)
    # The detector cannot tell if a line is upside down, so try the longest lines both ways.
    trials = sorted(boxes, key=lambda box: -np.ptp(box @ _axes(angle)[:, 0]))[:3]

    def score(angle: float) -> float:
        return sum(_read(_cut(pixels, _from_top_left(box, angle)))[1] for box in trials) / len(trials)

    if (upright := score(angle)) < _SURELY_UPRIGHT and score(angle + math.pi) > upright:
        angle += math.pi
    return angle


def _upright(pixels: Pixels, boxes: list[Pixels]) -> tuple[Pixels, list[Pixels]]:
    """A copy that is turned so that its lines are level, and the boxes in it."""
    angle = _angle(pixels, boxes)
    if abs(math.remainder(angle, math.pi / 2)) < _LEVEL:
        angle -= math.remainder(angle, math.pi / 2)
    frame = _corners((0, 0, pixels.shape[1] - 1, pixels.shape[0] - 1)) @ _axes(angle)
    transform = np.column_stack([_axes(angle).T, -frame.min(0)])
    size = [round(side) + 1 for side in np.ptp(frame, axis=0)]
    if math.prod(size) > _MAX_GROWTH * max(pixels.size, MAX_SIDE**2):  # A long strip that seems slanted.
        return pixels.copy(), [_from_top_left(box, 0) for box in boxes]
    paper = float(np.median(pixels[::8, ::8]))
    turned = cv2.warpAffine(pixels, transform, size, flags=cv2.INTER_CUBIC, borderValue=paper)
    return turned, [_from_top_left(box, angle) @ _axes(angle) - frame.min(0) for box in boxes]


def _from_top_left(box: Pixels, angle: float) -> Pixels:
    """The corners run clockwise; start at the top left as a reader of the line would see it."""
    return np.roll(box, -int((box @ _axes(angle)).sum(1).argmin()), axis=0)


def _corners(box: cells.Box) -> Pixels:
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def _parts(pixels: Pixels, box: Pixels) -> Iterator[tuple[Piece, float]]:
    """The text of each cell that the box reaches into, with its score."""
    width, height = math.dist(box[0], box[1]), math.dist(box[0], box[3])
    if height > _STACKED * width and width > 0:
        return
    margin = round(_RULE_MARGIN * height)
    strip = _cut(pixels, box + np.outer([-1, -1, 1, 1], box[3] - box[0]) * margin / max(height, 1))
    for start, end in cells.spans(strip, margin):
        text, score = _read(strip[margin : len(strip) - margin, start:end])
        (left, top), (right, other) = (box[0] + (box[1] - box[0]) * at / max(width, 1) for at in (start, end))
        top = (top + other) / 2
        # Two decimal figures are two cells, each about as wide as its characters.
        parts = list(re.finditer(r"\S+" if _FIGURES.fullmatch(text) else r"(?s)^.*", text))
        for part in parts:
            first, last = (float(left + (right - left) * at / max(len(text), 1)) for at in part.span())
            yield (
                Piece(
                    part[0], first, float(top), last if parts[1:] else float(right), float(top + height), 0
                ),
                score,
            )


def _cut(pixels: Pixels, box: Pixels) -> Pixels:
    corners = box.astype(np.float32)
    width, height = (max(1, round(math.dist(corners[0], corners[i]))) for i in (1, 3))
    target = np.array([[0, 0], [width, 0], [0, height]], np.float32)
    transform = cv2.getAffineTransform(corners[[0, 1, 3]], target)
    return cv2.warpAffine(
        pixels, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def _read(crop: Pixels) -> tuple[str, float]:
    height, width = crop.shape
    if width > _MAX_ASPECT_RATIO * height:
        crop = cv2.resize(crop, (_MAX_ASPECT_RATIO * height, height))
    found = _engine()(crop, use_det=False, use_cls=False, use_rec=True)
    if not getattr(found, "txts", None):
        return "", 0.0
    return squeeze(found.txts[0]), float(found.scores[0])
