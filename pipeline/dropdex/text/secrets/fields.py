"""Judges whether a field holds a secret, by its name and its value."""

import re
from collections.abc import Callable
from functools import lru_cache

_PASSWORD = (
    r"pass[_ -]?(?:word|wd|phrase|wort|code)s?|pwd|kennwort|wachtwoord|mot.?de.?passe|contrase.a|senha"
)
OTHER_SCRIPTS = "пароль|Пароль|密码|パスワード"  # Known only as the name of a cell.
_KEY_USES = "api|secret|access|private|encryption|signing|master|account|shared|auth|subscription"
_ACCOUNTS = (
    "db|database|sql|pg|postgres|redis|smtp|mail|ftp|ssh|ldap|admin|root|user|login|auth|store|key|proxy|become"
    "|require|bind"
)
# The names that `test_for` knows end in one of these.
_ENDINGS = (
    rf"{_PASSWORD}|secret|token|credentials?|(?:{_KEY_USES})[_ .-]?key(?:[_-]?base)?|key[_-]?data"
    rf"|(?:(?:{_ACCOUNTS})[_.-]?|\b|_)(?:pass|pw)|(?:\b|_)(?:psk|auth|sig)"
)
_SUFFIXES = "value|plain|b64|base64|confirmation|confirm|prod|dev|test"
NAME_END = rf"(?i:(?:{_ENDINGS})(?:[ _.-]?(?:{_SUFFIXES})|[_-]?\d+)?)"
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_SUFFIX = re.compile(rf"(?:_?(?:{_SUFFIXES}|\d++))++$")
_NOT_A_SECRET = re.compile(
    r"(?:^|_)(?:has|is|use|ask|show|hide|allow|enable|require|need|forgot|reset|change|enter|invalid|wrong"
    r"|incorrect|missing|no|min|max|public|publishable|update|generate)_[a-z]+(?:_key|_token)?$"
    r"|(?:random|empty)_(?:root_)?password$|(?:page|next|continuation|sync)_token$|existing_secret$"
)
_IS_PASSWORD = re.compile(
    rf"(?:{_PASSWORD}|{OTHER_SCRIPTS})$|(?:^|_)passwords_[^_]+$|(?:client|app|api|consumer|shared)_?secret$"
    rf"|(?:{_ACCOUNTS})_?(?:pass|pw)$"
)
_IS_KEY = re.compile(
    rf"(?:{_KEY_USES})_?key(?:_base)?$"
    r"|(?:api|access|auth|refresh|bearer|bot|session|secret|private)_?token$|client_key_data$|(?:^|_)psk$"
)
_MAY_BE_PASSWORD = re.compile(r"(?:^|_)(?:pass|pw)$|secret$")
_MAY_BE_TOKEN = re.compile(r"(?:^|_)(?:token|auth|sig|credentials?)$")

_PLACEHOLDER = re.compile(
    r"\$[A-Z_]+\d?|\$[a-z_:.A-Z]+|\$\d|.*\$[{(].*[})].*|\$[{(].*|.*\{\{.*\}\}.*|\{[{%].*|[#%@]?\{[\w .:\[\]'\"-]*\}"
    r"|<[^<>]*>\]?|<[a-zA-Z _-]+|\[[a-zA-Z _-]*\]?|\([a-zA-Z _-]*\)|%\w+%|%(?:\(\w+\))?s|@\w+@|__\w+__"
    r"|[\W_]*|[01]|!vault|[xX.*-]+|.*(?:\.\.\.|…|\*\*\*|xxxx|XXXX)"
    r"|(?i:(?:\w+[_-])?(?:your|insert|replace)[a-z _-]*|[a-z _-]+[ _-]here|null|none|nil|true|false|yes|no|on|off"
    r"|n/a|tbd|todo|redacted|hidden|required(?:\|.*)?|optional|undefined|empty|unset|str|string|text|bytes|bool(?:ean)?"
    rf"|(?:my|the|user|api|app|auth|access|client)?[_-]?(?:{_PASSWORD}|pass|pw|secret|token|key))"
    r"|(?:[A-Z]+_)+(?:PASS(?:WORD)?|PWD|SECRET|TOKEN|KEY)|(?:env|vault|file|op|arn|secretsmanager):\S+"
)
_MAX_PLACEHOLDER = 120  # In characters.
_PATH = re.compile(
    r"(?:~|\.{0,2})(?:/Users|/[a-z_.][\w.-]*)(?:/[a-z_.][\w.-]*)+/?|[A-Z]:\\.*|[\w/.~-]+\.(?:pem|key|json|txt|p12|ya?ml)|https?://.*"
)
# Words of a description. Not "the", "to" or "of", which a passphrase may have too.
_DESCRIBING_WORD = re.compile(
    rf"(?<!\S)(?:see|ask|not|use[ds]?|your?|their|must|{_PASSWORD})[.,:]?(?!\S)", re.I
)
_CHANGE = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
MAX_NAME = 100  # The characters at the end of a name that are looked at.
_MIN_PASSWORD = 6  # In characters, where the name leaves doubt, as `pass` and `secret` do.
_MIN_KEY = 8  # In characters. `api_key: demo` is not one.
_MIN_TOKEN = 16  # In characters. A token may also be a word of a text, such as "COVID-19".
_MIN_CHANGES = 3  # Between letters and digits, or from small to capital letters. `oauth2Client` has two.


def is_secret(name: str, value: str) -> bool:
    return (test := test_for(name)) is not None and test(value) and not is_placeholder(value)


@lru_cache(maxsize=4096)
def test_for(name: str) -> Callable[[str], bool] | None:
    """What a value under this name must be like to be a secret. None if the name is not that of a secret."""
    words = _SUFFIX.sub("", "_".join(filter(None, _WORD_BREAK.split(name[-MAX_NAME:]))).lower())
    if _NOT_A_SECRET.search(words):
        return None
    if _IS_PASSWORD.search(words):
        return _is_password
    if _IS_KEY.search(words):
        return _is_key
    if _MAY_BE_PASSWORD.search(words):
        return _is_strong_password
    return _is_token if _MAY_BE_TOKEN.search(words) else None


def is_placeholder(value: str) -> bool:
    """Whether the value stands for a secret, or says that there is none."""
    return len(value) <= _MAX_PLACEHOLDER and bool(_PLACEHOLDER.fullmatch(value) or _PATH.fullmatch(value))


def is_prose(value: str) -> bool:
    return " " in value and _DESCRIBING_WORD.search(value) is not None


def is_random(word: str) -> bool:
    return len(_CHANGE.findall(word)) >= _MIN_CHANGES


def _is_password(value: str) -> bool:
    return not is_prose(value)


def _is_key(value: str) -> bool:
    return len(value) >= _MIN_KEY and " " not in value


def _is_strong_password(value: str) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= _MIN_PASSWORD and " " not in value and (is_mixed or is_random(value))


def _is_token(value: str) -> bool:
    return len(value) >= _MIN_TOKEN and " " not in value and is_random(value)
