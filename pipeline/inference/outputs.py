"""`packhouse predict`: a folder of photos in, tables and masks out."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pipeline.captures.decode import UnreadableError
from pipeline.captures.scan import list_files, photos_and_masks
from pipeline.errors import UserError
from pipeline.inference.card import Card
from pipeline.inference.predictor import Predictor
from pipeline.labels.formats.masks import write_masks
from pipeline.labels.objects import objects_of
from pipeline.names import counted
from pipeline.parallel import parallel_map
from pipeline.progress import log
from pipeline.records import Prediction
from pipeline.tables import write_table

Row = dict[str, object]
CLASS_COLUMNS = ["path", "label", "confidence", "decision", "error"]
MASK_COLUMNS = ["path", "objects", "error"]
OBJECT_COLUMNS = ["path", "object", "class", "confidence", "x_px", "y_px", "area_px", "part_area_px"]


def predict_folder(model: Path, path: Path, out: Path) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    folder, files = (path, list_files(path)) if path.is_dir() else (path.parent, [path.name])
    if path.is_dir() and out.resolve() == path.resolve():
        raise UserError("--out is the folder of photos, whose own masks could be overwritten. Name another.")
    photos = photos_and_masks(files)[0]
    if not photos:
        raise UserError(f"{path} holds no photos.")
    predictor = Predictor(model, many=len(photos) > 1)
    results = list(parallel_map(partial(_predict_one, predictor, folder, out), photos, "Predicting"))
    images = [image for image, _ in results]
    write_table(out / "images.csv", MASK_COLUMNS if predictor.card.has_masks else CLASS_COLUMNS, images)
    write_table(out / "objects.csv", OBJECT_COLUMNS, (row for _, rows in results for row in rows))
    failed = [image for image in images if "error" in image]
    for image in failed:
        log.info(f"Could not read {image['path']}: {image['error']}.")
    log.info(f"Model {predictor.card.id} answered for {counted(len(images) - len(failed), 'photo')}, in {out}.")


def _predict_one(predictor: Predictor, folder: Path, out: Path, path: str) -> tuple[Row, list[Row]]:
    card = predictor.card
    try:
        prediction = predictor.predict_file(folder / path)
    except UnreadableError as error:
        return {"path": path, "decision": "review", "error": error.reason}, []
    if not card.has_masks:
        choice = str(prediction.label.choice)
        confidence = prediction.probabilities[choice]
        return {"path": path, "label": choice, "confidence": confidence, "decision": prediction.decision}, []
    write_masks(prediction.label, card, out, path)
    rows = [{"path": path, **row} for row in _object_rows(prediction, card)]
    return {"path": path, "objects": len(rows)}, rows


def _object_rows(prediction: Prediction, card: Card) -> Iterator[Row]:
    for number, item in enumerate(objects_of(prediction.label, card), 1):
        whole = item.whole
        rows, columns = whole.mask.nonzero()
        yield {
            "object": number,
            "class": whole.name,
            "confidence": whole.score,
            "x_px": round(whole.box[0] + float(columns.mean()) + 0.5, 1),
            "y_px": round(whole.box[1] + float(rows.mean()) + 0.5, 1),
            "area_px": whole.area,
            "part_area_px": item.part_area if whole.name in card.parts.values() else None,
        }
