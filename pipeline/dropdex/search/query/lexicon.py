"""Says which words the searched files have. No other file changes an answer."""

from dataclasses import dataclass

from dropdex.ledger import Db
from dropdex.ledger.answers import live_records
from dropdex.ledger.pipeline import keywords
from dropdex.model.paths.scopes import Scopes, within
from dropdex.search.ranking.arrays import Ids
from dropdex.search.ranking.keywords import Keywords
from dropdex.text.terms import words


@dataclass(frozen=True)
class Lexicon:
    db: Db
    index_id: int
    scopes: Scopes
    members: Ids
    keywords: Keywords

    def has(self, text: str) -> bool:
        """Whether one chunk has the words, in any of their forms. "A-17" is also found as "A17" and as "A 17"."""
        terms = [max(word, key=lambda term: (term[-1] != "*", term.isascii())) for word in words(text)]
        forms = [terms] if text.replace(" ", "").isalpha() or len(terms) < 2 else [terms[:-1], terms[-1:]]
        return any(self.keywords.holding(self.db, self.index_id, form, self.members, 1) for form in forms)

    def commoner(self, word: str, other: str) -> bool:
        """Whether more chunks have the first word than the other."""
        found = self.keywords.matches(self.db, self.index_id, [(word,), (other,)], self.members)
        counts = {match.term: len(match.places) for match in found}
        return counts.get(word, 0) > counts.get(other, 0)

    def samples(self, terms: list[str]) -> dict[str, list[str]]:
        """For each of the terms that a file has, the text, heading and path of some chunks that have it."""
        found = {}
        for term in keywords.indexed(self.db, self.index_id, terms):
            ids = self.keywords.holding(self.db, self.index_id, [term], self.members)
            chunks = (
                each for each in live_records.live_chunks(self.db, ids) if within(each.path, self.scopes)
            )
            found[term] = [f"{each.text} {each.heading} {each.path.replace('_', ' ')}" for each in chunks]
        return found
