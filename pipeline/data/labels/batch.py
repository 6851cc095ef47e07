"""What a format's reader is given, and where it reports faults and what it left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pipeline.core.records import Answer, Capture
from pipeline.core.study import Schema
from pipeline.data.captures.finder import Finder
from pipeline.data.captures.scan import photos_and_masks
from pipeline.data.labels.legend import LEGEND_NAME, UNNAMED, Legend, is_background, nearest_legend, shown
from pipeline.support.errors import UserError
from pipeline.support.names import counted
from pipeline.support.progress import log

NO_PHOTO = "whose photo is not here or cannot be read"
NOT_MASKS = "boxes alone are not masks. Bring outlines, or start a study with `--task boxes`"

type Found = Iterator[tuple[Capture, Answer]]


class Batch:
    def __init__(
        self, folder: Path, files: Sequence[str], captures: Mapping[str, Capture | None], schema: Schema | None
    ) -> None:
        """Paths are below `folder`. An unreadable capture is None, and so is the schema of a study not yet set up."""
        self.folder, self.files, self.captures, self.schema = folder, files, captures, schema
        self.masks = photos_and_masks(files)[1]
        self.is_new = False  # `add` refuses some things that must not stop a study which already holds them
        self.takes_boxes = schema is None or not schema.has_outlines
        self.faults: list[str] = []
        self.left_out: dict[str, Counter[str]] = defaultdict(Counter)  # by reason: the shapes, by where they stand
        self.rectangles: Counter[str] = Counter()  # by the source of their answer
        self.unread: list[str] = []  # files that no reader knows
        self.without_photo: list[str] = []
        self.declared: dict[str, None] = {}  # class names, in the order that the files list them
        self._finder = Finder(captures)
        self._legends: dict[Path, Legend] = {}

    @contextmanager
    def checking(self, where: str, may_be_held: bool = False) -> Iterator[None]:
        """A fault in one entry is noted, and reading goes on with the next. For `may_be_held`, see `refuse`."""
        note = self.refuse if may_be_held else self._fault
        try:
            yield
        except KeyError as error:
            note(where, f"{error} is missing")
        except (ValueError, UserError) as error:
            note(where, str(error).rstrip("."))
        except (TypeError, IndexError, AttributeError, ArithmeticError, RecursionError) as error:
            note(where, f"this is not what the format holds there ({error})")

    def leave_out(self, where: str, shapes: int, reason: str) -> None:
        """`reason` goes on from "Left out 3 shapes"."""
        if shapes:
            self.left_out[reason][where] += shapes

    def refuse(self, where: str, fault: str) -> None:
        """A fault in a new batch. In one that a study holds, it is said and reading goes on."""
        if self.is_new:
            self._fault(where, fault)
        else:
            log.info(f"Left out {self.folder / where}: {fault}.")

    def admits(self, name: str, where: str) -> bool:
        """For shapes that a study may have held unread when it was given its classes."""
        schema = self.schema
        if schema is None or not schema.classes or schema.class_named(name) or is_background(name):
            return True
        if self.is_new and name.startswith(UNNAMED):  # `add` is about to name it
            return True
        way_out = f"Name it in {LEGEND_NAME}" if name.startswith(UNNAMED) else "Rename it, or add it to the classes"
        self.refuse(where, f'label "{shown(name)}" is not one of {", ".join(schema.classes)}. {way_out}')
        return False

    def report(self) -> list[str]:
        lines = [
            f"Left out {counted(places.total(), 'shape')} {reason}, such as in {next(iter(places))}."
            for reason, places in self.left_out.items()
        ]
        if self.unread:
            files = counted(len(self.unread), "label file")
            lines.append(f"Left out {files} in no format that this study reads, such as {self.unread[0]}.")
        return lines

    def capture_named(self, reference: str, written_in: str) -> Capture | None:
        return self._capture(self._finder.by_reference(reference, written_in), reference)

    def capture_beside(self, label_path: str, or_named: str = "") -> Capture | None:
        path = self._finder.by_stem(label_path) or self._finder.by_reference(or_named, label_path)
        return self._capture(path, label_path)

    def legend(self, label_path: str) -> Legend:
        folder = (self.folder / label_path).parent
        if folder not in self._legends:
            self._legends[folder] = nearest_legend(folder, self.folder, self.schema.classes if self.schema else ())
            self.declare(self._legends[folder].names)
        return self._legends[folder]

    def declare(self, names: Sequence[str]) -> None:
        self.declared.update(dict.fromkeys(names))

    def _fault(self, where: str, fault: str) -> None:
        self.faults.append(f"{where}: {fault}.")

    def _capture(self, path: str | None, reference: str) -> Capture | None:
        if path is None:
            self.without_photo.append(reference)
        return None if path is None else self.captures[path]
