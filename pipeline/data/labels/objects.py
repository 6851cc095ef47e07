"""From a label's regions to its objects and its masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import IGNORED, Label, Region
from pipeline.core.study import Schema
from pipeline.data.labels.marking import object_ids
from pipeline.support.files import digest
from pipeline.support.names import plain

LEAST_SHARE_INSIDE = 0.5
MOST_SHARE_STICKING_OUT = 0.1  # of an object's area: so small a part, as a stem is, need only touch it


@dataclass(frozen=True)
class Instance:
    """One object, such as a nut."""

    whole: Region  # with its parts
    parts: tuple[Region, ...] = ()
    is_stray_part: bool = False  # a part that lies in no object

    @property
    def part_area(self) -> int:
        return sum(part.area for part in self.parts)

    def share(self, name: str) -> float:
        """Of the object, that one class of part covers."""
        return geometry.union(name, [part for part in self.parts if part.name == name]).area / self.whole.area


def objects_of(label: Label, schema: Schema) -> list[Instance]:
    regions = [region for region in label.regions if region.area]
    items = []
    for name in schema.classes:
        if name not in schema.parts:
            bodies = [region for region in regions if region.name == name]
            parts = [region for region in regions if schema.parts.get(region.name) == name]
            items += _marked_by_parts(name, bodies, parts) if label.merged else _holding_parts(name, bodies, parts)
    return items


def separate_regions(label: Label, schema: Schema) -> list[Region]:
    """A region for each object and each part, also where the label came as class masks."""
    if not label.merged:
        return [region for region in label.regions if region.area]
    return [region for item in objects_of(label, schema) for region in (item.whole, *item.parts)]


def paint_classes(label: Label, schema: Schema) -> np.ndarray:
    """(H, W) uint8 class ids. Parts lie on top, and otherwise the smaller region."""
    classes = np.zeros(label.size[::-1], np.uint8)
    if label.ignore is not None:
        classes[label.ignore.window][label.ignore.mask] = IGNORED
    for region in sorted(label.regions, key=lambda region: (region.name in schema.parts, -region.area)):
        np.copyto(classes[region.window], schema.class_id(region.name), where=region.mask)
    return classes


def paint_objects(label: Label, schema: Schema) -> np.ndarray:
    """(H, W) uint16 object ids."""
    ids = np.zeros(label.size[::-1], np.uint16)
    for number, item in sorted(enumerate(objects_of(label, schema), 1), key=lambda pair: -pair[1].whole.area):
        np.copyto(ids[item.whole.window], number, where=item.whole.mask)
    return ids


def label_digest(label: Label, schema: Schema) -> str:
    """The same for two labels with the same classes and pixels, however they were stored or spelt."""
    regions = sorted((plain(region.name), region.box, region.rle) for region in separate_regions(label, schema))
    return digest(repr([plain(label.choice or ""), regions]))


def touching(regions: Sequence[Region], reach: int = 2) -> list[bool]:
    """Whether each region comes within `reach` pixels of another."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
    touches = [False] * len(regions)
    boxes = np.array([region.box for region in regions]).reshape(-1, 4)
    reached = boxes + np.array([-1, -1, 2, 2]) * reach
    for own, other in np.argwhere(np.triu(geometry.shared_areas(reached, boxes), 1)):
        grown = cv2.dilate(np.pad(regions[own].mask, reach).view(np.uint8), kernel)
        if (grown & geometry.within(regions[other], tuple(reached[own]))).any():
            touches[own] = touches[other] = True
    return touches


def _holding_parts(name: str, bodies: list[Region], parts: list[Region]) -> list[Instance]:
    """A part belongs to the object around it, whether that was drawn filled, as a ring or as an open ring."""
    if not parts:
        return [Instance(body) for body in bodies]
    inside = claim = geometry.overlaps(parts, bodies)
    are_filled = (inside.max(axis=1, initial=0) == [part.area for part in parts]).all()
    if not are_filled:
        inside = geometry.overlaps(parts, [_hull(body) for body in bodies])
        claim = inside + geometry.overlaps(parts, [_filled(body) for body in bodies])
    held: list[list[Region]] = [[] for _ in bodies]
    strays = []
    for index, part in enumerate(parts):
        if bodies and inside[index].max() >= LEAST_SHARE_INSIDE * part.area:
            held[claim[index].argmax()].append(part)
        elif (stalked := _grows_from(part, bodies)) is not None:
            held[stalked].append(part)
        else:
            strays.append(Instance(part.named(name), (part,), is_stray_part=True))
    pairs = zip(bodies, held, strict=True)
    return [Instance(body if are_filled else _joined(body, own), tuple(own)) for body, own in pairs] + strays


def _grows_from(part: Region, bodies: list[Region]) -> int | None:
    near = [index for index, body in enumerate(bodies) if part.area <= MOST_SHARE_STICKING_OUT * body.area]
    return next((index for index in near if touching([part, bodies[index]])[0]), None)


def _marked_by_parts(name: str, bodies: list[Region], parts: list[Region]) -> list[Instance]:
    """Class masks do not tell touching objects apart, but their parts may."""
    everything = geometry.union(name, [*bodies, *parts])
    if not parts:
        return [Instance(piece) for piece in geometry.pieces(everything)]
    x, y = everything.box[:2]
    marked = geometry.within(geometry.union("", parts), everything.box)
    ids = object_ids(everything.mask, marked)
    own = [(part.name, geometry.regions_by_id(ids * geometry.within(part, everything.box), x, y)) for part in parts]
    items = [
        Instance(whole.named(name), tuple(found[number].named(part) for part, found in own if number in found))
        for number, whole in geometry.regions_by_id(ids, x, y).items()
    ]
    return items + [Instance(piece) for piece in geometry.pieces(Region.of(name, everything.mask & (ids == 0), x, y))]


def _joined(body: Region, parts: list[Region]) -> Region:
    whole = geometry.union(body.name, [body, *parts])
    return replace(body, box=whole.box, rle=whole.rle, area=whole.area)


def _filled(region: Region) -> Region:
    return _painted_outline(region, convex=False)


def _hull(region: Region) -> Region:
    return _painted_outline(region, convex=True)


def _painted_outline(region: Region, convex: bool) -> Region:
    mask = region.mask.view(np.uint8)
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(mask, [cv2.convexHull(np.concatenate(contours))] if convex else contours, -1, 1, cv2.FILLED)
    return Region.of(region.name, mask > 0, *region.box[:2])
