"""Drawing shared by the sample renderers. Canvases are (H, W, 3) float32 RGB with white at 1."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

type Pair = tuple[float, float]
type Window = tuple[slice, slice]


@dataclass(frozen=True)
class Layer:
    """A thing drawn in its own window of the canvas: colour (h, w, 3) and coverage (h, w)."""

    window: Window
    colour: np.ndarray
    coverage: np.ndarray


def rgb(red: float, green: float, blue: float) -> np.ndarray:
    return np.array([red / 255, green / 255, blue / 255], np.float32)


def tint(tone: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.merge([tone * float(channel) for channel in colour]))


def ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    share = np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
    return np.asarray(share * share * (3 - 2 * share), np.float32)


def blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def mix(under: np.ndarray, over: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(under, over, 1 - coverage, coverage)


def noise(rng: np.random.Generator, shape: tuple[int, ...], cell_px: float, stretch: float = 1) -> np.ndarray:
    """Smooth (H, W) noise of about unit spread, its blobs `stretch` times longer along x."""
    cells = (int(shape[0] / cell_px) + 2, int(shape[1] / (cell_px * stretch)) + 2)
    return cv2.resize(rng.standard_normal(cells, np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def rough_noise(rng: np.random.Generator, shape: tuple[int, ...], cell_px: float) -> np.ndarray:
    detail = 0.4 * noise(rng, shape, cell_px / 2.7) + 0.15 * noise(rng, shape, cell_px / 7)
    return cv2.add(noise(rng, shape, cell_px), detail)


def sample(texture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def window_around(shape: tuple[int, ...], centre: Pair, radii: Pair, angle: float, margin_px: float) -> Window:
    """The part of the canvas that holds a turned ellipse; never empty, even for one off the frame."""
    cos, sin = math.cos(angle), math.sin(angle)

    def span(middle: float, reach: float, limit: int) -> slice:
        start = min(max(int(middle - reach - margin_px), 0), limit - 2)
        return slice(start, min(max(int(middle + reach + margin_px) + 2, start + 2), limit))

    rows = span(centre[1], math.hypot(radii[0] * sin, radii[1] * cos), shape[0])
    return rows, span(centre[0], math.hypot(radii[0] * cos, radii[1] * sin), shape[1])


def grid(window: Window) -> tuple[np.ndarray, np.ndarray]:
    y, x = (np.arange(span.start, span.stop, dtype=np.float32) for span in window)
    return x[None, :], y[:, None]


def to_local(x: np.ndarray, y: np.ndarray, centre: Pair, radii: Pair, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Position along and across a turned shape, in units of its radii."""
    cos, sin, dx, dy = math.cos(angle), math.sin(angle), x - centre[0], y - centre[1]
    return (dx * cos + dy * sin) / radii[0], (dy * cos - dx * sin) / radii[1]


def slopes(height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(height, -1, 1, 0, scale=1 / 8), cv2.Sobel(height, -1, 0, 1, scale=1 / 8)


def coverage_of(level: np.ndarray) -> np.ndarray:
    """Anti-aliased coverage of the area where `level` is positive."""
    return np.asarray(np.clip(level / (np.hypot(*slopes(level)) + 1e-6) + 0.5, 0, 1), np.float32)


def facing(height_px: np.ndarray, lean: Pair) -> np.ndarray:
    """Cosine between the surface normal and a lamp that leans (x, y) off the camera's axis, clipped at 0."""
    dx, dy = slopes(height_px)
    cosine = (1 - dx * lean[0] - dy * lean[1]) / (np.sqrt(1 + dx * dx + dy * dy) * math.hypot(1, *lean))
    return np.asarray(np.maximum(cosine, 0), np.float32)


def paint(canvas: np.ndarray, layer: Layer, shadow: float = 0, offset_px: Pair = (0, 0), soft_px: float = 2) -> None:
    under = canvas[layer.window]
    if shadow:
        shift = np.array([[1, 0, offset_px[0]], [0, 1, offset_px[1]]], np.float32)
        kept = 1 - shadow * blur(cv2.warpAffine(layer.coverage, shift, layer.coverage.shape[::-1]), soft_px)
        under = under * cv2.merge([kept] * 3)
    canvas[layer.window] = mix(under, layer.colour, layer.coverage)


def claim(owners: np.ndarray, layer: Layer, owner: int) -> None:
    """Record who is on top at each pixel, so that masks hold visible pixels only. Owner 0 is the background."""
    owners[layer.window][layer.coverage > 0.5] = owner


def visible(owners: np.ndarray, name: str) -> list[tuple[str, np.ndarray]]:
    masks = (owners == owner for owner in range(1, int(owners.max()) + 1))
    return [(name, mask) for mask in masks if mask.any()]


def leaf_sprite(rng: np.random.Generator, veins: float, teeth: float) -> np.ndarray:
    """A leaf with its tip to the right: (48, 96, 4) float32 of blade tone, vein, gloss and coverage."""
    u, v = to_local(*grid((slice(0, 48), slice(0, 96))), (47.5, 23.5), (46, 19), 0)
    v = v - rng.uniform(-0.35, 0.35) * (u * u - 0.4)
    side = np.abs(v)
    level = (1 - u * u) * (1 - 0.3 * u - 0.25 * u * u) + teeth * np.sin(55 * u) * side - side
    ribs = np.abs(np.sin(veins * (u - 0.3 * side - 0.15 * side * side) + np.sign(v)))
    vein = np.maximum(ramp(side, 0.09, 0), 0.4 * ramp(ribs, 0.35, 0) * ramp(level, 0, 0.3))
    fold = rng.uniform(3, 13) * side - rng.uniform(3, 9) * v * v - rng.uniform(0, 14) * u * u
    lit = facing(fold + 0.55 * np.sqrt(ribs + 0.05) + 0.8 * noise(rng, u.shape, 14), tuple(rng.normal(0, 0.5, 2)))
    tone = (0.25 + 0.85 * lit * lit) * (1 + 0.04 * noise(rng, u.shape, 3))
    return cv2.merge([np.asarray(plane, np.float32) for plane in (tone, vein, lit**36, coverage_of(level))])


def leaf(
    shape: tuple[int, ...],
    sprite: np.ndarray,
    centre: Pair,
    radii: Pair,
    angle: float,
    colour: np.ndarray,
    gloss: float,
) -> Layer:
    window = window_around(shape, centre, radii, angle, margin_px=9)
    rows, columns = window
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * (radii[0] / 46, radii[1] / 19)
    move = np.column_stack([turn, np.subtract(centre, (columns.start, rows.start)) - turn @ (47.5, 23.5)])
    placed = cv2.warpAffine(sprite, move, (columns.stop - columns.start, rows.stop - rows.start))
    inks = np.column_stack([colour, colour[1] * rgb(125, 110, 45), gloss * rgb(235, 240, 255), np.zeros(3)])
    return Layer(window, cv2.transform(placed, inks), np.ascontiguousarray(placed[..., 3]))


def photograph(canvas: np.ndarray, rng: np.random.Generator, blur_px: float, grain: float) -> np.ndarray:
    """Lens blur, sensor noise and rounding to uint8."""
    speckle = cv2.cvtColor(noise(rng, canvas.shape, 1.4), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(blur(canvas, blur_px), 255, speckle, 255 * grain, 0, dtype=cv2.CV_8U)
