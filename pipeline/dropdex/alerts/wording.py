"""An alert as text for people, and the ways to keep a file name in it from becoming markup or a mention."""

import re
from dataclasses import dataclass

from dropdex.alerts.views import FILE_KINDS
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import Alert
from dropdex.text.phrases import listed
from dropdex.text.redaction import printable

_RESOLVED: dict[str, str] = {
    AlertKind.BAD_CHECKS: "Every line of checks.jsonl runs again.",
    AlertKind.BAD_SETTINGS: "The settings are valid again.",
    AlertKind.BROKER_UNREACHABLE: "The broker answers again.",
    AlertKind.DISK_LOW: "The disk has enough free space again.",
    AlertKind.EMBEDDER_MISMATCH: "The embedder matches the index again.",
    AlertKind.EMBEDDER_UNAVAILABLE: "Indexing no longer waits for this embedder.",
    AlertKind.FOLDER_MISSING: "The folder is back, or its removal was confirmed.",
    AlertKind.INDEX_DAMAGED: "The index has been rebuilt.",
    AlertKind.INTERNAL_ERROR: "The part of the watcher that had an error works again.",
    AlertKind.MASS_DELETE: "The files are back, or their removal was confirmed.",
    AlertKind.NO_WORKERS: "Indexing no longer waits for a worker.",
    AlertKind.TOKENS_WAITING: "No token waits any more.",
    AlertKind.UPSERT_FAILED: "Chroma works again.",
}

# Each pattern matches the positions at which a zero-width space is inserted.
# Calls to a whole room, and tags such as <@123>, <!here>, <at>, <users/all>, <mailto:…> and (met)all(met).
_TAGS = (
    r"(?<=@)(?=(?:everyone|here|channel|all|room)\b)|(?<=<)(?=[@!#]|/?at\b|users/|\w+:)"
    r"|(?<=\()(?=(?:met|rol)\))"
)
_IN_CODE = re.compile(rf"{_TAGS}|(?<=`)(?=`)", re.IGNORECASE)
_IN_TEXT = re.compile(rf"{_TAGS}|(?<=@)(?<!\w@)(?=\S)|(?<=\])(?=\()", re.IGNORECASE)
_TITLE_MARKUP = re.compile(r"[<>\[\]*`~|\\@&]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True, kw_only=True)
class Text:
    """Each part is one line."""

    title: str
    message: str
    remedy: str
    footer: str

    def body(self, limit: int | None = None) -> str:
        """To fit the limit, the message is cut before the remedy is, because it can list many long paths."""
        rest = f"\n{self.remedy}\n{self.footer}"
        if limit is None:
            return self.message + rest
        return _cut(_cut(self.message, max(limit - len(rest), limit // 2)) + rest, limit)


def text(alert: Alert) -> Text:
    resolved = alert.state == "resolved"
    state = "resolved" if resolved else f"({alert.severity})"
    return Text(
        title=printable(f"dropdex {alert.project}: {alert.kind} {state}"),
        message=printable(summary(alert)),
        remedy="No action is needed." if resolved else printable(alert.remedy),
        footer=f"Alert {alert.id}",
    )


def summary(alert: Alert) -> str:
    """What is true now. The `message` of a resolved alert still describes the fault."""
    if alert.state != "resolved":
        return alert.message
    if alert.kind in FILE_KINDS:
        return f"The problem reported for {listed(alert.paths, alert.path_count)} is resolved."
    if alert.kind == AlertKind.ANSWER_LOST:
        files = f" for {listed(alert.paths, alert.path_count)}" if alert.paths else ""
        return f"The check{files} holds again, or was changed or deleted."
    return _RESOLVED.get(alert.kind, "The problem is resolved.")


def plain(text: str) -> str:
    """For a service that may find mentions and links in plain text. Only those are broken up."""
    return _IN_TEXT.sub("\u200b", text)


def code_block(text: Text, limit: int) -> str:
    """For a chat that always renders Markdown. Text in a code block is shown, and copied, as it is."""
    title = _cut(_TITLE_MARKUP.sub(" ", text.title), 200)
    size = limit - len(title) - len("\n```\n\n```")
    body = text.body(size)
    # The zero-width spaces count towards the limit too.
    body = _IN_CODE.sub("\u200b", text.body(size - len(_IN_CODE.findall(body))))
    return f"{title}\n```\n{_cut(body, size)}\n```"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
