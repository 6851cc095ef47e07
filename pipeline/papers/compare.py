"""Plans the runs, says how long they will take, runs them, and writes the page."""

import math
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.paper_settings import PAPERS
from pipeline.core.study import Study, TrainParams
from pipeline.data.dataset import Dataset
from pipeline.data.splits import SPLITS
from pipeline.evaluation.slices import slice_captures
from pipeline.papers import plots
from pipeline.papers.budget import pace_of
from pipeline.papers.entries import LEAST_STEPS, Entry
from pipeline.papers.folds import folds_of
from pipeline.papers.result_tables import plain_text, write_tables
from pipeline.papers.trials import Trial, clear_scratch
from pipeline.support.errors import NotReadyError, UserError
from pipeline.support.files import write_whole
from pipeline.support.names import counted
from pipeline.support.progress import log
from pipeline.tasks.registry import task_of

DEFAULT = "default"
PAGE = "README.md"


@dataclass(frozen=True)
class Budget:
    seconds: float  # of training, for each network
    seeds: int = 1
    folds: int | None = None


def compare(dataset: Dataset, budget: Budget, work: Path, out: Path) -> None:
    datasets = folds_of(dataset, budget.folds) if budget.folds else [dataset]
    for own in datasets:
        own.check_trainable()
        if not own.labelled("test"):
            raise NotReadyError(f"{own.study.name} has no labelled test captures. Label some, or use --folds.")
    plan, not_run = _plan(datasets, budget, work)
    entries = []
    for title, trials in plan.items():
        runs = []
        try:
            for number, trial in enumerate(trials, 1):
                log.info(f"{title}, run {number} of {len(trials)}{': done before' if trial.is_done else ''}.")
                runs.append((trial, trial.outcome()))
            entries.append(Entry(title, runs))
        except UserError as error:
            if title == DEFAULT:
                raise
            not_run[title] = str(error)
    _write(dataset, budget, entries, not_run, out)
    clear_scratch(work)
    log.info(f"The comparison is {out / PAGE}, with its CSV files beside it.")


def line_up(study: Study) -> dict[str, TrainParams]:
    """With the study's own model last, if that is another."""
    if not task_of(study).papers:
        raise UserError(f"No paper has a line-up for {study.task}. `packhouse cross-validate` and `diff` work.")
    paper, own = PAPERS[study.paper or task_of(study).papers[0]], study.train
    rows = {DEFAULT: TrainParams(steps=own.steps, seed=own.seed, device=own.device)}
    rows |= {
        title: rows[DEFAULT].model_copy(update=row | {"recipe": own.recipe}) for title, row in paper.line_up.items()
    }
    return rows if own in rows.values() else rows | {f"the study's own, {own.model}": own}


def _plan(datasets: list[Dataset], budget: Budget, work: Path) -> tuple[dict[str, list[Trial]], dict[str, str]]:
    """The runs of each method, and the reason for each method that cannot run."""
    study, plan, not_run, seconds = datasets[0].study, {}, {}, 0.0
    log.info("Timing a few steps of each network, to say how long this will take.")
    for title, params in line_up(study).items():
        try:
            pace = pace_of(Trial(datasets[0], params, work))
        except UserError as error:
            if title == DEFAULT:
                raise
            not_run[title] = str(error)
            log.info(f"{title} will not be run. {error}")
            continue
        steps = pace.steps_in(budget.seconds) if study.train.recipe == "default" else params.steps
        plan[title] = [
            Trial(dataset, params.model_copy(update={"steps": steps, "seed": params.seed + seed}), work)
            for seed in range(budget.seeds)
            for dataset in datasets
        ]
        seconds += sum(pace.seconds_for(trial) for trial in plan[title] if not trial.is_done)
    waiting = sum(not trial.is_done for trials in plan.values() for trial in trials)
    log.info(
        f"{counted(waiting, 'run')} to do, in about {counted(math.ceil(seconds / 60), 'minute')}. "
        "If you stop it, the same command goes on from there."
    )
    return plan, not_run


def _write(dataset: Dataset, budget: Budget, entries: list[Entry], not_run: dict[str, str], out: Path) -> None:
    study = dataset.study
    captures = [capture for capture, _ in dataset.labelled(*SPLITS)]
    slices = slice_captures(captures, {}, study).drop(columns="sharpness")
    parts = [
        f"# {plain_text(study.name)} and the {study.paper or task_of(study).papers[0]} paper's line-up\n",
        _about(dataset, budget) + "\n",
        write_tables(entries, slices, out),
        *(f"{title} was not run. {plain_text(reason)}\n" for title, reason in not_run.items()),
        "![Test photos, from the hardest to the easiest](strip.jpg)\n\n![Training curves](curves.png)\n",
    ]
    write_whole(out / "strip.jpg", plots.strip(entries))
    write_whole(out / "curves.png", plots.curves(entries))
    write_whole(out / PAGE, "\n".join(parts))


def _about(dataset: Dataset, budget: Budget) -> str:
    train, val, test = (len(dataset.labelled(side)) for side in SPLITS)
    recipe = dataset.study.train.recipe
    sentences = [
        f"**Reduced budget:** each network trained for about {budget.seconds:g} s, with our recipe and not the paper's."
        if recipe == "default"
        else f"The line-up trained with the {recipe} paper's own recipe, and our default for train.steps.",
        f"{train + val + test:,} captures in {budget.folds} folds by group."
        if budget.folds
        else f"{train:,} captures in train, {val:,} in val and {test:,} in test.",
        f"{counted(budget.seeds, 'seed')}. In brackets are 95% intervals, resampled by group.",
        "" if dataset.split.groups_given else "No groups were given, so photos were taken as independent.",
        f"† has not converged: it had under {LEAST_STEPS} steps, or its loss on val was still falling.",
    ]
    return "\n".join(filter(None, sentences))
