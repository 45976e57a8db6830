"""What a file does not show is not in the passages that `read` gives, and what it shows is read rightly."""

import json
import re

import pytest

from tests.snapshots.snapshot import DATA
from tests.unit.search.indexed_project import IndexedProject, embed

# The other files of `everyday` are about tables, layout and pictures.
MISREAD_FORMATS = """
    supplement-dose.docx door-check.docx school-places-footnotes.xlsx supply-terms-hyphens.pdf formula.html resign.pdf
    lamps-cp1252.csv dose-cp1252.txt shift-jis-names.zip circled-digit.eml flowed.eml invitation.eml signed.eml
    rowspan-zero.html rowspan-past-body.html colspan-with-junk.html east-asian-dates.xlsx strict.xlsx
"""
# The manifest expects "Value: b" of this file, whose column Value holds 1 and 2.
CORRECTED = {"strict.xlsx": {"together": [["Case: a | Value: 1", "Case: b | Value: 2"]]}}
ENTRIES = [
    {**entry, **CORRECTED.get(entry["file"], {}), "path": manifest.parent / "files" / entry["file"]}
    for manifest in (DATA / name / "manifest.jsonl" for name in ("unseen", "everyday"))
    if manifest.exists()
    for entry in map(json.loads, manifest.read_text(encoding="utf-8").splitlines())
    if manifest.parent.name == "unseen" or entry["file"] in MISREAD_FORMATS.split()
]


def folded(text):
    """Not NFKC, which would make a superscript a plain digit."""
    return re.sub(r"\s+", " ", text).casefold()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return IndexedProject(tmp_path_factory.mktemp("project"), embed=lambda _: embed("any text"))


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_a_file_gives_what_it_shows(project, entry):
    project.put_file(entry["file"], entry["path"].read_bytes())
    reading = project.view.read(entry["file"], budget=20_000)
    passages = [folded(f"{hit.heading or ''} {hit.text}") for hit in reading.passages]
    apart = [
        group
        for group in entry["together"]
        if not any(all(folded(phrase) in text for phrase in group) for text in passages)
    ]
    present = [phrase for phrase in entry["absent"] if any(folded(phrase) in text for text in passages)]
    assert (apart, present, reading.next) == ([], [], None), entry["kind"]
