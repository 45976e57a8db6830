"""Reads EPUB books. Each chapter is a web page, which the HTML reader reads together with its style sheets."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from dropdex.errors import Problem
from dropdex.readers import metadata
from dropdex.readers.decoding import open_text
from dropdex.readers.document import COPY_AGAIN, ParsedFile, Source, corrupt, locked
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.text.html import inside
from dropdex.readers.formats.text.html.css import Styles
from dropdex.readers.formats.text.html.elements import root
from dropdex.readers.items import Heading, Item

_LACKS_CHAPTER = Problem("corrupt", "lacks one of its chapters.", COPY_AGAIN)
_LINK = re.compile(r"<link(\s[^<>]*+)>")
_OWN_RULES = re.compile(r"<(?:style|script)[\s>]")
_TITLE = re.compile(r"<title\b[^<>]*+>[^<]*+</title>")  # A book's pages do not show it.
_TAG = re.compile(r"<(/?)(body|nav)(?=[\s/>])([^<>]*+)>")
# XHTML may close any element at once, as in <a id="x"/>. HTML would leave it open.
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([\w:]++)([^<>]*+)(?<=/)>")
_SHEET = re.compile(
    r"""(?=.*?\brel\s*=\s*["']stylesheet)(?!.*?\bmedia\s*=\s*["'](?!all|screen)).*?\bhref\s*=\s*["']([^"']*)""",
    re.S,
)


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    package = Package(source)
    if (entry := package.root("META-INF/container.xml").find(".//{*}rootfile")) is None:
        raise corrupt("is an EPUB book that lacks its list of chapters")
    book = package.root(index := entry.get("full-path", ""))
    document.properties = metadata.saved(title := book.findtext(".//{*}title"), book.findtext(".//{*}date"))
    parts = {
        item.get("id"): _resolved(index, item.get("href", ""))
        for item in book.iter("{*}item")
        if not item.get("media-type", "").startswith("image/")
    }
    order = (reference.get("idref") for reference in book.iter("{*}itemref"))
    chapters = dict.fromkeys(parts[key] for key in order if key in parts)
    if not _encrypted(package).isdisjoint(chapters):
        raise locked()
    yield Heading(1, title or "")
    known, styles = None, Styles()
    for chapter in chapters:
        if (markup := _text(package, chapter, source)) is None:
            document.warn(_LACKS_CHAPTER)
            continue
        links = filter(None, map(_SHEET.match, _LINK.findall(markup)))
        sheets = list(dict.fromkeys(_resolved(chapter, link[1]) for link in links))
        markup = _as_html(markup)
        own = markup if _OWN_RULES.search(markup) else ""
        if (sheets, own) != known:  # Most chapters have the same sheets, which are slow to parse.
            known, styles = (sheets, own), Styles()
            styles.add([*(f"<style>{_text(package, sheet, source) or ''}</style>" for sheet in sheets), own])
        yield from inside(root(styles), markup, styles, source)


def _as_html(markup: str) -> str:
    def rewritten(found: re.Match[str]) -> str:
        closing, name, rest = found.groups()
        if name == "body":  # All of a chapter is content: it has no site's footer.
            return "</main></body>" if closing else f"<body{rest}><main>"
        return f"<{closing}div{rest}>"

    # Books hide a picture's caption from screen readers, not from the eye.
    markup = _TITLE.sub("", _LINK.sub("", markup)).replace(' aria-hidden="true"', "")
    return _TAG.sub(
        rewritten, _EMPTY_ELEMENT.sub(lambda found: f"<{found[1]}{found[2][:-1]}></{found[1]}>", markup)
    )


def _resolved(base: str, address: str) -> str:
    return posixpath.normpath(
        posixpath.join("/", posixpath.dirname(base), unquote(address.partition("#")[0]))
    )[1:]


def _text(package: Package, part: str, source: Source) -> str | None:
    with suppress(KeyError), package.open(part) as stream:
        data = stream.read()
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
        return open_text(replace(source, data=data), ParsedFile()).read()
    return None


def _encrypted(package: Package) -> set[str]:
    references = package.optional("META-INF/encryption.xml").iter("{*}CipherReference")
    return {_resolved("", reference.get("URI", "")) for reference in references}
