import numpy as np
import pytest

from pipeline.inference.shapes import class_regions, object_regions
from tests.support import study

Y, X = np.mgrid[:60, :80] + 0.5


def disc(x, y, radius):
    """Logits that cross zero on the circle."""
    return (radius - np.hypot(X - x, Y - y)).astype(np.float32)


@pytest.mark.parametrize("scale", [1, 2.5, 7.3])
def test_a_region_keeps_its_true_area_and_place_at_any_size(scale):
    size = (round(80 * scale), round(60 * scale))
    (region,) = class_regions(np.stack([0 * X, disc(30.3, 25.2, 14)]).astype(np.float32), study("semantic"), size)
    rows, columns = region.in_frame(size).nonzero()
    assert region.area == pytest.approx(np.pi * (14 * scale) ** 2, rel=0.01)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((30.3 * scale, 25.2 * scale), abs=0.3)


def test_touching_objects_come_apart_each_with_its_own_part():
    def both(radius):
        return np.maximum(disc(25, 30, radius), disc(52, 30, radius))

    logits = np.stack([0 * X, both(15), both(15) + both(5), both(9)]).astype(np.float32)
    regions = object_regions(logits, study(classes=["shell", "cavity"], parts={"cavity": "shell"}), (160, 120))
    assert [region.name for region in regions] == ["shell", "cavity"] * 2
    assert [region.area for region in regions] == pytest.approx([2775, 314] * 2, rel=0.03)
    assert not (regions[0].in_frame((160, 120)) & regions[2].in_frame((160, 120))).any()
