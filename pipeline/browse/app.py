"""`packhouse browse`."""

import re
import sys
import time
import webbrowser
from contextlib import suppress

import fiftyone as fo

from pipeline.browse.sync import sync
from pipeline.browse.tags import keep_tags
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.support.errors import UserError
from pipeline.support.names import plain
from pipeline.support.progress import log
from pipeline.support.services import LOOPBACK, port_to_use, running

USUAL_PORT = 5151
SECONDS_BETWEEN_COPIES = 30


def browse(workspace: Workspace, study: Study, view: str | None, port: int | None, open_browser: bool) -> None:
    """Runs until it is interrupted."""
    port = port_to_use(port, USUAL_PORT)
    dataset = sync(workspace, study)
    chosen = _view_named(dataset, view) if view else None
    if view is None and dataset.count("score"):
        chosen = "worst captures"
    server = f"http://{LOOPBACK}:{port}"
    address = f"{server}/datasets/{dataset.slug}" + (f"?view={fo.core.utils.to_slug(chosen)}" if chosen else "")
    command = [sys.executable, "-m", "fiftyone.server.main", "--address", LOOPBACK, "--port", str(port)]
    log_file = workspace.private / "fiftyone.log"
    # Asked to stop, it waits for every browser tab to close. It has nothing of its own to save.
    with suppress(KeyboardInterrupt), running("FiftyOne", command, log_file, f"{server}/fiftyone", seconds_to_stop=0):
        log.info(f"Views: {', '.join(dataset.list_saved_views())}")
        log.info(
            f"Tag samples `relabel` or `exclude`, then run `packhouse relabel {study.name}`. Ctrl+C stops the App."
        )
        log.info(f"FiftyOne is at {address}")
        if open_browser:
            webbrowser.open(address)
        while True:
            time.sleep(SECONDS_BETWEEN_COPIES)
            keep_tags(workspace, study, dataset)
    with suppress(Exception):  # Ctrl+C may have reached the database first, which has the tags on disk too
        keep_tags(workspace, study, dataset)


def _view_named(dataset: fo.Dataset, name: str) -> str:
    def loosely(text: str) -> str:
        return plain(re.sub(r" \(\d+\)$", "", text).replace("-", " "))

    names: list[str] = dataset.list_saved_views()
    found = name if name in names else next((saved for saved in names if loosely(saved) == loosely(name)), None)
    if found is None:
        raise UserError(f'There is no view "{name}". The views are: {", ".join(names)}.')
    return found
