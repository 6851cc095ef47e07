from pipeline.core.workspace import Workspace
from pipeline.data.training_set import TrainingSet
from pipeline.inference.card import check_ready
from pipeline.stages.readiness import reason_kept_in
from pipeline.support.progress import log
from pipeline.training.curves import Curves


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    build, curves = workspace.build(study), Curves(workspace.reports(study) / "training")
    with reason_kept_in(build / "trained"):
        check_ready(build / "augmented")
        from pipeline.training import processes
        from pipeline.training.run import train

        log.disabled = processes.rank() > 0  # under torchrun, the first process speaks for all
        data, scratch = TrainingSet.load(build / "augmented"), workspace.private / "training" / name
        train(data, study.train, build / "trained", scratch, (lambda *_: None) if log.disabled else curves.report)
