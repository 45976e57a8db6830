"""The `dropdex` command: one module for each subcommand, loaded only when it is asked for."""

import os
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.errors import DropdexError, Problem, UsageError

INTERRUPTED = 130

# Each command, with the function or the Typer group that the module of its name has for it.
COMMANDS = {
    **{name: name for name in ("init", "up", "sync", "watch", "worker", "status", "search", "preview")},
    "alerts": "app",
    **{name: name for name in ("retry", "doctor", "reindex")},
    "eval": "evaluate",
    **{name: name for name in ("remember", "recall", "forget")},
    "facts": "app",
    "token": "app",
    "mcp": "mcp",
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
    for name in [only] if only else COMMANDS:
        command = getattr(import_module(f"dropdex.cli.{name}"), COMMANDS[name])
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
            return word if word in COMMANDS else None
    return None


def main() -> None:
    arguments = sys.argv[1:]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = bool({"--json", "--format=json"} & {*options, *map("=".join, pairwise(options))})
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads only slow the start.
    output.prepare_streams()
    try:
        code = build(_subcommand(options))(arguments, prog_name="dropdex", standalone_mode=False)
    except DropdexError as error:
        output.fail(error.problem, as_json)
        code = 2 if isinstance(error, UsageError) else 3
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:  # As under `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    except Exception as error:
        code = _refuse(error, as_json)
    if code == INTERRUPTED and as_json:
        output.fail(
            Problem("interrupted", "The command was stopped.", "Run it again: nothing is lost."), as_json
        )
    sys.exit(code)


def _refuse(error: Exception, as_json: bool) -> int:
    # Typer's usage errors have no public root.
    if hasattr(error, "format_message") and hasattr(error, "show"):
        if as_json:
            output.fail(Problem("usage", error.format_message(), "See `dropdex --help`."), as_json)
        else:
            error.show()
        return 2
    import traceback

    from dropdex.redaction import describe, printable, scrub

    if not isinstance(error, OSError):  # That is the machine's doing. Anything else is a fault of ours.
        print(printable(scrub(traceback.format_exc()), keep="\n"), file=sys.stderr)
    output.fail(
        Problem("internal_error", f"The command failed: {describe(error)}.", "Run `dropdex doctor`."), as_json
    )
    return 3
