from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_names
from pipeline.data.captures.catalog import batches_in, read_catalog
from pipeline.support.names import counted
from pipeline.support.progress import log


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    catalog = read_catalog(
        batches_in(workspace.source(study)), workspace.cache, read_names(workspace.annotations(study))
    )
    catalog.save(workspace.build(study) / "captures.json")
    log.info(
        f"{name}: {counted(len(catalog.captures), 'capture')}, {counted(len(catalog.copies), 'set')} of near copies."
    )
    for path, reason in catalog.unreadable.items():
        log.info(f"Set aside {path}: {reason}.")
