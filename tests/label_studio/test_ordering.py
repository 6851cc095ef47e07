from collections import Counter

import numpy as np

from pipeline.core.records import Capture, Prediction
from pipeline.label_studio.ordering import interleave, most_informative_first


def captures(*names):
    return [Capture(name, name, (1, 1)) for name in names]


def test_doubt_comes_first_but_a_twin_of_what_was_sent_or_labelled_waits():
    looks_and_doubts = {"hard": (0, 0.9), "its twin": (0, 0.8), "other": (1, 0.3), "easy": (2, 0.1)}
    looks_and_doubts |= {"like the labelled": (3, 0.99), "labelled": (3, 0)}
    predictions = {name: Prediction(None, doubt, np.eye(4)[look]) for name, (look, doubt) in looks_and_doubts.items()}
    *waiting, labelled = captures(*predictions)
    assert [own.id for own in most_informative_first(waiting, predictions, [labelled])][:3] == ["hard", "other", "easy"]


def test_every_stretch_of_the_queue_holds_each_side_in_proportion():
    queues = {"train": captures(*"t" * 30), "val": captures(*"v" * 10)}
    order = "".join(capture.id for capture in interleave(queues, Counter()))
    assert all(order[start : start + 4].count("v") == 1 for start in range(0, 40, 4))
    assert "".join(capture.id for capture in interleave(queues, Counter(train=30))).startswith("vvvv")
