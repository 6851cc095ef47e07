"""Which files in a folder are photos, which are masks, and which are litter."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import join, split, splitext

from pipeline.support.errors import UserError
from pipeline.support.names import plain

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".mpo"}
MASK_SUFFIXES = {".png", ".bmp", ".tif", ".tiff"}
LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
CLASS_MASK_FOLDERS = {"masks", "mask", "labels", "annotations", "gt", "segmentationclass", "segmentationclasspng"}
OBJECT_MASK_FOLDERS = {"instances", "segmentationobject"}
MASK_ENDING = "_mask"
MASK_NAME = re.compile(r"(?:(.+)[_ -])?(?:mask|label|gt|seg|segmentation)(?:[_ -](.+))?", re.IGNORECASE)
PHOTO_ENDING = re.compile(r"[_ -][^\W\d_]+$")  # a word, as in 0_sat
PHOTO_START = re.compile(r"^[^\W\d_]+[_ -]")
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
MOST_NESTING = 32


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER or name.endswith(".dvc")


def list_files(folder: Path) -> list[str]:
    """Sorted POSIX paths below `folder`."""
    return sorted(walk_files(folder))


def walk_files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        below = Path(parent).relative_to(folder).parts
        if len(below) > MOST_NESTING:
            raise UserError(f"{parent} is more than {MOST_NESTING} folders deep. Look for a link that loops.")
        folders[:] = [name for name in folders if not is_litter(name)]
        yield from ("/".join((*below, name)) for name in files if not is_litter(name))


def suffix(path: str) -> str:
    return splitext(path)[1].lower()


def folders_of(path: str) -> list[str]:
    return [plain(name) for name in path.split("/")[:-1]]


def photos_and_masks(files: Sequence[str]) -> tuple[list[str], list[str]]:
    images = [path for path in files if suffix(path) in IMAGE_SUFFIXES]
    masks = {path for path in images if is_in_mask_folder(path)} | masks_beside_photos(images).keys()
    return [path for path in images if path not in masks], sorted(masks)


def is_in_mask_folder(path: str) -> bool:
    return not (CLASS_MASK_FOLDERS | OBJECT_MASK_FOLDERS).isdisjoint(folders_of(path))


def masks_beside_photos(files: Sequence[str]) -> dict[str, str]:
    """From each mask such as a_mask.png or mask_a.png to the stem of its photo: a, or else a_sat or img_a."""
    images = [path for path in files if suffix(path) in IMAGE_SUFFIXES]
    stems = {splitext(path)[0] for path in images}
    named = {path: key for path in images if (key := _without_mask_word(path))}
    by_key = defaultdict(set)
    for path in set(images) - named.keys() if named else ():
        folder, stem = split(splitext(path)[0])
        for key in (PHOTO_ENDING.sub("", stem), PHOTO_START.sub("", stem)):
            by_key[join(folder, key)].add(splitext(path)[0])
    found = {
        path: key if key in stems else min(by_key[key])
        for path, key in named.items()
        if key in stems or len(by_key[key]) == 1
    }
    for path in images:  # in any kind of file, so that a JPEG mask is refused as one
        if (stem := splitext(path)[0]).endswith(MASK_ENDING) and stem.removesuffix(MASK_ENDING) in stems:
            found[path] = stem.removesuffix(MASK_ENDING)
    return found


def _without_mask_word(path: str) -> str:
    folder, stem = split(splitext(path)[0])
    match = MASK_NAME.fullmatch(stem) if suffix(path) in MASK_SUFFIXES else None
    return join(folder, match[1] or match[2]) if match and bool(match[1]) != bool(match[2]) else ""


def split_folder(path: str) -> str:
    """The split that a ready-made train/, valid/ or test/ folder puts a photo in."""
    return next((SPLIT_NAMES[name] for name in folders_of(path) if name in SPLIT_NAMES), "")
