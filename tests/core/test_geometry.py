import numpy as np
import pytest
from skimage.measure import points_in_poly

from pipeline.core import geometry
from pipeline.core.records import Label, Region
from tests.support import box


@pytest.mark.parametrize("seed", range(30))
def test_a_pixel_belongs_to_a_polygon_where_its_centre_does(seed):
    points = np.random.default_rng(seed).uniform(-10, 50, (3 + seed % 9, 2))
    centres = np.stack(np.meshgrid(np.arange(40), np.arange(30)), -1).reshape(-1, 2) + 0.5
    expected = points_in_poly(centres, points).reshape(30, 40)
    assert (geometry.polygon("a", points, (40, 30)).in_frame((40, 30)) == expected).all()


@pytest.mark.parametrize("radius", [5, 20, 80])
def test_small_circles_gain_no_area(radius):
    centres = np.random.default_rng(0).uniform(99, 101, (40, 2))
    areas = [geometry.polygon("a", geometry.ellipse_points(c, np.full(2, radius)), (200, 200)).area for c in centres]
    assert np.mean(areas) == pytest.approx(np.pi * radius**2, rel=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_outlines_give_back_every_piece_and_hole(seed):
    mask = np.random.default_rng(seed).random((12, 15)) > 0.45
    region = Region.of("a", mask, 3, 2)
    rings = [
        geometry.polygon("a", ring.astype(float), (20, 20)).in_frame((20, 20)) for ring in geometry.outlines(region)
    ]
    assert (np.logical_xor.reduce(rings) == region.in_frame((20, 20))).all()


@pytest.mark.parametrize("seed", range(10))
def test_overlaps_and_unions_agree_with_whole_frames(seed):
    rng = np.random.default_rng(seed)
    regions = [Region.of("a", rng.random((9, 7)) > 0.4, *rng.integers(12, size=2)) for _ in range(5)]
    frames = np.array([region.in_frame((24, 24)) for region in regions])
    assert (geometry.overlaps(regions, regions) == (frames[:, None] & frames).sum((2, 3))).all()
    assert (geometry.union("a", regions).in_frame((24, 24)) == frames.any(0)).all()


def test_a_label_survives_json():
    label = Label((9, 9), (box("a", 1, 2, 3, 4, 0.5), Region("empty")), "x", box("", 0, 0, 1, 1), True)
    assert Label.from_json(label.to_json()) == label
