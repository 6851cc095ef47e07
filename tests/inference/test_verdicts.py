import cv2
import numpy as np
import pytest
from PIL import Image

from pipeline.calibration.thresholds import choose_thresholds
from pipeline.core.records import Capture, Label, Prediction
from pipeline.data.training_set import TrainingSet
from pipeline.evaluation.plant import count_verdicts
from pipeline.inference.familiarity import Familiarity
from pipeline.inference.predictor import Predictor
from pipeline.inference.verdicts import defects_needed
from pipeline.support.errors import UserError
from tests.support import add, edit_params, noise, run_stages, save, save_turned, set_steps, study, tray, write


def grader(**line):
    return study("classification", ["good", "bad"], line={"reject": ["bad"], **line})


@pytest.mark.parametrize(("miss_rate", "needed"), [(0.05, 59), (0.01, 299)])
def test_how_many_defects_it_takes(miss_rate, needed):
    assert defects_needed(miss_rate) == needed


def apart(risks):
    return [(risk, str(number)) for number, risk in enumerate(risks)]


def test_with_too_few_defects_the_threshold_keeps_clear_of_them_and_says_so():
    thresholds = choose_thresholds(apart([0.6, 0.7, 0.8, 0.9] * 4), [0.01, 0.02], 0.05)
    assert [thresholds.decide(risk) for risk in (0.02, 0.25, 0.9)] == ["pass", "review", "reject"]
    assert "has 16 independent defects of the 59" in thresholds.shortfall(0.05)
    assert not choose_thresholds(apart([0.9] * 59), [0.01], 0.05).shortfall(0.05)


@pytest.mark.parametrize("defects", [[], [(0.9, "a")], [(0.9, "one tray")] * 100])
def test_without_defects_in_val_to_go_by_nothing_passes(defects):
    assert choose_thresholds(defects, [0.01] * 50, 0.05).decide(0) == "review"


@pytest.mark.parametrize(
    ("items", "groups_are_items", "expected"),
    [("     ", False, (2, 1, 3)), ("     ", True, (2, 1, 1)), ("12111", False, (2, 1, 2))],
)
def test_only_the_views_of_one_item_count_as_one(items, groups_are_items, expected):
    views = zip(
        "aabbc", items, ["ok", "bad", "bad", "ok", "ok"], ["pass", "reject", "pass", "pass", "review"], strict=True
    )
    labelled, predictions, groups = [], {}, {}
    for name, (group, item, choice, decision) in zip("vwxyz", views, strict=True):
        labelled.append((Capture(name, name, (1, 1), item=item.strip()), Label((1, 1), choice=choice)))
        predictions[name], groups[name] = Prediction(Label((1, 1)), 0, None, decision=decision), group
    found = count_verdicts(labelled, predictions, groups, grader(groups_are_items=groups_are_items))
    assert (found.defects, found.defects_passed, found.good) == expected


def test_a_defect_that_passes_is_not_hidden_by_the_others_in_its_tray():
    labelled = [(Capture(str(n), str(n), (1, 1)), Label((1, 1), choice="bad")) for n in range(500)]
    predictions = {str(n): Prediction(None, 0, None, decision="reject" if n % 5 else "pass") for n in range(500)}
    found = count_verdicts(labelled, predictions, {str(n): str(n // 5) for n in range(500)}, grader())
    assert found.miss_rate_bound > 0.2 and "the target of 5% is missed" in found.sentence()


@pytest.mark.parametrize(("gain", "lift", "familiar"), [(1, 0, True), (0, 0, False), (0.2, 0, False), (0, 180, False)])
def test_a_dark_or_blank_frame_is_unfamiliar_whatever_the_network_sees(trained_once, monkeypatch, gain, lift, familiar):
    monkeypatch.setattr(Familiarity, "strangeness", lambda *_: 0)
    frame = (gain * (noise(711, (128, 96)) // 4 + 150) + lift).astype(np.uint8)
    found = Predictor(trained_once.root / "models/grade").predict(frame, channels="rgb")
    assert found.familiar == familiar and (familiar or found.decision == "review")


def test_nothing_passes_until_a_class_to_reject_is_named(trained, monkeypatch):
    monkeypatch.setattr(Familiarity, "strangeness", lambda *_: 0)
    edit_params(trained, "reject: [坏]", "reject: []")
    run_stages(trained, "grade", "package")
    found = Predictor(trained.root / "models/grade", check=False).predict(tray(711)[0], channels="rgb")
    assert (found.label.choice, found.familiar, found.decision) == ("坏", True, "review")


def test_one_black_training_frame_leaves_the_guard_against_dark_frames_on(trained):
    data = TrainingSet.load(trained.root / "build/grade/augmented")
    save(data.folder / data.one_turn_each()[0].file("images"), np.zeros((96, 128, 3), np.uint8))
    run_stages(trained, "grade", "package")
    predictor = Predictor(trained.root / "models/grade", check=False)
    assert not any(predictor.predict(tray(711)[0] // share, channels="rgb").familiar for share in (8, 255))


def test_a_frame_gives_one_answer_in_every_form_and_bgr_is_never_taken_for_rgb(trained_once, tmp_path):
    predictor, rgb = Predictor(trained_once.root / "models/grade"), tray(711)[0]
    file, expected = save_turned(tmp_path / "a.png", rgb, 6), predictor.answer(rgb, channels="rgb")
    assert expected["decision"] == "reject" and predictor.answer(rgb[..., ::-1], channels="bgr") == expected
    assert all(predictor.answer(photo) == expected for photo in (file, str(file), Image.open(file), rgb))
    with pytest.raises(UserError, match='channels="bgr"'):
        predictor.answer(cv2.imread(save(tmp_path / "b.png", rgb)))
    with pytest.raises(UserError, match="not None"):
        predictor.answer(cv2.imread(tmp_path / "absent.png"))


def test_a_lemon_grader_knows_other_things_from_lemons(shared, workspace, tmp_path):
    def some(name, count):
        files = sorted((shared / "data" / name).rglob("*.jpg"))
        return files[:: len(files) // count][:count]

    for file in some("lemons", 80)[::2]:
        write(tmp_path / "in" / file.parent.name / file.name, file.read_bytes())
    add(workspace, "s", tmp_path / "in")
    edit_params(workspace, "copies: x4", "copies: none")
    set_steps(workspace, "s", 1)
    run_stages(workspace, "s", "ingest", "labels", "split", "augment", "train", "package")
    predictor = Predictor(workspace.root / "models/s")
    others = [file for name in ("tea", "waxberry", "apple-defects", "coffee-defects") for file in some(name, 5)]
    assert sum(predictor.predict(file).familiar for file in others) <= 1
    assert sum(predictor.predict(file).familiar for file in some("lemons", 80)[1::4]) >= 19
