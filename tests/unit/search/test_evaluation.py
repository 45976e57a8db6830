import json

import pytest

from dropdex.errors import UsageError
from dropdex.model.results.reports import Gap, Hit
from dropdex.search.evaluation import Question, judge, lack, read_questions

GOOD = {"question": "How long is leave?", "file": "hr/leave.md", "evidence": "Sixteen  weeks"}
BY_EVIDENCE = Question(1, "How long is leave?", "hr/leave.md", "Sixteen  weeks", ())
BY_PAGE = Question(1, "How long is leave?", "hr/leave.md", None, (4, 5))


def hit(text, source="hr/leave.md", page=None):
    return Hit("1", text, source, "v", False, page, None, None, None, 0.5, False)


def test_evidence_counts_up_to_the_four_thousandth_character():
    answer = hit("sixteen\nweeks, paid")
    assert judge(BY_EVIDENCE, [hit("x" * 3987), answer]) is None
    assert "past the first 4,000" in judge(BY_EVIDENCE, [hit("x" * 3988), answer])


def test_evidence_counts_only_in_one_hit_from_the_right_file():
    assert judge(BY_EVIDENCE, [hit("sixteen weeks", "old/leave.md")]) == "no hit is from the file"
    assert "none of the file's hits" in judge(BY_EVIDENCE, [hit("sixteen"), hit("weeks")])


def test_a_question_with_no_answer_holds_if_its_name_is_said_to_be_unknown():
    question, hits = Question(1, "What is Initech's fee?", "", None, ()), [hit("Acme's fee is 2%.")]
    assert lack(question, hits) == "it should find nothing, but finds hr/leave.md"
    assert lack(question, hits, [Gap("unknown_name", "No file has Initech.", "")]) is None


def test_a_page_counts_if_its_hit_starts_within_the_budget():
    assert judge(BY_PAGE, [hit("x" * 3999, page=1), hit("text", page=5)]) is None
    assert judge(BY_PAGE, [hit("x" * 4000, page=1), hit("text", page=5)])
    assert judge(BY_PAGE, [hit("text", "other.pdf", page=5)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_questions_are_read_however_the_file_was_saved(tmp_path, encoding, end):
    other = {"question": "Où\u2028?", "file": "/cafe\u0301.pdf", "pages": [2], "id": 7}
    file = tmp_path / "questions.jsonl"
    file.write_bytes(end.join([json.dumps(GOOD), "", json.dumps(other, ensure_ascii=False)]).encode(encoding))
    assert read_questions(file) == [BY_EVIDENCE, Question(3, "Où\u2028?", "café.pdf", None, (2,))]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("{question}", "is not JSON"),
        ([GOOD], "is not a JSON object"),
        ({**GOOD, "question": 7}, 'text for "question"'),
        ({**GOOD, "evidence": " "}, 'text for "evidence"'),
        ({**GOOD, "evidence": None}, "neither"),
        ({**GOOD, "evidence": None, "pages": []}, "page numbers"),
        ({**GOOD, "evidence": None, "pages": [0]}, "counted from 1"),
        ({**GOOD, "searches": "leave"}, 'list of up to 5 texts for "searches"'),
        ({**GOOD, "searches": [" "]}, 'text for "searches"'),
        ({**GOOD, "also": ["b.md"]}, "list of objects"),
        ({**GOOD, "also": [{"evidence": "x"}]}, 'text for "file"'),
        ({**GOOD, "answerable": False}, "also says where the answer is"),
        ({"question": "How long is leave?"}, 'text for "file"'),
        ({**GOOD, "file": "../leave.md"}, "path under knowledge/"),
    ],
)
def test_a_bad_line_is_refused_by_its_number(tmp_path, line, complaint):
    file = tmp_path / "questions.jsonl"
    file.write_text(json.dumps(GOOD) + "\n" + (line if isinstance(line, str) else json.dumps(line)))
    with pytest.raises(UsageError, match=f"Line 2 of .*{complaint}"):
        read_questions(file)


@pytest.mark.parametrize(
    ("content", "complaint"), [(None, "cannot be read"), (b"\n", "no questions"), (b"caf\xe9", "not UTF-8")]
)
def test_a_file_without_questions_is_refused(tmp_path, content, complaint):
    if content:
        (tmp_path / "questions.jsonl").write_bytes(content)
    with pytest.raises(UsageError, match=complaint):
        read_questions(tmp_path / "questions.jsonl")
