"""Training curves, as the tables that `dvc plots` reads."""

from collections import defaultdict
from pathlib import Path

from pipeline.support.files import write_whole


class Curves:
    def __init__(self, folder: Path) -> None:
        self._folder, self._rows = folder / "plots" / "metrics", defaultdict[str, str](str)
        write_whole(self._folder / "train_loss.tsv", "step\ttrain_loss\n0\t\n")  # DVC wants one, trained or not

    def report(self, step: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._rows[name] += f"{step}\t{value}\n"
            write_whole(self._folder / f"{name}.tsv", f"step\t{name}\n{self._rows[name]}")
