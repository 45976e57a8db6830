"""Guesses a legacy encoding. chardet ranks the candidates; spelling and prevalence settle short files."""

import re
import unicodedata
from collections import Counter

import chardet

# How much likelier each is than the others, before any byte is seen.
_PRIORS = {
    "cp1252": 1.4,
    **dict.fromkeys(("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"), 1.0),
    **dict.fromkeys(("cp932", "gb18030", "big5hkscs", "cp949", "euc_jis_2004"), 1.0),
    **dict.fromkeys(
        ("cp1257", "cp1258", "koi8-r", "koi8-u", "cp866", "mac-roman", "cp850", "iso8859-2"), 0.7
    ),
    **dict.fromkeys(("cp437", "cp852", "mac-cyrillic", "iso8859-15"), 0.5),
    **dict.fromkeys(("iso8859-5", "iso8859-6", "iso8859-7", "iso8859-8", "iso8859-13"), 0.5),
}
_SAMPLE = 1 << 15
_HIGH = re.compile(rb"[\x80-\xff]")
_WORD = re.compile(r"[A-Za-z]*+[^\x00-\x7f][A-Za-z\x80-\U0010ffff]*")
_WITHIN_WORDS = "’‘´–—…·\xa0\xad°×"
_LATIN_RUN = re.compile("[\xc0-\u024f]{4}")
_SELDOM_TYPED = re.compile("[\ufffd\u2500-\u259f¤¦¨¯¸ˇ˘˛˝˙ƒˆ˜◊∂∏∫⁄¬]|[A-Za-z][‚„]")
_CLOSE = 0.75


def telling_lines(data: bytes) -> bytes:
    """The lines that are not plain ASCII, however far down the first one is."""
    lines, size, position = [], 0, 0
    while size < _SAMPLE and (found := _HIGH.search(data, position)):
        near = max(position, found.start() - 200)
        start = max(near, data.rfind(b"\n", near, found.start()) + 1)
        position = data.find(b"\n", found.start(), found.start() + _SAMPLE) + 1 or found.start() + _SAMPLE
        lines.append(data[start:position])
        size += position - start
    return b"".join(lines)


def guess(sample: bytes) -> tuple[str, bool]:
    """The likeliest encoding, and whether it is in doubt."""
    results = chardet.detect_all(sample, ignore_threshold=True, compat_names=False, include_encodings=_PRIORS)
    confidences = {"cp1252": 0.0} | {
        r["encoding"]: r["confidence"] for r in results if r["encoding"] in _PRIORS
    }
    # Lets prevalence decide where the detector has next to nothing to go on.
    floor = 0.1 / max(len(set(_HIGH.findall(sample))), 1) ** 2
    readings: dict[str, tuple[float, float, str]] = {}
    for name, confidence in confidences.items():
        assert name is not None
        name = "cp950" if name == "big5hkscs" and "\ufffd" not in sample.decode("cp950", "replace") else name
        text = sample.decode(name, "replace")
        odd = _oddness(text)
        score = (confidence + floor) * _PRIORS.get(name, 1.0) * 0.01**odd
        readings[text] = max(readings.get(text, (0.0, 0.0, "")), (score, odd, name))
    (score, odd, name), *rivals = sorted(readings.values(), reverse=True)
    return name, odd > 0.2 or (bool(rivals) and rivals[0][0] > _CLOSE * score)


def _oddness(text: str) -> float:
    """The share of words with a character past ASCII that no language would spell so."""
    words = Counter(_WORD.findall(text)[:400])
    return sum(map(_odd, words)) / max(len(words), 1)


def _odd(word: str) -> bool:
    kinds = [unicodedata.category(character) for character in word]
    if _SELDOM_TYPED.search(word) or {"Cc", "Co", "Cn"} & set(kinds):
        return True
    if _LATIN_RUN.search(word) or kinds[0] == "Mn":
        return True
    for index in range(1, len(word)):
        pair, (before, after) = word[index - 1 : index + 1], kinds[index - 1 : index + 1]
        if pair.isascii():
            continue
        if before == "Ll" and after == "Lu":
            return True
        if pair.isalpha() and min(pair) <= "z" and "\u0370" <= max(pair) < "\u1e00":
            return True  # Two alphabets in one word.
        inside = before[0] == "L" and word[index + 1 : index + 2].isalpha()
        if inside and after[0] in "SPN" and word[index] < "\u3000" and word[index] not in _WITHIN_WORDS:
            return True
        if inside and word[index] >= "\u3000" and word[index - 1].isascii() and word[index + 1].isascii():
            return True  # An accent and the letter after it, taken for one ideograph.
    return False
