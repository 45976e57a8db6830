"""Unpacks the RTF body of an Outlook message, as [MS-OXRTFCP] describes.

Most messages have one. `compressed_rtf.decompress` copies byte by byte, which doubled the time to read a message.
"""

import zlib

from compressed_rtf.compressed_rtf import INIT_DICT

_HEADER_BYTES = 16
_WINDOW = 4096
_ALL_BITS = 0xFFFFFFFF


def unpacked(data: bytes) -> bytes | None:
    """None if the data is damaged."""
    size, kind, checksum = int.from_bytes(data[:4], "little"), data[8:12], data[12:_HEADER_BYTES]
    packed = data[_HEADER_BYTES : size + 4]
    if kind == b"MELA":  # Not packed.
        return packed
    # The checksum is zlib's, without its inversions.
    if kind != b"LZFu" or zlib.crc32(packed, _ALL_BITS) ^ _ALL_BITS != int.from_bytes(checksum, "little"):
        return None
    text, stream = bytearray(b" " * _WINDOW + INIT_DICT), iter(packed)
    for control in stream:
        for bit, byte in zip((1, 2, 4, 8, 16, 32, 64, 128), stream, strict=False):
            if not control & bit:
                text.append(byte)
                continue
            low = next(stream, 0)
            back, length = (len(text) - (byte << 4 | low >> 4)) % _WINDOW, (low & 15) + 2
            if not back:  # The mark of the end.
                break
            text += text[-back : length - back] if length < back else (text[-back:] * length)[:length]
    return bytes(text[_WINDOW + len(INIT_DICT) :])
