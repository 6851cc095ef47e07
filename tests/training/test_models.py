from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

from pipeline.calibration.packaging import package
from pipeline.core.study import TrainParams
from pipeline.data.labels.objects import paint_classes
from pipeline.inference import frames
from pipeline.inference.card import NETWORK
from pipeline.inference.classical import METHODS
from pipeline.inference.predictor import Predictor
from pipeline.support.errors import UserError
from pipeline.tasks.classification import training as classification
from pipeline.tasks.semantic import training as segmentation
from pipeline.training import run
from pipeline.training.models import MODELS, model_for
from pipeline.training.networks import saliency, vgg16_unet, x_resnext
from pipeline.training.networks.parts import Spec
from tests.support import study, tray

NUTS, GRADES = study(), study("classification", ["good", "坏"])
ARECA, JUJUBE = study(classes=["shell", "cavity"]), study("classification", ["normal", "stem", "defect"])
CONTRACT = [
    *(
        (name, "instances" if masks else "classification", {})
        for name, own in MODELS.items()
        for masks in own.makes_masks
        if name == "saliency-50" or "saliency" not in name  # 18 is below, and the rest repeat the blocks of these two
    ),
    *((name, "instances", {}) for name in METHODS),
    ("saliency-18", "instances", {"grabcut": True, "recipe": "tea"}),
    ("bn-inception", "classification", {"roi": True, "recipe": "jujube"}),
    ("mobilenetv3_small_050", "instances", {}),
    ("test_vit", "classification", {}),
]


@pytest.mark.parametrize(("name", "task", "switches"), CONTRACT)
def test_every_model_fits_packages_and_predicts_as_it_does_in_torch(
    tiny_datasets, tiny_sets, tmp_path, monkeypatch, name, task, switches
):
    monkeypatch.setattr(segmentation, "BATCH", 1)
    monkeypatch.setattr(segmentation, "CROP", 64)
    monkeypatch.setattr(classification, "BATCH", 2)
    networks, export, recipe_for = [], run.export, run.recipe_for
    monkeypatch.setattr(run, "export", lambda network, *rest: networks.append(network) or export(network, *rest))
    monkeypatch.setattr(run, "recipe_for", lambda *given: setattr(own := recipe_for(*given), "steps", 1) or own)
    data, params = tiny_sets[task], TrainParams(model=name, pretrained=None if name in METHODS else False, **switches)
    run.train(data, params, tmp_path, tmp_path, lambda *_: None)
    own = (NUTS if task == "instances" else GRADES).model_copy(update={"train": params})
    monkeypatch.setattr("pipeline.calibration.packaging.has_bf16", lambda: False)
    card = package(replace(tiny_datasets[task], study=own), tmp_path, data, tmp_path / "model", most_frames=2)
    image, truth = tray(99)
    predictor = Predictor(tmp_path / "model")
    found = predictor.predict(image, channels="rgb")
    assert found.label.size == truth.size and predictor.describe(found) and card.processing.model == name
    assert (card.processing.roi, card.processing.grabcut) == (params.roi, params.grabcut)
    if name in METHODS:
        true, called = (paint_classes(label, NUTS) > 0 for label in (truth, found.label))
        assert name == "otsu" or 2 * (true & called).sum() / (true.sum() + called.sum()) > 0.8  # the nuts are not green
    else:
        frame = np.ascontiguousarray(image[:, :64] if task == "instances" else image[:64, :64])
        with torch.no_grad():
            expected = networks[0](torch.tensor(frame[None]))[0][0].numpy()
        assert np.allclose(predictor._engine(frame)["logits"], expected, atol=2e-3 * np.abs(expected).max())
        (tmp_path / NETWORK).unlink(), (tmp_path / "model" / NETWORK).unlink()  # some are half a gigabyte


def shapes(name, schema, side, layers):
    """(channels, side) of each layer's output, and of the logits."""
    seen = []
    with torch.device("meta"):
        network = MODELS[name].build(Spec(schema, side, pretrained=False)).eval()
        for layer in layers(network):
            layer.register_forward_hook(lambda _, __, out: seen.extend(out if isinstance(out, list) else [out]))
        logits = network(torch.zeros(1, side, side, 3))[0]
    return [tuple(out.shape[1:3]) for out in (*seen, logits)]


def test_vgg16_unet_has_the_areca_papers_shapes():
    assert shapes("vgg16-unet", ARECA, 512, lambda net: [net.encoder, *net.mix]) == [
        *[(64, 512), (128, 256), (256, 128), (512, 64), (512, 32)],
        *[(512, 64), (256, 128), (128, 256), (64, 512), (3, 512)],
    ]


def test_the_unet_has_its_published_shapes_and_size():
    assert shapes("unet", NUTS, 256, lambda net: [net.encoder, *net.mix]) == [
        *[(64, 256), (128, 128), (256, 64), (512, 32), (1024, 16)],
        *[(512, 32), (256, 64), (128, 128), (64, 256), (2, 256)],
    ]


def test_x_resnext_has_the_jujube_papers_stem_and_head():
    assert shapes("x-resnext-50", JUJUBE, 224, lambda net: [*net.stem[1:], *net.encoder, *net.pool]) == [
        *[(32, 112), (32, 112), (64, 112), (64, 56), (256, 56), (512, 28), (1024, 14), (2048, 7)],
        *[(256, 3), (256, 1), (3,)],
    ]


def test_the_saliency_network_has_the_tea_papers_stages():
    assert shapes("saliency-50", NUTS, 224, lambda net: [net.stem, *net.encoder, *net.added, *net.decoder]) == [
        *[(64, 224), (256, 224), (512, 112), (1024, 56), (2048, 28), (2048, 14), (2048, 7)],
        *[(512, 7), (512, 14), (512, 28), (256, 56), (128, 112), (64, 224), (2, 224)],
    ]


@pytest.mark.parametrize("depth", [34, 101, 152])
def test_the_deeper_saliency_networks_answer_at_full_size(depth):
    assert shapes(f"saliency-{depth}", NUTS, 64, lambda net: []) == [(2, 64)]


def test_bn_inception_has_its_published_shapes():
    assert shapes("bn-inception", JUJUBE, 224, lambda net: net.encoder) == [
        *[(256, 28), (320, 28), *[(576, 14)] * 5, *[(1024, 7)] * 3, (3,)]
    ]


def test_fcn_scores_at_stride_8():
    assert shapes("fcn", NUTS, 256, lambda net: [net.head, *net.skips]) == [(2, 8), (2, 16), (2, 32), (2, 32)]


@pytest.mark.parametrize(
    ("name", "millions"), [("unet", 31.0), ("vgg-19", 139.6), ("resnet-50", 23.5), ("resnext-50", 23.0)]
)
def test_baselines_have_their_published_number_of_weights(name, millions):
    with torch.device("meta"):
        network = MODELS[name].build(Spec(JUJUBE, 224, pretrained=False))
    assert round(sum(weights.numel() for weights in network.parameters()) / 1e6, 1) == millions


@pytest.mark.parametrize(
    ("name", "weights", "ours", "theirs"),
    [
        ("vgg16-unet", vgg16_unet.WEIGHTS, lambda net: net.encoder.levels, lambda net: net.features),
        ("x-resnext-50", x_resnext.WEIGHTS, lambda net: net.encoder, lambda net: list(net.children())[4:8]),
        ("saliency-18", saliency.WEIGHTS.format(18), lambda net: net.encoder, lambda net: list(net.children())[4:8]),
    ],
)
def test_transfer_learning_loads_every_weight_that_it_claims_and_none_when_off(name, weights, ours, theirs):
    published = list(torch.nn.Sequential(*theirs(timm.create_model(weights, pretrained=True))).parameters())
    for pretrained in (True, False):
        own = list(ours(MODELS[name].build(Spec(JUJUBE, 224, pretrained))).parameters())
        assert [torch.equal(a, b) for a, b in zip(own, published, strict=True)] == [pretrained] * len(published)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "vgg16unet"}, "Choose from default, vgg16-unet"),
        ({"model": "x-resnext-50"}, "no model for the task instances"),
        ({"model": "unet", "pretrained": True}, "no weights for unet"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_those_that_do(settings, words):
    with pytest.raises(UserError, match=words):
        model_for(TrainParams(**settings), NUTS)


def test_a_papers_recipe_sets_size_batch_epochs_and_optimiser(tiny_sets):
    data = tiny_sets["classification"]
    recipe = run.recipe_for(data, TrainParams(model="bn-inception", recipe="jujube"))
    (group,) = recipe.optimiser(recipe.network()).param_groups
    assert (group["lr"], group["weight_decay"], recipe.pace(1)) == (0.001, 0, 1)
    assert len(recipe.batch(np.random.default_rng(0))[0]) == 32
    assert recipe.steps == -(-100 * len(data.side("train")) // 32)
    assert study(train={"recipe": "areca"}).input_size == study(train={"model": "vgg16-unet"}).input_size == 512


@pytest.mark.parametrize(("ground", "fruit"), [(220, 40), (20, 200)])
def test_the_region_of_interest_is_the_fruit_with_its_holes_filled(ground, fruit):
    image = np.full((64, 96, 3), ground, np.uint8)
    image[20:44, 10:58] = fruit
    image[30:34, 30:34] = ground
    region = frames.region_of_interest(image)
    assert region.shape == (48, 96, 3) and region[24, 44, 0] == ground and region[10, 10, 0] == fruit


def test_the_letterbox_is_a_white_square():
    boxed = frames.padded(np.zeros((384, 512, 3), np.uint8), letterbox=True)
    assert boxed.shape == (512, 512, 3) and (boxed[384:] == 255).all() and not boxed[:384].any()
