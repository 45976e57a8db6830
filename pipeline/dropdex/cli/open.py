import os
import sys

import typer

from dropdex.cli import output
from dropdex.errors import Unavailable


def open_page(ctx: typer.Context, as_json: output.Json = False) -> None:
    """Open the status page, signed in as the owner, and print that link."""
    import webbrowser

    from dropdex.config import state_dir
    from dropdex.folder.writer import state_errors
    from dropdex.ledger import Ledger, keyvalue
    from dropdex.web import owner

    settings = output.project_settings(ctx)
    address = Ledger(settings.state).read(keyvalue.ADDRESS.get)
    watcher, sign_in = state_dir.lock_owner(settings.state), owner.load(settings.state)
    if not (watcher and watcher.is_daemon and sign_in and sign_in.address == address):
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
