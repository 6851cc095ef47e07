"""model.json: all that prediction needs beside the network."""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from pipeline.errors import NotReadyError, UserError
from pipeline.files import read_document, write_document
from pipeline.study import Schema

CARD, NETWORK, TRAINED = "model.json", "network.onnx", "trained.json"
NOT_READY = "not_ready.txt"


def check_ready(folder: Path) -> None:
    if (folder / NOT_READY).is_file():
        raise NotReadyError((folder / NOT_READY).read_text(encoding="utf-8").strip())


class Card(Schema):
    id: str = ""
    study: str
    size: int  # the long side that frames are brought to
    network: str  # the digest of network.onnx
    data: str  # the digest of the training set
    reject: list[str] = []
    temperature: float = 1.0
    made_with: dict[str, Any] = {}

    def fits(self, schema: Schema) -> bool:
        """Whether the model's answers still make sense in a study whose params may have changed."""
        return (self.task, self.parts) == (schema.task, schema.parts) and set(self.classes) <= set(schema.classes)

    def save(self, folder: Path) -> None:
        write_document(folder / CARD, self.model_dump(), indent=1)

    @classmethod
    def load(cls, folder: Path) -> Self:
        check_ready(folder)
        if not (folder / CARD).is_file() or not (folder / NETWORK).is_file():
            raise NotReadyError(
                f"There is no model in {folder}. Train one with `dvc repro`, or fetch it with `dvc pull`."
            )
        try:
            return cls.model_validate(read_document(folder / CARD))
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"{folder / CARD} is damaged ({fault['loc']}: {fault['msg']}). Copy it again.") from error
