"""Reads charts and SmartArt, which Word and PowerPoint store in the same way."""

import datetime
from collections.abc import Iterator

from dropdex.readers.formats.office.cell_values import cell_text
from dropdex.readers.formats.office.markup import Element, attribute, tag
from dropdex.readers.formats.office.package import Package
from dropdex.readers.items import Field, Line, Record
from dropdex.text.cleaning import squeeze

_EPOCH = datetime.datetime(1899, 12, 30)


def drawing_items(package: Package, links: dict[str, str], parent: Element) -> Iterator[Line | Record]:
    for reference in parent.iter("{*}chart", "{*}relIds"):
        part = links.get(attribute(reference, "id" if tag(reference) == "chart" else "dm") or "")
        if not part:
            continue
        root = package.root(part)
        for paragraph in root.iterfind(".//{*}p"):
            if text := squeeze("".join(run.text or "" for run in paragraph.iterfind(".//{*}t"))):
                yield Line(text)
        for series in root.iterfind(".//{*}ser"):
            labels = _points(series, "cat") or _points(series, "xVal")
            values = _points(series, "val") or _points(series, "yVal")
            cells = [("", squeeze(name.text or "")) for name in series.iterfind("{*}tx//{*}v")]
            cells += [(labels.get(index, ""), value) for index, value in values.items()]
            if filled := [Field(*cell) for cell in cells if cell[1]]:
                yield Record(filled)


def _points(series: Element, axis: str) -> dict[str | None, str]:
    points = series.iterfind(f"{{*}}{axis}//{{*}}pt")
    format = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
    texts: dict[str | None, str] = {}
    for point in points:  # Categories of several levels list the innermost first.
        text = _formatted(squeeze(point.findtext("{*}v") or ""), format)
        texts[point.get("idx")] = f"{text} {texts.get(point.get('idx'), '')}".rstrip()
    return texts


def _formatted(text: str, format: str | None) -> str:
    if format is None:
        return text
    try:
        if "yy" in format.lower() or "mmm" in format.lower():
            return cell_text(_EPOCH + datetime.timedelta(days=float(text)), None)
        return cell_text(float(text), format)
    except (ValueError, OverflowError):
        return text
