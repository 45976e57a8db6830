"""Flattens a decoded record into rows. Each record nested in it gets a row that names its parent."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from dropdex.readers.document import ParsedFile, Source, check_nesting
from dropdex.readers.formats.data.json import strings
from dropdex.readers.items import Field
from dropdex.text.cells import kind
from dropdex.text.cleaning import squeeze

COLUMN_KEYS = re.compile(
    r"col(?:umn)?(?:s|_?names|_?headers)|headers?|headings|labels|fields?(?:_?names)?|keys|schema|meta", re.I
)
# Other arrays of arrays, such as coordinates, may be as wide as the list of columns by chance.
ROW_KEYS = re.compile(r"(?:data|rows?|rowset|values|records|results?|items|entries|body|table|array)$", re.I)
_NAME_KEYS = ("name", "fieldName", "field", "title", "label", "text", "id", "key")
_ID_KEY = re.compile(
    r"(?i:(?:^|[._ -])(?:id|key|sku|code|number|no|ref|name|title|subject))$|[a-z](?:Id|Name|No)$"
)
_CODE = re.compile(r"[A-Z]+[-_/]?\d[\w/-]*")
_VALUES = ("figure", "year", "date", "period", "numeral")
_MAX_IDENTITY_FIELDS = 2
_MAX_IDENTITY_LENGTH = 80
_MIN_KEYED_RECORDS = 3


Fields = list[Field]


class Flattener:
    """Objects are tuples of (key, value), and numbers are strings, as the parser decodes them."""

    def __init__(self, source: Source, document: ParsedFile) -> None:
        self._source, self._document = source, document

    def scalar(self, value: Any, name: str) -> Fields:
        if not isinstance(value, str):
            return [] if value is None else [Field(name, json.dumps(value))]
        text, links = strings.read(value, self._source, self._document)
        return [Field(name, text, links)] if text else []

    def rows(self, value: Any, name: str, depth: int) -> list[Fields]:
        nested: list[Fields] = []
        own = self._fields(value, name, depth, nested)
        if not nested:
            return [own] if own else []
        label = identity(own)
        return [own] * (own != label) + [label + row for row in nested]

    def _fields(self, value: Any, name: str, depth: int, nested: list[Fields]) -> Fields:
        """The value's own fields. The rows of the records in it are added to `nested`."""
        if not isinstance(value, tuple | list):
            return self.scalar(value, name)
        check_nesting(depth + 1, self._source.reading)
        if isinstance(value, tuple) and name and _is_keyed(value):
            value = [(("", key), *record) for key, record in value]
        if isinstance(value, tuple):
            pairs = _with_named_rows(value)
            return [f for key, item in pairs for f in self._fields(item, join(name, key), depth + 1, nested)]
        if not any(isinstance(item, tuple | list) for item in value):
            return listed(name, [field for item in value for field in self.scalar(list_item(item), name)])
        if len(value) == 1 or not any(isinstance(item, tuple) for item in value):
            return [
                field for item in value for field in self._fields(list_item(item), name, depth + 1, nested)
            ]
        nested += (row for item in value for row in self.rows(item, name, depth + 1))
        return []


def identity(fields: Fields, guess: bool = True) -> Fields:
    """The short fields that name a record. If `guess`, its first fields stand in for missing ids."""
    short = [field for field in fields if len(field.name + field.text) <= _MAX_IDENTITY_LENGTH]
    named = [field for field in short if _ID_KEY.search(field.name) or _CODE.fullmatch(field.text)]
    named.sort(key=lambda field: field.name.count("."))  # Its own id comes before that of an object in it.
    chosen = list(dict.fromkeys(named + short if guess else named))[:_MAX_IDENTITY_FIELDS]
    return [field for field in dict.fromkeys(short) if field in chosen]


def listed(name: str, items: Fields) -> Fields:
    links = tuple(link for item in items for link in item.links)
    return [Field(name, ", ".join(item.text for item in items), links)] if items else []


def column_names(value: Any) -> list[str]:
    """The names in a list of columns, each of which is a string or an object that describes it."""
    if isinstance(value, tuple):  # As in {"schema": {"fields": [...]}}.
        lists = (column_names(item) for key, item in value if COLUMN_KEYS.fullmatch(key))
        return next(filter(None, lists), [])
    if not isinstance(value, list):
        return []
    names = [
        next(filter(None, map(dict(item).get, _NAME_KEYS)), None) if isinstance(item, tuple) else item
        for item in value
    ]
    return names if all(isinstance(name, str) for name in names) else []  # type: ignore[return-value]


def is_header(first: Any, second: Any) -> bool:
    """Whether an array's first item names the columns of the next: it has only words, above some number."""
    if not (isinstance(first, list) and isinstance(second, list) and len(first) >= len(second) > 1):
        return False
    words = all(isinstance(cell, str) and cell and kind(cell) not in _VALUES for cell in first)
    numbers = any(isinstance(cell, str) and kind(cell) in _VALUES for cell in second)
    return words and numbers and len(set(first)) == len(first)


def named(row: Any, columns: Sequence[str], ragged: bool = False) -> Any:
    """An array of values as an object, if it has one value for each column."""
    fits = isinstance(row, list) and (len(row) == len(columns) or (ragged and len(row) < len(columns)))
    return tuple(zip(columns, row, strict=False)) if fits and columns else row


def list_item(value: Any) -> Any:
    """Keep null in a list, so that later values keep their positions."""
    return "null" if value is None else value


def join(name: str, key: str) -> str:
    return f"{name[-300:]}.{squeeze(key)}" if name and key else name or squeeze(key)


def _with_named_rows(pairs: tuple[tuple[str, Any], ...]) -> Iterator[tuple[str, Any]]:
    columns: list[str] | None = None
    for key, value in pairs:
        if isinstance(value, list) and value and isinstance(value[0], list) and ROW_KEYS.search(key):
            if columns is None:
                columns = column_names(pairs)
            value = [named(row, columns) for row in value]
        yield key, value


def _is_keyed(pairs: tuple[tuple[str, Any], ...]) -> bool:
    """Whether an object is a collection of like records, each under its own key."""
    if len(pairs) < _MIN_KEYED_RECORDS or not all(isinstance(item, tuple) and item for _, item in pairs):
        return False
    return len({frozenset(key for key, _ in item) for _, item in pairs}) == 1
