"""Finds tokens whose form names their issuer, and the passwords in URLs and HTTP headers."""

import re
from collections.abc import Iterator

from dropdex.text.secrets.fields import is_placeholder, is_random
from dropdex.text.secrets.spans import Scanner, Span

_ALNUM, _URL_SAFE = "[A-Za-z0-9]", r"[\w-]"
# Lengths are lower bounds, because issuers lengthen their tokens. A short prefix needs more after it.
_FORMS = {
    "1Password": r"ops_eyJ[\w+/=-]{40,}",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    "Airtable": rf"\bpat{_ALNUM}{{14}}\.[0-9a-f]{{64}}",
    "Anthropic, OpenAI, OpenRouter": rf"\bsk-(?:(?:ant|proj|svcacct|admin|or-v1)-|{_ALNUM}{{20}}){_URL_SAFE}{{12,}}",
    "Atlassian": r"AT[AC]TT3[\w=-]{40,}",
    "AWS": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "Databricks": r"\bdapi[0-9a-f]{32}",
    "DigitalOcean": r"do[opr]_v1_[0-9a-f]{40,}",
    "Docker": rf"dckr_[po]at_{_URL_SAFE}{{20,}}",
    "Doppler": r"\bdp\.(?:pt|st|sa|ct)\.[\w.-]{40,}",
    "GitHub": rf"gh[pousr]_{_ALNUM}{{20,}}|github_pat_\w{{20,}}",
    "GitLab": rf"gl(?:pat|ptt|rt|dt|cbt|oas)-{_URL_SAFE}{{20,}}(?:\.{_URL_SAFE}+)*",
    "Google": rf"AIza{_URL_SAFE}{{30,}}|(?:GOCSPX-|ya29\.(?:c\.)?|\b1//0){_URL_SAFE}{{24,}}",
    "Grafana": r"\bgl(?:sa|c)_[\w+/=]{32,}",
    "Groq, Hugging Face, npm, Replicate, xAI": rf"\b(?:gsk_|hf_|npm_|r8_|xai-|pplx-){_ALNUM}{{30,}}",
    "HashiCorp": rf"\bhv[sbr]\.{_URL_SAFE}{{24,}}",
    "JSON Web Token": rf"eyJ{_URL_SAFE}{{8,}}\.eyJ{_URL_SAFE}{{4,}}\.{_URL_SAFE}{{8,}}",
    "Linear, Notion, Postman": rf"\b(?:lin_api_|ntn_|secret_){_ALNUM}{{40,}}|PMAK-[0-9a-f-]{{50,}}",
    "Mailgun": r"\bkey-[0-9a-f]{32}\b",
    "PyPI, RubyGems": rf"pypi-Ag{_URL_SAFE}{{30,}}|rubygems_[0-9a-f]{{48}}",
    "SendGrid": rf"\bSG\.{_URL_SAFE}{{16,}}\.{_URL_SAFE}{{16,}}",
    "Shopify": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    "Slack": r"(?:xox[abeprs]|xapp)-\d[\w-]{16,}",
    "Square": rf"sq0(?:atp|csp)-{_URL_SAFE}{{22,}}",
    "Stripe": rf"\b(?:[sr]k_(?:live|test)_|whsec_){_ALNUM}{{16,}}",
}
# Forms without a prefix, by the part that the quick test looks for. With them whole, it is 20 times slower.
_UNPREFIXED = {
    r"[78]Q~": r"[\w~.-]{3}[78]Q~[\w~.-]{31,}",  # Azure
    r"-us\d": r"\b[0-9a-f]{32}-us\d\d?\b",  # Mailchimp
    r":AA[\w-]{4}": r"\d{8,}:AA[\w-]{32,}",  # Telegram
    r"\.atlasv1\.": r"\w{14}\.atlasv1\.[\w-]{40,}",  # Terraform
}
_WEBHOOK = (
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,}"
)
_URL = r"://[^\s/:?#\[\"<]*:[^\s\"<>]+@[^\s@\"<>]*"
_HEADER = r"\b(?:[Bb]earer [\w.~+/-]{16,}|(?i:authorization)[\"': =]+(?i:basic|token) [\w+/-]{8,})=*"
# A key that has no form of its own, after words that name it, as in "the secret access key is …".
_NAMED = (
    r"(?i:(?:api|secret|access|private|account)[ _-]?(?:key|token)|client[ _-]?secret)"
    r"(?:\s+is:?|[\"'*]{0,2} ?[:=])[\s\"'`*]{1,8}[\w+/-]{24,}=*"
)
# The same forms, with white space allowed inside. On a page, the line break in a token has become a space.
_SPLIT = [re.sub(r"(?:\[([^][]+)\]|(\\w))(?=\{)", r"[\\s\1\2]", form) for form in _FORMS.values()]
CUE = "|".join([*_SPLIT, *_UNPREFIXED, _WEBHOOK, _URL, _HEADER, _NAMED])

_TOKENS = Scanner(*_FORMS.values(), *_UNPREFIXED.values())
_SPLIT_TOKENS, _TWO_WORDS = Scanner(*_SPLIT), re.compile(r"(\S{1,2000})\s{1,80}(\S{1,2000})")
_WEBHOOKS, _URLS, _VALUES = Scanner(_WEBHOOK), Scanner(_URL), Scanner(_HEADER, _NAMED)
_BEFORE_VALUE = re.compile(r".*[\s\"'`*]", re.S)
_BLANKED = re.compile(r"(?:[xX]{8}|0{16})$|(?i:your[_-])")
# A password may have an @ in it. What begins with a port is none: https://example.com:8080?from=ann@example.com.
_PASSWORD = re.compile(r"(?!\d{1,5}[/?#,;')])(.+?)@(?![^@/?,]*+@)")


def spans(text: str) -> Iterator[Span]:
    for start, end in _TOKENS.matches(text):
        if not _BLANKED.search(text, start, end):
            yield Span(start, end, start)
    yield from _split_spans(text)
    for cue, end in _WEBHOOKS.matches(text):
        if is_random(text[(start := text.rfind("/", cue, end - 1) + 1) : end]):
            yield Span(start, end, cue)
    for cue, end in _URLS.matches(text):
        found = _PASSWORD.match(text, text.index(":", cue + 1) + 1, end)
        if found and not is_placeholder(found[1]) and ("/" not in found[1] or _is_base64(found[1])):
            yield Span(*found.span(1), cue)
    for cue, end in _VALUES.matches(text):
        start = before.end() if (before := _BEFORE_VALUE.match(text, cue, end)) else cue
        if is_random(value := text[start:end].rstrip(".")) and not is_placeholder(value):
            yield Span(start, start + len(value), cue)


def _split_spans(text: str) -> Iterator[Span]:
    """Both parts of a token with a break in it. After a part that is a token by itself, the rest must be random."""
    for start, _ in _SPLIT_TOKENS.matches(text):
        if not (words := _TWO_WORDS.match(text, start)):
            continue
        joined, cut = words[1] + words[2], len(words[1])
        first, end = next(_TOKENS.matches(joined), (-1, 0))
        if first or end <= cut or _BLANKED.search(joined, 0, end):
            continue
        if is_random(joined[cut if _TOKENS.occurs(words[1]) else 0 : end]):
            yield Span(start, start + cut, start)
            yield Span(words.start(2), words.start(2) + end - cut, start)


def _is_base64(word: str) -> bool:
    return is_random(word) and re.fullmatch(r"[A-Za-z0-9+/=]+", word) is not None
