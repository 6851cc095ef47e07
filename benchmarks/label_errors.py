"""How high planted wrong labels come in label_issues.csv."""

import shutil
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, row, run, workspace_with
from pipeline.core.workspace import Workspace
from pipeline.support.tables import read_table, write_table


def report(name: str, workspace: Workspace, wrong: set[str], rows: int) -> None:
    run(workspace, "dvc", "repro")
    listed = [cells["path"] for _, cells in read_table(workspace.root / "reports/s/label_issues.csv", "path")]
    row(name, len(wrong), rows, len(wrong & set(listed[:rows])))


def waxberry(data: Path, work: Path) -> None:
    """Sixty photos that were published with another photo's mask."""
    workspace = workspace_with(work / "waxberry", data / "waxberry", "apple")
    batch = shutil.copytree(data / "waxberry-mislabelled", work / "wrong")
    batch.chmod(0o700)
    photos = [f"images/{file.name}" for file in (batch / "images").iterdir()]
    write_table(batch / "captures.csv", ["path", "split"], [{"path": path, "split": "train"} for path in photos])
    run(workspace, "packhouse", "add", "s", batch)
    report("waxberry, with waxberry-mislabelled", workspace, {f"002-wrong/{path}" for path in photos}, 70)


def lemons(data: Path, work: Path) -> None:
    """A twentieth of the training labels, flipped."""
    batch = shutil.copytree(data / "lemons", work / "flipped")
    batch.chmod(0o700)
    rows = [{**cells, "label": cells["path"].split("/")[0]} for _, cells in read_table(batch / "captures.csv", "path")]
    training = [cells for cells in rows if cells["split"] == "train"]
    flipped = [training[i] for i in np.random.default_rng(0).choice(len(training), len(training) // 20, replace=False)]
    for cells in flipped:
        cells["label"] = {"defect": "normal", "normal": "defect"}[cells["label"]]
    write_table(batch / "captures.csv", ["path", "split", "label"], rows)
    wrong = {f"001-flipped/{cells['path']}" for cells in flipped}
    report("lemons, with 5% flipped", workspace_with(work / "lemons", batch, "jujube"), wrong, 2 * len(wrong))


if __name__ == "__main__":
    given = arguments(__doc__, ["waxberry", "lemons"])
    row("set", "wrong labels", "rows read", "found")
    for name in given.sets:
        {"waxberry": waxberry, "lemons": lemons}[name](given.data, given.work)
