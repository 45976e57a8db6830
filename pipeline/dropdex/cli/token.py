"""`dropdex token`: who may use the status page and the API."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.errors import UsageError

if TYPE_CHECKING:
    from dropdex.web.tokens import Grant, TokenStore

app = typer.Typer(help="Create, list, revoke and confirm tokens for the API.", no_args_is_help=True)


@app.command()
def create(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="A name for its user, such as support-crew.")],
    scope: Annotated[
        list[str] | None, typer.Option(metavar="S", help="Read only this scope. Repeat for more.")
    ] = None,
    write: Annotated[
        list[str] | None, typer.Option(metavar="S", help="Also write in this scope. Repeat for more.")
    ] = None,
    write_all: Annotated[
        bool, typer.Option("--write-all", help="Also write in every scope it can read.")
    ] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="S", help="Hide this scope. Repeat for more.")
    ] = None,
    originals: Annotated[
        bool, typer.Option("--originals", help="Also download files, which hold what the index leaves out.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Create a token and print it once."""
    from dropdex.api.local import LocalBackend
    from dropdex.model.paths.scopes import parse_scopes

    if write and write_all:
        raise UsageError("usage", "--write and --write-all cannot be used together.", "Give one of them.")
    hidden = parse_scopes(output.scopes_of(ctx, exclude) or None) or ()
    LocalBackend.open(output.project_settings(ctx)).excluded(hidden)  # Refuses one that names nothing.
    token, grant = _tokens(ctx).create(
        name, scope or None, None if write_all else write or (), hidden, originals
    )
    if as_json:
        output.emit({"token": token, **asdict(grant)})
        return
    print(token, flush=True)  # Nothing else goes to standard output, so that $(...) captures the token.
    output.say((name, "bold"), f" {_permissions(grant)}. Keep the token: it is not shown again.", stderr=True)


@app.command("list")
def list_tokens(ctx: typer.Context, as_json: output.Json = False) -> None:
    """List the tokens, with their permissions."""
    grants = _tokens(ctx).grants()
    if as_json:
        output.emit({"tokens": grants, "required": True})
        return
    width = max((len(grant.name) for grant in grants), default=0)
    for grant in grants:
        waits = (" (waits for `dropdex token confirm`)" * grant.waiting, "yellow")
        output.say(
            (grant.name.ljust(width), "bold"),
            (f"  {grant.created_at:%F}  ", "dim"),
            _permissions(grant),
            waits,
        )
    if not grants:
        output.say(
            "There are no tokens, so only the owner can use the API. `dropdex token create NAME` creates one."
        )


@app.command()
def confirm(
    ctx: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(help="The tokens' names.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Confirm every token that waits.")] = False,
    as_json: output.Json = False,
) -> None:
    """Accept tokens again after the state folder was restored or copied."""
    if bool(names) == everything:
        raise UsageError(
            "usage", "Give some names, or --all.", "`dropdex token list` shows the tokens that wait."
        )
    grants = _tokens(ctx).confirm(names or None)
    if as_json:
        output.emit({"confirmed": grants})
        return
    output.say(f"Confirmed {', '.join(grant.name for grant in grants) or 'no token: none waits'}.")


@app.command()
def revoke(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="The token's name, or the token itself.")],
    as_json: output.Json = False,
) -> None:
    """Revoke a token immediately."""
    grant = _tokens(ctx).revoke(name)
    if as_json:
        output.emit({"revoked": grant})
        return
    output.say(f"Revoked {grant.name}.")


def _tokens(ctx: typer.Context) -> "TokenStore":
    from dropdex.web.tokens import TokenStore

    return TokenStore(output.project_settings(ctx).state)


def _permissions(grant: "Grant") -> str:
    reads = ", ".join(grant.scopes or ["everything"])
    reads += f" except {', '.join(grant.exclude)}" if grant.exclude else ""
    originals = ". It downloads originals" * grant.originals
    if grant.write == grant.scopes:
        return f"reads and writes {reads}{originals}"
    return f"reads {reads}, and writes {', '.join(grant.write or ['nothing'])}{originals}"
