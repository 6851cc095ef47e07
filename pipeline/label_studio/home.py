"""Where a workspace keeps its own Label Studio: its data, its credentials and what was last sent."""

import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.core import storage
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace

URL_VARIABLE, KEY_VARIABLE = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"
OWNER_ONLY = 0o600


@dataclass(frozen=True)
class Login:
    port: int = 8080
    email: str = "owner@packhouse.example"
    password: str = field(default_factory=lambda: secrets.token_urlsafe(12), repr=False)
    token: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)


@dataclass(frozen=True)
class Home:
    workspace: Workspace

    @property
    def folder(self) -> Path:
        return self.workspace.private / "label-studio"

    @property
    def login_file(self) -> Path:
        return self.folder / "login.json"

    @property
    def served(self) -> Path:
        """The only folder from which the server hands out files."""
        return self.folder / "served"

    def login(self) -> Login | None:
        return Login(**storage.LOGIN.read(self.login_file)) if self.login_file.is_file() else None

    def save_login(self, login: Login) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)  # the server's database holds the token too
        storage.LOGIN.write(self.login_file, asdict(login), indent=1, mode=OWNER_ONLY)

    def state(self, study: Study, name: str) -> Path:
        """A note that saves time or improves a hint. Losing it loses nothing."""
        return self.workspace.private / "exchange" / study.name / name

    def waiting(self, study: Study) -> set[str]:
        """Ids of the captures that annotators had yet to answer at the last push or pull."""
        file = self.state(study, "waiting.json")
        return set(storage.WAITING.read(file)["captures"]) if file.is_file() else set()

    def save_waiting(self, study: Study, capture_ids: set[str]) -> None:
        storage.WAITING.write(self.state(study, "waiting.json"), {"captures": sorted(capture_ids)})
