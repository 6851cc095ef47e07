"""Classes given by a `label` column, or by the folder that a photo lies in."""

import re
from collections.abc import Iterator
from pathlib import Path

from pipeline.core.records import Answer, Capture, Label
from pipeline.data.captures.finder import ROLE_FOLDERS
from pipeline.data.captures.scan import SPLIT_NAMES, is_in_mask_folder, is_litter
from pipeline.data.labels.batch import Batch, Found
from pipeline.data.labels.writing import Export
from pipeline.support.names import plain
from pipeline.support.parallel import parallel_map

NOT_CLASSES = ROLE_FOLDERS | SPLIT_NAMES.keys() | {"unlabelled", "unlabeled", "captures"}
NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$')


def read_column(batch: Batch) -> Found:
    for capture in batch.captures.values():
        if capture and capture.label:
            yield capture, Answer(Label(capture.size, choice=capture.label), source=f"captures.csv, {capture.path}")


def read(batch: Batch) -> Found:
    """Folders are classes when one is named after a class of the study, or when it has none yet and there are two."""
    schema = batch.schema
    if any(capture and capture.label for capture in batch.captures.values()):
        return
    chains = {path: [f for f in path.split("/")[:-1] if plain(f) not in NOT_CLASSES] for path in batch.captures}
    chains = {path: chain for path, chain in chains.items() if chain}
    if schema is not None and schema.classes:
        depths = [depth for chain in chains.values() for depth, name in enumerate(chain) if schema.class_named(name)]
    else:
        deepest = min(map(len, chains.values()), default=0)
        depths = [depth for depth in range(deepest) if len({chain[depth] for chain in chains.values()}) > 1]
        # Below the class may lie a folder for each fruit, and above it one for each day: classes are the fewest.
        depths.sort(key=lambda depth: (len({chain[depth] for chain in chains.values()}), -depth))
    names = {}  # a photo's former path comes first, so moving it to another class's folder relabels it
    for path, chain in chains.items() if depths else ():
        if capture := batch.captures[path]:
            known = [name for name in chain if schema is not None and schema.class_named(name)]
            if known or capture.path not in names:
                names[capture.path] = capture, known[-1] if known else chain[min(depths[0], len(chain) - 1)]
    for capture, name in names.values():
        yield capture, Answer(Label(capture.size, choice=name), source=f"folder {name}")


def write(export: Export, out: Path) -> Iterator[str]:
    """SPLIT/CLASS/PATH. Every split has every class's folder, as loaders number the classes by those they find."""
    folders = _folder_names(export.schema.classes)
    places = {c.path: f"{export.sides[c.path]}/{folders[str(label.choice)]}" for c, label in export.labelled}

    def place(capture: Capture) -> str:
        return f"{places[capture.path]}/{capture.path}"

    list(parallel_map(lambda pair: export.copy_photo(pair[0], out / place(pair[0])), export.labelled, "Writing"))
    export.write_sheet(out, place)
    used = {folders[str(label.choice)] for _, label in export.labelled}
    every = {f"{side}/{folder}" for side in set(export.sides.values()) for folder in used}
    for empty in sorted(every - set(places.values())):
        (out / empty).mkdir()
        yield f"{empty} is empty, so ImageFolder needs allow_empty=True."
    for name, folder in folders.items():
        if name != folder:
            yield f'"{name}" cannot name a folder as it is; captures.csv has it in full.'


def _folder_names(classes: list[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for name in classes:
        folder = NOT_IN_FILE_NAMES.sub("_", name)
        while is_litter(folder) or is_in_mask_folder(f"{folder}/") or plain(folder) in map(plain, folders.values()):
            folder = f"-{folder}-"
        folders[name] = folder
    return folders
