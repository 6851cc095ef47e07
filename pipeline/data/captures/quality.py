"""Measures of a photo as a photo: light and focus."""

import cv2
import numpy as np

MEASURED_AT = 256  # long side, so that captures of different sizes compare


def measure(pixels: np.ndarray) -> dict[str, float]:
    """From (H, W, 3) RGB at `MEASURED_AT` or less. Each figure runs from 0 to 1."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(float)
    share_below, brightness = np.cumsum(counts) / grey.size, counts @ np.arange(256) / grey.size / 255
    brightest = np.searchsorted(share_below, 0.998) / 255
    figures = {"brightness": brightness, "brightest": brightest, "blown_out": 1 - share_below[249]}
    return {name: round(float(value), 4) for name, value in {**figures, "sharpness": _sharpness(grey)}.items()}


def _sharpness(grey: np.ndarray) -> float:
    """How much steepness the steepest edges lose to a further blur. A plain background has no say in this."""
    image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.5)
    sharp, blurred = (
        cv2.magnitude(cv2.Sobel(version, cv2.CV_32F, 1, 0), cv2.Sobel(version, cv2.CV_32F, 0, 1)).ravel()
        for version in (image, cv2.GaussianBlur(image, (13, 13), 2))
    )
    steepest = np.flatnonzero(sharp >= 0.6 * sharp.max())
    return min(1, max(0, float(1 - (blurred[steepest].sum() + 1) / (sharp[steepest].sum() + 1))))
