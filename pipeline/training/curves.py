"""Training curves, through DVCLive."""

from pathlib import Path

from dvclive import Live


class Curves(Live):
    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder), save_dvc_exp=False, dvcyaml=None)

    def report(self, step: int, figures: dict[str, float]) -> None:
        self.step = step
        for name, value in figures.items():
            self.log_metric(name, value)

    def _init_dvc(self) -> None:
        """dvc.yaml already lists the curves, and DVCLive's own look at git fails before the first commit."""
