"""FiftyOne needs MongoDB, and on many Linux systems installs without it."""

import os
from functools import partial
from pathlib import Path

import fiftyone as fo
from filelock import FileLock

from pipeline.support.errors import UserError
from pipeline.support.programs import from_conda_forge, installed, programs_folder

MONGODB = "mongodb 8.0.*"


def ensure_database() -> None:
    """Only the program is supplied. FiftyOne starts it on loopback, and stops it when its last user has gone."""
    fo.config.show_progress_bars = False
    fo.config.do_not_track = True  # in case FiftyOne was imported before Packhouse
    if not fo.config.database_uri and not any(Path(fo.constants.FIFTYONE_DB_BIN_DIR).glob("mongod*")):
        fo.constants.FIFTYONE_DB_BIN_DIR = str(_installed())
    try:
        with FileLock(programs_folder() / "database.lock"):  # two commands at once would each start a server
            fo.core.odm.get_db_conn()
    except Exception as error:  # FiftyOne and pymongo raise a dozen unrelated kinds
        where = "FIFTYONE_DATABASE_URI" if fo.config.database_uri else f"the log in {fo.config.database_dir}"
        raise UserError(
            f"FiftyOne's database did not start or answer ({type(error).__name__}): check {where}."
        ) from error


def _installed() -> Path:
    way_out = "set FIFTYONE_DATABASE_URI to your own"
    folder = installed("MongoDB", "mongodb-8.0", partial(from_conda_forge, MONGODB), way_out)
    return folder / ("Library/bin" if os.name == "nt" else "bin")
