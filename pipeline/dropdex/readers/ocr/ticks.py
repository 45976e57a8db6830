"""Finds tick boxes and circles in an upright scan, from their shape. The recogniser drops or misreads them."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np

from dropdex.readers.layout import Piece
from dropdex.readers.ocr.cells import Box, Pixels, without_rules
from dropdex.text.cleaning import is_unspaced

Reader = Callable[[Box], tuple[str, float]]  # Gives a text and its score.
_State = Literal["empty", "ticked", "dotted", "filled"]

_SIDES = 0.42, 2.6  # In heights of a line: from the sign of a font to a box for a pen. Bullets are smaller.
_MIN_SIDE = 9  # In pixels. Below this a round letter looks square.
_MAX_ASPECT, _MAX_LONE_ASPECT = 1.4, 1.15
_NARROW = 0.92  # Width by height. A box may be wider than it is high, and what is narrower is a letter.
_EDGES = 8  # The outermost rows or columns that are tried as a side. A pen's stroke may look like one.
_CORNER = 0.12  # Of a side. A corner may be rounded this much, or notched by a shadow.
_PIXELS_PER_WAVE = 16  # A scanned side strays by one pixel in this many.
_WHOLE = 0.93  # The share of an outline that must have ink. A scan has gaps.
_LETTER_GAP = 0.3  # Of its side. The letters of a word are nearer to each other.
_LARGE = 0.75  # In heights of a line: more than the letter O, and than a bullet.
_SPECK, _FULL = 0.03, 0.85  # Shares of the inside that have ink.
_SLANTED = 0.55  # From 0, for level and upright strokes, to 1, for diagonal ones.
_OVERSHOOT = 0.15  # Of its side. A pen's tick often ends this far above the box.
_MAX_REACH = 2.2  # In sides: the size of a box with its tick.
_SAME_SIZE = 0.15  # Of a side.
_SURE = 0.75  # A score of the recogniser.
_LABEL_GAP = 2  # In sides. A label that is further away stays a cell of its own.
_MAX_SHAPES = 1_000  # More are a pattern or a chart.
_LETTER = re.compile(r"(?![xXvV乂メレ])[^\W_]|[?!@+<>]")
_SIGNS = frozenset("☐☒□■○●")
_SQUARE_LETTERS = frozenset("口囗回ロ区凶図")


class Tick(NamedTuple):
    box: Box
    ink: Box  # With the strokes that reach beyond the box.
    is_round: bool
    state: _State


def find(ink: Pixels, line: float, read: Reader) -> list[tuple[Tick, str]]:
    """Each box with its sign. `line` is the height of a line of text."""
    ink = without_rules(ink, 2 * _SIDES[1] * line)  # A box may touch one.
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    sides = stats[:, 2:4]
    sized = (sides.min(1) >= max(_MIN_SIDE, _SIDES[0] * line)) & (sides.max(1) <= 2 * _SIDES[1] * line)
    found = []
    for label in np.flatnonzero(sized[1:]) + 1:
        x, y, width, height = map(int, stats[label, :4])
        own = (labels[y : y + height, x : x + width] == label).astype(np.uint8)
        if not (frame := (circle := _circle(own)) or _square(own)):
            continue
        box = x + frame[0], y + frame[1], x + frame[2], y + frame[3]
        tick = Tick(box, (x, y, x + width, y + height), bool(circle), "empty")
        if _SIDES[0] * line <= _side(box) <= _SIDES[1] * line and not _is_letter(ink, tick, line, read):
            found.append(tick)
    if len(found) > _MAX_SHAPES:
        return []
    # A pen's stroke makes a box as ragged as letters that touch, so the page must have a clean one like it.
    clean = [tick for tick in found if _is_clean(ink, tick, line)]
    likely = (
        tick
        for tick in found
        if tick in clean or (not tick.is_round and any(_alike(tick, each) for each in clean))
    )
    return list(
        _signed([tick._replace(state=state) for tick in likely if (state := _state(ink, tick, read))], line)
    )


def _alike(a: Tick, b: Tick) -> bool:
    sides = np.subtract([a.box[2:], b.box[2:]], [a.box[:2], b.box[:2]])
    return a.is_round == b.is_round and bool(np.ptp(sides, axis=0).max() <= 1 + _SAME_SIZE * _side(a.box))


def _is_clean(ink: Pixels, tick: Tick, line: float) -> bool:
    is_all = np.abs(np.subtract(tick.box, tick.ink)).max() <= 1 + _side(tick.box) // _PIXELS_PER_WAVE
    return bool(is_all) and (tick.is_round or _side(tick.box) >= _LARGE * line or _has_corners(ink, tick.ink))


def _has_corners(ink: Pixels, box: Box) -> bool:
    """Two opposite ones, which no letter of this shape has."""
    frame, reach = ink[box[1] : box[3], box[0] : box[2]], 1 + _side(box) // _PIXELS_PER_WAVE
    inked = [np.rot90(frame, turns)[:reach, :reach].any() for turns in range(4)]
    return all(inked[::2]) or all(inked[1::2])


def _side(box: Box) -> int:
    return box[3] - box[1]


def _square(own: Pixels) -> Box | None:
    """The largest frame of four straight sides in a connected shape."""
    length = min(own.shape) * 2 // 5 | 1
    rows, columns = (
        np.flatnonzero(cv2.erode(own, np.ones(shape, np.uint8), borderValue=0).any(axis))
        for shape, axis in (((1, length), 1), ((length, 1), 0))
    )
    if min(rows.size, columns.size) < 2 or min(np.ptp(rows), np.ptp(columns)) < _MIN_SIDE - 1:
        return None
    left, top, right, bottom = np.ix_(columns[:_EDGES], rows[:_EDGES], columns[-_EDGES:], rows[-_EDGES:])
    width, height = right - left + 1, bottom - top + 1
    side = np.minimum(width, height)
    fits = (side >= max(_MIN_SIDE, length)) & (np.maximum(width, height) <= _MAX_ASPECT * side)
    corner = max(1, round(min(own.shape) * _CORNER))
    wavy = 1 + min(own.shape) // _PIXELS_PER_WAVE
    for mask, edges, start, end in ((own, (top, bottom), left, right), (own.T, (left, right), top, bottom)):
        sums = cv2.dilate(np.ascontiguousarray(mask), np.ones((wavy, 1), np.uint8)).cumsum(1, np.int32)
        first, last = np.minimum(start + corner, end), np.maximum(end - corner, start)
        for edge in edges:
            fits = fits & (sums[edge, last] - sums[edge, first] >= _WHOLE * (last - first))
    if not fits.any():
        return None
    at = np.unravel_index((fits * width * height).argmax(), fits.shape)
    x0, y0, x1, y1 = (
        int(edge.flat[index]) for edge, index in zip((left, top, right, bottom), at, strict=True)
    )
    return x0, y0, x1 + 1, y1 + 1


def _circle(own: Pixels) -> Box | None:
    height, width = own.shape
    places = _from_middle(own)[own > 0]
    radius, slack = (height + width - 2) / 4, 1.2 + height / 25
    angles = np.angle(places[abs(places) > radius - slack])
    is_whole = np.histogram(angles, 16, (-np.pi, np.pi))[0].all()
    return (
        (0, 0, width, height)
        if is_whole and abs(places).max() < radius + slack and abs(height - width) <= slack
        else None
    )


def _from_middle(pixels: Pixels) -> Pixels:
    """Where each pixel is, as a complex number."""
    down, across = (np.arange(side) - (side - 1) / 2 for side in pixels.shape)
    return np.asarray(np.add.outer(1j * down, across))


def _is_letter(ink: Pixels, tick: Tick, line: float, read: Reader) -> bool:
    """Whether it is part of a word. Only a box with sharp corners may stand right beside its label."""
    ((left, top, right, bottom), whole, is_round, _), side = tick, _side(tick.box)
    gap, rows = round(_LETTER_GAP * min(side, _LARGE * line)), ink[top + 1 : bottom - 1]
    near = rows[:, max(0, whole[0] - gap) : whole[0]].any(), rows[:, whole[2] : whole[2] + gap].any()
    if (
        right - left < _NARROW * side - 1
        or np.ptp(np.reshape(whole, (2, 2)), axis=0).max() > _MAX_REACH * side
    ):
        return True
    if is_round or all(near) or (any(near) and not _has_corners(ink, tick.box)):
        return any(near)
    if any(near):
        text = read((left - 2 * side, top - gap, right + 2 * side, bottom + gap))[0]
        if not _SQUARE_LETTERS.isdisjoint(text) and sum(map(is_unspaced, text)) > 1:
            return True
    text, score = (
        read((whole[0] - gap, whole[1] - gap, whole[2] + gap, whole[3] + gap)) if side < line else ("", 0)
    )
    return score >= _SURE and text.isascii() and bool(_LETTER.search(text))


def _state(ink: Pixels, tick: Tick, read: Reader) -> _State | None:
    """None if it holds something else, such as a digit or an icon."""
    box, whole, is_round, _ = tick
    left, top, right, bottom = box
    frame = ink[top:bottom, left:right]
    # The outline's thickness in the middle of its sides. A mark may touch two of them.
    middles = (np.rot90(frame, turns)[:, min(frame.shape) // 2] for turns in range(4))
    stroke = sorted(int(np.append(each[1:], 0).argmin()) + 1 for each in middles)[1]
    rim = min(stroke, _side(box) // 5) + max(1, _side(box) // 16)
    inside = frame[rim:-rim, rim:-rim].copy()
    within = (abs(_from_middle(inside)) < min(inside.shape) / 2 - 0.5 if is_round else inside < 2).astype(
        np.uint8
    )
    share = (inside := inside & within).sum() / within.sum()
    if top - whole[1] >= _OVERSHOOT * _side(box) and share > _SPECK and whole[2] >= right:
        return "ticked"
    if share > _FULL:
        return "filled"
    if share < _SPECK or not inside[abs(_from_middle(inside)) < len(inside) / 3].any():
        return "empty" if share < 1 - _FULL else None
    is_white = share > 0.5 and stroke > rim  # A screen draws a white tick on a coloured box.
    mark = within - inside if is_white else inside
    if cv2.connectedComponents(mark)[0] > 3 or cv2.connectedComponents(within - mark, connectivity=4)[0] > 6:
        return None if is_round else "filled"  # With hatching, as in a chart's legend.
    x, y, width, height = cv2.boundingRect(mark)
    if max(width, height) < _side(box) / 4:
        return "empty"
    is_dot = mark.sum() > 0.68 * width * height and max(width, height) <= _MAX_ASPECT * min(width, height)
    if is_dot:
        return "empty" if is_white else "ticked" if is_round else "dotted"
    soft = cv2.GaussianBlur(mark.astype(np.float32), (0, 0), 1)
    down, across = np.gradient(soft)
    if abs(2 * down * across).sum() < _SLANTED * (down**2 + across**2).sum():
        return None
    text, score = read((left + rim, top + rim, right - rim, bottom - rim))
    # A pen's tick may look like a digit, but it reaches the box's outline.
    is_free = min(x, y, inside.shape[1] - x - width, inside.shape[0] - y - height) > 0
    return None if (is_free or is_round) and score >= _SURE and _LETTER.search(text) else "ticked"


def _signed(ticks: list[Tick], line: float) -> Iterator[tuple[Tick, str]]:
    """A shape is judged with those of its form and size, since bullets and a legend's colours look alike."""
    for tick in ticks:
        side = _side(tick.box)
        states = [each.state for each in ticks if _alike(tick, each)]
        if states == ["empty"] and tick.box[2] - tick.box[0] > _MAX_LONE_ASPECT * side:
            continue  # It may be an icon.
        is_choice = "empty" in states and not {"ticked", "dotted"}.isdisjoint(states)
        if tick.state == "dotted" and not is_choice:
            continue  # It may be the corner of a QR code.
        if "filled" in states and not is_choice:
            # It is shown as it looks: a legend, or boxes that are chosen by filling them.
            if "empty" in states:
                yield tick, ("○●" if tick.is_round else "□■")[tick.state != "empty"]
        elif is_choice or not tick.is_round or (side >= _LARGE * line and states.count("empty") > 1):
            yield tick, {"empty": "☐", "ticked": "☒", "dotted": "☒", "filled": "■"}[tick.state]


def add_to(pieces: list[Piece], ticks: list[tuple[Tick, str]]) -> None:
    """Join each sign to the nearer label beside it. A box on a line without text is no tick box."""
    labels = list(pieces)
    for (left, top, right, bottom), sign in ((tick.box, sign) for tick, sign in ticks):
        level = [each for each in labels if each.top < bottom and top < each.bottom]
        gaps = [
            max(each.left - right, left - each.right) + abs(each.middle - (top + bottom) / 2)
            for each in level
        ]
        if not level:
            continue
        label = level[gaps.index(min(gaps))]
        if min(gaps) > _LABEL_GAP * (bottom - top) or not _SIGNS.isdisjoint(label.text):
            pieces.append(Piece(sign, left, label.top, right, label.bottom, 0))
        elif label.left > left:
            label.text, label.left = f"{sign} {label.text}", left
        else:
            label.text, label.right = f"{label.text} {sign}", right
