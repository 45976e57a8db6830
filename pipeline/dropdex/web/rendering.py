"""The templates, and the filters that keep a file's name and text inert in them."""

import base64
import hashlib
import re
from datetime import datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from dropdex import __version__
from dropdex.redaction import counted, printable

_FOLDER = Path(__file__).parent / "templates"
_COMMAND = re.compile(r"`([^`]+)`")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def content_policy(script: bool) -> str:
    """Lets in the page's own style and script, by their hashes, and nothing else."""
    policy = f"default-src 'none'; base-uri 'none'; img-src data:; style-src {_hash('page.css')}"
    own = f"; script-src {_hash('page.js')}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    return policy + own if script else policy


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        commands=_commands,
        counted=counted,
        number="{:,.0f}".format,
        one_line=printable,
        span=_span,
        time=_time,
    )
    environment.globals.update(asset=_asset, content_policy=content_policy, release=__version__)
    return environment


@cache
def _asset(name: str) -> Markup:
    """Inlined, since a browser would send no token when it fetched a second file."""
    return Markup((_FOLDER / name).read_text(encoding="utf-8"))


def _hash(name: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Spell out the characters that could disguise a name, such as an override of writing direction."""
    return printable(value, keep="\n\t") if type(value) is str else value


def _commands(text: str) -> Markup:
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _time(at: datetime) -> Markup:
    return Markup(f'<time datetime="{at:%FT%TZ}">{at:%F %R} UTC</time>')


def _span(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{max(seconds, 1):.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"
