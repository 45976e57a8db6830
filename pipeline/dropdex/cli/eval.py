"""`dropdex eval`"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.cli.search import ScopeOption, warn
from dropdex.errors import UsageError
from dropdex.text.phrases import counted

if TYPE_CHECKING:
    from dropdex.api.knowledge_base import KnowledgeBase
    from dropdex.search.evaluation import Evaluation, Question

_MISSES_SHOWN = 20


def evaluate(
    ctx: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[QUESTIONS.jsonl]", help="Questions with their answers. By default, checks.jsonl."
        ),
    ] = None,
    scope: ScopeOption = None,
    least: Annotated[
        float | None,
        typer.Option(
            "--min", metavar="SHARE", min=0, max=1, help="Exit with 1 if a smaller share of the lines holds."
        ),
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Measure retrieval on your own questions."""
    from rich.progress import track

    from dropdex.checks import FILE_NAME
    from dropdex.config.loader import find_project
    from dropdex.search.evaluation import read_questions, require_embedder

    file = file or find_project(ctx.obj.directory) / FILE_NAME
    questions = read_questions(file)
    view = output.connect(ctx)
    view = view.scoped(*scope) if scope else view
    states = {report.path: report.state for report in view.status().files}
    files = [question.file for question in questions if question.file]
    if files and states.keys().isdisjoint(files):
        raise UsageError(
            "bad_questions",
            f"None of the files listed in {file}, such as {files[0]}, is in the searched scope.",
            'Give each "file" as `dropdex status` shows it: its full path under knowledge/.',
        )
    console = output.console(stderr=True)
    asked = track(questions, "Asking", console=console, transient=True, disable=not console.is_terminal)
    report = _ask(view, asked, states)
    if least is not None:
        require_embedder(report.warnings)
    if as_json:
        output.emit(report)
    else:
        _show(report)
    if least is not None:
        passed = report.held / len(questions) >= least
        verdict = f"{report.held:,} of {counted(len(questions), 'line')} held, and --min is {least:g}."
        output.say((verdict, "green" if passed else "bold red"), stderr=as_json)
        raise typer.Exit(0 if passed else 1)


def _ask(view: "KnowledgeBase", questions: Iterable["Question"], states: Mapping[str, str]) -> "Evaluation":
    from dropdex.api import prompt, searches
    from dropdex.model.results.reports import UNKNOWN_NAME, Gap
    from dropdex.search.evaluation import LIMIT, Evaluation, Miss, judge, lack

    misses: list[Miss] = []
    warnings: dict[str, Gap] = {}
    # For each figure and question: whether it is right, and the characters of its prompt.
    rows: dict[str, list[tuple[bool, int]]] = {"4k": [], "asked": [], "searches": [], "nothing": []}
    held = 0

    def within(question: "Question") -> "KnowledgeBase":
        """A line's scopes narrow the view, and never widen it."""
        return view.reading([*filter(view.access.can_read, question.scopes or ())] or None)

    def as_crew(figure: str, question: "Question", queries: Sequence[str]) -> str | None:
        result = searches.search(within(question), queries, record=False)
        reason = lack(question, result.hits, result.warnings)
        rows[figure].append((reason is None, len(prompt.passages(result).text)))
        return reason

    for question in questions:
        if question.file:
            fault = as_crew("asked", question, [question.question])
            result = within(question).search(question.question, limit=LIMIT, record=False)
            warnings |= {warning.code: warning for warning in result.warnings if warning.code != UNKNOWN_NAME}
            reasons = [judge(question, result.hits)]
            rows["4k"].append((reasons[0] is None, 0))
            if question.searches and (fault := as_crew("searches", question, question.searches)):
                reasons.append(f"with its searches, {fault}")
            elif fault and not reasons[0]:
                reasons.append(f"by default, {fault}")
        else:
            reasons = [fault := as_crew("nothing", question, question.searches or [question.question])]
        held += fault is None
        if reason := "; ".join(filter(None, reasons)):
            if question.file and (state := states.get(question.file)) != "indexed":
                reason = f"the file's state is {state}" if state else "there is no such file"
            misses.append(Miss(**vars(question), reason=reason))

    right = {figure: sum(is_right for is_right, _ in each) for figure, each in rows.items()}
    share = {figure: round(right[figure] / len(each), 4) for figure, each in rows.items() if each}
    characters = {figure: round(fmean(size for _, size in each)) for figure, each in rows.items() if each}
    return Evaluation(
        answered_at_4k=share.get("4k", 0.0),
        questions=len(rows["4k"]),
        answered=right["4k"],
        misses=misses,
        warnings=[*warnings.values()],
        answered_by_default=share.get("asked", 0.0),
        default_characters=characters.get("asked", 0),
        with_searches=len(rows["searches"]),
        answered_with_searches=share.get("searches"),
        searches_characters=characters.get("searches"),
        unanswerable=len(rows["nothing"]),
        found_nothing=right["nothing"],
        held=held,
    )


def _show(report: "Evaluation") -> None:
    if report.questions:
        of_all = f"  {report.answered:,} of {counted(report.questions, 'question')}"
        output.say((f"answered@4k {report.answered_at_4k:.3f}", "bold"), of_all)
    for name, count, share, characters in (
        ("by default ", report.questions, report.answered_by_default, report.default_characters),
        ("by searches", report.with_searches, report.answered_with_searches, report.searches_characters),
    ):
        if count and share is not None:
            received = f"in what a crew receives, {characters:,} characters on average with citations"
            output.say((f"{name} {share:.3f}", "bold"), f"  {round(share * count):,} of {count:,} {received}")
    if report.unanswerable:
        output.say(
            ("nothing found", "bold"),
            f" for {report.found_nothing:,} of {report.unanswerable:,} with no answer",
        )
    for miss in report.misses[:_MISSES_SHOWN]:
        output.say((f"line {miss.line}: ", "dim"), miss.question)
        output.say("  ", (miss.file, "cyan"), ": " * bool(miss.file), miss.reason)
    if len(report.misses) > _MISSES_SHOWN:
        output.say(f"… and {len(report.misses) - _MISSES_SHOWN:,} more. --json lists every miss.")
    warn(report.warnings)
