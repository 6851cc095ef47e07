"""Plums on a belt. Some are unripe, some have spots of rot, and some show a stem that is no defect."""

import math

import numpy as np

from pipeline.samples import painting as p
from pipeline.samples.scene import Scene

HEIGHT, WIDTH = SHAPE = (240, 320)
PLACES = [(x, y) for x in range(44, WIDTH, 77) for y in range(44, HEIGHT, 76)]
UNRIPE_SHARE, ROTTEN_SHARE, STEM_SHARE = 0.2, 0.3, 0.45
GREY = np.ones(3)


def render(index: int, rng: np.random.Generator) -> Scene:
    belt = ("grey", "blue")[index % 2]
    weave = rng.uniform(0.85, 1.1) + 0.04 * p.noise(rng, SHAPE, 2, stretch=12) + 0.04 * p.rough_noise(rng, SHAPE, 60)
    canvas = p.tint(weave, p.rgb(196, 198, 192) if belt == "grey" else p.rgb(96, 150, 196))
    regions = []
    for place in rng.permutation(PLACES)[: rng.integers(7, 12)]:
        layer, coverages = draw_plum(rng, tuple((place + rng.uniform(-6, 6, 2)).tolist()))
        p.paint(canvas, layer, shadow=0.4, offset_px=(2, 3), soft_px=3)
        for name, coverage in coverages:
            mask = np.zeros(SHAPE, bool)
            mask[layer.window] = coverage > 0.5
            regions.append((name, mask))
    return Scene(p.photograph(canvas, rng, blur_px=0.6, grain=0.012), regions, columns={"belt": belt})


def draw_plum(rng: np.random.Generator, centre: p.Pair) -> tuple[p.Layer, list[tuple[str, np.ndarray]]]:
    """With the coverage of the fruit and of each mark on it."""
    length, angle, is_unripe = rng.uniform(23, 32), rng.uniform(0, math.tau), rng.random() < UNRIPE_SHARE
    radii = (length, length * rng.uniform(0.8, 0.92))
    window = p.window_around(SHAPE, centre, radii, angle, margin_px=12)
    u, v = p.to_local(*p.grid(window), centre, radii, angle)
    level = 1 - u * u - v * v + 0.02 * p.noise(rng, u.shape, 20)
    ripe = p.rgb(rng.uniform(130, 175), 44, rng.uniform(60, 95))
    skin = p.tint(1 + 0.07 * p.rough_noise(rng, u.shape, 16), p.rgb(140, 160, 66) if is_unripe else ripe)
    coverages = [("unripe" if is_unripe else "plum", p.coverage_of(level))]
    marks = ["stem"] * (rng.random() < STEM_SHARE) + ["rot"] * (rng.random() < ROTTEN_SHARE) * int(rng.integers(1, 3))
    for number, name in enumerate([] if is_unripe else marks):
        bearing, size = 2.1 * number, rng.uniform(0.17, 0.22 if name == "stem" else 0.32)
        reach = np.hypot(u - 0.52 * math.cos(bearing), v - 0.52 * math.sin(bearing)) / size
        coverage = p.coverage_of(1 - reach + (0.03 if name == "stem" else 0.14) * p.noise(rng, u.shape, 5))
        if name == "stem":
            mark = p.mix(0.45 * skin, p.tint(np.ones_like(reach), p.rgb(150, 132, 70)), p.ramp(reach, 0.6, 0.4))
        else:
            mark = p.tint(0.7 + 0.3 * p.ramp(reach, 0, 1) + 0.15 * p.noise(rng, u.shape, 2), p.rgb(104, 72, 44))
        skin = p.mix(skin, mark, coverage)
        coverages.append((name, coverage))
    lit = p.facing(0.8 * length * np.sqrt(np.maximum(level, 0) + 0.02), (-0.3, -0.45))
    colour = skin * p.tint(0.35 + 0.75 * lit, GREY) + p.tint(0.3 * lit**60, GREY)
    return p.Layer(window, colour, coverages[0][1]), coverages
