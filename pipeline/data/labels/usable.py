"""Whether an answer that a reader found says anything to its study. What does not is counted as left out."""

from pipeline.core.records import Answer, Region
from pipeline.data.labels.batch import Batch
from pipeline.data.labels.legend import is_background


def regions_of(answer: Answer) -> list[Region]:
    """All but those of background."""
    return [region for region in answer.label.regions if not is_background(region.name)] if answer.label else []


def is_usable(answer: Answer, batch: Batch) -> bool:
    if answer.label is None:
        return True
    if batch.schema is not None and not batch.schema.has_masks:
        return answer.label.choice is not None  # its shapes are read as marks
    regions, things = answer.label.regions, regions_of(answer)
    batch.leave_out(answer.source, len(regions) - len(things), "of background, which is whatever has no class")
    if things and not any(region.area for region in things):  # someone saw something, so the photo is not empty
        batch.leave_out(answer.source, len(things), "with no pixel on their photo, which stays unlabelled")
        return False
    return True
