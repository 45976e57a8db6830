import io
import sys
from dataclasses import dataclass

import pytest

from dropdex import readers
from dropdex.config.settings import FileRule, Limits, PdfSettings, ReaderSettings
from dropdex.errors import Unreadable
from tests.documents import containers


@dataclass
class Result:
    document: readers.ParsedFile
    blocks: list

    @property
    def texts(self):
        return [
            block.text or " | ".join(f"{name}: {value}" if name else value for name, value in block.cells)
            for block in self.blocks
        ]

    @property
    def shown(self):
        """What an agent reads of the whole file."""
        texts = (
            block.shown.text if block.shown else text
            for block, text in zip(self.blocks, self.texts, strict=True)
        )
        return "\n".join(filter(None, texts))

    @property
    def messages(self):
        return [warning.message for warning in readers.conclude(1, self.document.notices)[1]]

    @property
    def left_out(self):
        return dict(self.document.left_out)

    @property
    def warnings(self):
        return [notice.problem.code for notice in self.document.notices]


@pytest.fixture
def read():
    """Reads bytes or text to the end. Keywords are limits, `passwords`, or the keys of a [[files]] rule."""

    def read(data, path, passwords=(), **settings):
        rule = {
            key: settings.pop(key)
            for key in ("encoding", "delimiter", "header", "include")
            if key in settings
        }
        patterns = {key: settings.pop(key) for key in ("ignore", "read_as_text") if key in settings}
        rules = (FileRule("*", **rule),) if rule else ()
        reading = ReaderSettings(Limits(**settings), PdfSettings(passwords), rules, **patterns)
        document = readers.read(data.encode() if isinstance(data, str) else data, path, reading)
        return Result(document, list(document.blocks))

    return read


@pytest.fixture
def problem(read):
    def problem(data, path, **settings):
        with pytest.raises(Unreadable) as caught:
            read(data, path, **settings)
        assert path not in str(caught.value)
        assert caught.value.problem.remedy
        return caught.value.problem

    return problem


@pytest.fixture(scope="session")
def saved():
    return containers.saved


@pytest.fixture(scope="session")
def zipped():
    return containers.zipped


@pytest.fixture(scope="session")
def compound():
    return containers.compound


@pytest.fixture
def pdf():
    """Makes a PDF from pages, each a list of (x, y, text[, size]) or of functions that draw on the canvas."""
    from reportlab.pdfgen.canvas import Canvas

    def pdf(*pages, **options):
        canvas = Canvas(buffer := io.BytesIO(), pagesize=(600, 800), **options)
        for page in pages:
            for item in page:
                if callable(item):
                    item(canvas)
                else:
                    canvas.setFont("Helvetica", item[3] if item[3:] else 10)
                    canvas.drawString(*item[:3])
            canvas.showPage()
        canvas.save()
        return buffer.getvalue()

    return pdf


@pytest.fixture
def picture():
    """Makes a picture of some lines of text."""
    from PIL import Image, ImageDraw, ImageFont

    def picture(*lines, mode="L", paper="white"):
        image = Image.new(mode, (640, 50 + 50 * len(lines)), paper)
        for number, line in enumerate(lines):
            ImageDraw.Draw(image).text((30, 25 + 50 * number), line, "black", ImageFont.load_default(30))
        return image

    return picture


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
