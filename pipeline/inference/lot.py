"""What a lot holds: counts and shares by class, verdict and size band."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pipeline.inference.card import Card
from pipeline.inference.sizes import band_names
from pipeline.inference.verdicts import DECISIONS, exact_interval

COLUMNS = ["by", "value", "count", "share", "low", "high"]
DOUBTFUL, NO_BAND = "(doubtful)", "(not measured)"


def lot_rows(photos: Sequence[Sequence[dict[str, Any]]], card: Card) -> Iterator[dict[str, Any]]:
    """From the objects of each photo. The intervals are for the lot that the photos are a sample of."""
    values = {"class": [name for name in card.classes if name not in card.parts]}
    values |= {"decision": list(DECISIONS)} if card.line.reject else {}
    values |= {"band": band_names(card.line)} if card.line.bands else {}
    for by, listed in values.items():
        tallies = [Counter(_value(item, by) for item in objects) for objects in photos]
        sizes = np.array([sum(tally[value] for value in listed) for tally in tallies])
        for value in (*listed, NO_BAND, DOUBTFUL):
            counts = np.array([tally[value] for tally in tallies], int)
            figures = [None] * 3
            if value in listed and sizes.any():
                share, worth = counts.sum() / sizes.sum(), _worth(counts, sizes)
                figures = [round(own, 4) for own in np.array([share, *exact_interval(share * worth, worth)]).tolist()]
            if value in listed or counts.any():
                yield dict(zip(COLUMNS, (by, value, int(counts.sum()), *figures), strict=True))


def _value(item: dict[str, Any], by: str) -> str:
    return DOUBTFUL if item.get("doubt") else item[by] or NO_BAND


def _worth(counts: np.ndarray, sizes: np.ndarray) -> float:
    """As many independent objects as would vary as little as the photos do (Korn and Graubard, 1998)."""
    total, photos = sizes.sum(), np.count_nonzero(sizes)
    share = counts.sum() / total
    variance = np.square(counts - share * sizes).sum() / total**2 * photos / max(photos - 1, 1)
    return float(min(total, share * (1 - share) / variance) if variance > 0 else total)
