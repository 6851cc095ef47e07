"""The files that every workspace starts from."""

from pathlib import Path

from pipeline.core.workspace import Workspace

OUTDATED = "dvc.yaml is not the one that this Packhouse writes. Refresh it with `packhouse init .`."


def template(name: str) -> str:
    return (Path(__file__).parent / "templates" / name).read_text(encoding="utf-8")


def is_outdated(workspace: Workspace) -> bool:
    """A team's own stages may follow ours."""
    return template("dvc.yaml") not in (workspace.root / "dvc.yaml").read_text(encoding="utf-8")
