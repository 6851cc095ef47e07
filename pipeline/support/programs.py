"""Programs that Packhouse installs on first use, once for all of a user's workspaces."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pipeline.support.errors import UserError
from pipeline.support.progress import log


def programs_folder() -> Path:
    return user_cache_path("packhouse", appauthor=False, ensure_exists=True)


def installed(title: str, name: str, install: Callable[[Path], None], way_out: str) -> Path:
    """The folder of that name, which `install` has filled."""
    folder = programs_folder() / name
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            log.info(f"Installing {title} in {folder}. This happens once.")
            try:
                install(folder)
            except Exception as error:  # rattler's errors share no base class
                raise UserError(f"{title} could not be installed ({error}). Connect once, or {way_out}.") from error
            (folder / "complete").touch()
    return folder


def from_conda_forge(package: str, folder: Path) -> None:
    from rattler import VirtualPackage, install, solve

    async def work() -> None:
        records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
        await install(records, folder, show_progress=False)

    with ThreadPoolExecutor(1) as pool:  # a notebook's own thread already runs an event loop
        pool.submit(asyncio.run, work()).result()
