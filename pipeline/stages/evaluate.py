import os
from dataclasses import asdict
from typing import Any

from pipeline.core import storage
from pipeline.core.workspace import Workspace
from pipeline.data.captures.catalog import batch_order
from pipeline.data.dataset import Dataset
from pipeline.data.summary import Summary, is_current, score_text
from pipeline.evaluation.changed_labels import changed_test_labels
from pipeline.evaluation.findings import findings
from pipeline.evaluation.predictions import load_predictions
from pipeline.evaluation.results import Evaluation
from pipeline.report.metrics import write_tables
from pipeline.report.page import write_page
from pipeline.support.files import digest, file_digest
from pipeline.support.progress import log


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    build, reports, dataset = workspace.build(study), workspace.reports(study), Dataset.built(workspace, study)
    summary = Summary.of(workspace, dataset)
    if not is_current(workspace, dataset):  # something was added or changed while the stages ran
        summary.inputs = ""
    predictions = load_predictions(build / "predictions.json")
    evaluation = Evaluation.of(workspace, dataset, predictions)

    waiting = summary.waiting
    if not waiting and "test" not in evaluation.scores:
        waiting = f"{name} has no labelled test captures yet, so it has no score to believe: label or add more."
    changed = changed_test_labels(dataset, build / "first_scored.json", is_scored=bool(predictions))
    changed |= {capture_id for capture_id, own in evaluation.pulled.items() if own.changed_after_scoring}
    about: dict[str, Any] = {
        "data": digest("".join(file_digest(build / f"{part}.json") for part in ("captures", "labels", "split")))[:12],
        "model": evaluation.card.id if evaluation.card else "",
        "waiting": waiting,
        "test_labels_changed": len(changed),
    }
    write_tables(evaluation, reports, {key: value for key, value in about.items() if value != ""})
    write_page(evaluation, reports / "index.html", about)
    storage.FINDINGS.write(build / "findings.json", findings(evaluation))
    summary.scores, summary.issues = _headlines(evaluation), len(evaluation.label_issues)
    summary.verdicts = evaluation.verdicts.sentence() if evaluation.verdicts else ""
    summary.save(build / "summary.json")
    lines = [f"{score_text(score)} {taken_on}." for taken_on, score in summary.scores.items()] + [summary.verdicts]
    # An experiment is a choice being made, in which `test` must have no say.
    for line in filter(None, lines[:1] if "DVC_EXP_BASELINE_REV" in os.environ else lines):
        log.info(f"{name}: {line}")
    log.info(waiting or f"The report is reports/{name}/index.html.")


def _headlines(evaluation: Evaluation) -> dict[str, dict[str, Any]]:
    scores = {f"in {side}": evaluation.headline(evaluation.scores.get(side, [])) for side in ("val", "test")}
    batches = sorted({capture.batch for capture in evaluation.dataset.catalog.captures}, key=batch_order)
    if len(batches) > 1:
        newest = evaluation.slice_scores.get(("batch", batches[-1]), [])
        scores[f"in test from the newest batch, {batches[-1]}"] = evaluation.headline(newest)
    return {taken_on: asdict(score) for taken_on, score in scores.items() if score is not None}
