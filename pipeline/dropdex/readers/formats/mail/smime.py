"""Takes the content out of S/MIME signed data. The signature is not checked."""

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")  # The object identifier 1.2.840.113549.1.7.2.
_HEAD_BYTES = 20


def is_signed(data: bytes) -> bool:
    """The `smime-type` parameter is optional, so the data decides. Otherwise it is encrypted."""
    return _SIGNED_DATA in data[:_HEAD_BYTES]


def content(data: bytes) -> bytes | None:
    """Empty if the data holds only certificates or a signature, and None if it is damaged."""
    from asn1crypto.cms import ContentInfo

    try:
        found = ContentInfo.load(data)["content"]["encap_content_info"]["content"].native
    except ValueError:
        return None
    return found if isinstance(found, bytes) else b""
