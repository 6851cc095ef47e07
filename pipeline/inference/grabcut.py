"""GrabCut, seeded from a network's map in place of a person's clicks, as in the tea paper."""

from dataclasses import replace

import cv2
import numpy as np

from pipeline.inference.logits import Logits

ROUNDS = 3
SURE_MARGIN = 3.0  # a chance of 95%
LEAST_PIXELS = 10  # on each side, for its colour model


def cut(image: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """(H, W) bool foreground, from (H, W) uint8 marks such as cv2.GC_PR_FGD."""
    inside = np.count_nonzero(marks & 1)
    if min(inside, marks.size - inside) >= LEAST_PIXELS:
        cv2.setRNGSeed(0)
        models = np.zeros((1, 65)), np.zeros((1, 65))
        marks = cv2.grabCut(image, marks, (0, 0, 1, 1), *models, ROUNDS, cv2.GC_INIT_WITH_MASK)[0]
    return (marks & 1) > 0


def refined(frame: np.ndarray, logits: Logits) -> Logits:
    """GrabCut decides the pixels that the network is not sure of."""
    classes = np.stack([logits.enlarged(own) for own in logits.classes])
    best = classes[1:].max(axis=0)
    margin = best - classes[0]
    kinds = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD], np.uint8)
    found = cut(frame, kinds[np.digitize(margin, [-SURE_MARGIN, 0, SURE_MARGIN])])
    classes[0] = best - np.where(found, 1, -1) * np.abs(margin)
    return replace(
        logits, classes=classes, core=None if logits.core is None else logits.enlarged(logits.core), stride=1
    )
