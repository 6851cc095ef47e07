import io
import logging
import os
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline import __version__
from pipeline.cli import hooks, label, on_the_line
from pipeline.cli.common import Out, StudyName, comma_list, open_study
from pipeline.support.errors import UserError
from pipeline.support.progress import log
from pipeline.tasks.registry import NAMES

app = typer.Typer(
    help="Capture, label, `dvc repro`, look at what failed, relabel.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(label.app, name="label")
app.add_typer(hooks.app, name="hook", hidden=True)
app.add_typer(on_the_line.app)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"packhouse {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    samples: Annotated[bool, typer.Option("--samples", help="Include the rendered sample studies.")] = False,
    remote: Annotated[str | None, typer.Option(help="Where `dvc push` keeps data and models.")] = None,
) -> None:
    """Make a workspace, or refresh the dvc.yaml of one."""
    from pipeline.commands.init import create_workspace

    workspace = create_workspace(folder, samples, remote)
    step = "dvc repro" if workspace.study_names() else "packhouse add STUDY FOLDER"
    log.info(f"The workspace is in {workspace.root}. Next, in that folder: `{step}`")


@app.command()
def add(
    study: StudyName,
    path: Annotated[Path, typer.Argument(help="A folder or zip of photos, with any labels among them.")],
    like: Annotated[
        str | None, typer.Option(help="Start from a paper's settings: areca, jujube, apple or tea.")
    ] = None,
    task: Annotated[str | None, typer.Option(help=f"Where the labels do not show it: {', '.join(NAMES)}.")] = None,
    classes: Annotated[str, typer.Option(help="The classes, as a,b, where there are no labels yet.")] = "",
    part: Annotated[list[str] | None, typer.Option(help="A class that lies in another, as cavity:shell.")] = None,
    reject: Annotated[list[str] | None, typer.Option(help="A class that must not pass.")] = None,
    harmless: Annotated[list[str] | None, typer.Option(help="A class that is no defect, such as a stem.")] = None,
    group_by: Annotated[str | None, typer.Option(help="A regular expression that finds the fruit in a name.")] = None,
) -> None:
    """Copy in a batch of captures and their labels."""
    from pipeline.commands.add.adding import add_batch
    from pipeline.commands.add.presets import AddOptions
    from pipeline.core.workspace import Workspace

    pairs = [pair.replace("：", ":").partition(":") for pair in comma_list(*part or [])]
    if not all(inner and outer for inner, _, outer in pairs):
        raise UserError("--part takes the part and then the object that holds it, as in --part cavity:shell.")
    parts = {inner.strip(): outer.strip() for inner, _, outer in pairs}
    rejected, spared = comma_list(*reject or []), comma_list(*harmless or [])
    options = AddOptions(like, comma_list(classes), parts, rejected, group_by, task and task.lower(), spared)
    add_batch(Workspace.find(), study, path, options)
    log.info("`packhouse status` says what to do next.")


@app.command()
def status() -> None:
    """Show where each study stands, and what to do next."""
    from pipeline.commands.status import describe
    from pipeline.core.workspace import Workspace

    for text in describe(Workspace.find()):
        typer.echo(text)


@app.command()
def browse(
    study: StudyName,
    view: Annotated[str | None, typer.Option(help='The saved view to open, such as "touching nuts".')] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="5151 if it is free.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the App in the web browser.")] = True,
) -> None:
    """Look at a study and its failures in FiftyOne."""
    from pipeline.support.services import stop_on_signals

    stop_on_signals()
    opened = open_study(study)
    log.info("Starting FiftyOne.")
    from pipeline.browse.app import browse

    browse(*opened, view, port, browser)


@app.command()
def relabel(study: StudyName) -> None:
    """Act on the `relabel` and `exclude` tags set in FiftyOne."""
    opened = open_study(study)
    from pipeline.commands.relabel import relabel

    relabel(*opened)


@app.command()
def diff(
    study: StudyName,
    revision: Annotated[str, typer.Argument(help="A git revision or a DVC experiment.")] = "HEAD",
    out: Annotated[Path | None, typer.Option(help="A CSV file for every capture that changed.")] = None,
    split: Annotated[Literal["val", "test"], typer.Option(help="Choose on val; look at test once.")] = "val",
) -> None:
    """Compare the workspace's model with an earlier one, on the same captures."""
    from pipeline.commands.diff import compare_with_revision

    for text in compare_with_revision(*open_study(study), revision, split, out):
        typer.echo(text)


@app.command()
def cross_validate(
    study: StudyName, folds: Annotated[int, typer.Option(min=2, help="How many models to train.")] = 3
) -> None:
    """Score the study's settings on all of train and val, where test is too small to judge by."""
    workspace, found = open_study(study)
    from pipeline.commands.cross_validate import cross_validate
    from pipeline.data.dataset import Dataset

    work, out = workspace.private / "folds" / study, workspace.reports(found) / "cross_validated.csv"
    cross_validate(Dataset.current(workspace, found), folds, work, out)


@app.command()
def compare(
    study: StudyName,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long each network trains.")] = 60,
    seeds: Annotated[int, typer.Option(min=1, help="How many times.")] = 1,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate by group, in place of the split.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write, if not to reports/STUDY/compare.")] = None,
) -> None:
    """Run the paper's line-up beside our default, and write its tables."""
    workspace, found = open_study(study)
    from pipeline.data.dataset import Dataset
    from pipeline.papers.compare import Budget, compare

    work, out = workspace.private / "compare" / study, out or workspace.reports(found) / "compare"
    compare(Dataset.current(workspace, found), Budget(seconds, seeds, folds), work, out)


@app.command()
def export(
    study: StudyName,
    format: Annotated[str, typer.Option(help="coco, yolo, voc, masks, label-studio or folders.")],
    out: Out,
) -> None:
    """Write the labelled set for other tools."""
    from pipeline.commands.export import export_dataset
    from pipeline.data.dataset import Dataset

    export_dataset(Dataset.current(*open_study(study)), format.lower(), out)


@app.command(hidden=True)
def stage(name: str, study: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage. This is what dvc.yaml calls."""
    from pipeline.core.workspace import Workspace
    from pipeline.stages import STAGES

    if name not in ("code", *STAGES):
        raise UserError(f'There is no stage "{name}". Refresh dvc.yaml with `packhouse init .`.')
    import_module(f"pipeline.stages.{name}").run(Workspace.find(), study)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    log.addHandler(logging.StreamHandler(sys.stdout))
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # a reader such as `head` may close the pipe
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # it asks everybody for a token
    warnings.filterwarnings("ignore", module="PIL")  # damaged metadata does not harm the pixels
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror}: {error.filename}" if error.filename else f"Error: {error}")
