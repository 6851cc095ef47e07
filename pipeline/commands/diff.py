"""`packhouse diff`: the workspace's model against that of a git revision or a DVC experiment."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException

from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.captures.catalog import Catalog
from pipeline.data.dataset import Dataset
from pipeline.data.splits import SPLITS, Split
from pipeline.evaluation.difference import Difference, difference
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.predictions import predict_captures
from pipeline.evaluation.results import score_images
from pipeline.inference.card import Card
from pipeline.inference.currency import check_model_is_current
from pipeline.support.errors import UserError
from pipeline.support.names import counted
from pipeline.support.tables import write_table

CHANGES_SHOWN = 5


def compare_with_revision(
    workspace: Workspace, study: Study, revision: str, side: str, table: Path | None
) -> Iterator[str]:
    """Both models are scored on today's labels of one side's captures, less any that either has learnt from."""
    check_model_is_current(workspace.model(study))
    dataset, scoring = Dataset.current(workspace, study), scoring_for(study)
    with TemporaryDirectory() as temporary:
        earlier = Workspace(Path(temporary))
        _fetch(workspace, study, revision, earlier)
        cards = [Card.load(place.model(study)) for place in (earlier, workspace)]
        if unfit := [card for card in cards if not card.fits(study)]:
            raise UserError(f"Model {unfit[0].id} has another task or other classes than {study.name} has now.")
        learnt = _learnt(earlier, study, side) | _learnt(workspace, study, side)
        seen = {dataset.split.groups[capture.path] for capture in dataset.catalog.captures if capture.id in learnt}
        held_out = dataset.labelled(side)
        fair = [pair for pair in held_out if dataset.split.groups[pair[0].path] not in seen]
        if not fair:
            raise UserError(f"{study.name} has no labelled {side} capture that neither model has learnt from.")
        captures = [capture for capture, _ in fair]
        answers = [
            predict_captures(own.model(study), dataset.source, captures, own.cache) for own in (earlier, workspace)
        ]
    before, after = (score_images(scoring, fair, own) for own in answers)
    found = difference(before, after, dataset.split.groups, scoring)
    left_out = (
        f", leaving out {len(held_out) - len(fair)} that a model learnt from" if len(fair) < len(held_out) else ""
    )
    models = f"{revision} (model {cards[0].id}) against the workspace (model {cards[1].id})"
    yield f"{models}, on {counted(len(fair), f'{side} capture')}{left_out}."
    yield from _describe(found, scoring.headline.replace("_", " "))
    if changed := [key for key, value in cards[0].line if value != getattr(cards[1].line, key)]:
        yield f"They also differ in line.{' and line.'.join(changed)}."
    moves = Counter((answers[0][c.id].decision, answers[1][c.id].decision) for c in captures)
    if moved := [f"{count} from {old} to {new}" for (old, new), count in moves.most_common() if old != new]:
        yield f"Verdicts that changed: {', '.join(moved)}."
    elif study.line.reject:
        yield "No photo's verdict changed."
    if table is not None:
        rows = [{**vars(c), "fixed": "; ".join(c.fixed), "broke": "; ".join(c.broke)} for c in found.changes]
        write_table(table, ["path", "before", "after", "fixed", "broke"], rows)


def _fetch(workspace: Workspace, study: Study, revision: str, into: Workspace) -> None:
    wanted = [into.model(study), into.build(study) / "captures.json", into.build(study) / "split.json"]
    try:
        files = DVCFileSystem(str(workspace.root), rev=revision)
        for target in wanted:
            target.parent.mkdir(parents=True, exist_ok=True)
            files.get(target.relative_to(into.root).as_posix(), str(target), recursive=True)
    except (DvcException, FileNotFoundError) as error:
        raise UserError(
            f'The model of {study.name} at "{revision}" cannot be had ({error}). Name a commit that has dvc.lock, '
            "or an experiment from `dvc exp list`; `dvc fetch --all-commits` brings old models from the remote."
        ) from error


def _learnt(workspace: Workspace, study: Study, side: str) -> set[str]:
    build = workspace.build(study)
    sides = Split.load(build / "split.json").sides
    return {
        c.id
        for c in Catalog.load(build / "captures.json").captures
        if sides.get(c.path) in SPLITS[: SPLITS.index(side)]
    }


def _describe(found: Difference, metric: str) -> Iterator[str]:
    verdict = "more than noise" if found.is_real else "within noise"
    yield f"{metric} went from {found.before:.3f} to {found.after:.3f}, which is {verdict} (p = {found.chance:.3f})."
    yield f"On other photos like these, the 95% interval of the change is {found.low:+.3f} to {found.high:+.3f}."
    for heading, changes in (("fixed", found.changes[::-1]), ("broke", found.changes)):
        own = [(change.path, kinds) for change in changes if (kinds := getattr(change, heading))]
        totals = Counter(kind for _, kinds in own for kind in kinds)
        listed = ", ".join(f"{count} {kind}" for kind, count in totals.most_common())
        yield f"{heading.capitalize()}: {listed or 'nothing'}"
        yield from (f"  {path}: {', '.join(dict.fromkeys(kinds))}" for path, kinds in own[:CHANGES_SHOWN])
