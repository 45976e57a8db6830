"""Renders the HTML templates. Their filters escape file names and text."""

import base64
import hashlib
import re
import time
from datetime import datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from dropdex.model.results import questions, report_text
from dropdex.model.results.reports import Status, to_datetime
from dropdex.text.phrases import counted, duration
from dropdex.text.redaction import DIRECTION_MARKS, printable
from dropdex.version import __version__

_FOLDER = Path(__file__).parent / "templates"
_COMMAND = re.compile(r"`([^`]+)`")
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # The letters of the right-to-left scripts.
_RTL_WORDS = re.compile(rf"[{_RTL}](?:[{_RTL}\d _\u200c-]*[{_RTL}\d])?")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def content_policy(script: bool) -> str:
    """A Content-Security-Policy that allows only the page's own style and script, by their hashes."""
    policy = f"default-src 'none'; base-uri 'none'; img-src data:; style-src {_hash(_style())}"
    live = f"; script-src {_hash(_script())}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    return policy + live if script else policy


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        finalize=_escape_invisible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        commands=_commands,
        counted=counted,
        number="{:,.0f}".format,
        one_line=printable,
        ordered=_ordered,
        segments=_segments,
        duration=duration,
        prose=_prose,
        time=_time,
    )
    environment.globals.update(
        style=_style,
        script=_script,
        content_policy=content_policy,
        release=__version__,
        wording=report_text,
        asked=questions,
    )
    return environment


@cache
def _assets(pattern: str, *first: str) -> Markup:
    """The matching files, joined. They are inlined, because a browser would not send the token to fetch them."""
    found = {path.stem: path for path in sorted(_FOLDER.glob(pattern))}
    names = dict.fromkeys([*first, *found])
    return Markup("".join(found[name].read_text(encoding="utf-8") for name in names))


def _style() -> Markup:
    return _assets("styles/*.css", "core")


def _script() -> Markup:
    return _assets("scripts/*.js", "live", "core")


def _hash(asset: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset.encode()).digest()).decode()}'"


def _escape_invisible(value: object) -> object:
    """Escape the characters that could disguise a name, such as a right-to-left override."""
    return printable(value, keep="\n\t") if type(value) is str else value


def _commands(text: str) -> Markup:
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(_ordered(printable(text)))))


def _ordered(message: str) -> Markup:
    """Isolate right-to-left words, which would otherwise swap places across a slash or a comma."""
    return Markup(_RTL_WORDS.sub(r"<bdi>\g<0></bdi>", str(escape(printable(message, keep="\n\t")))))


def _segments(path: str) -> Markup:
    """Folders and the extension run from left to right, and each name in its own direction."""
    parts = re.split(r"(/|\.[A-Za-z0-9]+$)", path)
    return Markup("").join(
        Markup("<bdi>%s</bdi>") % part if _RTL_WORDS.search(part) else part for part in parts
    )


def _time(at: datetime) -> Markup:
    return Markup(f'<time datetime="{at:%FT%TZ}">{escape(report_text.local_time(at))}</time>')


def _prose(text: str) -> Markup:
    """In a paragraph of its own, direction marks can reorder nothing but their own text."""
    return escape(printable(text, keep=f"\n\t{DIRECTION_MARKS}"))


def render_html(status: Status) -> str:
    return render("report.html", status=status, now=to_datetime(time.time()))
