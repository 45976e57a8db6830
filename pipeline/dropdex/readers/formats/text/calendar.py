"""Reads the events and tasks of an iCalendar file (RFC 5545). Times are given in the zone that the file names.

The icalendar library is not used: it keeps the time zones that one file defines, and applies them to later files.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.readers.decoding import open_text
from dropdex.readers.document import COPY_AGAIN, ParsedFile, Source, check_rows
from dropdex.readers.items import Heading, Item, Line, Paragraph, Section
from dropdex.text.cleaning import squeeze

_ENTRIES = ("VEVENT", "VTODO", "VJOURNAL")
_FOLD = re.compile(r"\r?\n[ \t]")
_FOLD_IN_CHARACTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")
_PROPERTY = re.compile(r'^([\w-]++)((?:[^":\n]++|"[^"\n]*+")*+):(.*)', re.M)
_PARAMETER = re.compile(r';([\w-]++)=("[^"]*+"|[^;]*+)')
_ESCAPE = re.compile(r"\\([\\;,nN])")
_MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(?:\d\d)?(Z?))?")
_DURATION = re.compile(r"(?<!\d)(\d++)([WDHMS])")
_UNITS = {"W": "week", "D": "day", "H": "hour", "M": "minute", "S": "second"}
_PERIODS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAYS = {day[:2].upper(): day for day in _DAYS}
_ORDINALS = {"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth", "-1": "last"}
_CUT_SHORT = Problem("corrupt", "has a calendar that is cut short, so an event may be missing.", COPY_AGAIN)


class _Property(NamedTuple):
    value: str
    parameters: dict[str, str]


_Entry = dict[str, list[_Property]]


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    if _FOLD_IN_CHARACTER.search(source.data):
        source = replace(source, data=rejoined(source.data))
    return events(open_text(source, document).read(), source, document)


def rejoined(data: bytes) -> bytes:
    """Lines are folded by their length in bytes, so a fold may part the bytes of a character."""
    return _FOLD_IN_CHARACTER.sub(b"", data)


def events(text: str, source: Source, document: ParsedFile, described: bool = True) -> Iterator[Item]:
    for count, entry in enumerate(_entries(text, document), 1):
        check_rows(count, source.reading)
        summary = _text(entry, "SUMMARY")
        yield Heading(1, summary) if summary.strip() else Section(1, "")
        yield from (Line(f"{label}: {squeeze(value)}") for label, value in _facts(entry).items() if value)
        for name in ("DESCRIPTION", "COMMENT") if described else ("COMMENT",):
            yield from map(Paragraph, _text(entry, name).split("\n"))


def _entries(text: str, document: ParsedFile) -> Iterator[_Entry]:
    open_parts: list[_Entry] = []  # An alarm inside an event has properties of the same names.
    for found in _PROPERTY.finditer(_FOLD.sub("", text)):
        name, value = found[1].upper(), found[3].strip()
        if name == "BEGIN":
            open_parts.append({})
        elif name == "END" and open_parts:
            entry = open_parts.pop()
            if value.upper() in _ENTRIES:
                if open_parts and _text(open_parts[0], "METHOD").upper() == "CANCEL":
                    entry["STATUS"] = [_Property("CANCELLED", {})]
                yield entry
        elif open_parts:
            parameters = {key.upper(): each.strip('"') for key, each in _PARAMETER.findall(found[2])}
            open_parts[-1].setdefault(name, []).append(_Property(value, parameters))
    if open_parts[1:]:
        document.warn(_CUT_SHORT)


def _facts(entry: _Entry) -> dict[str, str]:
    status = _text(entry, "STATUS").lower().replace("-", " ")
    return {
        "Status": "" if status == "confirmed" else status,
        "Start": _moments(entry, "DTSTART"),
        "End": _end(entry),
        "Duration": " ".join(
            _counted(count, _UNITS[unit])
            for count, unit in _DURATION.findall(_text(entry, "DURATION"))
            if count.strip("0")
        ),
        "Due": _moments(entry, "DUE"),
        "Repeats": "; ".join(_recurrence(rule.value) for rule in entry.get("RRULE", ())),
        "Also on": _moments(entry, "RDATE"),
        "Except on": _moments(entry, "EXDATE"),
        "Replaces the occurrence of": _moments(entry, "RECURRENCE-ID"),
        "Location": _text(entry, "LOCATION"),
        "Organiser": _people(entry, "ORGANIZER"),
        "Attendees": _people(entry, "ATTENDEE"),
        "Link": _text(entry, "URL") or _text(entry, "CONFERENCE"),
    }


def _text(entry: _Entry, name: str) -> str:
    text = "\n".join(each.value for each in entry.get(name, ()))
    return _ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], text)


def _moments(entry: _Entry, name: str) -> str:
    return ", ".join(_moment(each.value, each.parameters.get("TZID", "")) for each in entry.get(name, ()))


def _moment(value: str, zone: str = "") -> str:
    def written(found: re.Match[str]) -> str:
        year, month, day, hour, minute, utc = found.groups()
        time = f" {hour}:{minute} {'UTC' if utc else zone}".rstrip() if hour else ""
        return f"{year}-{month}-{day}{time}"

    return _MOMENT.sub(written, value.replace(",", ", ").replace("/", " to "))


def _end(entry: _Entry) -> str:
    """An event of whole days is stored as ending on the day after its last."""
    end = _moments(entry, "DTEND")
    with suppress(ValueError, OverflowError):
        return max(str(date.fromisoformat(end) - timedelta(days=1)), _moments(entry, "DTSTART"))
    return end


def _people(entry: _Entry, name: str) -> str:
    people = []
    for value, parameters in entry.get(name, ()):
        shown, address = parameters.get("CN", ""), re.sub(r"(?i)^mailto:", "", value)
        person = f"{shown} <{address}>" if shown not in ("", address) and "@" in address else shown or address
        answer = parameters.get("PARTSTAT", "").lower()
        people.append(f"{person} ({answer})" if answer in ("accepted", "declined", "tentative") else person)
    return ", ".join(people)


def _recurrence(rule: str) -> str:
    """As in "every 2 weeks, on Monday, 10 times". Rare parts of a rule stay as typed."""
    parts = dict(part.partition("=")[::2] for part in rule.upper().split(";") if part)
    if not (period := _PERIODS.get(parts.pop("FREQ", ""))):
        return rule
    interval = parts.pop("INTERVAL", "1")
    words = [f"every {period if interval == '1' else _counted(interval, period)}"]
    parts.pop("WKST", None)
    for key, value in parts.items():
        if key == "BYDAY":
            words.append(f"on {' and '.join(map(_weekday, value.split(',')))}")
        elif key == "BYMONTHDAY" and "-" not in value:
            words.append(f"on day {value} of the month")
        elif key == "BYMONTH":
            words.append(f"in month {value}")
        elif key == "BYSETPOS" and value in _ORDINALS:
            words.append(f"only the {_ORDINALS[value]} in the {period}")
        elif key == "COUNT":
            words.append(_counted(value, "time"))
        else:
            words.append(f"until {_moment(value)}" if key == "UNTIL" else f"{key}={value}")
    return ", ".join(words)


def _weekday(value: str) -> str:
    place, day = value[:-2].removeprefix("+"), _WEEKDAYS.get(value[-2:], value[-2:])
    if not place:
        return day
    return f"the {_ORDINALS[place]} {day}" if place in _ORDINALS else value


def _counted(count: str, noun: str) -> str:
    return f"{count} {noun}{'' if count == '1' else 's'}"
