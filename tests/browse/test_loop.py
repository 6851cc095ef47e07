import shutil

import pytest

from pipeline.browse import load_dataset
from pipeline.browse.tags import keep_tags
from pipeline.commands.relabel import relabel
from pipeline.core.records import Label
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import write_exclusion
from pipeline.data.labels.formats.label_studio_json import read_results
from pipeline.data.training_set import TrainingSet
from pipeline.label_studio.pull import pull
from pipeline.label_studio.push import push
from tests.stages.test_dvc import metrics
from tests.support import add, current, repro, rows, run, save, tray, write, write_trays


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


@pytest.fixture
def nuts(trained):
    return load_dataset("nuts", trained.root)


def ask(workspace, dataset, path, *notes):
    tag(dataset, path, ["relabel", *notes])
    relabel(workspace, workspace.study("nuts"))


def reasons(remote, workspace):
    return [task["data"]["reason"] for task in remote.tasks(workspace, "nuts")]


def test_an_exclude_tag_that_was_taken_back_excludes_nothing(trained, nuts, said):
    study = trained.study("nuts")
    sample, region, kept = (nuts.match({"path": f"001-trays/{number}.png"}) for number in (1, 2, 3))
    sample.tag_samples("exclude")
    region.tag_labels("exclude", "truth")
    kept.tag_labels("Exclude", "prediction")
    keep_tags(trained, study, nuts)  # as `browse` does while the App is open
    sample.untag_samples("exclude")
    region.untag_labels("exclude")
    relabel(trained, study)
    assert list(current(trained, "nuts").split.excluded) == ["001-trays/3.png"]
    assert tags(nuts) == {"001-trays/3.png": ["excluded"]} and not nuts.count_label_tags()
    assert "001-trays/3.png" in said.text


def test_excluded_is_on_just_the_captures_that_are(trained, nuts):
    folder = trained.annotations(trained.study("nuts"))
    ask(trained, nuts, "001-trays/1.png", "exclude")
    assert tags(nuts) == {"001-trays/1.png": ["excluded"]}, "and it was not sent"
    shutil.rmtree(folder / "excluded")
    write_exclusion(folder, nuts.match({"path": "001-trays/2.png"}).first().capture, "001-trays/2.png", "a colleague's")
    assert tags(load_dataset("nuts", trained.root)) == {"001-trays/2.png": ["excluded"]}


def test_each_note_reaches_the_annotator_once(remote, trained, nuts, said):
    path = nuts.match({"split": "test"}).first().path
    ask(trained, nuts, path, "left nut")
    nuts.match({"path": path}).tag_labels("right nut", "truth")
    ask(trained, nuts, path)
    assert reasons(remote, trained) == ["Please check this label: left nut; right nut."] and path in said.text

    remote.submit(remote.tasks(trained, "nuts")[0], Label((128, 96)))
    ask(trained, nuts, path, "middle nut")
    assert len(reasons(remote, trained)) == 1, "a new task would show the old label, and outrank the answer"
    assert "relabel" in tags(nuts)[path] and "sent" not in tags(nuts)[path]
    pull(trained, trained.study("nuts"))
    relabel(trained, trained.study("nuts"))
    assert reasons(remote, trained)[1:] == ["Please check this label: middle nut."]
    assert "relabel" not in tags(nuts)[path] and "sent" in tags(nuts)[path]


def test_a_second_look_at_val_does_not_say_what_the_model_saw(remote, trained, nuts):
    nuts.set_values("issue", ["the model sees it otherwise"] * len(nuts))
    val, train = (nuts.match({"split": side}).first().path for side in ("val", "train"))
    ask(trained, nuts, val, "odd")
    ask(trained, nuts, train, "odd")
    plain = "Please check this label: odd."
    assert reasons(remote, trained) == [plain, "Please check this label: odd; the model sees it otherwise."]
    write(trained.root / "data/raw/nuts/001-trays/captures.csv", f"path,split\n{train.partition('/')[2]},val\n")
    push(trained, trained.study("nuts"))
    assert reasons(remote, trained) == [plain, plain]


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
