"""The manual names all that the code offers, and its links lead somewhere."""

import ast
import re
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import get_args, get_type_hints

import typer.main

from dropdex import cli
from dropdex.api import schema
from dropdex.config.settings import Settings
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.readers.formats import FORMATS

CHECKOUT = Path(__file__).parents[2]
MANUAL = sorted((CHECKOUT / "docs").rglob("*.md"))
FENCED = re.compile(r"^```.*?^```", re.M | re.S)
CODE = re.compile(r"[a-z_]+")
# The classes whose first argument is a code.
PROBLEMS = {"Problem", "Gap", "DropdexError"}
CODES_IN_VARIABLES = {"changed", "deleted", "ignored", "unknown_key", "unknown_view_key"}


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


def prose(path):
    return FENCED.sub("", path.read_text())


def quoted(text):
    """The words that the text sets as code."""
    spans = FENCED.findall(text) + re.findall(r"`([^`]+)`", FENCED.sub("", text))
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def options(command):
    """Each option's spellings."""
    shown = [each for each in command.params if each.param_type_name == "option" and not each.hidden]
    return [{*each.opts, *each.secondary_opts} for each in shown if each.opts != ["--json"]]


def commands(group, prefix=""):
    for name, command in getattr(group, "commands", {}).items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield prefix + name, command
        yield from commands(command, f"{prefix}{name} ")


def settings(kind):
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        for field in fields(kind):
            yield field.name
            yield from settings(hints[field.name])
    for inner in get_args(kind):
        yield from settings(inner)


def problem_codes():
    """The codes that the source gives to a problem or an error, as a literal or a named constant."""
    sources = [*(CHECKOUT / "pipeline").rglob("*.py"), *(CHECKOUT / "workers").rglob("*.py")]
    texts = (path.read_text() for path in sources)
    trees = [ast.parse(text) for text in texts if re.search(r"dropdex\.errors|Gap\(|class Problem", text)]
    top = [node for tree in trees for node in tree.body]
    constants = {ast.unparse(node.targets[0]): node.value for node in top if isinstance(node, ast.Assign)}
    classes, carriers = [node for node in top if isinstance(node, ast.ClassDef)], set(PROBLEMS)
    while more := {c.name for c in classes if carriers & {*map(ast.unparse, c.bases)}} - carriers:
        carriers |= more

    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        if call.args and (name in carriers or (name == "__init__" and len(call.args) == 3)):
            code = constants.get(getattr(call.args[0], "id", None), call.args[0])
            if isinstance(code, ast.Constant) and CODE.fullmatch(str(code.value)):
                yield code.value


@cache
def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose(path)) if "://" not in target]


def test_each_command_has_a_row_with_its_options():
    root, text = typer.main.get_command(cli.build()), page("commands.md")
    rows = {
        name: line
        for line in re.findall(r"^\| `.*", text.partition("\n## ")[0], re.M)
        for name in re.findall(r"`([a-z]+(?: [a-z]+)?)[ `]", line.split("|")[1])
    }
    found = dict(commands(root))
    assert rows.keys() == found.keys()
    missing = [
        (name, spellings)
        for name, command, place in [("dropdex", root, text), *((n, c, rows[n]) for n, c in found.items())]
        for spellings in options(command)
        if not spellings & quoted(place)
    ]
    assert missing == []


def test_each_setting_is_documented():
    keys = set(settings(Settings)) - {"root", "file_stamp"}
    assert {"chroma_url", "job_seconds", "severity"} <= keys
    pages = ("settings.md", "alerts.md", "embedders.md", "reindex.md", "facts.md", "questions.md")
    assert keys - quoted("\n".join(map(page, pages))) == set()


def test_each_kind_of_alert_has_a_row():
    assert set(re.findall(r"^\| `(\w+)` \|", page("alerts.md"), re.M)) == set(AlertKind)


def test_each_problem_code_is_documented():
    codes = set(problem_codes())
    assert {"corrupt", "crew_busy", "channel_failing", "unknown_name"} <= codes
    assert (codes | CODES_IN_VARIABLES) - set(AlertKind) - quoted(page("codes.md")) == set()


def test_each_route_is_documented():
    routes = {route.path for route in vars(schema).values() if isinstance(route, schema.Route)}
    assert routes == set(re.findall(r"(/v1/[^`\s]+)`", page("api.md")))


def test_each_extension_is_documented():
    extensions = {extension for each in FORMATS.values() for extension in each.extensions.split()}
    assert extensions - quoted(page("formats.md")) == set()


def test_the_index_has_every_page():
    index = CHECKOUT / "docs" / "README.md"
    assert set(MANUAL) - {index.parent / target for target in links(index)} == {index}


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for path in [*MANUAL, CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md"]:
        for link in links(path):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {link}")
    assert broken == []
