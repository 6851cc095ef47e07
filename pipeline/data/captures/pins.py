"""The splits that a batch asks for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ruamel.yaml import YAML, YAMLError

from pipeline.core.records import Capture
from pipeline.data.captures.finder import Finder
from pipeline.data.captures.scan import SPLIT_NAMES, suffix
from pipeline.support.errors import UserError
from pipeline.support.files import read_text
from pipeline.support.names import path_parts, plain
from pipeline.support.progress import log

NOT_TEST, NOT_VAL = "fit", "train or test"


def listed_pins(folder: Path, files: Sequence[str], photos: Collection[str]) -> dict[str, str]:
    return _voc_pins(folder, files, photos) | _yolo_pins(folder, files, photos)


def _yolo_pins(folder: Path, files: Sequence[str], photos: Collection[str]) -> dict[str, str]:
    """By photo, from a data.yaml. A photo that it lists twice is on the side that learns from it."""
    pins: dict[str, str] = {}
    for file in (file for file in files if photos and suffix(file) in (".yaml", ".yml")):
        for side, entry in _entries(folder / file):
            named = _named(entry, file, folder, files, photos)
            pins |= dict.fromkeys(named, side)
            if not named:
                log.info(f'{file}: passed over "{side}: {entry}", as no photo is there.')
    return pins


def _voc_pins(folder: Path, files: Sequence[str], photos: Collection[str]) -> dict[str, str]:
    """By photo, from the lists in ImageSets/Main. `trainval` leaves `val` to us, unless the other two part it."""
    pins: dict[str, str] = {}
    for name in ("test", "trainval", "val", "train") if any(suffix(file) == ".xml" for file in files) else ():
        for file in (file for file in files if _comparable(file).endswith(f"/imagesets/main/{name}.txt")):
            root = "".join(f"{part}/" for part in path_parts(file)[:-3])
            listed = {line.strip() for line in read_text(folder / file).splitlines()}
            named = [
                own
                for own in photos
                if own.startswith(root) and not listed.isdisjoint([PurePosixPath(own).stem, PurePosixPath(own).name])
            ]
            pins |= dict.fromkeys(named, name.replace("trainval", "train"))
    return pins


def leave_to_us(captures: list[Capture], test_from_train: Collection[str]) -> list[Capture]:
    """A batch's `train` gives up the sides that are missing. Frames that `watch` doubted are no fair sample."""
    pins = defaultdict(set)
    for capture in captures:
        pins[capture.batch].add(capture.pin)

    def pin(capture: Capture) -> str:
        if capture.pin != "train" or capture.slices.get("kept") == "doubtful":
            return capture.pin
        if "val" in pins[capture.batch]:
            return NOT_VAL if capture.batch in test_from_train else "train"
        return "" if capture.batch in test_from_train else NOT_TEST

    return [replace(capture, pin=pin(capture)) for capture in captures]


def _entries(file: Path) -> Iterator[tuple[str, str]]:
    try:
        settings = YAML(typ="safe").load(read_text(file))
    except YAMLError as error:
        raise UserError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from error
    for side in ("test", "val", "train") if isinstance(settings, dict) else ():
        for listed in (value for key, value in settings.items() if SPLIT_NAMES.get(plain(str(key))) == side):
            yield from (
                (side, own) for own in (listed if isinstance(listed, list) else [listed]) if isinstance(own, str)
            )


def _named(entry: str, file: str, folder: Path, files: Sequence[str], photos: Collection[str]) -> list[str]:
    """The photos in a folder or a list of them. The path may start on its author's machine, or at another root."""
    beside = path_parts(file)[:-1]
    parts = tuple(part for part in path_parts(entry) if part != "..")
    for start in range(len(parts)):
        ending = f"/{'/'.join(parts[start:])}".casefold()
        for root in ("/".join(("", *beside)).casefold() + ending, ending):
            if suffix(entry) == ".txt":
                if lists := [own for own in files if _comparable(own).endswith(root)]:
                    return _listed_in(folder, min(lists, key=len), photos)
            elif found := _below(root, photos):
                return found
    return []


def _below(root: str, photos: Collection[str]) -> list[str]:
    inside = [photo for photo in photos if _comparable(photo).startswith(f"{root}/")]
    return inside or [photo for photo in photos if f"{root}/" in _comparable(photo)]


def _listed_in(folder: Path, file: str, photos: Collection[str]) -> list[str]:
    finder = Finder(photos)
    try:
        found = [finder.by_reference(line.strip(), file) for line in read_text(folder / file).splitlines()]
    except ValueError as error:
        raise UserError(f"{folder / file}: {error}.") from error
    return list(filter(None, found))


def _comparable(path: str) -> str:
    return "/".join(("", *path_parts(path))).casefold()
