from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pipeline.core.records import Answer, Label
from pipeline.core.study import TrainParams
from pipeline.data import augmentation
from pipeline.data.annotations import Pulled, write_pulled
from pipeline.data.augmentation import write_training_set
from pipeline.data.training_set import TrainingSet
from pipeline.tasks.registry import TASKS
from pipeline.tasks.semantic.label_rules import working_size
from pipeline.training import crops, hardware, loop
from pipeline.training.networks.encoder import Encoder
from pipeline.training.run import fresh_network, recipe_for
from tests.support import add, box, current, edit_params, run, set_steps, study, tray, write_trays

CPU = torch.device("cpu")


def recipe_of(workspace, name, steps=1):
    data = TrainingSet.load(workspace.root / "build" / name / "augmented")
    torch.manual_seed(0)
    return recipe_for(data, TrainParams(steps=steps))


@pytest.mark.parametrize(("copies", "count"), [("none", 1), ("x3", 3), ("x4", 4), ("x8", 8)])
def test_only_training_captures_are_augmented_and_masks_turn_with_them(workspace, tmp_path, copies, count):
    add(workspace, "s", write_trays(tmp_path / "in", range(10)))
    edit_params(workspace, "copies: x4", f"copies: {copies}")
    dataset = current(workspace, "s")
    data = write_training_set(dataset, tmp_path / "out", tmp_path)
    assert len({data.ids(example, "masks").tobytes() for example in data.side("train")}) == count * len(
        dataset.labelled("train")
    )
    assert len(data.side("val")) == len(dataset.labelled("val"))
    assert not {example.capture for example in data.examples} & {capture.id for capture, _ in dataset.labelled("test")}
    for example in data.examples:
        is_red = data.image(example)[..., 1] < 100
        assert (is_red != (data.ids(example, "masks") > 0)).mean() < 0.003
        assert ((data.ids(example, "instances") > 0) == (data.ids(example, "masks") > 0)).all()


def test_the_exported_network_names_no_path_of_this_machine(trained_once):
    assert b"site-packages" not in (trained_once.root / "models/nuts/network.onnx").read_bytes()


def test_an_interrupted_run_resumes_to_the_very_same_weights(trained_once, tmp_path, monkeypatch):
    def fitted(report):
        recipe = recipe_of(trained_once, "nuts", 8)
        network = recipe.network()
        history = loop.fit(network, recipe, CPU, tmp_path / "checkpoint.pt", report)
        return history, network.state_dict()

    def interrupt(step, _):
        if step == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "LEAST_STEPS_A_CHECK", 1)
    history, weights = fitted(lambda *_: None)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(KeyboardInterrupt):
        fitted(interrupt)
    assert torch.load(tmp_path / "checkpoint.pt", weights_only=True)["step"] == 4
    resumed_history, resumed = fitted(lambda *_: None)
    assert resumed_history == history and all(torch.equal(weights[name], resumed[name]) for name in weights)


def test_the_checkpoint_that_is_kept_is_the_best_on_val(trained_once, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "LEAST_STEPS_A_CHECK", 1)
    recipe, losses, seen = recipe_of(trained_once, "nuts", 3), iter([3.0, 1.0, 2.0]), []
    network = recipe.network()
    recipe.validate = lambda *_: seen.append(network.head.bias.clone()) or {"loss": next(losses)}
    loop.fit(network, recipe, CPU, tmp_path / "checkpoint.pt", lambda *_: None)
    assert torch.equal(network.head.bias, seen[1]) and not torch.equal(seen[1], seen[2])


def test_a_class_that_is_absent_from_a_batch_costs_only_its_cross_entropy(trained_once):
    recipe = recipe_of(trained_once, "nuts")
    logits = torch.tensor([8.0, 0, -8]).view(1, 3, 1, 1).expand(1, 3, 128, 128)
    assert recipe.loss(logits, torch.zeros(1, 128, 128, 2, dtype=torch.uint8)) < 0.001


def test_freezing_changes_no_feature():
    encoder, images = Encoder("resnet18.tv_in1k", deepest_stride=16).eval(), torch.tensor(tray(0)[0][None])
    before = encoder(images)[-1]
    encoder.freeze("conv1", "bn1", "layer1")
    assert torch.allclose(encoder(images)[-1], before, atol=1e-4)


def test_weights_that_cannot_be_had_are_a_clear_error(trained, tmp_path):
    set_steps(trained, "nuts", 2)
    nowhere = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty"), "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert "could not be had" in run(trained.root, "packhouse", "stage", "train", "nuts", ok=False, **nowhere)


def test_only_what_changed_is_augmented_or_read_again(workspace, tmp_path, monkeypatch):
    first = add(workspace, "s", write_trays(tmp_path / "in", range(10)))
    write_training_set(first, tmp_path / "first", tmp_path / "cache")
    made, bundle = [], augmentation._bundle
    monkeypatch.setattr(augmentation, "_bundle", lambda *given: made.append(given[-1][0]) or bundle(*given))
    monkeypatch.setattr("pipeline.data.labels.imported.read_batch", None)
    capture, label = first.labelled("train")[0]
    write_pulled(workspace.annotations(first.study), capture.id, Pulled("", [Answer(Label(label.size))]))
    warm = write_training_set(current(workspace, "s"), tmp_path / "warm", tmp_path / "cache")
    assert made == [capture]
    cold = write_training_set(current(workspace, "s"), tmp_path / "cold", tmp_path / "no cache")
    assert warm.examples == cold.examples
    assert all((warm.ids(example, "masks") == cold.ids(example, "masks")).all() for example in warm.examples)


def test_the_working_size_keeps_the_smallest_objects_of_a_large_frame():
    regions = [box("nut", 400 * n, 0, 300, 300) for n in range(9)] + [box("nut", 0, 2000, 24, 24)]
    assert working_size([Label((4032, 3024), tuple(regions[:9]))] * 5, study()) == 448
    assert working_size([Label((4032, 3024), tuple(regions))] * 5, study()) == 2048


def test_small_gradients_survive_the_fp16_of_older_gpus(monkeypatch):
    monkeypatch.setattr(hardware, "precision", lambda _: torch.float16)
    network = torch.nn.Linear(1, 1)
    recipe = SimpleNamespace(training_loss=lambda outputs, _: 1e-9 * outputs.float().sum())
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    loop.take_step(network, recipe, optimiser, hardware.loss_scaler(CPU), torch.ones(1, 1), None)
    assert float(network.weight.grad) == pytest.approx(1e-9, rel=0.01, abs=0)


@pytest.mark.parametrize(
    ("task", "version", "losses"), [("instances", 1, [1.365, 0.957]), ("classification", 2, [0.499, 0.397])]
)
def test_a_change_to_what_is_learnt_comes_with_a_new_recipe_version(tiny_sets, monkeypatch, task, version, losses):
    """If this fails, put the new losses here and, unless only the random draws changed, raise the version."""
    monkeypatch.setattr(hardware, "precision", lambda _: torch.float32)
    recipe = recipe_for(tiny_sets[task], TrainParams(steps=2))
    network = fresh_network(recipe, CPU)
    recipe.prepare(network, CPU)
    last = loop.fit(network, recipe, CPU, tiny_sets[task].folder / "none.pt", lambda *_: None)[-1]
    assert [last["train_loss"], last["val_loss"]] == pytest.approx(losses, rel=0.01)
    assert TASKS[task].recipe_versions["train"] == version


def test_val_has_no_say_in_a_classifiers_weights(trained_once, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "LEAST_STEPS_A_CHECK", 1)
    monkeypatch.setattr(loop, "STEPS_TO_SETTLE", 0)
    recipe, losses, seen = recipe_of(trained_once, "grade", 2), iter([1.0, 2.0]), []
    network = recipe.network()
    recipe.validate = lambda *_: seen.append(network.head.bias.clone()) or {"loss": next(losses)}
    loop.fit(network, recipe, CPU, tmp_path / "checkpoint.pt", lambda *_: None)
    assert torch.equal(network.head.bias, seen[1]) and not torch.equal(*seen)


def test_crops_are_lit_as_often_weaker_as_stronger():
    """Two per cent too much contrast costs `tea` 0.02 of its Dice."""
    rng, greys = np.random.default_rng(0), np.array([[[40] * 3, [160] * 3]], np.uint8)
    lit = [crops.apply(crops.lighting(1.28, 1.06), rng, image=greys)["image"] for _ in range(3000)]
    assert np.median(lit, axis=0) == pytest.approx(greys, rel=0.03) and np.std(lit, axis=0).min() > 5
