"""Holds hidden text, comments and pictures until the paragraph or the table that they stand in has ended."""

import re

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.items import Item, Unseen
from dropdex.text.cleaning import squeeze

_WORD = re.compile(r"[^\W_]")  # Mails pad their hidden preview with blank characters.
# Conditional comments, processing instructions, and the marks that editors and frameworks leave.
_NOT_A_COMMENT = re.compile(r"\s*+(?:(?:<!)?\[(?:if|endif)|\?|(?:Start|End)Fragment|\W*+\w?\W*+$)")


class Held:
    def __init__(self) -> None:
        self.what = LeftOut.HIDDEN_TEXT  # What the open piece is.
        self.parts: list[str] = []  # Of the open piece.
        self.items: list[Item] = []

    def comment(self, text: str) -> None:
        if not _NOT_A_COMMENT.match(text):
            self.items.append(Unseen(LeftOut.COMMENT, squeeze(text)))

    def end_piece(self) -> None:
        if _WORD.search(text := "".join(self.parts)):
            self.items.append(Unseen(self.what, squeeze(text)))
        self.what, self.parts = LeftOut.HIDDEN_TEXT, []

    def take(self) -> list[Item]:
        if self.parts:
            self.end_piece()
        items, self.items = self.items, []
        return items
