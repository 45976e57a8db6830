"""The `dropdex` command: one module for each subcommand, imported only when that subcommand is run."""

import gc
import os
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.errors import DropdexError, Problem, UsageError, needs_posix

INTERRUPTED = 130

# Maps each command to its function or Typer group, in the module that has the command's name.
COMMANDS = {
    **{name: name for name in ("init", "up", "sync", "watch", "worker", "status", "search", "preview")},
    **{name: name for name in ("ls", "find", "outline", "read", "tables", "query")},
    "questions": "questions",
    "alerts": "app",
    **{name: name for name in ("retry", "allow", "doctor", "reindex")},
    "eval": "evaluate",
    **{name: name for name in ("remember", "recall", "forget")},
    "facts": "app",
    "open": "open_page",
    "token": "app",
    "mcp": "mcp",
}


def _version(requested: bool) -> None:
    if requested:
        from dropdex.version import __version__

        print(f"dropdex {__version__}")
        raise typer.Exit


def _options(
    ctx: typer.Context,
    directory: Annotated[
        Path,
        typer.Option(
            "-C",
            "--directory",
            metavar="DIR",
            help="The project folder. By default, the nearest one.",
            show_default=False,
        ),
    ] = Path(),
    url: Annotated[
        str | None, typer.Option(envvar="DROPDEX_URL", help="Use the watcher at this URL, not a folder.")
    ] = None,
    token: Annotated[str | None, typer.Option(envvar="DROPDEX_TOKEN", help="The token for --url.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Drop files into knowledge/. Each file becomes searchable, or is reported with a cause and a remedy."""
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
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Extra OpenBLAS threads only slow down start-up.
    gc.set_threshold(20_000)  # Frequent collections during imports take a tenth of a short command's time.
    output.prepare_streams()
    try:
        code = build(_subcommand(options))(arguments, prog_name="dropdex", standalone_mode=False)
    except DropdexError as error:
        output.fail(error.problem, as_json)
        code = 2 if isinstance(error, UsageError) else 3
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:  # For example with `| head`. The redirect prevents a second error at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    except Exception as error:
        code = _report_error(error, as_json)
    if code == INTERRUPTED and as_json:
        output.fail(
            Problem("interrupted", "The command was stopped.", "Run it again: nothing is lost."), as_json
        )
    sys.exit(code)


def _report_error(error: Exception, as_json: bool) -> int:
    if isinstance(error, ImportError) and error.name in ("fcntl", "grp", "pwd", "resource"):
        output.fail(needs_posix().problem, as_json)
        return 2
    # Typer's usage errors have no public base class.
    if hasattr(error, "format_message") and hasattr(error, "show"):
        if as_json:
            output.fail(Problem("usage", error.format_message(), "See `dropdex --help`."), as_json)
        else:
            error.show()
        return 2
    import traceback

    from dropdex.text.redaction import describe_error, printable, scrub

    if not isinstance(error, OSError):  # Any other error is a bug in dropdex, so show the traceback.
        print(printable(scrub(traceback.format_exc()), keep="\n"), file=sys.stderr)
    output.fail(
        Problem("internal_error", f"The command failed: {describe_error(error)}.", "Run `dropdex doctor`."),
        as_json,
    )
    return 3
