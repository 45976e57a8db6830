"""What is wrong with the files of one answer, and the warnings that say so."""

from collections.abc import Iterable
from enum import Enum, auto

from dropdex.ledger.answers.document_cards import Card
from dropdex.model.paths.scopes import Scopes, is_fact, within
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import Gap
from dropdex.text.phrases import listed

_SYNC = "Wait for the watcher, or run `dropdex sync`."


class Finding(Enum):
    IGNORED = auto()
    DELETED = auto()  # Or moved.
    HELD = auto()  # Deleted, and named by the alert for a mass deletion.
    CHANGED = auto()
    GROWN = auto()  # Lines were added at its end, so none of its text is withdrawn.
    UNREACHABLE = auto()


GONE = (Finding.IGNORED, Finding.DELETED, Finding.HELD)
_WITHHELD = (*GONE, Finding.CHANGED)
_WARNINGS = {
    Finding.DELETED: ("deleted", "Deleted or moved, so left out", _SYNC),
    Finding.CHANGED: ("changed", "Changed and not read again yet, so left out", _SYNC),
    Finding.GROWN: ("changing", "Its newest lines are not read yet", _SYNC),
    Finding.UNREACHABLE: (
        AlertKind.FOLDER_MISSING,
        "In a folder that cannot be seen, so possibly out of date",
        "Restore the folder, mount it or make it readable.",
    ),
}


class Findings(dict[str, Finding]):
    """By path. A file that is as the ledger has it is not listed."""

    @property
    def withheld(self) -> list[str]:
        return [path for path, finding in self.items() if finding in _WITHHELD]

    def withholds(self, path: str) -> bool:
        return self.get(path) in _WITHHELD

    def amend(self, cards: Iterable[Card]) -> list[Card]:
        """The cards as they will be once the watcher has seen the same, and before it has read anything."""
        return [self._amended(card) for card in cards if self.get(card.path) not in GONE]

    def _amended(self, card: Card) -> Card:
        if (finding := self.get(card.path)) == Finding.CHANGED:
            return card.unread()
        return card._replace(stale=1) if finding == Finding.GROWN else card

    def added_to(self, gaps: list[Gap], scopes: Scopes, *, facts: bool = False) -> list[Gap]:
        """The ledger's warnings, and one for each finding whose files they do not name. Each code comes once."""
        named = {path for gap in gaps if gap.code != AlertKind.FOLDER_MISSING for path in gap.paths}
        codes, added = {gap.code for gap in gaps}, []
        shown = [
            path for path in self if within(path, scopes) and is_fact(path) == facts and path not in named
        ]
        for finding, (code, message, remedy) in _WARNINGS.items():
            paths = sorted(path for path in shown if self[path] == finding)
            if paths and code not in codes:
                text, absent = f"{message}: {listed(paths, len(paths))}.", len(paths) * (finding in _WITHHELD)
                added.append(Gap(code, text, remedy, len(paths), tuple(paths[:5]), absent))
        return gaps + added
