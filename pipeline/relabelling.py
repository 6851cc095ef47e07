"""`packhouse relabel`: acts on the tags that people left in FiftyOne."""

from typing import Any

from pipeline.annotations import write_exclusion
from pipeline.browse.sync import sync
from pipeline.browse.tags import DONE, EXCLUDE, RELABEL, keep_tags, mark_done, tagged
from pipeline.names import counted
from pipeline.progress import log
from pipeline.studio.push import send_back
from pipeline.study import Study
from pipeline.workspace import Workspace

ASK = "Please check this label"


def relabel(workspace: Workspace, study: Study) -> None:
    dataset = sync(workspace, study)
    excluded = tagged(dataset, EXCLUDE)
    gone = {sample["capture"] for sample in excluded}
    doubted = tagged(dataset, RELABEL)
    if not excluded and not doubted:
        log.info(f"Nothing is tagged `{RELABEL}` or `{EXCLUDE}`. Tag samples in `packhouse browse {study.name}`.")
    # First, as it needs no Label Studio.
    if excluded:
        for sample in excluded:
            write_exclusion(workspace.annotations(study), sample["capture"], sample["path"], _reason(sample))
        mark_done(dataset, EXCLUDE, excluded)
        log.info(f"Excluded {counted(len(gone), 'capture')}, in annotations/{study.name}/excluded. Next: `dvc repro`")
    if reasons := {sample["capture"]: _request(sample) for sample in doubted if sample["capture"] not in gone}:
        send_back(workspace, study, reasons)
    if doubted:
        mark_done(dataset, RELABEL, doubted)
    keep_tags(workspace, study, dataset)


def _reason(sample: dict[str, Any]) -> str:
    found = sample.get("issue") or ", ".join(sample["failure_kinds"])
    return "; ".join(filter(None, [*_own_words(sample), found, sample.get("poor")]))


def _request(sample: dict[str, Any]) -> str:
    """On `test`, saying what the model saw would pull the label towards the model."""
    reason = "; ".join(_own_words(sample)) if sample["split"] == "test" else _reason(sample)
    return f"{ASK}: {reason}." if reason else f"{ASK}."


def _own_words(sample: dict[str, Any]) -> list[str]:
    """Any other tag is taken as a note to the annotator."""
    return [tag for tag in sample["tags"] if tag.strip().lower() not in (*DONE, *DONE.values())]
