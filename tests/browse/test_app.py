"""The real FiftyOne App, in a real browser, on planted predictions."""

import io
import re
import signal
from dataclasses import replace
from urllib.parse import unquote

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image

from pipeline.browse import load_dataset
from pipeline.browse.raw_documents import collection
from pipeline.commands.init import create_workspace
from pipeline.core import geometry
from pipeline.core.records import Label, Prediction
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.evaluation.predictions import save_predictions
from pipeline.support.services import claim_port
from tests.data.labels.test_boxes import voc
from tests.support import add, box, noise, run, run_stages, save, serving, write

SIZE = (160, 120)
APART = (box("nut", 10, 30, 40, 50), box("nut", 100, 30, 40, 50))
TOUCHING = (box("nut", 40, 30, 40, 50), box("nut", 80, 30, 40, 50))
GRADES = {  # name: label, prediction
    "right": ("normal", "normal"),
    "stem": ("stem", "defect"),
    "passed": ("defect", "normal"),
    "caught": ("defect", "defect"),
}


def grey(seed):
    """Grey, so that any colour on screen is an overlay."""
    pixels = np.repeat(noise(seed, SIZE)[..., :1], 3, axis=2) // 2 + 40
    pixels[10:20, 10:20] = 230
    return pixels


def plant(workspace, name, model, predict):
    run_stages(workspace, name, "ingest", "labels", "split")
    dataset = add(workspace, name, workspace.root.parent / name)
    rng = np.random.default_rng(0)
    predictions = {
        c.id: replace(predict(c.path.split("/")[-1][:-4]), embedding=rng.random(8)) for c in dataset.catalog.captures
    }
    save_predictions(workspace.build(dataset.study) / "predictions.json", predictions)
    write(workspace.model(dataset.study) / "network.onnx", b"")
    write(workspace.model(dataset.study) / "model.json", (model / "model.json").read_bytes())
    run_stages(workspace, name, "evaluate")


@pytest.fixture(scope="module")
def planted(tmp_path_factory, trained_once):
    folder = tmp_path_factory.mktemp("planted")
    workspace = create_workspace(folder / "work")
    truths = {"apart": APART, "touching": TOUCHING, "merged": TOUCHING, "wrong": APART, "copy": APART, "dark": APART}
    for seed, name in enumerate(truths):
        save(folder / "nuts" / f"{name}.png", {"copy": grey(0)[::-1], "dark": grey(seed) // 8}.get(name, grey(seed)))
    tasks = [
        {"data": {"image": f"{n}.png"}, "annotations": [{"result": write_results(Label(SIZE, r))}]}
        for n, r in truths.items()
    ]
    write(folder / "nuts/export.json", tasks)
    write(folder / "nuts/captures.csv", "path,light\napart.png,back-lit\nwrong.png,back-lit\nmerged.png,逆光的\n")
    add(workspace, "nuts", folder / "nuts", like="areca")
    found = truths | {"merged": (geometry.union("nut", TOUCHING),), "wrong": (box("nut", 55, 85, 40, 30),)}
    plant(
        workspace,
        "nuts",
        trained_once.root / "models/nuts",
        lambda name: Prediction(Label(SIZE, found[name]), 0.0, None),
    )

    for seed, (name, (label, _)) in enumerate(GRADES.items()):
        save(folder / "grade" / label / f"{name}.png", grey(10 + seed))
    add(workspace, "grade", folder / "grade", like="jujube")

    def verdict(name):
        choice, heat = GRADES[name][1], np.pad(np.full((4, 4), 200, np.uint8), 2)
        shares = {option: 0.9 if option == choice else 0.05 for option in ("defect", "normal", "stem")}
        return Prediction(
            Label(SIZE, choice=choice), 0.1, None, shares, heat, "reject" if choice == "defect" else "pass"
        )

    plant(workspace, "grade", trained_once.root / "models/grade", verdict)

    stem = box("stem", 30, 20, 100, 80)
    for seed, name in enumerate(("right", "alarm", "unseen")):
        save(folder / "spots" / f"{name}.png", grey(20 + seed))
        write(folder / "spots" / f"{name}.xml", voc((30, 20, 130, 100), size=SIZE, name="stem"))
    add(workspace, "spots", folder / "spots", classes=["stem", "rot"], reject=["rot"], harmless=["stem"])
    called = {
        "right": (stem,),
        "alarm": (replace(stem, name="rot", score=0.9, risk=0.9, decision="reject"),),
        "unseen": (),
    }
    plant(
        workspace, "spots", trained_once.root / "models/nuts", lambda n: Prediction(Label(SIZE, called[n]), 0.0, None)
    )
    return workspace


def names(view):
    return [path.split("/")[-1][:-4] for path in view.values("path")]


def check_view(page, address, expected):
    """The grid holds just the expected photos, and each has colour drawn on it."""
    loaded = set()
    page.on(
        "request",
        lambda request: loaded.update(
            re.findall(r"(\w+)\.png", unquote(request.url)) if "/media" in request.url else ()
        ),
    )
    page.goto(address)
    tiles = page.locator("[data-cy=fo-grid] [data-cy=looker]")
    tiles.nth(len(expected) - 1).wait_for(timeout=60_000)
    for tile in tiles.all():
        for _ in range(40):
            pixels = np.asarray(Image.open(io.BytesIO(tile.screenshot())).convert("RGB")).astype(int)
            if (np.ptp(pixels, axis=2) > 40).mean() > 0.1:
                break
            page.wait_for_timeout(250)
        else:
            pytest.fail(f"no overlay is drawn in {address}")
    assert tiles.count() == len(expected) and loaded == set(expected)


@pytest.mark.parametrize(
    ("study", "views"),
    [
        (
            "nuts",
            {
                "touching nuts": ["merged", "touching"],
                "back-lit": ["wrong", "apart"],
                "merged": ["merged"],
                "likely label errors": ["wrong", "merged"],
                "near copies": ["apart", "copy"],
                "poor captures": ["dark"],
                "worst captures": ["wrong", "merged", "apart", "copy", "dark", "touching"],
            },
        ),
        ("grade", {"stem called defect": ["stem"], "defect passed": ["passed"]}),
    ],
)
def test_each_named_view_shows_its_samples_with_their_overlays(planted, page, study, views):
    dataset, first = load_dataset(study, planted.root), next(iter(views))
    arguments = ("browse", study, "--view", first.upper(), "--no-browser", "--port", claim_port())
    with serving(planted, "FiftyOne is at", *arguments) as output:
        address = output.split()[-1]
        assert address.startswith("http://127.0.0.1:") and address.endswith(first.replace(" ", "-"))
        for view, expected in views.items():
            shown = names(dataset.load_saved_view(view))
            assert sorted(shown) == sorted(expected) and (view == "near copies" or shown[0] == expected[0])
        for view, expected in list(views.items())[:2]:  # a tab takes seconds
            tab = page.context.new_page()
            check_view(tab, f"{address.partition('?')[0]}?view={view.replace(' ', '-')}", expected)
            tab.close()


def test_samples_carry_areas_outcomes_and_heat(planted):
    sample = load_dataset("nuts", planted.root).load_saved_view("merged").first()
    assert [(d.area_px, d.touches, d.outcome) for d in sample.truth.detections] == [(2000, True, "merged")] * 2
    assert sample.prediction.detections[0].mask.shape == (50, 80) and sample.split in ("train", "val", "test")
    assert load_dataset("grade", planted.root).first().heat.map.max() == 200


def test_boxes_have_a_view_for_each_slip_and_no_masks(planted):
    dataset = load_dataset("spots", planted.root)
    shown = {
        view: names(dataset.load_saved_view(view)) for view in ("missed", "false", "confused", "stem called a defect")
    }
    assert shown == {"missed": ["unseen"], "false": [], "confused": ["alarm"], "stem called a defect": ["alarm"]}
    (found,) = dataset.load_saved_view("confused").first().prediction.detections
    assert (found.mask, found.decision, found.bounding_box) == (
        None,
        "reject",
        pytest.approx([3 / 16, 1 / 6, 5 / 8, 2 / 3]),
    )


def test_a_chinese_view_can_be_named_and_an_unknown_one_lists_the_rest(planted):
    assert "逆光的" in run(planted.root, "packhouse", "browse", "nuts", "--view", "nothing", "--no-browser", ok=False)


def test_one_ctrl_c_ends_the_app_while_a_tab_is_open(planted, page):
    arguments = ("browse", "grade", "--no-browser", "--port", claim_port())
    with serving(planted, "FiftyOne is at", *arguments, stop=signal.SIGINT) as output:
        page.goto(output.split()[-1])
        page.locator("[data-cy=fo-grid] [data-cy=looker]").first.wait_for(timeout=60_000)


@pytest.mark.parametrize("study", ["nuts", "grade"])
def test_the_documents_that_we_write_are_those_that_fiftyone_would(planted, study):
    def outline(value):
        if isinstance(value, dict):
            return {key: outline(own) for key, own in value.items() if own not in (None, {})}
        return list(map(outline, value)) if isinstance(value, list) else isinstance(value, bytes) or type(value)

    ours, theirs = load_dataset(study, planted.root), fo.Dataset()
    theirs.add_sample(ours.first().copy())
    assert outline(collection(ours).find_one()) == outline(collection(theirs).find_one())
