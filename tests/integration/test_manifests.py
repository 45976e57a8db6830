"""Every entry of the public documents' manifests holds in the chunks, as the real tokenizer cuts them."""

import json
import re
import sys
import unicodedata

import pytest

from dropdex import embedders, readers
from dropdex.chunking import chunk
from dropdex.config.settings import PdfSettings, ReaderSettings, Settings
from dropdex.errors import Unreadable
from tests.integration import included

pytestmark = pytest.mark.usefixtures("unread_pictures")
needs_ocr = pytest.mark.skipif(not readers.ocr_installed(), reason="the ocr extra is not installed")
# These are decoded correctly, but hold so little prose that chardet's confidence is low.
LOW_CONFIDENCE = {
    "austrian-addresses.csv",
    "czech-bank-export.csv",
    "czech-bank-one-row.csv",
    "german-standard.txt",
    "hefce-junior-posts.csv",
    "japanese-sample.csv",
    "nhs-spending.csv",
    "windows-1252.html",
}


def has_expected_warnings(document, entry):
    warnings = ["doubtful_encoding"] if entry["file"] in LOW_CONFIDENCE else []
    return [notice.problem.code for notice in document.notices] == warnings


def folded(text):
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@pytest.fixture(scope="module")
def entries(data):
    def entries(folder):
        lines = (data / folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
        assert lines
        return [
            {**entry, "path": data / folder / "files" / entry["file"]} for entry in map(json.loads, lines)
        ]

    return entries


@pytest.fixture(scope="module")
def chunked(tmp_path_factory):
    settings = Settings(tmp_path_factory.mktemp("project"))
    counter = embedders.token_counter(embedders.describe(settings), settings)

    def chunked(entry):
        pdf = PdfSettings((entry.get("password", "unused"),))
        reading = ReaderSettings(pdf=pdf, files=included.rules(entry["file"]))
        document = readers.read(entry["path"].read_bytes(), entry["file"], reading)
        blocks = list(document.blocks)
        return document, blocks, [(piece.page, folded(piece.text)) for piece in chunk(blocks, counter)]

    return chunked


def holds(chunks, phrase, page=None):
    return any(folded(phrase) in text for at, text in chunks if page in (None, at))


def without_column_names(blocks, chunks):
    """The chunks, and again with only the values of their rows, for a phrase that runs across a table's cells."""
    names = {folded(f"{name}:") for block in blocks if block.table for name in block.table.columns if name}
    labels = re.compile("|".join([*map(re.escape, sorted(names, key=len, reverse=True)), r"\|"]))
    return chunks + [(page, labels.sub("", text)) for page, text in chunks]


def missing(entry, chunks, needs):
    phrases = [phrase for phrase in entry["phrases"] if phrase["needs"] in needs]
    return [(entry["file"], p["text"]) for p in phrases if not holds(chunks, p["text"], p["page"])]


def test_text_files(entries, chunked):
    for entry in entries("text"):
        document, _, chunks = chunked(entry)
        assert holds(chunks, entry["phrase"]), entry["file"]
        assert has_expected_warnings(document, entry), entry["file"]


def test_tables(entries, chunked):
    for entry in entries("csv"):
        document, blocks, chunks = chunked(entry)
        rows = [block for block in blocks if block.kind == "row"]
        assert len(rows) == entry["data_rows"], entry["file"]
        assert has_expected_warnings(document, entry), entry["file"]
        for pair in entry["pairs"]:
            column, value = pair["column"] or "", pair["value"]
            assert holds(chunks, f"{column}: {value}" if column else value), (entry["file"], pair)
            cells = [tuple(map(folded, cell)) for cell in rows[pair["row"] - 1].cells]
            assert (folded(column), folded(value)) in cells, (entry["file"], pair)


def test_office_files_and_web_pages(entries, chunked):
    for entry in entries("office"):
        document, _, chunks = chunked(entry)
        phrases = entry["phrases"] + entry["must_not_appear"]
        assert [phrase for phrase in phrases if holds(chunks, phrase)] == entry["phrases"], entry["file"]
        assert has_expected_warnings(document, entry), entry["file"]


@pytest.mark.slow
def test_pdfs_without_ocr_give_their_text_and_name_their_scans(entries, chunked, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    for entry in entries("pdf"):
        document, blocks, chunks = chunked(entry)
        assert not missing(entry, without_column_names(blocks, chunks), ("text", "form"))
        notices = [(notice.problem.code, notice.page) for notice in document.notices]
        # That paper's font maps the ligature of "difficult" to nothing.
        unknown = [("unknown_glyphs", 2)] * (entry["file"] == "owner-password-paper.pdf")
        assert notices == [*unknown, *(("needs_ocr", page) for page in entry["ocr_pages"])], entry["file"]


def test_locked_pdfs_ask_for_their_password(entries):
    locked = [entry for entry in entries("pdf") if entry["expected"] == "needs-password"]
    assert locked
    for entry in locked:
        with pytest.raises(Unreadable, match="needs a password"):
            list(readers.read(entry["path"].read_bytes(), entry["file"], ReaderSettings()).blocks)


@needs_ocr
@pytest.mark.slow
def test_scans_with_ocr(entries, chunked):
    scans = [entry for entry in entries("pdf") if entry["ocr_pages"]]
    assert scans
    for entry in scans:
        document, _, chunks = chunked(entry)
        assert not missing(entry, chunks, ("text", "ocr"))
        assert (document.ocr_pages, document.notices) == (entry["ocr_pages"], []), entry["file"]
