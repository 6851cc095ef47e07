"""From a trained network to the folder that ships. `test` has no say in anything here."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import __version__
from pipeline.calibration.edge_levels import calibrate_outlines
from pipeline.core import storage
from pipeline.core.records import IGNORED, Prediction, Size
from pipeline.core.upgrades import RECIPE_VERSIONS
from pipeline.data.dataset import Dataset
from pipeline.data.labels.objects import paint_classes
from pipeline.data.training_set import Example, TrainingSet
from pipeline.inference.card import FAMILIAR, NETWORK, TRAINED, Card, Processing
from pipeline.inference.engine import READINGS, Engine, open_engine, read_logits
from pipeline.inference.familiarity import Familiarity, are_lit, features, least_light, light, usual_warmth, warmth
from pipeline.inference.items import items_of
from pipeline.inference.runtime import has_bf16
from pipeline.inference.shapes import Outlines
from pipeline.inference.verdicts import Thresholds, choose_thresholds
from pipeline.support.errors import UserError
from pipeline.support.files import digest, file_digest
from pipeline.support.parallel import parallel_map

TEMPERATURES = np.geomspace(0.25, 4, 41)
MOST_PIXELS_SEEN, MOST_FRAMES_SEEN = 25_000_000, 1000  # of training frames, to learn what is familiar
MOST_COMPARED = 32
MOST_DICE_LOST = 0.001
MOST_PROBABILITY_MOVED = 0.03


def package(dataset: Dataset, trained: Path, data: TrainingSet, out: Path, most_frames: int | None = None) -> Card:
    """`most_frames` of each side are looked at, for a model that is only to be scored."""
    study = dataset.study
    facts = storage.TRAINED.read(trained / TRAINED)
    frames = _frames(dataset) or [data.frame]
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
        recipes=RECIPE_VERSIONS[study.task],
    )
    val = data.side("val")[:most_frames]
    train = data.one_turn_each()[: most_frames or min(MOST_FRAMES_SEEN, max(16, MOST_PIXELS_SEEN // data.size**2))]
    card, engine, seen = _at_lowest_precision(card, out, data, val)
    card = _with_familiarity(card, data, [*train, *val], [*_read(card, engine, data, train), *seen], out)
    if card.has_objects:
        card = _with(card, outlines=_outlines(card, engine, data, [*val[:MOST_COMPARED], *train[:MOST_COMPARED]]))
    if not card.has_masks:
        card = _with(card, temperature=_temperature(card, val, seen))
    if not card.has_masks and study.line.reject:
        card = _with(card, thresholds=_thresholds(card, val, _read(card, engine, data, val), dataset))
    card = _with(card, files={name: file_digest(out / name) for name in (NETWORK, FAMILIAR) if (out / name).is_file()})
    made_with = {"packhouse": __version__, "torch": facts["torch"], "train": facts["train"]}
    card = _with(card, id=digest(card.model_dump_json())[:12], made_with=made_with)
    card.save(out)
    return card


def _frames(dataset: Dataset) -> list[Size]:
    """The sizes of the captures that the study's scale would be for, commonest first. A turned one is the same."""
    study, captures = dataset.study, [capture for capture, _ in dataset.labelled("train", "val")]
    sizes = Counter(capture.size for capture in captures if not capture.mm_per_px)
    frames = [size for size, _ in sizes.most_common() if size[0] >= size[1] or size[::-1] not in sizes]
    if len(frames) > 1 and study.line.mm_per_px and not study.line.frame:
        raise UserError(
            f"params.yaml: studies.{study.name}.line.frame: is missing. The photos are of several sizes "
            f"({', '.join(f'{width}x{height}' for width, height in frames[:4])}): name the one that mm_per_px is for."
        )
    return frames


def _with(card: Card, **changes: Any) -> Card:
    return card.model_copy(update=changes)


def _at_lowest_precision(
    card: Card, folder: Path, data: TrainingSet, val: Sequence[Example]
) -> tuple[Card, Engine, list[Prediction]]:
    """With that engine's answers on `val`."""
    exact = open_engine(card, folder, many=True)
    if has_bf16() and card.processing.settings is None:
        rough_card = _with(card, precision="bf16")
        rough = open_engine(rough_card, folder, many=True)
        seen = _read(card, rough, data, val)
        if _costs_nothing(card, data, val, seen, _read(card, exact, data, val[:MOST_COMPARED])):
            return rough_card, rough, seen
    return card, exact, _read(card, exact, data, val)


def _read(card: Card, engine: Engine, data: TrainingSet, examples: Sequence[Example]) -> list[Prediction]:
    def read(example: Example) -> Prediction:
        image = data.image(example)
        return READINGS[card.task](card, engine, image, (image.shape[1], image.shape[0]))

    return list(parallel_map(read, examples, "Calibrating"))


def _with_familiarity(
    card: Card, data: TrainingSet, examples: Sequence[Example], predictions: Sequence[Prediction], out: Path
) -> Card:
    """From frames of both `train` and `val`."""
    measured = np.array([[*light(image), warmth(image)] for image in map(data.image, examples)])
    lit, is_val = are_lit(measured[:, :2]), np.array([example.side == "val" for example in examples])
    looks = np.array([features(prediction) for prediction in predictions])
    Familiarity.fit(looks[lit & ~is_val], looks[lit & is_val]).save(out / FAMILIAR)
    return _with(card, least_light=least_light(measured[:, :2]), warmth=usual_warmth(measured[lit, 2]))


def _outlines(card: Card, engine: Engine, data: TrainingSet, examples: Sequence[Example]) -> Outlines:
    """Training frames count too: a network learns no outline by heart, and `val` alone has few objects."""
    frames = (
        (read_logits(card, engine, data.image(example))[0], data.ids(example, "masks"), data.ids(example, "instances"))
        for example in examples
    )
    return calibrate_outlines(frames, card)


def _costs_nothing(
    card: Card, data: TrainingSet, val: Sequence[Example], rough: Sequence[Prediction], exact: Sequence[Prediction]
) -> bool:
    pairs = list(zip(rough, exact, strict=False))
    if not card.has_masks:
        moved = max(abs(a.probabilities[name] - b.probabilities[name]) for a, b in pairs for name in card.classes)
        return moved <= MOST_PROBABILITY_MOVED and all(a.label == b.label for a, b in pairs)
    sums = np.zeros((2, 2))
    for example, pair in zip(val, pairs, strict=False):
        truth = data.ids(example, "masks")
        for index, prediction in enumerate(pair):
            true, found = truth[truth != IGNORED], paint_classes(prediction.label, card)[truth != IGNORED]
            sums[index] += (
                2 * np.count_nonzero((found == true) & (true > 0)),
                np.count_nonzero(found) + np.count_nonzero(true),
            )
    dice = sums[:, 0] / np.maximum(sums[:, 1], 1)
    same_objects = not card.has_objects or all(len(a.label.regions) == len(b.label.regions) for a, b in pairs)
    return bool(dice[0] >= dice[1] - MOST_DICE_LOST) and same_objects


def _temperature(card: Card, val: Sequence[Example], predictions: Sequence[Prediction]) -> float:
    """Makes confidence mean what it says. The targets allow that n right of n is not certainty."""
    shares = np.array([list(prediction.probabilities.values()) for prediction in predictions])
    truth = np.array([[name == example.choice for name in card.classes] for example in val])
    targets = (len(val) * truth + 1) / (len(val) + len(card.classes))
    logits = np.log(shares + 1e-12) / TEMPERATURES[:, None, None]
    losses = -(targets * (logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))).sum(axis=(1, 2))
    return round(float(TEMPERATURES[losses.argmin()]), 4)


def _thresholds(card: Card, val: Sequence[Example], predictions: Sequence[Prediction], dataset: Dataset) -> Thresholds:
    risks = {e.capture: card.risk(own.probabilities) for e, own in zip(val, predictions, strict=True)}
    defective, groups = {e.capture for e in val if e.choice in card.line.reject}, dataset.split.groups
    defects, good = [], []
    for views in items_of((c for c, _ in dataset.labelled("val") if c.id in risks), groups, card.line):
        risk = max(risks[view.id] for view in views)
        if any(view.id in defective for view in views):
            defects.append((risk, groups[views[0].path]))
        else:
            good.append(risk)
    return choose_thresholds(defects, good, card.line.miss_rate)
