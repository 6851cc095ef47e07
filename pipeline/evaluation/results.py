"""Everything that is known about a study's model, from its stored predictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from pipeline.core import storage
from pipeline.core.records import Capture, Issue, Label, Prediction
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import Pulled, read_all_pulled
from pipeline.data.dataset import Dataset
from pipeline.evaluation import label_issues
from pipeline.evaluation.evidence import thin_evidence
from pipeline.evaluation.figures import Scoring, scoring_for
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.plant import Verdicts, add_plant_errors, count_verdicts
from pipeline.evaluation.scores import Resamples, Score, score
from pipeline.evaluation.slices import WeakSlice, by_slice, slice_captures, weakest
from pipeline.inference.card import TRAINED, Card
from pipeline.support.parallel import parallel_map


def score_images(
    scoring: Scoring, labelled: Sequence[tuple[Capture, Label]], predictions: Mapping[str, Prediction]
) -> list[ImageResult]:
    cases = [(capture, label, predictions[capture.id]) for capture, label in labelled]
    return list(parallel_map(lambda case: scoring.score_image(*case), cases, "Scoring"))


@dataclass
class Evaluation:
    dataset: Dataset
    predictions: Mapping[str, Prediction]  # by capture id; empty before there is a model
    trained: Mapping[str, Any]  # what training recorded
    pulled: Mapping[str, Pulled]
    card: Card | None

    @classmethod
    def of(cls, workspace: Workspace, dataset: Dataset, predictions: Mapping[str, Prediction]) -> Self:
        file = workspace.build(dataset.study) / "trained" / TRAINED
        trained = storage.TRAINED.read(file) if predictions and file.is_file() else {}
        card = Card.load(workspace.model(dataset.study)) if predictions else None
        return cls(dataset, predictions, trained, read_all_pulled(workspace.annotations(dataset.study)), card)

    @cached_property
    def scoring(self) -> Scoring:
        return scoring_for(self.dataset.study)

    @cached_property
    def results(self) -> dict[str, ImageResult]:
        """By path, for every labelled capture on any side."""
        labels = self.dataset.labels.by_path
        pairs = [
            (c, labels[c.path]) for c in self.dataset.catalog.captures if c.path in labels and c.id in self.predictions
        ]
        results = score_images(self.scoring, pairs, self.predictions)
        for result in results:
            assert self.card is not None
            add_plant_errors(result, self.predictions[result.capture.id], self.card)
        return {result.capture.path: result for result in results}

    @cached_property
    def verdicts(self) -> Verdicts | None:
        study = self.dataset.study
        if not study.line.reject or not self.on("test"):
            return None
        return count_verdicts(self.dataset.labelled("test"), self.predictions, self.dataset.split.groups, study)

    @cached_property
    def slices(self) -> pd.DataFrame:
        return slice_captures(self.dataset.catalog.captures, self.dataset.labels.by_path, self.dataset.study)

    @cached_property
    def scores(self) -> dict[str, list[Score]]:
        """By side. `test` is also given as it would be had nobody excluded anything from it."""
        sides = {side: self.on(side) for side in ("val", "test")}
        excluded = [path for path, side in self.dataset.split.excluded.items() if side == "test"]
        if restored := [self.results[path] for path in excluded if path in self.results]:
            sides["test_with_excluded"] = sides["test"] + restored
        return {side: self._score(results) for side, results in sides.items() if results}

    @cached_property
    def thin_evidence(self) -> str:
        return thin_evidence(self.on("test"), self.dataset.split.groups, self.scoring)

    @cached_property
    def slice_scores(self) -> dict[tuple[str, str], list[Score]]:
        return {pair: self._score(members) for pair, members in by_slice(self.on("test"), self.slices).items()}

    @cached_property
    def weak_slices(self) -> list[WeakSlice]:
        return weakest(self.on("val", "test"), self.slices, self.dataset.split.groups, self.scoring)

    @cached_property
    def confusion(self) -> list[list[int]]:
        """On `test`: a row for each true class of `scoring.classes`."""
        if not self.on("test"):
            return []
        total = Resamples(self.on("test"), self.dataset.split.groups).total()
        return list(self.scoring.confusion(total)[..., 0].astype(int).tolist())

    @cached_property
    def poor(self) -> dict[str, str]:
        return label_issues.poor_captures(self.dataset.catalog.captures)

    @cached_property
    def label_issues(self) -> list[Issue]:
        settled = {
            c.path for c in self.dataset.catalog.captures if c.id in self.pulled and self.pulled[c.id].had_second_look
        }
        # Correcting `test` only where the model disagrees would move it towards the model.
        judged = {path: own for path, own in self.results.items() if self.dataset.split.sides.get(path) != "test"}
        issues = [label_issues.weighed(issue, judged.get(issue.path)) for issue in self.dataset.labels.issues]
        issues += [issue for issue in self._doubts(judged) if issue.path not in settled]
        return label_issues.ranked(issue for issue in issues if issue.path not in self.dataset.split.excluded)

    @cached_property
    def all_issues(self) -> list[Issue]:
        poor = [Issue(path, label_issues.POOR_CAPTURE, fault) for path, fault in self.poor.items()]
        return label_issues.ranked(
            [*self.label_issues, *(i for i in poor if i.path not in self.dataset.split.excluded)]
        )

    def on(self, *sides: str) -> list[ImageResult]:
        return [self.results[c.path] for c, _ in self.dataset.labelled(*sides) if c.path in self.results]

    def headline(self, scores: Sequence[Score]) -> Score | None:
        return next((s for s in scores if s.metric == self.scoring.headline and not s.of_class), None)

    def _score(self, results: Sequence[ImageResult]) -> list[Score]:
        return score(results, self.dataset.split.groups, self.scoring)

    def _doubts(self, results: Mapping[str, ImageResult]) -> Iterator[Issue]:
        for path, result in results.items():
            truth, prediction = self.dataset.labels.by_path[path], self.predictions[result.capture.id]
            yield from self.scoring.doubts(result, truth, prediction, self.trained)
