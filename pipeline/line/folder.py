"""`packhouse predict`: a folder of photos in, tables and masks out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.data.captures.decode import UnreadableError, check_one_page, encode, read_image
from pipeline.data.captures.scan import list_files, photos_and_masks, suffix
from pipeline.data.captures.sheet import SHEET_NAME, read_sheet
from pipeline.data.labels.mask_files import write_masks
from pipeline.inference import lot, measures, overlays
from pipeline.inference.card import Card
from pipeline.inference.predictor import Predictor
from pipeline.line.answers_folder import IMAGES, LOT, OBJECTS, replacing_answers, without_answers
from pipeline.support.errors import UserError
from pipeline.support.files import file_digest, write_whole
from pipeline.support.names import counted, group_in_name
from pipeline.support.parallel import parallel_map
from pipeline.support.progress import log
from pipeline.support.tables import write_table
from pipeline.tasks.registry import task_of

ERRORS_SHOWN = 10
SIDECARS = {".csv", ".json", ".txt", ".xml", ".yaml", ".yml", ".md"}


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
        file = self.folder / path
        row = {"path": path, "group": stated.get("group") or group_in_name(path, card.group_by)}
        row["item"] = stated.get("item", "")
        try:
            check_one_page(file)
            prediction, row["capture"] = self.predictor.predict(file), file_digest(file)
        except UnreadableError as error:
            return row | {"error": error.reason}
        except OSError as error:
            return row | {"error": error.strerror}
        write_masks(prediction.label, card, self.out, path)
        if self.overlays or self.cutouts:
            pixels = read_image(file)[0]
            if self.overlays:
                write_whole(
                    self.out / "overlays" / f"{path}.jpg", encode(overlays.overlay(pixels, prediction, card), ".jpg")
                )
            for number, cutout in enumerate(overlays.cutouts(pixels, prediction, card) if self.cutouts else (), 1):
                write_whole(self.out / "cutouts" / f"{path}.{number}.png", encode(cutout, ".png"))
        return row | self.predictor.describe(prediction, stated.get("mm_per_px"))


def predict_folder(predictor: Predictor, path: Path, out: Path, overlays: bool = False, cutouts: bool = False) -> None:
    card = predictor.card
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.is_dir() and out.resolve() == path.resolve():
        raise UserError("--out is the folder of photos, whose own masks could be overwritten. Name another.")
    if cutouts and not card.has_masks:
        raise UserError(f"{card.study} classifies whole photos, so it has no objects to cut out.")
    folder, listed = (path, list_files(path)) if path.is_dir() else (path.parent, [path.name])
    files = without_answers(folder, listed)
    photos, masks = photos_and_masks(files)
    if not photos:
        raise UserError(f"{path} holds no photos.")
    stated = _stated(folder, files, photos) if path.is_dir() else _stated_beside(path)
    rest = [file for file in sorted(set(files) - set(photos)) if suffix(file) not in SIDECARS]
    others = dict.fromkeys(rest, "not a photo that Packhouse reads")
    others |= dict.fromkeys(masks, "taken for a mask, by its folder or its name")
    with replacing_answers(out, folder) as partial:
        job = Job(predictor, folder.resolve(), partial.resolve(), overlays, cutouts)
        rows = list(parallel_map(job.answer, [(photo, stated.get(photo, {})) for photo in photos], "Predicting"))
        left_out = [{"path": file, "group": "", "item": "", "error": why} for file, why in others.items()]
        _write_tables(card, sorted(rows + left_out, key=lambda row: row["path"]), partial)
    if unused := sorted(set(listed) - {*photos, *others, *filter(_is_sheet, files)}):
        log.info(f"Passed over {counted(len(unused), 'file')} of text or of earlier answers, such as {unused[0]}.")
    _tell(predictor, rows + left_out, out)


def _is_sheet(file: str) -> bool:
    return file.rpartition("/")[2].lower() == SHEET_NAME


def _stated(folder: Path, files: list[str], photos: list[str]) -> dict[str, dict[str, Any]]:
    """A sheet speaks for the photos below it, and its names for groups and items hold there alone."""
    stated = {}
    for sheet in filter(_is_sheet, files):
        prefix = sheet[: -len(SHEET_NAME)]
        below = {photo.removeprefix(prefix): photo for photo in photos if photo.startswith(prefix)}
        for photo, fields in read_sheet(folder / sheet, below).items():
            stated[photo] = fields | {key: prefix + fields[key] for key in ("group", "item") if fields[key]}
    return stated


def _stated_beside(photo: Path) -> dict[str, dict[str, Any]]:
    sheets = [file.name for file in photo.parent.glob("*.csv", case_sensitive=False) if _is_sheet(file.name)]
    return _stated(photo.parent, sheets, photos_and_masks(list_files(photo.parent))[0]) if sheets else {}


def _write_tables(card: Card, rows: list[dict[str, Any]], out: Path) -> None:
    objects = ({"path": row["path"], **item, "model": card.id} for row in rows for item in row.get("objects", ()))
    columns = ["path", *measures.COLUMNS, *measures.share_columns(card), "model"]
    write_table(out / OBJECTS, columns, objects)
    if card.has_masks:
        write_table(out / LOT, lot.COLUMNS, lot.lot_rows([row.get("objects", ()) for row in rows], card))
    decoder = task_of(card).decoder
    images = (row | {"model": card.id} for row in decoder.image_rows(rows, card))
    write_table(out / IMAGES, [*decoder.COLUMNS, "capture", "model"], images)


def _tell(predictor: Predictor, rows: list[dict[str, Any]], out: Path) -> None:
    answered, failed = ([row for row in rows if ("error" in row) == has_error] for has_error in (False, True))
    for row in failed[:ERRORS_SHOWN]:
        log.info(f"No answer for {row['path']}: {row['error']}.")
    if len(failed) > ERRORS_SHOWN:
        log.info(f"{IMAGES} names {counted(len(failed) - ERRORS_SHOWN, 'more file')} with no answer.")
    if strange := sum(not row["familiar"] for row in answered):
        log.info(f"Unlike the training data, and so not passed, counted or dosed: {counted(strange, 'photo')}.")
    if caveat := predictor.decoder.caveat(predictor.card):
        log.info(caveat)
    if predictor.scale and (unscaled := sum(row.get("mm_per_px", 1) is None for row in answered)):
        width, height = predictor.scale.frame
        log.info(f"The scale is for frames of {width}x{height}, so {unscaled:,} other photos have no millimetres.")
    log.info(f"Model {predictor.card.id} answered for {counted(len(answered), 'photo')}, in {out}.")
