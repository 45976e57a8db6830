import json
from email.message import EmailMessage

import pytest

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from tests.documents.keys import PASSWORD, TOKEN, armoured, private_key, word

CODES = [f"{word(5, n, '0123456789abcdef')}-{word(5, -n, '0123456789')}" for n in range(1, 17)]
DIGITS = [f"{word(4, n, '0123456789')} {word(4, -n, '0123456789')}" for n in range(1, 11)]
BY_CONTENT = {
    "pem": private_key,
    "openssh": lambda: private_key("openssh"),
    "pgp": lambda: private_key("pgp"),
    "putty": lambda: private_key("putty"),
    "bundle": lambda: armoured("CERTIFICATE", [word(64)]) + private_key(),
    "cut short": lambda: private_key()[:500],
    "service account": lambda: json.dumps({"type": "service_account", "private_key": private_key()}),
    "aws": lambda: f"[default]\naws_access_key_id = {word(20)}\naws_secret_access_key = {word(40)}\n",
    "netrc": lambda: f"machine example.com\n  login ann\n  password {PASSWORD}\n",
    "pgpass": lambda: f"# Production\ndb.example.com:5432:*:ann:{PASSWORD}\n",
    "npmrc": lambda: f"//registry.example.com/:_authToken={word(30)}\n",
    "htpasswd": lambda: f"ann:$apr1${word(8)}${word(22)}\n",
    "git": lambda: f"https://ann:{PASSWORD}@example.com\n",
    "kubeconfig": lambda: f"apiVersion: v1\nkind: Config\nusers:\n- user:\n    token: {word(30)}\n",
    "kubernetes": lambda: f"apiVersion: v1\nkind: Secret\nstringData:\n  shop: {PASSWORD}\n",
    "chrome": lambda: f"name,url,username,password,note\na,https://a.example,ann,{PASSWORD},\n",
    "firefox": lambda: f'"url","username","password","httpRealm"\n"https://a.example","ann","{PASSWORD}",\n',
    "safari": lambda: f"Title,URL,Username,Password,Notes,OTPAuth\na,https://a.example,ann,{PASSWORD},,\n",
    "bitwarden csv": lambda: f"name,login_uri,login_username,login_password\na,b,ann,{PASSWORD}\n",
    "keepass csv": lambda: f'"Account","Login Name","Password","Web Site"\n"a","ann","{PASSWORD}","b"\n',
    "bitwarden": lambda: json.dumps({"encrypted": False, "folders": [], "items": [{"notes": PASSWORD}]}),
    "1password": lambda: json.dumps({"accounts": [{"attrs": {}, "vaults": []}]}),
    "keepass": lambda: '<?xml version="1.0"?>\n<KeePassFile><Root/></KeePassFile>',
    "github codes": lambda: "\n".join(CODES),
    "google codes": lambda: (
        "SAVE YOUR BACKUP CODES\n\n"
        + "".join(f"{n + 1}. {DIGITS[n]}\t\t {n + 6}. {DIGITS[n + 5]}\n" for n in range(5))
    ),
}


@pytest.mark.parametrize("name", ["notes.txt", "export.csv", "work", "a.bak"])
@pytest.mark.parametrize("kind", BY_CONTENT)
def test_a_key_file_is_known_by_its_content(problem, kind, name):
    assert problem(BY_CONTENT[kind](), name, read_as_text=("*",)).code == "key_file"


def test_it_is_known_in_utf16(problem):
    assert problem(BY_CONTENT["chrome"]().encode("utf-16"), "a.csv").code == "key_file"


@pytest.mark.parametrize(
    "name",
    [
        "id_rsa",
        "ssh/ID_ED25519_work",
        "aws/credentials",
        ".netrc",
        ".env",
        "prod.env",
        "kubeconfig",
        "a.pem",
        "a.key",
    ],
)
def test_a_key_file_is_known_by_its_name_and_include_reads_it(read, problem, name):
    found = problem(word(30), name, read_as_text=("*",))
    assert found.code == "key_file"
    assert "read_as_text" not in found.remedy
    assert 'include = ["secrets"]' in found.remedy
    assert read(word(30), name, include=("secrets",)).texts == [word(30)]


@pytest.mark.parametrize(
    ("name", "data"), [("a.p12", b"0\x82\x01"), ("a.key", b"0\x82\0\1"), ("vault", b"\x03\xd9\xa2\x9a\0")]
)
def test_a_binary_store_is_not_offered_for_reading(problem, name, data):
    found = problem(data, name)
    assert found.code == "key_file"
    assert "include" not in found.remedy


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("credentials.md", "Nurses renew their credentials in May."),
        ("credentials.txt", "Nurses renew their credentials in May."),
        ("credentials.json", '[{"name": "Ann", "credential": "Registered Nurse"}]'),
        ("id_rsa.md", "Run ssh-keygen. The file begins with\n\n" + armoured("RSA PRIVATE KEY", ["..."])),
        ("backup-codes.txt", "Print your backup codes, which look like this:\n\n1234 5678\n"),
        ("sites.csv", "name,url,username\na,https://a.example,ann\n"),
        ("orders.txt", "\n".join(DIGITS)),
        ("times.txt", "mon:10:30:ann:desk\n"),
    ],
)
def test_a_text_about_keys_is_read(read, name, content):
    result = read(content, name)
    assert result.texts
    assert result.left_out == {}


def test_notes_around_a_key_are_read(read):
    assert (
        read(private_key() + "\nAsk Ann before you use it.", "a.txt").texts[-1]
        == "Ask Ann before you use it."
    )


def test_a_keynote_file_is_not_a_key(problem, zipped):
    assert problem(zipped({"Index/Document.iwa": "x"}), "talk.key").code == "unsupported"


def test_a_key_in_an_archive_is_a_warning_that_names_it(read, zipped):
    result = read(zipped({"ssh/id_rsa": private_key(), "a.txt": "Hello."}), "a.zip")
    assert result.texts == ["Hello."]
    assert result.messages == ["has a part (ssh/id_rsa) that looks like a private key, so it is not indexed."]


def test_an_archive_of_only_keys_has_that_cause(read, zipped):
    result = read(zipped({"credentials": TOKEN}), "a.zip")
    assert readers.conclude(0, result.document.notices)[0].code == "key_file"


def test_an_attached_export_is_a_warning(read):
    message = EmailMessage()
    message["From"] = "ann@example.com"
    message.set_content("Here.")
    message.add_attachment(BY_CONTENT["chrome"](), filename="list.csv")
    assert read(message.as_bytes(), "a.eml").warnings == ["key_file"]


@pytest.mark.parametrize(("one", "other"), [("notes", "id_rsa"), ("a.txt", "a.yaml"), ("a.bin", "a.pem")])
def test_names_that_are_read_differently_have_different_recipes(one, other):
    assert len({readers.recipe(name, "text", False, ReaderSettings()) for name in (one, other)}) == 2
