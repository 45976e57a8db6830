from dataclasses import replace

import typer

from dropdex.cli import output

TEMPLATE = """\
# Every setting has a default, and a DROPDEX_* variable that overrides this file.

# Where alerts are sent: a chat's webhook URL, an Apprise URL, or any other http(s) URL, which gets JSON.
# alert_urls = ["https://example.com/hooks/dropdex", "mailtos://user:password@example.com"]

# Files and folders to leave out, besides hidden and temporary ones.
# ignore = ["drafts", "*.log"]

# External servers to use instead of the embedded ones.
# broker_url = "redis://localhost:6379/0"
# chroma_url = "http://localhost:8000"

# [pdf]
# passwords = []
"""


def init(ctx: typer.Context, as_json: output.Json = False) -> None:
    """Make this folder a project. Existing files are not changed."""
    from dropdex.config.loader import FILE_NAME
    from dropdex.errors import UsageError

    try:
        # Here, and not a project above.
        ctx.obj = replace(ctx.obj, directory=ctx.obj.directory.expanduser().absolute())
        ctx.obj.directory.mkdir(parents=True, exist_ok=True)
        settings = output.settings(ctx)
        file = settings.root / FILE_NAME
        created = [path for path in (settings.knowledge, file) if not path.exists()]
        settings.knowledge.mkdir(parents=True, exist_ok=True)
        if file in created:
            file.write_text(TEMPLATE)
    except OSError as error:
        raise UsageError(
            "cannot_init", f"{error.filename} cannot be created: {error.strerror}.", "Choose another folder."
        ) from None
    if as_json:
        output.emit({"project": str(settings.root), "created": list(map(str, created))})
        return
    for path in created:
        output.say(f"Created {path}")
    output.say(f"Put files in {settings.knowledge}, and run `dropdex up` or `dropdex sync`.")
