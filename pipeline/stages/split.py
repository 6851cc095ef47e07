from collections import Counter

from pipeline.core.workspace import Workspace
from pipeline.data.captures.catalog import Catalog
from pipeline.data.dataset import current_split
from pipeline.data.splits import SPLITS, check_params_apply
from pipeline.support.progress import log
from pipeline.support.tables import write_table


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    build = workspace.build(study)
    catalog = Catalog.load(build / "captures.json")
    check_params_apply(catalog, study)
    split = current_split(workspace, study, catalog)
    split.save(build / "split.json")
    rows = [{"path": path, "group": split.groups[path], "split": side} for path, side in sorted(split.sides.items())]
    write_table(build / "split.csv", ["path", "group", "split"], rows)
    aside = catalog.unreadable | split.leaking | dict.fromkeys(split.excluded, "excluded by a person")
    write_table(
        build / "set_aside.csv", ["path", "reason"], [{"path": p, "reason": r} for p, r in sorted(aside.items())]
    )
    counts = Counter(split.sides.values())
    log.info(f"{name}: " + ", ".join(f"{counts[side]:,} {side}" for side in SPLITS) + f", {len(aside):,} set aside.")
