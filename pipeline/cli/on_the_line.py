import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.common import Out, open_study
from pipeline.support.errors import UserError
from pipeline.support.progress import log

if TYPE_CHECKING:
    from pipeline.inference.predictor import Predictor

app = typer.Typer()
Model = Annotated[str, typer.Argument(metavar="STUDY", help="A study, or a copy of its folder in models/.")]
MmPerPx = Annotated[float | None, typer.Option(help="This camera set-up's scale.")]
FrameSize = Annotated[str | None, typer.Option(help="The frames that the scale is for, as 1280x960.")]


@app.command()
def predict(
    study: Model,
    path: Annotated[Path, typer.Argument(help="A photo, or a folder of them.")],
    out: Out,
    mm_per_px: MmPerPx = None,
    frame: FrameSize = None,
    overlays: Annotated[bool, typer.Option("--overlays", help="Also draw each answer on its photo.")] = False,
    cutouts: Annotated[bool, typer.Option("--cutouts", help="Also cut each object out.")] = False,
) -> None:
    """Run a study's model on photos."""
    from pipeline.line.folder import predict_folder

    predict_folder(_predictor(study, mm_per_px, frame, many=path.is_dir()), path, out, overlays, cutouts)


@app.command()
def watch(
    study: Model,
    source: Annotated[str, typer.Argument(help="A folder, a video, a camera's number or a stream's address.")],
    out: Out,
    mm_per_px: MmPerPx = None,
    frame: FrameSize = None,
    trigger: Annotated[bool, typer.Option("--trigger", help="Take a frame at each line of standard input.")] = False,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="For the page; 8765 if it is free.")] = None,
    keep: Annotated[int, typer.Option(min=0, help="The most frames to keep for labelling.")] = 500,
) -> None:
    """Run a model on the line, and write one JSON line a frame."""
    from pipeline.line.watch import watch
    from pipeline.support.services import stop_on_signals

    log.handlers = [logging.StreamHandler(sys.stderr)]  # standard output is the machine's
    stop_on_signals()
    watch(_predictor(study, mm_per_px, frame, many=False), source, out, trigger, port, keep)


def _predictor(study: str, mm_per_px: float | None, frame: str | None, many: bool) -> Predictor:
    from pipeline.core.study import parse_size
    from pipeline.inference.card import CARD
    from pipeline.inference.measures import Scale
    from pipeline.inference.predictor import Predictor
    from pipeline.tasks.registry import tasks_with

    model = Path(study)
    if not (model / CARD).is_file() and model.name == study:
        workspace, found = open_study(study)
        model = workspace.model(found)
    predictor = Predictor(model, many=many)
    if mm_per_px is None:
        if frame is not None:
            raise UserError("--frame says which frames a scale is for, so it needs --mm-per-px.")
        return predictor
    if predictor.card.task not in tasks_with("line.mm_per_px"):
        raise UserError(f"--mm-per-px has no effect, as {predictor.card.study} classifies whole photos.")
    try:
        size = parse_size(frame) if frame else predictor.card.scaled_frame
    except ValueError as error:
        raise UserError(f"--frame {error}.") from error
    if size is None:
        raise UserError("The model learnt from photos of several sizes. Say which the scale is for, with --frame.")
    predictor.scale = Scale(mm_per_px, size)
    return predictor
