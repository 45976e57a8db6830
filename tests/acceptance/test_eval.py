import json
import shutil
import statistics
from pathlib import Path

import pytest

from dropdex.search.evaluation import answers, read_questions
from tests.harness import Site

TARGETS = {"handbook": 0.75, "covidqa": 0.855, "xquad-en": 0.99, "xquad-de": 0.975, "xquad-zh": 0.985}
FIRST_HITS = {"stackfaq": (1, 0.82), "clapnq": (3, 0.95)}


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("project"))
    site.write("hr/leave.md", "# Leave\n\nParental leave lasts [bold]sixteen weeks[/bold].")
    site.write("shop/stock.csv", "Code,Item\nA17,Lamp\nA18,Chair\n")
    site.sync()
    return site


def questions(site, *entries):
    file = site.root / "questions.jsonl"
    file.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return file


def with_searches(folder):
    """The handbook's questions, each with the searches that a model wrote from the contents alone."""
    recorded = Path(__file__).with_name("handbook_searches.jsonl").read_text().splitlines()
    asked = (folder / "questions.jsonl").read_text().splitlines()
    return [
        json.loads(one) | {"searches": json.loads(other)} for one, other in zip(asked, recorded, strict=True)
    ]


def test_search_prints_passages_with_their_sources(synced):
    shown = synced.run("search", "How long is parental leave?", "--limit", 1, code=0).stdout
    assert shown.startswith("1. hr/leave.md, Leave") and "[bold]sixteen weeks[/bold]" in shown


def test_search_gives_json_within_a_scope(synced):
    [hit] = synced.json("search", "A17", "--scope", "shop", code=0)["hits"]
    assert (hit["source"], hit["rows"], hit["weak"]) == ("shop/stock.csv", [2, 3], False)


def test_search_refuses_an_empty_scope(synced):
    assert synced.json("search", "A17", "--scope", "", code=2)["error"]["code"] == "bad_scope"


def test_eval_gives_the_share_answered_and_why_each_miss_is_one(synced):
    asked = {"question": "How long is leave?", "file": "hr/leave.md", "evidence": "sixteen weeks"}
    file = questions(synced, asked, {**asked, "evidence": "a year"}, {**asked, "file": "leave.md"}, asked)
    report = synced.json("eval", file, code=0)
    assert (report["answered_at_4k"], report["answered"], report["questions"]) == (0.5, 2, 4)
    assert [miss["line"] for miss in report["misses"]] == [2, 3]
    shown = synced.run("eval", file, code=0).stdout
    assert shown.startswith("answered@4k 0.500") and "leave.md: there is no such file" in shown


def test_search_takes_several_queries(synced):
    hits = synced.json("search", "parental leave", "A17", "--limit", 1, code=0)["hits"]
    assert [hit["source"] for hit in hits] == ["hr/leave.md", "shop/stock.csv"]


def test_eval_counts_recorded_searches_and_questions_with_no_answer_apart(synced):
    both = {"question": "Leave and A17?", "file": "hr/leave.md", "searches": ["parental leave", "A17"]}
    file = questions(
        synced,
        {**both, "also": [{"file": "shop/stock.csv", "evidence": "Lamp"}]},
        {**both, "also": [{"file": "shop/stock.csv", "evidence": "Sofa"}]},
        {"question": "Who won the chess championship?", "answerable": False},
        {"question": "Who won?", "searches": ["parental leave"], "answerable": False},
    )
    report = synced.json("eval", file, code=0)
    assert (report["questions"], report["with_searches"], report["answered_with_searches"]) == (2, 2, 0.5)
    assert (report["unanswerable"], report["found_nothing"]) == (2, 1)
    assert "with its searches, of shop/stock.csv, the evidence" in report["misses"][-2]["reason"]
    assert report["misses"][-1]["reason"] == "it should find nothing, but finds hr/leave.md, Leave"


def test_eval_refuses_questions_about_files_that_are_not_there(synced):
    file = questions(synced, {"question": "How long is leave?", "file": "leave.pdf", "pages": [1]})
    assert "leave.pdf" in synced.json("eval", file, code=2)["error"]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.usefixtures("site_of_unread_pictures")
def test_retrieval_meets_its_target(site, data, name):
    folder = data / "retrieval" / name
    shutil.copytree(folder / "docs", site.knowledge, dirs_exist_ok=True)
    site.sync(timeout=900)
    file = questions(site, *with_searches(folder)) if name == "handbook" else folder / "questions.jsonl"
    report = site.json("eval", file, code=0)
    assert report["answered_at_4k"] >= TARGETS[name]
    if name == "handbook":
        assert report["answered_by_default"] >= 0.75 and report["default_characters"] < 6000
        assert report["answered_with_searches"] >= 0.92 and report["searches_characters"] < 7000
    if name in ("covidqa", "xquad-en"):
        lines = (folder / "questions.jsonl").read_text().splitlines()[::10]
        view = site.kb
        hits = [hit for line in lines for hit in view.search(json.loads(line)["question"]).hits]
        assert statistics.median(len(hit.text) for hit in hits) >= 300


@pytest.mark.slow
@pytest.mark.parametrize("name", FIRST_HITS)
def test_the_first_hits_answer(site, data, name):
    folder, (limit, target) = data / "retrieval" / name, FIRST_HITS[name]
    shutil.copytree(folder / "docs", site.knowledge, dirs_exist_ok=True)
    site.sync(timeout=900)
    view, asked = site.kb, read_questions(folder / "questions.jsonl")
    assert statistics.mean(answers(q, view.search(q.question, limit=limit).hits) for q in asked) >= target


def test_eval_takes_a_list_of_evidence_or_only_a_file(synced):
    asked = {"question": "How long is leave?", "file": "hr/leave.md"}
    file = questions(
        synced, asked, *({**asked, "evidence": ["Parental", each]} for each in ("weeks", "years"))
    )
    report = synced.json("eval", file, code=0)
    assert (report["answered"], report["answered_by_default"]) == (2, 0.6667)
    assert report["misses"][0]["reason"].startswith("only 1 of its 2 pieces")


def test_eval_fails_below_the_least_share_and_reads_the_checks_by_default(synced):
    asked = {"question": "How long is leave?", "file": "hr/leave.md", "evidence": "sixteen weeks"}
    file = questions(synced, asked, {**asked, "scopes": ["shop"]}).rename(synced.root / "checks.jsonl")
    assert synced.json("eval", "--min", 0.51, code=1)["held"] == 1
    assert "1 of 2 lines held" in synced.run("eval", file, "--min", 0.5, code=0).stdout
    file.unlink()
