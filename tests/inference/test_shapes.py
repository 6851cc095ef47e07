import numpy as np
import pytest

from pipeline.calibration.edge_levels import calibrate_outlines
from pipeline.inference.logits import Logits
from pipeline.inference.separation import dent
from pipeline.inference.shapes import Outlines, class_regions, object_regions
from tests.support import study

Y, X = np.mgrid[:60, :80] + 0.5


def disc(x, y, radius):
    """Logits that cross zero on the circle."""
    return (radius - np.hypot(X - x, Y - y)).astype(np.float32)


def logits_of(*classes, core=None):
    return Logits(np.stack([0 * X, *classes]).astype(np.float32), core, (80, 60))


@pytest.mark.parametrize("scale", [1, 2.5, 7.3])
def test_a_region_keeps_its_true_area_and_place_at_any_size(scale):
    size = (round(80 * scale), round(60 * scale))
    (region,) = class_regions(logits_of(disc(30.3, 25.2, 14)), study("semantic"), size)
    rows, columns = region.in_frame(size).nonzero()
    assert region.area == pytest.approx(np.pi * (14 * scale) ** 2, rel=0.01)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((30.3 * scale, 25.2 * scale), abs=0.3)


@pytest.mark.parametrize("learnt_cores", [True, False])
def test_touching_objects_come_apart_each_with_its_own_part(learnt_cores):
    def both(radius):
        return np.maximum(disc(25, 30, radius), disc(52, 30, radius))

    logits = logits_of(both(15), both(15) + both(5), core=both(9) if learnt_cores else None)
    regions = object_regions(
        logits, study(classes=["shell", "cavity"], parts={"cavity": "shell"}), Outlines(), (160, 120)
    )
    assert [region.name for region in regions] == ["shell", "cavity"] * 2
    assert [region.area for region in regions] == pytest.approx([2775, 314] * 2, rel=0.03)
    assert not (regions[0].in_frame((160, 120)) & regions[2].in_frame((160, 120))).any()


def test_coarse_logits_over_a_padded_frame_give_the_same_region():
    coarse = disc(30.3, 25.2, 14).reshape(30, 2, 40, 2).mean(axis=(1, 3))
    (region,) = class_regions(Logits(np.stack([0 * coarse, coarse]), None, (71, 53), 2), study("semantic"), (213, 159))
    rows, columns = region.in_frame((213, 159)).nonzero()
    assert region.area == pytest.approx(np.pi * 42**2, rel=0.01)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((90.9, 75.6), abs=0.3)


@pytest.mark.parametrize(("true_objects", "count"), [("discs", 2), ("peanuts", 1)])
def test_a_neck_is_cut_only_where_labelled_objects_have_none(true_objects, count):
    pair = np.maximum(disc(27, 30, 15), disc(52, 30, 15))
    true = disc(40, 30, 15) if true_objects == "discs" else pair
    ids = (true > 0).astype(np.uint8)
    outlines = calibrate_outlines([(logits_of(true), ids, ids)] * 20, study())
    assert len(object_regions(logits_of(pair, core=pair), study(), outlines, (80, 60))) == count


def test_a_network_that_draws_objects_too_large_and_parts_too_small_is_corrected():
    schema, shell, cavity = (
        study(classes=["shell", "cavity"], parts={"cavity": "shell"}),
        disc(40, 30, 20),
        disc(40, 30, 9),
    )
    logits, ids = (
        logits_of(shell + 1, shell + 1 + np.minimum(cavity - 0.7, 0.5), core=cavity),
        (shell > 0).astype(np.uint8),
    )
    outlines = calibrate_outlines([(logits, ids + (cavity > 0), ids)] * 20, schema)
    areas = [region.area for region in object_regions(logits, schema, outlines, (320, 240))]
    assert areas == pytest.approx([np.pi * 80**2, np.pi * 36**2], rel=0.02)


@pytest.mark.parametrize(("true_objects", "is_sure"), [("discs", False), ("clover", True)])
def test_a_clump_that_cannot_be_parted_is_doubtful_unless_labelled_objects_look_so(true_objects, is_sure):
    clump = 3 * np.maximum.reduce([disc(28, 19, 13), disc(52, 19, 13), disc(40, 40, 13), disc(40, 26, 11)])
    true = disc(40, 30, 15) if true_objects == "discs" else clump
    ids = (true > 0).astype(np.uint8)
    outlines = calibrate_outlines([(logits_of(true), ids, ids)] * 20, study()).model_copy(update={"neck": 0})
    found = [object_regions(logits_of(own, core=own), study(), outlines, (80, 60)) for own in (clump, disc(9, 30, 20))]
    (one,), (cut_by_the_frame,) = found
    assert (one.score > 0.8) == is_sure and cut_by_the_frame.score > 0.8


@pytest.mark.parametrize("seed", range(20))
def test_an_ellipse_has_no_dent_and_two_that_touch_have_a_deep_one(seed):
    rng = np.random.default_rng(seed)
    radius, angle = rng.uniform(9, 14), rng.uniform(0, np.pi)
    turned = (X - 40 + 1j * (Y - 30)) * np.exp(1j * angle)

    def ellipse(shift):
        return np.hypot(turned.real / 1.4, turned.imag - shift) < radius

    assert dent(ellipse(0)) < 0.05 and dent(ellipse(0.95 * radius) | ellipse(-0.95 * radius)) > 0.5


def test_a_dented_clump_is_parted_where_its_cores_are_surest():
    centres = [(29, 19), (51, 19), (40, 38)]
    clump = np.maximum.reduce([3 * disc(x, y, 13) for x, y in centres])
    core = np.maximum.reduce([disc(40, 26, 12).clip(max=1.5), *(disc(x, y, 9) for x, y in centres)])
    found = [object_regions(logits_of(clump, core=core), study(), Outlines(dent=d), (80, 60)) for d in (None, 0.25)]
    assert len(found[0]) == 1 and [region.score > 0.8 for region in found[1]] == [True] * 3
