"""What the labels of a new batch say about the study: its task and its classes."""

from dataclasses import dataclass
from typing import Self

from pipeline.core.records import Answer, Label
from pipeline.data.labels.batch import Batch
from pipeline.data.labels.legend import LEGEND_NAME, UNNAMED, is_background
from pipeline.data.labels.marks import read_marks
from pipeline.data.labels.readers import read_batch
from pipeline.data.labels.usable import regions_of
from pipeline.support.errors import UserError, raise_faults
from pipeline.support.files import write_whole
from pipeline.support.names import counted, plain
from pipeline.tasks.registry import TASKS


@dataclass(frozen=True)
class Survey:
    batch: Batch
    formats: list[str]
    labels: list[Label]
    marked: int  # photos
    notes: list[str]

    @classmethod
    def of(cls, batch: Batch, origin: str, is_new: bool) -> Self:
        batch.is_new = is_new
        found = read_batch(batch).values()
        answers = [answer for _, own in found for answer in own]
        notes = _check_shapes(batch, answers)
        raise_faults(f"Nothing was added, as the labels in {origin} have faults:", batch.faults)
        labels = [answer.label for answer in answers if answer.label is not None]
        marked = len(read_marks(batch)) if batch.schema is not None and not batch.schema.has_masks else 0
        if marked:
            notes.append(f"Read outlines or boxes on {counted(marked, 'photo')}. `dvc repro` says how many it uses.")
        return cls(batch, sorted({name for name, _ in found}), labels, marked, notes + batch.report())

    @property
    def task(self) -> str | None:
        return next((name for name, task in TASKS.items() if task.label_rules.suggested_by(self.labels)), None)

    def classes(self, has_masks: bool) -> list[str]:
        """Those in use, in the order in which the files list them."""
        if has_masks:
            used = {r.name for label in self.labels for r in label.regions if not is_background(r.name)}
        else:
            used = {label.choice for label in self.labels if label.choice}
        ordered = [name for name in self.batch.declared if name in used] + sorted(used)
        return distinct([name.strip() for name in ordered])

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


def _check_shapes(batch: Batch, answers: list[Answer]) -> list[str]:
    """Refuses labels that were made for another task, which only the batch as a whole can show."""
    if not batch.is_new or (batch.schema is not None and not batch.schema.has_masks):
        return []
    drawn = [answer for answer in answers if regions_of(answer)]
    if batch.schema is not None and not drawn and (choices := [a for a in answers if a.label and a.label.choice]):
        batch.refuse(choices[0].source, "it gives a class for the whole photo, and nothing in the batch is outlined")
    boxes = [source for source in dict.fromkeys(answer.source for answer in drawn) if batch.rectangles[source]]
    count = sum(batch.rectangles[source] for source in boxes)
    if boxes and count >= sum(len(regions_of(answer)) for answer in drawn):
        batch.refuse(boxes[0], "every shape in the batch is a rectangle, and boxes alone are not masks. Draw outlines")
    return (
        [f"Filled {counted(count, 'rectangle')} among the outlines as masks, such as in {boxes[0]}."] if boxes else []
    )


def distinct(names: list[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(plain(name), name)
    return list(spellings.values())
