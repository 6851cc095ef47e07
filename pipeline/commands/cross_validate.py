"""Scores a study's settings on all of `train` and `val`, each photo by a model that did not learn from it."""

from dataclasses import asdict
from pathlib import Path

from pipeline.data.dataset import Dataset
from pipeline.data.summary import score_text
from pipeline.evaluation.evidence import thin_evidence
from pipeline.evaluation.scores import score_table
from pipeline.papers.entries import Entry
from pipeline.papers.folds import folds_of
from pipeline.papers.trials import Trial, clear_scratch
from pipeline.support.names import counted
from pipeline.support.progress import log
from pipeline.support.tables import write_frame


def trials_within_train(dataset: Dataset, folds: int, work: Path) -> list[Trial]:
    """`test` is left alone, so that these scores may be chosen by."""
    dataset.check_trainable()
    datasets = folds_of(dataset, folds, ("train", "val"))
    for own in datasets:
        own.check_trainable()
    return [Trial(own, dataset.study.train, work) for own in datasets]


def cross_validate(dataset: Dataset, folds: int, work: Path, out: Path) -> None:
    trials, runs = trials_within_train(dataset, folds, work), []
    if waiting := sum(not trial.is_done for trial in trials):
        log.info(f"Training {counted(waiting, 'model')} as `dvc repro` would. If you stop, the same command goes on.")
    for number, trial in enumerate(trials, 1):
        log.info(f"Fold {number} of {folds}{': done before' if trial.is_done else ''}.")
        runs.append((trial, trial.outcome()))
    clear_scratch(work)
    entry = Entry(dataset.study.name, runs)
    scores = entry.score(entry.test)
    write_frame(out, score_table({"cross-validated": scores}, {}).rename(columns={"of_class": "class"}))
    shown = {entry.scoring.headline, *entry.scoring.hard_cases}
    by_fold = ", ".join(f"{value:.3f}" for value in entry.headline_by_run())
    lines = [
        *(f"{s.of_class} {score_text(asdict(s))}.".strip() for s in scores if s.metric in shown),
        f"The folds' own {entry.scoring.headline.replace('_', ' ')}: {by_fold}.",
        *(
            [f"{verdicts.sentence('held out')} {verdicts.reviewed} went to review."]
            if (verdicts := entry.verdicts)
            else []
        ),
        thin_evidence(entry.test, entry.groups, entry.scoring),
        "" if dataset.split.groups_given else "No groups were given, so photos were taken as independent.",
        f"Each model went without 1/{folds} of the photos, so the study's own may be a little better.",
        f"All figures are in {out}.",
    ]
    for line in filter(None, lines):
        log.info(line)
