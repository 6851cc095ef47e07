"""The detector's targets, its decoder and its scores."""

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.special import expit

from pipeline.core.records import Capture, Label, Prediction, Region
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.scores import score
from pipeline.inference.card import Card
from pipeline.inference.measures import measure
from pipeline.tasks.boxes import decoder
from pipeline.tasks.boxes.calibration import fit_scores
from pipeline.tasks.boxes.targets import CLASS, HEAT, REACH, cell_targets
from tests.support import box, study

SIZE, CLASSES = (256, 192), ["fruit", "rot", "stem"]
STUDY = study("boxes", CLASSES, line={"reject": ["rot"], "harmless": ["stem"]})


def judged(true, found, name="a", faint=()):
    prediction = Prediction(Label(SIZE, tuple(found)), 0, None, faint=tuple(faint))
    return scoring_for(STUDY).score_image(Capture(name, name, SIZE), Label(SIZE, tuple(true)), prediction)


def decoded(boxes, **settings):
    """What comes of a network that answers just as it is taught to. The photo is twice the working size."""
    rows = [[x, y, x + width, y + height, 2 * CLASSES.index(b.name)] for b in boxes for x, y, width, height in [b.box]]
    target = cell_targets(np.reshape(rows, (-1, 5)) / 2, np.ones((24, 32)))
    classes = 20.0 * (target[CLASS] == np.arange(3)[:, None, None])
    maps = np.concatenate([10 * target[HEAT][None] - 6, target[REACH], classes], dtype=np.float32)
    card = Card(task="boxes", classes=CLASSES, study="s", size=128, frame=SIZE, data="", recipes={}, **settings)
    return decoder.decode(
        card, lambda _: {"logits": maps, "embedding": None}, np.zeros((96, 128, 3), np.uint8), SIZE
    ), card


@pytest.mark.parametrize("seed", range(20))
def test_the_decoder_gives_back_the_boxes_that_the_targets_were_made_from(seed):
    rng = np.random.default_rng(seed)
    corners = 64 * np.argwhere(rng.random((4, 3)) < 0.2 * (seed % 5))
    boxes = [box(rng.choice(CLASSES), *corner + rng.integers(8, size=2), *rng.integers(3, 56, 2)) for corner in corners]
    found = decoded(boxes)[0].label.regions
    assert sorted((own.box, own.name) for own in found) == sorted((own.box, own.name) for own in boxes)


@pytest.mark.parametrize(("limit", "decision"), [({}, "reject"), ({"rot": 0.01}, "reject"), ({"rot": 0.03}, "pass")])
def test_a_fruit_gets_the_verdict_of_the_rot_in_it(limit, decision):
    boxes = [box("fruit", 20, 20, 100, 100), box("rot", 30, 30, 20, 10), box("fruit", 140, 20, 80, 60)]
    settings = {"line": {"reject": ["rot"], "max_share": limit}, "thresholds": {"pass_below": 0.2, "reject_from": 0.5}}
    rows = {row["left_px"]: row for row in measure(*decoded(boxes, parts={"rot": "fruit"}, **settings), 0.5)}
    assert [(rows[x]["decision"], rows[x]["rot_share"]) for x in sorted(rows)] == [(decision, 0.02), ("pass", 0)]
    assert (rows[140]["length_mm"], rows[140]["breadth_mm"], rows[140]["area_mm2"]) == (40, 30, None)


@pytest.mark.parametrize(
    ("names", "harmless", "decision"),
    [
        ([], ["fruit", "stem"], "pass"),
        (["stem"], ["fruit", "stem"], "pass"),
        ([], [], "review"),
        (["rot"], [], "reject"),
    ],
)
def test_an_empty_photo_passes_only_where_the_fruit_itself_is_not_boxed(names, harmless, decision):
    settings = {
        "line": {"reject": ["rot"], "harmless": harmless},
        "thresholds": {"pass_below": 0.2, "reject_from": 0.5},
    }
    assert decoded([box(name, 20, 20, 30, 30) for name in names], **settings)[0].decision == decision


@pytest.mark.parametrize(
    ("found", "kinds", "f1"),
    [
        ([("stem", 11, 10, 20, 20)], [], 1),
        ([], ["missed"], 0),
        ([("stem", 10, 10, 20, 20), ("stem", 90, 90, 20, 20)], ["false"], 2 / 3),
        ([("stem", 10, 10, 20, 20), ("stem", 12, 12, 10, 10)], ["doubled"], 2 / 3),
        ([("stem", 22, 10, 20, 20)], ["misplaced"], 0),
        ([("fruit", 10, 10, 20, 20)], ["confused"], 0),
        ([("rot", 10, 10, 20, 20)], ["confused", "stem called a defect"], 0),
    ],
)
def test_each_slip_is_named(found, kinds, f1):
    result = judged([box("stem", 10, 10, 20, 20)], [box(*own, 0.9) for own in found])
    scores = {own.metric: own.value for own in score([result], {"a": "a"}, scoring_for(STUDY)) if not own.of_class}
    assert [failure.kind for failure in result.failures] == kinds and scores["box_f1"] == pytest.approx(f1)
    assert (scores["count_bias"], scores["harmless_called_defect"]) == (len(found) - 1, len(kinds) == 2)


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_is_that_of_pycocotools(seed):
    rng, results, annotations, detections = np.random.default_rng(seed), [], [], []

    def as_coco(image, region):
        shape = {"bbox": list(region.box), "area": region.area, "iscrowd": 0, "score": region.score}
        return {"id": len(annotations) + 1, "image_id": image, "category_id": CLASSES.index(region.name), **shape}

    for image in range(12):
        boxes = np.hstack([rng.integers(5, 120, (count := rng.integers(8), 2)), rng.integers(12, 60, (count, 2))])
        true = [Region.filled(CLASSES[rng.integers(3)], tuple(own)) for own in boxes.tolist()]
        found = [
            Region.filled(own.name if rng.random() < 0.8 else "rot", tuple((own.box + slip).tolist()), rng.random())
            for own in true
            for slip in rng.integers(-5, 6, (rng.integers(3), 4))
        ]
        results.append(
            judged(true, [b for b in found if b.score > 0.5], str(image), [b for b in found if b.score <= 0.5])
        )
        for region in true:
            annotations.append(as_coco(image, region))
        detections += [as_coco(image, region) for region in found]
    truth = COCO()
    listed = {"images": [{"id": n} for n in range(12)], "categories": [{"id": n} for n in range(3)]}
    truth.dataset = {"info": {}, "annotations": annotations, **listed}
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(detections), "bbox")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    ours = {own.metric: own for own in score(results, {str(n): str(n) for n in range(12)}, scoring_for(STUDY))}
    assert [ours["ap"].value, ours["ap50"].value] == pytest.approx(theirs.stats[:2])
    assert 0 < ours["ap"].low < ours["ap"].value < ours["ap"].high < 1


def test_confidence_is_fitted_to_the_chance_that_a_box_is_right():
    rng = np.random.default_rng(0)
    right = rng.random(5000) < expit(2.5 * (logits := rng.uniform(-3, 2, 5000)) + 1)
    fitted = fit_scores(expit(logits), right, right.sum())
    assert (fitted.slope, fitted.shift) == pytest.approx((2.5, 1), abs=0.2) and 0.4 < fitted.least < 0.5


@pytest.mark.parametrize(
    ("found", "reasons"),
    [
        ([("stem", 10, 10, 20, 20, 0.9)], []),
        ([("rot", 10, 10, 20, 20, 0.9)], ["the stem at x 20, y 20 may be rot"]),
        ([("rot", 10, 10, 20, 20, 0.6)], []),
        ([("rot", 90, 90, 20, 20, 0.9)], ["a rot at x 100, y 100 has no box", "the model sees no stem at x 20, y 20"]),
    ],
)
def test_a_label_is_doubted_where_the_model_is_sure(found, reasons):
    truth, prediction = Label(SIZE, (box("stem", 10, 10, 20, 20),)), Prediction(Label(SIZE, (box(*found[0]),)), 0, None)
    assert [own.reason for own in scoring_for(STUDY).doubts(judged([], []), truth, prediction, {})] == reasons
