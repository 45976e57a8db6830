"""Finds the lines, rectangles and small shapes that are drawn on a page."""

import ctypes
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Literal, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box, upright

# A page with more is a map or a chart. The rest of its drawing is ignored.
_MAX_PATHS = 6_000
_MAX_SEGMENTS = 20_000
_MAX_FORM_DEPTH = 8
_THIN = 3.0  # In points. A rectangle that is no thicker is a line.
_LEVEL = 0.5  # In points. The ends of a horizontal or vertical line differ by no more.
_SMALL = 26.0  # In points.
_RECTANGLE = 5  # Segments.

Outline = Literal["square", "round", "other"]
_Point = tuple[float, float]


class Rule(NamedTuple):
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


def drawings(page: pypdfium2.PdfPage, turn: int) -> tuple[list[Rule], list[Shape]]:
    """The page's rules and shapes in drawing order, in the upright coordinates of text rotated by `turn`."""
    boxes: list[Box] = []
    shapes: list[Shape] = []
    filled, stroked, budget = ctypes.c_int(), ctypes.c_int(), _MAX_SEGMENTS
    x0, y0, x1, y1 = edges = [ctypes.c_float() for _ in range(4)]
    to_mode, to_edges = [ctypes.byref(filled), ctypes.byref(stroked)], list(map(ctypes.byref, edges))
    for path, outer in islice(_paths(calls.handle(page.raw), pdfium.FPDFPage_CountObjects(page)), _MAX_PATHS):
        calls.draw_mode(path, *to_mode)
        count = calls.segment_count(path)
        if count > budget or not (filled.value or stroked.value):
            continue
        calls.object_bounds(path, *to_edges)
        box = x0.value, y0.value, x1.value, y1.value
        box = outer.on_rect(*box) if outer else box
        width, height = box[2] - box[0], box[3] - box[1]
        small = _THIN < width < _SMALL and _THIN < height < _SMALL
        # Most paths. Their points are not needed.
        if count == _RECTANGLE and not stroked.value and not small:
            boxes.append(box)
            continue
        budget -= count
        outlines = _outlines(path, count, _matrix(path, outer))
        own = [
            box for points in outlines if points[1:] for box in _straight(points, filled.value, stroked.value)
        ]
        boxes += own
        if small and count:
            square = len(own) >= 4 or any(min(b[2] - b[0], b[3] - b[1]) > _THIN for b in own)
            coloured = bool(filled.value) and not _is_white(path)
            exact = upright(_around([point for points in outlines for point in points]), turn)
            outline: Outline = (
                "square" if square else "round" if sum(len(run) == 1 for run in outlines) > 7 else "other"
            )
            shapes.append(Shape(*exact, outline, bool(stroked.value), coloured))
    return list(_rules(boxes, turn)), shapes


def _rules(boxes: list[Box], turn: int) -> Iterator[Rule]:
    for box in boxes:
        left, top, right, bottom = upright(box, turn)
        width, height = right - left, bottom - top
        if width > _THIN:
            yield Rule("filled" if height > _THIN else "horizontal", left, top, right, bottom)
        elif height > _THIN:
            yield Rule("vertical", left, top, right, bottom)


def _paths(
    parent: calls.Handle, count: int, outer: PdfMatrix | None = None, depth: int = 0
) -> Iterator[tuple[calls.Handle, PdfMatrix | None]]:
    """Each path of a page or a form, with the matrix of the forms around it."""
    get, type_of = calls.form_object if depth else calls.page_object, calls.object_type
    for index in range(count):
        kind = type_of(item := get(parent, index))
        if kind == pdfium.FPDF_PAGEOBJ_PATH:
            yield item, outer
        elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            yield from _paths(item, calls.form_size(item), _matrix(item, outer), depth + 1)


def _matrix(item: calls.Handle, outer: PdfMatrix | None) -> PdfMatrix:
    calls.object_matrix(item, ctypes.byref(raw := pdfium.FS_MATRIX()))
    own = PdfMatrix.from_raw(raw)
    return own.multiply(outer) if outer else own


def _is_white(path: calls.Handle) -> bool:
    *colour, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    calls.fill_colour(path, *map(ctypes.byref, channels))
    return not alpha.value or min(channel.value for channel in colour) > 235


def _outlines(path: calls.Handle, count: int, matrix: PdfMatrix) -> list[list[_Point]]:
    """The path's runs of straight lines. Each point of a curve is a run by itself."""
    outlines: list[list[_Point]] = [[]]
    x, y = ctypes.c_float(), ctypes.c_float()
    to_x, to_y = ctypes.byref(x), ctypes.byref(y)
    for index in range(count):
        calls.segment_point(segment := calls.segment(path, index), to_x, to_y)
        if calls.segment_type(segment) != pdfium.FPDF_SEGMENT_LINETO:
            outlines.append([])
        outlines[-1].append(matrix.on_point(x.value, y.value))
    return [points for points in outlines if points]


def _straight(points: list[_Point], filled: int, stroked: int) -> list[Box]:
    """The rectangle that an outline fills, and the horizontal and vertical lines that it strokes."""
    box = _around(points)
    if len(points) > 2 and min(box[2] - box[0], box[3] - box[1]) <= _THIN:
        return [box]
    level = [(a, b) for a, b in pairwise(points) if abs(a[0] - b[0]) <= _LEVEL or abs(a[1] - b[1]) <= _LEVEL]
    area = [box] if filled and len(level) == len(points) - 1 in (3, 4, 5) else []
    return area + list(map(_around, level)) if stroked else area


def _around(points: Sequence[_Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)
