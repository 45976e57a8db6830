"""Carries through anydoc what it does not report: that text is hidden, raised or a comment, and where pictures are.

Before anydoc reads a file, such text is put between two of Unicode's non-characters, which no text holds.
A pair never reaches beyond its paragraph.
"""

import re
from collections.abc import Callable
from typing import Literal

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.runs import Look

Effect = LeftOut | Literal["raised", "picture"] | None

END = "\ufdef"
EFFECTS: dict[str, Effect] = {
    "\ufdd0": "raised",
    "\ufdd1": LeftOut.HIDDEN_TEXT,
    "\ufdd2": LeftOut.REDACTED,
    "\ufdd3": LeftOut.HIDDEN_SHAPE,
    "\ufdd4": LeftOut.UNUSED_HEADER,
    "\ufdd5": LeftOut.COMMENT,
    "\ufdd6": "picture",  # The text is its number.
    END: None,
}
STARTS = {effect: mark for mark, effect in EFFECTS.items()}
MARK = re.compile(f"([{''.join(EFFECTS)}])")


def marked(text: str, effect: Effect) -> str:
    return f"{STARTS[effect]}{text}{END}" if effect else text


def effect_of(look: Look, unseen: Callable[[Look], LeftOut | None]) -> Effect:
    return unseen(look) or ("raised" if look.raised else None)
