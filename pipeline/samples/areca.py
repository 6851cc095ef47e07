"""Betel nut halves, cut side up, on a back-lit tray."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pipeline.samples import painting as p
from pipeline.samples.scene import Scene

TILTED_SHARE = 0.05
CUT_OFF_SHARE = 0.1


@dataclass(frozen=True)
class Nut:
    centre: p.Pair
    radii: p.Pair
    angle: float
    bend: float
    taper: float
    bluntness: float
    tilted: bool

    def local(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        u, v = p.to_local(x, y, self.centre, self.radii, self.angle)
        return u, (v - self.bend * (u * u - 0.3)) / (1 + self.taper * np.clip(u, -1, 1))

    def level(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Positive inside the outline, 1 at the middle."""
        return np.asarray(1 - u * u - np.abs(v) ** self.bluntness)

    def outline(self) -> tuple[np.ndarray, np.ndarray]:
        turn = np.linspace(0, math.tau, 64)
        u, v = np.cos(turn), np.sign(np.sin(turn)) * np.abs(np.sin(turn)) ** (2 / self.bluntness)
        along, across = u * self.radii[0], (v * (1 + self.taper * u) + self.bend * (u * u - 0.3)) * self.radii[1]
        points = (along + 1j * across) * np.exp(1j * self.angle) + complex(*self.centre)
        return points.real, points.imag

    def overlap(self, other: Nut) -> float:
        """The level of the other nut's deepest point: negative while the two are apart."""
        return float(self.level(*self.local(*other.outline())).max())


def render(index: int, rng: np.random.Generator, size: tuple[int, int] = (640, 480)) -> Scene:
    """`size` is (width, height). Odd trays are stained, and two in every four hold touching nuts."""
    stained, touching = index % 2 == 1, index % 4 >= 2
    canvas, scale = tray(rng, size, stained), max(size) / 640
    shells, cavities = np.zeros((2, size[1], size[0]), np.uint8)
    for number, nut in enumerate(lay_out(rng, size, touching), start=1):
        layer, hollow = draw_nut(rng, nut, canvas.shape)
        p.paint(canvas, layer, shadow=0.25, offset_px=(scale, 2 * scale), soft_px=3 * scale)
        p.claim(shells, layer, number)
        p.claim(cavities, replace(layer, coverage=hollow), number)
    regions = p.visible(shells, "shell") + p.visible(cavities * (cavities == shells), "cavity")
    image = p.photograph(canvas, rng, blur_px=0.65, grain=0.01)
    return Scene(image, regions, columns={"tray": "stained" if stained else "clean"})


def random_nut(rng: np.random.Generator, size: tuple[int, int]) -> Nut:
    length, tilted = max(size) * rng.uniform(0.095, 0.128), rng.random() < TILTED_SHARE
    radii = (length, length * rng.uniform(0.38, 0.48) * (0.85 if tilted else 1))
    # Keeping the middle off the very edge leaves some cavity in view for every shell.
    centre = (size[0] * rng.uniform(0.04, 0.96), size[1] * rng.uniform(0.04, 0.96))
    bend, taper, bluntness = rng.uniform(-0.2, 0.2), rng.uniform(-0.16, 0.16), rng.uniform(1.5, 2)
    return Nut(centre, radii, rng.uniform(0, math.tau), bend, taper, bluntness, tilted)


def pushed_against(rng: np.random.Generator, nut: Nut, other: Nut) -> Nut:
    heading = other.angle + math.pi / 2 * float(rng.choice([0, 1, 1, 2, 3, 3])) + rng.normal(0, 0.15)
    nut = replace(nut, angle=other.angle + rng.normal(0, 0.18))
    near, far = other.radii[1], 1.2 * (other.radii[0] + nut.radii[0])
    for _ in range(10):
        gap = (near + far) / 2
        nut = replace(
            nut, centre=(other.centre[0] + gap * math.cos(heading), other.centre[1] + gap * math.sin(heading))
        )
        # Husks give a little, so real nuts meet along an edge rather than at a point.
        near, far = (gap, far) if max(other.overlap(nut), nut.overlap(other)) > 0.14 else (near, gap)
    return nut


def in_frame(nut: Nut, size: tuple[int, int], spill: float) -> bool:
    slack = spill * nut.radii[0] - 3
    return all(-slack < at.min() and at.max() < limit + slack for at, limit in zip(nut.outline(), size, strict=True))


def lay_out(rng: np.random.Generator, size: tuple[int, int], touching: bool) -> list[Nut]:
    count, huddle = rng.choice([5, 6, 6, 6, 6, 7]), rng.choice([2, 2, 3]) if touching else 0
    cut_off = rng.random() < CUT_OFF_SHARE
    nuts: list[Nut] = []
    for attempt in range(600):
        nut, others = random_nut(rng, size), nuts
        if 0 < len(nuts) < huddle and attempt < 100:
            nut, others = pushed_against(rng, nut, nuts[-1]), nuts[:-1]
        if cut_off and len(nuts) == count - 1:
            placed = in_frame(nut, size, spill=0.7) and not in_frame(nut, size, spill=0.2)
        else:
            placed = in_frame(nut, size, spill=0)
        if placed and all(max(other.overlap(nut), nut.overlap(other)) < -0.4 for other in others):
            nuts.append(nut)
        if len(nuts) == count:
            break
    return nuts


def tray(rng: np.random.Generator, size: tuple[int, int], stained: bool) -> np.ndarray:
    shape, scale = size[::-1], max(size) / 640
    u, v = p.to_local(*p.grid((slice(0, size[1]), slice(0, size[0]))), (size[0] / 2, size[1] / 2), size, 0)
    glow = rng.uniform(0.96, 1.02) - 0.2 * (u * u + v * v) + 0.008 * p.noise(rng, shape, 90 * scale)
    canvas = p.tint(glow, p.rgb(250, 250, rng.uniform(240, 255)))
    for spill in range(rng.integers(12, 24) if stained else rng.integers(0, 4)):
        radius = scale * (rng.uniform(14, 48) if stained and spill < 6 else rng.uniform(1.5, 8 if stained else 3))
        stain(rng, canvas, radius)
    return canvas


def stain(rng: np.random.Generator, canvas: np.ndarray, radius_px: float) -> None:
    centre = (rng.uniform(0, canvas.shape[1]), rng.uniform(0, canvas.shape[0]))
    radii, angle = (radius_px * rng.uniform(1, 2.2), radius_px * 0.8), rng.uniform(0, math.pi)
    window = p.window_around(canvas.shape, centre, radii, angle, margin_px=0.7 * radii[0])
    u, v = p.to_local(*p.grid(window), centre, radii, angle)
    level = 1 - np.hypot(u, v) + 0.16 * p.blur(p.rough_noise(rng, u.shape, max(radius_px, 7)), 1 + radius_px / 12)
    # Brine dries darkest at its rim, which makes a stain resemble a husk around a hollow.
    depth = 0.55 + 0.45 * p.ramp(level, 0.16, 0) + 0.13 * p.noise(rng, u.shape, max(radius_px / 2, 2))
    depth = np.maximum(depth, 0) * p.coverage_of(level) * float(rng.choice([0.2, 0.35, 0.6, 1.2, 2.1]))
    canvas[window] *= np.exp(p.tint(depth, -p.rgb(150, 255, 400)))


def draw_nut(rng: np.random.Generator, nut: Nut, shape: tuple[int, ...]) -> tuple[p.Layer, np.ndarray]:
    """The nut, and the coverage of its cavity in the same window."""
    length, width = nut.radii
    window = p.window_around(shape, nut.centre, nut.radii, nut.angle, margin_px=0.25 * length)
    u, v = nut.local(*p.grid(window))
    mottle = p.rough_noise(rng, u.shape, 0.35 * length)
    outer = nut.level(u, v) + 0.02 * mottle
    offset, across = (0.45, rng.uniform(0.17, 0.25)) if nut.tilted else (rng.normal(0, 0.04), rng.uniform(0.4, 0.56))
    inner = nut.level((u - rng.normal(0, 0.03)) / rng.uniform(0.58, 0.72), (v - offset * (1 - u * u)) / across)
    inner = inner + 0.06 * p.rough_noise(rng, u.shape, 0.3 * length)
    hollow = p.coverage_of(np.minimum(inner, 3 * (outer - 0.18)))
    fibres = p.sample(
        p.noise(rng, (96, 96), 2, stretch=7), 48 + 40 * u, 48 + 26 * v / np.maximum(1.1 - 0.6 * u * u, 0.3)
    )
    rim = p.ramp(outer + (0.7 * np.minimum(v, 0) if nut.tilted else 0), 0.05, 0.32)
    husk = p.tint((0.4 + 0.6 * rim) * (1 + 0.16 * fibres + 0.07 * mottle), p.rgb(112, 72, 42) * rng.uniform(0.7, 1.2))
    husk *= p.tint(1 + 0.4 * p.ramp(inner, -0.7, -0.1), np.ones(3))
    lining = (
        p.rgb(168, 124, 84) * rng.uniform(0.8, 1.1) if rng.random() < 0.5 else p.rgb(72, 38, 26) * rng.uniform(0.7, 1.2)
    )
    creases = p.noise(rng, u.shape, max(0.09 * length, 1))
    floor = p.tint((0.5 + 0.5 * p.ramp(inner, 0, 0.55)) * (1 + 0.06 * creases + 0.08 * mottle), lining)
    height = width * (0.2 * p.ramp(outer, -0.1, 0.4) - 0.3 * p.ramp(inner, 0, 1.1) + 0.012 * creases + 0.006 * fibres)
    lit = p.facing(height, (-0.35, -0.5))
    colour = p.mix(husk, floor, hollow) * p.tint(0.45 + 0.65 * lit, np.ones(3))
    colour += p.tint(lit**70 * rng.uniform(0.05, 0.3), p.rgb(255, 240, 225))
    return p.Layer(window, colour, p.coverage_of(outer)), hollow
