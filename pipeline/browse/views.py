"""The saved views, which follow from the study's own classes, columns and failures. A new one is a line here."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from pipeline.browse.documents import field_name
from pipeline.data.dataset import Dataset
from pipeline.evaluation.matching import KINDS

MOST_CLASSES_PAIRED = 4  # beyond that, only confusions that happened get a view
MOST_SLICE_VIEWS = 16
PRESENT = {"$ne": None}


@dataclass(frozen=True)
class View:
    name: str
    match: dict[str, Any]  # a MongoDB query, in which the user's words are only ever values
    order: tuple[str, int] = ("score", 1)


def views(dataset: Dataset, findings: Mapping[str, Any]) -> Iterator[View]:
    study, captures = dataset.study, findings["captures"].values()
    yield View("worst captures", {"score": PRESENT})
    yield View("likely label errors", {"issue_score": PRESENT}, ("issue_score", -1))
    yield View("near copies", {"photo": PRESENT}, ("photo", 1))
    yield View("poor captures", {"poor": PRESENT}, ("poor", 1))
    yield View("unlabelled", {"labelled": False}, ("doubt", -1))
    if study.has_objects:
        yield View("touching nuts" if study.paper == "areca" else "touching objects", {"touching": {"$gt": 0}})
    for name in study.line.reject if not study.has_masks else ():
        yield View(f"{name} passed", {"truth.label": name, "decision": "pass"})

    happened = {kind for found in captures for kind, _, _ in found.get("failures", ())}
    expected: tuple[str, ...] = KINDS if study.has_objects else ()
    if not study.has_masks and len(study.classes) <= MOST_CLASSES_PAIRED:
        expected = tuple(f"{true} called {called}" for true, called in permutations(study.classes, 2))
    for kind in dict.fromkeys([*expected, *sorted(happened)]):
        yield View(kind, {"failure_kinds": kind})

    for weak in findings["weak_slices"]:
        yield View(f"weak: {weak['column']} {weak['value']}", {field_name(weak["column"]): weak["value"]})
    columns = {column for capture in dataset.catalog.captures for column in capture.slices}
    pairs = sorted({pair for found in captures for pair in found["slices"].items() if pair[0] in columns})
    uses = Counter(value for _, value in pairs)
    for column, value in pairs[:MOST_SLICE_VIEWS]:
        speaks_for_itself = uses[value] == 1 and len(value) > 2 and value[0].isalpha()
        yield View(value if speaks_for_itself else f"{column} {value}", {field_name(column): value})
