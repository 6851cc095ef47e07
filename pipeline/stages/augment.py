from pipeline.augment import write_training_set
from pipeline.dataset import Dataset
from pipeline.progress import log
from pipeline.stages.readiness import reason_kept_in
from pipeline.workspace import Workspace


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    dataset, folder = Dataset.built(workspace, study), workspace.build(study) / "augmented"
    with reason_kept_in(folder):
        dataset.check_trainable()
        written = write_training_set(dataset, folder, workspace.cache / "augmented" / name)
        log.info(f"{name}: {len(written.side('train')):,} training images, {written.size} pixels on the long side.")
