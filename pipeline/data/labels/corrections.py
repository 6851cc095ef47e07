"""Which batch has the last word on a capture.

The batch that brought it speaks first. A move to another class's folder outranks that, and a later batch outranks
whatever it knew of. So a correction stands, whichever way the batches of two clones fall into order.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from pipeline.core.records import Answer, Capture, Issue, Label
from pipeline.core.study import Study
from pipeline.data.captures.catalog import Catalog, below
from pipeline.data.labels.consensus import choose
from pipeline.data.labels.imported import answers_in, open_batch
from pipeline.data.labels.rules import copies_differ

type Answers = dict[str, list[Answer]]  # by path


def standing_answers(
    study: Study, batches: Mapping[str, Path], catalog: Catalog, cache: Path
) -> tuple[Answers, dict[str, Issue], list[str]]:
    """Also, by capture id, where two batches differ that knew nothing of each other; and the faults."""
    files = {capture.path: capture for capture in catalog.captures + catalog.repeats}
    paths = defaultdict(list)
    for capture in catalog.captures:
        paths[capture.id].append(capture.path)
    answers: Answers = {}
    disputes: dict[str, Issue] = {}

    def settle(capture: Capture, own: list[Answer], found: Answers) -> None:
        for path in paths[capture.id]:
            if (path == capture.path or path not in found) and (choose(own) or path not in answers):
                answers[path] = own
                disputes.pop(capture.id, None)

    corrections, all_faults = [], []
    for name, folder in batches.items():
        found, faults = answers_in(open_batch(name, folder, catalog, study), study, cache)
        all_faults += [f"{study.source}/{below(name, fault)}" for fault in faults]
        knew = defaultdict(set)
        for path, capture_id in catalog.corrects.get(name, {}).items():
            knew[capture_id].add(class_folder(path, study))
        for path, own in found.items():
            capture, first = files[path], paths[files[path].id][0]
            if capture.id in knew:
                corrections.append((capture, own, found, knew[capture.id]))
            elif path in paths[capture.id] or not (label := choose(answers.get(first, []))):
                settle(capture, own, found)
            elif (other := choose(own)) and copies_differ(label, other):
                disputes[capture.id] = Issue(first, 0.6, f"its copy {path} is labelled differently")

    moved = {}
    for capture, choice in _moves(catalog, files, study):
        moved[capture.id] = choice
        if capture.batch in catalog.corrects:  # in a batch of the first release, only folders that are read count
            own = [Answer(Label(capture.size, choice=choice), source=f"folder {choice}")]
            settle(capture, own, answers if capture.path in paths[capture.id] else {})
    for capture, own, found, folders in corrections:
        if capture.id not in moved or moved[capture.id] in folders:
            settle(capture, own, found)
    return answers, disputes, all_faults


def _moves(catalog: Catalog, files: Mapping[str, Capture], study: Study) -> Iterator[tuple[Capture, str]]:
    for former, path in catalog.renamed.items():
        if path in files and (choice := class_folder(path, study)) and choice != class_folder(former, study):
            yield files[path], choice


def class_folder(path: str, study: Study) -> str | None:
    folders = [] if study.has_masks else path.split("/")[-2:0:-1]
    return next(filter(None, map(study.class_named, folders)), None)
