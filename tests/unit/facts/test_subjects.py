"""Which facts are about another ticket, version or person than the query."""

from pathlib import Path

from dropdex.facts import subjects
from dropdex.search.query.parsing import parse


def test_only_a_fact_about_another_subject_is_ruled_out():
    lines = Path(__file__).with_name("subjects.txt").read_text().splitlines()
    cases = [line.split(" | ") for line in lines if not line.startswith("#")]
    wrong = [
        (query, fact)
        for label, query, fact in cases
        if subjects.is_about_another(query, fact, parse(query).english) == label.startswith("yes")
    ]
    assert wrong == [(query, fact) for label, query, fact in cases if label.endswith("missed")]
