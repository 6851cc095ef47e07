"""Time and memory of every stage, `predict` and `browse`, as a study grows tenfold."""

import os
import shutil
from pathlib import Path

from benchmarks.common import Cost, arguments, cost, head, row, run
from benchmarks.scenes import write_batch
from pipeline.commands.init import create_workspace
from pipeline.stages import STAGES

FRAMES = {"areca": (320, 240), "apple": (128, 96)}  # the first is augmented x4, and the second not at all
SERIES = {"areca": 1000, "apple": 5000}  # each also at ten times as many
STEPS = 200


def grow(work: Path, like: str, count: int) -> dict[str, Cost]:
    """Makes the workspace work/LIKE-COUNT, whose one study is `s`."""
    photos = write_batch(work / f"{like}-{count}-photos", like, range(count), FRAMES[like])
    shutil.rmtree(work / f"{like}-{count}", ignore_errors=True)
    workspace = create_workspace(work / f"{like}-{count}")
    costs = {"`add`": cost(workspace, "packhouse", "add", "s", photos, "--like", like)}
    workspace.params_file.write_text(workspace.params_file.read_text().replace("steps: auto", f"steps: {STEPS}"))
    run(workspace, "dvc", "repro", "check@s")
    for stage in STAGES[STAGES.index("ingest") :]:
        costs[f"`{stage}` stage"] = cost(workspace, "dvc", "repro", "--single-item", f"{stage}@s")
    costs["`predict`"] = cost(workspace, "packhouse", "predict", "s", photos, "--out", workspace.private / "answers")
    os.environ["FIFTYONE_DATABASE_DIR"] = str(workspace.private / "database")
    costs["`browse`"] = cost(workspace, "packhouse", "browse", "s", "--no-browser", until="FiftyOne is at")
    print(f"({like}, {count}: {costs})", flush=True)
    return costs


if __name__ == "__main__":
    given = arguments(__doc__, list(SERIES))
    pairs = [[grow(given.work, like, SERIES[like] * times) for times in (1, 10)] for like in given.sets]
    titles = [(f"{SERIES[like]:,}, s", f"{10 * SERIES[like]:,}, s", "growth", "peak GB") for like in given.sets]
    head("what", *(title for own in titles for title in own))
    for what in pairs[0][0]:
        figures = [(a[what].seconds, b[what].seconds, b[what].seconds / a[what].seconds, b[what].gb) for a, b in pairs]
        row(what, *(f"{figure:.1f}" for own in figures for figure in own))
