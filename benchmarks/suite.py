"""The default models on the public sets, cross-validated within `train`, beside the stock recipe on the same folds."""

import pickle
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import arguments, head, row, study_of
from benchmarks.peers import stock
from pipeline.commands.cross_validate import trials_within_train
from pipeline.core import geometry
from pipeline.core.records import Label
from pipeline.data.dataset import Dataset
from pipeline.evaluation.scores import Resamples
from pipeline.inference.verdicts import TAILS
from pipeline.papers.entries import Entry
from pipeline.papers.trials import Outcome, Trial

SETS = ("beans", "coffee-trays", "nuts", "rings", "waxberry", "tea", "lemon-outlines")
SETS += ("lemons", "tiles", "coffee-defects", "lemon-stems")
FOLDS = 3
METRICS = {
    "instances": ("object_f1", "object_f1_any_class", "touching_found", "area_error_median"),
    "semantic": ("dice",),
    "classification": ("accuracy",),
}
STEM, DEFECTS = "pedicel", ("illness", "blemish")  # as `lemon-outlines` names them

type Figures = dict[str, np.ndarray]  # each in the sample, and then in its resamples


def trials_for(dataset: Dataset, on_test: bool, work: Path) -> list[Trial]:
    return [Trial(dataset, dataset.study.train, work)] if on_test else trials_within_train(dataset, FOLDS, work)


def stock_outcome(trial: Trial) -> Outcome:
    file = trial.folder / f"{trial.data_key}-stock.pickle"
    if not file.is_file():
        file.write_bytes(pickle.dumps(stock.answers(trial.dataset)))
    return Outcome(pickle.loads(file.read_bytes()), [], 0, 0, 0)


def figures(entry: Entry) -> Figures:
    study, resamples = entry.runs[0][0].dataset.study, Resamples(entry.test, entry.groups)
    weights = resamples.weights_by_capture()
    pairs = [(label, own.predictions[c.id]) for trial, own in entry.runs for c, label in trial.dataset.labelled("test")]
    found = {own.metric: own.values for own in entry.scoring.figures(resamples.total()) if not own.of_class}
    if study.has_objects:
        errors = [np.abs(result.errors.get("area", [])) for result in entry.test]
        sizes, counts = np.concatenate(errors), list(map(len, errors))
        medians = (np.quantile(sizes, 0.5, weights=np.repeat(w, counts), method="inverted_cdf") for w in weights)
        found["area_error_median"] = np.fromiter(medians, float)
    found = {metric: found[metric] for metric in METRICS[study.task]}
    if study.line.reject and not study.has_masks:
        defective = [label.choice in study.line.reject for label, _ in pairs]
        risks = [sum(own.probabilities[name] for name in study.line.reject) for _, own in pairs]
        found["auroc"] = np.array([roc_auc_score(defective, risks, sample_weight=w) for w in weights])
    if STEM in study.classes:
        counts = (weights @ [list(stem_counts(label, own.label)) for label, own in pairs]).T
        names = ("stems_called_defects", "photos_with_a_defect_caught", "sound_photos_called_defective")
        found |= dict(zip(names, counts[::2] / counts[1::2], strict=True))
    return found


def stem_counts(truth: Label, predicted: Label) -> Iterator[int]:
    """Hits and trials. A stem is called a defect where more of it is called that than is called stem."""
    true_defect, defect, stem = (
        geometry.union("", [region for region in label.regions if region.name in names])
        for label, names in ((truth, DEFECTS), (predicted, DEFECTS), (predicted, [STEM]))
    )
    shared = geometry.overlaps([region for region in truth.regions if region.name == STEM], [defect, stem])
    yield from (np.count_nonzero(shared[:, 0] > shared[:, 1]), len(shared))
    yield from (geometry.overlaps([true_defect], [defect])[0, 0] > 0, true_defect.area > 0)
    yield from (defect.area > 0 and not true_defect.area, not true_defect.area)


def report(name: str, ours: Entry, peer: Entry | None) -> None:
    theirs, scores = figures(peer) if peer else {}, {s.metric: s for s in ours.score(ours.test) if not s.of_class}
    for metric, own in figures(ours).items():
        found = scores.get(metric)
        cells = [f"{own[0]:.3f}" + (f" ({found.low:.3f} to {found.high:.3f})" if found and found.high else "")]
        if peer:
            low, high = np.nanquantile((own - theirs[metric])[1:], TAILS)
            cells += [theirs[metric][0], f"{low:+.3f} to {high:+.3f}"]
        row(f"`{name}`, {len(ours.test)}", metric.replace("_", " "), *cells)
    if verdicts := ours.verdicts:
        row("", "defects passed", f"{verdicts.defects_passed} of {verdicts.defects}")
        row("", "good passed", f"{verdicts.good_passed} of {verdicts.good}")


if __name__ == "__main__":
    flags = {"test": "score on each set's test split, once", "alone": "leave out the stock recipe, which is slow"}
    given = arguments(__doc__, SETS, **flags)
    head("set, photos", "figure", "ours", *([] if given.alone else ["stock", "95% interval of the difference"]))
    for name in given.sets:
        trials = trials_for(study_of(name, given), given.test, given.work / f"{name}-suite")
        ours = Entry("ours", [(trial, trial.outcome()) for trial in trials])
        peer = None if given.alone else Entry("stock", [(trial, stock_outcome(trial)) for trial in trials])
        report(name, ours, peer)
