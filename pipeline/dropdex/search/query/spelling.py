"""Finds the nearest spelling of a word that is in no file."""

import re
from collections.abc import Iterator

from dropdex.search.query.lexicon import Lexicon
from dropdex.text import english
from dropdex.text.terms import normal, stem

_WORD = re.compile(r"(?<![\w@/.-])[^\W\d_]{5,30}(?![\w@/-])")  # A shorter word has too many neighbours.
LONG_WORD = 8  # In letters. A word of this length may have two slips, as "acomodation" has.
_MAX_WORDS = 3  # Each takes over a thousand lookups.
_MAX_CHARACTERS = 1_000
_UNSPACED = "\u0e00"  # From Thai on, scripts have no spaces between words.


def respellings(query: str, lexicon: Lexicon) -> dict[str, str]:
    """The query's words that no file has and that are not English, each with its nearest spelling in a file."""
    typed = dict.fromkeys(_WORD.findall(query[:_MAX_CHARACTERS]))
    unknown = [w for w in typed if w < _UNSPACED and not lexicon.has(w) and not english.frequency(normal(w))]
    found = {word: next(_nearest(word, lexicon), None) for word in unknown[:_MAX_WORDS]}
    return {word: other for word, other in found.items() if other}


def _nearest(typed: str, lexicon: Lexicon) -> Iterator[str]:
    word = normal(typed)
    # The letters of an alphabet lie together in Unicode, in blocks of 32.
    blocks = sorted({ord(letter) & ~31 for letter in word})
    alphabet = "".join(filter(str.islower, (chr(block + n) for block in blocks for n in range(32))))
    # In a short word, another first letter makes another word: "Leute" is no slip for "heute".
    starts = alphabet + word if len(word) >= LONG_WORD else word[:2]
    twice = (second for first in _slips(word, "") for second in _slips(first, ""))
    for spellings in (_slips(word, alphabet), twice if len(word) >= LONG_WORD else ()):
        stems = {spelling: stem(spelling) for spelling in spellings if spelling[0] in starts}
        held = lexicon.samples(sorted({*stems.values()}))
        near = [spelling for spelling, term in stems.items() if held.get(term)]
        for spelling in sorted(near, key=lambda each: (-len(held[stems[each]]), -english.frequency(each))):
            # A shared stem is not enough for a name: "Globex" is no slip for "globes" because a file has "globe".
            if found := re.search(rf"\b{re.escape(spelling)}\b", "\n".join(held[stems[spelling]]), re.I):
                yield spelling if typed.islower() else found[0]
            elif typed.islower() and english.frequency(spelling):
                yield spelling


def _slips(word: str, alphabet: str) -> Iterator[str]:
    """The word with a letter dropped, doubled or swapped with the next, or with one of the alphabet put in."""
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield from (head + tail[1:], head + tail[:1] + tail, head + tail[1:2] + tail[:1] + tail[2:])
        yield from (head + letter + rest for letter in alphabet for rest in (tail, tail[1:]))
