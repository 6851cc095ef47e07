"""model.json: all that prediction needs beside the network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from pipeline.core import storage
from pipeline.core.records import Size
from pipeline.core.study import LineParams, Schema, Strict
from pipeline.inference.shapes import Outlines
from pipeline.inference.verdicts import Thresholds
from pipeline.support.errors import NotReadyError, UserError

CARD, NETWORK, TRAINED = "model.json", "network.onnx", "trained.json"
FAMILIAR = "familiar.npy"
NOT_READY = "not_ready.txt"


def check_ready(folder: Path) -> None:
    if (folder / NOT_READY).is_file():
        raise NotReadyError((folder / NOT_READY).read_text(encoding="utf-8").strip())


class Processing(Strict):
    """What a model needs done to a frame and to its answer."""

    model: str = "default"
    settings: dict[str, Any] | None = None  # of a classical method, which has no network
    letterbox: bool = False
    roi: bool = False
    grabcut: bool = False


class BoxScores(Strict):
    """From a detector's logit to the chance that a box is right, and the least chance of a box that is reported."""

    slope: float = 1
    shift: float = 0
    least: float = 0.35


class Card(Schema):
    id: str = ""
    study: str
    size: int  # the long side that frames are brought to
    frame: tuple[int, int]  # the usual size of the training captures
    mixed_frames: bool = False  # they had several
    data: str  # the digest of the training set
    files: dict[str, str] = {}  # their digests
    processing: Processing = Processing()
    outlines: Outlines = Outlines()
    box_scores: BoxScores = BoxScores()
    least_light: list[float] = [0, 0]  # the brightness and contrast of a familiar frame
    warmth: float = 0  # by how much red usually exceeds blue, where nearly all frames lean one way
    line: LineParams = LineParams()
    group_by: str | None = None
    precision: Literal["f32", "bf16"] = "f32"
    temperature: float = 1.0
    thresholds: Thresholds = Thresholds()
    recipes: dict[str, int]  # the version of each stage that made it
    made_with: dict[str, Any] = {}

    def risk(self, probabilities: Mapping[str, float]) -> float:
        return sum(probabilities[name] for name in self.line.reject)

    @property
    def scaled_frame(self) -> Size | None:
        """The size of frame that a scale is for, unless that is open."""
        return self.line.frame or (None if self.mixed_frames else self.frame)

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def fits(self, schema: Schema) -> bool:
        """Whether the model's answers still make sense in a study whose params may have changed."""
        return (self.task, self.parts) == (schema.task, schema.parts) and set(self.classes) <= set(schema.classes)

    def save(self, folder: Path) -> None:
        storage.MODEL.write(folder / CARD, self.model_dump(), indent=1)

    @classmethod
    def load(cls, folder: Path) -> Self:
        check_ready(folder)
        if not (folder / CARD).is_file():
            way_out = "Train one with `dvc repro`, or fetch it with `dvc pull`."
            if folder.parent.name != "models":
                way_out = "Name a workspace's models/STUDY, or a copy of that folder."
            raise NotReadyError(f"There is no model in {folder}. {way_out}")
        try:
            return cls.model_validate(storage.MODEL.read(folder / CARD))
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                raise UserError(
                    f"{folder / CARD} has {key}, which this Packhouse does not know. Upgrade it."
                ) from error
            raise UserError(f"{folder / CARD} is damaged ({key}: {fault['msg']}). Copy it again.") from error
