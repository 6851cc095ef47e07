"""`packhouse relabel`: acts on the tags that people left in FiftyOne."""

from pipeline.browse.sync import sync
from pipeline.browse.tags import EXCLUDE, RELABEL, SENT, Tagged, keep_tags, mark, mark_excluded, tagged, untag
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import write_exclusion
from pipeline.data.git import stage_new_records
from pipeline.label_studio.push import send_back
from pipeline.label_studio.reasons import Reason
from pipeline.support.names import counted
from pipeline.support.progress import log


def relabel(workspace: Workspace, study: Study) -> None:
    dataset = sync(workspace, study)
    captures = tagged(dataset)
    excluded = {key: own for key, own in captures.items() if own.has(EXCLUDE)}
    doubted = {key: own for key, own in captures.items() if own.has(RELABEL) and key not in excluded}
    if not excluded and not doubted:
        log.info(f"Nothing is tagged `{RELABEL}` or `{EXCLUDE}`. Tag samples in `packhouse browse {study.name}`.")
    # First, as it needs no Label Studio.
    if excluded:
        _exclude(workspace, study, excluded)
        stage_new_records(workspace.root)
        mark_excluded(workspace, study, dataset)
        for tag in (EXCLUDE, RELABEL):
            untag(dataset, tag, excluded)
        keep_tags(workspace, study, dataset)
    if doubted:
        sent = send_back(workspace, study, {key: Reason(own.notes, _finding(own)) for key, own in doubted.items()})
        mark(dataset, SENT, sent, where=doubted)
        untag(dataset, RELABEL, {key: doubted[key] for key in sent})
        keep_tags(workspace, study, dataset)


def _exclude(workspace: Workspace, study: Study, captures: dict[str, Tagged]) -> None:
    lines = []
    for capture_id, own in captures.items():
        reason = "; ".join(filter(None, [*own.notes, _finding(own)]))
        write_exclusion(workspace.annotations(study), capture_id, own.sample["path"], reason)
        lines.append(f"\n  {own.sample['path']}" + (", and not sent for a second look" if own.has(RELABEL) else ""))
    log.info(f"Excluded {counted(len(lines), 'capture')}:{''.join(sorted(lines))}")
    log.info(f"To bring one back, delete its file in annotations/{study.name}/excluded. Next: `dvc repro`")


def _finding(capture: Tagged) -> str:
    sample = capture.sample
    return "; ".join(filter(None, [sample.get("issue") or ", ".join(sample["failure_kinds"]), sample.get("poor")]))
