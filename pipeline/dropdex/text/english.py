"""How common a word is in English, by the word list of pyspellchecker."""

import gzip
import re
from functools import cache, lru_cache
from importlib.resources import files


@lru_cache(maxsize=1 << 14)
def frequency(word: str) -> int:
    """The count of a lower-case word in the list, which is at least 50, or else 0. The list has some names."""
    entry = f'"{word}":'.encode(errors="replace")
    at = _entries().find(entry)
    return int(re.findall(rb"\d+", _entries()[at + len(entry) : at + len(entry) + 20])[0]) if at >= 0 else 0


@cache
def _entries() -> bytes:
    """The list as JSON text. Parsing it would take 0.4 s and 20 MB."""
    return gzip.decompress((files("spellchecker") / "resources" / "en.json.gz").read_bytes())
