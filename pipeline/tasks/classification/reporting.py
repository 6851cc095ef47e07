"""Classes in the report."""

WORDS = {"counted": "", "confused": "captures", "scores": "", "pictures": "Beside each photo is what drove the answer."}
