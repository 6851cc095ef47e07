"""Gives each picture of a new batch a file of its own, under a name that says what it is."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from posixpath import splitext

from pipeline.data.captures.decode import UnreadableError, later_pages, opened
from pipeline.data.captures.scan import MASK_ENDING, MASK_SUFFIXES, list_files, photos_and_masks, suffix
from pipeline.support.errors import UserError
from pipeline.support.names import counted
from pipeline.support.progress import log

MOST_MASK_VALUES, LEAST_FLAT_SHARE = 4, 0.9  # the rest may be smoothed edges
DRAWING_FOLDERS = r"\w*visuali[sz]ations?|segmentationobjectpng|overlays|cutouts|thumbnails"  # labelme's, and ours
DRAWINGS = re.compile(rf"(^|/)({DRAWING_FOLDERS})/|[_-](viz|overlay|thumb)\.\w+$", re.IGNORECASE)


def sort_pictures(folder: Path) -> None:
    _leave_out_drawings(folder)
    _name_masks(folder)
    _unpack_pages(folder)


def gather_masks(folder: Path, earlier: Iterable[Path]) -> None:
    """Whatever a folder is called, it holds masks if each picture in it is flat and named after one that is not."""
    photos = [folder / path for path in photos_and_masks(list_files(folder))[0]]
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for file in (*earlier, *photos):
        by_name[file.stem].append(file)
    for file in photos:
        by_folder[file.parent].append(file)

    def is_mask(file: Path) -> bool:
        # The very same name says nothing, as cameras number every day's frames alike.
        namesakes = [other for other in by_name[file.stem.removesuffix(MASK_ENDING)] if other.name != file.name]
        return bool(namesakes) and _is_flat(file) and not all(map(_is_flat, namesakes))

    for parent in [parent for parent, files in by_folder.items() if all(map(is_mask, files))]:
        masks = (folder if parent == folder else parent.parent) / "masks"
        masks.mkdir(exist_ok=True)
        for file in by_folder[parent]:
            file.rename(_free(masks, file.name))
        log.info(f"Took {counted(len(by_folder[parent]), 'picture')} as masks, such as {file.relative_to(folder)}.")


def _leave_out_drawings(folder: Path) -> None:
    photos = photos_and_masks(list_files(folder))[0]
    drawings = [path for path in photos if DRAWINGS.search(path)]
    if 0 < len(drawings) < len(photos):
        for path in drawings:
            (folder / path).unlink()
        log.info(f"Left out {counted(len(drawings), 'picture')} named as overlays or previews, such as {drawings[0]}.")


def _name_masks(folder: Path) -> None:
    """Only its content tells whether a.png beside a.jpg is a mask, and later readers go by names."""
    by_stem = defaultdict(list)
    for path in photos_and_masks(list_files(folder))[0]:
        by_stem[splitext(path)[0]].append(path)
    renamed = []
    for stem, paths in by_stem.items():
        if len(paths) == 2 and len(flat := [path for path in paths if _is_flat(folder / path)]) == 1:
            (folder / flat[0]).rename(_free(folder, stem + MASK_ENDING + suffix(flat[0])))
            renamed.append(flat[0])
    if renamed:
        log.info(f"Took {counted(len(renamed), 'picture')} as masks, such as {renamed[0]}: now NAME{MASK_ENDING}.")


def _is_flat(file: Path) -> bool:
    with suppress(UnreadableError), opened(file) as image:
        if suffix(file.name) in MASK_SUFFIXES:
            counts = sorted((count for count, _ in image.convert("RGB").getcolors(256) or ()), reverse=True)
            return sum(counts[:MOST_MASK_VALUES]) >= LEAST_FLAT_SHARE * image.width * image.height
    return False


def _unpack_pages(folder: Path) -> None:
    count = 0
    for path in list_files(folder):
        if suffix(path) in (".tif", ".tiff"):
            stem, ending = splitext(path)
            name = stem.removesuffix(MASK_ENDING)
            try:
                for number, page in later_pages(folder / path):
                    file = folder / f"{name}.page{number}{stem.removeprefix(name)}{ending}"
                    if not file.exists():  # as it does in an export of ours
                        file.write_bytes(page)
                        count += 1
            except UnreadableError as error:
                log.info(f"Left out any further pages of {path}: {error.reason}.")
    if count:
        log.info(f"Unpacked {counted(count, 'later TIFF page')}, as NAME.page2.tif and so on.")


def _free(folder: Path, path: str) -> Path:
    if (folder / path).exists():
        raise UserError(f"Two files would both be {path} here. Rename one.")
    return folder / path
