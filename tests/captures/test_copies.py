import csv
from collections import defaultdict

import cv2
import numpy as np
import pytest

from pipeline.captures.catalog import read_catalog
from pipeline.samples import areca, jujube, tea
from pipeline.splits import find_groups
from tests.support import save


def groups(folder, cache):
    return sorted(sorted(c.path for c in group) for group in find_groups(read_catalog({"": folder}, cache), None))


@pytest.mark.parametrize("subject", [areca, jujube, tea])
def test_turned_mirrored_resized_and_re_encoded_copies_are_one_group(tmp_path, subject):
    image = subject.render(0, np.random.default_rng(0)).image
    save(tmp_path / "a.png", image)
    for turn in range(8):
        copy = np.rot90(image if turn < 4 else image[:, ::-1], turn)
        scale = (1, 0.5, 1.3, 0.7)[turn % 4]
        resized = cv2.resize(copy, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        save(tmp_path / f"a{turn}.jpg", resized, quality=60 + 5 * turn)
    save(tmp_path / "b.png", subject.render(0, np.random.default_rng(1)).image)
    assert [len(group) for group in groups(tmp_path, tmp_path / ".c")] == [9, 1]


def test_different_fruit_on_one_plain_background_are_not_copies(tmp_path):
    for index in range(60):
        save(tmp_path / f"{index}.jpg", jujube.render(index, np.random.default_rng(index)).image)
    assert len(groups(tmp_path, tmp_path / ".c")) == 60


def test_one_small_spot_makes_another_photo(tmp_path):
    for index, spot in enumerate([None, (300, 220), (350, 250)]):
        image = cv2.ellipse(np.full((480, 640, 3), 235, np.uint8), ((320, 240), (220, 150), 0), (150, 40, 30), -1)
        save(tmp_path / f"{index}.jpg", cv2.circle(image, spot, 9, (20, 10, 10), -1) if spot else image)
    assert len(groups(tmp_path, tmp_path / ".c")) == 3


def test_real_copies_are_grouped_by_scene_exactly(shared, tmp_path):
    scenes = defaultdict(list)
    for row in csv.DictReader((shared / "data/tea-copies/same-scene.txt").read_text().splitlines()):
        scenes[row["scene"]].append(f"images/{row['file']}")
    assert groups(shared / "data/tea-copies", tmp_path) == sorted(map(sorted, scenes.values()))


def test_real_beans_on_one_sheet_are_not_copies(shared, tmp_path):
    assert len(groups(shared / "data/beans", tmp_path)) == 75


def test_two_photos_are_compared_once(tmp_path, monkeypatch):
    image = tea.render(0, np.random.default_rng(0)).image
    save(tmp_path / "a.png", image)
    save(tmp_path / "b.jpg", image)
    first = groups(tmp_path, tmp_path / ".c")
    monkeypatch.setattr("pipeline.captures.copies.same_photo", None)
    assert groups(tmp_path, tmp_path / ".c") == first == [["a.png", "b.jpg"]]
