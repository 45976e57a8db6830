"""`dropdex questions`"""

from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.cli.output import say

if TYPE_CHECKING:
    from dropdex.model.results.questions import Questions, Topic

_SHOWN = 10


def questions(
    ctx: typer.Context,
    scope: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Only those asked inside this. May be repeated.")
    ] = None,
    unanswered: Annotated[bool, typer.Option("--unanswered", help="Only the gaps.")] = False,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="Such as 7d or 2026-03-01.")] = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every topic.")] = False,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Stop listing this gap.")] = None,
    as_json: output.Json = False,
) -> None:
    """Show what was asked and not found, and which files are used most and never."""
    kb, scopes = output.connect(ctx), output.scopes_of(ctx, scope) or None
    if dismiss is not None:
        kb.dismiss(dismiss, scopes=scopes)
        output.emit({"dismissed": dismiss}) if as_json else say(f"Dismissed {dismiss}.")
    else:
        report = kb.reading(scopes).questions(unanswered=unanswered, since=since)
        output.emit(report) if as_json else show(report, show_all)


def show(report: "Questions", show_all: bool) -> None:
    from dropdex.model.results.questions import describe_questions, describe_use

    say((describe_questions(report), "bold"))
    _show_topics(report.gaps, "yellow", show_all)
    if report.gaps:
        say(("  → Add a file that answers one, or run `dropdex questions --dismiss ID`.", "cyan"))
    for line in describe_use(report, len(report.never_used) + _SHOWN if show_all else 5):
        say(line)
    if others := [topic for topic in report.topics if not topic.is_gap]:
        say()
        say(("Other topics", "bold"))
        _show_topics(others, "", show_all)


def _show_topics(topics: "list[Topic]", style: str, show_all: bool) -> None:
    from dropdex.model.results.questions import describe_topic

    for topic in topics if show_all else topics[:_SHOWN]:
        say("  ", (topic.question, style), (f"  {topic.id}" * topic.is_gap, "dim"))
        say("    ", (describe_topic(topic), "dim"))
    if len(topics) > _SHOWN and not show_all:
        say(f"  and {len(topics) - _SHOWN:,} more (--all lists them)")
