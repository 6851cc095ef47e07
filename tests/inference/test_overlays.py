import os

import numpy as np
import pytest

from pipeline.core.records import Label, Prediction
from pipeline.inference.overlays import font, overlay
from tests.support import SIZE, noise, study


def test_chinese_class_names_are_drawn_and_are_not_empty_boxes():
    if not isinstance(font(12).path, str):
        (pytest.fail if os.environ.get("PACKHOUSE_NEED_BROWSER") else pytest.skip)("no Chinese font is installed")
    schema = study("classification", ["壳", "坏"])
    first, second = (overlay(noise(0), Prediction(Label(SIZE, choice=c), 0, np.zeros(1)), schema) for c in "壳坏")
    assert (first != second).any()
