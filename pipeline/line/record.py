"""frames.jsonl: every answer that `watch` gave."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

RECORD = "frames.jsonl"


def read_record(folder: Path) -> Iterator[dict[str, Any]]:
    if (folder / RECORD).is_file():
        with (folder / RECORD).open("rb") as lines:
            for line in lines:
                with suppress(ValueError):  # cut short by a power failure or a full disk
                    yield json.loads(line)


def append_to_record(folder: Path, text: str) -> None:
    with (folder / RECORD).open("a+b") as record:
        record.seek(max(0, record.seek(0, os.SEEK_END) - 1))
        ends_mid_line = record.read(1) not in (b"", b"\n")
        record.write(f"{'\n' * ends_mid_line}{text}\n".encode())
