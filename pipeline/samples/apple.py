"""Apples on the tree, among leaves, branches and gaps of sky."""

import math

import cv2
import numpy as np

from pipeline.samples import painting as p
from pipeline.samples.scene import Scene

HEIGHT, WIDTH = SHAPE = (288, 384)
STRATA = (("front-lit", "red"), ("front-lit", "green"), ("back-lit", "red"), ("back-lit", "green"))


def render(index: int, rng: np.random.Generator) -> Scene:
    light, colour = STRATA[index % 4]
    back_lit = light == "back-lit"
    sun = (rng.uniform(-0.7, 0.7), rng.uniform(-0.8, -0.3))
    sprites = [p.leaf_sprite(rng, veins=rng.uniform(8, 11), teeth=0.03) for _ in range(5)]
    canvas, owners = far_trees(rng, back_lit), np.zeros(SHAPE, np.uint8)

    def add_leaf(centre: p.Pair, length_px: float, exposure: float, shadow: float) -> None:
        radii, angle = (length_px, length_px * rng.uniform(0.28, 0.55)), rng.normal(math.pi / 2, 1.3)
        green, gloss = leaf_green(rng, back_lit) * exposure, rng.uniform(0, 0.04 if back_lit else 0.22)
        layer = p.leaf(SHAPE, sprites[rng.integers(5)], centre, radii, angle, green, gloss)
        p.paint(canvas, layer, shadow, offset_px=(-5 * sun[0], -5 * sun[1]))
        p.claim(owners, layer, 0)

    for _ in range(55):
        add_leaf(anywhere(rng), rng.uniform(14, 28), exposure=0.8, shadow=0)
    branch(rng, canvas, anywhere(rng), back_lit)
    canvas[:] = p.blur(canvas, 1.6)
    fruit = hang(rng)
    for (x, y), radius in fruit[:2]:
        branch(rng, canvas, (x, y - radius), back_lit)
    for _ in range(rng.integers(26, 42)):
        add_leaf(anywhere(rng), rng.uniform(24, 42), exposure=0.95, shadow=0.35)
    for number, (centre, radius) in enumerate(fruit, start=1):
        layer = draw_apple(rng, centre, radius, colour, sun, back_lit)
        p.paint(canvas, layer, shadow=0.45, offset_px=(-6 * sun[0], -6 * sun[1]), soft_px=3)
        p.claim(owners, layer, number)
    for (x, y), radius in fruit:
        for bearing in rng.normal(-math.pi / 2, 1.4, rng.integers(1, 4)).tolist():
            reach = radius * rng.uniform(0.8, 1.35)
            centre = (x + reach * math.cos(bearing), y + reach * math.sin(bearing))
            add_leaf(centre, radius * rng.uniform(0.7, 1.05), exposure=1.05, shadow=0.4)
    image = p.photograph(glare(rng, canvas) if back_lit else canvas, rng, blur_px=0.6, grain=0.013)
    return Scene(image, p.visible(owners, "apple"), columns={"light": light, "colour": colour})


def anywhere(rng: np.random.Generator) -> p.Pair:
    return rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)


def leaf_green(rng: np.random.Generator, back_lit: bool) -> np.ndarray:
    if rng.random() < 0.22:
        return np.asarray(p.rgb(132, 168, 58) * rng.uniform(0.7, 1.1))
    return np.asarray(
        p.rgb(rng.uniform(55, 92), 124, rng.uniform(40, 66)) * rng.uniform(0.6, 1.15) * (0.48 if back_lit else 1)
    )


def far_trees(rng: np.random.Generator, back_lit: bool) -> np.ndarray:
    tone = np.exp(0.42 * p.rough_noise(rng, SHAPE, 18))
    foliage = p.tint(tone, p.rgb(44, 68, 34) * (0.8 if back_lit else 1))
    upward = np.linspace(0.6, -0.6, HEIGHT, dtype=np.float32)[:, None]
    gaps = p.ramp(p.rough_noise(rng, SHAPE, 48) + 0.5 * p.noise(rng, SHAPE, 10) + upward + back_lit, 0.9, 1.2)
    sky = p.tint(1 - 0.08 * upward + np.zeros_like(tone), p.rgb(300, 300, 295) if back_lit else p.rgb(176, 206, 242))
    return p.blur(p.mix(foliage, sky, gaps), 1.5)


def branch(rng: np.random.Generator, canvas: np.ndarray, through: p.Pair, back_lit: bool) -> None:
    headings = rng.normal(0, 0.5) + np.cumsum(rng.normal(0, 0.12, 25))
    path = np.cumsum(36 * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    wood = np.zeros(SHAPE, np.uint8)
    points, thickness = (path - path[12] + through).astype(np.int32), int(rng.integers(4, 11))
    cv2.polylines(wood, [points], False, (255,), thickness, cv2.LINE_AA)
    coverage = wood.astype(np.float32) / 255
    tone = (0.25 + p.facing(9 * p.blur(coverage, 2), (0, -1))) * (1 + 0.15 * p.noise(rng, SHAPE, 3, stretch=2))
    canvas[:] = p.mix(canvas, p.tint(tone, p.rgb(104, 84, 64) * (0.45 if back_lit else 1)), coverage)


def hang(rng: np.random.Generator) -> list[tuple[p.Pair, float]]:
    """Centres and radii of one to four apples, which may overlap a little."""
    count, typical = rng.integers(1, 5), rng.uniform(32, 50)
    fruit: list[tuple[p.Pair, float]] = []
    while len(fruit) < count:
        centre, radius = (rng.uniform(35, WIDTH - 35), rng.uniform(50, HEIGHT - 35)), typical * rng.uniform(0.85, 1.15)
        if all(math.dist(centre, other) > 0.75 * (radius + size) for other, size in fruit):
            fruit.append((centre, radius))
    return fruit


def draw_apple(
    rng: np.random.Generator, centre: p.Pair, radius: float, colour: str, sun: p.Pair, back_lit: bool
) -> p.Layer:
    radii, angle = (radius, radius * rng.uniform(0.88, 0.97)), rng.normal(0, 0.3)
    window = p.window_around(SHAPE, centre, radii, angle, margin_px=16)
    u, v = p.to_local(*p.grid(window), centre, radii, angle)
    level = (
        1 - (u * (1 + 0.1 * v)) ** 2 - v * v - 0.16 * np.exp(-12 * u * u) * v * v + 0.015 * p.noise(rng, u.shape, 30)
    )
    pole = float(rng.choice([-1, -1, 1])) * rng.uniform(0.55, 0.85)
    from_pole = np.hypot(u, 1.7 * (v - pole))
    dimple = p.ramp(from_pole, 0.42, 0)
    skin = peel(rng, np.arctan2(u, (pole - v) * math.copysign(1, pole)), from_pole, colour)
    skin = p.mix(skin, p.tint(np.ones_like(u), p.rgb(62, 50, 24)), p.ramp(from_pole, 0.2, 0.03))
    height = radius * (np.sqrt(np.maximum(level, 0) + 0.02) - 0.16 * dimple)
    lit, dapple = p.facing(height, sun), p.ramp(p.noise(rng, u.shape, 0.6 * radius), 1.1, 0.3)
    if back_lit:
        rim = p.ramp(level, 0.3, 0) * p.ramp(v, 0.3, -0.9)
        shaded = p.tint((0.26 + 0.2 * lit) * rng.uniform(0.8, 1.25) + 0.45 * rim, np.ones(3))
        shine = 0.16 * rim
    else:
        shaded = p.tint(0.32 + 0.75 * lit * (0.55 + 0.45 * dapple), np.ones(3))
        mirror = p.facing(height, (sun[0] / 2, sun[1] / 2))
        shine = (0.4 * mirror**90 + 0.12 * mirror**12) * dapple * (1 + 0.12 * p.noise(rng, u.shape, 2))
    return p.Layer(window, skin * shaded + p.tint(shine, np.ones(3)), p.coverage_of(level))


def peel(rng: np.random.Generator, bearing: np.ndarray, from_pole: np.ndarray, colour: str) -> np.ndarray:
    streaks = p.sample(p.noise(rng, (160, 48), 2, stretch=8), 14 * from_pole, 80 + 24 * bearing)
    tone = 1 + 0.025 * streaks + 0.22 * p.ramp(p.noise(rng, bearing.shape, 1.6), 1.8, 2.6)
    blush = p.noise(rng, bearing.shape, 55) + 0.3 * streaks
    if colour == "green":
        ground = p.tint(tone, p.rgb(rng.uniform(112, 150), 172, 66) * rng.uniform(0.85, 1.05))
        return p.mix(ground, p.tint(tone, p.rgb(172, 176, 78)), 0.6 * p.ramp(blush, 0, 2))
    red = p.tint(tone, p.rgb(rng.uniform(175, 215), rng.uniform(30, 52), 44))
    return p.mix(red, p.tint(tone, p.rgb(208, 176, 84)), 0.85 * p.ramp(blush - from_pole, -1.3, 1.4))


def glare(rng: np.random.Generator, canvas: np.ndarray) -> np.ndarray:
    """Bloom around the sky, and a veil from the sun that washes out what hangs near it."""
    sun, spread = (rng.uniform(0, WIDTH), rng.uniform(-20, 90)), rng.uniform(70, 130)
    u, v = p.to_local(*p.grid((slice(0, HEIGHT), slice(0, WIDTH))), sun, (spread, spread), 0)
    veil = rng.uniform(0.35, 0.7) / (1 + u * u + v * v) + p.blur(np.maximum(canvas[..., 2] - 0.7, 0), 5) * 0.7
    return np.asarray(canvas + (1 - np.minimum(canvas, 1)) * p.tint(veil, p.rgb(255, 246, 220)))
