"""Finds the lines, rectangles and small shapes that are drawn on a page."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box, Point, around, upright
from dropdex.readers.formats.pdf.objects import PageObjects, matrix
from dropdex.readers.formats.pdf.shown.covers import clipped
from dropdex.readers.visibility import Colour

# A page with more is a map or a chart. The rest of its drawing is ignored.
_MAX_PATHS = 6_000
_MAX_SEGMENTS = 20_000
_THIN = 3.0  # In points. A rectangle that is no thicker is a line.
_LEVEL = 0.5  # In points. The ends of a horizontal or vertical line differ by no more.
_SMALL = 26.0  # In points.
_MAX_LETTER = 20.0  # In points: the height of a word whose letters are drawn as shapes.
_WHITE = 235  # In each channel, of 255.
_RECTANGLE = 5  # Segments.

Outline = Literal["square", "round", "other"]


@dataclass(slots=True)
class Rule:
    """A line, or a filled rectangle such as a shaded cell. A stroked rectangle is four lines."""

    kind: Literal["horizontal", "vertical", "filled"]
    left: float
    top: float
    right: float
    bottom: float


class Shape(NamedTuple):
    """A path about as large as a letter, which may be a tick box or a tick."""

    left: float
    top: float
    right: float
    bottom: float
    outline: Outline  # A square may have round corners.
    stroked: bool
    coloured: bool  # Filled, and not with white.
    points: int


def drawings(objects: PageObjects, turn: int) -> tuple[list[Rule], list[Shape], list[Box]]:
    """The page's rules, shapes and larger rectangles in drawing order, upright for text rotated by `turn`."""
    boxes: list[Box] = []
    framed: list[Box] = []
    shapes: list[Shape] = []
    budget = _MAX_SEGMENTS
    paths = [graphic for graphic in objects.graphics if graphic.kind == pdfium.FPDF_PAGEOBJ_PATH]
    for path in paths[:_MAX_PATHS]:
        count, box, filled, stroked = path.segments, path.box, path.filled, path.stroked
        if count > budget or not (filled or stroked):
            continue
        width, height = box[2] - box[0], box[3] - box[1]
        small = _THIN < width < _SMALL and _THIN < height < _SMALL
        # Most paths. Their points are not needed.
        if count == _RECTANGLE and not stroked and not small:
            boxes.append(box)
            continue
        budget -= count
        form = objects.forms.get(path.address)
        outlines = _outlines(path.handle, count, to_page := matrix(path.handle, form))
        own = [box for points in outlines if len(points) > 1 for box in _straight(points, filled, stroked)]
        if own and (seen := clipped(path.handle, form, box)) and (seen[0] > seen[2] or seen[1] > seen[3]):
            continue  # A drawing is often a cut-out of a larger one.
        pen = _pen(path.handle, to_page) if stroked and own and min(width, height) > _THIN else 0
        # The bars of a letter that is drawn as a shape are no rules.
        if stroked or len(outlines) == 1 or (len(own) == len(outlines) and not _THIN < height < _MAX_LETTER):
            boxes += [_widened(box, pen) for box in own] if pen > _THIN else own
        framed += [box] * (count == _RECTANGLE and len(own) >= 4 and not small)
        if small and count:
            square = len(own) >= 4 or any(min(b[2] - b[0], b[3] - b[1]) > _THIN for b in own)
            coloured = filled and not _is_white(*objects.fill(path.handle))
            exact = upright(around([point for points in outlines for point in points]), turn)
            is_round = sum(len(run) == 1 for run in outlines) > 7
            outline: Outline = "square" if square else "round" if is_round else "other"
            shapes.append(Shape(*exact, outline, stroked, coloured, count))
    rules = list(_rules(boxes, turn))
    areas = [(r.left, r.top, r.right, r.bottom) for r in rules if r.kind == "filled"] if shapes else []
    return rules, shapes, areas + [upright(box, turn) for box in framed]


def _pen(path: calls.Handle, to_page: PdfMatrix) -> float:
    """The width of the path's strokes, in points."""
    calls.stroke_width(path, ctypes.byref(width := ctypes.c_float()))
    return width.value * math.sqrt(abs(to_page.a * to_page.d - to_page.b * to_page.c))


def _widened(box: Box, pen: float) -> Box:
    """A line that is drawn with a wide pen is a band."""
    x, y = (pen / 2 * (box[at + 2] - box[at] <= _LEVEL) for at in (0, 1))
    return box[0] - x, box[1] - y, box[2] + x, box[3] + y


def _rules(boxes: list[Box], turn: int) -> Iterator[Rule]:
    for box in boxes:
        left, top, right, bottom = upright(box, turn)
        width, height = right - left, bottom - top
        if width > _THIN:
            yield Rule("filled" if height > _THIN else "horizontal", left, top, right, bottom)
        elif height > _THIN:
            yield Rule("vertical", left, top, right, bottom)


def _is_white(colour: Colour, alpha: int) -> bool:
    return not alpha or min(colour) > _WHITE


def _outlines(path: calls.Handle, count: int, to_page: PdfMatrix) -> list[list[Point]]:
    """The path's runs of straight lines. Each point of a curve is a run by itself."""
    outlines: list[list[Point]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    to_x, to_y = ctypes.byref(x), ctypes.byref(y)
    for index in range(count):
        calls.segment_point(segment := calls.handle(calls.segment(path, index)), to_x, to_y)
        point = to_page.on_point(x.value, y.value)
        if outlines and calls.segment_type(segment) == pdfium.FPDF_SEGMENT_LINETO:
            outlines[-1].append(point)
        else:
            outlines.append([point])
    return outlines


def _straight(points: list[Point], filled: bool, stroked: bool) -> list[Box]:
    """The rectangle that an outline fills, and the horizontal and vertical lines that it strokes."""
    box = around(points)
    if len(points) > 2 and min(box[2] - box[0], box[3] - box[1]) <= _THIN:
        return [box]
    level = [(a, b) for a, b in pairwise(points) if abs(a[0] - b[0]) <= _LEVEL or abs(a[1] - b[1]) <= _LEVEL]
    area = [box] if filled and len(level) == len(points) - 1 in (3, 4, 5) else []
    return area + list(map(around, level)) if stroked else area
