"""What the labels of a new batch say about the study: its task and its classes."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from pipeline.core import geometry
from pipeline.core.records import Answer, Label
from pipeline.data.labels.batch import NOT_MASKS, Batch
from pipeline.data.labels.formats.voc import IN_VOC
from pipeline.data.labels.legend import LEGEND_NAME, UNNAMED, is_background
from pipeline.data.labels.marks import read_marks
from pipeline.data.labels.readers import read_batch
from pipeline.data.labels.usable import regions_of
from pipeline.support.errors import UserError, raise_faults
from pipeline.support.files import write_whole
from pipeline.support.names import counted, plain
from pipeline.tasks.registry import TASKS

MOST_LABELS_SEARCHED = 500


@dataclass(frozen=True)
class Survey:
    batch: Batch
    formats: list[str]
    labels: list[Label]
    marked: int  # photos
    all_boxes: bool
    notes: list[str]

    @classmethod
    def of(cls, batch: Batch, origin: str, is_new: bool) -> Self:
        batch.is_new = is_new
        found = read_batch(batch).values()
        answers = [answer for _, own in found for answer in own]
        drawn = [answer for answer in answers if regions_of(answer)]
        boxes = Counter({own.source: batch.rectangles[own.source] for own in drawn if batch.rectangles[own.source]})
        others = sum(len(regions_of(answer)) for answer in drawn) - boxes.total()
        notes = _check_shapes(batch, answers, boxes, others) if is_new else []
        raise_faults(f"Nothing was added, as the labels in {origin} have faults:", batch.faults)
        labels = [answer.label for answer in answers if answer.label is not None]
        marked = len(read_marks(batch)) if batch.schema is not None and not batch.schema.has_masks else 0
        if marked:
            notes.append(f"Read outlines or boxes on {counted(marked, 'photo')}. `dvc repro` says how many it uses.")
        return cls(
            batch,
            sorted({name for name, _ in found}),
            labels,
            marked,
            bool(boxes) and others <= 0,
            notes + batch.report(),
        )

    @property
    def task(self) -> str | None:
        fitting = (name for name, task in TASKS.items() if task.only_boxes == self.all_boxes)
        return next((name for name in fitting if TASKS[name].label_rules.suggested_by(self.labels)), None)

    def classes(self, has_masks: bool) -> list[str]:
        """Those in use, in the order in which the files list them."""
        used = self.counts(has_masks)
        spelt = {plain(name): name for name in distinct([name.strip() for name, _ in used.most_common()])}
        ordered = [name for name in self.batch.declared if name in used] + sorted(used)
        return distinct([spelt[plain(name)] for name in ordered])

    def counts(self, has_masks: bool) -> Counter[str]:
        if has_masks:
            return Counter(r.name for label in self.labels for r in label.regions if not is_background(r.name))
        return Counter(label.choice for label in self.labels if label.choice)

    def holder_of(self, name: str) -> str | None:
        """The class of object in which most shapes of this class lie, as rot lies in a fruit."""
        holders = Counter[str | None]()
        for label in self.labels[:MOST_LABELS_SEARCHED]:
            own = [region for region in label.regions if plain(region.name) == plain(name) and not label.merged]
            for region, shared in zip(own, geometry.overlaps(own, label.regions), strict=True):
                around = (
                    r for r, pixels in zip(label.regions, shared, strict=True) if r.area > 2 * region.area <= 4 * pixels
                )
                holders[next((other.name for other in around if other.name != region.name), None)] += 1
        return next((holder for holder, count in holders.items() if count > holders.total() / 2), None)

    def name_the_unnamed(self, classes: list[str]) -> dict[str, str]:
        """Writes a legend into the batch, so that reordering the study's classes never relabels it."""
        values = [name.removeprefix(UNNAMED) for name in self.classes(has_masks=True) if name.startswith(UNNAMED)]
        values.sort(key=lambda value: (len(value), value))
        legend = self.batch.folder / LEGEND_NAME
        if not values or self.batch.declared or legend.exists():
            return {}
        first = 0 if "yolo" in self.formats else 1
        are_ids = all(len(value) < 3 and value.isdigit() for value in values)
        keys = [f"#{value}" if len(value) == 6 else value for value in values]
        if not classes:
            names = [f"class_{value}" for value in values] if len(values) > 1 else ["object"]
        elif are_ids and int(values[-1]) - first < len(classes):
            names = [classes[int(value) - first] for value in values]
        elif len(values) == len(classes) and (len(classes) == 1 or keys == values):
            names = classes
        else:
            raise UserError(
                f"The labels use {', '.join(keys)}, and nothing says which of {', '.join(classes)} each one is. "
                f'Put a {LEGEND_NAME} beside them, with lines such as "{classes[0]} = {keys[0]}".'
            )
        named = dict(zip(keys, names, strict=True))
        write_whole(legend, "".join(f"{name} = {key}\n" for key, name in named.items()))
        return named


def _check_shapes(batch: Batch, answers: list[Answer], boxes: Counter[str], others: int) -> list[str]:
    """Refuses labels that were made for another task, which only the batch as a whole can show."""
    if batch.schema is None or not batch.schema.has_masks:
        return []
    if not boxes and not others and (choices := [a for a in answers if a.label and a.label.choice]):
        batch.refuse(choices[0].source, "it gives a class for the whole photo, and nothing in the batch is outlined")
    if batch.schema.only_boxes:
        return [f"Took the upright box round each of {counted(others, 'other shape')}."] * (others > 0)
    if others <= 0 and (first := next(iter(boxes or batch.left_out.get(IN_VOC) or ()), None)):
        batch.refuse(first, f"every shape in the batch is a rectangle, and {NOT_MASKS}")
    filled = f"Filled {counted(boxes.total(), 'rectangle')} among the outlines as masks"
    return [f"{filled}, such as in {source}." for source in list(boxes)[:1]]


def distinct(names: list[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(plain(name), name)
    return list(spellings.values())
