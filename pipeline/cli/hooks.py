from pathlib import Path

import typer

app = typer.Typer(help="What git runs.", rich_markup_mode=None)


@app.command()
def commit() -> None:
    """Keep the photos that were moved by hand."""
    from pipeline.core.workspace import Workspace
    from pipeline.data.git import stage
    from pipeline.data.tracking import keep_changes_by_hand

    stage(Path.cwd(), keep_changes_by_hand(Workspace(Path.cwd())))


@app.command()
def merge(base: Path, ours: Path, theirs: Path, name: str) -> None:
    """Merge two versions of params, annotations or a batch."""
    from pipeline.commands.merge import merge_file

    merge_file(base, ours, theirs, name)
