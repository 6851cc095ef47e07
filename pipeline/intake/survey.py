"""What the labels of a new batch say about the study: its task and its classes."""

from dataclasses import dataclass
from typing import Self

from pipeline.errors import UserError, raise_faults
from pipeline.files import write_whole
from pipeline.labels.batch import Batch
from pipeline.labels.legend import LEGEND_NAME, UNNAMED, is_background
from pipeline.labels.registry import read_batch
from pipeline.names import plain
from pipeline.records import Label


@dataclass(frozen=True)
class Survey:
    batch: Batch
    formats: list[str]
    labels: list[Label]

    @classmethod
    def of(cls, batch: Batch, origin: str) -> Self:
        found = read_batch(batch).values()
        raise_faults(f"Nothing was added, as the labels in {origin} have faults:", batch.faults)
        labels = [answer.label for _, answers in found for answer in answers if answer.label is not None]
        return cls(batch, sorted({name for name, _ in found}), labels)

    @property
    def task(self) -> str | None:
        if drawn := [label for label in self.labels if label.regions]:
            return "semantic" if all(label.merged for label in drawn) else "instances"
        return "classification" if any(label.choice for label in self.labels) else None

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


def distinct(names: list[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(plain(name), name)
    return list(spellings.values())
