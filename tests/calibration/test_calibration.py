"""What is fitted after training: confidence, and the arithmetic that the line runs in."""

import numpy as np
import pytest
from scipy.special import expit

from pipeline.calibration import packaging
from pipeline.core.records import Prediction
from pipeline.data.training_set import Example, TrainingSet
from pipeline.inference.card import Card
from pipeline.inference.predictor import Predictor
from pipeline.tasks.classification import calibration
from tests.support import current, tray


@pytest.mark.parametrize("overconfidence", [0.5, 1, 3])
def test_the_temperature_undoes_over_and_under_confidence(overconfidence):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 4000)
    val = [Example("val", "", "e", "ab"[is_b]) for is_b in (rng.random(4000) < expit(logits)).tolist()]
    claimed = [Prediction(None, 0, None, {"a": 1 - share, "b": share}) for share in expit(overconfidence * logits)]
    card = Card(task="classification", classes=["a", "b"], study="s", size=1, frame=(1, 1), data="", recipes={})
    assert calibration.temperature(card, val, claimed) == pytest.approx(overconfidence, rel=0.1)


def test_the_confidence_that_ships_is_the_calibrated_one(trained_once, tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "temperature", lambda *_: 2.5)
    build = trained_once.root / "build/grade"
    packaging.package(
        current(trained_once, "grade"), build / "trained", TrainingSet.load(build / "augmented"), tmp_path, 4
    )
    predictor = Predictor(tmp_path)

    def log_odds():
        shares = predictor.predict(tray(711)[0], channels="rgb").probabilities
        return np.log(shares["坏"] / shares["good"])

    calibrated, predictor.card = log_odds(), predictor.card.model_copy(update={"temperature": 1})
    assert calibrated == pytest.approx(log_odds() / 2.5)


@pytest.mark.parametrize("name", ["nuts", "grade"])
@pytest.mark.parametrize(("error", "precision"), [(0, "bf16"), (3, "f32")])
def test_bf16_ships_only_where_val_loses_nothing_by_it(trained_once, tmp_path, monkeypatch, name, error, precision):
    """The processor may have no bf16, so its rounding is stood in for by an error in one logit."""

    def open_engine(card, *rest, real=packaging.open_engine, **options):
        engine = real(card.model_copy(update={"precision": "f32"}), *rest, **options)

        def rounded(image):
            outputs = engine(image)
            outputs["logits"][0] += error * (card.precision == "bf16")
            return outputs

        return rounded

    monkeypatch.setattr(packaging, "has_bf16", lambda: True)
    monkeypatch.setattr(packaging, "open_engine", open_engine)
    build = trained_once.root / "build" / name
    data = TrainingSet.load(build / "augmented")
    assert packaging.package(current(trained_once, name), build / "trained", data, tmp_path, 4).precision == precision
