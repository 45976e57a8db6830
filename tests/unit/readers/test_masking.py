import json
import textwrap
from email.message import EmailMessage

import pytest

from dropdex import readers
from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.readers.document import corrupt
from tests.documents.keys import PASSWORD, TOKEN, armoured, leaks, private_key, word


def everything(result):
    document = result.document
    return repr([result.blocks, document.properties, document.details, document.notices])


FILES = {
    "a.yaml": "db:\n  host: kept\n  Password: §\n",
    "block.yml": "db:\n  password: >-\n    §\n\n    §\n  host: kept\n",
    "env.yaml": "env:\n  - name: DB_PASSWORD\n    value: §\n  - name: HOST\n    value: kept\n",
    "list.yaml": "passwords:\n  - §\nhost: kept\n",
    "phrase.json": '{"host": "kept", "password": "§ of the north"}',
    "front.md": "---\ntitle: Shop\ndb:\n  password: §\n---\nkept\n",
    "fenced.md": "# Shop\n\n```yaml\nhost: kept\npassword: §\n```\n",
    "link.md": "[kept](https://ann:§@example.com/)",
    "heading.md": "# ftp://ann:§@example.com\n\nkept\n\nMore.",
    "table.md": "| System | Username | Password |\n|---|---|---|\n| kept | ann | § |\n",
    "a.csv": "system,user,password\nkept,ann,§\n",
    "pairs.csv": "name,value\nhost,kept\nDB_PASSWORD,§\nport,80\n",
    "head.csv": "id,ftp://ann:§@example.com\n1,kept\n2,b\n",
    "a.json": '{"db": {"host": "kept", "password": "§"}}',
    "escaped.json": '{"host": "kept", "p\\u0061ssword": "§"}',
    "html.json": '{"body": "<p>kept</p><p>ftp://ann:§@example.com</p>"}',
    "label.json": '[{"password": "§", "hosts": [{"a": "kept"}, {"a": "b"}]}]',
    "env.json": '{"env": [{"name": "DB_PASSWORD", "value": "§"}, {"name": "HOST", "value": "kept"}]}',
    "broken.jsonl": '{"a": "kept"}\n{"a": 2}\n{"password": "§", \n',
    "element.xml": "<c><host>kept</host><password>§</password></c>",
    "root.xml": "<password note='kept'>§</password>",
    "attribute.xml": '<c><db host="kept" password="§"/></c>',
    "add.xml": '<c><add key="host" value="kept"/><add key="password" value="§"/></c>',
    "one.xml": '<c><s host="kept"><add value="§" key="password"/></s></c>',
    "entry.xml": '<c><entry key="host">kept</entry><entry key="db.password">§</entry></c>',
    "property.xml": "<c><p1><name>db.password</name><value>§</value></p1><host>kept</host></c>",
    "plist.xml": "<dict><key>Host</key><string>kept</string><key>Password</key><string>§</string></dict>",
    "a.html": "<title>ftp://ann:§@example.com</title><p>kept</p>",
}


@pytest.mark.parametrize("name", FILES)
def test_a_password_is_nowhere_in_what_a_file_gives_and_counts_once(read, name):
    result = read(FILES[name].replace("§", PASSWORD), name)
    assert PASSWORD not in everything(result)
    assert "kept" in everything(result)
    assert result.left_out == {"SECRET": 1}


@pytest.mark.parametrize("name", FILES)
def test_include_keeps_it(read, name):
    result = read(FILES[name].replace("§", PASSWORD), name, include=("secrets",))
    assert PASSWORD in everything(result)
    assert result.left_out == {}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("wifi.md", "| Network | Password |\n|---|---|\n| Guest | maple-harbour |\n"),
        ("wifi.txt", "Network: Guest\nPassword: maple-harbour\n"),
        ("faq.json", '[{"answer": "Guest wifi password: maple-harbour"}]'),
        ("words.json", '[{"token": "the", "password_min_length": 12, "password": "${DB_PASSWORD}"}]'),
    ],
)
def test_knowledge_stays(read, name, content):
    result = read(content, name)
    assert result.blocks == read(content, name, include=("secrets",)).blocks
    assert result.left_out == {}


@pytest.mark.parametrize("before", [1, 180, 199, 200, 201])
def test_a_key_is_masked_wherever_a_batch_ends(read, before):
    key = armoured("PGP PRIVATE KEY BLOCK", [word(64, seed).title() for seed in range(450)])
    result = read("Step\n" * before + key + "Done", "notes.txt")
    assert leaks(key, everything(result)) == []
    assert result.texts[-1] == "Done"
    assert result.left_out == {"SECRET": 1}


@pytest.mark.parametrize(
    ("name", "head", "tail", "encoding"),
    [
        ("a.txt", "", f"password\t= {PASSWORD}\r\n", "utf-8"),
        ("a.txt", "", f"password: {PASSWORD}", "utf-16"),
        ("a.txt", "", f"pass\u200bword: {PASSWORD}", "utf-8"),
        ("a.yaml", "", f"- name: DB_PASSWORD_PROD\r\n  value: {PASSWORD}", "utf-8"),
        ("a.csv", "user,Password (prod)\n", f"ann,{PASSWORD}", "utf-8"),
        ("a.csv", "login,Пароль\n", f"ann,{PASSWORD}", "utf-8"),
    ],
)
def test_a_large_file_is_masked_although_its_bytes_are_tested_first(read, name, head, tail, encoding):
    filler = f"{'a' * 1000},\n" * 101
    assert PASSWORD not in everything(read(f"{head}{filler}{tail}".encode(encoding), name))


def test_a_value_is_masked_if_its_name_is_in_the_batch_before(read):
    text = "".join(f"- name: DB_PASSWORD\n  value: {word(14, n)}\n  port: {n}\n" for n in range(300))
    result = read(text, "a.yaml")
    assert result.texts[1::3] == ["  value: [secret]"] * 300
    assert result.left_out == {"SECRET": 300}


@pytest.mark.parametrize("first_page", [1, 2])
def test_a_key_over_two_pages_is_masked_also_by_a_job_that_begins_at_the_second(pdf, first_page):
    lines = ["Our key is below.", *(key := private_key()).split("\n"), "Keep it safe."]
    pages = [[(50, 700 - 12 * at, line) for at, line in enumerate(part)] for part in (lines[:14], lines[14:])]
    text = repr(list(readers.read(pdf(*pages), "a.pdf", ReaderSettings(), first_page).blocks))
    assert leaks(key, text) == []
    assert "Keep it safe." in text


def test_a_mail_is_masked_in_its_subject_its_quotation_and_the_names_of_its_parts(read):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.com", f"Use {TOKEN}"
    message.set_content("You wrote:\n\n" + textwrap.indent(key := private_key("openssh"), "> "))
    message.add_attachment("Hello.", filename=f"{TOKEN}.txt")
    result = read(message.as_bytes(), "a.eml")
    assert TOKEN not in everything(result)
    assert leaks(key, everything(result)) == []
    assert result.left_out == {"SECRET": 2}


def test_a_key_in_a_json_string_is_masked(read):
    result = read(json.dumps({"host": "db", "pem": (key := private_key())}), "a.json")
    assert leaks(key, everything(result)) == []


def test_the_rows_of_a_masked_table_share_one_head(read):
    result = read(f"id,{TOKEN}\n" + "".join(f"{n},note {n}\n" for n in range(500)), "a.csv")
    assert len({id(block.table) for block in result.blocks}) == 1
    assert result.blocks[-1].table.columns == ("id", "[secret]")


@pytest.mark.parametrize("outer", [(), ("secrets",)])
def test_a_member_is_masked_by_its_own_setting(zipped, outer):
    rules = (
        FileRule("*.zip", include=outer),
        FileRule("open.txt", include=("secrets",)),
        FileRule("shut.txt", include=()),
    )
    document = readers.read(
        zipped({"open.txt": TOKEN, "shut.txt": TOKEN}), "a.zip", ReaderSettings(files=rules)
    )
    assert [block.text for block in document.blocks] == [TOKEN, "[secret]"]
    assert document.left_out == {"SECRET": 1}


def test_a_problem_does_not_quote_a_secret():
    assert (
        corrupt("is damaged", ValueError(f"bad value {TOKEN}")).problem.message
        == "is damaged (bad value [secret])."
    )
