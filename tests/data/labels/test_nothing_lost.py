"""What other tools write is read as they meant it, and what is not taken in is named."""

import re
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from pipeline.commands.add.copying import copy_in
from pipeline.commands.add.survey import Survey
from pipeline.data.captures.catalog import read_catalog
from pipeline.data.captures.decode import read_image
from pipeline.data.captures.scan import list_files, photos_and_masks
from pipeline.data.labels.imported import open_batch
from pipeline.support.errors import UserError
from tests.data.labels.test_readers import CORNERS, FRAME, NUT, coco_file, regions, studio
from tests.support import SIZE, add, box, labels_in, noise, save, study, write

PAINTED = {"segmentation": {"size": [64, 96], "counts": coco.encode(np.asfortranarray(FRAME))["counts"].decode()}}
OUTLINED = {"segmentation": [sum(CORNERS, [])]}
POLYGON = {"value": {"points": [[25, 25], [75, 25], [75, 50], [25, 50]], "polygonlabels": ["nut"]}}
RECTANGLE = {"value": {"x": 25, "y": 25, "width": 50, "height": 25, "rectanglelabels": ["nut"]}}
KEY_POINT = {"value": {"x": 25, "y": 25, "width": 0.5, "keypointlabels": ["nut"]}}
SEGMENT = "0 0.25 0.25 0.75 0.25 0.75 0.5 0.25 0.5\n"


@pytest.fixture
def batch(tmp_path):
    save(tmp_path / "in/images/a.jpg", noise(0))
    return tmp_path / "in"


def labelme(batch, *shapes, name="a"):
    listed = [{"label": label, "points": points, "shape_type": kind} for label, kind, points in shapes]
    write(batch / f"images/{name}.json", {"imagePath": f"{name}.jpg", "shapes": listed})


def as_new(batch, *args):
    """What `add` finds, without a workspace."""
    catalog = read_catalog({"": batch}, batch / ".cache")
    return Survey.of(open_batch("", batch, catalog, study(*args)), "in", is_new=True)


@pytest.mark.parametrize(
    "annotations",
    [
        [OUTLINED | {"iscrowd": 0, "attributes": {}}, PAINTED | {"iscrowd": 1, "attributes": {"occluded": False}}],
        [OUTLINED | {"iscrowd": "0"}, PAINTED | {"iscrowd": "False"}],
        [PAINTED | {"iscrowd": 1}] * 2,
    ],
    ids=["cvat", "text", "all painted"],
)
def test_a_shape_that_is_no_crowd_is_an_object(batch, annotations):
    coco_file(batch, *annotations)
    assert regions(batch) == (NUT, NUT)


def test_a_real_crowd_is_ignored_and_never_leaves_its_photo_labelled_as_empty(batch):
    coco_file(batch, OUTLINED, PAINTED | {"iscrowd": "1"})
    label = labels_in(batch)["images/a.jpg"]
    assert (label.regions, label.ignore) == ((NUT,), NUT.named(""))
    images = [{"id": 900, "file_name": "a.jpg"}, {"id": 1, "file_name": "b.jpg"}]
    shapes = [PAINTED | {"image_id": 900, "iscrowd": 1}, OUTLINED | {"image_id": 1}]
    listed = [shape | {"category_id": 0} for shape in shapes]
    write(batch / "c.json", {"images": images, "annotations": listed, "categories": [{"id": 0, "name": "nut"}]})
    assert labels_in(batch) == {}


@pytest.mark.parametrize(
    "draw",
    [
        lambda batch: studio(batch, KEY_POINT),
        lambda batch: studio(batch, KEY_POINT, {"value": {"choices": ["ripe"]}}),
        lambda batch: labelme(batch, ("nut", "polygon", [[200, 200], [300, 200], [300, 300]])),
        lambda batch: coco_file(batch, {"segmentation": [[1, 1, 5, 5]]}),
    ],
    ids=["key point", "key point and choice", "off the photo", "two points"],
)
def test_a_photo_whose_shapes_were_all_dropped_is_not_labelled_as_empty(batch, draw):
    draw(batch)
    assert labels_in(batch) == {}


def test_classes_for_whole_photos_are_not_added_as_empty_masks(batch):
    studio(batch, {"value": {"choices": ["ripe"]}})
    with pytest.raises(UserError, match="task 41: it gives a class for the whole photo"):
        as_new(batch)


def test_labelme_paints_later_shapes_over_earlier_ones(batch):
    squares = [("nut", 0, 40), ("_background_", 10, 30), ("nut", 15, 25), ("__ignore__", 0, 5)]
    labelme(batch, *((name, "rectangle", [[low, low], [high, high]]) for name, low, high in squares))
    ring, kernel = regions(batch)
    assert (ring.area, kernel) == (40**2 - 20**2 - 5**2, box("nut", 15, 15, 10, 10))


@pytest.mark.parametrize(
    ("photo", "mask"),
    [("0_sat.jpg", "0_mask.png"), ("0.jpg", "0-GT.png"), ("img_0.png", "mask_0.png"), ("0_rgb.png", "0_label.tif")],
)
def test_a_mask_named_after_its_photo_labels_it(tmp_path, photo, mask):
    save(tmp_path / photo, noise(0))
    save(tmp_path / mask, FRAME * np.uint8(255))
    write(tmp_path / "class_names.txt", "nut\n")
    assert photos_and_masks([photo, mask]) == ([photo], [mask])
    assert {path: label.regions for path, label in labels_in(tmp_path, "semantic").items()} == {photo: (NUT,)}


def test_photos_with_a_masks_word_in_their_name_stay_photos():
    photos = ["1_label.jpg", "1_top.jpg", "2_label.png", "2_side.png", "2_top.png", "3_mask.png", "damask.png"]
    assert photos_and_masks(photos) == (photos, [])


def test_a_mask_of_the_same_name_and_an_overlay_are_no_captures(workspace, batch, said):
    save(batch / "images/a.png", FRAME * np.uint8(255))
    save(batch / "SegmentationClassVisualization/a.jpg", noise(1))
    dataset = add(workspace, "s", batch, classes=["nut"])
    assert [(c.path, label.regions) for c, label in dataset.labelled("train", "val", "test")] == [
        ("001-in/images/a.jpg", (NUT,))
    ]
    assert len(dataset.catalog.captures) == 1 and "SegmentationClassVisualization/a.jpg" in said.text


@pytest.mark.parametrize("colour", [255, (200, 40, 0)])
def test_a_mask_that_was_halved_with_smoothing_is_one_class(batch, colour):
    large = np.zeros((128, 192, np.size(colour)), np.uint8)
    halved = cv2.resize(cv2.circle(large, (90, 60), 41, colour, -1), SIZE)
    save(batch / "masks/a.png", halved)
    write(batch / "class_names.txt", "nut\n")
    assert [(r.name, r.area) for r in regions(batch, "semantic")] == [("nut", pytest.approx(np.pi * 20.5**2, rel=0.03))]


@pytest.mark.parametrize(("window", "legend"), [(np.s_[50, :], ""), (np.s_[15, 24:72], "rim = 128\nnut = 255\n")])
def test_a_thin_grey_class_is_no_smoothing(batch, window, legend):
    mask = FRAME * np.uint8(255)
    mask[window] = 128
    save(batch / "masks/a.png", mask)
    write(batch / "class_names.txt", legend)
    assert len(as_new(batch, "semantic", ["rim", "nut"]).labels[0].regions) == 2


@pytest.mark.parametrize(
    ("points", "settings"),
    [("0.4 0.4 2 0.6 0.6 1", ""), ("0.4 0.4 2.000000", ""), ("0.4 0.4 0.6 0.6", "kpt_shape: [2, 2]\n")],
)
def test_yolo_pose_is_refused_and_does_not_stop_a_study_that_holds_it(batch, points, settings, said):
    write(batch / "data.yaml", f"names: [nut]\n{settings}")
    write(batch / "labels/a.txt", f"0 0.5 0.5 0.4 0.4 {points}\n")
    with pytest.raises(UserError, match="a.txt: it holds boxes with key points"):
        as_new(batch)
    assert labels_in(batch) == {} and "a.txt: it holds boxes with key points" in said.text


def test_an_outline_along_the_frames_edge_is_no_pose(batch):
    write(batch / "classes.txt", "nut\n")
    write(batch / "labels/a.txt", "0 0 0.5 0.5 0.5 0.5 1 0 1 0 1\n")
    assert regions(batch) == (box("nut", 0, 32, 48, 32),)


@pytest.mark.parametrize(
    "draw",
    [lambda batch: studio(batch, RECTANGLE), lambda batch: labelme(batch, ("nut", "rectangle", CORNERS[::2]))],
    ids=["label studio", "labelme"],
)
def test_rectangles_alone_are_no_masks_but_stay_in_a_study_that_holds_them(workspace, batch, draw):
    draw(batch)
    with pytest.raises(UserError, match="every shape in the batch is a rectangle"):
        add(workspace, "s", batch, like="areca")
    assert regions(batch) == (NUT,)
    assert add(workspace, "s", batch).study.task == "boxes"


def test_add_names_rectangles_among_outlines_and_what_it_left_out(workspace, batch, said):
    studio(batch, POLYGON, RECTANGLE, KEY_POINT)
    write(batch / "via.json", {"a.jpg": {"regions": []}})
    add(workspace, "s", batch)
    assert "Filled 1 rectangle among the outlines as masks, such as in e.json, task 41." in said.text
    assert "Left out 1 shape drawn as key points, such as in e.json, task 41." in said.text and "via.json" in said.text


def test_shapes_that_a_study_held_unread_never_stop_it(batch, said):
    coco_file(batch, PAINTED | {"iscrowd": 1})
    save(batch / "0_sat.jpg", noise(1))
    save(batch / "0_mask.png", FRAME * np.uint8(255))
    save(batch / "1_sat.jpg", noise(2))
    save(batch / "1_label.png", noise(3))
    assert labels_in(batch, "instances", ["leaf"]) == {}
    assert all(name in said.text for name in ("c.json", "0_mask.png", "1_label.png"))


def test_a_new_painted_shape_of_an_unknown_class_is_refused(batch):
    coco_file(batch, PAINTED | {"iscrowd": 1})
    with pytest.raises(UserError, match='label "Nut " is not one of leaf'):
        as_new(batch, "instances", ["leaf"])


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("class_names.txt", "background\ngrade=1\ngrade=2\n"),
        ("classes.txt", "grade=1\ngrade=2\n"),
        ("class_names.txt", "grade=2 = 2\ngrade=1 = 1\n"),
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, grade=1\n2, grade=2\n"),
    ],
)
def test_a_legend_may_name_a_class_with_an_equals_sign(batch, file, text):
    save(batch / "masks/a.png", FRAME * np.uint8(2))
    write(batch / file, text)
    assert as_new(batch).classes(has_masks=True) == ["grade=2"]
    assert regions(batch, "semantic", ["grade=2"]) == (NUT.named("grade=2"),)


def test_names_given_when_a_batch_was_added_outrank_roboflows(batch):
    save(batch / "masks/a.png", FRAME.astype(np.uint8))
    write(batch / "masks/_classes.csv", "Pixel Value, Class\n0, background\n1, fruit\n")
    write(batch / "class_names.txt", "nut = 1\n")
    assert regions(batch, "semantic") == (NUT,)


@pytest.mark.parametrize("deep", [False, True])
def test_every_page_of_a_tiff_becomes_a_photo(tmp_path, deep):
    (tmp_path / "in").mkdir()
    pages = [noise(seed) for seed in range(3)]
    cv2.imwritemulti(tmp_path / "in/a.tif", [p[..., ::-1] * np.uint16(16) if deep else p[..., ::-1] for p in pages])
    mask = Image.fromarray(FRAME)
    save(tmp_path / "in/a_mask.tif", mask, save_all=True, append_images=[mask, mask])
    copy_in(tmp_path / "in", tmp_path / "staged")
    photos, masks = photos_and_masks(list_files(tmp_path / "staged"))
    assert photos == ["a.page2.tif", "a.page3.tif", "a.tif"] and len(masks) == 3
    for photo, page in zip(photos, pages[1:] + pages[:1], strict=True):
        assert np.abs(read_image(tmp_path / "staged" / photo)[0].astype(int) - page).max() <= 1


def label_studio_shapes(batch):
    unsent = [{"result": [POLYGON]}]
    answers = [{"result": [POLYGON, RECTANGLE, KEY_POINT]}, {"result": [POLYGON], "was_cancelled": True}]
    task = {"annotations": answers, "drafts": unsent, "predictions": unsent}
    write(batch / "e.json", [task | {"data": {"image": name}} for name in ("a.jpg", "gone.jpg")])
    return 12


def labelme_shapes(batch):
    labelme(batch, *[("nut", "polygon", CORNERS)] * 2)
    labelme(batch, ("nut", "polygon", CORNERS[:2]), name="b")
    labelme(batch, *[("nut", "polygon", CORNERS)] * 3, name="gone")
    return 6


def coco_shapes(batch):
    images = [{"id": name, "file_name": f"{name}.jpg"} for name in ("a", "broken", "gone")]
    shapes = [OUTLINED | {"category_id": 1}, OUTLINED | {"category_id": 0}, PAINTED | {"category_id": 1, "iscrowd": 1}]
    listed = [shape | {"image_id": image["id"]} for image in images for shape in shapes]
    categories = [{"id": 0, "name": "background"}, {"id": 1, "name": "nut"}]
    write(batch / "c.json", {"images": images, "annotations": listed, "categories": categories})
    return 9


def yolo_shapes(batch):
    for name in ("a", "broken", "gone"):
        write(batch / f"labels/{name}.txt", SEGMENT * 2)
    return 6


def mask_shapes(batch):
    for name in ("a", "broken", "gone"):
        save(batch / f"masks/{name}.png", FRAME * np.uint8(255))
    return 3


READERS = [label_studio_shapes, labelme_shapes, coco_shapes, yolo_shapes, mask_shapes]


@pytest.mark.parametrize(
    "writers", [*([own] for own in READERS), READERS], ids=lambda own: "all" if own[1:] else own[0].__name__
)
def test_the_shapes_in_the_files_are_those_taken_in_plus_those_reported_as_left_out(batch, writers):
    save(batch / "images/b.jpg", noise(1))
    write(batch / "images/broken.jpg", b"")
    write(batch / "classes.txt", "nut\n")
    written, survey = sum(own(batch) for own in writers), as_new(batch)
    taken = sum(region.name == "nut" for label in survey.labels for region in label.regions)
    assert taken and written == taken + sum(map(int, re.findall(r"Left out (\d+) shape", "\n".join(survey.notes))))


@pytest.mark.parametrize(
    ("name", "areas"),
    [
        ("object-in-a-hole", {"ring": 25_600, "kernel": 3_600}),
        ("mask-beside-photo", {"object": 10_000}),
        ("few-greys", {"object": 11_355}),
        ("classes-csv", {"fruit": 10_000, "leaf": 11_200}),
    ],
)
def test_what_was_reported_of_other_tools_has_its_right_areas(workspace, shared, name, areas):
    dataset = add(workspace, "s", shared / "formats/reported" / name)
    assert len(dataset.catalog.captures) == 4
    assert [{r.name: r.area for r in label.regions} for label in dataset.labels.by_path.values()] == [areas] * 4


def test_every_shape_of_cvats_own_export_is_taken_in(shared, tmp_path):
    folder = shutil.copytree(shared / "data/lemon-outlines", tmp_path / "in")
    folder.chmod(0o700)
    labels = labels_in(folder, "instances", ["name", "pedicel", "illness", "blemish"])
    assert sum(len(label.regions) for label in labels.values()) == 160
