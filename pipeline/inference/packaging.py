"""From a trained network to the folder that ships. `test` has no say in anything here."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import __version__, storage
from pipeline.files import digest, file_digest
from pipeline.inference.calibration import calibrate_outlines
from pipeline.inference.card import FAMILIAR, NETWORK, TRAINED, Card, Handling
from pipeline.inference.familiarity import Familiarity, least_light
from pipeline.inference.readings import READINGS, Engine, open_engine, read_logits
from pipeline.inference.runtime import has_bf16
from pipeline.inference.shapes import Outlines
from pipeline.inference.verdicts import Thresholds, choose_thresholds
from pipeline.labels.objects import paint_classes
from pipeline.parallel import parallel_map
from pipeline.recipe_versions import RECIPE_VERSIONS
from pipeline.records import IGNORED, Prediction
from pipeline.study import Study
from pipeline.training_set import Example, TrainingSet

TEMPERATURES = np.geomspace(0.25, 4, 41)
MOST_PIXELS_SEEN, MOST_FRAMES_SEEN = 25_000_000, 1000  # of training frames, to learn what is familiar
MOST_COMPARED = 32
MOST_DICE_LOST = 0.001
MOST_PROBABILITY_MOVED = 0.03


def package(
    study: Study, trained: Path, data: TrainingSet, groups: Mapping[str, str], out: Path, most_frames: int | None = None
) -> Card:
    """`groups` is by capture id. `most_frames` of each side are looked at, for a model that is only to be scored."""
    facts = storage.TRAINED.read(trained / TRAINED)
    out.mkdir(parents=True, exist_ok=True)
    if (trained / NETWORK).is_file():
        shutil.copyfile(trained / NETWORK, out / NETWORK)
    card = Card(
        **facts["schema"],
        study=study.name,
        size=data.size,
        frame=data.frame,
        data=facts["data"],
        handling=Handling(**facts.get("handling", {}), grabcut=study.train.grabcut),
        line=study.line,
        group_by=study.split.group_by,
        recipes=RECIPE_VERSIONS[study.task],
    )
    val = data.side("val")[:most_frames]
    train = data.one_turn_each()[: most_frames or min(MOST_FRAMES_SEEN, max(16, MOST_PIXELS_SEEN // data.size**2))]
    card, engine, seen = _at_lowest_precision(card, out, data, val)
    known = _read(card, engine, data, train)
    Familiarity.fit(*(np.array([p.embedding for p in side]) for side in (known, seen))).save(out / FAMILIAR)
    card = _with(card, least_light=least_light(map(data.image, [*train, *val])))
    if card.has_objects:
        card = _with(card, outlines=_outlines(card, engine, data, [*val[:MOST_COMPARED], *train[:MOST_COMPARED]]))
    if not card.has_masks:
        card = _with(card, temperature=_temperature(card, val, seen))
    if not card.has_masks and study.line.reject:
        card = _with(card, thresholds=_thresholds(card, val, _read(card, engine, data, val), groups))
    card = _with(card, files={name: file_digest(out / name) for name in (NETWORK, FAMILIAR) if (out / name).is_file()})
    made_with = {"packhouse": __version__, "torch": facts["torch"], "train": facts["train"]}
    card = _with(card, id=digest(card.model_dump_json())[:12], made_with=made_with)
    card.save(out)
    return card


def _with(card: Card, **changes: Any) -> Card:
    return card.model_copy(update=changes)


def _at_lowest_precision(
    card: Card, folder: Path, data: TrainingSet, val: Sequence[Example]
) -> tuple[Card, Engine, list[Prediction]]:
    """With that engine's answers on `val`."""
    exact = open_engine(card, folder, many=True)
    if has_bf16() and card.handling.settings is None:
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


def _thresholds(
    card: Card, val: Sequence[Example], predictions: Sequence[Prediction], groups: Mapping[str, str]
) -> Thresholds:
    risks: dict[str, float] = defaultdict(float)
    for example, prediction in zip(val, predictions, strict=True):
        risks[groups[example.capture]] = max(risks[groups[example.capture]], card.risk(prediction.probabilities))
    defective = {groups[example.capture] for example in val if example.choice in card.line.reject}
    good = [risk for group, risk in risks.items() if group not in defective]
    return choose_thresholds([risks[group] for group in defective], good, card.line.miss_rate)
