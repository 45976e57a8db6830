"""Which questions a view may see, and which belong to a scope."""

from functools import cache, partial
from pathlib import Path

from dropdex.folder import renames
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, exactly, overlaps, within
from dropdex.questions.journal import Asked


class Visibility:
    def __init__(self, state: Path, scopes: Scopes, filter: Filter) -> None:
        self._scopes, self._filter = scopes, filter
        self._renamed = cache(partial(renames.followed, state))
        self._covers = cache(self._is_inside)

    def shows(self, asked: Asked) -> bool:
        """Whether every file that the search could have found is in the view."""
        return self._covers(asked.scopes, asked.filter)

    def touches(self, asked: Asked) -> bool:
        """Whether one of the question's scopes is inside the view's, whatever others it had."""
        return self._scopes is None or any(within(s, self._scopes) for s in self._today(asked.scopes or ()))

    def _today(self, scopes: tuple[str, ...]) -> tuple[str, ...]:
        return exactly([*scopes, *self._renamed(scopes)])

    def _is_inside(self, scopes: Scopes, own: Filter) -> bool:
        view = self._filter
        if self._scopes is not None and not (scopes and all(within(s, self._scopes) for s in scopes)):
            return False
        reach, left_out = scopes and self._today(scopes), self._today(own.exclude)
        if any(overlaps(scope, reach) and not within(scope, left_out) for scope in self._today(view.exclude)):
            return False
        if view.view_since and not (own.view_since and own.view_since >= view.view_since):
            return False
        return all(
            any(key == own_key and {*own_values} <= {*values} for own_key, own_values in own.view_where)
            for key, values in view.view_where
        )
