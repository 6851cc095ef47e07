"""What an annotator finds already drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pipeline.core.records import Capture, Prediction
from pipeline.data.dataset import Dataset
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.data.labels.objects import separate_regions
from pipeline.label_studio.config import as_shown
from pipeline.label_studio.reasons import may_see_model

NO_MODEL = "no-model"


@dataclass(frozen=True)
class Prelabels:
    dataset: Dataset
    predictions: Mapping[str, Prediction]  # by capture id
    version: str  # Label Studio shows only the predictions of a project's one current version

    def exists(self, capture: Capture, second_look: bool) -> bool:
        if second_look and capture.path in self.dataset.labels.by_path:
            return True
        return capture.id in self.predictions and may_see_model(self.side(capture))

    def side(self, capture: Capture) -> str | None:
        return self.dataset.split.sides.get(capture.path)

    def of(self, capture: Capture, second_look: bool) -> list[dict[str, Any]]:
        """The present label for a second look, and otherwise the model's answer: no prediction, or one."""
        if not self.exists(capture, second_look):
            return []
        study = self.dataset.study
        label = self.dataset.labels.by_path.get(capture.path) if second_look else None
        label = label or self.predictions[capture.id].label
        # The model may be older than the list of classes.
        regions = tuple(region for region in separate_regions(label, study) if region.name in study.classes)
        label = replace(label, regions=regions, choice=label.choice if label.choice in study.classes else None)
        return [{"model_version": self.version, "result": write_results(as_shown(label), study.only_boxes)}]
