import base64
import shutil

import numpy as np
import pytest
from label_studio_sdk.converter import brush as sdk
from PIL import Image
from pycocotools import mask as coco

from pipeline.core.records import Region
from pipeline.data.captures.decode import encode
from pipeline.data.labels.formats import brush
from pipeline.data.labels.objects import objects_of, paint_classes
from pipeline.support.errors import UserError
from tests.support import SIZE, box, labels_in, noise, save, save_turned, study, write

NUT = box("nut", 24, 16, 48, 16)  # a quarter in from the corner; half as wide and a quarter as high as the photo
FRAME = NUT.in_frame(SIZE)
CORNERS = [[24, 16], [72, 16], [72, 32], [24, 32]]


@pytest.fixture
def batch(tmp_path):
    save(tmp_path / "images" / "a.jpg", noise(0))
    return tmp_path


def regions(batch, *args, **settings):
    return labels_in(batch, *args, **settings)["images/a.jpg"].regions


def studio(batch, *results, **annotation):
    write(
        batch / "e.json", [{"id": 41, "data": {"image": "a.jpg"}, "annotations": [{"result": results, **annotation}]}]
    )


def png64(pixels):
    return base64.b64encode(encode(pixels, ".png")).decode()


def coco_file(batch, *annotations, name="c.json", **image):
    images = [{"id": 900, "file_name": "a.jpg", "width": 96, "height": 64, **image}]
    listed = [{"id": n, "image_id": 900, "category_id": 0, **a} for n, a in enumerate(annotations)]
    write(batch / name, {"images": images, "annotations": listed, "categories": [{"id": 0, "name": "Nut "}]})


@pytest.mark.parametrize("seed", range(8))
def test_brush_coding_agrees_with_the_sdk_both_ways(seed):
    size = (300, 200) if seed % 2 else (13, 7)
    soft = noise(seed, size)[..., 0] if seed else np.full(size[::-1], 255, np.uint8)
    region = Region.of("a", soft > 127)
    assert brush.decode("a", sdk.mask2rle(soft), size) == region
    assert (sdk.decode_rle(brush.encode(region, size)).reshape(*size[::-1], 4) == 255 * (soft > 127)[..., None]).all()


@pytest.mark.parametrize(
    "value",
    [
        {"rle": brush.encode(NUT, SIZE), "brushlabels": ["nut"]},
        {"points": [[25, 25], [75, 25], [75, 50], [25, 50]], "polygonlabels": ["NUT"]},
        {"x": 25, "y": 25, "width": 50, "height": 25, "rectanglelabels": ["nut"]},
        {"x": 75, "y": 25, "width": -50, "height": 25, "rectanglelabels": ["nut"]},
        {"x": 75, "y": 25, "width": 100 / 6, "height": 75, "rotation": 90, "rectanglelabels": ["nut"]},
        {
            "imageDataURL": f"data:image/png;base64,{png64(np.dstack([FRAME * np.uint8(255)] * 4))}",
            "bitmasklabels": ["nut"],
        },
        {"vertices": [{"x": x / 0.96, "y": y / 0.64} for x, y in CORNERS], "closed": True, "vectorlabels": ["nut"]},
    ],
)
def test_each_label_studio_shape_gives_its_pixels_even_without_a_size(batch, value):
    studio(batch, {"value": value})
    assert regions(batch) == (NUT,)


def test_a_turned_ellipse_turns_about_its_centre(batch):
    studio(
        batch, {"value": {"x": 50, "y": 50, "radiusX": 25, "radiusY": 12.5, "rotation": 90, "ellipselabels": ["nut"]}}
    )
    assert regions(batch)[0].box == (40, 8, 16, 48)


def test_results_that_share_an_id_are_one_region(batch):
    shape = {"points": [[25, 25], [75, 25], [75, 50], [25, 50]]}
    studio(batch, {"id": "r", "value": shape}, {"id": "r", "value": {**shape, "labels": ["nut"]}})
    assert regions(batch) == (NUT,)


def test_skipped_empty_and_unlabelled_are_three_states(batch):
    studio(batch)
    assert regions(batch) == ()
    studio(batch, was_cancelled=True)
    assert labels_in(batch) == {}
    drawn = [{"result": [{"value": {"rle": brush.encode(NUT, SIZE), "brushlabels": ["nut"]}}]}]
    write(batch / "e.json", [{"data": {"image": "a.jpg"}, "annotations": [], "drafts": drawn, "predictions": drawn}])
    assert labels_in(batch) == {}


def test_all_faults_are_listed_with_the_way_out(batch):
    studio(batch, {"value": {"x": 1, "y": 1, "width": 9, "height": 9, "rectanglelabels": ["nutt"]}})
    write(batch / "broken.json", "{")
    with pytest.raises(UserError) as error:
        labels_in(batch)
    assert 'e.json, task 41: label "nutt" is not one of nut. Rename it, or add it to studies.s.classes.' in str(
        error.value
    )
    assert "broken.json: it is not valid JSON" in str(error.value)


@pytest.mark.parametrize(
    "shapes",
    [
        [{"shape_type": "polygon", "points": CORNERS}],
        [{"shape_type": "rectangle", "points": [[72, 32], [24, 16]]}],
        [{"shape_type": "rectangle", "points": p, "group_id": 0} for p in ([[24, 16], [40, 32]], [[40, 16], [72, 32]])],
        [{"shape_type": "mask", "points": [[24, 16], [71, 31]], "mask": png64(np.full((16, 48), 255, np.uint8))}],
    ],
)
def test_labelme_shapes_give_their_pixels(batch, shapes):
    write(batch / "images/a.json", {"imagePath": "old name.jpg", "shapes": [{"label": "nut", **s} for s in shapes]})
    assert regions(batch) == (NUT,)


def test_points_outside_the_frame_are_cut_off(batch):
    shape = {"label": "nut", "shape_type": "rectangle", "points": [[-50, -9], [10, 900]]}
    write(batch / "images/a.json", {"imagePath": "a.jpg", "shapes": [shape]})
    assert regions(batch) == (box("nut", 0, 0, 10, 64),)


def test_coco_polygons_and_both_kinds_of_rle_agree(batch):
    packed = coco.encode(np.asfortranarray(FRAME))["counts"].decode()
    runs = np.diff(np.flatnonzero(np.diff(FRAME.T.ravel(), prepend=False, append=True)), prepend=0).tolist()
    shapes = [[sum(CORNERS, [])], {"size": [64, 96], "counts": packed}, {"size": [64, 96], "counts": runs}]
    coco_file(batch, *({"segmentation": shape} for shape in shapes))
    shutil.copy(batch / "c.json", batch / "again.json")
    assert regions(batch) == (NUT,) * 3


def test_a_label_drawn_on_a_smaller_copy_is_scaled_and_on_a_turned_one_refused(batch):
    coco_file(batch, {"segmentation": [[12, 8, 36, 8, 36, 16, 12, 16]]}, width=48, height=32)
    assert regions(batch) == (NUT,)
    coco_file(batch, {"segmentation": [sum(CORNERS, [])]}, width=64, height=96)
    with pytest.raises(UserError, match="c.json, image 900: .* before the photo was turned upright"):
        labels_in(batch)


def test_boxes_alone_are_not_masks(batch):
    coco_file(batch, {"bbox": [1, 1, 5, 5], "segmentation": []})
    write(batch / "labels/a.txt", "0 0.5 0.5 0.2 0.2\n")
    with pytest.raises(UserError, match="(?s)c.json.*boxes alone are not masks.*a.txt, line 1.*boxes alone"):
        labels_in(batch)


def test_yolo_tells_an_empty_file_from_a_missing_one(batch):
    for seed, name in enumerate(["empty", "missing"], 1):
        save(batch / "images" / f"{name}.jpg", noise(seed))
    write(batch / "data.yaml", "names: [other, nut]\n")
    write(batch / "labels/a.txt", "1 0.25 0.25 0.75 0.25 0.75 0.5 0.25 0.5\r\n\r\n".encode("utf-8-sig"))
    write(batch / "labels/empty.txt", "")
    assert {path: label.regions for path, label in labels_in(batch).items()} == {
        "images/a.jpg": (NUT,),
        "images/empty.jpg": (),
    }


def palette(ids):
    image = Image.fromarray(ids).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


@pytest.mark.parametrize(
    "mask",
    [
        FRAME.astype(np.uint8),
        FRAME.astype(np.uint16),
        FRAME * np.uint8(255),
        Image.fromarray(FRAME),
        palette(FRAME.astype(np.uint8)),
        FRAME[..., None] * np.array([255, 0, 0], np.uint8),
        FRAME[..., None] * np.array([255, 255, 255, 255], np.uint8),
        FRAME[::2, ::2].astype(np.uint8),
    ],
)
def test_masks_of_every_kind_give_the_same_region(batch, mask):
    save(batch / "masks/a.png", mask)
    write(batch / "class_names.txt", "background\nnut\n")
    assert regions(batch, "semantic") == (NUT,)


def test_255_beside_class_ids_means_ignore(batch):
    ids = FRAME.astype(np.uint8)
    ids[:4] = 255
    save(batch / "masks/a.png", ids)
    write(batch / "class_names.txt", "nut\n")
    assert (paint_classes(labels_in(batch, "semantic")["images/a.jpg"], study("semantic")) == ids).all()


def test_255_alone_is_a_fault_where_it_could_be_either_of_two_classes(batch):
    save(batch / "masks/a.png", FRAME * np.uint8(255))
    write(batch / "class_names.txt", "background\nnut\nleaf\n")
    with pytest.raises(UserError, match="#255.*class_names.txt"):
        labels_in(batch, "semantic", ["nut", "leaf"])


def test_colours_need_names_when_there_are_several(batch):
    save(batch / "masks/a.png", np.where(FRAME[..., None], [255, 0, 0], [0, 0, 255]).astype(np.uint8))
    write(batch / "class_names.txt", "nut\nleaf\n")
    with pytest.raises(UserError, match="#ff0000.*class_names.txt"):
        labels_in(batch, "semantic", ["nut", "leaf"])
    write(batch / "class_names.txt", "nut = #FF0000\nbackground = #0000ff\n")
    assert regions(batch, "semantic") == (NUT,)


def test_shapes_drawn_in_the_real_tool_land_where_they_were_drawn(shared, tmp_path):
    def read(export):
        folder = shutil.copytree(
            shared / "formats/label-studio-drawn", tmp_path / export, ignore=shutil.ignore_patterns("*.json")
        )
        folder.chmod(0o700)
        shutil.copy(shared / "formats/label-studio-drawn" / export, folder)
        return labels_in(folder, "instances", ["fruit", "bruise", "spot", "sticker"])

    full = read("export.json")
    assert read("export_min.json").keys() == full.keys()
    for name in ("plain.png", "exif6.jpg", "rotated.png"):
        stroke, _, bruise, spot, sticker = full[name].regions
        assert np.abs(np.subtract(bruise.box, (130, 30, 70, 60))).max() <= 1
        assert np.abs(np.subtract(spot.box, (140, 145, 60, 30))).max() <= 1
        assert np.abs(np.subtract(sticker.box, (37, 137, 66, 55))).max() <= 2
        assert (stroke.in_frame(full[name].size)[40, 40:100]).all()
    assert all(
        label.regions == full[path].regions
        for path, label in labels_in(
            tmp_path / "export_min.json", "instances", ["fruit", "bruise", "spot", "sticker"]
        ).items()
    )


def test_real_brush_masks_equal_label_studios_own_export(shared, tmp_path):
    folder = shutil.copytree(shared / "data/label-studio-brush/captures", tmp_path / "b")
    folder.chmod(0o700)
    labels = labels_in(folder, "instances", ["fascicle"])
    assert len(labels) == 5
    for path, label in labels.items():
        expected = Image.open(shared / "data/label-studio-brush/expected" / path.replace(".jpg", ".png")).convert("L")
        assert ((paint_classes(label, study(classes=["fascicle"])) > 0) == (np.asarray(expected) > 0)).all()
        assert len(objects_of(label, study(classes=["fascicle"]))) > 10


def test_every_labelme_shape_of_the_real_tool_has_pixels(shared, tmp_path):
    for file in (shared / "formats/labelme").glob("primitives.*"):
        shutil.copy(file, tmp_path)
    names = ["rectangle", "circle", "polygon", "line", "point", "line_strip", "octagon"]
    found = labels_in(tmp_path, "instances", names)["primitives.jpg"].regions
    assert len(found) == 8 and all(region.area > 50 for region in found)


def test_a_path_in_a_label_file_never_reaches_outside_its_batch(batch):
    outside = save(batch.parent / "outside.png", noise(1))
    for reference in ("../outside.png", str(outside), f"file://{outside}"):
        coco_file(batch, {"segmentation": [sum(CORNERS, [])]}, file_name=reference)
        assert labels_in(batch) == {}


def test_files_past_the_limits_are_refused_by_name(batch, monkeypatch):
    write(batch / "deep.json", "[" * 200_000)
    with pytest.raises(UserError, match="deep.json"):
        labels_in(batch)
    monkeypatch.setattr("pipeline.data.labels.readers.MOST_JSON_BYTES", 1000)
    write(batch / "deep.json", " " * 1001)
    with pytest.raises(UserError, match="deep.json: it is over the limit"):
        labels_in(batch)
    (batch / "/".join("d" * 40)).mkdir(parents=True)
    with pytest.raises(UserError, match="more than 32 folders deep"):
        labels_in(batch)


def test_a_mask_file_lies_on_its_photo_as_that_is_seen(tmp_path):
    save_turned(tmp_path / "images/a.jpg", noise(0), 6)
    save(tmp_path / "masks/a.png", FRAME.astype(np.uint8))
    write(tmp_path / "class_names.txt", "nut\n")
    assert regions(tmp_path, "semantic") == (NUT,)
    save(tmp_path / "masks/a.png", np.rot90(FRAME).astype(np.uint8))
    with pytest.raises(UserError, match="a.png.*before the photo was turned upright"):
        labels_in(tmp_path, "semantic")


def test_json_min_gives_the_same_regions(batch):
    shape = {"points": [[25, 25], [75, 25], [75, 50], [25, 50]], "polygonlabels": ["nut"]}
    write(batch / "e.json", [{"image": "/data/upload/1/0a1b2c3d-a.jpg", "annotation_id": 1, "tag": [shape]}])
    assert regions(batch) == (NUT,)


@pytest.mark.parametrize(
    ("kind", "points", "inside", "outside"),
    [
        ("circle", [[48, 32], [58, 32]], (41, 26), (39, 23)),
        ("line", [[10, 10], [60, 10]], (35, 10), (35, 25)),
        ("linestrip", [[10, 10], [60, 10], [60, 50]], (60, 30), (45, 25)),
        ("point", [[48, 32]], (48, 32), (60, 32)),
    ],
)
def test_labelmes_other_shapes_lie_where_they_were_drawn(batch, kind, points, inside, outside):
    shape = {"label": "nut", "shape_type": kind, "points": points}
    write(batch / "images/a.json", {"imagePath": "a.jpg", "shapes": [shape]})
    frame = regions(batch)[0].in_frame(SIZE).T
    assert frame[inside] and not frame[outside]


@pytest.mark.parametrize("name", [None, " "])
def test_a_shape_with_no_class_name_is_a_fault(batch, name):
    write(batch / "images/a.json", {"imagePath": "a.jpg", "shapes": [{"label": name, "points": CORNERS}]})
    with pytest.raises(UserError, match="a.json, shape 1: it has no class name"):
        labels_in(batch)
