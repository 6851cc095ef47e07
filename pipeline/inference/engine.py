"""What answers a frame at the working size: a network, or a classical method in its place."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pipeline.inference import frames, grabcut
from pipeline.inference.card import NETWORK, Card
from pipeline.inference.classical import Classical
from pipeline.inference.logits import Logits
from pipeline.inference.runtime import Network

type Engine = Callable[[np.ndarray], dict[str, np.ndarray]]


def open_engine(card: Card, folder: Path, many: bool) -> Engine:
    if card.processing.settings is not None:
        return Classical(card.processing.model, card.processing.settings, len(card.classes))
    return Network(folder / NETWORK, card.precision, many)


def read_logits(card: Card, engine: Engine, frame: np.ndarray) -> tuple[Logits, np.ndarray]:
    """With the frame's embedding."""
    image = frame if isinstance(engine, Classical) else frames.padded(frame, card.processing.letterbox)
    outputs, count = engine(image), len(card.classes) + 1
    maps = outputs["logits"]
    core = maps[count] if len(maps) > count else None
    logits = Logits(maps[:count], core, (frame.shape[1], frame.shape[0]), len(image) // maps.shape[1])
    return grabcut.refined(frame, logits) if card.processing.grabcut else logits, outputs["embedding"]
