from collections import Counter
from dataclasses import replace

import pytest
from PIL import Image

from pipeline.core.paper_settings import PAPERS
from pipeline.papers import trials
from pipeline.papers.compare import Budget, compare, line_up
from pipeline.papers.entries import Entry
from pipeline.papers.folds import folds_of
from pipeline.papers.result_tables import markdown
from pipeline.support.errors import UserError
from pipeline.training.models import MODELS
from tests.support import add, current, edit_params, rows, study, write, write_classes


def test_compare_writes_its_tables_resumes_and_leaves_the_studys_model_alone(trained, monkeypatch, said):
    def no_weights(_):
        raise UserError("The weights could not be had.")

    short = {"edges": {"model": "edges"}, "FCN": {"model": "fcn"}}
    monkeypatch.setitem(PAPERS, "areca", replace(PAPERS["areca"], line_up=short))
    monkeypatch.setitem(MODELS, "fcn", replace(MODELS["fcn"], build=no_weights))
    lights = "".join(f"{seed}.png,{'<b>|dim' if seed % 2 else 'bright'}\n" for seed in range(20))
    write(trained.root / "data/raw/nuts/001-trays/captures.csv", f"path,light\n{lights}")
    edit_params(trained, "test: 0.2, val: 0.15", "test: 0.4, val: 0.15")
    model = {file: file.read_bytes() for file in (trained.root / "models/nuts").iterdir()}
    arguments = current(trained, "nuts"), Budget(0.3, seeds=2), trained.private / "compare", trained.root / "out"
    compare(*arguments)
    page = (trained.root / "out/README.md").read_text(encoding="utf-8")
    for words in ("Reduced budget", "| default † |", "mean and sd", "by light", r"\<b\>\|dim", "FCN was not run"):
        assert words in page
    assert said.text.index("4 runs to do, in about") < said.text.index("default, run 1 of 2")
    default, edges = rows(trained.root / "out/methods.csv")
    assert float(edges["difference"]) == pytest.approx(float(edges["value"]) - float(default["value"]), abs=1e-5)
    assert float(edges["value"]) > 0.9 and edges["parameters"] == "0" and int(default["parameters"]) > 1e6
    assert Image.open(trained.root / "out/strip.jpg").width == 3 * 244
    assert model == {file: file.read_bytes() for file in (trained.root / "models/nuts").iterdir()}

    monkeypatch.setattr(trials, "train", None)
    compare(*arguments)
    assert (trained.root / "out/README.md").read_text(encoding="utf-8") == page


@pytest.mark.parametrize("count", [2, 3, 5])
def test_every_group_is_tested_in_one_fold_and_never_lies_on_two_sides(workspace, tmp_path, count):
    dataset = add(
        workspace, "s", write_classes(tmp_path / "in", range(100, 160)), like="jujube", group_by=r"(\d\d)\d\."
    )
    tested = Counter()
    for fold in folds_of(dataset, count):
        pairs = {(fold.split.groups[path], side) for path, side in fold.split.sides.items()}
        assert len(pairs) == 6 and {side for _, side in pairs} == {"train", "val", "test"}
        tested.update(capture.path for capture, _ in fold.labelled("test"))
    assert len(tested) == 60 and set(tested.values()) == {1}
    with pytest.raises(UserError, match="6 labelled groups, too few for 7 folds"):
        folds_of(dataset, 7)


def test_a_papers_recipe_goes_to_its_line_up_and_not_to_our_default():
    methods = line_up(study(paper="areca", train={"recipe": "areca", "model": "resnet34"}))
    assert [(own.model, own.recipe) for own in methods.values()] == [
        ("default", "default"),
        *((model, "areca") for model in ("vgg16-unet", "unet", "resnet34")),
    ]


@pytest.mark.parametrize(
    ("last_step", "losses", "converged"),
    [(800, [9, 3, 2, 1.1, 1, 1, 1, 1], True), (800, [9, 8, 7, 6, 5, 4, 3, 2], False), (80, [1] * 8, False)],
)
def test_a_method_that_was_still_learning_is_marked(last_step, losses, converged):
    history = [{"step": last_step, "val_loss": loss} for loss in losses]
    assert Entry("", [(None, trials.Outcome({}, history, 0, 0, 0))]).has_converged == converged


def test_names_stay_text_in_markdown():
    assert markdown([{"a": "x|[y](z)\n<i>"}]) == "| a |\n|---|\n| x\\|\\[y\\](z) \\<i\\> |\n"
