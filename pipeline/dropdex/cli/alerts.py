from typing import Annotated

import typer

from dropdex.cli import output

app = typer.Typer(help="List the alerts, acknowledge one, or try the channels.", rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def alerts(
    ctx: typer.Context,
    everything: Annotated[
        bool, typer.Option("--all", help="Include those resolved in the last 30 days.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    if ctx.invoked_subcommand:
        return
    from dropdex.alerts.wording import harms_health
    from dropdex.cli.status_text import show_alert

    found = output.connect(ctx).alerts(resolved=everything)
    if as_json:
        output.emit({"alerts": found})
    else:
        for alert in found:
            show_alert(alert)
        if not found:
            output.say("No alerts." if everything else "No open alerts.")
    raise typer.Exit(any(alert.state != "resolved" and harms_health(alert) for alert in found))


@app.command()
def ack(ctx: typer.Context, id: str, as_json: output.Json = False) -> None:
    """Stop repeating an alert, for the file versions that it names now."""
    as_json |= ctx.parent is not None and ctx.parent.params["as_json"]
    alert = output.connect(ctx).acknowledge(id)
    output.emit(alert) if as_json else output.say(f"Alert {alert.id} ({alert.kind}) is {alert.state}.")


@app.command()
def test(ctx: typer.Context, as_json: output.Json = False) -> None:
    """Send a trial alert to each channel."""
    import time
    import uuid

    from dropdex import logs
    from dropdex.alerts import channels
    from dropdex.errors import UsageError
    from dropdex.redaction import public_url
    from dropdex.reports import Alert, moment
    from dropdex.status import NO_CHANNEL

    as_json |= ctx.parent is not None and ctx.parent.params["as_json"]
    settings = output.project_settings(ctx)
    if not settings.channels:
        raise UsageError(NO_CHANNEL.code, NO_CHANNEL.message, "Set alert_urls.")
    logs.start(settings.log_format)
    results = []
    for channel in settings.channels:
        id, message = uuid.uuid4().hex[:8], "This is a trial of dropdex's alerts. Nothing is wrong."
        alert = Alert(
            id, "test", "open", "info", settings.name, [], 0, message, "Nothing.", moment(time.time()), None
        )
        try:
            channels.send(channel, alert, id, settings.alerts.secret)
            problem = None
        except channels.NotDelivered as error:
            problem = error.problem
        results.append({"channel": public_url(channel.url), "delivered": not problem, "problem": problem})
        if not as_json:
            output.say(
                *(
                    (("failed ", "red"), problem.message)
                    if problem
                    else (("sent ", "green"), f"to {public_url(channel.url)}")
                )
            )
    if as_json:
        output.emit({"channels": results})
    raise typer.Exit(0 if all(result["delivered"] for result in results) else 3)
