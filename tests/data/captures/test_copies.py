import csv
import json
from collections import defaultdict

import cv2
import numpy as np
import pytest

from pipeline.data.captures.catalog import read_catalog
from pipeline.data.captures.decode import read_image
from pipeline.data.splits import find_groups
from pipeline.samples import areca, jujube, tea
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


def cut_out_beans(shared, source):
    """Each a photo and its mask."""
    if source == "beans":
        for file in sorted((shared / "data/beans").glob("*.json"))[::3]:
            photo = read_image(file.with_suffix(".jpg"))[0]
            for shape in [own for own in json.loads(file.read_text())["shapes"] if own["label"] == "bean"][:3]:
                yield photo, cv2.fillPoly(np.zeros(photo.shape[:2], np.uint8), [np.int32(shape["points"])], 255)
    else:
        for file in sorted((shared / "data/coffee-defects").glob("*/*.jpg"))[::18]:
            photo = read_image(file, 200)[0]
            yield photo, cv2.threshold(photo[..., 2].copy(), 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]


def on_a_belt(photo, mask, belt, rng):
    """A 640x480 frame with the bean, 48 px long, in its middle."""
    x, y, width, height = cv2.boundingRect(mask)
    bean, scale = np.dstack([photo, mask])[y : y + height, x : x + width], 48 / max(width, height)
    bean = cv2.resize(bean, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame, cover = np.full((480, 640, 3), 200, np.float32), bean[..., 3:] / 255
    spot = frame[240 - len(bean) // 2 :, 320 - bean.shape[1] // 2 :][: len(bean), : bean.shape[1]]
    spot += cover * (bean[..., :3] - spot)
    if belt == "vignetted":
        rows, columns = np.ogrid[-240:240, -320:320]
        frame *= (1 - (rows**2 + columns**2) / 400_000)[..., None]
    if belt == "railed":
        frame[:40], frame[100:130, 500:560] = 30, 0
    if belt != "plain":
        frame += 4 * rng.standard_normal((480, 640, 1), np.float32)
    return frame.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("source", "belt"), [("beans", "plain"), ("beans", "noisy"), ("coffee", "vignetted"), ("coffee", "railed")]
)
def test_small_things_on_a_plain_background_are_joined_to_their_own_copies_alone(shared, tmp_path, source, belt):
    rng, expected = np.random.default_rng(0), []
    for number, bean in enumerate(cut_out_beans(shared, source)):
        frame, turn, scale = on_a_belt(*bean, belt, rng), number % 8, (1, 0.5, 1.3, 0.7, 0.83)[number % 5]
        copy = np.rot90(frame if turn < 4 else frame[:, ::-1], turn)
        copy = cv2.resize(copy, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        save(tmp_path / f"{number}.jpg", frame, quality=90)
        save(tmp_path / f"{number}c.jpg", copy, quality=60 + 5 * (number % 7))
        expected.append([f"{number}.jpg", f"{number}c.jpg"])
    assert len(expected) > 30 and groups(tmp_path, tmp_path / ".c") == sorted(expected)


def test_two_photos_are_compared_once(tmp_path, monkeypatch):
    image = tea.render(0, np.random.default_rng(0)).image
    save(tmp_path / "a.png", image)
    save(tmp_path / "b.jpg", image)
    first = groups(tmp_path, tmp_path / ".c")
    monkeypatch.setattr("pipeline.data.captures.copies.same_photo", None)
    assert groups(tmp_path, tmp_path / ".c") == first == [["a.png", "b.jpg"]]
