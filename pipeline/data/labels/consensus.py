"""Which label stands when several people have labelled one capture, and how far they agree."""

from collections.abc import Sequence
from itertools import combinations

from pipeline.core import geometry
from pipeline.core.records import Answer, Issue, Label

STRONG_DISAGREEMENT = 0.7


def standing(answers: Sequence[Answer]) -> list[Answer]:
    """The labels of the last round that has any, oldest first."""
    labelled = [answer for answer in answers if answer.label is not None]
    last_round = max((answer.round for answer in labelled), default=0)
    return sorted((answer for answer in labelled if answer.round == last_round), key=lambda answer: answer.at)


def choose(answers: Sequence[Answer]) -> Label | None:
    """One starred as ground truth; otherwise the one that agrees most with the others; otherwise the latest."""
    candidates = standing(answers)
    labels = [answer.label for answer in candidates if answer.label is not None]
    if len(labels) < 2:
        return labels[0] if labels else None
    support = [round(sum(agreement(label, other) for other in labels), 6) for label in labels]
    return labels[max(range(len(labels)), key=lambda index: (candidates[index].trusted, support[index], index))]


def agreement(first: Label, second: Label) -> float:
    """Dice over the pixels of all classes together, or 0 or 1 for a choice."""
    if first.choice != second.choice:
        return 0.0
    shared = total = 0
    for name in {region.name for region in first.regions + second.regions}:
        a, b = (geometry.union(name, [r for r in label.regions if r.name == name]) for label in (first, second))
        shared, total = shared + int(geometry.overlaps([a], [b])[0, 0]), total + a.area + b.area
    return 2 * shared / total if total else 1.0


def label_pairs(answers: Sequence[Answer]) -> list[tuple[Label, Label]]:
    return list(combinations([answer.label for answer in standing(answers) if answer.label is not None], 2))


def answer_issues(path: str, answers: Sequence[Answer]) -> list[Issue]:
    if answers and not standing(answers):
        return [Issue(path, 0.3, "skipped by an annotator")]
    worst = min((agreement(*pair) for pair in label_pairs(answers)), default=1.0)
    if worst < STRONG_DISAGREEMENT and not any(answer.trusted for answer in standing(answers)):
        return [Issue(path, 0.95 - 0.5 * worst, f"annotators disagree (agreement {worst:.2f})")]
    return []
