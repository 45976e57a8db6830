"""Tells from its headers whether a message was deleted or marked as spam."""

import re
from collections.abc import Callable

from dropdex.model.content.left_out import LeftOut

SPAM_LEVELS = range(5, 10)  # The spam confidence levels at which Exchange moves mail to the junk folder.
_MOZILLA_EXPUNGED, _MOZILLA_IMAP_DELETED = 0x8, 0x200000
_EVOLUTION_DELETED, _EVOLUTION_JUNK, _EVOLUTION_NOT_JUNK = 0x2, 0x80, 0x200
_HEX = re.compile(r"(?:[0-9a-f]{8}-)?([0-9a-f]{1,8})\b")  # Evolution puts the message's number first.
_DELETED_STATUS = re.compile(r"[roaftnu ]*d[roaftnu ]*")
_LABEL = re.compile(r'"[^"]*"|[^,"]+')
# Gmail exports its own labels in the language of the account.
_TRASH = {"trash", "bin", "papierkorb", "corbeille", "papelera", "cestino", "lixeira", "prullenbak", "kosz"}
_TRASH |= {"papperskorgen", "корзина", "ゴミ箱", "휴지통", "已删除邮件", "垃圾桶"}
_SPAM = {"spam", "skräppost", "спам", "迷惑メール", "스팸함", "垃圾邮件", "垃圾郵件"}
_VERDICTS = {
    "x-spam-flag": re.compile(r"(?:yes|true)\b"),
    "x-spam-status": re.compile(r"yes\b"),
    "x-spam": re.compile(r"(?:yes|true)\b"),
    "x-bogosity": re.compile(r"(?:spam|yes)\b"),
    "x-dspam-result": re.compile(r"spam\b"),
    "x-ms-exchange-organization-scl": re.compile(rf"[{SPAM_LEVELS[0]}-{SPAM_LEVELS[-1]}]\b"),
    "x-microsoft-antispam-mailbox-delivery": re.compile(r".*\bdest:j;"),
}


def unseen_as(header: Callable[[str], str]) -> LeftOut | None:
    """`header` gives the first value of a header, by its name in lower case. The last server writes first."""

    def value(name: str) -> str:
        return header(name).strip().lower()

    def bits(name: str) -> int:
        return int(found[1], 16) if (found := _HEX.match(value(name))) else 0

    labels = {label.strip('" \t\\') for label in _LABEL.findall(value("x-gmail-labels"))}
    keys = f"{value('x-mozilla-keys')} {value('x-keywords')}".replace(",", " ").replace("$", "").split()
    evolution = bits("x-evolution")
    if (
        bits("x-mozilla-status") & _MOZILLA_EXPUNGED
        or bits("x-mozilla-status2") & _MOZILLA_IMAP_DELETED
        or evolution & _EVOLUTION_DELETED
        or any(_DELETED_STATUS.fullmatch(value(name)) for name in ("x-status", "status"))
        or labels & _TRASH
    ):
        return LeftOut.DELETED_MAIL
    if labels & _SPAM or evolution & _EVOLUTION_JUNK:
        return LeftOut.SPAM
    # The mail program shows what its user called not junk, whatever a filter said.
    if "nonjunk" in keys or "notjunk" in keys or evolution & _EVOLUTION_NOT_JUNK:
        return None
    # Gmail, too, ignores the verdicts of other servers.
    filtered = not labels and any(verdict.match(value(name)) for name, verdict in _VERDICTS.items())
    return LeftOut.SPAM if filtered or "junk" in keys else None
