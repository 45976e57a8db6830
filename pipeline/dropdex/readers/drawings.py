"""Charts and SmartArt, which Word and PowerPoint keep in parts of their own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dropdex.blocks import Block
from dropdex.readers.cleaning import squeeze
from dropdex.readers.package import Package, attribute, tag

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


def drawing_blocks(
    package: Package,
    links: dict[str, str],
    holder: "Element",
    headings: tuple[str, ...],
    page: int | None = None,
) -> Iterator[Block]:
    for reference in holder.iter("{*}chart", "{*}relIds"):
        part = links.get(attribute(reference, "id" if tag(reference) == "chart" else "dm") or "")
        if not part:
            continue
        root = package.root(part)
        for paragraph in root.iterfind(".//{*}p"):
            if text := squeeze("".join(run.text or "" for run in paragraph.iterfind(".//{*}t"))):
                yield Block("line", text, headings=headings, page=page)
        for series in root.iterfind(".//{*}ser"):
            labels = _points(series, "cat") or _points(series, "xVal")
            values = _points(series, "val") or _points(series, "yVal")
            cells = [("", squeeze(name.text or "")) for name in series.iterfind("{*}tx//{*}v")]
            cells += [(labels.get(index, ""), value) for index, value in values.items()]
            if filled := tuple(cell for cell in cells if cell[1]):
                yield Block("row", cells=filled, headings=headings, page=page)


def _points(series: "Element", axis: str) -> dict[str | None, str]:
    points = series.iterfind(f"{{*}}{axis}//{{*}}pt")
    return {point.get("idx"): squeeze(point.findtext("{*}v") or "") for point in points}
