"""From a trained network to the folder that ships."""

import shutil
from pathlib import Path

from pipeline import __version__
from pipeline.calibration.familiar_frames import fit_familiarity
from pipeline.calibration.seen_frames import MOST_COMPARED, SeenFrames
from pipeline.core import storage
from pipeline.core.records import Prediction
from pipeline.data.dataset import Dataset
from pipeline.data.training_set import TrainingSet
from pipeline.inference.card import FAMILIAR, NETWORK, TRAINED, Card, Processing
from pipeline.inference.engine import Engine, open_engine
from pipeline.inference.runtime import has_bf16
from pipeline.support.files import digest, file_digest
from pipeline.tasks.registry import task_of

MOST_PIXELS_SEEN, MOST_FRAMES_SEEN = 25_000_000, 1000  # of training frames, to learn what is familiar


def package(dataset: Dataset, trained: Path, data: TrainingSet, out: Path, most_frames: int | None = None) -> Card:
    """`most_frames` of each side are looked at, for a model that is only to be scored."""
    study = dataset.study
    facts = storage.TRAINED.read(trained / TRAINED)
    frames = dataset.scaled_frames() or [data.frame]
    out.mkdir(parents=True, exist_ok=True)
    if (trained / NETWORK).is_file():
        shutil.copyfile(trained / NETWORK, out / NETWORK)
    card = Card(
        **facts["schema"],
        study=study.name,
        size=data.size,
        frame=frames[0],
        mixed_frames=len(frames) > 1,
        data=facts["data"],
        processing=Processing(**facts.get("processing", {}), grabcut=study.train.grabcut),
        line=study.line,
        group_by=study.split.group_by,
        recipes=task_of(study).recipe_versions,
    )
    val = data.side("val")[:most_frames]
    train = data.one_turn_each()[: most_frames or min(MOST_FRAMES_SEEN, max(16, MOST_PIXELS_SEEN // data.size**2))]
    seen = SeenFrames(dataset, data, train, val)
    card, engine, on_val = _at_lowest_precision(card, out, seen)
    card = fit_familiarity(card, seen, [*seen.predict(card, engine, train), *on_val], out)
    card = task_of(card).calibration.calibrate(card, engine, seen, on_val)
    card = card.changed(files={name: file_digest(out / name) for name in (NETWORK, FAMILIAR) if (out / name).is_file()})
    made_with = {"packhouse": __version__, "torch": facts["torch"], "train": facts["train"]}
    card = card.changed(id=digest(card.model_dump_json())[:12], made_with=made_with)
    card.save(out)
    return card


def _at_lowest_precision(card: Card, folder: Path, seen: SeenFrames) -> tuple[Card, Engine, list[Prediction]]:
    """With that engine's answers on `val`."""
    exact = open_engine(card, folder, many=True)
    if has_bf16() and card.processing.settings is None:
        rough = open_engine(rough_card := card.changed(precision="bf16"), folder, many=True)
        on_val = seen.predict(card, rough, seen.val)
        pairs = list(zip(on_val, seen.predict(card, exact, seen.val[:MOST_COMPARED]), strict=False))
        if task_of(card).calibration.loses_nothing(card, seen, pairs):
            return rough_card, rough, on_val
    return card, exact, seen.predict(card, exact, seen.val)
