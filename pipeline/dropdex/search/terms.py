"""Text as keywords."""

import re

_WORD = re.compile(r"[^\W_]+")


def terms(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
