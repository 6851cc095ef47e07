"""The stated bounds and intervals hold as often as they claim. PACKHOUSE_TRIALS makes a longer run."""

import os
from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

from pipeline.core.records import Capture, Label, Prediction
from pipeline.data.captures.catalog import Catalog
from pipeline.data.dataset import Dataset
from pipeline.data.labels.collect import Labels
from pipeline.data.splits import draw_ranks, find_groups, split_captures
from pipeline.data.training_set import Example
from pipeline.evaluation.difference import difference
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.plant import count_verdicts
from pipeline.evaluation.scores import score
from pipeline.inference.card import Card
from pipeline.tasks.classification import calibration, decoder
from tests.support import study

TRIALS = int(os.environ.get("PACKHOUSE_TRIALS", 100))
LEAST = 0.95 - 2 * np.sqrt(0.05 * 0.95 / TRIALS)
GRADES = study("classification", ["ok", "bad"], line={"reject": ["bad"]}, split={"test": 0.45, "val": 0.8})
CARD = Card(
    **GRADES.label_schema().model_dump(), study="s", size=1, frame=(1, 1), data="", recipes={}, line=GRADES.line
)


def season(rng, trays, fruit, views, defect_share):
    """Whether each fruit is bad, and the logit of each view. In one tray of ten, the defects are of a faint kind."""
    is_bad = rng.random((trays, fruit, 1)) < defect_share
    faint = 3.0 * (rng.random((trays, 1, 1)) < 0.1)
    noise = sum(rng.normal(0, 0.7, shape) for shape in [(trays, 1, 1), (trays, fruit, 1), (trays, fruit, views)])
    return is_bad[..., 0], np.where(is_bad, 2.5 - faint, -3.0) + noise


def predicted(logit, temperature=1.0, card=None):
    risk = float(expit(logit / temperature))
    label = Label((1, 1), choice="bad" if logit > 0 else "ok")
    return Prediction(label, 0, None, {"ok": 1 - risk, "bad": risk}, decision=card and card.thresholds.decide(risk))


def as_the_product_does(is_bad, logits):
    """Split, calibrate on val, and judge on test."""
    places = {f"{tray}-{fruit}-{view}": (tray, fruit, view) for tray, fruit, view in np.ndindex(logits.shape)}
    catalog = Catalog([Capture(n, n, (1, 1), f"tray {at[0]}", item=str(at[1])) for n, at in places.items()], {}, [])
    split = split_captures(catalog, draw_ranks(find_groups(catalog, None), {}, lambda _: "", 0), GRADES.split)
    labels = {name: Label((1, 1), choice="bad" if is_bad[at[:2]] else "ok") for name, at in places.items()}
    dataset = Dataset(GRADES, None, catalog, Labels(labels, [], []), split)
    val = [Example("val", capture.id, "e", label.choice) for capture, label in dataset.labelled("val")]
    temperature = calibration.temperature(CARD, val, [predicted(logits[places[e.capture]]) for e in val])
    seen = [predicted(logits[places[example.capture]], temperature) for example in val]
    card = CARD.model_copy(
        update={"thresholds": calibration.thresholds(CARD, val, seen, dataset), "temperature": temperature}
    )
    test = dataset.labelled("test")
    answers = {capture.id: predicted(logits[places[capture.id]], temperature, card) for capture, _ in test}
    scoring = scoring_for(GRADES)
    accuracy = score([scoring.score_image(c, label, answers[c.id]) for c, label in test], split.groups, scoring)[0]
    return card, count_verdicts(test, answers, split.groups, GRADES), accuracy


@pytest.mark.parametrize("plant", [(12, 10, 2, 0.1), (40, 6, 2, 0.3), (400, 1, 2, 0.5)])
def test_the_bound_on_defects_passed_and_the_interval_of_accuracy_hold_through_the_whole_procedure(plant):
    rng, held = np.random.default_rng(0), Counter()
    is_bad, logits = season(rng, 40_000, *plant[1:])
    defects, true_accuracy = logits.max(axis=2)[is_bad], ((logits > 0) == is_bad[..., None]).mean()
    for _ in range(TRIALS):
        card, verdicts, accuracy = as_the_product_does(*season(rng, *plant))
        passing = (expit(defects / card.temperature) < card.thresholds.pass_below).mean()
        held["bound"] += passing <= verdicts.miss_rate_bound
        held["target"] += passing <= 0.05 or bool(decoder.caveat(card))
        held["accuracy"] += accuracy.low <= true_accuracy <= accuracy.high
    assert min(held.values()) / TRIALS >= LEAST, held


def photos(rng, count, shift=0.0):
    """The pixels that are labelled and those found, and errors of area. One photo in twelve is hard."""
    sizes = rng.integers(500, 3000, count)
    found = np.where(rng.random(count) < 1 / 12, rng.uniform(0.2, 0.8, count), rng.normal(0.96 - shift, 0.005, count))
    return sizes, (sizes * found).astype(int), rng.normal(0.01, 0.02, (count, 1)) + rng.laplace(0, 0.01, (count, 8))


def judged(sizes, found, errors):
    results = []
    for n, (size, right, own) in enumerate(zip(sizes, found, errors, strict=True)):
        counts = Counter({("called", "a", "a"): right, ("called", "a", "background"): size - right})
        results.append(ImageResult(Capture(str(n), str(n), (1, 1)), counts=counts, errors={"area": own.tolist()}))
    return results


@pytest.mark.parametrize("count", [2, 8, 30])
def test_intervals_of_masks_and_of_differences_hold_with_few_photos_and_rare_hard_ones(count):
    rng, scoring, held = np.random.default_rng(count), scoring_for(study("semantic", ["a"])), Counter()
    groups = {str(n): str(n) for n in range(count)}

    def dice(sizes, found, _):
        return 2 * found.sum() / (sizes.sum() + found.sum())

    many = photos(rng, 200_000)
    truth = {"dice": dice(*many), "area_bias": 0.01, "area_error_median": np.median(np.abs(many[2]))}
    gap = dice(*photos(rng, 200_000, 0.02)) - truth["dice"]
    for _ in range(TRIALS):
        first = judged(*photos(rng, count))
        for own in score(first, groups, scoring):
            if own.metric in truth and not own.of_class:
                held[own.metric] += own.low is None or own.low <= truth[own.metric] <= own.high
        change = difference(first, judged(*photos(rng, count, 0.02)), groups, scoring)
        held["difference"] += change.low <= gap <= change.high
    assert len(held) == 4 and min(held.values()) / TRIALS >= LEAST, held
    same = difference(first, first, groups, scoring)
    assert same.low < 0 < same.high
