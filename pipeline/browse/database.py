"""FiftyOne needs MongoDB, and on many Linux systems installs without it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fiftyone as fo
from filelock import FileLock

from pipeline.errors import UserError
from pipeline.progress import log
from pipeline.services import programs_folder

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
    folder = programs_folder() / "mongodb-8.0"
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            log.info(f"Installing MongoDB from conda-forge in {folder}. This happens once.")
            try:
                with ThreadPoolExecutor(1) as pool:  # a notebook's own thread already runs an event loop
                    pool.submit(asyncio.run, _install(folder)).result()
            except Exception as error:  # rattler's errors share no base class
                raise UserError(
                    f"MongoDB could not be installed ({error}). Connect once, or set FIFTYONE_DATABASE_URI to your own."
                ) from error
            (folder / "complete").touch()
    return folder / ("Library/bin" if os.name == "nt" else "bin")


async def _install(folder: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [MONGODB], virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)
