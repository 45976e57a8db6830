"""Finds the text objects that may not be seen. It runs for every page, and most pages have none."""

import ctypes
import math
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import dropwhile
from operator import attrgetter

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.annotations import Annotations
from dropdex.readers.formats.pdf.features import Features
from dropdex.readers.formats.pdf.geometry import Box, centre, core
from dropdex.readers.formats.pdf.glyphs import Glyphs, spaces_in
from dropdex.readers.formats.pdf.objects import Form, PageObjects, matrix
from dropdex.readers.formats.pdf.shown.covers import Cover, clipped, covers, may_be_in_layer
from dropdex.readers.visibility import MIN_POINTS, WHITE, Colour

_MAX_COVERS = 2_000  # On a page with more, such as a map, rendering is quicker than comparing boxes.
_SIMILAR = 48  # In each channel, of 255. Colours that are nearer may not be told apart.
_FAINT = 64  # Of 255. Text that is less opaque may not be seen.
_MAX_SQUEEZE = 5  # Letters that are squeezed to less than a fifth of their width count as smaller.
_BAND = 16  # In points. Covers are looked up by the horizontal bands of the page that they reach.
_MAX_BANDS = 200
_MAX_SIDE = 1_000  # In pixels, of one text that is rendered alone.
_ORDER = attrgetter("order")
_FILLED = (pdfium.FPDF_TEXTRENDERMODE_FILL, pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE)
_UNPAINTED = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)


class Screen:
    """What a page draws over and under its text."""

    def __init__(
        self, page: pypdfium2.PdfPage, objects: PageObjects, annotations: Annotations, features: Features
    ) -> None:
        self.page, self.objects, self.annotations, self.features = page, objects, annotations, features
        self.box: Box = page.get_bbox()
        self.covers = list(dropwhile(_is_paper, covers(objects, features.has_layers)))
        self.covers += (Cover(len(objects.texts), box) for box in annotations.painted)
        self.pictures = [cover for cover in self.covers if cover.is_picture][:_MAX_COVERS]
        step = max(_BAND, (self.box[3] - self.box[1]) / _MAX_BANDS)
        bands = min(_MAX_BANDS, int((self.box[3] - self.box[1]) / step) + 1) if self.covers else 0
        self._edges = [self.box[1] + step * at for at in range(1, bands)]
        self._painting_fonts: set[int] = set()
        self._bands: dict[int, list[Cover]] = {}
        for cover in reversed(self.covers):
            for band in range(bisect(self._edges, cover.box[1]), bisect(self._edges, cover.box[3]) + 1):
                self._bands.setdefault(band, []).append(cover)

    def suspects(self, glyphs: Glyphs) -> dict[int, bool]:
        """By address, in drawing order: whether it takes rendering to know if the object is seen."""
        texts = self.objects.texts
        # Many programs draw each letter by itself. Looking at each of them takes too long for every page.
        if len(texts) > spaces_in(glyphs.text) and not any(self._suspects(*self._phrases(glyphs))):
            return {}
        return dict(self._suspects(texts, self.objects.boxes(texts)))

    def _phrases(self, glyphs: Glyphs) -> tuple[list[int], list[Box]]:
        """The runs of words that are painted alike and stand close on a line, each with its first text object."""
        words = glyphs.words(glyphs.text)
        owners = glyphs.owners(words.starts.tolist())
        paints: Iterable[object] = self.objects.paints(owners)
        if self.features.has_layers:  # A word in a layer of its own has one more mark.
            paints = zip(paints, map(calls.mark_count, map(calls.handle, owners)), strict=True)
        addresses, boxes = [], []
        left = bottom = right = top = 0.0
        usual, address = None, 0
        rows = zip(paints, owners, *words.sides.tolist(), strict=True)
        for paint, owner, x0, first_y1, first_x1, y0, last_x0, y1, x1, last_y0 in rows:
            if y0 == bottom == last_y0 and paint == usual and 0.0 < x0 - right < top - bottom:
                right = x1
                continue
            addresses.append(address)
            boxes.append((left, bottom, right, top))
            if x0 < x1 and y0 < y1:
                left, bottom, right, top = x0, y0, x1, y1
            else:
                left, bottom, right, top = last_x0, last_y0, first_x1, first_y1
            usual, address = paint, owner
        return [*addresses, address], [*boxes, (left, bottom, right, top)]

    def _suspects(self, addresses: Sequence[int], boxes: Iterable[Box]) -> Iterator[tuple[int, bool]]:
        forms, has_layers = self.objects.forms, self.features.has_layers
        page_left, page_bottom, page_right, page_top = self.box
        bands, crowded = self._bands, len(self.covers) > _MAX_COVERS
        items = list(map(calls.handle, addresses))
        clips = map(calls.clip_count, map(calls.handle, map(calls.clip_path, items)))
        rows = zip(addresses, items, boxes, self.objects.paints(addresses), clips, strict=True)
        for address, item, box, ((red, green, blue, alpha), mode), clip_paths in rows:
            left, bottom, right, top = box
            if not address or (top == bottom and not forms):  # A space.
                continue
            form, colour = forms.get(address), (red, green, blue)
            if (
                crowded
                or alpha < _FAINT
                or mode not in _FILLED
                or (self._may_be_hidden(address, box, colour) if bands else _is_similar(colour, WHITE))
                or ((form or clip_paths > 0) and _is_cut(item, form, box))
                or (has_layers and may_be_in_layer(item, form))
                or (form and self._is_faint(form))
                or (self.features.has_type3_fonts and self._has_empty_glyphs(address))
            ):
                yield address, True
            elif (left < page_left or bottom < page_bottom or right > page_right or top > page_top) or (
                (top - bottom < 2 * MIN_POINTS or right - left < MIN_POINTS)
                and self.size(address) < MIN_POINTS
            ):
                yield address, False

    def _may_be_hidden(self, address: int, box: Box, colour: Colour) -> bool:
        left, bottom, right, top = box
        if right - left > top - bottom < _BAND:
            # What hides a line of text, or a part of it, crosses the line's middle.
            rim, low = (top - bottom) / 4, (bottom + top) / 2
            left, right, high = left + rim, right - rim, low
            near = self._bands.get(bisect(self._edges, low), [])
        else:
            left, low, right, high = inner = core(box)
            near = self.over(inner)
        for cover in near:
            x0, y0, x1, y1 = cover.box
            if x0 < right and left < x1 and y0 < high and low < y1:
                order, _, other, is_solid, _ = cover
                if other is None or _is_similar(colour, other) or order > self.objects.order.get(address, 0):
                    return True
                if is_solid and x0 < left and right < x1 and y0 < low and high < y1:
                    return False
        return _is_similar(colour, WHITE)

    def _is_faint(self, form: Form) -> bool:
        return self.objects.fill(form.handle)[1] < _FAINT or bool(form.outer and self._is_faint(form.outer))

    def over(self, box: Box) -> list[Cover]:
        """The covers that reach into the box, from the last one drawn to the first."""
        first, last = bisect(self._edges, box[1]), bisect(self._edges, box[3])
        left, bottom, right, top = box
        found = [
            cover
            for band in range(first, last + 1)
            for cover in self._bands.get(band, ())
            if (area := cover.box)[0] < right and left < area[2] and area[1] < top and bottom < area[3]
        ]
        return sorted(dict.fromkeys(found), reverse=True, key=_ORDER) if first < last and found[1:] else found

    def later(self, address: int, box: Box) -> list[Cover]:
        """The covers over the middle of the box that are drawn after the object."""
        order = self.objects.order.get(address, 0)
        return [cover for cover in self.over(centre(box) * 2) if cover.order > order]

    def colour(self, address: int) -> Colour:
        return self.objects.fill(calls.handle(address))[0]

    def size(self, address: int) -> float:
        """The text object's font size on the page."""
        item = calls.handle(address)
        calls.object_font_size(item, ctypes.byref(size := ctypes.c_float()))
        a, b, c, d, _, _ = matrix(item, self.objects.forms.get(address)).get()
        return math.fabs(size.value) * min(math.hypot(c, d), _MAX_SQUEEZE * math.hypot(a, b))

    def is_unpainted(self, address: int) -> bool:
        item = calls.handle(address)
        mode = calls.render_mode(item)
        is_clear = mode == _FILLED[0] and not self.objects.fill(item)[1]
        return mode in _UNPAINTED or is_clear or self._has_empty_glyphs(address)

    def _has_empty_glyphs(self, address: int) -> bool:
        """Design programs draw letters as shapes, and add the text in a Type 3 font that paints nothing."""
        font = calls.object_font(item := calls.handle(address))
        if font not in self._painting_fonts and _paints(self.page, item, self.objects.box_at(address)):
            self._painting_fonts.add(font)
        return font not in self._painting_fonts

    def can_render(self) -> bool:
        """Not if the page has no area, or has a picture that is over the limit."""
        width, height = ctypes.c_uint(), ctypes.c_uint()
        for graphic in self.objects.graphics:
            if graphic.kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                calls.image_size(graphic.handle, ctypes.byref(width), ctypes.byref(height))
                if width.value * height.value > self.features.max_pixels:
                    return False
        return bool(min(self.page.get_size()) >= _BAND)


def _is_paper(cover: Cover) -> bool:
    """Browsers paint the page white before they draw on it."""
    return cover.order == 0 and cover.colour == WHITE


def _paints(page: pypdfium2.PdfPage, item: calls.Handle, box: Box) -> bool:
    """Only a Type 3 font, which is embedded and has no file, is tried."""
    text = ctypes.cast(item, pdfium.FPDF_PAGEOBJECT)
    pdfium.FPDFFont_GetFontData(font := pdfium.FPDFTextObj_GetFont(text), None, 0, size := ctypes.c_size_t())
    if size.value or pdfium.FPDFFont_GetIsEmbedded(font) != 1:
        return True
    scale = _MAX_SIDE / max(_MAX_SIDE, box[2] - box[0], box[3] - box[1])
    if not (raw := pdfium.FPDFTextObj_GetRenderedBitmap(page.pdf, page, text, scale)):
        return True
    with closing(pypdfium2.PdfBitmap.from_raw(raw)) as bitmap:
        return any(bitmap.buffer)


def _is_cut(item: calls.Handle, form: Form | None, box: Box) -> bool:
    inner = core(box)
    return clipped(item, form, inner) != inner


def _is_similar(a: Colour, b: Colour) -> bool:
    return abs(a[0] - b[0]) < _SIMILAR and abs(a[1] - b[1]) < _SIMILAR and abs(a[2] - b[2]) < _SIMILAR
