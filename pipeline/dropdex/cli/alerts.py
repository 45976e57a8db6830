from typing import Annotated

import typer

from dropdex.cli import output

app = typer.Typer(help="List the alerts, acknowledge one, or test the channels.", rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def alerts(
    ctx: typer.Context,
    show_all: Annotated[
        bool, typer.Option("--all", help="Include alerts resolved in the last 30 days.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    if ctx.invoked_subcommand:
        return
    from dataclasses import replace

    from dropdex.alerts.views import harms_health
    from dropdex.alerts.wording import summary
    from dropdex.cli.status_text import show_alert

    found = output.connect(ctx).alerts(resolved=show_all)
    if as_json:
        output.emit({"alerts": found})
    else:
        for alert in found:
            show_alert(replace(alert, message=summary(alert)))
        if not found:
            output.say("No alerts." if show_all else "No open alerts.")
    raise typer.Exit(any(alert.state != "resolved" and harms_health(alert) for alert in found))


@app.command()
def ack(ctx: typer.Context, id: str, as_json: output.Json = False) -> None:
    """Acknowledge an alert, so that it is not repeated for the file versions that it lists now."""
    as_json |= ctx.parent is not None and ctx.parent.params["as_json"]
    alert = output.connect(ctx).acknowledge(id)
    output.emit(alert) if as_json else output.say(f"Alert {alert.id} ({alert.kind}) is {alert.state}.")


@app.command()
def test(ctx: typer.Context, as_json: output.Json = False) -> None:
    """Send a test alert to each channel."""
    import time
    import uuid

    from dropdex.alerts import channels
    from dropdex.config import logs
    from dropdex.errors import UsageError
    from dropdex.model.results.reports import Alert, to_datetime
    from dropdex.status import NO_CHANNEL
    from dropdex.text.redaction import public_url

    as_json |= ctx.parent is not None and ctx.parent.params["as_json"]
    settings = output.project_settings(ctx)
    if not settings.channels:
        raise UsageError(NO_CHANNEL.code, NO_CHANNEL.message, "Set alert_urls.")
    logs.start(settings.log_format)
    results = []
    for number, channel in enumerate(settings.channels, 1):
        id, message = uuid.uuid4().hex[:8], "This is a test of dropdex's alerts. Nothing is wrong."
        now = to_datetime(time.time())
        alert = Alert(id, "test", "open", "info", settings.name, [], 0, message, "Nothing.", now, None)
        try:
            closed = channels.send_test(channel, alert, settings.alerts.secret)
            problem = None
        except channels.NotDelivered as error:
            closed, problem = True, error.problem
        results.append({"channel": public_url(channel.url), "delivered": not problem, "problem": problem})
        if not as_json:
            which = f" (channel {number})" if len(settings.channels) > 1 else ""
            outcome = ("failed ", "red") if problem else ("sent ", "green")
            output.say(outcome, problem.message if problem else f"to {public_url(channel.url)}", which)
            if not closed:
                output.say("  dropdex cannot close incidents in this service. Close the test incident there.")
    if as_json:
        output.emit({"channels": results})
    raise typer.Exit(0 if all(result["delivered"] for result in results) else 3)
