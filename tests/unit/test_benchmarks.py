import csv

import pytest

from benchmarks import inputs
from benchmarks.figures import Figure, number, percentile, share_embedded

WORDS = [f"word{at}" for at in range(5_000)]


def test_a_percentile_is_a_measured_value_that_few_exceed():
    assert percentile(range(100, 0, -1), 95) == 95
    assert percentile(range(1, 11), 95) == 10
    assert percentile([7], 95) == 7


def test_text_beyond_the_window_does_not_count_as_embedded():
    assert share_embedded([100, 254], 254) == 100
    assert share_embedded([100, 900], 300) == 40


@pytest.mark.parametrize(
    ("value", "shown"), [(0, "0"), (3, "3"), (0.04567, "0.0457"), (2.5, "2.50"), (12345.6, "12,346")]
)
def test_a_figure_has_three_digits_and_no_exponent(value, shown):
    assert number(value) == shown


def test_a_target_is_judged_before_rounding():
    assert "MISSES" in Figure("ratio", 2.4999, at_least=2.5).line()
    assert "meets" in Figure("errors", 0, at_most=0).line()
    assert "MISSES" in Figure("errors", 1, at_most=0).line()


def test_a_target_is_judged_only_at_full_size():
    assert "MISSES" not in Figure("errors", 1, at_most=0).line(judged=False)


def test_generated_notes_have_their_size_and_repeat_nothing(tmp_path):
    inputs.write_notes(tmp_path / "notes", WORDS, 200, 50)
    notes = {path.read_text() for path in (tmp_path / "notes").rglob("*.txt")}
    assert len(notes) == 200
    assert {len(note.split()) for note in notes} == {50}


def test_a_generated_csv_has_its_size_and_repeats_no_row(tmp_path):
    inputs.write_csv(tmp_path / "t.csv", WORDS, 100_000)
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert 100_000 <= (tmp_path / "t.csv").stat().st_size < 101_000
    assert len(set(map(tuple, rows))) == len(rows)
