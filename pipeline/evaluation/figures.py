"""Figures from counts. Each task says what it counts in a photo, and which figures follow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pipeline.core.records import Capture, Issue, Label, Prediction
from pipeline.core.study import Study
from pipeline.evaluation.image_result import ImageResult
from pipeline.tasks.registry import task_of

type Total = Callable[..., np.ndarray]  # from the parts of a count's key to its sum in each resample


@dataclass(frozen=True)
class Figure:
    """A share from 0 to 1, in each resample, and the size of what it is a share of."""

    metric: str
    of_class: str
    values: np.ndarray
    sizes: np.ndarray


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(above, below, out=np.full(np.shape(below), np.nan), where=below > 0))


def rate(metric: str, of_class: str, hits: np.ndarray, trials: np.ndarray) -> Figure:
    return Figure(metric, of_class, ratio(hits, trials), trials)


class Scoring(ABC):
    headline: str
    hard_cases: ClassVar[dict[str, str]]  # the metrics that only some photos bear on, each with what it counts

    def __init__(self, study: Study) -> None:
        self.study, self.classes = study, study.classes

    @abstractmethod
    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult: ...

    @abstractmethod
    def figures(self, total: Total) -> Iterator[Figure]: ...

    @abstractmethod
    def doubts(
        self, result: ImageResult, truth: Label, prediction: Prediction, trained: Mapping[str, Any]
    ) -> Iterator[Issue]:
        """Reasons to think the label wrong. `trained` is what training recorded."""

    def ranked_figures(self, results: Sequence[ImageResult], weights: np.ndarray) -> dict[str, np.ndarray]:
        """By metric, in each draw of the (draws, photos) weights: shares that are no ratio of counts."""
        return {}

    def headline_of(self, total: Total) -> Figure:
        return next(figure for figure in self.figures(total) if figure.metric == self.headline)

    def confusion(self, total: Total) -> np.ndarray:
        """(true, predicted, resamples) counts of pixels or captures."""
        return np.array([[total("called", true, called) for called in self.classes] for true in self.classes])


def scoring_for(study: Study) -> Scoring:
    scoring: type[Scoring] = task_of(study).scoring.SCORING
    return scoring(study)
