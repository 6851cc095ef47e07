"""`packhouse predict`: a folder of photos in, tables and masks out."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.captures.decode import UnreadableError, encode, read_image
from pipeline.captures.scan import list_files, photos_and_masks
from pipeline.captures.sheet import SHEET_NAME, read_sheet
from pipeline.errors import UserError
from pipeline.files import write_whole
from pipeline.inference import measures, pictures
from pipeline.inference.predictor import Predictor
from pipeline.inference.verdicts import hardest
from pipeline.labels.mask_files import write_masks
from pipeline.names import counted, group_in_name
from pipeline.parallel import parallel_map
from pipeline.progress import log
from pipeline.tables import write_table

CLASS_COLUMNS = ["path", "label", "confidence", "decision", "familiar", "group", "error"]
MASK_COLUMNS = ["path", "objects", "familiar", "mm_per_px", "error"]


@dataclass(frozen=True)
class Job:
    predictor: Predictor
    folder: Path
    out: Path
    overlays: bool
    cutouts: bool

    def answer(self, photo: tuple[str, dict[str, Any]]) -> dict[str, Any]:
        """From its path, and what captures.csv states about it."""
        card, (path, stated) = self.predictor.card, photo
        row = {"path": path, "group": stated.get("group") or group_in_name(path, card.group_by)}
        try:
            prediction = self.predictor.predict_file(self.folder / path)
        except UnreadableError as error:
            return row | {"decision": "review", "error": error.reason}
        if card.has_masks:
            write_masks(prediction.label, card, self.out, path)
        if self.overlays or self.cutouts:
            pixels = read_image(self.folder / path)[0]
            if self.overlays:
                write_whole(
                    self.out / "overlays" / f"{path}.jpg", encode(pictures.overlay(pixels, prediction, card), ".jpg")
                )
            for number, cutout in enumerate(pictures.cutouts(pixels, prediction, card) if self.cutouts else (), 1):
                write_whole(self.out / "cutouts" / f"{path}.{number}.png", encode(cutout, ".png"))
        return row | self.predictor.describe(prediction, stated.get("mm_per_px"))


def _find_photos(path: Path, out: Path) -> tuple[Path, list[str]]:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    folder, files = (path, list_files(path)) if path.is_dir() else (path.parent, [path.name])
    if path.is_dir() and out.resolve().is_relative_to(path.resolve()):  # an earlier run's overlays are not photos
        own = f"{out.resolve().relative_to(path.resolve()).as_posix()}/"
        files = [file for file in files if not file.startswith(own)]
    if not (photos := photos_and_masks(files)[0]):
        raise UserError(f"{path} holds no photos.")
    return folder, photos


def predict_folder(predictor: Predictor, path: Path, out: Path, overlays: bool = False, cutouts: bool = False) -> None:
    card = predictor.card
    if path.is_dir() and out.resolve() == path.resolve():
        raise UserError("--out is the folder of photos, whose own masks could be overwritten. Name another.")
    if cutouts and not card.has_masks:
        raise UserError(f"{card.study} classifies whole photos, so it has no objects to cut out.")
    folder, photos = _find_photos(path, out)
    stated = read_sheet(path / SHEET_NAME, {p: p for p in photos}) if (path / SHEET_NAME).is_file() else {}
    job = Job(predictor, folder.resolve(), out.resolve(), overlays, cutouts)
    rows = list(parallel_map(job.answer, [(photo, stated.get(photo, {})) for photo in photos], "Predicting"))

    objects = ({"path": row["path"], **item} for row in rows for item in row.get("objects", ()))
    write_table(out / "objects.csv", ["path", *measures.COLUMNS], objects)
    if card.has_masks:
        write_table(
            out / "images.csv",
            MASK_COLUMNS,
            (row | {"objects": len(row["objects"])} if "objects" in row else row for row in rows),
        )
    else:
        write_table(out / "images.csv", CLASS_COLUMNS, _one_decision_a_fruit(rows))
    _tell(predictor, rows, out)


def _one_decision_a_fruit(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    views = defaultdict(list)
    for row in rows:
        views[row["group"]].append(row["decision"])
    decisions = {group: hardest(own) for group, own in views.items()}
    return [row | {"decision": decisions[row["group"]]} if row["group"] else row for row in rows]


def _tell(predictor: Predictor, rows: list[dict[str, Any]], out: Path) -> None:
    for row in rows:
        if "error" in row:
            log.info(f"Could not read {row['path']}: {row['error']}.")
    answered = [row for row in rows if "error" not in row]
    if strange := sum(not row["familiar"] for row in answered):
        log.info(f"Unlike the training data, and so neither passed nor dosed: {counted(strange, 'photo')}.")
    if not predictor.card.has_masks and not predictor.card.line.reject:
        log.info(f"Every decision is review, as studies.{predictor.card.study}.line.reject names no class to reject.")
    if predictor.scale and (unscaled := sum(row.get("mm_per_px", 1) is None for row in answered)):
        width, height = predictor.scale.frame
        log.info(f"The scale is for frames of {width}x{height}, so {unscaled:,} other photos have no millimetres.")
    log.info(f"Model {predictor.card.id} answered for {counted(len(answered), 'photo')}, in {out}.")
