"""Copies a folder, a zip or a single file to where it will become a batch."""

import shutil
import zipfile
import zlib
from pathlib import Path

from pipeline.commands.add.sorting import sort_pictures
from pipeline.data.captures.finder import Finder
from pipeline.data.captures.scan import IMAGE_SUFFIXES, is_litter, list_files, photos_and_masks, suffix
from pipeline.data.labels.batch import Batch
from pipeline.data.labels.formats import labelme
from pipeline.data.labels.readers import json_documents
from pipeline.support.errors import UserError
from pipeline.support.files import decode_text
from pipeline.support.names import counted, path_parts
from pipeline.support.progress import log, track

KEPT_SUFFIXES = IMAGE_SUFFIXES | {".json", ".txt", ".xml", ".csv", ".yaml", ".yml", ".names", ".md"}
UTF8_NAMES = 0x800


def copy_in(source: Path, target: Path) -> None:
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    target.mkdir(parents=True)
    if source.is_file() and suffix(source.name) == ".zip":
        names = _unzip(source, target)
    else:
        folder, names = (source, list_files(source)) if source.is_dir() else (source.parent, [source.name])
        if garbled := [name for name in names if name.encode(errors="ignore").decode() != name]:
            raise UserError(
                f"{ascii(garbled[0])} is not named in this system's encoding, as happens when a zip from Windows is "
                "unpacked. Add the zip itself."
            )
        for name in track(filter(_is_kept, names), len(names), "Copying"):
            shutil.copyfile(folder / name, _place(target, name))
    if others := [name for name in names if not _is_kept(name)]:
        log.info(f"Left out {counted(len(others), 'file')} of no kind that Packhouse reads, such as {others[0]}.")
    _unpack_embedded_photos(target)
    sort_pictures(target)


def _is_kept(name: str) -> bool:
    return suffix(name) in KEPT_SUFFIXES


def _place(target: Path, name: str) -> Path:
    file = target / name
    if file.exists():
        raise UserError(f"Two files would both be {name} here. Rename one.")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _unzip(source: Path, target: Path) -> list[str]:
    try:
        with zipfile.ZipFile(source) as archive:
            members = _named_members(archive, source)
            if sum(member.file_size for _, member in members) > shutil.disk_usage(target).free:
                raise UserError(f"{source} would not fit on this disk when unpacked.")
            for name, member in track(members, len(members), "Unpacking"):
                if _is_kept(name):
                    with archive.open(member) as packed, _place(target, name).open("wb") as file:
                        shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"{source} cannot be unpacked: {error}. Unpack it yourself, and add the folder.") from error
    return [name for name, _ in members]


def _named_members(archive: zipfile.ZipFile, source: Path) -> list[tuple[str, zipfile.ZipInfo]]:
    files = [member for member in archive.infolist() if not member.is_dir()]
    # Windows writes names in its own code page, and does not say which.
    raw = [m.filename.encode("utf-8" if m.flag_bits & UTF8_NAMES else "cp437") for m in files]
    members = []
    for name, member in zip(decode_text(b"\0".join(raw), source).split("\0"), files, strict=False):
        parts = path_parts(name)
        if ".." in parts or name.startswith(("/", "\\")) or any(part[1:2] == ":" for part in parts):
            raise UserError(f'{source} holds "{name}", which points outside the zip. Nothing was added.')
        if parts and not any(map(is_litter, parts)):
            members.append(("/".join(parts), member))
    return members


def _unpack_embedded_photos(folder: Path) -> None:
    """People pass on labelme files alone, since each can hold its photo."""
    files = list_files(folder)
    finder = Finder(photos_and_masks(files)[0])
    batch = Batch(folder, files, {}, None)  # its faults are met again, and reported, when the labels are read
    for file, document in json_documents(batch):
        with batch.checking(file):
            if labelme.claims(document) and not finder.by_stem(file):
                reference = str(document.get("imagePath") or "")
                if not finder.by_reference(reference, file) and (photo := labelme.embedded_photo(document)):
                    ending = ".png" if photo.startswith(b"\x89PNG") else ".jpg"
                    (folder / file).with_suffix(ending).write_bytes(photo)
