"""FiftyOne: a study as a dataset, its views, and the tags that people leave in it."""

from pathlib import Path
from typing import Any


def load_dataset(study: str, workspace: Path | str = ".") -> Any:
    """The study as an up-to-date `fiftyone.Dataset`, for notebooks."""
    from pipeline.browse.sync import sync
    from pipeline.core.workspace import Workspace

    found = Workspace.find(workspace)
    return sync(found, found.study(study))
