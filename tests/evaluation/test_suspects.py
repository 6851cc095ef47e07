import cv2
import numpy as np
import pytest

from pipeline.core.records import Issue
from pipeline.data.captures.catalog import read_catalog
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.label_issues import poor_captures, ranked, weighed
from pipeline.samples import apple, areca, jujube, tea
from tests.support import save


@pytest.mark.parametrize("subject", [areca, jujube, apple, tea])
def test_blur_and_bad_exposure_are_flagged_and_a_plain_background_is_not(tmp_path, subject):
    images = [subject.render(index, np.random.default_rng(index)).image for index in range(15)]
    images[0] = cv2.GaussianBlur(images[0], (0, 0), max(images[0].shape) / 80)
    images[1] = images[1] // 10
    images[2] = cv2.convertScaleAbs(images[2], alpha=5, beta=120)
    for index, image in enumerate(images):
        save(tmp_path / f"{index}.jpg", image)
    captures = read_catalog({"": tmp_path}, tmp_path / ".c").captures
    assert poor_captures(captures) == {"0.jpg": "blurred", "1.jpg": "underexposed", "2.jpg": "overexposed"}


def test_of_two_copies_that_differ_the_one_the_model_agrees_with_comes_later():
    issues = [
        weighed(Issue(path, 0.6, "differs", True), ImageResult(None, score)) for path, score in (("a", 1), ("b", 0.2))
    ]
    assert [issue.path for issue in ranked(issues)] == ["b", "a"]
