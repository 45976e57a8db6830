"""Keys, tokens and passwords that are made when the tests run, so that the repository holds none."""

import random
import string
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa


def word(length, seed=0, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{length} {seed}").choices(letters, k=length))


PASSWORD = word(14)
TOKEN = "gh" + "p_" + word(36)


def armoured(label, lines):
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""])


@cache
def private_key(kind="pem"):
    if kind == "pgp":
        lines = [word(64, seed) for seed in range(30)]
        return armoured("PGP PRIVATE KEY BLOCK", ["Version: GnuPG v2", "", *lines, word(22) + "==", "=a1Bc"])
    if kind == "putty":
        lines = ["PuTTY-User-Key-File-3: ssh-rsa", "Public-Lines: 1", word(64, "public"), "Private-Lines: 4"]
        return "\n".join([*lines, *(word(64, seed) for seed in range(4)), ""])
    key = rsa.generate_private_key(65537, 2048) if kind == "pem" else ed25519.Ed25519PrivateKey.generate()
    form = serialization.PrivateFormat.PKCS8 if kind == "pem" else serialization.PrivateFormat.OpenSSH
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def body(key):
    """The key's secret lines."""
    return [
        line for line in key.rpartition("Private-Lines")[2].split("\n") if len(line) > 16 and " " not in line
    ]


def leaks(key, text):
    """The pieces of the key that are in the text."""
    pieces = (line[at : at + 12] for line in body(key) for at in range(0, len(line) - 12, 6))
    return [piece for piece in pieces if piece in text]
