"""How a frame at the working size is shaped for a network, in training and on the line alike."""

import cv2
import numpy as np

from pipeline.core.geometry import fitted
from pipeline.data.captures.decode import resize

MULTIPLE, LEAST_SIDE = 32, 64
BLUE_THRESHOLD = 130
WHITE = (255, 255, 255)


def padded(image: np.ndarray, letterbox: bool = False) -> np.ndarray:
    """Grown at the right and the bottom: as little as may be or, with `letterbox`, to a white square."""
    below, right = (rounded_up(max(image.shape[:2]) if letterbox else side) - side for side in image.shape[:2])
    border = cv2.BORDER_CONSTANT if letterbox else cv2.BORDER_REPLICATE
    return cv2.copyMakeBorder(image, 0, below, 0, right, border, value=WHITE)


def square_margins(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Above, below, left and right."""
    rows, columns = (rounded_up(max(shape[:2])) - side for side in shape[:2])
    return rows // 2, rows - rows // 2, columns // 2, columns - columns // 2


def squared(image: np.ndarray, roi: bool = False) -> np.ndarray:
    image = region_of_interest(image) if roi else image
    return cv2.copyMakeBorder(image, *square_margins(image.shape), cv2.BORDER_CONSTANT if roi else cv2.BORDER_REPLICATE)


def region_of_interest(image: np.ndarray) -> np.ndarray:
    """The jujube paper's step: the fruit alone on black, enlarged to the frame's long side."""
    dark = image[..., 2] < BLUE_THRESHOLD
    ground_is_dark = np.concatenate([dark[0], dark[-1], dark[:, 0], dark[:, -1]]).mean() > 0.5
    mask = (dark != ground_is_dark).view(np.uint8)
    cv2.drawContours(mask, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, cv2.FILLED)
    mask = cv2.medianBlur(mask, 5)
    if not mask.any():
        return image
    x, y, width, height = cv2.boundingRect(mask)
    return resize((image * mask[..., None])[y : y + height, x : x + width], fitted((width, height), max(mask.shape)))


def rounded_up(side: int) -> int:
    return max(LEAST_SIDE, side + -side % MULTIPLE)
