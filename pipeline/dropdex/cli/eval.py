"""`dropdex eval`"""

from pathlib import Path
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.search import ScopeOption, warn
from dropdex.errors import UsageError
from dropdex.text.phrases import counted

_MISSES_SHOWN = 20


def evaluate(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="QUESTIONS.jsonl", help="Questions with their answers.")],
    scope: ScopeOption = None,
    as_json: output.Json = False,
) -> None:
    """Measure retrieval on your own questions."""
    from rich.progress import track

    from dropdex.api import prompt
    from dropdex.model.delivery import DEFAULT_BUDGET, DEFAULT_LIMIT
    from dropdex.model.reports import Gap
    from dropdex.search.evaluation import LIMIT, Evaluation, Miss, answers, judge, read_questions

    questions = read_questions(file)
    view = output.connect(ctx)
    view = view.scoped(*scope) if scope else view
    states = {report.path: report for report in view.status().files}
    if not any(question.file in states for question in questions):
        raise UsageError(
            "bad_questions",
            f"None of the files listed in {file}, such as {questions[0].file}, is in the searched scope.",
            'Give each "file" as `dropdex status` shows it: its full path under knowledge/.',
        )

    misses, by_default, characters = [], 0, 0
    warnings: dict[str, Gap] = {}
    console = output.console(stderr=True)
    for question in track(
        questions, "Asking", console=console, transient=True, disable=not console.is_terminal
    ):
        given = view.search(question.question, limit=DEFAULT_LIMIT, budget=DEFAULT_BUDGET)
        by_default += answers(question, given.hits)
        characters += len("\n".join(prompt.passages(given.hits, given.warnings, given.matching_rows)))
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
    default = round(by_default / len(questions), 4), round(characters / len(questions))
    if as_json:
        output.emit(Evaluation(share, len(questions), answered, misses, list(warnings.values()), *default))
        return
    output.say(
        (f"answered@4k {share:.3f}", "bold"), f"  {answered:,} of {counted(len(questions), 'question')}"
    )
    output.say(
        (f"by default  {default[0]:.3f}", "bold"),
        f"  {by_default:,} in what a crew receives, {default[1]:,} characters on average with citations",
    )
    for miss in misses[:_MISSES_SHOWN]:
        output.say((f"line {miss.line}: ", "dim"), miss.question)
        output.say("  ", (miss.file, "cyan"), f": {miss.reason}")
    if len(misses) > _MISSES_SHOWN:
        output.say(f"… and {len(misses) - _MISSES_SHOWN:,} more. --json lists every miss.")
    warn(list(warnings.values()))
