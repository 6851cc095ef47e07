"""Classes are scored photo by photo."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from pipeline.core.records import Capture, Issue, Label, Prediction
from pipeline.evaluation.figures import Figure, Scoring, Total, rate
from pipeline.evaluation.image_result import Failure, ImageResult

LEAST_SUSPICION = 0.6  # at 0.5, another class is just as likely as the label


class Classes(Scoring):
    headline = "accuracy"
    hard_cases: ClassVar = {"recall": "photos of"}

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        true, called = str(truth.choice), str(prediction.label.choice)
        result = ImageResult(capture, prediction.probabilities.get(true, 0.0))
        result.counts["called", true, called] = 1
        if called != true:
            result.failures.append(
                Failure(f"{true} called {called}", f"confidence {prediction.probabilities[called]:.2f}")
            )
        return result

    def figures(self, total: Total) -> Iterator[Figure]:
        matrix = self.confusion(total)
        yield rate("accuracy", "", np.trace(matrix), matrix.sum(axis=(0, 1)))
        for index, name in enumerate(self.classes):
            right, true, called = matrix[index, index], matrix[index].sum(axis=0), matrix[:, index].sum(axis=0)
            yield rate("precision", name, right, called)
            yield rate("recall", name, right, true)
            yield rate("f1", name, right, (true + called) / 2)
        rejected = [self.classes.index(name) for name in self.study.line.reject]
        for row, name in zip(matrix, self.classes, strict=True) if rejected else ():
            called, total_of_class = row[rejected].sum(axis=0), row.sum(axis=0)
            if name in self.study.line.reject:
                yield rate("called_good", name, total_of_class - called, total_of_class)
            else:
                yield rate("called_defect", name, called, total_of_class)

    def doubts(
        self, result: ImageResult, truth: Label, prediction: Prediction, trained: Mapping[str, Any]
    ) -> Iterator[Issue]:
        """A training capture is judged by a model that did not learn its label, which would only repeat it."""
        unseen = trained.get("unseen_probabilities", {}).get(result.capture.id)
        shares = dict(zip(prediction.probabilities, unseen, strict=True)) if unseen else prediction.probabilities
        other = max((name for name in shares if name != truth.choice), key=lambda name: shares[name])
        if (suspicion := (1 + shares[other] - shares.get(str(truth.choice), 0)) / 2) >= LEAST_SUSPICION:
            yield Issue(
                result.capture.path, suspicion, f"labelled {truth.choice}, but may be {other} ({shares[other]:.2f})"
            )


SCORING = Classes
