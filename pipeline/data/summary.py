"""What `status` needs to know about a study, small enough to read at once."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pipeline.core import storage
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.captures.scan import list_files
from pipeline.data.captures.stamps import folder_digest
from pipeline.support.errors import NotReadyError
from pipeline.support.files import digest, file_digest
from pipeline.support.names import counted

if TYPE_CHECKING:
    from pipeline.data.dataset import Dataset


@dataclass
class Summary:
    inputs: str
    captures: int
    labelled: int
    unlabelled: int  # photos that could be sent to annotators
    skipped: int
    aside: dict[str, int]  # by reason
    waiting: str  # why it cannot be trained
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)  # headline scores, by what they were taken on
    issues: int = 0
    verdicts: str = ""  # what is known of defects that pass

    @classmethod
    def of(cls, workspace: Workspace, dataset: Dataset) -> Self:
        try:
            dataset.check_trainable()
            waiting = ""
        except NotReadyError as reason:
            waiting = str(reason)
        catalog, labels, split = dataset.catalog, dataset.labels, dataset.split
        aside = Counter(unreadable=len(catalog.unreadable), excluded=len(split.excluded))
        aside["that would leak"] = len(split.leaking)
        counts = len(catalog.captures) + len(catalog.unreadable), len(labels.by_path)
        unlabelled = len(dataset.to_be_labelled())
        return cls(
            inputs_digest(workspace, dataset.study), *counts, unlabelled, len(labels.skipped), dict(+aside), waiting
        )

    def save(self, file: Path) -> None:
        storage.SUMMARY.write(file, asdict(self))

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(**storage.SUMMARY.read(file))


def score_text(score: dict[str, Any]) -> str:
    interval = "" if score["low"] is None else f" ({score['low']:.3f} to {score['high']:.3f})"
    return (
        f"{score['metric'].replace('_', ' ')} {score['value']:.3f}{interval} on {counted(score['captures'], 'capture')}"
    )


def inputs_digest(workspace: Workspace, study: Study) -> str:
    """Changes with the study's params, captures and annotations."""
    captures = folder_digest(workspace.source(study), workspace.cache)
    return digest(study.model_dump_json() + captures + annotations_digest(workspace.annotations(study)))


def annotations_digest(folder: Path) -> str:
    return digest("\n".join(f"{path} {file_digest(folder / path)}" for path in list_files(folder) if "/" in path))


def is_current(workspace: Workspace, built: Dataset) -> bool:
    """Whether the stages' work holds for the params, captures and annotations as they are now."""
    file, params = workspace.build(built.study) / "params" / "evaluate.json", built.study.model_dump(mode="json")
    dealt = storage.STAGE_PARAMS.read(file) if file.is_file() else params
    return params.items() <= dealt.items() and built == built.current(workspace, built.study)
