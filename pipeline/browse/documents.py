"""A capture as FiftyOne stores it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bson import ObjectId

from pipeline.core.records import Capture, Prediction
from pipeline.data.captures.decode import for_browser
from pipeline.data.dataset import Dataset
from pipeline.support.files import write_whole
from pipeline.tasks.registry import task_of

type Document = dict[str, Any]
OWN_FIELDS = {
    *("id", "filepath", "tags", "metadata", "created_at", "last_modified_at", "capture", "path", "split", "group"),
    *("labelled", "score", "doubt", "decision", "touching", "failure_kinds", "issue", "issue_score", "poor", "photo"),
    *("truth", "prediction", "errors", "failures", "heat"),
}


def field_name(column: str) -> str:
    name = re.sub(r"\W", "_", column)
    return f"column_{name}" if name in OWN_FIELDS or not name[0].isalpha() else name


class Documents:
    def __init__(
        self, dataset: Dataset, predictions: Mapping[str, Prediction], findings: Mapping[str, Any], pictures: Path
    ) -> None:
        """`pictures` is where captures that a browser cannot show get a copy that it can."""
        self._dataset, self._predictions, self._findings, self._pictures = dataset, predictions, findings, pictures
        self._copies = Counter(dataset.catalog.photo_of[capture.id] for capture in dataset.catalog.captures)

    def identified(self) -> Iterator[tuple[ObjectId, Capture]]:
        """Sample ids follow from content, so a sample keeps its tags through renames and new models."""
        seen: Counter[str] = Counter()
        for capture in self._dataset.catalog.captures:
            seen[capture.id] += 1
            yield ObjectId(f"{capture.id}{seen[capture.id]:04x}"), capture

    def of(self, capture: Capture) -> Document:
        dataset, found = self._dataset, self._findings[capture.path]
        label, prediction = dataset.labels.by_path.get(capture.path), self._predictions.get(capture.id)
        photo = dataset.catalog.photo_of[capture.id]
        aside = "excluded" if capture.path in dataset.split.excluded else "set aside"
        document = {
            "filepath": str(self._picture(capture)),
            "metadata": {"_cls": "ImageMetadata", "width": capture.size[0], "height": capture.size[1]},
            "capture": capture.id,
            "path": capture.path,
            "split": dataset.split.sides.get(capture.path, aside),
            "group": dataset.split.groups[capture.path],
            "photo": photo if self._copies[photo] > 1 else None,
            "labelled": label is not None,
            "doubt": prediction and prediction.doubt,
            "failure_kinds": sorted({kind for kind, _, _ in found.get("failures", ())}),
            **{name: found.get(name) for name in ("score", "issue", "issue_score", "poor")},
            **{field_name(column): value for column, value in found["slices"].items()},
        }
        overlays = task_of(dataset.study).browsing.overlays(capture, label, prediction, found, dataset.study)
        return document | dict(overlays)

    def _picture(self, capture: Capture) -> Path:
        if capture.browsable:
            return self._dataset.file(capture)
        copy = self._pictures / f"{capture.id}.jpg"
        if not copy.exists():
            write_whole(copy, for_browser(self._dataset.file(capture))[0])
        return copy
