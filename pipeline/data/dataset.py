"""A study's captures with their labels and splits: as the stages last built them, or as they are now."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pipeline.core.records import Capture, Label, Size
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_all_pulled, read_exclusions, read_names, read_ranks
from pipeline.data.captures.catalog import Catalog, batches_in, read_catalog
from pipeline.data.labels.collect import Labels, collect_labels
from pipeline.data.splits import Split, split_captures
from pipeline.support.errors import NotReadyError, UserError
from pipeline.support.names import counted
from pipeline.tasks.registry import task_of

LEAST_TRAIN, LEAST_VAL = 3, 1


def current_catalog(workspace: Workspace, study: Study) -> Catalog:
    return read_catalog(batches_in(workspace.source(study)), workspace.cache, read_names(workspace.annotations(study)))


def current_labels(workspace: Workspace, study: Study, catalog: Catalog) -> Labels:
    pulled = {key: record.answers for key, record in read_all_pulled(workspace.annotations(study)).items()}
    return collect_labels(study, batches_in(workspace.source(study)), catalog, pulled, workspace.cache)


def current_split(workspace: Workspace, study: Study, catalog: Catalog) -> Split:
    folder = workspace.annotations(study)
    ranks = read_ranks(study.split, folder, workspace.source(study))  # the rendered samples bring their own
    return split_captures(catalog, ranks, study.split, read_exclusions(folder))


@dataclass(frozen=True)
class Dataset:
    study: Study
    source: Path
    catalog: Catalog
    labels: Labels
    split: Split

    @classmethod
    def built(cls, workspace: Workspace, study: Study) -> Self:
        build = workspace.build(study)
        parts = (
            Catalog.load(build / "captures.json"),
            Labels.load(build / "labels.json"),
            Split.load(build / "split.json"),
        )
        return cls(study, workspace.source(study), *parts)

    @classmethod
    def current(cls, workspace: Workspace, study: Study) -> Self:
        catalog = current_catalog(workspace, study)
        labels, split = current_labels(workspace, study, catalog), current_split(workspace, study, catalog)
        return cls(study, workspace.source(study), catalog, labels, split)

    def file(self, capture: Capture) -> Path:
        return self.source / capture.path

    def labelled(self, *sides: str) -> list[tuple[Capture, Label]]:
        """On the given sides of the split. A file that was added twice counts once."""
        found: dict[str, tuple[Capture, Label]] = {}
        for capture in self.catalog.captures:
            if self.split.sides.get(capture.path) in sides and capture.path in self.labels.by_path:
                found.setdefault(capture.id, (capture, self.labels.by_path[capture.path]))
        return list(found.values())

    def to_learn_from(self, side: str) -> list[tuple[Capture, Label]]:
        """As `labelled`, with any mark as the label's region."""
        marks = self.labels.marks
        return [(c, replace(own, regions=(marks[c.id],)) if c.id in marks else own) for c, own in self.labelled(side)]

    def to_be_labelled(self) -> list[Capture]:
        """One capture of each photo that nobody has answered for, whatever copies of it there are."""
        answered = self.labels.by_path.keys() | set(self.labels.skipped)
        photo_of = self.catalog.photo_of
        done = {photo_of[capture.id] for capture in self.catalog.captures if capture.path in answered}
        waiting: dict[str, Capture] = {}
        for capture in self.catalog.captures:
            if capture.path in self.split.sides and photo_of[capture.id] not in done:
                waiting.setdefault(photo_of[capture.id], capture)
        return list(waiting.values())

    def scaled_frames(self) -> list[Size]:
        """The sizes of the captures that the study's scale would be for, commonest first. A turned one is the same."""
        study, captures = self.study, [capture for capture, _ in self.labelled("train", "val")]
        sizes = Counter(capture.size for capture in captures if not capture.mm_per_px)
        frames = [size for size, _ in sizes.most_common() if size[0] >= size[1] or size[::-1] not in sizes]
        if len(frames) > 1 and study.line.mm_per_px and not study.line.frame:
            listed = ", ".join(f"{width}x{height}" for width, height in frames[:4])
            raise UserError(
                f"params.yaml: studies.{study.name}.line.frame: is missing. The photos are of several sizes "
                f"({listed}): name the one that mm_per_px is for."
            )
        return frames

    def check_trainable(self) -> None:
        name, train, val = self.study.name, self.labelled("train"), self.labelled("val")
        push = f"`packhouse label push {name}`"
        if not self.catalog.captures:
            raise NotReadyError(f"{name} has no captures yet: add some with `packhouse add {name} FOLDER`.")
        if not self.labels.by_path:
            raise NotReadyError(f"{name} has no labels yet: send its captures to be labelled with {push}.")
        more = push if len(self.labels.by_path) < len(self.catalog.captures) else f"`packhouse add {name} FOLDER`"
        if len(train) < LEAST_TRAIN or len(val) < LEAST_VAL:
            raise NotReadyError(
                f"{name} has {counted(len(train), 'labelled capture')} in train and {len(val)} in val, "
                f"and needs {LEAST_TRAIN} and {LEAST_VAL}: get more with {more}."
            )
        if lack := task_of(self.study).label_rules.lack([label for _, label in train]):
            raise NotReadyError(f"{name} has {lack} with {more}.")


def with_study(dataset: Dataset, **changes: object) -> Dataset:
    return replace(dataset, study=dataset.study.model_copy(update=changes))
