"""What an annotator is told about a second look."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

ASK = "Please check this label"


@dataclass(frozen=True)
class Reason:
    notes: tuple[str, ...] = ()  # people's own words
    finding: str = ""  # from evaluation, so it may give the model's answer away

    @classmethod
    def read(cls, data: Mapping[str, Any], side: str | None) -> Self:
        """From a task's data. The first release kept only the sentence, with findings in it except on `test`."""
        if "notes" in data:
            return cls(tuple(data["notes"]), data["finding"])
        words = data["reason"].removeprefix(ASK).removeprefix(": ").removesuffix(".")
        return cls(tuple(words.split("; "))) if words and side == "test" else cls(finding=words)

    def says(self, note: str) -> bool:
        return note in (*self.notes, *self.finding.split("; "))

    def data(self, side: str | None) -> dict[str, Any]:
        finding = self.finding if may_see_model(side) else ""
        words = "; ".join(filter(None, [*self.notes, finding]))
        return {"reason": f"{ASK}: {words}." if words else f"{ASK}.", "notes": list(self.notes), "finding": finding}


def may_see_model(side: str | None) -> bool:
    """People lean towards an answer that they are shown, and `val` and `test` would then flatter the model."""
    return side == "train"
