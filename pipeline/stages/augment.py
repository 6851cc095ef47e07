from pipeline.core.workspace import Workspace
from pipeline.data.augmentation import write_training_set
from pipeline.data.dataset import Dataset
from pipeline.stages.readiness import reason_kept_in
from pipeline.support.progress import log


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    dataset, folder = Dataset.built(workspace, study), workspace.build(study) / "augmented"
    with reason_kept_in(folder):
        dataset.check_trainable()
        written = write_training_set(dataset, folder, workspace.cache / "augmented" / name)
        log.info(f"{name}: {len(written.side('train')):,} training images, {written.size} pixels on the long side.")
