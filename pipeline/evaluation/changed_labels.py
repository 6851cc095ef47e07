"""Test labels that changed after they had been scored, by whatever route. Polishing them flatters the model."""

from pathlib import Path

from pipeline.core import storage
from pipeline.data.dataset import Dataset
from pipeline.data.labels.objects import label_digest


def changed_test_labels(dataset: Dataset, record: Path, is_scored: bool) -> set[str]:
    """Ids of the captures whose label is not, or no longer, the one first scored. `record` keeps those, and grows."""
    first: dict[str, str] = storage.FIRST_SCORED.read(record)["labels"] if record.is_file() else {}
    now = {capture.id: label_digest(label, dataset.study) for capture, label in dataset.labelled("test")}
    storage.FIRST_SCORED.write(record, {"labels": dict(sorted((now | first).items())) if is_scored else first})
    in_test = {capture.id for capture in dataset.catalog.captures if dataset.split.sides.get(capture.path) == "test"}
    return {capture_id for capture_id in first.keys() & in_test if now.get(capture_id) != first[capture_id]}
