"""Removes the instructions that a model writes around a question, such as "Find detailed information on".

They say nothing about the subject, but would count as keywords and would change the query's vector.
"""

import re
from itertools import takewhile

from dropdex.chunking.boundaries import sentences


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Verbs that are an instruction wherever they begin a sentence.
_CLEAR_VERBS = _set("describe determine explain identify locate retrieve summarise summarize")
# Verbs that may also begin a subject, as in "search warrant" or "list price".
_VERBS = _CLEAR_VERBS | _set(
    """answer assume base calculate check cite clarify collect compile consult detail ensure extract fetch find
    format gather give include keep list look looking make obtain outline present provide quote refer research
    respond return review round search searching seeking show state tell use using write"""
)
_SOURCES = _set("base context database docs documentation documents files passages sources")
_ABOUT_THE_SEARCH = _SOURCES | _set(
    """according accurate accurately additional answer answering answers applicable available based brief
    briefly bullet carefully citation citations citing clear clearly complete comprehensive concise concisely
    content criteria decimal depth described detailed details document evidence exact expected explanation facts
    final following full given guidance help in-depth including info information instructions internal key
    knowledge mentioned need needed official outlined output overview paragraph passage pertinent places points
    possible precise provided query question questions references relevant response section sections sentence
    sentences short source specific specified stated step-by-step steps summary supporting sure text thorough
    up-to-date user user's want"""
)
_LINKS = _set(
    """a about all an and any as at by concerning for from in into of on or out pertaining regarding related
    relating that the this through to up with within"""
)
_POLITE = _set(
    "am be can could i i'd i'm is it kindly know like me must only please should us would you your"
)
_FILLER = _VERBS | _ABOUT_THE_SEARCH | _LINKS | _POLITE
_SURE_SIGNS = _CLEAR_VERBS | _SOURCES | _set("details find info information know please query tell")
_FORM_OF_THE_ANSWER = re.compile(
    r"(please )?((answer|respond|reply) (in|with|as|using)"
    r"|(format|round|limit|keep) (your|the) (answer|response|output)"
    r"|(assume (that )?)?you are an?|this is the expected criteria|you must return)\b",
    re.IGNORECASE,
)
# These ask for a way of answering. What follows the first may still name the subject.
_ABOUT_THE_QUESTION = re.compile(
    r"\b(answer|address|approach|give a response to|respond to) the (following )?question( asked)?"
    r"( to the best of your \w+)?:?( by (using|relying on))?|^if\b.*\b(say so|state that)\b.*",
    re.IGNORECASE,
)
_BEFORE_SOURCE = _set("according as based from in using within")
_WORD = re.compile(r"\w+(?:['’-]\w+)*")
_MAX_CHARACTERS = 4_000  # A longer query is a document, not a question.


def without_instructions(query: str) -> str:
    """The query with only its subject left. If nothing would be left, the whole query."""
    if len(query) > _MAX_CHARACTERS:
        return query
    found = [sentence for line in query.splitlines() for _, sentence in sentences(line.strip())]
    asked = (
        _ABOUT_THE_QUESTION.sub("", sentence).strip() for sentence in found if not _only_instructs(sentence)
    )
    kept = [_without_end(_without_start(sentence)) for sentence in asked if sentence]
    return query if kept == found or not any(map(_WORD.search, kept)) else " ".join(kept)


def _words(text: str) -> tuple[list[re.Match[str]], list[str]]:
    matches = list(_WORD.finditer(text))
    return matches, [match[0].lower().replace("’", "'") for match in matches]


def _only_instructs(sentence: str) -> bool:
    """Whether the sentence is about the answer and not its subject, as is "Cite your sources."."""
    words = _words(sentence)[1]
    if "?" in sentence or not words or not (words[0] in _VERBS | _POLITE or "answer" in words):
        return False
    return _FILLER.issuperset(words) or bool(_FORM_OF_THE_ANSWER.match(sentence))


def _without_start(sentence: str) -> str:
    matches, words = _words(sentence)
    start = list(takewhile(_FILLER.__contains__, words[:-1]))
    # The instruction ends at a linking word or at punctuation. In "Find the information security policy",
    # "information" belongs to the subject.
    ends = [
        count
        for count, word in enumerate(start, 1)
        if word in _LINKS
        or word in _CLEAR_VERBS
        or word == "me"
        or sentence[matches[count - 1].end()] in ",:"
    ]
    instruction = start[: max(ends, default=0)]
    commands = bool(instruction) and words[0] in _VERBS and words[1] != "of"
    if commands or not _SURE_SIGNS.isdisjoint(instruction):
        return sentence[matches[len(instruction)].start() :]
    return sentence


def _without_end(sentence: str) -> str:
    """Remove an ending such as "in the knowledge base" or "and cite your sources"."""
    matches, words = _words(sentence)
    end = len(list(takewhile(_FILLER.__contains__, reversed(words[1:]))))
    for at in range(len(words) - end, len(words) - 2):
        source = words[at] in _BEFORE_SOURCE and not _SOURCES.isdisjoint(words[at:])
        new_sentence = words[at] in _VERBS and matches[at][0].istitle() and not matches[at + 1][0].istitle()
        if source or new_sentence or (words[at] == "and" and words[at + 1] in _VERBS):
            return sentence[: matches[at].start()].rstrip(" ,")
    return sentence
