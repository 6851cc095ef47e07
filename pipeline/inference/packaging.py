"""From a trained network to the folder that ships."""

import shutil
from pathlib import Path

import numpy as np

from pipeline import __version__
from pipeline.files import digest, file_digest, read_document
from pipeline.inference.card import NETWORK, TRAINED, Card
from pipeline.inference.predictor import Predictor
from pipeline.study import Study
from pipeline.training_set import TrainingSet

TEMPERATURES = np.geomspace(0.25, 4, 41)


def package(study: Study, trained: Path, data: TrainingSet, out: Path) -> Card:
    facts = read_document(trained / TRAINED)
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(trained / NETWORK, out / NETWORK)
    about = {"study": study.name, "size": facts["size"], "data": facts["data"], "network": file_digest(out / NETWORK)}
    card = Card(**facts["schema"], **about, reject=study.line.reject)
    if not card.has_masks:
        card.save(out)
        card = card.model_copy(update={"temperature": _temperature(Predictor(out), data)})
    made_with = {"packhouse": __version__, "torch": facts["torch"], "train": facts["train"]}
    card = card.model_copy(update={"id": digest(card.model_dump_json())[:12], "made_with": made_with})
    card.save(out)
    return card


def _temperature(predictor: Predictor, data: TrainingSet) -> float:
    """Makes confidence mean what it says on `val`. The targets allow that n right of n is not certainty."""
    examples, classes = data.side("val"), data.schema.classes
    shares = np.array([list(predictor.predict(data.image(example)).probabilities.values()) for example in examples])
    truth = np.array([[name == example.choice for name in classes] for example in examples])
    targets = (len(examples) * truth + 1) / (len(examples) + len(classes))
    logits = np.log(shares + 1e-12) / TEMPERATURES[:, None, None]
    losses = -(targets * (logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))).sum(axis=(1, 2))
    return round(float(TEMPERATURES[losses.argmin()]), 4)
