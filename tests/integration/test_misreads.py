"""Real files of each format: what belongs together is in one chunk, as the real tokenizer cuts them."""

import json
import os
import unicodedata
from pathlib import Path

import pytest

from dropdex import embedders, readers
from dropdex.chunking import chunk
from dropdex.config.settings import ReaderSettings, Settings
from dropdex.errors import Unreadable
from tests.conftest import ROOT
from tests.integration import included

pytestmark = pytest.mark.usefixtures("unread_pictures")

# The cases are listed before fixtures exist, so this cannot use the `data` fixture.
DATA = Path(os.environ.get("DROPDEX_TEST_DATA", ROOT.parent / "shared" / "data"))
ENTRIES = [
    {**json.loads(line), "folder": manifest.parent}
    for manifest in (DATA / name / "manifest.jsonl" for name in ("misreads", "more-formats"))
    if manifest.exists()
    for line in manifest.read_text(encoding="utf-8").splitlines()
]


def folded(text):
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    settings = Settings(tmp_path_factory.mktemp("project"))
    return embedders.token_counter(embedders.describe(settings), settings)


def opened(entry):
    data = (entry["folder"] / "files" / entry["file"]).read_bytes()
    return readers.read(data, entry["file"], ReaderSettings(files=included.rules(entry["file"])))


@pytest.mark.parametrize("entry", [e for e in ENTRIES if "expected" in e], ids=lambda entry: entry["file"])
def test_a_locked_file_is_named(entry):
    try:
        document = opened(entry)
        problem, _ = readers.conclude(len(list(document.blocks)), document.notices)
    except Unreadable as error:
        problem = error.problem
    assert problem.code == entry["expected"]


@pytest.mark.parametrize("entry", [e for e in ENTRIES if "together" in e], ids=lambda entry: entry["file"])
def test_a_file_is_read_as_it_looks(entry, counter):
    blocks = opened(entry).blocks
    chunks = [folded(f"{piece.heading or ''} {piece.text}") for piece in chunk(blocks, counter)]
    apart = [
        group
        for group in entry["together"]
        if not any(all(folded(phrase) in text for phrase in group) for text in chunks)
    ]
    present = [phrase for phrase in entry["absent"] if any(folded(phrase) in text for text in chunks)]
    assert (apart, present) == ([], []), entry.get("why") or entry["kind"]


@pytest.mark.parametrize("name", ["slides-table-notes.ppt", "slides-table-notes.odp"])
def test_older_slides_are_cited_by_number(data, name):
    blocks = opened({"folder": data / "more-formats", "file": name}).blocks
    places = {block.text: (block.page, block.headings) for block in blocks}
    assert places["Some notes on the second slide."] == (2, ("Speaker notes", "Second slide title"))
    assert places["Final notes on the third slide."][0] == 3
