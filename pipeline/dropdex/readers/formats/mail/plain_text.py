"""Undoes what a mail program does to plain text in order to send it."""

import re

_SIGNATURE_LINE = "-- "
_SIGNED = "-----BEGIN PGP SIGNED MESSAGE-----\n"
_SIGNATURE, _SIGNATURE_END = "\n-----BEGIN PGP SIGNATURE-----", "-----END PGP SIGNATURE-----"
_ARMOUR_HEADERS = re.compile(r"(?:(?:Hash|Charset|Comment|NotDashEscaped): .*\n)*+")


def unflowed(text: str, delete_space: bool) -> str:
    """Join each line that ends in a space to the next, if both are quoted alike (RFC 3676)."""
    joined: list[str] = []
    open_depth: int | None = None  # The number of quote marks of a line that goes on.
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        line = line[depth:].removeprefix(" ")
        if depth != open_depth or line == _SIGNATURE_LINE:
            joined.append(f"\n{'>' * depth} " if depth else "\n")
        flows = line.endswith(" ") and line != _SIGNATURE_LINE
        joined.append(line[:-1] if flows and delete_space else line)
        open_depth = depth if flows else None
    return "".join(joined)[1:]


def unsigned(text: str) -> str:
    """Remove the frame of a PGP signature, and the "- " that it puts before a line's first dash."""
    before, *signed = f"\n{text}".split(f"\n{_SIGNED}")
    for number, each in enumerate(signed):
        content, _, rest = each.partition(_SIGNATURE)
        content = _ARMOUR_HEADERS.sub("", content, 1).replace("\n- ", "\n")
        signed[number] = content + rest.partition(_SIGNATURE_END)[2]
    return "\n".join([before, *signed])[1:]
