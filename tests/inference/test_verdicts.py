import numpy as np
import pytest
from scipy.stats import norm

from pipeline.evaluation.line import count_verdicts
from pipeline.inference.familiarity import Familiarity
from pipeline.inference.predictor import Predictor
from pipeline.inference.verdicts import choose_thresholds, defects_needed, upper_bound
from pipeline.records import Capture, Label, Prediction
from pipeline.study import LineParams
from tests.support import edit_params, noise, run_stages, tray


@pytest.mark.parametrize(("miss_rate", "needed"), [(0.05, 59), (0.01, 299)])
def test_how_many_defects_it_takes(miss_rate, needed):
    assert defects_needed(miss_rate) == needed


@pytest.mark.parametrize("defects", [20, 100, 400])
def test_the_bound_on_passed_defects_holds_as_often_as_it_claims(defects):
    rng, held, met = np.random.default_rng(defects), [], []
    for _ in range(1000):
        val, test = norm.cdf(rng.normal(1.0, 1.2, (2, defects)))
        thresholds = choose_thresholds(val, norm.cdf(rng.normal(-2, 1, 50)), 0.05)
        true_rate = norm.cdf(norm.ppf(thresholds.pass_below), 1.0, 1.2)
        held.append(true_rate <= upper_bound(sum(thresholds.decide(risk) == "pass" for risk in test), defects))
        met.append(true_rate <= 0.05)
    assert np.mean(held) >= 0.935  # 95%, less two standard errors of a thousand draws
    assert defects < 59 or np.mean(met) >= 0.935


def test_with_too_few_defects_the_threshold_errs_towards_review():
    thresholds = choose_thresholds([0.3, 0.9], [0.01, 0.02], 0.05)
    assert [thresholds.decide(risk) for risk in (0.02, 0.2, 0.9)] == ["pass", "review", "reject"]


def test_several_views_of_one_fruit_count_as_one():
    views = [
        ("a", "ok", "pass"),
        ("a", "bad", "reject"),
        ("b", "bad", "pass"),
        ("b", "ok", "pass"),
        ("c", "ok", "review"),
    ]
    labelled = [(Capture(str(n), str(n), (1, 1)), Label((1, 1), choice=view[1])) for n, view in enumerate(views)]
    predictions = {str(n): Prediction(Label((1, 1)), 0, None, decision=view[2]) for n, view in enumerate(views)}
    found = count_verdicts(
        labelled, predictions, {str(n): view[0] for n, view in enumerate(views)}, LineParams(reject=["bad"])
    )
    assert (found.defects, found.defects_passed, found.good, found.reviewed, found.proven) == (2, 1, 1, 1, False)


@pytest.mark.parametrize(("gain", "lift", "familiar"), [(1, 0, True), (0, 0, False), (0.2, 0, False), (0, 180, False)])
def test_a_dark_or_blank_frame_is_unfamiliar_whatever_the_network_sees(trained_once, monkeypatch, gain, lift, familiar):
    monkeypatch.setattr(Familiarity, "strangeness", lambda *_: 0)
    frame = (gain * (noise(711, (128, 96)) // 4 + 150) + lift).astype(np.uint8)
    found = Predictor(trained_once.root / "models/grade").predict(frame)
    assert found.familiar == familiar and (familiar or found.decision == "review")


def test_nothing_passes_until_a_class_to_reject_is_named(trained, monkeypatch):
    monkeypatch.setattr(Familiarity, "strangeness", lambda *_: 0)
    edit_params(trained, "reject: [坏]", "reject: []")
    run_stages(trained, "grade", "package")
    found = Predictor(trained.root / "models/grade").predict(tray(711)[0])
    assert (found.label.choice, found.familiar, found.decision) == ("坏", True, "review")
