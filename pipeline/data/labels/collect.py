"""The one label of each capture, from the files in its batch and from what was pulled."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from pipeline.core import storage
from pipeline.core.records import Answer, Issue, Label, Region
from pipeline.core.study import Study
from pipeline.data.captures.catalog import Catalog
from pipeline.data.labels import rules
from pipeline.data.labels.agreement import describe_agreement
from pipeline.data.labels.consensus import answer_issues, choose
from pipeline.data.labels.corrections import standing_answers
from pipeline.data.labels.fitting import fit_to_study
from pipeline.data.labels.imported import marks_in, open_batch
from pipeline.data.labels.marks import mark_of
from pipeline.support.errors import raise_faults


@dataclass(frozen=True)
class Labels:
    by_path: dict[str, Label]
    skipped: list[str]
    issues: list[Issue]
    agreement: str = ""
    marks: dict[str, Region] = field(default_factory=dict)  # by capture id

    def save(self, file: Path) -> None:
        labels = {path: label.to_json() for path, label in self.by_path.items()}
        issues = [asdict(issue) for issue in self.issues]
        data = {"labels": labels, "skipped": self.skipped, "issues": issues, "agreement": self.agreement}
        marks = {capture_id: mark.to_json() for capture_id, mark in self.marks.items()}
        storage.LABELS.write(file, data | ({"marks": marks} if marks else {}))

    @classmethod
    def load(cls, file: Path) -> Self:
        data = storage.LABELS.read(file)
        labels = {path: Label.from_json(label) for path, label in data["labels"].items()}
        marks = {capture_id: Region.from_json(mark) for capture_id, mark in data.get("marks", {}).items()}
        return cls(labels, data["skipped"], [Issue(**issue) for issue in data["issues"]], data["agreement"], marks)


def collect_labels(
    study: Study, batches: Mapping[str, Path], catalog: Catalog, pulled: Mapping[str, Sequence[Answer]], cache: Path
) -> Labels:
    """`pulled`, by capture id, outranks the batches, and a later batch outranks an earlier one."""
    by_id = defaultdict(list)
    for capture in catalog.captures:
        by_id[capture.id].append(capture)
    answers, disputes, faults = standing_answers(study, batches, catalog, cache)
    for capture_id in pulled.keys() & by_id.keys():
        own = [fit_to_study(answer, study, faults) for answer in pulled[capture_id]]
        for capture in by_id[capture_id]:
            if choose(own) is not None or capture.path not in answers:
                answers[capture.path] = own
    raise_faults(f"The labels of study {study.name} have faults:", list(dict.fromkeys(faults)))

    answered = [capture.path for capture in catalog.captures if answers.get(capture.path)]
    labels = {path: label for path in answered if (label := choose(answers[path])) is not None}
    issues = [issue for path in answered for issue in answer_issues(path, answers[path])]
    issues += rules.broken_rules(labels, study, cache)
    issues += _copy_issues(catalog, labels)
    issues += [issue for capture_id, issue in disputes.items() if choose(pulled.get(capture_id, ())) is None]
    skipped = [path for path in answered if path not in labels]
    marks = {} if study.has_masks else _marks(study, batches, catalog, labels, cache)
    return Labels(labels, skipped, list(dict.fromkeys(issues)), describe_agreement(answers.values()), marks)


def _marks(
    study: Study, batches: Mapping[str, Path], catalog: Catalog, labels: Mapping[str, Label], cache: Path
) -> dict[str, Region]:
    ids = {capture.path: capture.id for capture in catalog.captures + catalog.repeats}
    shapes: dict[str, list[Region]] = {}
    for name, folder in batches.items():
        found = marks_in(open_batch(name, folder, catalog, study), study, cache)
        shapes |= {ids[path]: own for path, own in found.items()}
    choices = {ids[path]: str(label.choice) for path, label in labels.items()}
    marks = {own: mark_of(choices[own], shapes[own], study) for own in shapes if own in choices}
    return {capture_id: mark for capture_id, mark in marks.items() if mark.area}


def _copy_issues(catalog: Catalog, labels: Mapping[str, Label]) -> Iterator[Issue]:
    by_photo = defaultdict(list)
    for capture in catalog.captures:
        if capture.path in labels:
            by_photo[catalog.photo_of[capture.id]].append(capture.path)
    for paths in by_photo.values():
        for path in paths[1:]:
            if rules.copies_differ(labels[paths[0]], labels[path]):
                yield Issue(path, 0.6, f"its copy {paths[0]} is labelled differently", shared=True)
                yield Issue(paths[0], 0.6, f"its copy {path} is labelled differently", shared=True)
