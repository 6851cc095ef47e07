"""Which files in a folder are photos, which are masks, and which are litter."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import splitext

from pipeline.errors import UserError
from pipeline.names import plain

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif"}
MASK_SUFFIXES = {".png", ".bmp", ".tif", ".tiff"}
LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
CLASS_MASK_FOLDERS = {"masks", "mask", "labels", "annotations", "gt", "segmentationclass", "segmentationclasspng"}
OBJECT_MASK_FOLDERS = {"instances", "segmentationobject"}
MASK_ENDING = "_mask"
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
    stems = {splitext(path)[0] for path in images}

    def is_mask(path: str) -> bool:
        stem = splitext(path)[0]
        beside_photo = stem.endswith(MASK_ENDING) and stem.removesuffix(MASK_ENDING) in stems
        return beside_photo or not (CLASS_MASK_FOLDERS | OBJECT_MASK_FOLDERS).isdisjoint(folders_of(path))

    masks = {path for path in images if is_mask(path)}
    return [path for path in images if path not in masks], sorted(masks)


def split_folder(path: str) -> str:
    """The split that a ready-made train/, valid/ or test/ folder puts a photo in."""
    return next((SPLIT_NAMES[name] for name in folders_of(path) if name in SPLIT_NAMES), "")
