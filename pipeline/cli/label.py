from typing import Annotated

import typer

from pipeline.cli.common import StudyName, open_study

app = typer.Typer(help="Label in Label Studio.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="8080 at first, and then the last one.")] = None,
    lan: Annotated[bool, typer.Option("--lan", help="Let colleagues on this network in, by invitation.")] = False,
) -> None:
    """Install and run this workspace's Label Studio."""
    from pipeline.core.workspace import Workspace
    from pipeline.label_studio import server
    from pipeline.label_studio.home import Home
    from pipeline.support.services import stop_on_signals

    stop_on_signals()
    server.serve(Home(Workspace.find()), port, lan)


@app.command()
def push(
    study: StudyName,
    limit: Annotated[int | None, typer.Option(min=0, help="Send no more than this many captures.")] = None,
    overlap: Annotated[float | None, typer.Option(min=0, max=1, help="The share for two people, as 0.1.")] = None,
) -> None:
    """Send unlabelled captures to annotators, with the model's pre-labels."""
    from pipeline.label_studio.push import push

    push(*open_study(study), limit, overlap)


@app.command()
def pull(study: StudyName) -> None:
    """Bring the annotators' work into annotations/STUDY."""
    from pipeline.label_studio.pull import pull

    pull(*open_study(study))
