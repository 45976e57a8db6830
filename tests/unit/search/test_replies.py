"""The searches that are read out of a model's reply."""

import pytest

from dropdex.api.searches import Verbatim, parse, request


@pytest.mark.parametrize(
    "reply",
    [
        "sick pay\npension match",
        "sick pay\r\n\r\npension match\nsick pay",
        "- sick pay\n- pension match",
        "• sick pay\n• pension match",
        '1. "sick pay"\n2) **pension match**',
        "Search 1: sick pay\n**Query 2:** pension match",
        "Here are the searches:\nsick pay\npension match",
        "Sure! I will search for two things.\n\nsick pay\npension match\n\nLet me know if you need more.",
        "The task has two parts.\n\n* sick pay\n* pension match\n\nBoth use the words of the titles.",
        "The task has two parts.\n\nsick pay\npension match\n\nBoth use the words of the titles.",
        "Die Suchanfragen lauten:\n1. „sick pay“\n2. „pension match“",
        "## Searches\n```text\nsick pay\npension match\n```",
        '["sick pay", "pension match"]',
        "['sick pay', 'pension match']",
        '"sick pay", "pension match"',
        '```json\n{"searches": ["sick pay", "pension match"]}\n```',
        'Here you go:\n[\n  "sick pay",\n  "pension match"\n]',
        "<think>\nIt asks:\n- one thing\n</think>\nsick pay\npension match",
        "Thought: There are two parts.\nFinal Answer: sick pay\npension match",
        ["sick pay", "", "pension match"],
    ],
)
def test_the_usual_forms_of_a_reply_give_the_same_searches(reply):
    assert parse(reply) == ["sick pay", "pension match"]


@pytest.mark.parametrize(
    "search",
    [
        "Find detailed information about sick pay, including who gets it, and the pension match.",
        "401(k) match",
        "2.5% raise in 2024",
        "-20 °C storage",
        "Job search: eligibility",
        'the "force majeure" clause in "Acme"',
        "[draft] travel policy",
        "Sick pay:",
        "These are the terms of the Acme contract",
    ],
)
def test_a_single_search_keeps_every_word(search):
    assert parse(search) == [search]


def test_searches_that_are_sentences_are_all_kept():
    lines = ["Find the sick pay rules.", "Find the pension match.", "Who approves leave?"]
    assert parse("\n".join(lines)) == parse("\n\n".join(lines)) == lines


def test_searches_beyond_the_fifth_are_joined_to_it():
    assert parse("\n".join("abcdefg")) == ["a", "b", "c", "d", "e f g"]


def test_a_reply_that_repeats_the_request_searches_for_the_task_and_not_the_contents():
    assert parse(f"Explain sick pay.\n\n{request(['hr/ Leave; Travel'])}") == ["Explain sick pay."]


def test_text_that_no_model_wrote_is_one_search():
    task = Verbatim("Explain sick pay:\n- be brief\n- cite")
    assert parse([task]) == [task]


@pytest.mark.parametrize("reply", ["", "...", '""', [], [None]])
def test_a_reply_without_a_word_has_no_search(reply):
    assert parse(reply) == []
