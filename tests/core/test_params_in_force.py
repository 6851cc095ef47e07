"""A setting either changes the result or is refused by name."""

import json
import shutil
from dataclasses import replace

import pytest
import torch

from pipeline.calibration.packaging import package
from pipeline.commands.init import create_workspace
from pipeline.core.study import Study, parse_study
from pipeline.data.augmentation import write_training_set
from pipeline.data.training_set import TrainingSet
from pipeline.inference.predictor import Predictor
from pipeline.line.folder import predict_folder
from pipeline.papers.compare import line_up
from pipeline.support.errors import UserError
from pipeline.support.files import digest
from pipeline.tasks.registry import task_of
from pipeline.training.hardware import choose_device
from pipeline.training.loop import Batches
from pipeline.training.run import fresh_network, recipe_for
from tests.support import add, current, edit_params, noise, rows, run, run_stages, save, tray, write, write_trays
from tests.test_docs import keys

DOSE = {"ml_per_mm2": 0.004, "base_ml": 0.1, "min_ml": 0.1, "max_ml": 5}
BASES = {
    "nuts": {"source": "data/raw/nuts", "task": "instances", "classes": ["nut"]},
    "grade": {"source": "data/raw/grade", "task": "classification", "classes": ["good", "坏"]},
}
BASES["nuts"]["line"], BASES["grade"]["line"] = {"mm_per_px": 0.5, "dose": DOSE}, {"reject": ["坏"]}
CHANGES = {
    "source": "elsewhere",
    "paper": "tea",
    "task": "semantic",
    "classes": ["stone", "坏"],
    "parts": {"pip": "nut"},
    "split.test": 0.45,
    "split.val": 0.45,
    "split.stratify": ["light"],
    "split.group_by": "^(.)",
    "split.seed": 7,
    "augment.copies": "x3",
    "augment.size": 96,
    "train.model": "test_resnet",
    "train.steps": 2000,
    "train.seed": 7,
    "train.recipe": "apple",
    "train.pretrained": False,
    "train.roi": True,
    "train.grabcut": True,
    "train.device": "cuda",
    "line.reject": ["good"],
    "line.harmless": ["nut"],
    "line.max_share": {"nut": 0.1},
    "line.bands": {"small": 0, "large": 12},
    "line.band_by": "length_mm",
    "line.groups_are_items": True,
    "line.miss_rate": 0.25,
    "line.mm_per_px": 1.25,
    "line.frame": "640x480",
    "line.dose.ml_per_mm2": 0.008,
    "line.dose.base_ml": 0.25,
    "line.dose.min_ml": 2.5,
    "line.dose.max_ml": 0.25,
    "line.min_confidence": 0.9999,
}


def changed(block, key, value):
    first, _, rest = key.partition(".")
    return block | {first: changed(block.get(first, {}), rest, value) if rest else value}


def as_text(block, flow, indent="    "):
    def entry(key, value):
        if not isinstance(value, dict):
            return f"{key}: {json.dumps(value, ensure_ascii=False)}"
        if flow:
            return f"{key}: {{{', '.join(entry(*pair) for pair in value.items())}}}"
        return f"{key}:\n{as_text(value, flow, indent + '  ')}"

    return "\n".join(indent + entry(*pair) for pair in block.items())


def slips(key, value):
    """Each with the text that its error must hold."""
    leaf, text = key.rpartition(".")[2], json.dumps(value, ensure_ascii=False)
    yield from ((f"{leaf}{between}{text}", leaf) for between in (":", "：", " = ", "=", " "))
    yield from ((f"{name}: {text}", name) for name in (leaf.title(), f"{leaf}s", leaf.replace("_", "-"), leaf[:-1]))
    if type(value) in (int, float):
        spellings = (
            text.replace(".", ","),
            f"{value:,}",
            f"{value:,}".replace(",", "."),
            f"{text}%",
            f"{text} mm",
            "true",
        )
        yield from ((f"{leaf}: {own}", leaf) for own in spellings)


def test_every_param_is_tried():
    assert set(CHANGES) == set(keys(Study))


@pytest.mark.parametrize("flow", [True, False])
def test_a_slip_of_the_keyboard_gives_what_was_meant_or_an_error_that_names_the_key(tmp_path, flow):
    workspace, tried = create_workspace(tmp_path), 0
    for key, value in CHANGES.items():
        name = "grade" if key in ("train.roi", "line.reject", "line.groups_are_items", "line.miss_rate") else "nuts"
        if key in ("task", "parts", "line.harmless", "line.max_share", "line.bands", "line.band_by"):  # not alone
            continue
        block, leaf = changed(BASES[name], key, value), key.rpartition(".")[2]
        text, right = (
            f"samples: {{}}\nstudies:\n  s:\n{as_text(block, flow)}\n",
            f"{leaf}: {json.dumps(value, ensure_ascii=False)}",
        )
        assert right in text
        outdented = [text.replace(f"    {own}:", f"{indent}{own}:") for own in block for indent in ("", "  ")]
        for wrong, named in [
            *((text.replace(right, own), n) for own, n in slips(key, value)),
            *((o, "") for o in outdented[-2:]),
        ]:
            write(workspace.params_file, wrong)
            try:
                assert workspace.study("s") == parse_study("s", block), wrong
            except UserError as error:
                assert named in str(error) or "not valid YAML" in str(error) or f"s.{key.split('.')[0]}" in str(error)
                tried += 1
    assert tried > 250


@pytest.mark.parametrize(
    ("line", "named"),
    [("{mm_per_px: 1,25}", "line.mm_per_px: has a comma"), ("{min_confidence:0.5}", "min_confidence: 0.5")],
)
def test_the_commonest_slips_are_told_their_cause(workspace, line, named):
    write(
        workspace.params_file,
        f"samples: {{}}\nstudies:\n  s: {{source: x, task: semantic, classes: [a], line: {line}}}\n",
    )
    assert named in run(workspace.root, "dvc", "repro", "check@s", ok=False)


def answers(dataset, workspace, folder):
    build, photos = workspace.build(dataset.study), folder / "photos"
    card = package(dataset, build / "trained", TrainingSet.load(build / "augmented"), folder / "model", most_frames=9)
    save(photos / "a.png", tray(601)[0])
    save(photos / "b.png", noise(712, (128, 96)) // 4 + 150)
    write(photos / "captures.csv", "path,group\na.png,x\nb.png,x\n")
    predict_folder(Predictor(folder / "model"), photos, folder / "out")
    tables = [row | {"model": ""} for name in ("images", "objects") for row in rows(folder / f"out/{name}.csv")]
    return card.thresholds, task_of(card).decoder.caveat(card), tables


def learnt(dataset, workspace, _):
    recipe = recipe_for(TrainingSet.load(workspace.build(dataset.study) / "augmented"), dataset.study.train)
    weights = next(fresh_network(recipe, torch.device("cpu")).parameters()).sum().item()
    return choose_device(recipe.params.device), recipe.steps, weights, digest(Batches(recipe)[0][0].tobytes())


def drawn(dataset, _, folder):
    workspace, photos = create_workspace(folder / "work"), write_trays(folder / "in", range(30), labelled=False)
    write(photos / "captures.csv", "path,light\n" + "".join(f"{n}.png,{n % 3}\n" for n in range(30)))
    write(workspace.params_file, f"samples: {{}}\nstudies:\n  nuts:\n{as_text(dataset.study.model_dump(), True)}\n")
    return add(workspace, "nuts", photos).split.sides


def labelled(dataset, workspace, _):
    run_stages(workspace, dataset.study.name, "check")
    return current(workspace, dataset.study.name).labels, list(line_up(dataset.study))


def augmented(dataset, _, folder):
    data = write_training_set(dataset, folder / "set", folder)
    return data.size, data.examples


@pytest.mark.parametrize("name", BASES)
def test_each_param_changes_the_result_or_is_refused_by_name(trained, tmp_path, name):
    dataset, before = current(trained, name), {}

    def result(key, block, folder):
        study = parse_study(name, block)
        write(trained.params_file, f"samples: {{}}\nstudies:\n  {name}:\n{as_text(block, True)}\n")
        return probe(key)(replace(dataset, study=study), trained, tmp_path / folder)

    def probe(key):
        section = "line" if key == "train.grabcut" else key.partition(".")[0]
        return {"line": answers, "train": learnt, "split": drawn, "augment": augmented}.get(section, labelled)

    for key, value in CHANGES.items():
        if (name == "grade" and probe(key) is drawn) or (key == "train.device" and torch.cuda.is_available()):
            continue
        if probe(key) not in before:
            before[probe(key)] = result(key, BASES[name], f"before {key}")
        try:
            assert result(key, changed(BASES[name], key, value), key) != before[probe(key)], key
        except UserError as error:
            assert (key.rpartition(".")[0] if "dose" in key else key) in str(error), key


def test_a_model_does_not_answer_by_params_that_have_changed(trained, tmp_path):
    edit_params(trained, "reject: [坏]", "reject: [坏], miss_rate: 0.01")
    said = run(trained.root, "packhouse", "predict", "grade", "data/raw/grade", "--out", tmp_path / "out", ok=False)
    assert "studies.grade.line.miss_rate has changed" in said and "`dvc repro`" in said
    with pytest.raises(UserError, match="miss_rate"):
        Predictor(trained.root / "models/grade")
    assert (
        Predictor(shutil.copytree(trained.root / "models/grade", tmp_path / "copy of it")).card.line.miss_rate == 0.05
    )


def test_last_weeks_model_does_not_answer_after_git_brought_a_newer_one(trained):
    model = trained.root / "models/nuts"
    assert Predictor(model).card.study == "nuts"
    write(model / "model.json", (model / "model.json").read_text().replace('"id": "', '"id": "older'))
    with pytest.raises(UserError, match="`dvc pull`"):
        Predictor(model)


def test_a_scale_never_moves_to_another_size_of_frame(trained, tmp_path):
    dataset, build = current(trained, "nuts"), trained.root / "build/nuts"
    captures = [replace(c, size=(256, 192)) if n % 4 else c for n, c in enumerate(dataset.catalog.captures)]
    mixed = replace(dataset, catalog=replace(dataset.catalog, captures=captures))

    def scale(**line):
        study = parse_study("nuts", BASES["nuts"] | {"line": line})
        package(
            replace(mixed, study=study), build / "trained", TrainingSet.load(build / "augmented"), tmp_path / "m", 2
        )
        return Predictor(tmp_path / "m").scale

    with pytest.raises(UserError, match=r"line.frame: is missing.*256x192, 128x96"):
        scale(mm_per_px=0.5)
    assert scale(mm_per_px=0.5, frame="128x96").frame == (128, 96) and scale() is None
    command = ("packhouse", "predict", tmp_path / "m", "data", "--out", tmp_path / "out", "--mm-per-px", "0.5")
    assert "--frame" in run(trained.root, *command, ok=False)


def test_a_scale_that_names_no_frame_is_refused_before_anything_is_trained_or_removed(trained, tmp_path):
    for seed in range(6):
        save(tmp_path / "large" / f"{seed}.png", tray(300 + seed)[0].repeat(2, 0).repeat(2, 1))
        write(tmp_path / "large/labels" / f"{seed}.txt", "")
    add(trained, "nuts", tmp_path / "large")
    edit_params(trained, "steps: 70, seed: 0}", "steps: 70, seed: 0}\n    line: {mm_per_px: 0.5}")
    with pytest.raises(UserError, match="line.frame: is missing"):
        run_stages(trained, "nuts", "check")
