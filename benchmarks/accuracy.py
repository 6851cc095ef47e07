"""Scores on the pinned test splits of the public sets, from `init`, `add` and `dvc repro` with no edits."""

import time

from benchmarks.common import LIKE, arguments, metrics, row, run, workspace_with

if __name__ == "__main__":
    given = arguments(__doc__, ["waxberry", "beans", "tea", "lemons"])
    row("set", "metric", "test", "95% interval", "test captures", "seconds")
    for name in given.sets:
        started = time.perf_counter()
        workspace = workspace_with(given.work / name, given.data / name, LIKE[name])
        run(workspace, "dvc", "repro")
        test = metrics(workspace)["test"]
        metric = next(metric for metric in ("object_f1", "dice", "accuracy") if metric in test)
        interval = f"{test[f'{metric}_low']:.3f} to {test[f'{metric}_high']:.3f}"
        row(name, metric, test[metric], interval, test["captures"], round(time.perf_counter() - started))
