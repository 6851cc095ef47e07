"""Finds captures that are one photo: also turned, mirrored, resized or re-encoded.

A signature that turning leaves alone proposes a few neighbours for each capture, so no step compares all pairs.
Each proposal is then checked on thumbnails, spot by spot: two trays that differ by one nut are different photos.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from pipeline.cache import Cache

SIDE = 64
NEIGHBOURS = 6
FREQUENCIES = 6
SIGNATURE_REACH = 0.08
MOST_DIFFERENCE = 8.0  # grey levels, at the worst plain spot
MOST_COLOUR_DIFFERENCE = 25.0
MOST_DETAIL_LOST = 0.35  # of the fine detail that the two thumbnails hold


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3) uint8, squeezed square, so that a quarter turn of the photo is one of the thumbnail."""
    return cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def find_copies(ids: Sequence[str], thumbnails: np.ndarray, cache: Path) -> list[list[str]]:
    """Sets of two or more ids, from their (N, SIDE, SIDE, 3) thumbnails."""
    from scipy.spatial import KDTree

    if len(ids) < 2:
        return []
    signatures = _signatures(thumbnails)
    _, near = KDTree(signatures).query(signatures, NEIGHBOURS + 1, distance_upper_bound=SIGNATURE_REACH, workers=-1)
    pairs = sorted({(min(i, j), max(i, j)) for i, row in enumerate(near.tolist()) for j in row if i != j < len(ids)})
    verdicts = Cache(cache, __name__).map(
        _verdict, [(thumbnails[i], thumbnails[j]) for i, j in pairs], [ids[i] + ids[j] for i, j in pairs], "Comparing"
    )
    links = [pair for pair, is_same in zip(pairs, verdicts, strict=True) if is_same]
    return [[ids[row] for row in members] for members in linked_sets(len(ids), links) if len(members) > 1]


def linked_sets(count: int, links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The numbers below `count`, gathered by their links; each set and the list are in rising order."""
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(range(count))
    for first, second in links:
        sets.merge(first, second)
    return sorted(sorted(members) for members in sets.subsets())


def same_photo(first: np.ndarray, second: np.ndarray) -> bool:
    a: np.ndarray = first.astype(np.float32)
    b: np.ndarray = _turned_like(second, first).astype(np.float32)
    # A copy may have been brightened a little, or have passed through another colour profile.
    gain = np.clip((a.std() + 1) / (b.std() + 1), 0.8, 1.25)
    shift = np.array(cv2.mean(a)[:3]) - gain * np.array(cv2.mean(b)[:3])
    b = (gain * b + np.clip(shift, shift.mean() - 4, shift.mean() + 4)).astype(np.float32)
    if np.abs(cv2.blur(a - b, (5, 5))).max() > MOST_COLOUR_DIFFERENCE:
        return False
    a, b = cv2.cvtColor(a, cv2.COLOR_RGB2GRAY), cv2.cvtColor(b, cv2.COLOR_RGB2GRAY)
    # Resampling disturbs busy spots more than plain ones.
    allowed = MOST_DIFFERENCE + 0.5 * np.minimum(_local_contrast(a), _local_contrast(b))
    if (np.abs(cv2.blur(a - b, (2, 2))) > allowed).any():
        return False
    a, b = (cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5) for image in (a, b))
    return bool(cv2.norm(a - b) <= MOST_DETAIL_LOST * (cv2.norm(a) + cv2.norm(b)) / 2)


def _verdict(pair: tuple[np.ndarray, np.ndarray]) -> bytes:
    return b"same" if same_photo(*pair) else b""


def _local_contrast(grey: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.abs(cv2.blur(grey * grey, (5, 5)) - cv2.blur(grey, (5, 5)) ** 2)))


def _turned_like(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    sides = (image, cv2.transpose(image))
    turns = [*sides, *(cv2.flip(side, axis) for side in sides for axis in (0, 1, -1))]
    return min(turns, key=lambda turn: cv2.norm(turn, other, cv2.NORM_L2SQR))


def _signatures(thumbnails: np.ndarray) -> np.ndarray:
    """Mirroring only changes the signs of cosine coefficients, and a quarter turn also transposes them."""
    cosines = cv2.dct(np.eye(SIDE, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :FREQUENCIES]
    strengths = np.abs([cosines.T @ cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) @ cosines for image in thumbnails])
    strengths[:, 0, 0] = 0
    transposed = strengths.swapaxes(1, 2)
    signatures = (np.triu(strengths + transposed) + np.tril(np.abs(strengths - transposed), -1)).reshape(
        len(strengths), -1
    )
    return np.asarray(signatures / (np.linalg.norm(signatures, axis=1, keepdims=True) + SIDE))
