"""From a trained network to the folder that ships. Everything here is chosen on `val`."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pipeline import __version__
from pipeline.files import digest, file_digest, read_document
from pipeline.inference.card import FAMILIAR, NETWORK, TRAINED, Card
from pipeline.inference.familiarity import Familiarity
from pipeline.inference.readings import READINGS
from pipeline.inference.runtime import Network, has_bf16
from pipeline.inference.verdicts import Thresholds, choose_thresholds
from pipeline.labels.objects import paint_classes
from pipeline.parallel import parallel_map
from pipeline.records import IGNORED, Prediction
from pipeline.study import Study
from pipeline.training_set import Example, TrainingSet

TEMPERATURES = np.geomspace(0.25, 4, 41)
MOST_PIXELS_SEEN = 25_000_000  # of training frames, to learn what is familiar
MOST_COMPARED = 32
MOST_DICE_LOST = 0.001
MOST_PROBABILITY_MOVED = 0.03


def package(study: Study, trained: Path, data: TrainingSet, groups: Mapping[str, str], out: Path) -> Card:
    """`groups` is by capture id."""
    facts = read_document(trained / TRAINED)
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(trained / NETWORK, out / NETWORK)
    card = Card(
        **facts["schema"],
        study=study.name,
        size=data.size,
        frame=data.frame,
        data=facts["data"],
        line=study.line,
        group_by=study.split.group_by,
    )
    val, network = data.side("val"), Network(out / NETWORK, "bf16", many=True)
    seen = _read(card, network, data, val)
    if has_bf16():
        exact = Network(out / NETWORK, "f32", many=True)
        if _costs_nothing(card, data, val, seen, _read(card, exact, data, val[:MOST_COMPARED])):
            card = card.model_copy(update={"precision": "bf16"})
        else:
            network, seen = exact, _read(card, exact, data, val)

    known = _read(card, network, data, data.one_turn_each()[: max(16, MOST_PIXELS_SEEN // data.size**2)])
    Familiarity.fit(*(np.array([p.embedding for p in side]) for side in (known, seen))).save(out / FAMILIAR)
    if not card.has_masks:
        card = card.model_copy(update={"temperature": _temperature(card, val, seen)})
    if not card.has_masks and study.line.reject:
        card = card.model_copy(update={"thresholds": _thresholds(card, val, _read(card, network, data, val), groups)})
    card = card.model_copy(update={"files": {name: file_digest(out / name) for name in (NETWORK, FAMILIAR)}})
    made_with = {"packhouse": __version__, "torch": facts["torch"], "train": facts["train"]}
    card = card.model_copy(update={"id": digest(card.model_dump_json())[:12], "made_with": made_with})
    card.save(out)
    return card


def _read(card: Card, network: Network, data: TrainingSet, examples: Sequence[Example]) -> list[Prediction]:
    def read(example: Example) -> Prediction:
        image = data.image(example)
        return READINGS[card.task](card, network, image, (image.shape[1], image.shape[0]))

    return list(parallel_map(read, examples, "Calibrating"))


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
