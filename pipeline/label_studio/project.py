"""A study's project on a server."""

import secrets
from dataclasses import dataclass
from typing import Any

from pipeline.core import storage
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import GUIDELINES
from pipeline.label_studio.client import PAGE_SIZE, Client
from pipeline.label_studio.config import instructions, label_config
from pipeline.support.files import digest

KEY_FILE = "project.json"
TITLE_LENGTH = 50


@dataclass
class Project:
    client: Client
    fields: Any  # as the SDK gives them

    @property
    def id(self) -> int:
        return int(self.fields.id)

    @property
    def mark(self) -> str:
        """Tells this project's task numbers from those of one on another server, or of a lost one."""
        as_sent = self.fields.created_at.isoformat().replace("+00:00", "Z")  # pulled labels hold the mark
        return digest(f"{self.id} {as_sent}")[:8]

    @property
    def address(self) -> str:
        return f"{self.client.url}/projects/{self.id}/data"

    def reload(self) -> None:
        self.fields = self.client.sdk.projects.get(self.id)

    def update(self, **settings: Any) -> None:
        if changed := {name: value for name, value in settings.items() if getattr(self.fields, name) != value}:
            self.fields = self.client.sdk.projects.update(self.id, **changed)


def find_projects(client: Client, workspace: Workspace, study: Study) -> list[Project]:
    """By a key kept in git: clones of a workspace share a project, and other workspaces never take it for theirs.

    Where two clones each made one before they merged, work goes to the first, and labels come from all.
    """
    file = workspace.annotations(study) / KEY_FILE
    projects: list[Any] = list(client.sdk.projects.list(include="id,description,created_at", page_size=PAGE_SIZE))
    stored = storage.PROJECT_KEY.read(file) if file.is_file() else {}
    keys = [stored["key"], *stored.get("others", ())] if stored else []
    by_key = ([fields for fields in projects if key in (fields.description or "")] for key in keys)
    return [Project(client, min(own, key=lambda fields: fields.id)) for own in by_key if own]


def prepare_project(client: Client, workspace: Workspace, study: Study) -> Project:
    """Made if need be, and brought up to date with the study's classes and guidelines."""
    file = workspace.annotations(study) / KEY_FILE
    project = next(iter(find_projects(client, workspace, study)), None)
    guide = instructions(workspace.annotations(study) / GUIDELINES)
    settings: dict[str, Any] = {
        "label_config": label_config(study),
        "expert_instruction": guide,
        "show_instruction": bool(guide),
    }
    if project is None:
        if not file.is_file():
            storage.PROJECT_KEY.write(file, {"key": secrets.token_hex(8)})
        description = (
            f"Packhouse finds this project by its key, {storage.PROJECT_KEY.read(file)['key']}. Leave that here."
        )
        settings |= {"title": f"{study.name} (Packhouse)"[:TITLE_LENGTH], "description": description}
        return Project(client, client.sdk.projects.create(**settings, show_collab_predictions=True))
    project.reload()
    project.update(**settings)
    return project
