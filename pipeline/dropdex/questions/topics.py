"""Groups questions into topics, by the vectors that their searches made. It embeds nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from dropdex.questions.journal import Asked

# The closeness from which a question joins a topic. 81% of StackFAQ's paraphrases reach it, and 89% of the pairs
# that reach it are paraphrases. "How long is parental leave?" and "How long is bereavement leave?" have 0.59.
_SAME_TOPIC = 0.6
_BATCH = 500
_COMPARED = 3_000  # Topics: the most asked, and then the newest. So the time grows linearly.

Group = list[Asked]


def grouped(questions: Iterable[Asked], is_missed: Callable[[Asked], bool]) -> list[Group]:
    """Each topic's questions, the oldest first."""
    wordings: dict[str, Group] = defaultdict(list)
    for asked in questions:
        wordings[wording(asked)].append(asked)
    # Each is compared with a topic's first wording alone, so that no chain of small steps joins two subjects.
    ordered = sorted(wordings.values(), key=lambda same: (not any(map(is_missed, same)), -len(same)))
    topics: list[Group] = []
    comparable: dict[object, list[tuple[Asked, Group]]] = defaultdict(list)
    for same in ordered:
        if last := next((asked for asked in reversed(same) if asked.vector), None):
            # "Globex's terms" is close to "Acme's terms", and is another question if no file has Globex.
            names = max(asked.names for asked in same)
            comparable[last.embedder, len(last.vector), names].append((last, same))
        else:
            topics.append(same)
    topics += (topic for each in comparable.values() for topic in _by_meaning(each))
    return [sorted(topic, key=lambda asked: asked.at) for topic in topics]


def wording(asked: Asked) -> str:
    return " ".join(re.findall(r"[^\s?!.,;:\"'？。]+", asked.text.casefold()))


def _by_meaning(wordings: list[tuple[Asked, Group]]) -> list[Group]:
    data = b"".join(asked.vector for asked, _ in wordings)
    vectors = np.frombuffer(data, "i1").reshape(len(wordings), -1).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    least = _SAME_TOPIC + (1 - _SAME_TOPIC) * wordings[0][0].baseline
    topics: dict[int, Group] = {}
    firsts: list[int] = []
    for start in range(0, len(wordings), _BATCH):
        firsts = sorted(firsts, key=lambda first: (-len(topics[first]), -first))[:_COMPARED]
        batch = range(start, min(start + _BATCH, len(wordings)))
        columns = [*firsts, *batch]
        is_first = np.arange(len(columns)) < len(firsts)
        for at, cosines in zip(batch, vectors[start : batch.stop] @ vectors[columns].T, strict=True):
            best = int((cosines * is_first).argmax())
            if is_first[best] and cosines[best] >= least:
                topics[columns[best]] += wordings[at][1]
            else:
                topics[at], is_first[at - batch.stop] = [*wordings[at][1]], True
                firsts.append(at)
    return [*topics.values()]
