from dataclasses import replace

import numpy as np
import pytest

from pipeline.core import geometry
from pipeline.core.records import Label, Prediction, Region
from pipeline.inference.card import Card
from pipeline.inference.measures import Scale, measure
from tests.support import box

SIZE = (200, 100)
RULE = {"dose": {"ml_per_mm2": 0.01, "base_ml": 0.1, "min_ml": 0.2, "max_ml": 1.5}}
CARD = Card(
    task="instances",
    classes=["shell", "cavity"],
    parts={"cavity": "shell"},
    study="s",
    size=1,
    frame=SIZE,
    data="",
    recipes={},
    line=RULE,
)
SHELL, CAVITY = box("shell", 10, 10, 60, 40, 0.99), box("cavity", 20, 20, 20, 10)


def first(*regions, mm_per_px=0.5, familiar=True):
    return measure(Prediction(Label(SIZE, regions), 0, None, familiar=familiar), CARD, mm_per_px)[0]


def test_an_object_is_measured_in_pixels_millimetres_and_millilitres():
    row = first(SHELL, CAVITY, box("shell", 70, 10, 9, 9, 0.9))
    assert (row["x_px"], row["y_px"], row["x_mm"], row["area_mm2"], row["part_area_mm2"]) == (40, 30, 20, 600, 50)
    assert (row["dose_ml"], row["no_dose"], row["touches"], row["off_frame"]) == (0.6, None, True, False)


@pytest.mark.parametrize(("mm_per_px", "dose"), [(0.01, 0.2), (5, 1.5)])
def test_a_dose_keeps_to_its_limits(mm_per_px, dose):
    assert first(SHELL, CAVITY, mm_per_px=mm_per_px)["dose_ml"] == dose


@pytest.mark.parametrize(
    ("regions", "settings", "reason"),
    [
        ([SHELL, CAVITY], {"mm_per_px": None}, "no scale"),
        ([SHELL, CAVITY], {"familiar": False}, "unlike the training data"),
        ([box("shell", 0, 10, 60, 40, 0.99), CAVITY], {}, "runs off the frame"),
        ([replace(SHELL, score=0.5), CAVITY], {}, "doubtful"),
        ([SHELL, CAVITY, box("cavity", 45, 20, 20, 10)], {}, "doubtful"),
        ([SHELL], {}, "no part"),
    ],
)
def test_no_dose_comes_with_its_reason(regions, settings, reason):
    row = first(*regions, **settings)
    assert row["dose_ml"] is None and reason in row["no_dose"]


def test_no_millimetres_are_invented():
    assert Scale(0.5, SIZE).at((400, 200)) is None and Scale(0.5, SIZE).at(SIZE) == 0.5
    assert not [column for column, value in first(SHELL, CAVITY, mm_per_px=None).items() if "_mm" in column and value]


def test_the_aim_lies_inside_a_curved_cavity():
    curved = box("", 20, 15, 40, 30).in_frame(SIZE) & ~box("", 28, 23, 40, 14).in_frame(SIZE)
    row = first(SHELL, Region.of("cavity", curved))
    assert curved[int(row["aim_y_px"]), int(row["aim_x_px"])]


def test_the_outline_is_smooth_and_true():
    disc = geometry.polygon("shell", geometry.ellipse_points(np.array([60.3, 50.1]), np.full(2, 35.0)), SIZE)
    points = np.array(first(replace(disc, score=1))["outline_px"].split(), float).reshape(-1, 2)
    assert np.abs(np.linalg.norm(points - (60.3, 50.1), axis=1) - 35).max() < 0.6 and len(points) < 70
