import pytest
from PIL import Image

from pipeline.inference.predictor import Predictor
from pipeline.line.folder import predict_folder
from pipeline.support.errors import UserError
from tests.support import noise, rows, save, tray, write


@pytest.fixture
def nuts(trained_once):
    return Predictor(trained_once.root / "models/nuts")


def test_its_own_pictures_are_never_taken_for_photos(nuts, tmp_path):
    save(tmp_path / "in/a.png", tray(600)[0])
    for out in ("first", "second"):
        predict_folder(nuts, tmp_path / "in", tmp_path / "in" / out, overlays=True, cutouts=True)
    assert [row["path"] for row in rows(tmp_path / "in/second/images.csv")] == ["a.png"]
    with pytest.raises(UserError, match="pictures that `predict` drew"):
        predict_folder(nuts, tmp_path / "in/first/overlays", tmp_path / "out")


def test_one_folder_holds_one_runs_answers_and_another_lots_are_never_overwritten(nuts, tmp_path):
    photo, out = save(tmp_path / "in/a.png", tray(600)[0]), tmp_path / "out"
    predict_folder(nuts, photo.parent, out, overlays=True)
    predict_folder(nuts, photo.parent, out)
    tables = rows(out / "images.csv"), rows(out / "objects.csv")
    assert not (out / "overlays").exists() and {row["model"] for own in tables for row in own} == {nuts.card.id}
    save(photo, tray(601)[0])  # the camera starts its names again
    with pytest.raises(UserError, match="answers for other photos"):
        predict_folder(nuts, photo.parent, out)
    assert (rows(out / "images.csv"), rows(out / "objects.csv")) == tables
    save(tmp_path / "labelled/masks/a.png", tray(0)[0])
    with pytest.raises(UserError, match="in the way"):
        predict_folder(nuts, photo.parent, tmp_path / "labelled")


def test_every_file_that_may_be_a_photo_has_a_row(nuts, tmp_path):
    for name in ("a.png", "b.gif", "labels/c.png"):
        save(tmp_path / "in" / name, tray(600)[0])
    save(tmp_path / "in/pages.tif", tray(600)[0], save_all=True, append_images=[Image.fromarray(tray(601)[0])])
    predict_folder(nuts, tmp_path / "in", tmp_path / "out")
    answered = {row["path"]: not row["error"] for row in rows(tmp_path / "out/images.csv")}
    assert answered == {"a.png": True, "b.gif": False, "labels/c.png": False, "pages.tif": False}


def test_a_damaged_jpeg_is_never_measured(nuts, shared, tmp_path):
    predict_folder(nuts, shared / "formats/damaged-jpeg", tmp_path)
    assert [bool(row["error"]) for row in rows(tmp_path / "images.csv")] == [True] * 5
    assert not rows(tmp_path / "objects.csv")


def test_objects_that_may_be_phantoms_are_marked_and_not_counted(nuts, tmp_path):
    save(tmp_path / "in/a.png", tray(600)[0])
    predict_folder(nuts, tmp_path / "in", tmp_path / "out")
    _, middle, _ = sorted(float(row["confidence"]) for row in rows(tmp_path / "out/objects.csv"))
    for changes, sure in [
        ({"line": nuts.card.line.model_copy(update={"min_confidence": middle})}, 2),
        ({"least_light": [255, 0]}, 0),
    ]:
        nuts.card = nuts.card.model_copy(update=changes)
        predict_folder(nuts, tmp_path / "in", tmp_path / "out")
        assert sum(not row["doubt"] for row in rows(tmp_path / "out/objects.csv")) == sure
        assert [(row["objects"], row["doubtful"]) for row in rows(tmp_path / "out/images.csv")] == [
            (str(sure), str(3 - sure))
        ]


@pytest.mark.parametrize(("column", "first"), [("item", "reject"), ("group", "pass")])
def test_a_fruit_passes_only_if_all_its_views_do_and_a_tray_is_no_fruit(trained_once, tmp_path, said, column, first):
    for seed, name in enumerate(["a1", "a2", "b1"], 700):
        save(tmp_path / f"in/{name}.png", tray(seed)[0] if name == "a2" else noise(seed, (128, 96)) // 4 + 150)
    write(tmp_path / "in/captures.csv", f"path,{column}\na1.png,a\na2.png,a\nb1.png,b\n")
    predict_folder(Predictor(trained_once.root / "models/grade"), tmp_path / "in", tmp_path / "out")
    assert [row["decision"] for row in rows(tmp_path / "out/images.csv")] == [first, "reject", "pass"]
    assert "5% of defects passed is unproven" in said.text
