import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn import metrics

from pipeline.core import geometry
from pipeline.core.records import Capture, Label, Prediction, Region
from pipeline.evaluation.difference import difference
from pipeline.evaluation.evidence import thin_evidence
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.matching import match
from pipeline.evaluation.scores import score
from pipeline.evaluation.slices import weakest
from tests.support import box, study

SIZE = (100, 40)
CLASSES = scoring_for(study("classification", ["a", "b"]))


def judge(scoring, truth, predicted, path="p"):
    shares = {name: float(name == predicted.choice) for name in scoring.classes}
    return scoring.score_image(Capture(path, path, SIZE), truth, Prediction(predicted, 0, np.ones(1), shares))


def scores(scoring, results, views=1):
    groups = {result.capture.path: str(index // views) for index, result in enumerate(results)}
    return {(found.metric, found.of_class): found for found in score(results, groups, scoring)}


def verdicts(rights):
    truth = Label(SIZE, choice="a")
    return [judge(CLASSES, truth, Label(SIZE, choice="a" if right else "b"), str(n)) for n, right in enumerate(rights)]


@pytest.mark.parametrize("seed", range(3))
def test_pixel_scores_agree_with_scikit_learn(seed):
    true, called = np.random.default_rng(seed).integers(3, size=(2, 4, 40, 100))
    true[:, :3] = 255
    scoring = scoring_for(study("semantic", ["a", "b"]))

    def label(ids):
        return Label(SIZE, (Region.of("a", ids == 1), Region.of("b", ids == 2)), ignore=Region.of("", ids == 255))

    ours = scores(
        scoring, [judge(scoring, label(t), label(c), str(n)) for n, (t, c) in enumerate(zip(true, called, strict=True))]
    )
    true, called = true[true != 255], called[true != 255]
    assert ours["dice", ""].value == pytest.approx(metrics.f1_score(true, called, labels=[1, 2], average="micro"))
    assert ours["dice_any_class", ""].value == pytest.approx(metrics.f1_score(true > 0, called > 0))
    for name, t, c in (("a", true == 1, called == 1), ("b", true == 2, called == 2)):
        assert ours["dice", name].value == pytest.approx(metrics.f1_score(t, c))
        assert ours["iou", name].value == pytest.approx(metrics.jaccard_score(t, c))
        assert ours["precision", name].value == pytest.approx(metrics.precision_score(t, c))
        assert ours["recall", name].value == pytest.approx(metrics.recall_score(t, c))
        assert ours["f_measure", name].value == pytest.approx(metrics.fbeta_score(t, c, beta=0.3**0.5))
    assert ours["pixel_accuracy_with_background", ""].value == pytest.approx(metrics.accuracy_score(true, called))
    assert ours["mean_dice_with_background", ""].value == pytest.approx(metrics.f1_score(true, called, average="macro"))


@pytest.mark.parametrize("seed", range(10))
def test_object_matching_agrees_with_pycocotools(seed):
    rng = np.random.default_rng(seed)

    def boxes(count):
        return [
            box("a", rng.integers(30), rng.integers(8), *rng.integers(14, 30, 2), rng.random()) for _ in range(count)
        ]

    def as_coco(regions):
        shapes = [coco_mask.encode(np.asfortranarray(region.in_frame(SIZE))) for region in regions]
        found = COCO()
        found.dataset = {
            "images": [{"id": 1, "width": SIZE[0], "height": SIZE[1]}],
            "categories": [{"id": 1}],
            "annotations": [
                {
                    "id": n,
                    "image_id": 1,
                    "category_id": 1,
                    "segmentation": shape,
                    "area": r.area,
                    "score": r.score,
                    "iscrowd": 0,
                }
                for n, (r, shape) in enumerate(zip(regions, shapes, strict=True), 1)
            ],
        }
        found.createIndex()
        return found

    true, found = boxes(8), boxes(10)
    theirs = COCOeval(as_coco(true), as_coco(found), "segm")
    theirs.evaluate()
    expected = {index: int(partner) - 1 for index, partner in enumerate(theirs.evalImgs[0]["gtMatches"][0]) if partner}
    assert expected and match(geometry.ious(true, found), [region.score for region in found]) == expected


A, B = box("nut", 0, 0, 20, 20), box("nut", 20, 0, 20, 20)


@pytest.mark.parametrize(
    ("true", "found", "kinds"),
    [
        ([A, B], [A, B], []),
        ([A, B], [box("nut", 0, 0, 40, 20)], ["merged", "merged"]),
        ([A], [box("nut", 0, 0, 10, 20), box("nut", 10, 0, 10, 20)], ["split"]),
        ([A, B], [A], ["missed"]),
        ([A], [A, box("nut", 60, 0, 9, 9)], ["spurious"]),
        ([A], [A.named("stone")], ["wrong class"]),
        ([A], [box("nut", 0, 0, 20, 12)], ["poor outline"]),
        ([A, box("pip", 5, 5, 10, 10)], [A, box("pip", 5, 5, 10, 7)], ["wrong part area"]),
    ],
)
def test_each_failure_has_its_name(true, found, kinds):
    scoring = scoring_for(study(classes=["nut", "stone", "pip"], parts={"pip": "nut"}))
    result = judge(scoring, Label(SIZE, tuple(true)), Label(SIZE, tuple(found)))
    assert [failure.kind for failure in result.failures] == kinds
    assert all(item.touches == (B in true) for item in result.objects)


def test_a_headline_counts_a_wrong_class_as_wrong():
    scoring = scoring_for(study(classes=["nut", "stone"]))
    found = scores(scoring, [judge(scoring, Label(SIZE, (A, B)), Label(SIZE, (A, B.named("stone"))))])
    assert [found[name, ""].value for name in ("object_f1", "dice", "object_f1_any_class")] == [0.5, 0.5, 1]


def test_a_hundred_of_a_hundred_is_not_certainty_and_views_of_one_fruit_count_once():
    assert scores(CLASSES, verdicts([True] * 100))["accuracy", ""].low == pytest.approx(0.025 ** (1 / 100))
    assert scores(CLASSES, verdicts([True] * 100), views=4)["accuracy", ""].low == pytest.approx(0.025 ** (1 / 25))


@pytest.mark.parametrize(("dim_accuracy", "count", "expected"), [(0.5, 120, ["dim"]), (0.9, 120, []), (0.0, 8, [])])
def test_a_slice_is_called_weak_only_where_the_sample_shows_it(dim_accuracy, count, expected):
    rights = np.random.default_rng(0).random(count) < np.resize([dim_accuracy, 0.9], count)
    slices = pd.DataFrame({"light": np.resize(["dim", "full"], count)}).rename(index=str)
    assert [weak.value for weak in weakest(verdicts(rights), slices, {p: p for p in slices.index}, CLASSES)] == expected


@pytest.mark.parametrize(("fixed", "is_real"), [(0, False), (4, False), (12, True)])
def test_a_few_fixes_are_noise_and_many_are_not(fixed, is_real):
    before, after = verdicts([False] * fixed + [True] * 40), verdicts([True] * (fixed + 40))
    found = difference(before, after, {str(n): str(n) for n in range(60)}, CLASSES)
    assert found.is_real == is_real and [change.fixed for change in found.changes] == [["a called b"]] * fixed


def test_many_touching_objects_on_few_photos_are_few_cases():
    scoring = scoring_for(study())
    crowded = Label(SIZE, tuple(box("nut", 5 * n, 0, 5, 9) for n in range(20)))
    apart = Label(SIZE, tuple(box("nut", 9 * n, 0, 5, 9) for n in range(10)))

    def said(labels, views=1):
        results = [judge(scoring, label, label, str(n)) for n, label in enumerate(labels)]
        return thin_evidence(results, {str(n): str(n // views) for n in range(len(labels))}, scoring)

    assert said([crowded] * 2 + [apart] * 20).endswith("independent cases: touching objects (2).")
    assert said([crowded] * 12) == "" and "objects of nut (3), touching objects (3)" in said([crowded] * 12, views=4)
