"""Predictions for a study's captures, made once a model and capture."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from pipeline.core import storage
from pipeline.core.records import Capture, Prediction
from pipeline.inference.card import Card
from pipeline.inference.predictor import Predictor
from pipeline.support.cache import Cache


def predict_captures(model: Path, source: Path, captures: Sequence[Capture], cache: Path) -> dict[str, Prediction]:
    """By capture id."""
    card = Card.load(model)
    results = Cache(cache / "predictions" / card.study, __name__, version=card.id).map(
        partial(_predict, Predictor(model, many=True, check=False)),
        [source / capture.path for capture in captures],
        [capture.id for capture in captures],
        "Predicting",
    )
    return {c.id: Prediction.from_json(json.loads(result)) for c, result in zip(captures, results, strict=True)}


def save_predictions(file: Path, predictions: Mapping[str, Prediction]) -> None:
    storage.PREDICTIONS.write(file, {"predictions": {key: value.to_json() for key, value in predictions.items()}})


def load_predictions(file: Path) -> dict[str, Prediction]:
    return {key: Prediction.from_json(value) for key, value in storage.PREDICTIONS.read(file)["predictions"].items()}


def _predict(predictor: Predictor, file: Path) -> bytes:
    return json.dumps(predictor.predict(file).to_json()).encode()
