"""`dropdex eval`"""

from pathlib import Path
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.search import ScopeOption, warn
from dropdex.errors import UsageError
from dropdex.redaction import counted

_MISSES_SHOWN = 20


def evaluate(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="QUESTIONS.jsonl", help="Questions with their answers.")],
    scope: ScopeOption = None,
    as_json: output.Json = False,
) -> None:
    """Measure retrieval on your own questions."""
    from rich.progress import track

    from dropdex.reports import Gap
    from dropdex.search.evaluation import LIMIT, Evaluation, Miss, judge, read_questions

    questions = read_questions(file)
    view = output.connect(ctx)
    view = view.scoped(*scope) if scope else view
    states = {report.path: report for report in view.status().files}
    if not any(question.file in states for question in questions):
        raise UsageError(
            "bad_questions",
            f"None of the files that {file} names, such as {questions[0].file}, is among those searched.",
            'Give each "file" as `dropdex status` shows it: its whole path under knowledge/.',
        )

    misses = []
    warnings: dict[str, Gap] = {}
    console = output.console(stderr=True)
    for question in track(
        questions, "Asking", console=console, transient=True, disable=not console.is_terminal
    ):
        result = view.search(question.question, limit=LIMIT)
        warnings |= {warning.code: warning for warning in result.warnings}
        if reason := judge(question, result.hits):
            if (report := states.get(question.file)) is None:
                reason = "there is no such file"
            elif report.state != "indexed":
                reason = f"the file's state is {report.state}"
            misses.append(Miss(**vars(question), reason=reason))

    answered = len(questions) - len(misses)
    share = round(answered / len(questions), 4)
    if as_json:
        output.emit(Evaluation(share, len(questions), answered, misses, list(warnings.values())))
        return
    output.say(
        (f"answered@4k {share:.3f}", "bold"), f"  {answered:,} of {counted(len(questions), 'question')}"
    )
    for miss in misses[:_MISSES_SHOWN]:
        output.say((f"line {miss.line}: ", "dim"), miss.question)
        output.say("  ", (miss.file, "cyan"), f": {miss.reason}")
    if len(misses) > _MISSES_SHOWN:
        output.say(f"… and {len(misses) - _MISSES_SHOWN:,} more. --json lists every miss.")
    warn(list(warnings.values()))
