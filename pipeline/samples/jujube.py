"""One dried jujube on a pale board in a dark box, under a ring light."""

import math

import numpy as np

from pipeline.samples import painting as p
from pipeline.samples.scene import Scene

SHAPE = (320, 320)
CLASSES = ("normal", "stem", "defect")
LOOKALIKE_SHARE = 0.3
WHITE = np.ones(3)


def render(index: int, rng: np.random.Generator) -> Scene:
    choice = CLASSES[index % 3]
    # Stems and pecks trade looks now and then, as they do on the line.
    lookalike = rng.random() < LOOKALIKE_SHARE
    tilt = rng.uniform(0.25, 0.9) if choice == "stem" and not lookalike else rng.uniform(1.3, 1.57)
    centre, angle, width = tuple(rng.normal(160, 7, 2).tolist()), rng.uniform(0, math.tau), rng.uniform(66, 90)
    radii = (width * (1 + rng.uniform(0.25, 0.52) * math.sin(tilt)), width)
    window = p.window_around(SHAPE, centre, radii, angle, margin_px=36)
    u, v = p.to_local(*p.grid(window), centre, radii, angle)
    level = outline(rng, u, v)
    ridges = wrinkles(rng, u, v, tilt)
    level += 0.035 * (ridges - 0.7)
    height = 0.75 * width * np.sqrt(np.maximum(level, 0) + 0.03) + rng.uniform(2.5, 5.5) * ridges
    skin = skin_colour(rng, ridges)
    gloss = np.full_like(height, rng.uniform(0.18, 0.55))
    x, y = u * radii[0], v * radii[1]
    if lookalike and choice != "normal":
        # A torn stem and a peck near the end differ only in how near the axis they tend to lie.
        off_axis = rng.normal(0, 0.06 if choice == "stem" else 0.15) * width
        stem_pit(rng, x - rng.uniform(0.45, 0.75) * radii[0], y - off_axis, skin, height, gloss, torn=True)
    elif choice == "stem":
        stem_pit(rng, x - 0.9 * math.sin(tilt) * radii[0], y, skin, height, gloss, torn=False)
    elif choice == "defect":
        for _ in range(rng.choice([1, 1, 2, 3])):
            at = (x - rng.uniform(-0.55, 0.55) * radii[0], y - rng.uniform(-0.4, 0.4) * width)
            if rng.random() < 0.3:
                wound(rng, *at, skin, height, gloss, rng.uniform(7, 12), raggedness=0.1, flesh=0.25)
            else:
                wound(rng, *at, skin, height, gloss, rng.uniform(12, 23), raggedness=0.2, flesh=rng.uniform(0.5, 1))
    canvas = board(rng)
    fruit = p.Layer(window, ring_lit(rng, skin, height, gloss), p.coverage_of(level))
    p.paint(canvas, fruit, shadow=0.36, offset_px=(1, 3), soft_px=7)
    return Scene(p.photograph(canvas, rng, blur_px=rng.uniform(0.6, 1.1), grain=0.012), choice=choice)


def board(rng: np.random.Generator) -> np.ndarray:
    u, v = p.to_local(*p.grid((slice(0, SHAPE[0]), slice(0, SHAPE[1]))), (160, 160), (160, 160), 0)
    glow = rng.uniform(0.86, 0.96) - 0.12 * (u * u + v * v) + 0.006 * p.rough_noise(rng, SHAPE, 50)
    return p.tint(glow, p.rgb(rng.uniform(232, 246), 242, 252))


def outline(rng: np.random.Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Positive inside the fruit: a lumpy, tapered shape between an ellipse and a barrel."""
    power = rng.uniform(2, 2.7)
    v = (v - rng.normal(0, 0.07) * u * u) / (1 + rng.uniform(-0.13, 0.13) * u)
    return np.asarray(1 - np.abs(u) ** power - np.abs(v) ** power + 0.055 * p.noise(rng, u.shape, 55))


def wrinkles(rng: np.random.Generator, u: np.ndarray, v: np.ndarray, tilt: float) -> np.ndarray:
    """0 in a crease and about 1 on a ridge. Creases run from the stem end, `tilt` radians off the camera's axis."""
    z = np.sqrt(np.maximum(1 - 0.75 * (u * u + v * v), 0.02))
    polar, sideways = u * math.sin(tilt) + z * math.cos(tilt), z * math.sin(tilt) - u * math.cos(tilt)
    girth = np.hypot(sideways, v) + 1e-3
    ring = (42 + rng.uniform(14, 30) * np.arctan2(girth, polar)) * np.minimum(girth * 5, 1) / girth
    x = 128 + ring * sideways + 1.8 * p.noise(rng, u.shape, 20)
    y = 128 + ring * v + 1.8 * p.noise(rng, u.shape, 20)
    cell = rng.uniform(10, 20)
    coarse, fine = (p.sample(p.noise(rng, (256, 256), size), x, y) for size in (cell, cell / 2.3))
    return p.blur(np.tanh(1.5 * np.abs(coarse)) + rng.uniform(0.1, 0.3) * np.tanh(np.abs(fine)), 1.2)


def skin_colour(rng: np.random.Generator, ridges: np.ndarray) -> np.ndarray:
    red = p.rgb(rng.uniform(118, 150), rng.uniform(30, 46), rng.uniform(24, 32)) * rng.uniform(0.72, 1.05)
    patches = p.rough_noise(rng, ridges.shape, 60)
    tone = (0.52 + 0.48 * ridges) * (1 + 0.1 * patches + 0.03 * p.noise(rng, ridges.shape, 2))
    return np.asarray(p.tint(tone, red) + p.tint(p.ramp(patches, 0.5, 2.2), p.rgb(18, 16, 2)))


def stem_pit(
    rng: np.random.Generator,
    x: np.ndarray,
    y: np.ndarray,
    skin: np.ndarray,
    height: np.ndarray,
    gloss: np.ndarray,
    torn: bool,
) -> None:
    distance = np.hypot(1.15 * x, y) / rng.uniform(20, 32)
    height -= (5 if torn else 14) * p.ramp(distance, 1.3, 0)
    skin *= p.tint(1 - (0.25 if torn else 0.55) * p.ramp(distance, 1.1, 0.2), WHITE)
    if torn:
        wound(rng, x, y, skin, height, gloss, rng.uniform(7, 13), raggedness=0.12, flesh=rng.uniform(0.2, 0.6))
        return
    wound(rng, x, y, skin, height, gloss, rng.uniform(6, 10), raggedness=0.06, flesh=rng.uniform(0.4, 0.9))
    if rng.random() < 0.4:
        along, across = p.to_local(x, y, (0, 0), (rng.uniform(14, 26), rng.uniform(3, 4.5)), rng.normal(0, 0.6))
        level = np.minimum(1 - (across - 0.8 * along * along) ** 2, 8 * along * (1 - along))
        stub = p.coverage_of(level)
        skin[:] = p.mix(skin, p.tint(0.8 + 0.3 * along + 0.1 * p.noise(rng, x.shape, 3), p.rgb(150, 118, 66)), stub)
        height += 3 * p.ramp(level, 0, 1)
        gloss *= 1 - stub


def wound(
    rng: np.random.Generator,
    x: np.ndarray,
    y: np.ndarray,
    skin: np.ndarray,
    height: np.ndarray,
    gloss: np.ndarray,
    radius_px: float,
    raggedness: float,
    flesh: float,
) -> None:
    """Open the skin at x = y = 0: a matt, dark hole, ringed by dried flesh as pale as `flesh` says."""
    radii = (radius_px * (1 + rng.uniform(0, 3) * raggedness), radius_px)
    u, v = p.to_local(x, y, (0, 0), radii, rng.uniform(0, math.pi))
    level = 1 - np.hypot(u, v) + raggedness * p.rough_noise(rng, x.shape, max(radius_px * 0.8, 8))
    opened, crumbs = p.ramp(level, -0.06, 0.08), p.noise(rng, x.shape, 3)
    tone = (0.35 + 0.65 * flesh) * (1 - 0.85 * p.ramp(level, 0.15, rng.uniform(0.45, 0.9))) * (1 + 0.14 * crumbs)
    skin *= p.tint(1 - 0.45 * p.ramp(level, -0.5, 0), WHITE)
    skin[:] = p.mix(skin, p.tint(tone, p.rgb(200, 128, 70)), opened)
    height += 0.4 * crumbs * opened - 0.3 * radius_px * p.ramp(level, -0.1, 0.8)
    gloss *= 1 - opened


def ring_lit(rng: np.random.Generator, skin: np.ndarray, height: np.ndarray, gloss: np.ndarray) -> np.ndarray:
    lit = p.facing(height + 0.07 * p.noise(rng, height.shape, 2.5), (rng.normal(0, 0.1), rng.normal(0, 0.1)))
    # A ring is mirrored wherever the skin leans by one angle, in any direction.
    glint = np.exp(-(((lit - 0.975) / 0.014) ** 2)) * p.ramp(height - p.blur(height, 4), -0.2, 1.2) + 0.16 * lit**8
    return np.asarray(skin * p.tint(0.3 + 0.75 * lit, WHITE) + p.tint(glint * gloss, p.rgb(245, 235, 240)))
