import base64
import json
import string
import textwrap

import pytest

from dropdex.text import secrets
from tests.documents.keys import PASSWORD, TOKEN, armoured, body, leaks, private_key, word

WRITINGS = {
    "as it is": lambda key: key,
    "escaped": json.dumps,
    "escaped twice": lambda key: json.dumps(json.dumps(key).replace("/", "\\/")),
    "on one line": lambda key: key.replace("\n", " "),
    "quoted": lambda key: textwrap.indent(key, "> > "),
    "wrapped again": lambda key: "\n".join(
        part for line in key.split("\n") for part in textwrap.wrap(line, 45)
    ),
    "cut short": lambda key: key[: len(key) * 2 // 3],
    "with a footer": lambda key: key.replace(body(key)[2], f"Acme Ltd, page 2\nRunbook\n{body(key)[2]}"),
    "in source code": lambda key: " +\n".join(f'"{line}\\n"' for line in key.split("\n")),
}


@pytest.mark.parametrize("writing", WRITINGS)
@pytest.mark.parametrize("kind", ["pem", "openssh", "pgp", "putty"])
def test_a_private_key_is_masked_and_the_text_around_it_stays(kind, writing):
    key = private_key(kind)
    masked = secrets.mask(f"Use this:\n{WRITINGS[writing](key)}\nThen call Ann on 555 0100.")
    assert leaks(key, masked) == []
    assert masked.startswith("Use this:\n")
    assert masked.endswith("\nThen call Ann on 555 0100.")


def test_a_short_last_line_is_masked_after_other_text():
    key = armoured("RSA PRIVATE KEY", [word(64), "Page 2", word(20)])
    assert secrets.mask(key) == armoured("RSA PRIVATE KEY", ["[secret]", "Page 2", "[secret]"])


def test_a_key_without_its_first_or_its_armour_lines_is_masked():
    key = private_key()
    encoded = base64.b64encode(key.encode()).decode()
    assert leaks(key, secrets.mask(key[600:])) == []
    assert secrets.mask("\n".join(body(key))) == "[secret]"
    assert secrets.mask(f"tls.key: {encoded}\nname: web") == "tls.key: [secret]\nname: web"


@pytest.mark.parametrize(
    ("prefix", "length"),
    [("ghp_", 36), ("github_pat_", 82), ("glpat-", 20), ("sk-", 48), ("sk-proj-", 90), ("sk-ant-api03-", 95),
     ("sk_live_", 24), ("xoxb-1234-5678-", 24), ("AIza", 35), ("hf_", 34), ("npm_", 36), ("pypi-Ag", 60)],
)  # fmt: skip
def test_a_token_of_a_known_form_is_masked_in_a_sentence(prefix, length):
    assert secrets.mask(f"Zoë’s is {prefix}{word(length)}, she says.") == "Zoë’s is [secret], she says."


def test_other_forms_of_token_are_masked():
    aws, jwt = "AKIA" + word(16, letters=string.ascii_uppercase), f"eyJ{word(20)}.eyJ{word(40)}.{word(43)}"
    assert secrets.mask(f"{aws} {jwt}") == "[secret] [secret]"


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:§@db.example.com:5432/shop?from=ann@example.com",
        "redis://:§@cache",
        "See https://ann:§@example.com, or mail bob@example.com.",
        "https://example.com/?user=ann&password=§&page=2",
        "https://hooks.slack.com/services/T01/B02/§",
        "Server=db;User Id=sa;Password=§;Encrypt=true",
        "host=db password=§ dbname=shop",
        "export DB_PASSWORD=§",
        "mysql --password=§ shop",
        "[db]\npassword = §\nport = 5432",
        'password = "§"',
        "db:\n  password: § # Rotated in May.\n  port: 5432",
        "- smtp_pass: '§'",
        "db: {user: app, password: §, port: 1}",
        "password: |\n  §\nport: 5432",
        "password: !!str §",
        "- name: DB_PASSWORD\n  value: §\n- name: PORT\n  value: 80",
        '{"clientSecret": "§", "id": 4}',
        '{\\"password\\": \\"§\\"}',
        '{"name": "API_KEY", "value": "§"}',
        "<password>§</password>",
        "<db:Password type='text'><![CDATA[§]]></db:Password>",
        '<add key="Password" value="§"/>',
        '<property name="password">§</property>',
        "<name>db.password</name>\n<value>§</value>",
        '<db user="app" password="§"/>',
        "Authorization: Basic §",
        "```yaml\nPassword: §\n```",
    ],
)
@pytest.mark.parametrize("password", [PASSWORD, word(40)])
def test_only_the_value_is_masked(text, password):
    masked = secrets.mask(text.replace("§", password))
    assert masked == text.replace("§", "[secret]")
    assert secrets.find(masked) == []


@pytest.mark.parametrize(
    "password", ["maple-harbour", "correct horse battery", "p@ss#w0rd!", "123456", "$ecr3t"]
)
def test_a_password_need_not_look_random(password):
    assert secrets.mask(f"password: {password}\nport: 1") == "password: [secret]\nport: 1"


@pytest.mark.parametrize("password", ["p@ss", "a#b?c", f"{word(9)}/{word(10)}+"])
def test_a_password_in_a_url_may_have_signs_that_should_be_escaped(password):
    assert secrets.mask(f"amqp://app:{password}@mq/jobs") == "amqp://app:[secret]@mq/jobs"


@pytest.mark.parametrize(
    "text",
    [
        "The guest wifi password is maple-harbour.",
        "Guest wifi password: maple-harbour",
        "Network: Guest\nPassword: maple-harbour",
        "password: ${DB_PASSWORD}",
        'password: "{{ vault_password }}"',
        "api_key: <your token>",
        "API_KEY=your-api-key",
        "password: ********",
        "password: the one that you chose at sign-up",
        "password:\n  type: string",
        "password_min_length: 12",
        "require_password: always",
        "MYSQL_RANDOM_ROOT_PASSWORD: '1'",
        "private_key: /etc/ssl/server.key",
        "secret: web-tls",
        '{"token": "the", "password": null, "label": {"password": "Password"}}',
        f'"nextPageToken": "{word(30)}"',
        "connect(user=user, password=args.password)",
        'docker run -v "$PWD":/app gcc make',
        "postgres://user:password@host/db",
        "https://example.com:8080/people/@ann",
        f"https://calendar.example.com/book?sstoken={word(60)}",
        "ssh://git@example.com:22/repo",
        f"sha256: {word(64, letters='0123456789abcdef')}",
        "id: 123e4567-e89b-12d3-a456-426614174000",
        f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{word(48)} ann@laptop",
        "ghp_" + "x" * 36,
        "pip install sk-learn-extensions-for-time-series-data",
        armoured("PUBLIC KEY", [word(64)]) + armoured("CERTIFICATE", [word(64)]),
        "The file looks like this:\n" + armoured("OPENSSH PRIVATE KEY", ["..."]) + "Keep it safe.",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert secrets.mask(text) == text


def test_a_certificate_after_a_key_stays():
    certificate = armoured("CERTIFICATE", [word(64)])
    assert secrets.mask(private_key() + certificate).endswith(certificate)


def test_spans_give_the_places_in_the_text():
    text = f"日本語 \ud800 {TOKEN} and token={TOKEN}"
    assert [text[span.start : span.end] for span in secrets.find(text)] == [TOKEN, TOKEN]


@pytest.mark.parametrize("words", ["Secret access key: ", "use aws_secret_access_key = ", "The API key is\n"])
def test_a_key_with_no_form_is_masked_after_the_words_that_name_it(words):
    assert secrets.mask(f"{words}{word(40)} today.") == f"{words}[secret] today."
    assert secrets.find(f"{words}in-the-vault-of-the-platform-team today.") == []


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize("cut", [3, 10, 22])
@pytest.mark.parametrize("prefix", ["ghp_", "sk-proj-", "glpat-", "github_pat_"])
def test_both_parts_of_a_token_with_a_break_in_it_are_masked(prefix, cut, gap):
    rest = word(48)
    masked = secrets.mask(f"Use {prefix}{rest[:cut]}{gap}{rest[cut:]} to log in.")
    assert masked == f"Use [secret]{gap}[secret] to log in."


def test_the_words_after_a_token_or_a_prefix_stay():
    assert secrets.mask(f"ghp_{word(36)} authenticates you.") == "[secret] authenticates you."
    prose = "Tokens that begin with ghp_ authenticate people, and sk-proj- identifies internationalization projects."
    assert secrets.mask(prose) == prose
