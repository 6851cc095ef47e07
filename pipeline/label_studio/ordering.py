"""Which unlabelled captures to send first."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.core.records import Capture, Prediction
from pipeline.support.files import digest

MOST_CHOSEN_WITH_CARE = 1000  # each choice looks at every capture, and a model is retrained long before this many


def at_random(captures: Sequence[Capture], seed: int) -> list[Capture]:
    return sorted(captures, key=lambda capture: digest(f"order/{seed}/{capture.id}"))


def most_informative_first(
    captures: Sequence[Capture], predictions: Mapping[str, Prediction], labelled: Sequence[Capture]
) -> list[Capture]:
    """Each next is the one that the model doubts most and that looks least like any labelled or chosen before."""
    if not captures:
        return []
    looks = np.array([predictions[capture.id].embedding for capture in (*captures, *labelled)])
    looks -= looks.mean(axis=0)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-9
    looks, known = looks[: len(captures)], looks[len(captures) :]
    doubts = np.array([predictions[capture.id].doubt for capture in captures]) + 1e-6
    novelty = np.full(len(captures), 2.0)
    for look in known:
        novelty = np.minimum(novelty, 1.001 - looks @ look)
    order = []
    for _ in range(min(len(captures), MOST_CHOSEN_WITH_CARE)):
        order.append(int((doubts * novelty).argmax()))
        novelty = np.minimum(novelty, 1.001 - looks @ looks[order[-1]])
        doubts[order[-1]] = -1
    rest = [int(index) for index in np.argsort(-doubts, kind="stable") if doubts[index] > 0]
    return [captures[index] for index in order + rest]


def interleave(queues: Mapping[str, Sequence[Capture]], done: Counter[str]) -> list[Capture]:
    """Merges the sides so that, counting those `done` before, every stretch holds each in proportion."""
    places = [
        ((done[side] + index + 0.5) / (done[side] + len(queue)), capture)
        for side, queue in queues.items()
        for index, capture in enumerate(queue)
    ]
    return [capture for _, capture in sorted(places, key=lambda pair: pair[0])]
