"""Knows the files that exist to hold keys or passwords. Masking could miss some of them, so they are skipped."""

import codecs
import re
from typing import NamedTuple

from dropdex.errors import Unreadable

_NAMES = {
    "key": (
        r"id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]+|\.txt|\.bak|\.old)?|ssh_host_\w+_key|[._]?netrc|\.?pgpass(?:\.conf)?"
        r"|\.?(?:git-)?credentials|\.?(?:npmrc|pypirc|htpasswd|htdigest|s3cfg|vault-token)|kubeconfig(?:\.ya?ml)?"
        r"|(?!.*(?:example|sample|template))(?:\.env\..*|.*\.env)|.*\.(?:pem|ppk|p8|kubeconfig|htpasswd|keytab)"
    ),
    "store": r".*\.(?:p12|pfx|jks|keystore|kdbx?|1pux|1pif|psafe3|keychain(?:-db)?)",
    "dot-key": r".*\.key",
    "codes": r".*(?:recovery|backup|2fa|mfa)[ _-]?(?:codes?|keys?).*",
    "suspect": r"(?:credentials|secrets?|passwords)\.(?:json|ya?ml|txt|ini|toml|xml)",
}
_NAME = re.compile("|".join(f"({pattern})" for pattern in _NAMES.values()))
_KEY_STORES = (b"\x03\xd9\xa2\x9a", b"\xfe\xed\xfe\xed", b"PWS3")  # KeePass, Java and Password Safe.
_DOCUMENTS = (b"PK\x03\x04", b"%PDF", b"\xd0\xcf\x11\xe0")  # Keynote saves a zip under the name .key.
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HEAD_BYTES = 1 << 15

# In these patterns, each list is of things that the start of a file must all have.
_EXPORTS = (
    (
        r"\A\{",
        r'"encrypted"\s*:\s*(?:true|false)',
        r'"(?:folders|collections|vaults|encKeyValidation\w*|login)"\s*:',
    ),
    (r"\A\{", r'"accounts"\s*:', r'"vaults"\s*:', r'"attrs"\s*:'),
    (r"\A\{", r'"(?:AUTHENTIFIANT|encryptedPassword|secureContents)"\s*:'),
    (r"\A(?:<\?xml[^>]*>\s*)?<(?:KeePassFile|pwlist|!DOCTYPE KEEPASSX_DATABASE)\b",),
)
_CREDENTIALS = (
    (
        r"\A\{\s*\"\w+\"\s*:\s*\"",
        r'"type"\s*:\s*"(?:service_account|authorized_user)"',
        r'"(?:private_key|refresh_token)"\s*:',
    ),
    (r"\A\{\s*\"(?:auths|installed|web)\"\s*:", r'"(?:auth|client_secret)"\s*:\s*"[^"]'),
    (r"\A\{\s*\"(?:keys|kty|kid|alg|use|crv|[dnepk])\"\s*:", r'"kty"\s*:', r'"[dk]"\s*:\s*"[\w-]{20}'),
    (
        r"\A(?:apiVersion|kind|clusters):",
        r"(?m)^kind: Config\s*$",
        r"(?m)^users:",
        r"(?:key-data|token|password): ",
    ),
    (r"\A(?:#.*\n|---\n)*+(?:apiVersion|kind|data):", r"(?m)^kind: Secret\s*$", r"(?m)^(?:data|stringData):"),
)
# Files of which each line is a credential. The first pattern fits every line, and the second some line.
_LINES = (
    (r"\[[^\]]*\]|[\w.-]+ ?=.*", r"(?i)aws_secret_access_key ?= ?\S{20}"),
    (
        r"(?:(?:machine|login|password|account) \S++\s*+|default\s*+)++",
        r"\bmachine \S+\s+login \S+\s+password ",
    ),
    (r"[\w.*/-]+:(?:\d{2,5}|\*):[\w*-]+:[\w.@*-]+:\S+", r"(?m)^[a-z*/][^:\n]*:(?:[56]\d{3}|\*):"),
    (r"[\w.@-]+:(?:\$(?:apr1|2[aby]|[156y])\$|\{SHA\}|[*!]).*", r":(?:\$\w+\$|\{SHA\})"),
    (r"https?://[^\s:/]+:[^\s/]+@[\w.:-]+/?|otpauth://\S+", r"://"),
    (r"[\w@/.:-]+ ?=.*", r"(?m)^//\S+:_(?:authToken|password|auth) ?= ?[^$\s]"),
    (r"AGE-SECRET-KEY-1\w+", r"AGE-"),
)
_ARMOURED = re.compile(r"-{4,5} ?BEGIN [^\n]*+\n(?:(?!-{4,5} ?END )[^\n]*+\n)*+[^\n]*+")
_BESIDE_KEYS = re.compile(r"(?:Bag|Key) Attributes.*|[\w.]+ ?[:=].*|ssh-\w+ .*")
_COLUMNS = (
    r"(?:login_)?password",
    r"(?:login[_ ])?(?:user ?name|name)(?<!^name)|login|user|e-?mail",
    r"(?:login[_ ])?ur[li]s?|web ?site|console login link|console sign-in url",
)
_CODES_TITLE = re.compile(r"(?:recovery|backup|verification|scratch) (?:code|key)", re.I)
_CODES_LINE = re.compile(
    r"(?:(?:\d\d?[.)]|[-*•]|\[ \])?\s*(?=[a-zA-Z -]{0,12}\d)[a-zA-Z\d]{4,}+(?:[ -][a-zA-Z\d]{3,8}+)*+\s*)++"
)
_GITHUB_CODES = re.compile(r"(?:[0-9a-f]{5}-[0-9a-f]{5}(?:\s+|\Z)){16}")
_MIN_CODE_LINES = 4  # Google prints ten codes in five lines.
_MAX_CODE_LINE = 80  # In characters.
_MAX_WORDS_BESIDE_CODES = 100  # Google's file has about 50. A guide that shows examples has more.


class KeyFile(NamedTuple):
    what: str
    is_text: bool

    def refusal(self) -> Unreadable:
        remedy = "Move it out of the knowledge folder, or add it to `ignore`."
        if self.is_text:
            remedy += (
                ' If agents may see it, set include = ["secrets"] for it under [[files]] in dropdex.toml.'
            )
        return Unreadable("key_file", f"looks like {self.what}, so it is not indexed.", remedy)


def name_kind(path: str) -> str:
    """All that the file's name contributes to skipping and masking. It is a part of the file's recipe."""
    name = path.rpartition("/")[2].lower()
    kind = list(_NAMES)[found.lastindex - 1] if (found := _NAME.fullmatch(name)) and found.lastindex else ""
    return f"{kind}+yaml" if is_yaml(name) else kind


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def recognise(data: bytes, path: str) -> KeyFile | None:
    named, start = name_kind(path).removesuffix("+yaml"), data[:_HEAD_BYTES]
    if not data or (data.startswith(_DOCUMENTS) and named != "store"):
        return None
    head = start.decode("utf-16" if start.startswith(_UTF16) else "utf-8-sig", "replace")
    if named == "store" or data.startswith(_KEY_STORES) or ("\0" in head and named in ("key", "dot-key")):
        return KeyFile("a store of keys or passwords", is_text=False)
    what = None if "\0" in head else _text_kind(head.strip().replace("\r\n", "\n"), named)
    return KeyFile(what, is_text=True) if what else None


def _text_kind(head: str, named: str) -> str | None:
    lines = [line for line in map(str.strip, head.split("\n")) if line and line[0] not in "#;"]
    if _is_private_key(head):
        return "a private key"
    if _has_all(_EXPORTS, head) or (lines[1:] and _is_export_header(lines[0])):
        return "an export of passwords"
    if _are_recovery_codes(head, lines, named == "codes"):
        return "a list of recovery codes"
    if named == "key" or (named == "dot-key" and lines and not any(" " in line for line in lines)):
        return "a file of keys, certificates or passwords"
    if (
        _has_all(_CREDENTIALS, head)
        or _is_all_credentials(head, lines)
        or (named == "suspect" and _is_secrets(head, lines))
    ):
        return "a file of credentials"
    return None


def _has_all(kinds: tuple[tuple[str, ...], ...], head: str) -> bool:
    return any(all(re.search(pattern, head) for pattern in patterns) for patterns in kinds)


def _is_private_key(head: str) -> bool:
    """A key with notes around it is not one: the notes are read, and the key is masked."""
    from dropdex.text.secrets import private_keys

    if head.startswith("PuTTY-User-Key-File-"):
        return True
    if "PRIVATE KEY" not in head or not any(private_keys.spans(head)):
        return False
    rest = filter(None, map(str.strip, _ARMOURED.sub("", head).split("\n")))
    return head.startswith(("----", "Bag Attributes")) and all(map(_BESIDE_KEYS.fullmatch, rest))


def _is_export_header(line: str) -> bool:
    names = [name.strip("\"' ") for name in re.split("[,;\t]", line.lower())]
    is_login = all(any(re.fullmatch(pattern, name) for name in names) for pattern in _COLUMNS)
    return is_login or {"access key id", "secret access key"} <= set(names)


def _are_recovery_codes(head: str, lines: list[str], is_named: bool) -> bool:
    if not (is_named or _CODES_TITLE.search(head, 0, 500)):
        return _GITHUB_CODES.fullmatch(head) is not None
    others = [line for line in lines if len(line) > _MAX_CODE_LINE or not _CODES_LINE.fullmatch(line)]
    words = sum(len(line.split()) for line in others)
    return len(lines) - len(others) >= (_MIN_CODE_LINES if others else 1) and words <= _MAX_WORDS_BESIDE_CODES


def _is_all_credentials(head: str, lines: list[str]) -> bool:
    return any(
        lines and all(re.fullmatch(every, line) for line in lines) and re.search(some, head)
        for every, some in _LINES
    )


def _is_secrets(head: str, lines: list[str]) -> bool:
    """Whether a file with a name such as credentials.json has a secret, and is not a text about them."""
    from dropdex.text import secrets
    from dropdex.text.secrets.fields import is_prose

    return bool(secrets.find(head, is_config=True)) and sum(map(is_prose, lines)) * 2 < len(lines)
