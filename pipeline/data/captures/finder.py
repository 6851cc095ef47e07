"""Finds the photo that a label or a sheet means. Two candidates is an error, never a guess."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from os.path import commonprefix
from posixpath import splitext
from urllib.parse import parse_qs, unquote, urlsplit

from pipeline.data.captures.scan import CLASS_MASK_FOLDERS, OBJECT_MASK_FOLDERS
from pipeline.support.names import path_parts

type Parts = tuple[str, ...]
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
ROLE_FOLDERS = CLASS_MASK_FOLDERS | OBJECT_MASK_FOLDERS | {"images", "image", "img", "imgs", "jpegimages", "photos"}


class Finder:
    def __init__(self, paths: Iterable[str]) -> None:
        """A mapping leads from each path to its photo, which may have several: one that was moved keeps its old one."""
        self._photos: Mapping[str, object] = paths if isinstance(paths, Mapping) else {}
        self._parts = {path: path_parts(path) for path in paths}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_upload: dict[str, list[str]] = defaultdict(list)
        # Thousands of folders may each hold a top.jpg. These narrow them down to the few that can be closest.
        self._by_parts: dict[Parts, list[str]] = defaultdict(list)
        self._by_ending: dict[Parts, list[str]] = defaultdict(list)
        self._by_place: dict[Parts, list[str]] = defaultdict(list)
        for path, parts in self._parts.items():
            name, stem = parts[-1].casefold(), splitext(parts[-1])[0].casefold()
            self._by_parts[parts].append(path)
            self._by_stem[stem].append(path)
            for start in range(len(parts)):
                self._by_ending[_folded(parts[start:])].append(path)
            for own in {name, stem}:
                self._by_place[*_without_roles(parts[:-1]), own].append(path)
            self._by_upload[_as_uploaded(parts[-1])].append(path)

    def by_reference(self, reference: str, written_in: str = "") -> str | None:
        """The photo behind a path or address that stands in the file `written_in`."""
        folder = path_parts(written_in)[:-1]
        for parts in _readings(reference):
            if _folded(parts[-1:]) in self._by_ending:
                return self._closest(reference, parts, folder)
        for parts in _readings(reference):
            name = UPLOAD_PREFIX.sub("", parts[-1])
            if name != parts[-1] and (candidates := self._by_upload.get(_as_uploaded(name))):
                return _only_best(reference, candidates, lambda path: _shared(self._parts[path], folder), self._photos)
        return None

    def by_stem(self, label_path: str) -> str | None:
        """The photo of a file such as labels/a.txt, masks/a.png or masks/a.jpg.png."""
        *folders, name = path_parts(label_path)
        stem = splitext(name)[0]
        place, key = _without_roles(tuple(folders)), stem.casefold()
        candidates = self._by_place.get((*place, key)) or [
            *self._by_ending.get((key,), ()),
            *self._by_stem.get(key, ()),
        ]
        if not candidates:
            return None

        def closeness(path: str) -> tuple[int, ...]:
            other, photo = _without_roles(self._parts[path][:-1]), self._parts[path][-1]
            same_name = 2 * (stem == photo) + (stem == splitext(photo)[0])
            return other == place, _shared(other[::-1], place[::-1]), _shared(other, place), same_name

        return _only_best(label_path, candidates, closeness, self._photos)

    def _closest(self, reference: str, parts: Parts, folder: Parts) -> str:
        beside = list(folder)
        for part in parts:
            beside = beside[:-1] if part == ".." else [*beside, part]

        def closeness(path: str) -> tuple[int, ...]:
            own = self._parts[path]
            return _shared(own, folder), own[-1] == parts[-1]

        longest_endings = (self._by_ending.get(_folded(parts[start:])) for start in range(len(parts)))
        candidates = self._by_parts.get(tuple(beside)) or next(filter(None, longest_endings))
        return _only_best(reference, candidates, closeness, self._photos)


def _readings(reference: str) -> Iterator[Parts]:
    """A name may hold a real "%" or "#", so the literal reading comes first."""
    readings = [reference, unquote(reference)]
    if "?" in reference or "://" in reference:
        address = urlsplit(reference)
        readings += [*parse_qs(address.query).get("d", []), unquote(address.path), reference.partition("?d=")[2]]
        readings.append(unquote(readings[-1]))
    return (parts for reading in readings if (parts := path_parts(reading)))


def _only_best(
    reference: str,
    candidates: list[str],
    closeness: Callable[[str], tuple[int, ...] | int],
    photos: Mapping[str, object],
) -> str:
    if len(candidates) > 1:
        best, *others = sorted(candidates, key=closeness, reverse=True)
        rival = next((path for path in others if photos.get(path, path) != photos.get(best, best)), None)
        if rival and closeness(rival) == closeness(best):
            raise ValueError(f'"{reference}" could be {best} or {rival}; give its folder too')
        return best
    return candidates[0]


def _shared(first: Parts, second: Parts) -> int:
    return len(commonprefix([first, second]))


def _folded(parts: Parts) -> Parts:
    return tuple(part.casefold() for part in parts)


def _without_roles(folders: Parts) -> Parts:
    return tuple(name for name in _folded(folders) if name not in ROLE_FOLDERS)


def _as_uploaded(name: str) -> str:
    """Label Studio's uploads lose their spaces and punctuation."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_")).casefold()
