"""Whether a bean's grade comes from the bean: held-out beans of all grades, dealt onto the same trays."""

from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.common import arguments, head, row, study_of
from pipeline.core import geometry
from pipeline.core.records import Capture, Label, Region
from pipeline.data.captures.decode import read_resized
from pipeline.data.dataset import Dataset
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.image_result import ImageResult
from pipeline.inference.predictor import Predictor
from pipeline.papers.trials import Trial

PITCH_PX, RIM_PX = 72, 2


def mixed_trays(dataset: Dataset, size: int) -> Iterator[tuple[Capture, np.ndarray, Label]]:
    """Each test photo's ground, in one flat colour, with a grid of beans as they were lit on their own trays."""
    rng, photos, beans = np.random.default_rng(0), [], []
    for capture, label in dataset.labelled("test"):
        photos.append((capture, pixels := read_resized(dataset.file(capture), size)))
        regions = [geometry.rescaled(region, label.size, pixels.shape[1::-1]) for region in label.regions]
        beans += [(region, pixels) for region in regions if 0 < max(region.box[2:]) < PITCH_PX - 4 * RIM_PX]
    for capture, pixels in photos:
        tray, regions = np.full_like(pixels, np.median(pixels, axis=(0, 1))), []
        for top, left in PITCH_PX * np.argwhere(np.ones(np.array(tray.shape[:2]) // PITCH_PX)):
            bean, source = beans[rng.integers(len(beans))]
            x, y = np.array(bean.box[:2]) - (PITCH_PX - np.array(bean.box[2:])) // 2
            mask = geometry.within(bean, (x, y, PITCH_PX, PITCH_PX))
            patch = cv2.getRectSubPix(source, (PITCH_PX,) * 2, (x + (PITCH_PX - 1) / 2, y + (PITCH_PX - 1) / 2))
            weight = cv2.GaussianBlur(mask.astype(np.float32), (2 * RIM_PX + 1,) * 2, 0.7)
            cell = tray[top : top + PITCH_PX, left : left + PITCH_PX]
            cell[:] = cv2.blendLinear(patch, cell, weight, 1 - weight)
            regions.append(Region.of(bean.name, mask, left, top))
        yield capture, tray, Label(tray.shape[1::-1], tuple(regions))


def rightly_graded(trial: Trial) -> tuple[float, float]:
    """The share of beans, on their own trays and on mixed ones."""
    dataset, outcome = trial.dataset, trial.outcome()
    predictor, scoring = Predictor(trial.model), scoring_for(dataset.study)

    def share(results: list[ImageResult]) -> float:
        counts = [(key[0], count) for result in results for key, count in result.counts.items()]
        return sum(n for kind, n in counts if kind == "matched as") / sum(n for kind, n in counts if kind == "true")

    own = [scoring.score_image(c, label, outcome.predictions[c.id]) for c, label in dataset.labelled("test")]
    trays = mixed_trays(dataset, predictor.card.size)
    mixed = [scoring.score_image(c, label, predictor.predict(tray, channels="rgb")) for c, tray, label in trays]
    return share(own), share(mixed)


if __name__ == "__main__":
    given = arguments(__doc__, ["coffee-trays"])
    head("set", "found and rightly graded", "on mixed trays")
    for name in given.sets:
        dataset = study_of(name, given)
        row(f"`{name}`", *rightly_graded(Trial(dataset, dataset.study.train, given.work / f"{name}-suite")))
