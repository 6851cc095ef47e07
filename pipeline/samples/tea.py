"""A tea canopy from above: old leaves, and a few buds ready to pluck."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.samples import painting as p
from pipeline.samples.scene import Scene

SIDE = 384
SHAPE = (SIDE, SIDE)


@dataclass(frozen=True)
class Daylight:
    colour: np.ndarray
    shadow: float
    shadow_length_px: float
    shadow_soft_px: float
    gloss: float
    grain: float


DAYLIGHT = {
    "12:00": Daylight(p.rgb(290, 288, 280), shadow=0.65, shadow_length_px=4, shadow_soft_px=1, gloss=0.55, grain=0.01),
    "14:00": Daylight(p.rgb(255, 252, 240), shadow=0.48, shadow_length_px=5, shadow_soft_px=2, gloss=0.25, grain=0.012),
    "17:00": Daylight(p.rgb(232, 204, 160), shadow=0.42, shadow_length_px=6, shadow_soft_px=2, gloss=0.14, grain=0.016),
}


class Bush:
    """A canopy painted from the ground up, which remembers the bud that shows at each pixel."""

    def __init__(self, rng: np.random.Generator, light: Daylight) -> None:
        self.rng, self.light = rng, light
        self.canvas = p.tint(np.exp(0.5 * p.rough_noise(rng, SHAPE, 24)), p.rgb(14, 24, 12))
        self.owners = np.zeros(SHAPE, np.uint8)
        self.sprites = [p.leaf_sprite(rng, veins=rng.uniform(10, 14), teeth=0.035) for _ in range(7)]
        # Young growth is smooth and translucent, so it has neither the teeth nor the deep shading of old leaves.
        self.young_sprite = p.leaf_sprite(rng, veins=9, teeth=0)
        self.young_sprite[..., :2] = self.young_sprite[..., :2] * (0.55, 0.4) + (0.46, 0)
        self.shadow_offset = step((0, 0), rng.uniform(0, math.tau), light.shadow_length_px)

    def add_leaf(
        self, base: p.Pair, angle: float, radii: p.Pair, colour: np.ndarray, gloss: float = 1, owner: int = 0
    ) -> None:
        sprite = self.young_sprite if owner else self.sprites[self.rng.integers(len(self.sprites))]
        shine = gloss * self.light.gloss * self.rng.random() ** 2
        layer = p.leaf(SHAPE, sprite, step(base, angle, 0.8 * radii[0]), radii, angle, colour, shine)
        p.paint(self.canvas, layer, self.light.shadow, self.shadow_offset, self.light.shadow_soft_px)
        p.claim(self.owners, layer, owner)

    def add_whorl(self, base: p.Pair, leaves: int, length_px: float, exposure: float) -> None:
        """Old leaves that spiral round one shoot by the golden angle."""
        rng, start = self.rng, self.rng.uniform(0, math.tau)
        for turn in range(leaves):
            length, angle = length_px * rng.uniform(0.75, 1.15), start + 2.4 * turn + rng.normal(0, 0.2)
            radii = (length, length * rng.uniform(0.36, 0.5))
            self.add_leaf(base, angle, radii, old_green(rng) * exposure, gloss=exposure)

    def add_bud(self, base: p.Pair, owner: int) -> None:
        """A furled spike on a short stalk, with one or two young leaves."""
        rng, angle, length = self.rng, self.rng.uniform(0, math.tau), self.rng.uniform(26, 38)
        colour = p.rgb(rng.uniform(140, 170), 202, rng.uniform(62, 88)) * rng.uniform(0.9, 1.12)
        fork, side = step(base, angle, 0.6 * length), float(rng.choice([-1, 1]))
        self.add_leaf(base, angle, (0.65 * length, 4), colour * 0.9, gloss=0.2, owner=owner)
        for young in range(rng.integers(1, 3)):
            radii = (length * rng.uniform(0.85, 1.2), length * rng.uniform(0.26, 0.36))
            spread = side * (-1) ** young * rng.uniform(0.45, 1)
            self.add_leaf(fork, angle + spread, radii, colour * p.rgb(228, 245, 220), gloss=0.4, owner=owner)
        self.add_leaf(fork, angle, (length, 0.18 * length), colour + p.rgb(18, 12, 30), gloss=0.4, owner=owner)

    def add_decoy(self) -> None:
        """A leaf a few days past plucking: nearly a bud's colour and size."""
        rng = self.rng
        length, colour = rng.uniform(26, 42), p.rgb(rng.uniform(95, 138), 165, 58) * rng.uniform(0.8, 1.08)
        self.add_leaf(spot(rng, 0), rng.uniform(0, math.tau), (length, length * rng.uniform(0.26, 0.44)), colour)

    def add_sunlight(self) -> None:
        patches = p.ramp(p.noise(self.rng, SHAPE, 70) + 0.3 * p.noise(self.rng, SHAPE, 18), -0.7, 0.3)
        self.canvas *= p.tint(1 + 0.6 * self.light.shadow * (patches - 0.6), self.light.colour)


def render(index: int, rng: np.random.Generator) -> Scene:
    time = list(DAYLIGHT)[index % 3]
    bush = Bush(rng, DAYLIGHT[time])
    for whorls_across, length_px, exposure, blur_px in ((4, 48, 0.62, 1.6), (3, 52, 0.9, 0.7)):
        for cell in np.ndindex(whorls_across, whorls_across):
            x, y = ((cell + rng.random(2)) * SIDE / whorls_across).tolist()
            bush.add_whorl((x, y), 4, length_px, exposure)
        bush.canvas = p.blur(bush.canvas, blur_px)
    shoots = shoot_tips(rng)
    for base in shoots:
        bush.add_whorl(base, 3, 48, exposure=1.08)
    for _ in range(rng.integers(3, 8)):
        bush.add_decoy()
    for number, base in enumerate(shoots, start=1):
        bush.add_bud(base, number)
    bush.add_sunlight()
    image = p.photograph(bush.canvas, rng, blur_px=0.55, grain=bush.light.grain)
    return Scene(image, p.visible(bush.owners, "bud"), columns={"time": time})


def step(start: p.Pair, angle: float, distance_px: float) -> p.Pair:
    return start[0] + distance_px * math.cos(angle), start[1] + distance_px * math.sin(angle)


def spot(rng: np.random.Generator, margin_px: float) -> p.Pair:
    return rng.uniform(margin_px, SIDE - margin_px), rng.uniform(margin_px, SIDE - margin_px)


def old_green(rng: np.random.Generator) -> np.ndarray:
    return np.asarray(p.rgb(rng.uniform(42, 76), 108, rng.uniform(34, 56)) * rng.uniform(0.75, 1.2))


def shoot_tips(rng: np.random.Generator) -> list[p.Pair]:
    count = rng.integers(2, 6)
    tips: list[p.Pair] = []
    while len(tips) < count:
        tip = spot(rng, 55)
        if all(math.dist(tip, other) > 90 for other in tips):
            tips.append(tip)
    return tips
