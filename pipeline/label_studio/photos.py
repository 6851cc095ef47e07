"""Gets captures to the server, in a form that a browser shows just as we decode it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pipeline.core.records import Capture
from pipeline.data.captures.decode import for_browser
from pipeline.label_studio.client import batches
from pipeline.label_studio.project import Project
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map

FOLDER = "photos"
UPLOADS_A_REQUEST = 20


def place_photos(project: Project, source: Path, captures: Sequence[Capture]) -> dict[str, str]:
    """Each capture's address on the server, by id. Files are named by id, so no name needs quoting."""
    if not captures:
        return {}
    if project.client.home is None:
        return _upload(project, source, captures)
    folder = project.client.home.served / FOLDER
    names = list(parallel_map(partial(_serve_copy, source, folder), captures, "Preparing photos"))
    storages = project.client.sdk.import_storage.local
    if not any(storage.path == str(folder) for storage in storages.list(project=project.id)):
        storages.create(project=project.id, path=str(folder), title="Packhouse")
    return {c.id: f"/data/local-files/?d={FOLDER}/{name}" for c, name in zip(captures, names, strict=True)}


def _serve_copy(source: Path, folder: Path, capture: Capture) -> str:
    name, content = _photo(source, capture)
    write_whole(folder / name, content)
    return name


def _photo(source: Path, capture: Capture) -> tuple[str, bytes]:
    content, suffix = for_browser(source / capture.path)
    return capture.id + suffix, content


def _upload(project: Project, source: Path, captures: Sequence[Capture]) -> dict[str, str]:
    present = _uploaded(project)
    missing = [capture for capture in captures if capture.id not in present]
    for start in range(0, len(missing), UPLOADS_A_REQUEST):
        photos = parallel_map(partial(_photo, source), missing[start : start + UPLOADS_A_REQUEST], "Preparing photos")
        for batch in batches(photos, lambda photo: len(photo[1])):
            files = {photo[0]: photo for photo in batch}
            project.client.post(f"projects/{project.id}/import", params={"commit_to_project": False}, files=files)
    return _uploaded(project) if missing else present


def _uploaded(project: Project) -> dict[str, str]:
    uploads = project.client.sdk.files.list(project.id, all_=True)
    names = [upload.file.partition("?")[0].rpartition("/")[2] for upload in uploads]
    return {Path(name).stem.rpartition("-")[2]: f"/data/upload/{project.id}/{name}" for name in names}
