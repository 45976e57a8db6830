"""Finds the pictures on a sheet of an XLSX or XLSB file, which both keep their drawings as XML."""

from collections.abc import Iterator

from dropdex.readers.formats.office.markup import Element, find, tag, whole
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.pictures import extent, is_cover, is_hidden, picture
from dropdex.readers.formats.office.workbook.layout import WHOLE_SHEET
from dropdex.readers.items import Picture
from dropdex.readers.tables import Merge

_LEAST_CELL = 20, 10  # In points: a narrow column and a low row, so that a picture's area is not too small.
_MAX_COVERS = 200  # Each picture is compared with each. With more, all pictures count as covered.


def sheet_pictures(package: Package, sheet: str) -> Iterator[tuple[Merge, Picture]]:
    """Each with the cells that it lies on."""
    for part in package.present(sheet, "drawing"):
        parts, covers = package.related(part, "image"), list[Merge]()
        anchors = (
            package.optional(part).iter("{*}twoCellAnchor", "{*}oneCellAnchor", "{*}absoluteAnchor")
            if parts
            else ()
        )
        for anchor in reversed(list(anchors)):  # From the front to the back.
            area = _area(anchor)
            for shape in reversed(list(anchor.iter("{*}sp", "{*}pic"))):
                if any(
                    tag(each) == "Fallback" or is_hidden(each)
                    for each in (shape, *shape.iterancestors("{*}grpSp", "{*}Fallback"))
                ):
                    continue
                if is_cover(shape):
                    covers = [*covers, area] if len(covers) < _MAX_COVERS else [WHOLE_SHEET]
                elif (blip := shape.find(".//{*}blip")) is not None and (
                    found := picture(package, parts, blip)
                ):
                    size = extent(find(anchor, "ext")) or extent(find(shape, "spPr", "xfrm", "ext"))
                    is_covered = any(_meet(area, cover) for cover in covers)
                    yield area, found._replace(size=size, data=None if is_covered else found.data)


def _area(anchor: Element) -> Merge:
    if find(anchor, "from") is None:
        return WHOLE_SHEET
    left, top, right, bottom = (
        whole(anchor.findtext(f"{{*}}{end}/{{*}}{axis}")) for end in ("from", "to") for axis in ("col", "row")
    )
    if size := extent(find(anchor, "ext")):
        right, bottom = left + int(size[0] / _LEAST_CELL[0]), top + int(size[1] / _LEAST_CELL[1])
    return Merge(top + 1, bottom + 1, left, right + 1)


def _meet(a: Merge, b: Merge) -> bool:
    return a.top <= b.bottom and b.top <= a.bottom and a.start < b.end and b.start < a.end
