from pathlib import Path

from pipeline.files import write_whole
from pipeline.inference.card import check_ready
from pipeline.stages.readiness import reason_kept_in
from pipeline.study import Study
from pipeline.training_set import TrainingSet
from pipeline.workspace import Workspace


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    build, curves = workspace.build(study), workspace.reports(study) / "training"
    write_whole(curves / "train_loss.tsv", "step\ttrain_loss\n")  # `dvc plots` needs a file even without training
    with reason_kept_in(build / "trained"):
        check_ready(build / "augmented")
        _train(workspace, study, curves)


def _train(workspace: Workspace, study: Study, curves: Path) -> None:
    from dvclive import Live

    from pipeline.training.run import train

    def report(step: int, figures: dict[str, float]) -> None:
        live.step = step
        for figure, value in figures.items():
            live.log_metric(figure, value)
        live.make_summary()

    build, scratch = workspace.build(study), workspace.private / "training" / study.name
    # The live log lies outside the stage's outputs, where it outlasts an interrupted run, and is moved in at the end.
    live = Live(str(scratch / "live"), save_dvc_exp=False, dvcyaml=None)
    train(TrainingSet.load(build / "augmented"), study.train, build / "trained", scratch, report)
    for file in (Path(live.plots_dir) / "metrics").glob("*.tsv"):
        file.replace(curves / file.name)
