"""The saved views, which follow from the study's own classes, columns and failures."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.browse.documents import field_name
from pipeline.data.dataset import Dataset
from pipeline.tasks.registry import task_of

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
    yield from (own := task_of(study).browsing.views(study))
    happened = {kind for found in captures for kind, _, _ in found.get("failures", ())}
    yield from (View(kind, {"failure_kinds": kind}) for kind in sorted(happened - {view.name for view in own}))

    for weak in findings["weak_slices"]:
        yield View(f"weak: {weak['column']} {weak['value']}", {field_name(weak["column"]): weak["value"]})
    columns = {column for capture in dataset.catalog.captures for column in capture.slices}
    pairs = sorted({pair for found in captures for pair in found["slices"].items() if pair[0] in columns})
    uses = Counter(value for _, value in pairs)
    for column, value in pairs[:MOST_SLICE_VIEWS]:
        speaks_for_itself = uses[value] == 1 and len(value) > 2 and value[0].isalpha()
        yield View(value if speaks_for_itself else f"{column} {value}", {field_name(column): value})
