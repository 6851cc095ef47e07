"""Finds captures that are one photo: also turned, mirrored, resized or re-encoded.

A signature that turning leaves alone proposes a few neighbours for each capture, so no step compares all pairs.
Each proposal is then checked on thumbnails, spot by spot: two trays that differ by one nut are different photos.
A bean on a belt is a few pixels of a thumbnail, so each thumbnail also holds close-ups of its most marked spots.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from pipeline.data.captures.decode import resize
from pipeline.support.cache import Cache

WHOLE = 64  # side of the whole photo
ZOOM, CLOSE_UPS, CLOSE_SIDE = 4, 3, 32
LAYOUT = np.dtype(
    [
        ("whole", np.uint8, (WHOLE, WHOLE, 3)),
        ("close_ups", np.uint8, (CLOSE_UPS, CLOSE_SIDE, CLOSE_SIDE)),  # grey, at ZOOM times the scale of `whole`
        ("corners", np.uint8, (CLOSE_UPS, 2)),  # their top and left, at that scale
        ("short_side", np.uint8),  # of the photo, up to SHARP_SIDE
    ]
)
SIDE = math.ceil(math.sqrt(LAYOUT.itemsize / 3))
SHARP_SIDE = 192  # a smaller photo cannot fill a close-up
NEIGHBOURS = 6
FREQUENCIES, FINE_FREQUENCIES, FINE_DIMENSIONS = 6, 24, 16
SIGNATURE_REACH = 0.08
FAINT = 256  # a signature much weaker than this is mostly noise, and is not scaled up
MOST_DIFFERENCE = 8.0  # grey levels, at the worst plain spot
MOST_COLOUR_DIFFERENCE = 25.0
MOST_TINT_DIFFERENCE = 18.0  # colour less grey, at the worst plain spot
MOST_DETAIL_LOST = 0.35  # of the fine detail that the two thumbnails hold
NOISE = 0.5  # grey levels of that detail
MOST_CLOSE_DIFFERENCE = 8.0  # grey levels, at the worst plain spot of a close-up


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """LAYOUT, in (SIDE, SIDE, 3) uint8. It is squeezed square, so that a quarter turn of the photo is one of it."""
    packed = np.zeros((SIDE, SIDE, 3), np.uint8)
    parts = _parts(packed)
    parts["whole"] = cv2.resize(pixels, (WHOLE, WHOLE), interpolation=cv2.INTER_AREA)
    parts["short_side"] = min(*pixels.shape[:2], SHARP_SIDE)
    parts["corners"] = _marked_spots(parts["whole"])
    grey = resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (ZOOM * WHOLE, ZOOM * WHOLE))
    parts["close_ups"] = [grey[_window(corner)] for corner in parts["corners"]]
    return packed


def find_copies(ids: Sequence[str], thumbnails: np.ndarray, cache: Path) -> list[list[str]]:
    """Sets of two or more ids, from their (N, SIDE, SIDE, 3) thumbnails."""
    if len(ids) < 2:
        return []
    pairs = _proposals(thumbnails)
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
    a, b = _parts(first), _parts(second)
    turns = [_turned(b["whole"], turn) for turn in range(8)]
    errors = np.array([cv2.norm(turn, a["whole"], cv2.NORM_L2SQR) for turn in turns])
    softness = SHARP_SIDE / int(min(a["short_side"], b["short_side"]))
    # From afar, a round thing in the middle of the frame fits several ways.
    likely = np.flatnonzero(errors <= 1.5 * errors.min()).tolist()
    return _alike(a["whole"], turns[errors.argmin()], softness) and any(
        _alike_close_up(a, b, turn, softness) for turn in likely
    )


def _alike(first: np.ndarray, second: np.ndarray, softness: float) -> bool:
    a: np.ndarray = first.astype(np.float32)
    b: np.ndarray = second.astype(np.float32)
    # A copy may have been brightened a little, or have passed through another colour profile.
    gain = np.clip((a.std() + 1) / (b.std() + 1), 0.8, 1.25)
    shift = np.array(cv2.mean(a)[:3]) - gain * np.array(cv2.mean(b)[:3])
    b = (gain * b + np.clip(shift, shift.mean() - 4, shift.mean() + 4)).astype(np.float32)
    if np.abs(cv2.blur(a - b, (5, 5))).max() > MOST_COLOUR_DIFFERENCE:
        return False
    grey_a, grey_b = cv2.cvtColor(a, cv2.COLOR_RGB2GRAY), cv2.cvtColor(b, cv2.COLOR_RGB2GRAY)
    return (
        _alike_at_each_spot(grey_a, grey_b, MOST_DIFFERENCE)
        and _alike_at_each_spot(a - grey_a[..., None], b - grey_b[..., None], MOST_TINT_DIFFERENCE * softness)
        # A faint thing may hold less detail than the noise around it, which encoding changes, and only in colour.
        and (_share_detail(grey_a, grey_b, 0) or _share_detail(a, b, NOISE))
    )


def _alike_at_each_spot(a: np.ndarray, b: np.ndarray, most: float) -> bool:
    """Resampling disturbs busy spots more than plain ones."""
    allowed = most + 0.5 * np.minimum(_local_contrast(a), _local_contrast(b))
    return bool((np.abs(cv2.blur(a - b, (2, 2))) <= allowed).all())


def _share_detail(a: np.ndarray, b: np.ndarray, noise: float) -> bool:
    a, b = (cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5) for image in (a, b))
    a, b = (detail - detail.clip(-noise, noise) for detail in (a, b))
    return bool(cv2.norm(a - b) <= MOST_DETAIL_LOST * (cv2.norm(a) + cv2.norm(b)) / 2 - noise)


def _alike_close_up(first: np.ndarray, second: np.ndarray, turn: int, softness: float) -> bool:
    """Wherever both have a close-up."""
    other = np.full((ZOOM * WHOLE, ZOOM * WHOLE), -1, np.float32)
    for corner, close_up in zip(second["corners"], second["close_ups"], strict=True):
        other[_window(corner)] = close_up
    other = _turned(other, turn)
    pairs = zip(first["close_ups"].astype(np.float32), (other[_window(own)] for own in first["corners"]), strict=True)
    return all(_close_difference(a, b, 1.6 * softness) <= MOST_CLOSE_DIFFERENCE for a, b in pairs)


def _close_difference(a: np.ndarray, b: np.ndarray, blur: float) -> float:
    """What a shift, a blur and a change of light leave unexplained, where `b` is known."""
    known = b >= 0
    if known.mean() < 0.25:
        return 0
    weight = cv2.GaussianBlur(known.astype(np.float32), (0, 0), blur) + 1e-6
    a, b = (cv2.GaussianBlur(image * known, (0, 0), blur) / weight for image in (a, b))
    mean = (a + b) / 2
    dx, dy, dxx, dyy = (cv2.Sobel(mean, -1, x, y, ksize=1) for x, y in ((1, 0), (0, 1), (2, 0), (0, 2)))
    inside = cv2.erode(known.view(np.uint8), np.ones((5, 5)), borderValue=0) > 0
    if not inside.any():
        return 0
    causes = np.stack([dx, dy, dxx, dyy, mean, np.ones_like(mean)], -1)[inside]
    difference = (a - b)[inside]
    left = difference - causes @ np.linalg.lstsq(causes, difference)[0]
    return float((np.abs(left) / (1 + np.hypot(dx, dy)[inside] / 80)).max())


def _verdict(pair: tuple[np.ndarray, np.ndarray]) -> bytes:
    return b"same" if same_photo(*pair) else b""


def _local_contrast(image: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.abs(cv2.blur(image * image, (5, 5)) - cv2.blur(image, (5, 5)) ** 2)))


def _parts(packed: np.ndarray) -> np.ndarray:
    """A thumbnail's fields, as a view."""
    return np.ndarray((), LAYOUT, packed)


def _marked_spots(whole: np.ndarray) -> np.ndarray:
    """Corners for close-ups. Shading and straight edges, such as a belt's, do not count as marks."""
    marks = cv2.GaussianBlur(np.sum([cv2.cornerMinEigenVal(own, 5) for own in cv2.split(whole)], 0), (0, 0), 1.5)
    peaks = marks * (marks == cv2.dilate(marks, np.ones((7, 7))))
    spots = np.transpose(np.unravel_index(np.argpartition(-peaks, CLOSE_UPS, axis=None)[:CLOSE_UPS], peaks.shape))
    return np.asarray(np.clip(ZOOM * spots + (ZOOM - CLOSE_SIDE) // 2, 0, ZOOM * WHOLE - CLOSE_SIDE))


def _window(corner: np.ndarray) -> tuple[slice, ...]:
    return tuple(slice(start, start + CLOSE_SIDE) for start in corner.tolist())


def _turned(image: np.ndarray, turn: int) -> np.ndarray:
    """One of the eight ways to turn and mirror."""
    side = cv2.transpose(image) if turn >= 4 else image
    return cv2.flip(side, turn % 4 - 2) if turn % 4 else side


def _proposals(thumbnails: np.ndarray) -> list[tuple[int, int]]:
    from scipy.spatial import KDTree

    coarse = _signatures(thumbnails, FREQUENCIES)
    _, near = KDTree(coarse).query(coarse, NEIGHBOURS + 1, distance_upper_bound=SIGNATURE_REACH, workers=-1)
    pairs = [(i, j) for i, row in enumerate(near.tolist()) for j in row if j < len(near)]
    # Among frames that are all alike from afar, a copy stands out only by the detail in which they differ.
    crowded = np.flatnonzero(near[:, -1] < len(near))
    if len(crowded) > NEIGHBOURS:
        fine = _signatures((thumbnails[row] for row in crowded), FINE_FREQUENCIES)
        fine -= fine.mean(axis=0)
        fine = fine @ np.linalg.eigh(fine.T @ fine)[1][:, -FINE_DIMENSIONS:]
        _, near = KDTree(fine).query(fine, NEIGHBOURS // 2 + 1, workers=-1)
        pairs += [(i, j) for i, row in zip(crowded.tolist(), crowded[near].tolist(), strict=True) for j in row]
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})


def _signatures(thumbnails: Iterable[np.ndarray], frequencies: int) -> np.ndarray:
    """Mirroring only changes the signs of cosine coefficients, and a quarter turn also transposes them."""
    cosines = cv2.dct(np.eye(WHOLE, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :frequencies]
    greys = (cv2.cvtColor(_parts(packed)["whole"], cv2.COLOR_RGB2GRAY) for packed in thumbnails)
    strengths = np.abs([cosines.T @ grey @ cosines for grey in greys])
    strengths[:, 0, 0] = 0
    transposed = strengths.swapaxes(1, 2)
    signatures = (np.triu(strengths + transposed) + np.tril(np.abs(strengths - transposed), -1)).reshape(
        len(strengths), -1
    )
    return np.asarray(signatures / (np.linalg.norm(signatures, axis=1, keepdims=True) + FAINT))
