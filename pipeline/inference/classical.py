"""The papers' baselines that need no network. Each finds the foreground of an (H, W, 3) RGB frame, as (H, W) bool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pipeline.inference import grabcut

SURE = 4.0  # the logit given to every answer
type Colours = Sequence[Sequence[float]]  # the usual Lab colours of the foreground in `train`


def grow_regions(image: np.ndarray, colours: Colours, seed: float, grow: float) -> np.ndarray:
    """From pixels very near a usual colour, outwards through those fairly near."""
    lab: np.ndarray = cv2.blur(to_lab(image), (5, 5))
    distance = np.min([np.linalg.norm(lab - colour, axis=2) for colour in np.array(colours, np.float32)], axis=0)
    ids = cv2.connectedComponents((distance < grow).view(np.uint8))[1]
    return np.isin(ids, ids[_opened(distance < seed, 1)]) & (ids > 0)


def inside_edges(image: np.ndarray, _: Colours, channel: int, strength: int, gap: int) -> np.ndarray:
    """Canny's edges in one Lab channel, with their gaps closed, filled."""
    plane = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2LAB)[..., channel], (5, 5), 0)
    edges = cv2.morphologyEx(cv2.Canny(plane, strength / 2, strength), cv2.MORPH_CLOSE, _disc(gap))
    outlines = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return _opened(cv2.drawContours(edges, outlines, -1, 255, cv2.FILLED) > 0, 2)


def otsu(image: np.ndarray, _: Colours, green: int, green_less_blue: int) -> np.ndarray:
    """Above Otsu's threshold, moved by an offset, in both G and G-B."""
    planes = ((image[..., 1], green), (cv2.subtract(image[..., 1], image[..., 2]), green_less_blue))
    first, second = (plane > cv2.threshold(plane, 0, 255, cv2.THRESH_OTSU)[0] + offset for plane, offset in planes)
    return np.asarray(first & second)


def k_means(image: np.ndarray, colours: Colours, clusters: int) -> np.ndarray:
    """The cluster in Lab's a and b that lies nearest to the foreground's mean."""
    tints = to_lab(image)[..., 1:]
    centres = cluster_centres(tints[::4, ::4].reshape(-1, 2), clusters)
    nearest = np.argmin([np.square(tints - centre).sum(axis=2) for centre in centres], axis=0)
    return np.asarray(nearest == np.linalg.norm(centres - np.mean(colours, axis=0)[1:], axis=1).argmin())


def cut_from_rectangle(image: np.ndarray, _: Colours, margin: float) -> np.ndarray:
    rows, columns = (max(1, round(margin * side)) for side in image.shape[:2])
    marks = np.full(image.shape[:2], cv2.GC_BGD, np.uint8)
    marks[rows:-rows, columns:-columns] = cv2.GC_PR_FGD
    return grabcut.cut(image, marks)


@dataclass(frozen=True)
class Method:
    find: Callable[..., np.ndarray]
    choices: dict[str, Sequence[float]]  # every combination is tried on `train`


OFFSETS = (-255, -20, 0, 15, 30, 45, 60, 80)  # the first switches a plane off
METHODS = {
    "region-growing": Method(grow_regions, {"seed": (2, 4, 8), "grow": (8, 11, 15, 20, 27)}),
    "edges": Method(inside_edges, {"channel": (0, 1, 2), "strength": (8, 15, 30, 60, 120), "gap": (1, 3, 6, 12)}),
    "otsu": Method(otsu, {"green": OFFSETS, "green_less_blue": OFFSETS}),
    "k-means": Method(k_means, {"clusters": (2, 3, 4, 6, 9)}),
    "grabcut": Method(cut_from_rectangle, {"margin": (0.03, 0.15, 0.3)}),
}


@dataclass(frozen=True)
class Classical:
    """A tuned method, which answers as a network does. All that it finds is of one class."""

    name: str
    settings: dict[str, Any]
    classes: int

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        found = METHODS[self.name].find(image, self.settings["colours"], **self.settings["chosen"])
        logits = np.full((self.classes + 1, *found.shape), -2 * SURE, np.float32)
        logits[0], logits[self.settings["class"]] = 0, np.where(found, SURE, -SURE)
        histogram = cv2.calcHist([image], [0, 1, 2], None, [4] * 3, [0, 256] * 3).ravel()
        return {"logits": logits, "embedding": np.sqrt(histogram / histogram.sum())}


def to_lab(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2LAB).astype(np.float32)


def cluster_centres(points: np.ndarray, count: int) -> np.ndarray:
    cv2.setRNGSeed(0)
    stop = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 20, 0.5)
    return cv2.kmeans(points, min(count, len(points)), np.empty(0, np.int32), stop, 1, cv2.KMEANS_PP_CENTERS)[2]


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def _opened(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(radius)) > 0
