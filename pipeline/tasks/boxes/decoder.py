"""From a detector's maps to boxes."""

from dataclasses import replace

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Label, Prediction, Region, Size
from pipeline.data.labels.objects import LEAST_SHARE_INSIDE
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine
from pipeline.inference.frames import padded
from pipeline.inference.logits import sigmoid
from pipeline.inference.object_verdicts import with_decisions
from pipeline.tasks.instances import decoder as objects

COLUMNS, NO_ANSWER = objects.COLUMNS, objects.NO_ANSWER
describe, caveat, image_rows = objects.describe, objects.caveat, objects.image_rows
LEAST_LOGIT = -3.0
SAME_BOX_IOU = 0.5
LEAST_FAINT_KEPT = 30


def decode(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    outputs = engine(image := padded(frame))
    corners, logits, shares = _candidates(outputs["logits"], len(image) // outputs["logits"].shape[1], frame.shape)
    corners *= np.tile(np.divide(size, frame.shape[1::-1]), 2)
    scores = sigmoid(card.box_scores.slope * (logits + np.log(shares.max(axis=1))) + card.box_scores.shift)
    order, sure = np.argsort(-scores, kind="stable"), int((scores >= card.box_scores.least).sum())
    rejected = shares @ np.isin(card.classes, card.line.reject)
    boxes = []
    for place, index in enumerate(order[: sure + max(LEAST_FAINT_KEPT, sure)].tolist()):
        name, score = card.classes[shares[index].argmax()], round(float(scores[index]), 4)
        box = Region.filled(name, geometry.whole_pixels(corners[index], size), score)
        risk = round(float(rejected[index]) * (1 if place < sure else score), 6)
        boxes.append(replace(box, risk=risk) if card.line.reject else box)
    found = Label(size, tuple(_with_risk_of_parts(box, boxes, card) for box in boxes[:sure]))
    doubt = round(float(np.minimum(scores, 1 - scores).sum() / (scores.sum() + 1)), 5)
    return with_decisions(Prediction(found, doubt, outputs["embedding"], faint=tuple(boxes[sure:])), card)


def _candidates(maps: np.ndarray, stride: int, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each peak's corners, logit and chances of the classes, unless a surer peak has much the same box."""
    centre = np.ascontiguousarray(maps[0, : -(-shape[0] // stride), : -(-shape[1] // stride)])
    rows, columns = np.nonzero((centre > LEAST_LOGIT) & (centre == cv2.dilate(centre, np.ones((3, 3), np.uint8))))
    cells, points = maps[:, rows, columns].T.astype(float), stride * (np.column_stack([columns, rows]) + 0.5)
    start, end = points - cells[:, 1:3], points + cells[:, 3:5]
    kept = list(
        cv2.dnn.NMSBoxes(np.hstack([start, end - start]).tolist(), sigmoid(cells[:, 0]).tolist(), 0, SAME_BOX_IOU)
    )
    shares = np.exp(cells[kept, 5:] - cells[kept, 5:].max(axis=1, keepdims=True))
    return np.hstack([start, end])[kept], cells[kept, 0], shares / shares.sum(axis=1, keepdims=True)


def _with_risk_of_parts(whole: Region, boxes: list[Region], card: Card) -> Region:
    """`boxes` come surest first. A class of part brings the score of the box that takes it past its limit."""
    for name in (name for name in card.line.reject if card.parts.get(name) == whole.name):
        parts, covered = [box for box in boxes if box.name == name], 0
        for part, inside in zip(parts, geometry.overlaps(parts, [whole])[:, 0].tolist(), strict=True):
            covered += inside if inside >= LEAST_SHARE_INSIDE * part.area else 0
            if covered > card.line.max_share.get(name, 0) * whole.area:
                whole = replace(whole, risk=max(whole.risk or 0, part.score or 0))
                break
    return whole
