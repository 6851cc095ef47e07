"""Objects are scored one by one, as well as by their pixels."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from pipeline.core.records import Capture, Issue, Label, Prediction
from pipeline.evaluation.figures import Figure, Total, rate
from pipeline.evaluation.harmless import count_harmless, harmless_figures
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.matching import match_objects
from pipeline.tasks.semantic.scoring import Pixels


class Objects(Pixels):
    headline = "object_f1"
    hard_cases: ClassVar = {"touching_found": "touching objects", "object_f1": "objects of"}

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        result = self._compare_pixels(capture, truth, prediction.label)
        match_objects(result, truth, prediction.label, self.study)
        count_harmless(result, truth, prediction.label, self.study)
        return result

    def figures(self, total: Total) -> Iterator[Figure]:
        names = [name for name in self.study.classes if name not in self.study.parts]
        true, found, right = (
            np.sum([total(kind, name) for name in names], axis=0) for kind in ("true", "predicted", "matched as")
        )
        yield rate("object_f1", "", right, (true + found) / 2)
        yield rate("object_precision", "", right, found)
        yield rate("object_recall", "", right, true)
        yield rate("object_f1_any_class", "", total("matched"), (true + found) / 2)
        yield rate("touching_found", "", total("touching matched"), total("touching"))
        yield rate("merge_rate", "", total("outcome", "merged"), true)
        yield rate("split_rate", "", total("outcome", "split"), true)
        yield rate("touching_merge_rate", "", total("touching outcome", "merged"), total("touching"))
        yield rate("touching_split_rate", "", total("touching outcome", "split"), total("touching"))
        yield rate("dosed", "", total("dosed"), total("dosable"))
        yield from harmless_figures(total, self.study)
        yield from super().figures(total)
        for name in names:
            yield rate(
                "object_f1", name, total("matched as", name), (total("true", name) + total("predicted", name)) / 2
            )

    def doubts(
        self, result: ImageResult, truth: Label, prediction: Prediction, trained: Mapping[str, Any]
    ) -> Iterator[Issue]:
        """One forgotten object among many hardly moves the capture's score."""
        yield from super().doubts(result, truth, prediction, trained)
        for failure in result.failures:
            if failure.kind == "spurious" and failure.region and (failure.region.score or 0) > 0.9:
                yield Issue(result.capture.path, 0.5, f"the model is sure of {failure.detail}")


SCORING = Objects
