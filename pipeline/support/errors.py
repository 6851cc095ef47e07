"""Faults that are the user's to fix. Anything else is ours, and keeps its traceback."""

from collections.abc import Sequence

MOST_FAULTS_SHOWN = 200


class UserError(Exception):
    """Names the thing, the fault and the way out."""


class NotReadyError(UserError):
    """The study has nothing to work on yet. Stages treat this as a state, not a failure."""


def raise_faults(heading: str, faults: Sequence[str]) -> None:
    """Report every fault at once, so that one round of fixing is enough."""
    if not faults:
        return
    lines = [heading, *(f"  {fault}" for fault in faults[:MOST_FAULTS_SHOWN])]
    if len(faults) > MOST_FAULTS_SHOWN:
        lines.append(f"  and {len(faults) - MOST_FAULTS_SHOWN} more")
    raise UserError("\n".join(lines))
