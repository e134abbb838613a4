"""Tells whether a model takes pictures or videos, and draws them with no imaging library."""

from __future__ import annotations

import base64
import struct
import zlib
from collections.abc import Mapping

# Colour, and left, top, right and bottom in hundredths.
_BARS = (
    (b"\xd0\x20\x20", 10, 55, 28, 90),
    (b"\x20\xa0\x40", 41, 15, 59, 90),
    (b"\x20\x40\xd0", 72, 35, 90, 90),
    (b"\x00\x00\x00", 4, 90, 96, 93),
)


def describes_vision(config: Mapping[str, object]) -> bool:
    """Return whether a model's config.json shows that it takes pictures."""
    return _has_key_with(config, ("vision", "visual", "image_token"))


def describes_video(config: Mapping[str, object]) -> bool:
    """Return whether a model's config.json shows that it takes videos."""
    return _has_key_with(config, ("video",))


def _has_key_with(config: Mapping[str, object], words: tuple[str, ...]) -> bool:
    thinker = config.get("thinker_config")
    keys = [*config, *(thinker if isinstance(thinker, dict) else ())]
    return any(word in key for key in keys for word in words)


def fading_video(width: int, height: int, frames: int) -> str:
    """Return a grey video of two frames a second, as a data URL. The server must decode it."""
    header = f"YUV4MPEG2 W{width} H{height} F2:1 Ip A1:1 Cmono\n".encode()
    shades = (bytes([255 * number // frames]) for number in range(frames))
    data = header + b"".join(b"FRAME\n" + shade * (width * height) for shade in shades)
    return f"data:video/x-yuv4mpeg;base64,{base64.b64encode(data).decode()}"


def bar_chart(width: int, height: int) -> str:
    """Return a PNG of three coloured bars, as a data URL."""
    rows = bytearray()
    for y in range(height):
        row = bytearray(b"\xff\xff\xff" * width)
        for colour, left, top, right, bottom in _BARS:
            if top <= y * 100 // height < bottom:
                start, end = left * width // 100, right * width // 100
                row[3 * start : 3 * end] = colour * (end - start)
        rows += b"\0" + row
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = _chunk(b"IHDR", header) + _chunk(b"IDAT", zlib.compress(rows)) + _chunk(b"IEND", b"")
    return as_data_url("png", b"\x89PNG\r\n\x1a\n" + chunks)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def as_data_url(kind: str, data: bytes) -> str:
    """Return the data URL of a picture file."""
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
