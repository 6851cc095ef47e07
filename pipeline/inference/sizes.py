"""An object's outline, its length and breadth, and the band that these put it in."""

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Region, Size
from pipeline.core.study import LineParams

SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16


def smooth_outline(region: Region) -> np.ndarray:
    """(N, 2) points round the largest piece, without the pixels' steps."""
    edge = max(geometry.edges(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE), key=len)[::2]
    wrapped = edge.take(np.arange(-2, len(edge) + 2), axis=0, mode="wrap").astype(np.float32)
    return cv2.approxPolyDP(cv2.filter2D(wrapped, -1, SMOOTHING[:, None])[2:-2], 0.3, True)[:, 0]


def length_and_breadth(outline: np.ndarray) -> tuple[float, float]:
    """The breadth is the narrowest slot that it would fall through, and the length lies along that slot."""
    corners = cv2.convexHull(outline)[:, 0].astype(float) @ [1, 1j]
    if len(corners) < 3:
        return 1.0, 1.0
    sides = np.roll(corners, 1) - corners
    turned = corners / (sides / np.abs(sides))[:, None]
    breadths = np.ptp(turned.imag, axis=1)
    return float(np.ptp(turned[breadths.argmin()].real)), float(breadths.min())


def band_names(line: LineParams) -> list[str]:
    """From the smallest up. What is below them all has a name too."""
    return [f"below {name}" for name, start in list(line.bands.items())[:1] if start] + list(line.bands)


def band_of(size: float, line: LineParams) -> str:
    return band_names(line)[-1 - sum(size < start for start in line.bands.values())]


def runs_off(region: Region, size: Size) -> bool:
    x, y, width, height = region.box
    margin = max(size) // 500  # a network's outline may stop just short of the edge
    return min(x, y, size[0] - x - width, size[1] - y - height) <= margin
