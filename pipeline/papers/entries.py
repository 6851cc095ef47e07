"""One row of the tables: a method, over all its seeds and folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.evaluation.figures import Scoring, scoring_for
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.plant import Verdicts, count_verdicts
from pipeline.evaluation.results import score_images
from pipeline.evaluation.scores import Resamples, Score, score
from pipeline.papers.trials import Outcome, Trial

LEAST_STEPS = 100
MOST_LATE_GAIN = 0.1  # of the loss on `val`, over the last three checks


@dataclass
class Entry:
    title: str
    runs: Sequence[tuple[Trial, Outcome]]

    @cached_property
    def scoring(self) -> Scoring:
        return scoring_for(self.runs[0][0].dataset.study)

    @cached_property
    def test(self) -> list[ImageResult]:
        """Of all runs together. A group is resampled with all its runs, so more seeds do not narrow an interval."""
        return [result for own in self._test_by_run for result in own]

    @cached_property
    def scores(self) -> dict[str, list[Score]]:
        return {"test": self.score(self.test), "val": self.score([j for own in self.judged("val") for j in own])}

    @cached_property
    def verdicts(self) -> Verdicts | None:
        """Of folds, in which each photo is `test` once, and is judged by its own fold's thresholds."""
        study = self.runs[0][0].dataset.study
        held_out = [(pair, own) for trial, own in self.runs for pair in trial.dataset.labelled("test")]
        predictions = {capture.id: own.predictions[capture.id] for (capture, _), own in held_out}
        labelled = [pair for pair, _ in held_out]
        return count_verdicts(labelled, predictions, self.groups, study) if study.line.reject else None

    def score(self, results: Sequence[ImageResult]) -> list[Score]:
        return score(results, self.groups, self.scoring)

    def headline_by_run(self) -> list[float]:
        return [float(Resamples(own, self.groups).headline(self.scoring)[0]) for own in self._test_by_run]

    @property
    def groups(self) -> dict[str, str]:
        return self.runs[0][0].dataset.split.groups

    @property
    def steps(self) -> int:
        return max((int(check["step"]) for check in self.runs[0][1].history), default=0)

    @property
    def has_converged(self) -> bool:
        curves = [[check["val_loss"] for check in outcome.history] for _, outcome in self.runs]
        return not self.steps or (
            self.steps >= LEAST_STEPS and all(min(curve) >= (1 - MOST_LATE_GAIN) * min(curve[:-3]) for curve in curves)
        )

    @cached_property
    def _test_by_run(self) -> list[list[ImageResult]]:
        return self.judged("test")

    def judged(self, side: str) -> list[list[ImageResult]]:
        return [score_images(self.scoring, trial.dataset.labelled(side), own.predictions) for trial, own in self.runs]
