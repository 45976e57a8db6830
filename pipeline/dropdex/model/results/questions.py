"""The report on what was asked, and the sentences that all its formats share."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dropdex.text.phrases import counted, listed

Reason = Literal["nothing_near", "unknown_name", "not_cited"]

_REASONS: dict[Reason, str] = {
    "nothing_near": "No passage came near.",
    "unknown_name": "A name in it was in no searchable file.",
    "not_cited": "The crew's answer cited none of its passages.",
}


@dataclass(frozen=True)
class Topic:
    id: str
    question: str
    count: int  # The searches of one kickoff count once.
    last_asked: datetime
    answered: bool  # Nothing shows that it was not. Nobody has checked the answer.
    sources: list[str]  # The files that it returned most. Weak matches are listed only if there was no other.
    wordings: list[str]  # Some other ways in which it was asked.
    missed: int  # Of `count`.
    reason: Reason | None
    scopes: list[str]  # Where it was missed. Empty for the whole folder.
    unread: list[str]  # The failed or skipped files that may hold its answer.
    closed_by: str | None = None  # The new or changed file that now seems to answer it.
    dismissed: bool = False

    @property
    def is_gap(self) -> bool:
        return not (self.answered or self.dismissed)


@dataclass(frozen=True)
class FileUse:
    source: str
    count: int


@dataclass(frozen=True)
class Questions:
    topics: list[Topic]  # The most asked first.
    most_used: list[FileUse]  # A weak match is not a use.
    never_used: list[str]  # Up to 100.
    never_used_count: int
    count: int  # Of all topics, the answered ones too.
    keep_days: float

    @property
    def gaps(self) -> list[Topic]:
        return [topic for topic in self.topics if topic.is_gap]


def describe_questions(report: Questions) -> str:
    if not report.count:
        return "No questions were recorded." if report.keep_days else "Questions are not recorded."
    gaps = counted(len(report.gaps), "topic")
    return f"{counted(report.count, 'question')}, with {gaps} probably unanswered."


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def describe_topic(topic: Topic) -> str:
    where = f" in {listed(topic.scopes, len(topic.scopes), 3)}" if topic.scopes else ""
    missed = f", missed {_times(topic.missed)}" if 0 < topic.missed < topic.count else ""
    last = f"{topic.last_asked.astimezone():%Y-%m-%d}"
    said = [f"Asked {_times(topic.count)}{missed}{where}, last on {last}."]
    if topic.reason:
        said.append(_REASONS[topic.reason])
    elif topic.closed_by:
        said.append(f"{topic.closed_by} now seems to answer it.")
    elif topic.sources:
        said.append(f"It returned {listed(topic.sources, len(topic.sources), 2)}.")
    if topic.unread:
        said.append(f"The answer may be in {' or '.join(topic.unread)}, which failed or was skipped.")
    return " ".join(said + ["Dismissed."] * topic.dismissed)


def describe_use(report: Questions, shown: int = 5) -> list[str]:
    most = ", ".join(f"{use.source} ({use.count:,})" for use in report.most_used[:shown])
    never = listed(report.never_used, report.never_used_count, shown)
    return [f"{label}: {files}" for label, files in (("Used most", most), ("Never used", never)) if files]
