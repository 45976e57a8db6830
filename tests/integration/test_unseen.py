"""What a file does not show is not in the passages that an agent gets, and what it shows is read rightly."""

import json

import pytest

from tests.integration.judging import has, has_wrongly
from tests.snapshots.snapshot import DATA
from tests.unit.search.indexed_project import IndexedProject, embed

# The manifest expects "Value: b" of this file, whose column Value holds 1 and 2.
CORRECTED = {"strict.xlsx": {"together": [["Case: a | Value: 1", "Case: b | Value: 2"]]}}
ENTRIES = [
    pytest.param(
        {**entry, **CORRECTED.get(entry["file"], {}), "path": manifest.parent / "files" / entry["file"]},
        id=entry["file"],
        marks=[pytest.mark.slow] if entry["file"].startswith(("scanned-", "pictured-")) else [],
    )
    for manifest in (DATA / name / "manifest.jsonl" for name in ("unseen", "everyday"))
    if manifest.exists()
    for entry in map(json.loads, manifest.read_text(encoding="utf-8").splitlines())
]


def texts(hits):
    return [f"{hit.heading or ''}\n{hit.text}" for hit in hits]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return IndexedProject(tmp_path_factory.mktemp("project"), embed=lambda _: embed("any text"))


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_file_gives_what_it_shows(project, entry, tmp_path):
    project = IndexedProject(tmp_path) if "search" in entry else project
    project.put_file(entry["file"], entry["path"].read_bytes())
    reading = project.view.read(entry["file"], budget=100_000)
    apart, present = [], []
    for group in entry["together"]:
        found = (
            project.hits(" ".join(group), **entry["search"])[:1] if "search" in entry else reading.passages
        )
        if not any(all(has(text, phrase) for phrase in group) for text in texts(found)):
            apart.append(group)
        present += [
            phrase for phrase in entry["absent"] if any(has_wrongly(text, phrase) for text in texts(found))
        ]
    assert (apart, present, reading.next) == ([], [], None), entry["kind"]
