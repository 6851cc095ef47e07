"""Groups, ranks and splits.

Every capture has a rank from 0 to 1 that it shares with its group and keeps for good. Low ranks are `test` and high
ones `val`, so adding or removing captures moves no other.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.core import storage
from pipeline.core.records import Capture
from pipeline.core.study import SplitParams, Study
from pipeline.data.captures.catalog import Catalog
from pipeline.data.captures.copies import linked_sets
from pipeline.data.captures.pins import NOT_TEST, NOT_VAL
from pipeline.support.errors import UserError
from pipeline.support.files import digest
from pipeline.support.names import group_in_name, plain

SPLITS = ("train", "val", "test")
GOLDEN = 0.6180339887
ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]{16,}\.\w+")
LATER_PAGE = re.compile(r"\.page\d+(?=\.tiff?$)", re.IGNORECASE)  # as `add` unpacks them


@dataclass(frozen=True)
class Rank:
    value: float
    pin: str = ""  # taken over from a pinned member of the group, so that it outlasts that member
    contested: bool = False  # two clones each ranked the capture, and no pin outweighs the one chosen


@dataclass(frozen=True)
class Split:
    """All by path."""

    sides: dict[str, str]  # of the captures in use
    groups: dict[str, str]  # of all captures
    leaking: dict[str, str]  # set aside, with the reason
    excluded: dict[str, str]  # taken out by a person, with the side that it was on
    groups_given: bool

    def save(self, file: Path) -> None:
        storage.SPLIT.write(file, asdict(self))

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(**storage.SPLIT.read(file))


def stated_group(capture: Capture, pattern: str | None) -> str:
    # Roboflow's augmented copies of one photo differ only after ".rf.".
    original = ROBOFLOW_COPY.fullmatch(capture.path.rpartition("/")[2])
    in_batch = capture.item or (original[1] if original else "")
    return capture.group or group_in_name(capture.path, pattern) or (in_batch and f"{capture.batch}/{in_batch}")


def find_groups(catalog: Catalog, pattern: str | None) -> list[list[Capture]]:
    """Captures joined by a stated group or by being copies, each set in the order of adding."""
    first: dict[tuple[str, str], int] = {}
    links = []
    places = {capture.id: index for index, capture in enumerate(catalog.captures)}
    for index, capture in [*enumerate(catalog.captures), *((places[own.id], own) for own in catalog.repeats)]:
        keys = [("photo", catalog.photo_of[capture.id]), ("group", plain(stated_group(capture, pattern)))]
        keys.append(("file", LATER_PAGE.sub("", capture.path)))
        links += [(first.setdefault(key, index), index) for key in keys if key[1]]
    return [[catalog.captures[i] for i in members] for members in linked_sets(len(catalog.captures), links)]


def check_params_apply(catalog: Catalog, study: Study) -> None:
    captures, params, key = catalog.captures + catalog.repeats, study.split, f"params.yaml: studies.{study.name}.split"
    if captures and params.group_by and not any(group_in_name(c.path, params.group_by) for c in captures):
        raise UserError(f"{key}.group_by: finds nothing in any file's name, such as {captures[0].path}.")
    for column in params.stratify if captures else ():
        if not any(column.lower() in capture.slices for capture in captures):
            raise UserError(f'{key}.stratify: no captures.csv has a further column "{column}".')


def one_rank(recorded: Collection[Rank], params: SplitParams) -> Rank:
    """Either clone may have trained on the capture, so the side furthest from `test` counts."""
    rank = min(recorded, key=lambda own: (SPLITS.index(_side(own, "", params)), own.value, own.pin))
    return replace(rank, contested=len(recorded) > 1)


def draw_ranks(
    groups: Sequence[Sequence[Capture]], ranks: Mapping[str, Rank], stratum: Callable[[Capture], str], seed: int
) -> dict[str, Rank]:
    """Ranks by id for the captures that have none. New groups are spread evenly within their stratum."""
    earlier: Counter[str] = Counter()
    new = defaultdict(list)
    drawn: dict[str, Rank] = {}
    for group in groups:
        key = f"{_first_pin(group)}/{stratum(group[0])}"
        if any(capture.id in ranks for capture in group):
            earlier[key] += 1
            drawn |= _followers(group, ranks)
        else:
            new[key].append(group)
    for key, members in new.items():
        members.sort(key=lambda group: digest(f"{seed}/{min(capture.id for capture in group)}"))
        # The golden ratio keeps a run of small batches even too. Tiny strata must not all land on one side.
        start = 0.5 if len(members) > 3 else _hashed(key, seed)
        offset = (start + GOLDEN * earlier[key]) % 1
        for group, value in zip(members, (np.arange(len(members)) + offset) / len(members), strict=True):
            drawn |= {c.id: Rank(round(float(value), 9), c.pin or _first_pin(group)) for c in group}
    return drawn


def group_ranks(group: Sequence[Capture], ranks: Mapping[str, Rank], seed: int) -> dict[str, Rank]:
    """A rank for every member. One that has none follows the first that has; if none has, a hash decides."""
    known = {capture.id: ranks[capture.id] for capture in group if capture.id in ranks}
    known = known or {group[0].id: Rank(_hashed(group[0].id, seed), _first_pin(group))}
    return known | _followers(group, known)


def split_captures(
    catalog: Catalog, ranks: Mapping[str, Rank], params: SplitParams, excluded: Collection[str] = ()
) -> Split:
    """A pure function of ranks, groups, pins and ratios. `excluded` holds capture ids."""
    split = Split({}, {}, {}, {}, any(stated_group(c, params.group_by) for c in catalog.captures + catalog.repeats))
    for group in find_groups(catalog, params.group_by):
        name = next(filter(None, (stated_group(capture, params.group_by) for capture in group)), group[0].id)
        known = group_ranks(group, ranks, params.seed)
        sides = [_side(known[capture.id], capture.pin, params) for capture in group]
        held_out = max(sides, key=SPLITS.index)
        witness = group[sides.index(held_out)].path
        for capture, side in zip(group, sides, strict=True):
            split.groups[capture.path] = name
            if capture.id in excluded:
                split.excluded[capture.path] = side if side == held_out else ""
            elif side == held_out:
                split.sides[capture.path] = side
            else:
                split.leaking[capture.path] = f"a copy of, or in one group with, {witness}, which is in {held_out}"
    return split


def _followers(group: Sequence[Capture], ranks: Mapping[str, Rank]) -> dict[str, Rank]:
    leader = next(capture for capture in group if capture.id in ranks)
    value, pin = ranks[leader.id].value, _pin(ranks[leader.id], leader.pin)
    return {capture.id: Rank(value, capture.pin or pin) for capture in group if capture.id not in ranks}


def _pin(rank: Rank, own_pin: str) -> str:
    return rank.pin if rank.contested else own_pin or rank.pin


def _first_pin(group: Sequence[Capture]) -> str:
    return next((capture.pin for capture in group if capture.pin), "")


def _hashed(text: str, seed: int) -> float:
    return int(digest(f"{seed}/{text}")[:12], 16) / 16**12


def _side(rank: Rank, own_pin: str, params: SplitParams) -> str:
    pin = _pin(rank, own_pin)
    if pin in SPLITS:
        return pin
    test = 0 if pin == NOT_TEST else params.test
    if rank.value < test:
        return "test"
    return "val" if pin != NOT_VAL and rank.value >= 1 - params.val * (1 - test) else "train"
