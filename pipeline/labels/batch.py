"""What a format's reader is given, and where it reports faults."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pipeline.captures.finder import Finder
from pipeline.captures.scan import photos_and_masks
from pipeline.errors import UserError
from pipeline.labels.legend import Legend, nearest_legend
from pipeline.records import Answer, Capture
from pipeline.study import Schema

type Found = Iterator[tuple[Capture, Answer]]


class Batch:
    def __init__(
        self, folder: Path, files: Sequence[str], captures: Mapping[str, Capture | None], schema: Schema | None
    ) -> None:
        """Paths are below `folder`. An unreadable capture is None, and so is the schema of a study not yet set up."""
        self.folder, self.files, self.captures, self.schema = folder, files, captures, schema
        self.masks = photos_and_masks(files)[1]
        self.faults: list[str] = []
        self.without_photo: list[str] = []
        self.declared: dict[str, None] = {}  # class names, in the order that the files list them
        self._finder = Finder(captures)
        self._legends: dict[Path, Legend] = {}

    @contextmanager
    def checking(self, where: str) -> Iterator[None]:
        """A fault in one entry is noted, and reading goes on with the next."""
        try:
            yield
        except KeyError as error:
            self.faults.append(f"{where}: {error} is missing.")
        except (ValueError, UserError) as error:
            self.faults.append(f"{where}: {str(error).rstrip('.')}.")
        except (TypeError, IndexError, AttributeError, ArithmeticError, RecursionError) as error:
            self.faults.append(f"{where}: this is not what the format holds there ({error}).")

    def capture_named(self, reference: str, written_in: str) -> Capture | None:
        return self._capture(self._finder.by_reference(reference, written_in), reference)

    def capture_beside(self, label_path: str, or_named: str = "") -> Capture | None:
        path = self._finder.by_stem(label_path) or self._finder.by_reference(or_named, label_path)
        return self._capture(path, label_path)

    def legend(self, label_path: str) -> Legend:
        folder = (self.folder / label_path).parent
        if folder not in self._legends:
            self._legends[folder] = nearest_legend(folder, self.folder)
            self.declare(self._legends[folder].names)
        return self._legends[folder]

    def declare(self, names: Sequence[str]) -> None:
        self.declared.update(dict.fromkeys(names))

    def _capture(self, path: str | None, reference: str) -> Capture | None:
        if path is None:
            self.without_photo.append(reference)
        return None if path is None else self.captures[path]
