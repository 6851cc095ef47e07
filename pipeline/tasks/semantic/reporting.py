"""Masks in the report."""

WORDS = {
    "counted": " regions",
    "confused": "pixels",
    "scores": "Background is left out unless the name says otherwise; the papers count it.",
    "pictures": "The label is outlined in green, and the model's answer in magenta.",
}
