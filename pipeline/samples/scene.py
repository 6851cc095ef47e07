"""What a sample renderer returns: one photograph and its true labels."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Scene:
    """A rendered capture.

    image: (H, W, 3) uint8 RGB.
    regions: (class name, (H, W) bool visible pixels), one for each object or part.
    choice: the class of the whole image, for classification.
    columns: the slices this capture belongs to, for captures.csv.
    """

    image: np.ndarray
    regions: list[tuple[str, np.ndarray]] = field(default_factory=list)
    choice: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
