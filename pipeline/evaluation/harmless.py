"""Stems called defects: what is harmless, and was taken for a class to reject."""

from collections.abc import Iterator

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Label
from pipeline.core.study import Study
from pipeline.data.labels.objects import separate_regions
from pipeline.evaluation.figures import Figure, Total, rate
from pipeline.evaluation.image_result import Failure, ImageResult

LEAST_SHARE_COVERED = 0.1


def failure_kind(name: str) -> str:
    return f"{name} called a defect"


def count_harmless(result: ImageResult, truth: Label, predicted: Label, study: Study) -> None:
    """An alarm counts where it lies more on the harmless thing than on any true defect."""
    if not study.line.harmless:
        return
    true = separate_regions(truth, study)
    harmless, defects = ([r for r in true if r.name in names] for names in (study.line.harmless, study.line.reject))
    alarms = [piece for r in predicted.regions if r.name in study.line.reject for piece in geometry.pieces(r)]
    on_defects = geometry.ious(defects, alarms).max(axis=0, initial=0)
    covers = geometry.overlaps(harmless, alarms) * (geometry.ious(harmless, alarms) > on_defects)
    for region, covered in zip(harmless, covers, strict=True):
        result.counts["harmless", region.name] += 1
        if covered.sum() >= LEAST_SHARE_COVERED * region.area:
            result.counts["called a defect", region.name] += 1
            detail = f"a {region.name} was called {alarms[np.argmax(covered)].name}"
            result.failures.append(Failure(failure_kind(region.name), detail, region))


def harmless_figures(total: Total, study: Study) -> Iterator[Figure]:
    counts = {name: (total("called a defect", name), total("harmless", name)) for name in study.line.harmless}
    if counts:
        yield rate("harmless_called_defect", "", *np.sum(list(counts.values()), axis=0))
    yield from (rate("called_defect", name, *own) for name, own in counts.items())
