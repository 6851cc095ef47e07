"""Boxes in the report."""

from pipeline.tasks.semantic import reporting as masks

WORDS = masks.WORDS | {
    "counted": " boxes",
    "confused": "boxes",
    "scores": "A box is right with the right class and an IoU of 0.5. Counts are in boxes a photo.",
}
