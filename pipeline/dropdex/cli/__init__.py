"""The `dropdex` command: one module for each subcommand, loaded only when it is asked for."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.errors import DropdexError, Problem, UsageError

# name: the function or the Typer group in the module of that name, or module:function
COMMANDS = {
    "Run": {"init": "init", "up": "up", "sync": "sync", "watch": "watch", "worker": "worker"},
    "Look": {
        "status": "status",
        "search": "search",
        "preview": "preview",
        "alerts": "app",
        "eval": "evaluate",
    },
    "Mend": {"retry": "retry", "doctor": "doctor", "reindex": "reindex"},
    "Facts": {"remember": "remember", "recall": "recall", "forget": "forget", "facts": "app"},
    "Serve": {"token": "app", "mcp": "mcp"},
}


def _version(asked: bool) -> None:
    if asked:
        from dropdex import __version__

        print(f"dropdex {__version__}")
        raise typer.Exit


def _options(
    ctx: typer.Context,
    directory: Annotated[
        Path, typer.Option("-C", "--directory", metavar="DIR", help="The project folder.", show_default=False)
    ] = Path(),
    url: Annotated[
        str | None, typer.Option(envvar="DROPDEX_URL", help="Ask the watcher at this address, not a folder.")
    ] = None,
    token: Annotated[str | None, typer.Option(envvar="DROPDEX_TOKEN", help="The token for --url.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the release.")] = False,
) -> None:
    """Drop files into knowledge/. Each becomes searchable, or is named with a cause and a remedy."""
    ctx.obj = output.Target(directory, url, token)


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_options)
    for commands in COMMANDS.values():
        for name, attribute in commands.items():
            if only not in (None, name) or not (Path(__file__).parent / f"{name}.py").exists():
                continue
            command = getattr(import_module(f"dropdex.cli.{name}"), attribute)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    return app


def _subcommand(arguments: list[str]) -> str | None:
    words = iter(arguments)
    for word in words:
        if word in ("-C", "--directory", "--url", "--token"):
            next(words, None)
        elif word == "--help" or not word.startswith("-"):
            return word if any(word in commands for commands in COMMANDS.values()) else None
    return None


def main() -> None:
    arguments = sys.argv[1:]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = "--json" in options
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads only slow the start.
    output.prepare_streams()
    try:
        code = build(_subcommand(options))(arguments, prog_name="dropdex", standalone_mode=False)
    except DropdexError as error:
        output.fail(error.problem, as_json)
        code = 2 if isinstance(error, UsageError) else 3
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer's usage errors have no public root class.
            raise
        if as_json:
            output.fail(Problem("usage", error.format_message(), "See `dropdex --help`."), as_json)
        else:
            error.show()  # type: ignore[attr-defined]
        code = 2
    sys.exit(code)
