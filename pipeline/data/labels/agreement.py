"""How far annotators agree on the captures that several have labelled."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from pipeline.core.records import Answer, Label
from pipeline.data.labels.consensus import agreement, label_pairs
from pipeline.support.names import counted


def describe_agreement(answers_by_capture: Iterable[Sequence[Answer]]) -> str:
    """A sentence, or nothing where no capture was labelled twice."""
    by_capture = [pairs for answers in answers_by_capture if (pairs := label_pairs(answers))]
    pairs = [pair for own in by_capture for pair in own]
    if not pairs:
        return ""
    lead = f"on {counted(len(by_capture), 'capture')} labelled more than once, annotators"
    alike = float(np.mean([agreement(*pair) for pair in pairs]))
    if all(first.choice and second.choice for first, second in pairs):
        beyond_chance = kappa([(str(first.choice), str(second.choice)) for first, second in pairs])
        figure = "undefined, as they used one class" if beyond_chance is None else f"{beyond_chance:.2f}"
        return f"{lead} chose alike {alike:.0%} of the time; kappa is {figure}."
    difference = np.mean([_area_difference(*pair) for pair in pairs])
    return f"{lead} agree with a mean Dice of {alike:.3f}, and their areas differ by {difference:.1%}."


def kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Fleiss's, which does not need the same two people on every capture."""
    shares = np.array(list(Counter(choice for pair in pairs for choice in pair).values())) / (2 * len(pairs))
    by_chance, observed = float(shares @ shares), float(np.mean([first == second for first, second in pairs]))
    return (observed - by_chance) / (1 - by_chance) if len(shares) > 1 else None


def _area_difference(first: Label, second: Label) -> float:
    a, b = (sum(region.area for region in label.regions) for label in (first, second))
    return 2 * abs(a - b) / max(a + b, 1)
