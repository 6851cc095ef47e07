"""Whole-or-nothing writes, digests, and text as people save it."""

import hashlib
import math
import os
import uuid
from pathlib import Path

from pipeline.support.errors import UserError

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def write_whole(path: Path, content: bytes | str, mode: int = 0o666) -> None:
    """A crash or a full disk leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """For files that people type, or save from a spreadsheet."""
    return decode_text(path.read_bytes(), path)


def decode_text(content: bytes, origin: Path) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    text = max(readings, key=lambda own: "utf_8" in own.could_be_from_charset, default=None)  # else the likeliest
    if text is None:
        raise UserError(f"{origin} is not text that can be read. Save it as UTF-8.")
    return str(text)


def digest(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]
