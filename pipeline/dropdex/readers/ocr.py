"""Reads the text in a picture with rapidocr, on one thread and from the models in its wheel."""

import math
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray

from dropdex.errors import Problem
from dropdex.readers.document import Document, format_pages
from dropdex.readers.layout import Piece, TextBlock, arrange
from dropdex.readers.layout.hyphens import Spelling, mark_hyphenation
from dropdex.readers.layout.pieces import group_lines
from dropdex.text.cleaning import squeeze

MAX_SIDE = 2400  # About 200 dpi on A4. A higher resolution does not improve the text.
_DETECTION_PIXELS = 1_500_000  # Detecting lines needs less detail than recognising them, but far more memory.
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
_EMS_PER_BOX = 0.8  # The detector's boxes are taller than the font.
_MAX_ENLARGEMENT = 2.0  # Of a small picture, for detecting its lines.

Pixels = NDArray[Any]


def recognise(pixels: Pixels, page: int, document: Document) -> list[TextBlock]:
    """Recognise the text in a greyscale image, at any rotation."""
    boxes = _detect(pixels)
    if not boxes:
        return []
    angle = _direction(boxes)
    # The detector cannot tell if a line is upside down, so try the longest lines both ways.
    trials = sorted(boxes, key=lambda box: -np.ptp(box @ _axes(angle)[:, 0]))[:3]
    upright = sum(_read(pixels, box, angle)[1] for box in trials) / len(trials)
    if (
        upright < _SURELY_UPRIGHT
        and sum(_read(pixels, box, angle + math.pi)[1] for box in trials) / len(trials) > upright
    ):
        angle += math.pi
    pieces, doubtful = [], 0.0
    for box in boxes:
        text, score = _read(pixels, box, angle)
        (left, top), (right, bottom) = (box @ _axes(angle)).min(0), (box @ _axes(angle)).max(0)
        if text and score >= _MIN_SCORE:
            pieces.append(Piece(text, float(left), float(top), float(right), float(bottom), 0))
        if score < _DOUBTFUL_SCORE and right - left > 4 * (bottom - top):
            doubtful += right - left
    if doubtful > _DOUBTFUL_SHARE * sum(np.ptp(box @ _axes(angle)[:, 0]) for box in boxes):
        document.warn(_DOUBTFUL, page)
    document.ocr_pages.append(page)
    document.details["ocr"] = format_pages(document.ocr_pages)
    spelling = Spelling(sorted(_equalise_sizes(pieces), key=lambda piece: piece.order))
    mark_hyphenation(spelling, lambda: [spelling])
    return arrange(pieces, in_draw_order=False)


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


def _detect(pixels: Pixels) -> list[Pixels]:
    height, width = pixels.shape
    scale = min(_MAX_ENLARGEMENT, math.sqrt(_DETECTION_PIXELS / pixels.size))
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


def _axes(angle: float) -> Pixels:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _read(pixels: Pixels, box: Pixels, angle: float) -> tuple[str, float]:
    # The corners run clockwise; start at the top left as a reader of the line would see it.
    corners = np.roll(box, -int((box @ _axes(angle)).sum(1).argmin()), axis=0).astype(np.float32)
    width, height = (max(1, round(math.dist(corners[0], corners[i]))) for i in (1, 3))
    target = np.array([[0, 0], [width, 0], [0, height]], np.float32)
    transform = cv2.getAffineTransform(corners[[0, 1, 3]], target)
    crop = cv2.warpAffine(
        pixels, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    if width > _MAX_ASPECT_RATIO * height:
        crop = cv2.resize(crop, (_MAX_ASPECT_RATIO * height, height))
    found = _engine()(crop, use_det=False, use_cls=False, use_rec=True)
    if not getattr(found, "txts", None):
        return "", 0.0
    return squeeze(found.txts[0]), float(found.scores[0])
