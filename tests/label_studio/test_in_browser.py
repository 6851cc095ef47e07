"""The real Label Studio, in a real browser."""

import io

import numpy as np
from PIL import Image

from pipeline.data.labels.objects import paint_classes
from pipeline.data.training_set import TrainingSet
from pipeline.inference.predictor import Predictor
from pipeline.label_studio.pull import pull
from pipeline.label_studio.push import send_back
from pipeline.label_studio.reasons import Reason
from tests.annotator import on_screen, photo_frame, press, shown_task
from tests.data.labels.test_boxes import voc
from tests.support import add, current, repro, rows, run, save, save_turned, tray, write

ODD_NAME = "红 枣 100% #1.png"
SIZE = (128, 96)


def test_the_pixels_drawn_are_the_pixels_trained_on(server, page, tmp_path):
    workspace = server.workspace
    photos = {"turned.jpg": 300, ODD_NAME: 301, "skipped.tif": 302}
    for name, seed in photos.items():
        save_turned(tmp_path / "new" / name, tray(seed)[0], 6 if name == "turned.jpg" else 1)
    # A batch that pins its own `val` keeps all its `train`.
    write(tmp_path / "new/captures.csv", f"path,split\nturned.jpg,train\n{ODD_NAME},train\nskipped.tif,val\n")
    add(workspace, "nuts", tmp_path / "new")
    assert "Sent 3 captures, 2 with a pre-label" in run(workspace.root, "packhouse", "label", "push", "nuts")
    predictor, expected = Predictor(workspace.root / "models/nuts"), {}

    server.open_stream(page, workspace, "nuts")
    for path in (task["data"]["path"] for task in server.tasks(workspace, "nuts")):
        assert shown_task(page, path) == (0 if "skipped" in path else 3)
        upright = tray(photos[path.split("/")[1]])[0]
        shot = Image.open(io.BytesIO(page.screenshot(clip=photo_frame(page)))).convert("RGB").resize(SIZE)
        background = upright[..., 1] > 100
        assert np.median(np.abs(np.asarray(shot).astype(int) - upright)[background]) < 4
        if "skipped" in path:
            press(page, "skip")
            continue
        assert np.median(np.asarray(shot)[~background][:, 2]) > 80, "the pre-label is drawn over the red nuts, in blue"
        expected[path] = paint_classes(
            predictor.predict(workspace.root / "data/raw/nuts" / path).label, workspace.study("nuts")
        )
        if "turned" in path:
            page.keyboard.press("Shift+1")
            for x, y in [(4, 2), (24, 2), (24, 8), (4, 8), (4, 2)]:
                page.mouse.click(*on_screen(page, x, y, SIZE), delay=30)
                page.wait_for_timeout(400)
            expected[path][2:8, 4:24] = 1
        else:
            page.keyboard.press("1")
            page.mouse.move(*on_screen(page, 100, 3, SIZE))
            page.mouse.down()
            page.mouse.move(*on_screen(page, 120, 3, SIZE), steps=10)
            page.mouse.up()
            page.wait_for_timeout(400)
        press(page, "submit")

    said = run(workspace.root, "packhouse", "label", "pull", "nuts")
    assert "2 newly labelled" in said and "1 skipped" in said
    assert "train@nuts" in repro(workspace)
    data = TrainingSet.load(workspace.root / "build/nuts/augmented")
    ids = {capture.path: capture.id for capture in current(workspace, "nuts").catalog.captures}
    for path, mask in expected.items():
        (example,) = [e for e in data.side("train") if (e.capture, e.turn) == (ids[path], "e")]
        learnt = data.ids(example, "masks")
        if ODD_NAME in path:
            assert learnt[2:4, 100:120].all()
            mask[:7, 96:124] = learnt[:7, 96:124]  # the brush's own width and round ends
        assert (learnt == mask).all()
        assert data.ids(example, "instances").max() == 4
    assert any(
        "skipped" in row["path"] and "skipped" in row["reason"]
        for row in rows(workspace.root / "reports/nuts/label_issues.csv")
    )


def test_choices_are_shown_and_corrected_on_a_teams_own_server(remote, trained, page, tmp_path):
    for seed in (310, 311):
        save(tmp_path / "new" / f"{seed}.png", tray(seed)[0])
    write(tmp_path / "new/captures.csv", "path,split\n310.png,train\n311.png,train\n")
    add(trained, "grade", tmp_path / "new")
    run(trained.root, "packhouse", "label", "push", "grade")
    accepted, corrected = (task["data"]["path"] for task in remote.tasks(trained, "grade"))

    remote.open_stream(page, trained, "grade")
    shown_task(page, accepted)
    assert page.locator("input[name=坏]").is_checked()
    press(page, "submit")
    shown_task(page, corrected)
    page.keyboard.press("1")
    press(page, "submit")

    run(trained.root, "packhouse", "label", "pull", "grade")
    repro(trained, "augment@grade")
    ids = {capture.path: capture.id for capture in current(trained, "grade").catalog.captures}
    learnt = {
        example.capture: example.choice for example in TrainingSet.load(trained.root / "build/grade/augmented").examples
    }
    assert (learnt[ids[accepted]], learnt[ids[corrected]]) == ("坏", "good")


def test_a_label_with_holes_that_is_accepted_untouched_comes_back_identical(remote, workspace, page, tmp_path):
    ids = np.zeros((600, 900), np.uint8)
    ids[100:400, 100:500] = np.random.default_rng(0).random((300, 400)) > 0.1
    ids[200:300, 200:300], ids[500:, 700:] = 0, 2
    save(tmp_path / "new/images/a.jpg", tray(0, (900, 600))[0])
    save(tmp_path / "new/masks/a.png", ids)
    before = add(workspace, "s", tmp_path / "new", classes=["<b>nut</b> & co", "$tone"])
    (capture,) = before.catalog.captures
    send_back(workspace, before.study, {capture.id: Reason(("<i>why</i>",))})

    remote.open_stream(page, workspace, "s")
    shown_task(page, capture.path)
    assert page.get_by_text("<i>why</i>").is_visible() and page.get_by_text("<b>nut</b> & co").first.is_visible()
    press(page, "submit")
    pull(workspace, before.study)
    after = current(workspace, "s").labels.by_path[capture.path]
    assert not after.merged and (paint_classes(after, before.study) == ids).all()


def test_boxes_are_shown_where_they_lie_and_come_back_to_within_a_pixel(remote, workspace, page, tmp_path):
    size = (900, 600)
    save(tmp_path / "new/a.jpg", tray(0, size)[0])
    write(tmp_path / "new/a.xml", voc((101, 203, 250, 310), (0, 0, 7, 5), size=size))
    before = add(workspace, "s", tmp_path / "new", classes=["nut", "rot"])
    (capture,) = before.catalog.captures
    send_back(workspace, before.study, {capture.id: Reason(("one is missing",))})

    remote.open_stream(page, workspace, "s")
    assert shown_task(page, capture.path) == 2
    page.keyboard.press("2")
    page.mouse.move(*on_screen(page, 500, 400, size))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 640, 520, size), steps=10)
    page.mouse.up()
    page.wait_for_timeout(400)
    press(page, "submit")
    pull(workspace, before.study)
    *kept, drawn = current(workspace, "s").labels.by_path[capture.path].regions
    assert tuple(kept) == before.labels.by_path[capture.path].regions
    assert drawn.name == "rot" and np.abs(np.subtract(drawn.box, (500, 400, 140, 120))).max() <= 1
