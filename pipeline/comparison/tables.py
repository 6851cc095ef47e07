"""The comparison as tables, in Markdown and CSV. The first entry is our default, which the others are paired with."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from pipeline.comparison.entries import Entry
from pipeline.evaluation.difference import difference
from pipeline.evaluation.scores import Score
from pipeline.evaluation.slices import Slices, by_slice
from pipeline.tables import write_table

type Row = dict[str, Any]
type SliceScores = dict[tuple[str, str], list[Score]]
SHOWN = (  # those of them that a task has, in this order
    *("object_f1", "touching_found", "area_error_median", "part_area_error_median"),
    *("accuracy", "called_defect", "called_good"),
    *("dice", "precision", "recall", "f_measure", "pixel_accuracy_with_background", "mean_dice_with_background"),
)


def write_tables(entries: Sequence[Entry], slices: Slices, out: Path) -> str:
    """Writes the CSV files, and returns the Markdown."""
    summaries = [_summary(entry, entries[0]) for entry in entries]
    sliced = [{pair: e.score(members) for pair, members in by_slice(e.test, slices).items()} for e in entries]
    scores = [row for entry, own in zip(entries, sliced, strict=True) for row in _score_rows(entry, own)]
    curves = [
        {"method": entry.title, "run": run, **check}
        for entry in entries
        for run, (_, outcome) in enumerate(entry.runs, 1)
        for check in outcome.history
    ]
    for name, rows in (("methods", summaries), ("scores", scores), ("curves", curves)):
        write_table(out / f"{name}.csv", list(dict.fromkeys(column for row in rows for column in row)), rows)

    headline = _words(entries[0].scoring.headline)
    sections = {
        f"On test: {headline}, and what it costs": [_summary_text(row) for row in summaries],
        "On test: the other figures": [{"method": entry.title, **_shown(entry)} for entry in entries],
    }
    for column in dict.fromkeys(column for column, _ in sliced[0]):
        if sum(own == column for own, _ in sliced[0]) > 1:
            rows = [_slice_text(entry, own, column) for entry, own in zip(entries, sliced, strict=True)]
            sections[f"On test: {headline} by {plain_text(column)}"] = rows
    return "\n".join(f"## {title}\n\n{markdown(rows)}" for title, rows in sections.items())


def markdown(rows: Sequence[Mapping[str, object]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([str(row.get(column, "")) for column in columns] for row in rows)]
    header, *body = ("| " + " | ".join(map(plain_text, cells)) + " |" for cells in lines)
    return "\n".join([header, "|---" * len(columns) + "|", *body, ""])


def plain_text(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", " ".join(text.split()))


def _summary(entry: Entry, default: Entry) -> Row:
    test, val = (_headline(entry, entry.scores[side]) for side in ("test", "val"))
    paired = difference(default.test, entry.test, entry.groups, entry.scoring)
    by_run, outcomes = entry.headline_by_run(), [outcome for _, outcome in entry.runs]
    return {
        "method": entry.title,
        "metric": entry.scoring.headline,
        **{key: getattr(test, key, None) for key in ("value", "low", "high")},
        "runs": len(by_run),
        "mean_of_runs": mean(by_run),
        "sd_of_runs": stdev(by_run) if len(by_run) > 1 else None,
        "difference": None if entry is default else paired.after - paired.before,
        "difference_low": None if entry is default else paired.low,
        "difference_high": None if entry is default else paired.high,
        "val": val and val.value,
        "parameters": outcomes[0].parameters,
        "steps": entry.steps,
        "converged": entry.has_converged,
        "training_seconds": mean(outcome.training_seconds for outcome in outcomes),
        "latency_ms": mean(outcome.latency_ms for outcome in outcomes),
    }


def _summary_text(row: Row) -> Row:
    spread = {"mean and sd of runs": f"{row['mean_of_runs']:.3f} ± {row['sd_of_runs']:.3f}"} if row["runs"] > 1 else {}
    return {
        "method": row["method"] + ("" if row["converged"] else " †"),
        "test": _figure(row["value"], row["low"], row["high"]),
        **spread,
        "less the default": _figure(row["difference"], row["difference_low"], row["difference_high"], "+.3f"),
        "val": _figure(row["val"]),
        "parameters": f"{row['parameters'] / 1e6:.1f} M" if row["parameters"] else "",
        "steps": row["steps"] or "",
        "training, s": round(row["training_seconds"]),
        "ms a photo": round(row["latency_ms"]),
    }


def _shown(entry: Entry) -> Row:
    return {
        f"{own.of_class} {_words(metric)}".strip(): _figure(own.value, own.low, own.high)
        for metric in SHOWN
        for own in entry.scores["test"]
        if own.metric == metric != entry.scoring.headline and (not own.of_class or metric.startswith("called"))
    }


def _slice_text(entry: Entry, sliced: SliceScores, column: str) -> Row:
    found = {value: _headline(entry, scores) for (own, value), scores in sliced.items() if own == column}
    values = [own.value for own in found.values() if own]
    cells = {f"{column}: {value}": _figure(own.value, own.low, own.high) for value, own in found.items() if own}
    return {"method": entry.title, **cells, "gap": _figure(max(values) - min(values) if values else None)}


def _score_rows(entry: Entry, sliced: SliceScores) -> Iterator[Row]:
    whole = {(side, "", ""): scores for side, scores in entry.scores.items()}
    for (side, column, value), scores in (whole | {("test", *pair): own for pair, own in sliced.items()}).items():
        yield from (
            {"method": entry.title, "split": side, "column": column, "slice": value, **asdict(s)} for s in scores
        )


def _headline(entry: Entry, scores: Sequence[Score]) -> Score | None:
    return next((own for own in scores if own.metric == entry.scoring.headline and not own.of_class), None)


def _figure(value: float | None, low: float | None = None, high: float | None = None, form: str = ".3f") -> str:
    return "" if value is None else f"{value:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")


def _words(metric: str) -> str:
    return metric.replace("_", " ").replace("f1", "F1").replace("dice", "Dice").replace("f measure", "F-measure")
