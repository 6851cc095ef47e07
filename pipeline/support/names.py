"""When two names, as people type them, are the same name."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=1024)  # every photo brings the same few folders
def plain(name: str) -> str:
    """A class or folder name without its case, spacing or Unicode form."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def path_parts(reference: str) -> tuple[str, ...]:
    """A path written on any system, as its folder and file names."""
    return tuple(part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", reference)) if part not in ("", "."))


def group_in_name(path: str, pattern: str | None) -> str:
    """What the pattern's brackets, or the whole of it, find in the file's name."""
    match = re.search(pattern, path.rpartition("/")[2]) if pattern else None
    return "-".join(part or "" for part in match.groups()) or match[0] if match else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
