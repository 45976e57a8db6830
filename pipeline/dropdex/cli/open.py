import os
import sys

import typer

from dropdex.cli import output
from dropdex.errors import Unavailable


def open_page(ctx: typer.Context, as_json: output.Json = False) -> None:
    """Open the status page, signed in as the owner, and print that link."""
    import webbrowser

    from dropdex.folder.writer import state_errors
    from dropdex.web import owner

    settings = output.project_settings(ctx)
    if (sign_in := owner.of_running_watcher(settings.state)) is None:
        raise Unavailable(
            "not_watching", "No watcher serves this project's status page.", "Start `dropdex up`."
        )
    if as_json:
        output.emit({"link": sign_in.link})
        return
    print(sign_in.link, flush=True)
    has_screen = sys.platform == "darwin" or os.environ.keys() & {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"}
    if has_screen and sys.stdout.isatty():
        with state_errors(settings):
            page = owner.redirect_file(settings.state, sign_in)
        webbrowser.open(page.as_uri())
