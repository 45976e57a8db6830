"""Figures in public documents keep their row and column, in the chunks that the real tokenizer cuts."""

import json
import unicodedata
from statistics import mean

import pytest

from dropdex import embedders, readers
from dropdex.chunking import chunk
from dropdex.config.settings import ReaderSettings, Settings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unread_pictures")]


def folded(text):
    kept = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return kept.replace("-", "").replace("$", "")


def names_of(lines, label, value):
    """The name of each field that has the value, in the lines that have the label."""
    fields = (field for line in lines if folded(label) in line for field in line.split("|"))
    ending = f":{folded(value)}"
    return [field.removesuffix(ending) for field in fields if field.endswith(ending)]


def shares(lines, cells):
    """The shares of the cells that are under their own column's name, and that are only under another."""
    found = [(folded(column), names_of(lines, label, value)) for label, column, value in cells]
    right = [any(column in name for name in names) for column, names in found]
    return mean(right), mean(bool(names) and not own for (_, names), own in zip(found, right, strict=True))


@pytest.fixture(scope="module")
def scores(data, tmp_path_factory):
    settings = Settings(tmp_path_factory.mktemp("project"))
    counter = embedders.token_counter(embedders.describe(settings), settings)
    scores = []
    for line in (data / "pdf-tables" / "manifest.jsonl").read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        content = (data / "pdf-tables" / "files" / entry["file"]).read_bytes()
        chunks = chunk(readers.read(content, entry["file"], ReaderSettings()).blocks, counter)
        scores.append(
            shares([folded(row) for piece in chunks for row in piece.text.splitlines()], entry["cells"])
        )
    return scores


def test_figures_are_tied_to_their_row_and_column(scores):
    assert mean(right for right, _ in scores) >= 0.9


def test_few_figures_are_under_another_name(scores):
    assert mean(wrong for _, wrong in scores) <= 0.05
