"""Each object's verdict and size, and the lot that they make up."""

import numpy as np
import pytest

from pipeline.core import geometry
from pipeline.core.records import Capture, Label, Prediction
from pipeline.evaluation.plant import count_verdicts
from pipeline.inference.card import Card
from pipeline.inference.logits import Logits
from pipeline.inference.lot import lot_rows
from pipeline.inference.measures import measure
from pipeline.inference.shapes import Outlines, object_regions
from pipeline.support.errors import UserError
from pipeline.tasks.instances import decoder
from tests.support import box, study

SIZE = (192, 96)
SCHEMA = {"classes": ["plum", "unripe", "rot", "stem"], "parts": {"rot": "plum", "stem": "plum"}}
LINE = {"reject": ["unripe", "rot"], "harmless": ["stem"], "bands": {"large": 22, "small": 10}}
FRUIT = box("plum", 20, 20, 50, 40)
SPOTS = (box("rot", 25, 25, 5, 4), box("rot", 50, 40, 10, 4))
STALK = box("stem", 40, 8, 4, 12)


def card(**line):
    fitted = {"thresholds": {"pass_below": 0.2, "reject_from": 0.5}, "line": LINE | line}
    return Card(task="instances", study="s", size=192, frame=SIZE, data="", recipes={}, **SCHEMA, **fitted)


def predicted(*regions, **line):
    """From a network that is sure of these regions."""
    logits = np.zeros((6, *SIZE[::-1]), np.float32)
    logits[0] = 8
    for region in regions:
        logits[:5, *region.window] = 0
        logits[card().class_id(region.name)][region.window] = logits[5][region.window] = 8
    return decoder.decode(
        card(**line), lambda _: {"logits": logits, "embedding": None}, np.zeros((96, 192, 3), np.uint8), SIZE
    )


@pytest.mark.parametrize(
    ("regions", "line", "decision"),
    [
        ([FRUIT], {}, "pass"),
        ([FRUIT, STALK], {}, "pass"),
        ([FRUIT.named("unripe")], {}, "reject"),
        ([FRUIT, STALK, *SPOTS], {}, "reject"),
        ([FRUIT, *SPOTS], {"max_share": {"rot": 0.025}}, "reject"),
        ([FRUIT, *SPOTS], {"max_share": {"rot": 0.035}}, "pass"),
        ([box("plum", 0, 20, 50, 40)], {}, "review"),
        ([box("unripe", 0, 20, 50, 40)], {}, "reject"),
        ([FRUIT], {"min_confidence": 1}, "review"),
    ],
)
def test_an_object_is_judged_by_its_class_and_its_parts(regions, line, decision):
    (row,) = measure(predicted(*regions, **line), card(**line), None)
    assert row["decision"] == decision and (row["risk"] > 0.5) == (decision == "reject")


def test_parts_are_shares_a_stalk_adds_no_length_and_a_strange_frame_passes_nothing():
    prediction = predicted(FRUIT, STALK, *SPOTS)
    (row,) = measure(prediction, card(), 0.5)
    assert (row["rot_share"], row["stem_share"]) == pytest.approx((60 / 2048, 48 / 2048), abs=1e-5)
    assert (row["length_mm"], row["breadth_mm"], row["band"]) == (25, 20, "small")
    assert [measure(prediction, card(), scale)[0]["band"] for scale in (0.1, 0.55, None)] == [
        "below small",
        "large",
        None,
    ]
    strange = Prediction(predicted(FRUIT).label, 0, None, familiar=False)
    assert measure(strange, card(), None)[0]["decision"] == "review"


@pytest.mark.parametrize("seed", range(15))
def test_length_and_breadth_are_an_ellipses_axes_however_it_lies(seed):
    rng = np.random.default_rng(seed)
    radii = rng.uniform(20, 44) * np.array([1, rng.uniform(0.3, 0.9)])
    fruit = geometry.polygon("plum", geometry.ellipse_points(np.array([96, 48]), radii, rng.uniform(0, 180)), SIZE)
    (row,) = measure(Prediction(Label(SIZE, (fruit,)), 0, None), card(), None)
    assert (row["length_px"], row["breadth_px"]) == pytest.approx(2 * radii, abs=1.2)


def test_two_classes_of_part_never_share_a_pixel():
    logits = np.zeros((6, *SIZE[::-1]), np.float32)
    logits[0] = 1
    logits[:, *FRUIT.window] = np.array([-8, 8, 0, 7.5, 7, 8])[:, None, None]
    lenient = card().changed(outlines=Outlines(part_levels={"rot": -2, "stem": -2}))
    regions = object_regions(Logits(logits[:5], logits[5], SIZE), lenient, lenient.outlines, SIZE)
    assert [region.name for region in regions] == ["plum", "rot"]


def test_a_defect_that_is_not_found_counts_as_passed():
    others = [box("unripe", 80, 20, 30, 30), box("plum", 120, 20, 30, 30), box("unripe", 155, 50, 30, 30)]
    truth = Label(SIZE, (FRUIT, *SPOTS, *others))
    found = {"a": predicted(FRUIT, *others[:2])}
    verdicts = count_verdicts([(Capture("a", "a", SIZE), truth)], found, {"a": "a"}, study(**SCHEMA, line=LINE))
    assert (verdicts.defects, verdicts.defects_passed, verdicts.defects_not_found) == (3, 2, 1)
    assert (verdicts.good, verdicts.good_passed, verdicts.independent_defects) == (1, 1, 1)


def test_a_lots_interval_is_wider_where_each_tray_holds_one_grade():
    def unripe(classes):
        trays = [[{"class": name, "decision": "pass", "band": None} for name in tray] for tray in classes]
        return next(row for row in lot_rows(trays, card()) if row["value"] == "unripe")

    mixed, sorted_out = unripe([["plum", "unripe"] * 20] * 10), unripe([["plum"] * 40, ["unripe"] * 40] * 5)
    assert (mixed["count"], mixed["share"], mixed["low"], mixed["high"]) == (200, 0.5, 0.4499, 0.5501)
    unsure = [[{"class": "plum", "decision": "review", "band": None, "doubt": doubt} for doubt in ("", "why", "why")]]
    assert [(row["count"], row["share"]) for row in lot_rows(unsure, card())][:3] == [(1, 1), (0, 0), (2, None)]
    assert sorted_out["share"] == 0.5 and sorted_out["low"] < 0.2


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ({"harmless": ["stem"]}, "no effect without line.reject"),
        ({"reject": ["rot"], "harmless": ["rot"]}, "also a class to reject"),
        ({"reject": ["unripe"], "max_share": {"unripe": 0.1}}, "should be a part"),
        ({"reject": ["rot"], "max_share": {"rot": 5}}, "max_share.rot: should be less than 1"),
        ({"bands": {"a": 5, "b": 5}}, "size of their own"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(line, fault):
    with pytest.raises(UserError, match=fault):
        study(**SCHEMA, line=line)
