import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pipeline.core.study import Study
    from pipeline.core.workspace import Workspace

StudyName = Annotated[str, typer.Argument(metavar="STUDY")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]


def open_study(name: str) -> tuple[Workspace, Study]:
    from pipeline.core.workspace import Workspace

    workspace = Workspace.find()
    return workspace, workspace.study(name)


def comma_list(*texts: str) -> list[str]:
    return [name.strip() for text in texts for name in re.split("[,，、]", text) if name.strip()]
