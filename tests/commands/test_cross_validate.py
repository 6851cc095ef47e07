import pytest

from pipeline.commands.cross_validate import trials_within_train
from pipeline.papers import trials
from pipeline.support.errors import NotReadyError
from tests.support import current, rows, set_steps


def test_each_photo_of_train_and_val_is_held_out_once_and_test_is_never_seen(trained_once, tmp_path):
    dataset = current(trained_once, "grade")
    folds = [trial.dataset for trial in trials_within_train(dataset, 4, tmp_path)]
    held_out = sorted(capture.path for fold in folds for capture, _ in fold.labelled("test"))
    assert held_out == sorted(capture.path for capture, _ in dataset.labelled("train", "val"))
    assert all(sorted(fold.split.sides) == held_out for fold in folds) and dataset.labelled("test")
    with pytest.raises(NotReadyError, match="no labels yet"):
        trials_within_train(current(trained_once, "bare"), 3, tmp_path)


def test_the_command_scores_them_all_resumes_and_leaves_the_model_alone(trained, monkeypatch, said):
    from pipeline.cli.main import cross_validate

    set_steps(trained, "grade", 1)
    monkeypatch.chdir(trained.root)
    model = (trained.root / "models/grade/model.json").read_bytes()
    cross_validate("grade", 2)
    accuracy, labelled = rows(trained.root / "reports/grade/cross_validated.csv")[0], current(trained, "grade").labelled
    assert int(accuracy["captures"]) == len(labelled("train", "val")) and float(accuracy["value"]) > 0.9
    assert f"of {sum(label.choice == '坏' for _, label in labelled('train', 'val'))} defects held out" in said.text
    monkeypatch.setattr(trials, "train", None)
    cross_validate("grade", 2)
    assert "Fold 2 of 2: done before" in said.text and (trained.root / "models/grade/model.json").read_bytes() == model
