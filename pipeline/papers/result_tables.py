"""The comparison as tables, in Markdown and CSV. The first entry is our default, which the others are paired with."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
import pandas as pd

from pipeline.evaluation.difference import difference
from pipeline.evaluation.scores import Score, score_table
from pipeline.evaluation.slices import by_slice
from pipeline.papers.entries import Entry
from pipeline.support.tables import write_frame

type Row = dict[str, Any]
SHOWN = (  # those of them that a task has, in this order
    *("object_f1", "touching_found", "area_error_median", "part_area_error_median"),
    *("accuracy", "called_defect", "called_good"),
    *("dice", "precision", "recall", "f_measure", "pixel_accuracy_with_background", "mean_dice_with_background"),
)


def write_tables(entries: Sequence[Entry], slices: pd.DataFrame, out: Path) -> str:
    """Writes the CSV files, and returns the Markdown."""
    summaries, headline = [_summary(entry, entries[0]) for entry in entries], entries[0].scoring.headline
    tables = {
        e.title: score_table(e.scores, {k: e.score(v) for k, v in by_slice(e.test, slices).items()}) for e in entries
    }
    scores = pd.concat(tables, names=["method"]).reset_index("method").reset_index(drop=True)
    curves = [
        {"method": entry.title, "run": run, **check}
        for entry in entries
        for run, (_, outcome) in enumerate(entry.runs, 1)
        for check in outcome.history
    ]
    for name, rows in (("methods", summaries), ("scores", scores), ("curves", curves)):
        write_frame(out / f"{name}.csv", pd.DataFrame(rows))

    test = scores[scores["split"] == "test"]
    test = test.assign(text=list(map(_figure, test["value"], test["low"], test["high"], strict=True)))
    is_whole, is_headline = test["column"] == "", test["metric"] == headline
    is_plain = test["of_class"] == ""
    others = test[is_whole & ~is_headline & (is_plain | test["metric"].str.startswith("called"))]
    others = pd.concat(others[others["metric"] == metric] for metric in SHOWN)
    sections = {
        f"On test: {_words(headline)}, and what it costs": [_summary_text(row) for row in summaries],
        "On test: the other figures": _by_method(
            others, (others["of_class"] + " " + others["metric"].map(_words)).str.strip()
        ),
    }
    for column, own in test[~is_whole & is_headline & is_plain].groupby("column"):
        if own["slice"].nunique() > 1:
            gaps = own.groupby("method")["value"].agg(np.ptp)
            rows = [
                row | {"gap": _figure(gaps[row["method"]])} for row in _by_method(own, f"{column}: " + own["slice"])
            ]
            sections[f"On test: {_words(headline)} by {plain_text(column)}"] = rows
    return "\n".join(f"## {title}\n\n{markdown(rows)}" for title, rows in sections.items())


def _by_method(scores: pd.DataFrame, titles: pd.Series) -> list[Row]:
    wide = scores.pivot_table("text", "method", titles.rename("title"), aggfunc="first", fill_value="", sort=False)
    return list(wide.reset_index().to_dict("records"))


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


def _headline(entry: Entry, scores: Sequence[Score]) -> Score | None:
    return next((own for own in scores if own.metric == entry.scoring.headline and not own.of_class), None)


def _figure(value: float | None, low: float | None = None, high: float | None = None, form: str = ".3f") -> str:
    return "" if value is None else f"{value:{form}}" + ("" if pd.isna(low) else f" ({low:{form}} to {high:{form}})")


def _words(metric: str) -> str:
    return metric.replace("_", " ").replace("f1", "F1").replace("dice", "Dice").replace("f measure", "F-measure")
