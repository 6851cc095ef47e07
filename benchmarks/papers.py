"""`packhouse compare` on each paper's stand-in, at the budgets that docs/papers/ states."""

from benchmarks.common import arguments, run, study_of
from pipeline.core.workspace import Workspace

OPTIONS = {
    "beans": ("--seconds", 45),
    "waxberry": ("--seconds", 40),
    "tea": ("--seconds", 40),
    "lemons": ("--seconds", 30),
    "lemon-stems": ("--seconds", 8, "--folds", 3),
}

if __name__ == "__main__":
    given = arguments(__doc__, list(OPTIONS))
    for name in given.sets:
        study_of(name, given)
        seconds = run(Workspace(given.work / name), "packhouse", "compare", "s", *OPTIONS[name])
        print((given.work / name / "reports/s/compare/README.md").read_text(encoding="utf-8"))
        print(f"({name} took {seconds:.0f} s)", flush=True)
