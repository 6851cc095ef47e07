from pipeline.core.workspace import Workspace
from pipeline.data.captures.catalog import Catalog
from pipeline.data.dataset import current_labels
from pipeline.support.progress import log


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    catalog = Catalog.load(workspace.build(study) / "captures.json")
    labels = current_labels(workspace, study, catalog)
    labels.save(workspace.build(study) / "labels.json")
    log.info(f"{name}: {len(labels.by_path):,} of {len(catalog.captures):,} captures are labelled.")
