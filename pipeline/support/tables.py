"""CSV files that open correctly in a spreadsheet, and that survive being saved by one."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.support.errors import UserError
from pipeline.support.files import read_text, write_whole

if TYPE_CHECKING:
    from pandas import DataFrame

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
DELIMITERS = ",;\t|"


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    content = text.getvalue()
    # Excel reads UTF-8 only after a byte-order mark; plain ASCII is kinder to scripts without one.
    write_whole(path, content.encode("ascii" if content.isascii() else "utf-8-sig", "backslashreplace"))


def write_frame(path: Path, table: DataFrame) -> None:
    write_table(path, list(table), table.astype(object).where(table.notna(), None).to_dict("records"))


def read_table(path: Path, key: str) -> list[tuple[int, dict[str, str]]]:
    """The rows below the first line that has a `key` column, with their line numbers. Cells stay text."""
    text = read_text(path)
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [_text(cell) for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}. Look for an unclosed quote.") from error
        for index, (_, header) in enumerate(lines):
            names = [name.lower() for name in header]
            if key in names:
                return _rows(path, names, lines[index + 1 :])
    raise UserError(f'{path} has no column "{key}". Add a header line that names it.')


def _rows(path: Path, names: list[str], lines: list[tuple[int, list[str]]]) -> list[tuple[int, dict[str, str]]]:
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise UserError(f'{path} has two columns named "{min(twice)}". Rename or remove one.')
    rows = []
    for number, cells in lines:
        if any(cells[len(names) :]):
            raise UserError(f"{path}, line {number}: more cells than columns. Quote values that hold the separator.")
        if any(cells) and [cell.lower() for cell in cells] != names:
            padded = cells + [""] * len(names)
            rows.append((number, {name: cell for name, cell in zip(names, padded, strict=False) if name}))
    return rows


def _cell(value: object) -> object:
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"
    if isinstance(value, bool):
        return str(value).lower()
    return round(value, 6) if isinstance(value, float) else value


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell.strip()
