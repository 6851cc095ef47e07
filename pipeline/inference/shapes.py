"""From a segmenter's logits at the working size to regions at the capture's size.

Each region is enlarged on its own, from its logits and not from its mask, so outlines are smooth and areas true.
"""

from dataclasses import replace

import cv2
import numpy as np

from pipeline.core.records import Region, Size
from pipeline.core.study import LineParams, Schema, Strict
from pipeline.inference import separation
from pipeline.inference.logits import Logits, sigmoid

LEAST_OBJECT_PX = 16  # at the working size, where objects are some 30 pixels across
LEAST_SPOT_PX = 4


class Outlines(Strict):
    """How objects are cut from the logits. Packaging calibrates it."""

    level: float = 0  # the margin at which an object's edge lies
    part_levels: dict[str, float] = {}
    neck: float = 0  # a waist narrower than this share of both its sides lies between two objects
    dent: float | None = None  # an outline with a deeper bay than this may be a clump


def class_regions(logits: Logits, schema: Schema, size: Size) -> list[Region]:
    """One region for each connected piece of each class."""
    regions = []
    for name in schema.classes:
        margin = logits.margin(schema.class_id(name))
        for window, own in separation.blobs(margin > 0):
            score = float(sigmoid(margin[window][own]).mean())
            regions.append(_enlarged(name, margin[window], (window, own), logits.frame, size, score))
    return [region for region in regions if region.area]


def object_regions(
    logits: Logits, schema: Schema, outlines: Outlines, size: Size, line: LineParams | None = None
) -> list[Region]:
    """Each object, filled, and then its parts. Where a network learnt no cores, the parts mark the objects."""
    margin = logits.foreground() - outlines.level
    parts = {name: logits.margin(schema.class_id(name)) - outlines.part_levels.get(name, 0) for name in schema.parts}
    if len(parts) > 1:  # at their own levels two could claim one pixel
        runner_up = np.maximum(np.partition(np.array(list(parts.values())), -2, axis=0)[-2], 0)
        parts = {name: own - runner_up for name, own in parts.items()}
    core = None if logits.core is None else logits.enlarged(logits.core)
    marks = np.maximum.reduce(list(parts.values()) or [margin]) if core is None else core
    regions = []
    for window, own in separation.objects(margin > 0, marks, outlines.neck, outlines.dent, needs_core=core is not None):
        rows, columns = own.nonzero()
        if len(rows) < LEAST_OBJECT_PX:
            continue
        votes = _votes(logits.at(rows[::3] + window[0].start, columns[::3] + window[1].start), schema)
        name = max(votes, key=votes.__getitem__)
        score = float(sigmoid(margin[window][own]).mean() * (1 if core is None else sigmoid(core[window][own].max())))
        if outlines.dent and (dent := separation.dent(own)) > outlines.dent:
            score *= (outlines.dent / dent) ** 2
        maps = {part: np.minimum(parts[part][window], margin[window]) for part in parts if schema.parts[part] == name}
        whole = _enlarged(name, margin[window], (window, own), logits.frame, size, score)
        if line and line.reject:
            whole = replace(whole, risk=_risk(votes, {part: parts[part][window][own] for part in maps}, line))
        regions += [whole, *(_enlarged(part, maps[part], (window, own), logits.frame, size, score) for part in maps)]
    return [region for region in regions if region.area]


def _votes(logits: np.ndarray, schema: Schema) -> dict[str, float]:
    """The chance of each class of object, from one object's (classes + 1, pixels) logits."""
    shares = np.exp(logits - logits.max(axis=0))
    sums = (shares / shares.sum(axis=0)).sum(axis=1)[1:] + 1e-9
    votes: dict[str, float] = {}
    for name, vote in zip(schema.classes, (sums / sums.sum()).tolist(), strict=True):
        whole = schema.parts.get(name, name)
        votes[whole] = votes.get(whole, 0) + vote
    return votes


def _risk(votes: dict[str, float], margins: dict[str, np.ndarray], line: LineParams) -> float:
    """For a part, it is how sure the network is of the pixel that would take that part past its limit."""
    risks = [sum(votes.get(name, 0) for name in line.reject)]
    for name in margins.keys() & line.reject:
        allowed = max(LEAST_SPOT_PX - 1, int(line.max_share.get(name, 0) * len(margins[name])))
        risks.append(float(sigmoid(-np.partition(-margins[name].astype(float), allowed)[allowed])))
    return round(min(1, max(risks)), 6)


def _enlarged(name: str, margin: np.ndarray, piece: separation.Piece, frame: Size, size: Size, score: float) -> Region:
    window, own = piece
    margin = np.where(own, margin, -np.abs(margin))
    scale = np.array(size) / frame
    corner = np.array([window[1].start, window[0].start])
    start = np.floor(corner * scale).astype(int)
    extent = np.minimum(np.ceil((corner + margin.shape[::-1]) * scale).astype(int), size) - start
    to_window = np.column_stack([np.diag(1 / scale), (start + 0.5) / scale - 0.5 - corner])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(margin, to_window, extent.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Region.of(name, large > 0, int(start[0]), int(start[1]), round(score, 4))
