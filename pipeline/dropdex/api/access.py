"""What a view may read and write."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date

from dropdex.errors import UsageError
from dropdex.model.paths.filters import NO_FILTER, UNKNOWN_VIEW_KEY, Filter, Where
from dropdex.model.paths.scopes import Scopes, narrow, overlaps, unknown_exclude, within
from dropdex.model.results.reports import Gap


@dataclass(frozen=True)
class Access:
    scopes: Scopes = None
    writes: Scopes = None  # None: anywhere. (): nowhere.
    filter: Filter = NO_FILTER
    originals: bool = True  # It may download files, which hold what the index leaves out.
    opened_here: bool = field(default=False, compare=False)  # By `connect`, not for a token or an MCP client.

    @property
    def read_only(self) -> bool:
        return self.writes == ()

    @property
    def sees_everything(self) -> bool:
        return self.scopes is None and not self.filter.hides

    @property
    def manages_project(self) -> bool:
        return self.sees_everything and self.writes is None

    def can_read(self, path: str) -> bool:
        return within(path, self.scopes) and not within(path, self.filter.exclude)

    def can_write_any(self, paths: Iterable[str]) -> bool:
        anywhere = self.writes is None and not self.filter.hides
        return anywhere or any(within(path, self.writes) for path in paths)

    def write_scopes(self, scope: str | Iterable[str] | None = None) -> Scopes:
        """The scopes, or else all that may be written. Raises an error for one that may not."""
        if self.read_only:
            raise UsageError("read_only", "This view may not write.", "Give it a `write` scope.")
        return narrow(self.writes, scope)

    def filter_with(
        self, exclude: str | Iterable[str] | None, where: Where | None, since: date | str | None
    ) -> Filter:
        filter = self.filter.narrowed(exclude=exclude, where=where, since=since)
        # The backend would tell whether a scope exists. To a token, one that it may not read does not.
        for scope in () if self.opened_here or exclude is None else filter.exclude:
            if scope not in self.filter.exclude and not overlaps(scope, self.scopes):
                raise unknown_exclude(scope)
        return filter

    def shown(self, gaps: list[Gap], asked: object = None) -> list[Gap]:
        """The warnings as this view may see them. `asked` is the scopes that the call chose, if it did."""
        # For a chosen scope, a warning about the view's keys would show whether it hides files.
        kept = (gap for gap in gaps if asked is None or gap.code != UNKNOWN_VIEW_KEY)
        return [self._suggesting(gap) if gap.nearest else gap for gap in kept]

    def _suggesting(self, gap: Gap) -> Gap:
        """Keep the nearest scopes that may be shown. They go in the remedy, since a model reads the message."""
        nearest = tuple(filter(self._may_suggest, gap.nearest))
        question = f"Did you mean {', '.join(nearest)}? " if nearest else ""
        remedy = gap.remedy.removeprefix(f"Did you mean {', '.join(gap.nearest)}? ")  # A server added it.
        return replace(gap, nearest=nearest, remedy=question + remedy)

    def _may_suggest(self, scope: str) -> bool:
        """Outside the view, a deeper folder's name may be that of another customer, so it is never shown."""
        if self.can_read(scope):
            return True
        other_case = scope.casefold() in map(str.casefold, self.scopes or ())
        return self.opened_here and ("/" not in scope or other_case)
