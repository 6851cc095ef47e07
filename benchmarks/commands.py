"""The other commands, each on a study of 100 captures and on one of 10,000."""

import os
import shutil
from pathlib import Path

from benchmarks.common import arguments, cost, head, row, run, started
from benchmarks.growth import FRAMES, grow
from benchmarks.overhead import floor
from benchmarks.scenes import write_batch
from pipeline.core.workspace import Workspace
from pipeline.support.services import claim_port

COUNTS = (100, 10_000)
WHO = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")


def seconds_of(work: Path, count: int) -> dict[str, float]:
    workspace = Workspace(work / f"areca-{count}")
    if not (workspace.root / "reports").exists() or (workspace.root / "data/raw/s/002-more").exists():
        grow(work, "areca", count)  # unless `growth` has just left it
    photos, out = work / f"areca-{count}-photos", workspace.private / "out"
    more = write_batch(work / "more", "areca", range(20_000, 20_100), FRAMES["areca"], labelled=False)
    os.environ["FIFTYONE_DATABASE_DIR"] = str(workspace.private / "database")
    run(workspace, "git", "add", "-A")
    run(workspace, "git", *WHO, "commit", "--allow-empty", "-m", "Train")

    def packhouse(*words: object, until: str | None = None) -> float:
        shutil.rmtree(out, ignore_errors=True)
        return cost(workspace, "packhouse", *words, until=until).seconds

    seconds = {
        "`dvc repro`, with nothing to do": run(workspace, "dvc", "repro"),
        "DVC's own floor for that": floor(workspace, runs=1),
        "`status`": packhouse("status"),
        "`browse`, with nothing changed": packhouse("browse", "s", "--no-browser", until="FiftyOne is at"),
        "`relabel`, with nothing tagged": packhouse("relabel", "s"),
        "`diff`": packhouse("diff", "s"),
        **{
            f"`export`, {own}": packhouse("export", "s", "--format", own, "--out", out)
            for own in ("masks", "coco", "yolo")
        },
        "`watch` on that many photos, to its first answer": packhouse("watch", "s", photos, "--out", out, until='"ms"'),
        "`add` of 100 more": packhouse("add", "s", more),
        "`status` after that": packhouse("status"),
    }
    with started(workspace, "packhouse", "label", "serve", "--port", claim_port(), until="Ctrl+C"):
        seconds["`label push` of those"] = packhouse("label", "push", "s")
        seconds["`label pull`, with nothing answered"] = packhouse("label", "pull", "s")
    print(f"({count}: {seconds})", flush=True)
    return seconds


if __name__ == "__main__":
    work = arguments(__doc__).work
    small, large = (seconds_of(work, count) for count in COUNTS)
    head("command", *(f"{count:,} captures, s" for count in COUNTS))
    for what in small:
        row(what, f"{small[what]:.1f}", f"{large[what]:.1f}")
