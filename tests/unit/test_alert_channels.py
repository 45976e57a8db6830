"""What each service would be sent. Requests are taken from the HTTP clients, and no socket is opened."""

import hmac
import html
import json
import socket
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
import requests
from apprise import URLBase
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from dropdex.alerts import channels, wording
from dropdex.cli import alerts as command
from dropdex.config.settings import Channel
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import Alert, to_datetime

NAME = "hr/_R&D_ *draft* [v2] logo@2x @home.pdf"
MARKUP = "``` [x](y) <!here> <@123> <at>Bo</at> <users/all> @everyone &amp; \n# a.pdf"
REMEDY = "Add it under [pdf] passwords, or run `dropdex retry`."
FLOW = "/workflows/0a1b/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s-1_x"
SLACK = "https://hooks.slack.com/services/T1/B2/c3"
DISCORD = "https://discord.com/api/webhooks/12/a-b_c"
GOOGLE = "https://chat.googleapis.com/v1/spaces/AA-1/messages?token=t%3D&key=k-1"
TEAMS = f"https://prod-1.westus.logic.azure.com:443{FLOW}"
AUTOMATE = f"https://a.b.environment.api.powerplatform.com:443/powerautomate/automations/direct{FLOW}"
CONNECTOR = "https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/c/d/V2e"
CODE_BLOCKS = [
    DISCORD,
    f"{DISCORD}?format=markdown",
    GOOGLE,
    "mmosts://chat.test/abc",
    f"wxteams://{'a' * 80}",
]
UUID = "8b799edf-6f98-4d3a-9be7-2862fb4e5752"
# The URL, the field that identifies the incident, and the field and value that close it.
INCIDENTS = [
    ("pagerduty://key@api", "dedup_key", "event_action", "resolve"),
    ("pagerduty://key@api?dedup=mine&action=trigger", "dedup_key", "event_action", "resolve"),
    ("splunk://route@api", "entity_id", "message_type", "RECOVERY"),
    ("victorops://route@api/mine", "entity_id", "message_type", "RECOVERY"),
    ("pagertree://int_abcdefgh", "id", "event_type", "resolve"),
    ("signl4://secret?status=new", "X-S4-ExternalID", "X-S4-Status", "resolved"),
    ("firehydrant://abcdefgh12345678", "idempotency_key", "status", "CLOSED"),
    (f"goalerts://goalert.test/{UUID}", "dedup", "action", "close"),
    ("ilert://il1api0123456789abcdef", "alertKey", "eventType", "RESOLVE"),
    ("incidentio://01GW2G3V0S59R238FAHPDS1R66/abcdef12", "deduplication_key", "status", "resolved"),
    (f"squadcast://{'a' * 40}", "event_id", "status", "resolve"),
    ("opsimates://key@opsimate.test", "id", "status", "resolved"),
]


def alert(name=NAME, **changes):
    message = f"{name} is a PDF that is cut short."
    made = Alert(
        "a1", "file_failed", "open", "warning", "p", [name], 1, message, REMEDY, to_datetime(1), None
    )
    return replace(made, **changes)


@pytest.fixture
def sent(monkeypatch):
    seen = []

    def through_requests(_, request, **options):
        seen.append(SimpleNamespace(url=request.url, headers=request.headers, raw=request.body))
        seen[-1].json = json.loads(request.body)
        reply = requests.Response()
        reply.status_code, reply.request = 200, request
        reply._content = b"ok" if "slack" in request.url else b'{"requestId": "r", "ok": true}'
        return reply

    def through_httpx(_, request):
        raw = request.read()
        seen.append(
            SimpleNamespace(url=str(request.url), headers=request.headers, raw=raw, json=json.loads(raw))
        )
        return httpx.Response(200)

    def refuse(*args, **options):
        pytest.fail("A request was not intercepted.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(requests.Session, "send", through_requests)
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", through_httpx)
    monkeypatch.setattr(URLBase, "throttle", lambda *args, **options: None)
    return seen


@pytest.fixture
def send(sent):
    def send(url, alert, secret=None):
        before = len(sent)
        channels.send(Channel(url, secret=secret), alert, "event", "key")
        (request,) = sent[before:]
        return request

    return send


def code_in(request):
    """The one code block that follows a title line with no markup."""
    source = request.json.get("content") or request.json.get("text") or request.json["markdown"]
    _, title, _, block = MarkdownIt().parse(source)
    assert [child.type for child in title.children] == ["text"] and block.type == "fence"
    return block.content


@pytest.mark.parametrize(
    ("url", "target", "field"),
    [
        (SLACK, SLACK, "attachments"),
        (SLACK.replace(".com", "-gov.com"), SLACK.replace(".com", "-gov.com"), "attachments"),
        ("https://hooks.slack.com/triggers/T1/2/c3", "https://hooks.slack.com/triggers/T1/2/c3", "text"),
        (DISCORD, DISCORD, "content"),
        ("https://canary.discordapp.com/api/v10/webhooks/12/a-b_c/slack", DISCORD, "content"),
        (f"{DISCORD}?thread_id=7", f"{DISCORD}?thread_id=7", "content"),
        (GOOGLE, GOOGLE, "text"),
        (TEAMS, TEAMS, "attachments"),
        (AUTOMATE, AUTOMATE, "attachments"),
        (
            AUTOMATE.replace("direct", "direct/cu/12"),
            AUTOMATE.replace("direct", "direct/cu/12"),
            "attachments",
        ),
        (CONNECTOR, CONNECTOR, "attachments"),
        (
            "https://outlook.office.com/webhook/a@b/c",
            "https://outlook.office.com/webhook/a@b/c",
            "attachments",
        ),
    ],
)
def test_a_chats_own_url_gets_that_chats_format(send, url, target, field):
    request = send(url, alert())
    assert request.url == target and field in request.json and "event_id" not in request.json


@pytest.mark.parametrize(
    "url",
    [
        "https://example.test/hooks/abcdefghijklmnopqrstuvwxyz",
        "https://mattermost.example.test/hooks/abcdefghijklmnopqrstuvwxyz",
        "https://ntfy.sh/topic",
        "https://hooks.slack.com.example.test/services/T1/B2/c3",
        "https://hooks.slack.com@example.test/services/T1/B2/c3",
        "https://notdiscord.com/api/webhooks/12/abc",
        f"https://example.test/?next={SLACK}",
        f"https://a.powerplatform.example.test{FLOW}",
        f"https://a.logic.azure.test{FLOW}",
        TEAMS.replace("triggers/manual/", "triggers/request/"),
        "https://acme.webhook.office.com.example.test/webhookb2/a",
    ],
)
def test_any_other_url_gets_signed_json(send, url):
    request = send(url, alert(state="resolved"))
    assert (request.json["event_id"], request.json["message"]) == ("event", alert().message)
    assert (
        request.headers["x-dropdex-signature"]
        == "sha256=" + hmac.new(b"key", request.raw, "sha256").hexdigest()
    )


def test_a_flow_with_its_own_secret_gets_json(send):
    assert send(TEAMS, alert(), secret="own").json["event_id"] == "event"


@pytest.mark.parametrize(
    "url", ["https://hooks.slack.com/services/T1", TEAMS.partition("?")[0], "nothing://x"]
)
def test_an_incomplete_url_is_refused(send, url):
    with pytest.raises(channels.NotDelivered, match="does not accept"):
        send(url, alert())


@pytest.mark.parametrize("url", CODE_BLOCKS)
def test_a_markdown_chat_shows_names_and_commands_exactly(send, url):
    request = send(url, alert())
    assert (
        code_in(request) == f"{alert().message}\n{REMEDY}\nAlert a1\n"
        and "allow_mentions" not in request.json
    )


@pytest.mark.parametrize("url", CODE_BLOCKS)
@pytest.mark.parametrize("times", [1, 200])
def test_a_name_cannot_leave_the_code_block_or_mention_anyone(send, url, times):
    code = code_in(send(url, alert(MARKUP * times, project="*[p](q)* @here")))
    assert REMEDY in code
    assert not any(markup in code for markup in ("``", "<!here", "<@", "<at>", "<users/", "@everyone"))


def test_a_long_alert_fits_one_discord_message(send):
    assert len(send(DISCORD, alert(MARKUP * 200)).json["content"]) <= 2000


@pytest.mark.parametrize("url", [SLACK, "slack://T1/B2/c3?format=markdown"])
def test_slack_gets_escaped_plain_text(send, url):
    _, section, *_ = send(url, alert(f"{NAME}<!here>")).json["attachments"][0]["blocks"]
    expected = f"{alert(f'{NAME}<!here>').message}\n{REMEDY}\nAlert a1"
    assert section["text"] == {"type": "plain_text", "text": html.escape(expected, quote=False)}


@pytest.mark.parametrize("url", [TEAMS, CONNECTOR])
def test_teams_gets_text_runs_which_have_no_markup(send, url):
    named = alert(NAME + ' "\\1" <at>Bo</at> {{remedy}}')
    card = send(url, named).json["attachments"][0]["content"]
    runs = [(run["type"], run["text"]) for block in card["body"] for run in block["inlines"]]
    assert (
        runs[1:3] == [("TextRun", named.message), ("TextRun", REMEDY)] and "entities" not in card["msteams"]
    )


def test_telegram_gets_preformatted_text(send):
    text = send("tgram://123456789:abcdefg_hijklmnop/100", alert(f"{NAME}</pre>")).json["text"]
    body = f"dropdex p: file_failed (warning)\n{alert(f'{NAME}</pre>').message}\n{REMEDY}\nAlert a1"
    assert text == f"<pre>{html.escape(body, quote=False)}</pre>"


def test_an_html_message_is_escaped_and_keeps_ordinary_spaces(send):
    text = send("json://other.test?format=html", alert("<b>R&D.pdf")).json["message"]
    assert text == f"&lt;b&gt;R&amp;D.pdf is a PDF that is cut short.<br/>{REMEDY}<br/>Alert a1"


def test_another_service_gets_commands_exactly_and_no_mention_or_link(send):
    text = send("json://other.test", alert(f"_a_*b*&c@d.pdf @bo {MARKUP}")).json["message"]
    assert REMEDY in text and "_a_*b*&c@d.pdf" in text
    assert not any(markup in text for markup in ("](", "<!", "<@", "<at>", "@bo", "@everyone", "\n#"))


@pytest.mark.parametrize(("url", "key", "field", "closed"), INCIDENTS)
def test_an_alert_is_one_incident_that_closes(send, url, key, field, closed):
    alerts = [alert(), alert("more.pdf"), alert(state="resolved"), alert(id="b2")]
    opened, repeated, resolved, other = bodies = [send(url, each).json for each in alerts]
    assert opened[key] == repeated[key] == resolved[key] != other[key]
    assert [body.get(field) == closed for body in bodies] == [False, False, True, False]


@pytest.mark.parametrize("url", ["opsgenie://key/@ann/@bo?region=eu", "jira://key/@ann/@bo"])
@pytest.mark.parametrize("severity", ["info", "critical"])
def test_an_opsgenie_alert_is_closed_by_its_alias(send, url, severity):
    opened, resolved = (send(url, alert(severity=severity, state=state)) for state in ("open", "resolved"))
    assert len(opened.json["responders"]) == 2
    assert resolved.url == f"{opened.url}/{opened.json['alias']}/close?identifierType=alias"


def test_a_long_alert_fits_pagerdutys_summary(send):
    summary = send("pagerduty://key@api", alert(NAME * 100)).json["payload"]["summary"]
    assert len(summary) <= 1024 and NAME in summary and REMEDY in summary


def run_test_command(monkeypatch, url):
    settings = SimpleNamespace(
        channels=[Channel(url)], name="p", log_format="text", alerts=SimpleNamespace(secret=None)
    )
    monkeypatch.setattr(command.output, "project_settings", lambda ctx: settings)
    monkeypatch.setattr("dropdex.config.logs.start", lambda *args: None)
    result = CliRunner().invoke(command.app, ["test"])
    assert result.exit_code == 0
    return result.output


@pytest.mark.parametrize(("url", "key", "field", "closed"), INCIDENTS)
def test_the_test_command_closes_its_incident(sent, monkeypatch, url, key, field, closed):
    run_test_command(monkeypatch, url)
    opened, resolved = (request.json for request in sent)
    assert opened[key] == resolved[key] and resolved[field] == closed


def test_the_test_command_says_when_it_cannot_close_its_incident(sent, monkeypatch):
    assert "cannot close" in run_test_command(monkeypatch, f"spike://{'a' * 32}")


@pytest.mark.parametrize("url", [SLACK, DISCORD, TEAMS, GOOGLE, "json://other.test"])
def test_a_resolved_notification_does_not_restate_the_fault(send, url):
    text = str(send(url, alert("a.pdf", state="resolved")).json)
    assert "The problem reported for a.pdf is resolved." in text
    assert "cut short" not in text and "[pdf]" not in text


@pytest.mark.parametrize("kind", AlertKind)
def test_each_kind_has_its_own_resolved_text(kind):
    general = wording.summary(alert(kind="unknown", state="resolved"))
    assert wording.summary(alert(kind=kind, state="resolved")) not in (general, alert().message)


def test_the_list_of_alerts_does_not_restate_a_resolved_fault(monkeypatch):
    found = [alert("a.pdf", state="resolved")]
    monkeypatch.setattr(command.output, "connect", lambda ctx: SimpleNamespace(alerts=lambda resolved: found))
    output = CliRunner().invoke(command.app, ["--all"]).output
    assert "a.pdf is resolved" in output and "cut short" not in output


def test_a_long_alert_fits_one_slack_block(send):
    _, section, *_ = send(SLACK, alert("R&D/<a>" * 900)).json["attachments"][0]["blocks"]
    assert len(section["text"]["text"]) <= 3000 and REMEDY in section["text"]["text"]
