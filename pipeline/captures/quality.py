"""Measures of a photo as a photo: light and focus."""

import cv2
import numpy as np

MEASURED_AT = 256  # long side, so that captures of different sizes compare


def measure(pixels: np.ndarray) -> dict[str, float]:
    """From (H, W, 3) RGB at `MEASURED_AT` or less. Each figure runs from 0 to 1."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    share_below = np.cumsum(np.bincount(grey.ravel(), minlength=256)) / grey.size
    brightest = np.searchsorted(share_below, 0.998) / 255
    figures = {"brightness": grey.mean() / 255, "brightest": brightest, "blown_out": 1 - share_below[249]}
    return {name: round(float(value), 4) for name, value in {**figures, "sharpness": _sharpness(grey)}.items()}


def _sharpness(grey: np.ndarray) -> float:
    """How much steepness the steepest edges lose to a further blur. A plain background has no say in this."""
    image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.5)
    slopes = [
        cv2.magnitude(cv2.Sobel(version, cv2.CV_32F, 1, 0), cv2.Sobel(version, cv2.CV_32F, 0, 1)).ravel()
        for version in (image, cv2.GaussianBlur(image, (0, 0), 2))
    ]
    steepest = slopes[0] >= 0.6 * slopes[0].max()
    return float(np.clip(1 - (slopes[1][steepest].sum() + 1) / (slopes[0][steepest].sum() + 1), 0, 1))
