"""Objects' outlines are fitted to the labels."""

from collections.abc import Sequence

from pipeline.calibration.edge_levels import calibrate_outlines
from pipeline.calibration.object_thresholds import with_thresholds
from pipeline.calibration.seen_frames import MOST_COMPARED, SeenFrames
from pipeline.core.records import Prediction
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine, read_logits
from pipeline.tasks.semantic import calibration as masks


def calibrate(card: Card, engine: Engine, seen: SeenFrames, on_val: Sequence[Prediction]) -> Card:
    """Training frames count too: a network learns no outline by heart, and `val` alone has few objects."""
    data, examples = seen.data, [*seen.val[:MOST_COMPARED], *seen.train[:MOST_COMPARED]]
    frames = (
        (read_logits(card, engine, data.image(e))[0], data.ids(e, "masks"), data.ids(e, "instances")) for e in examples
    )
    return with_thresholds(card.changed(outlines=calibrate_outlines(frames, card)), engine, seen)


def loses_nothing(card: Card, seen: SeenFrames, pairs: Sequence[tuple[Prediction, Prediction]]) -> bool:
    return all(len(a.label.regions) == len(b.label.regions) for a, b in pairs) and masks.loses_nothing(
        card, seen, pairs
    )
