"""metrics.json, the CSV files, and the data behind `dvc plots`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pipeline.evaluation.results import Evaluation
from pipeline.evaluation.scores import Score, score_table
from pipeline.support.files import write_whole
from pipeline.support.tables import write_frame, write_table

ROWS_A_CLASS = 200  # DVC's confusion plot counts rows, so each true class gets this many, in proportion


def write_tables(evaluation: Evaluation, folder: Path, about: dict[str, Any]) -> None:
    metrics = {**about, **{side: _metrics(evaluation, scores) for side, scores in evaluation.scores.items()}}
    if evaluation.verdicts is not None:
        metrics["verdicts"] = asdict(evaluation.verdicts)
    write_whole(folder / "metrics.json", json.dumps(metrics, indent=1, ensure_ascii=False) + "\n")
    scores = score_table(evaluation.scores, evaluation.slice_scores)
    write_frame(folder / "scores.csv", scores.rename(columns={"of_class": "class"}))
    write_table(
        folder / "failures.csv", ["path", "split", "kind", "detail", "x", "y", "width", "height"], _failures(evaluation)
    )
    write_table(folder / "label_issues.csv", ["path", "score", "reason"], map(asdict, evaluation.all_issues))
    headlines = {f"{column}: {value}": evaluation.headline(s) for (column, value), s in evaluation.slice_scores.items()}
    bars = [{"slice": name, "score": round(score.value, 4)} for name, score in headlines.items() if score]
    write_whole(folder / "slices.json", json.dumps(bars or [{"slice": "no test scores yet", "score": None}]))
    write_whole(
        folder / "confusion.json", json.dumps(list(_confusion(evaluation)) or [{"actual": None, "predicted": None}])
    )


def _metrics(evaluation: Evaluation, scores: Sequence[Score]) -> dict[str, float]:
    """Short enough for `dvc metrics show`. scores.csv has the classes, the slices and every interval."""
    headline = evaluation.headline(scores)
    figures: dict[str, float | None] = {"captures": scores[0].captures if scores else 0}
    if headline is not None:
        name = headline.metric
        figures |= {name: headline.value, f"{name}_low": headline.low, f"{name}_high": headline.high}
    figures |= {score.metric: score.value for score in scores if not score.of_class and not _is_detail(score.metric)}
    return {name: round(value, 4) for name, value in figures.items() if value is not None}


def _is_detail(metric: str) -> bool:
    return metric.startswith("touching_") and metric != "touching_found"


def _failures(evaluation: Evaluation) -> Iterator[dict[str, object]]:
    for path, result in sorted(evaluation.results.items(), key=lambda pair: pair[1].score):
        for failure in result.failures:
            box = dict(zip(("x", "y", "width", "height"), failure.region.box if failure.region else (), strict=False))
            side = evaluation.dataset.split.sides.get(path, "aside")
            yield {"path": path, "split": side, "kind": failure.kind, "detail": failure.detail, **box}


def _confusion(evaluation: Evaluation) -> Iterator[dict[str, str]]:
    classes = evaluation.scoring.classes
    for actual, row in zip(classes, evaluation.confusion, strict=False):
        for predicted, count in zip(classes, row, strict=True):
            yield from [{"actual": actual, "predicted": predicted}] * round(ROWS_A_CLASS * count / max(sum(row), 1))
