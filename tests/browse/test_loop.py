import shutil

import fiftyone as fo

from pipeline.browse import load_dataset
from pipeline.exporting import export_dataset
from pipeline.labels.formats.label_studio import read_results
from pipeline.relabelling import relabel
from pipeline.studio.pull import pull
from pipeline.training_set import TrainingSet
from pipeline.workspace import Workspace
from tests.support import add, current, repro, rows, run, save, tray, write, write_trays
from tests.test_dvc import metrics


def tags(dataset):
    return {path: own for path, own in zip(*dataset.values(["path", "tags"]), strict=True) if own}


def tag(dataset, path, name):
    dataset.match({"path": path}).tag_samples(name)


def test_a_wrong_label_is_found_tagged_relabelled_and_retrained_on(remote, trained, tmp_path):
    save(tmp_path / "more/good/wrong.png", tray(500)[0])
    save(tmp_path / "more/坏/right.png", tray(501)[0])
    write(tmp_path / "more/captures.csv", "path,split\ngood/wrong.png,train\n坏/right.png,val\n")
    study, wrong = add(trained, "grade", tmp_path / "more").study, "002-more/good/wrong.png"
    repro(trained)
    assert rows(trained.root / "reports/grade/label_issues.csv")[0]["path"] == wrong

    dataset = load_dataset("grade", trained.root)
    dataset.load_saved_view("likely label errors").limit(1).tag_samples("relabel")
    tested, dropped = dataset.match({"split": "test"}).values("path")[:2]
    tag(dataset, tested, "relabel")
    tag(dataset, dropped, "exclude")
    run(trained.root, "packhouse", "relabel", "grade")
    relabel(trained, study)

    tasks = {task["data"]["path"]: task for task in remote.tasks(trained, "grade")}
    assert len(remote.tasks(trained, "grade")) == 2
    assert (
        "may be 坏" in tasks[wrong]["data"]["reason"] and tasks[tested]["data"]["reason"] == "Please check this label."
    )
    assert read_results(tasks[wrong]["predictions"][0]["result"], (128, 96)).choice == "good"
    for path, choice in ((wrong, "坏"), (tested, "good" if "坏" in tested else "坏")):
        result = [{"from_name": "choice", "to_name": "image", "type": "choices", "value": {"choices": [choice]}}]
        remote.sdk.annotations.create(id=tasks[path]["id"], result=result)
    pull(trained, study)
    assert "train@grade" in repro(trained)

    learnt = {e.capture: e.choice for e in TrainingSet.load(trained.root / "build/grade/augmented").side("train")}
    assert learnt[tasks[wrong]["data"]["capture"]] == "坏"
    # The model disagrees with the new test label, but a second look closes the matter.
    assert not {wrong, tested} & {
        row["path"] for row in rows(trained.root / "reports/grade/label_issues.csv") if float(row["score"]) > 0.2
    }
    assert dropped not in {row["path"] for row in rows(trained.root / "build/grade/split.csv")}
    scores = metrics(trained, "grade")
    assert (
        scores["test_labels_changed"] == 1
        and scores["test_with_excluded"]["captures"] == scores["test"]["captures"] + 1
    )
    assert tags(load_dataset("grade", trained.root)) == {wrong: ["sent"], tested: ["sent"], dropped: ["excluded"]}


def test_tags_survive_a_new_model_a_rename_and_a_lost_database_and_workspaces_stay_apart(trained, tmp_path):
    other = Workspace(shutil.copytree(trained.root, tmp_path / "other"))
    dataset = load_dataset("nuts", trained.root)
    tag(dataset, "001-trays/3.png", "odd")
    dataset.match({"path": "001-trays/4.png"}).tag_labels("relabel", "prediction")
    dataset.save_view("mine", dataset.limit(2))
    assert tags(load_dataset("nuts", other.root)) == {}

    card = trained.root / "models/nuts/model.json"
    card.write_text(card.read_text().replace('"id": "', '"id": "newer'))
    add(trained, "nuts", write_trays(tmp_path / "more", range(60, 63), labelled=False))
    (trained.root / "data/raw/nuts/001-trays/3.png").rename(trained.root / "data/raw/nuts/002-more/moved.png")
    expected = {"002-more/moved.png": ["odd"], "001-trays/4.png": ["relabel"]}
    dataset = load_dataset("nuts", trained.root)
    assert len(dataset) == 23 and tags(dataset) == expected and dataset.has_saved_view("mine")
    dataset.delete()
    assert tags(load_dataset("nuts", trained.root)) == expected


def test_find_similar_uses_the_studys_own_model(trained_once):
    dataset = load_dataset("grade", trained_once.root)
    sample = dataset.first()
    assert set(dataset.sort_by_similarity(sample.id, k=6).values("truth.label")) == {sample.truth.label}


def test_an_unlabelled_study_that_never_ran_can_be_browsed(workspace, tmp_path):
    save(write_trays(tmp_path / "in", range(3), labelled=False) / "a.tif", tray(9)[0])
    add(workspace, "茶", tmp_path / "in", like="tea")
    dataset = load_dataset("茶", workspace.root)
    assert len(dataset.load_saved_view("unlabelled")) == 4
    assert {file.rpartition(".")[2] for file in dataset.values("filepath")} == {"png", "jpg"}


def test_fiftyones_importers_read_our_exports(trained_once, tmp_path):
    dataset = current(trained_once, "nuts")
    area = sum(region.area for label in dataset.labels.by_path.values() for region in label.regions)
    load_dataset("nuts", trained_once.root)
    for name in ("coco", "yolo"):
        export_dataset(dataset, name, tmp_path / name)
    coco = fo.Dataset.from_dir(
        dataset_type=fo.types.COCODetectionDataset,
        data_path=tmp_path / "coco/images",
        labels_path=tmp_path / "coco/annotations.json",
        label_types="segmentations",
        label_field="truth",
    )
    assert sum(mask.sum() for mask in coco.values("truth.detections.mask", unwind=True)) == area
    yolo = fo.Dataset.from_dir(
        tmp_path / "yolo", fo.types.YOLOv5Dataset, yaml_path="data.yaml", split="train", label_type="polylines"
    )
    assert yolo.count("ground_truth.polylines") == 3 * len(dataset.labelled("train"))
