from collections import Counter, defaultdict

import numpy as np
import pytest

from pipeline.core.records import Capture
from pipeline.core.study import SplitParams
from pipeline.data.captures.catalog import Catalog
from pipeline.data.splits import Rank, check_params_apply, draw_ranks, find_groups, split_captures
from pipeline.support.errors import UserError
from pipeline.support.files import digest
from tests.support import study


def capture(name, **fields):
    return Capture(f"b/{name}", digest(str(name)), (8, 8), **fields)


def ranked(catalog, ranks=None, pattern=None):
    return (ranks or {}) | draw_ranks(find_groups(catalog, pattern), ranks or {}, lambda c: repr(c.slices), 0)


def sides(captures, pattern=None, **params):
    catalog = Catalog(captures, {}, [])
    return split_captures(catalog, ranked(catalog, None, pattern), SplitParams(group_by=pattern, **params)).sides


@pytest.mark.parametrize(("count", "share", "held_out"), [(923, 0.1, 92), (600, 0.2, 120), (612, 0.3, 184)])
def test_the_papers_shares_are_met_exactly(count, share, held_out):
    assert Counter(sides([capture(n) for n in range(count)], test=share).values())["test"] == held_out


def test_apple_holds_out_five_from_each_cell():
    captures = [capture(n, slices={"cell": str(n % 4)}) for n in range(60)]
    found = sides(captures, test=0.3333)
    assert Counter(c.slices["cell"] for c in captures if found[c.path] == "test") == dict.fromkeys("0123", 5)


def test_groups_from_file_names_stay_together():
    found = sides([capture(f"fruit{n // 3}_view{n % 3}.jpg") for n in range(60)], pattern=r"fruit(\d+)")
    assert all(len({found[f"b/fruit{n}_view{view}.jpg"] for view in range(3)}) == 1 for n in range(20))
    assert Counter(found.values())["test"] == 12


def test_val_is_cut_from_pinned_training_captures():
    found = sides([capture(n, pin="fit" if n < 40 else "test") for n in range(50)])
    assert Counter(found.values()) == {"train": 34, "val": 6, "test": 10}


def test_a_copy_that_joins_a_training_group_to_a_test_group_does_not_leak():
    trains, tested, bridge = capture("a", group="x"), capture("b"), capture("c", group="x")
    catalog = Catalog([trains, tested, bridge], {}, [[tested.id, bridge.id]])
    split = split_captures(catalog, ranked(catalog, {trains.id: Rank(0.5), tested.id: Rank(0.01)}), SplitParams())
    assert split.sides == {"b/b": "test"} and split.leaking.keys() == {"b/a", "b/c"}


@pytest.mark.parametrize("seed", range(25))
def test_no_sequence_of_adds_removals_and_renames_leaks_or_moves_a_capture(seed):
    rng = np.random.default_rng(seed)
    captures, ranks, photo, first_side = [], {}, {}, {}
    for step in range(25):
        if rng.random() < 0.6 or not captures:
            for number in range(rng.integers(1, 8)):
                group, pin = rng.choice(["", "", f"g{rng.integers(15)}"]), rng.choice(["", "", "", "test", "fit"])
                captures.append(capture(f"{step}-{number}", group=str(group), pin=str(pin)))
                photo[captures[-1].id] = int(rng.integers(120))
        else:
            old = captures.pop(rng.integers(len(captures)))
            if rng.random() < 0.5:
                captures.append(Capture(f"moved/{step}", old.id, old.size, old.group, old.pin))
        copies = defaultdict(list)
        for own in captures:
            copies[photo[own.id]].append(own.id)
        catalog = Catalog(captures, {}, [ids for ids in copies.values() if len(ids) > 1])
        ranks = ranked(catalog, ranks)
        split = split_captures(catalog, ranks, SplitParams())
        side_of = {}
        for own in (own for own in captures if own.path in split.sides):
            side = split.sides[own.path]
            assert first_side.setdefault(own.id, side) == side
            assert all(side_of.setdefault(link, side) == side for link in (photo[own.id], own.group or own.id))


def test_the_pages_of_one_tiff_stay_together():
    found = sides([capture(f"{n}{page}.tif") for n in range(20) for page in ("", ".page2")])
    assert all(found[f"b/{n}.tif"] == found[f"b/{n}.page2.tif"] for n in range(20))


@pytest.mark.parametrize("split", [{"group_by": r"fruit(\d+)"}, {"stratify": ["lihgt"]}])
def test_a_split_setting_that_applies_to_no_capture_is_refused(split):
    with pytest.raises(UserError, match=f"studies.s.split.{min(split)}"):
        check_params_apply(Catalog([capture("a.jpg", slices={"light": "dim"})], {}, []), study(split=split))
