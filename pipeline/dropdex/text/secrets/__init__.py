"""Finds secrets in a text, and masks them: private keys, tokens, and passwords in URLs and settings.

A sentence that tells a password is knowledge, and is not a secret. Time is linear in the text's length.
"""

from collections.abc import Iterable

from dropdex.text.secrets import assignments, private_keys, tokens
from dropdex.text.secrets.spans import MARK, Scanner, Span

__all__ = ["CUE", "MARK", "Span", "find", "mask", "masked", "may_hold"]

CUE = f"{private_keys.CUE}|{tokens.CUE}|{assignments.CUE}"  # Some part of it occurs with every secret.
_CUES = Scanner(CUE)


def may_hold(text: str) -> bool:
    """A quick test. A line that ends in the name of a secret field counts too, as it may be a cell."""
    return _CUES.occurs(text)


def find(text: str, is_config: bool = False) -> list[Span]:
    """In order, and without overlaps. If `is_config`, every `Name: value` is a field, and none is prose."""
    if not may_hold(text):
        return []
    found: list[Span] = []
    for span in sorted([*private_keys.spans(text), *tokens.spans(text), *assignments.spans(text, is_config)]):
        if found and span.start <= found[-1].end:
            found[-1] = found[-1]._replace(end=max(span.end, found[-1].end))
        else:
            found.append(span)
    return found


def mask(text: str, is_config: bool = False) -> str:
    return masked(text, find(text, is_config))


def masked(text: str, spans: Iterable[Span]) -> str:
    kept, at = [], 0
    for span in spans:
        kept.append(text[at : span.start])
        at = span.end
    return MARK.join([*kept, text[at:]])
