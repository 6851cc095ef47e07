"""index.html: one page that needs nothing beside it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from pipeline.data.labels.objects import separate_regions
from pipeline.data.splits import SPLITS
from pipeline.evaluation.image_result import Failure, ImageResult
from pipeline.evaluation.results import Evaluation
from pipeline.evaluation.scores import Score
from pipeline.report.lot_chart import lot_tables
from pipeline.report.pictures import failure_picture
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map
from pipeline.tasks.registry import task_of

PICTURES_A_KIND = 8
MOST_KINDS = 12
ISSUES_SHOWN = 8
CHART_WIDTH, CHART_HEIGHT = 360, 150


@dataclass(frozen=True)
class Picture:
    address: str
    path: str
    caption: str


def write_page(evaluation: Evaluation, file: Path, about: dict[str, Any]) -> None:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(figure=_figure, words=lambda name: name.replace("_", " "))
    environment.tests["about_touching"] = lambda key: key[0].startswith("touching_")
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    dataset = evaluation.dataset
    page = template.render(
        about=about,
        words=task_of(dataset.study).reporting.WORDS,
        study=dataset.study,
        dataset=dataset,
        evaluation=evaluation,
        is_sample=dataset.study.source.startswith("data/samples/"),
        sides=SPLITS,
        counts=Counter(dataset.split.sides.values()),
        labelled={side: len(dataset.labelled(side)) for side in SPLITS},
        balance=_balance(evaluation),
        copies=_copy_count(evaluation),
        scores={side: {(s.metric, s.of_class): s for s in own} for side, own in evaluation.scores.items()},
        charts=_charts(history) if (history := evaluation.trained.get("history")) else [],
        lot=lot_tables(evaluation),
        galleries=_galleries(evaluation),
        suspects=_suspects(evaluation),
    )
    write_whole(file, page)


def _figure(score: Score | None) -> str:
    if score is None:
        return ""
    return f"{score.value:.3f}" + ("" if score.low is None else f" ({score.low:.3f} to {score.high:.3f})")


def _balance(evaluation: Evaluation) -> dict[str, Counter[str]]:
    """Side: class: regions, or captures where the class is the whole photo's."""
    study, balance = evaluation.dataset.study, {side: Counter[str]() for side in SPLITS}
    for side in SPLITS:
        for _, label in evaluation.dataset.labelled(side):
            balance[side].update([label.choice] if label.choice else [r.name for r in separate_regions(label, study)])
    return balance


def _copy_count(evaluation: Evaluation) -> int:
    catalog = evaluation.dataset.catalog
    return len(catalog.captures) - len({c.id for c in catalog.captures}) + sum(len(ids) - 1 for ids in catalog.copies)


def _charts(history: Sequence[dict[str, float]]) -> list[dict[str, Any]]:
    table, charts = pd.DataFrame(history).set_index("step"), []
    for _, names in table.columns.to_series().groupby(lambda name: "loss" not in name):
        shown = table[names]
        low, last = shown.min(axis=None), table.index[-1]
        high = max(shown.max(axis=None), low + 0.01)
        points = (CHART_HEIGHT * (high - shown) / (high - low)).set_index(CHART_WIDTH * shown.index / last)
        lines = {name: " ".join(f"{x:.1f},{y:.1f}" for x, y in own.dropna().items()) for name, own in points.items()}
        charts.append({"lines": lines, "low": low, "high": high, "last": last})
    return charts


def _galleries(evaluation: Evaluation) -> list[tuple[str, int, list[Picture]]]:
    kinds: dict[str, list[tuple[ImageResult, Failure]]] = defaultdict(list)
    for result in sorted(evaluation.on("val", "test"), key=lambda result: result.score):
        for failure in result.failures:
            kinds[failure.kind].append((result, failure))

    def picture(pair: tuple[ImageResult, Failure]) -> Picture:
        return _picture(evaluation, pair[0].capture.path, pair[0].capture.id, pair[1].detail, pair[1])

    galleries = []
    for kind, found in sorted(kinds.items(), key=lambda pair: -len(pair[1]))[:MOST_KINDS]:
        one_a_capture = {result.capture.path: (result, failure) for result, failure in found}
        shown = list(one_a_capture.values())[:PICTURES_A_KIND]
        galleries.append((kind, len(found), list(parallel_map(picture, shown, "Drawing"))))
    return galleries


def _suspects(evaluation: Evaluation) -> list[Picture]:
    ids = {capture.path: capture.id for capture in evaluation.dataset.catalog.captures}
    return [_picture(evaluation, i.path, ids[i.path], i.reason) for i in evaluation.all_issues[:ISSUES_SHOWN]]


def _picture(
    evaluation: Evaluation, path: str, capture_id: str, caption: str, failure: Failure | None = None
) -> Picture:
    dataset = evaluation.dataset
    truth, prediction = dataset.labels.by_path.get(path), evaluation.predictions.get(capture_id)
    address = failure_picture(dataset.source / path, truth, prediction, failure.region if failure else None)
    return Picture(address, path, f"{caption}, in {dataset.split.sides.get(path, 'no split')}")
