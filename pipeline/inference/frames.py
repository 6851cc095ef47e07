"""How a frame at the working size is shaped for a network, in training and on the line alike."""

import cv2
import numpy as np

MULTIPLE, LEAST_SIDE = 32, 64


def padded(image: np.ndarray) -> np.ndarray:
    """Grown at the right and the bottom."""
    below, right = (_rounded_up(side) - side for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)


def square_margins(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Above, below, left and right."""
    rows, columns = (_rounded_up(max(shape[:2])) - side for side in shape[:2])
    return rows // 2, rows - rows // 2, columns // 2, columns - columns // 2


def squared(image: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(image, *square_margins(image.shape), cv2.BORDER_REPLICATE)


def _rounded_up(side: int) -> int:
    return max(LEAST_SIDE, side + -side % MULTIPLE)
