"""Gives each link of a text to the part of that text in which it begins."""

from collections.abc import Iterable, Iterator, Sequence

from dropdex.model.content.blocks import Link


def with_links(
    text: str, parts: Iterable[tuple[str, str]], links: Sequence[Link]
) -> Iterator[tuple[str, str, tuple[Link, ...]]]:
    """`parts` are the (gap, part) pairs that make up the text. The links are in reading order."""
    if not links:
        yield from ((gap, part, ()) for gap, part in parts)
        return
    waiting: list[tuple[int, Link]] = []
    start = 0
    for link in links:  # One whose text is not there, such as an image, stays with the link before it.
        found = text.find(link.text, start + bool(waiting))
        start = found if found >= 0 and link.text else start
        waiting.append((start, link))
    waiting.reverse()
    end = 0
    for gap, part in parts:
        end = max(end, text.find(part, end)) + len(part)
        inside = []
        while waiting and waiting[-1][0] < end:
            inside.append(waiting.pop()[1])
        yield gap, part, tuple(inside)
