import json
import os
import subprocess
import sys

import pytest

from dropdex import cli


@pytest.fixture
def preview(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, which saves a second of start-up for each test."""

    def preview(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["dropdex", "preview", *arguments])
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # The command sets it; this undoes that afterwards.
        with pytest.raises(SystemExit) as caught:
            cli.main()
        return subprocess.CompletedProcess(sys.argv, caught.value.code or 0, *capfd.readouterr())

    return preview


def test_a_table_is_shown_with_its_rows(preview, tmp_path):
    table = "item;price\nLe café préféré des élèves;4,50\nLa crème brûlée de la journée;007\n"
    (tmp_path / "stock.csv").write_bytes(table.encode("cp1252"))
    result = preview("stock.csv", "--json")
    report = json.loads(result.stdout)
    [chunk] = report["chunks"]
    assert (result.returncode, report["problem"]) == (0, None)
    assert [warning["code"] for warning in report["warnings"]] == [
        "doubtful_encoding"
    ]  # Too short to be sure.
    assert (chunk["rows"], chunk["page"], chunk["heading"]) == ([2, 3], None, None)
    assert "item: Le café préféré des élèves" in chunk["text"]
    assert "price: 007" in chunk["text"]
    assert report["details"] == {"encoding": "cp1252 (guessed)", "delimiter": "semicolon"}


def test_the_real_command_writes_nothing(tmp_path):
    (tmp_path / "a.txt").write_text("Hello.")
    command = [sys.executable, "-m", "dropdex", "preview", "a.txt"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300, check=True)
    assert os.listdir(tmp_path) == ["a.txt"]


def test_text_and_names_are_printed_as_they_are(preview, tmp_path):
    (tmp_path / "[b] notes.md").write_text("# Leave\n\nAsk [red]early[/red].\n")
    shown = preview("[b] notes.md").stdout
    assert "#1 · Leave" in shown
    assert "Ask [red]early[/red]." in shown
    assert "[b] notes.md: 1 chunk, read as markdown" in shown


def test_the_rules_of_the_project_apply(preview, tmp_path):
    (tmp_path / "dropdex.toml").write_text('[[files]]\nglob = "bank/*.csv"\ndelimiter = "~"\n')
    (tmp_path / "knowledge/bank").mkdir(parents=True)
    (tmp_path / "knowledge/bank/may.csv").write_text("payee~sum\nAnn~5\n")
    assert "payee: Ann" in preview("knowledge/bank/may.csv").stdout


@pytest.mark.parametrize(("content", "code"), [(b"%PDF-1.7\n1 0 obj", "corrupt"), (b"", "empty")])
def test_a_file_that_would_fail_exits_1_with_its_problem(preview, tmp_path, content, code):
    (tmp_path / "a.pdf").write_bytes(content)
    result = preview("a.pdf", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["chunks"], report["problem"]["code"]) == (1, [], code)
    assert report["problem"]["message"].startswith("a.pdf ")


@pytest.mark.parametrize(
    ("make", "words"), [(os.mkfifo, "a pipe"), (os.mkdir, "a folder"), (str, "not exist")]
)
def test_what_is_not_a_file_is_wrong_usage(preview, tmp_path, make, words):
    make(tmp_path / "a.txt")
    result = preview("a.txt", "--json")
    assert result.returncode == 2
    assert words in json.loads(result.stdout)["error"]["message"]
