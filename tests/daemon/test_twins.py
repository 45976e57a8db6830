"""Two names on disk that give one path."""

import pytest

from dropdex.ledger.pipeline import files

COMPOSED, DECOMPOSED = "caf\u00e9/menu.txt", "cafe\u0301/menu.txt"


@pytest.fixture
def clashing(watcher):
    watcher.write(COMPOSED, "Soup costs 4.")
    watcher.settle()
    if (watcher.knowledge / DECOMPOSED).exists():
        pytest.skip("this file system takes the two for one name")
    watcher.write(DECOMPOSED, "Soup costs 9.")
    watcher.settle()
    return watcher


def test_neither_answers_and_both_are_named(clashing):
    with clashing.ledger.transaction() as db:
        files.retry(db, None, clashing.settings.current().reading, clashing.clock.now())
    clashing.settle()
    assert [(file.state, file.problem.code) for file in clashing.status().files] == [
        ("failed", "name_clash")
    ] * 2
    assert clashing.alerts()["file_failed"].paths == [COMPOSED] and not clashing.kb.search("soup").hits


@pytest.mark.parametrize(
    ("mend", "texts"),
    [
        (lambda watcher: watcher.delete(COMPOSED), {"Soup costs 9."}),
        (lambda watcher: watcher.move(DECOMPOSED, "other.txt"), {"Soup costs 4.", "Soup costs 9."}),
        (lambda watcher: watcher.write(DECOMPOSED, "Soup costs 4."), {"Soup costs 4."}),
    ],
)
def test_they_answer_once_one_is_removed_or_renamed_or_both_are_the_same(clashing, mend, texts):
    mend(clashing)
    clashing.settle()
    assert {hit.text for hit in clashing.kb.search("soup").hits} == texts
    assert {file.state for file in clashing.status().files} == {"indexed"} and not clashing.alerts()


def test_a_later_mass_deletion_does_not_bring_a_removed_twin_back(clashing):
    paths = clashing.fill("depot", 24)
    clashing.delete(COMPOSED)
    clashing.settle()
    for path in paths:
        clashing.delete(path)
    clashing.run_until(lambda: "mass_delete" in clashing.alerts())
    assert [hit.text for hit in clashing.kb.search("soup").hits] == ["Soup costs 9."]
