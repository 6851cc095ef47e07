"""The default detector on each set's test split, beside a stock DETR that trains for four times as long."""

import time
from dataclasses import replace
from statistics import median

import numpy as np

from benchmarks.common import arguments, head, row, study_of
from benchmarks.peers.detr import Detr
from pipeline.core.records import Label, Prediction
from pipeline.evaluation.results import score_images
from pipeline.evaluation.scores import Resamples
from pipeline.papers.entries import Entry
from pipeline.papers.trials import Outcome, Trial

TIMES_AS_LONG = 4
THRESHOLDS = np.linspace(0.05, 0.95, 19)


def stock_outcome(ours: Entry) -> Outcome:
    """With the threshold that is best on `val`."""
    ((trial, own),) = ours.runs
    dataset, peer = trial.dataset, Detr(trial.dataset)
    steps = peer.train(seconds := TIMES_AS_LONG * own.training_seconds)
    boxes, times = {}, []
    for capture, _ in dataset.labelled("val", "test"):
        started = time.perf_counter()
        boxes[capture.id] = capture.size, peer.boxes(capture)
        times.append(time.perf_counter() - started)

    def answers(least: float) -> dict[str, Prediction]:
        def split(size: tuple[int, int], found: list) -> Prediction:
            sure = Prediction(Label(size, tuple(box for box in found if box.score >= least)), 0, np.zeros(1))
            return replace(sure, faint=tuple(box for box in found if box.score < least))

        return {capture_id: split(*own) for capture_id, own in boxes.items()}

    def on_val(least: float) -> float:
        results = score_images(ours.scoring, dataset.labelled("val"), answers(least))
        return Resamples(results, ours.groups).headline(ours.scoring)[0]

    return Outcome(answers(max(THRESHOLDS, key=on_val)), [{"step": steps}], 0, seconds, 1000 * median(times))


def report(name: str, entry: Entry) -> None:
    scores, outcome = {score.metric: score for score in entry.score(entry.test) if not score.of_class}, entry.runs[0][1]
    f1, count_error = scores["box_f1"], np.mean([abs(result.errors["count"][0]) for result in entry.test])
    figures = f"{f1.value:.3f} ({f1.low:.3f} to {f1.high:.3f})", scores["ap50"].value, scores["ap"].value
    costs = f"{outcome.training_seconds:.0f} s, {entry.steps:,} steps", f"{outcome.latency_ms:.0f} ms"
    row(f"`{name}`, {len(entry.test)}", entry.title, *figures, f"{count_error:.1f}", *costs)


if __name__ == "__main__":
    given = arguments(__doc__, ("orchard-boxes", "apple-defects", "areca-boxes"), alone="leave out the stock detector")
    head("set, photos", "model", "box F1", "AP at 0.5", "AP", "mean error of the count", "training", "a frame")
    for name in given.sets:
        dataset = study_of(name, given)
        trial = Trial(dataset, dataset.study.train, given.work / f"{name}-suite")
        report(name, ours := Entry("ours", [(trial, trial.outcome())]))
        if not given.alone:
            report(name, Entry("DETR", [(trial, stock_outcome(ours))]))
