"""One model trained, packaged and run on `val` and `test`, away from the study's own. Finished work is kept."""

import shutil
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

from pipeline.calibration.packaging import package
from pipeline.core import storage
from pipeline.core.records import Prediction
from pipeline.core.study import TrainParams
from pipeline.data.augmentation import write_training_set
from pipeline.data.dataset import Dataset, with_study
from pipeline.data.training_set import MANIFEST, TrainingSet
from pipeline.inference.card import TRAINED
from pipeline.inference.predictor import Predictor
from pipeline.support.code_hash import code_hash
from pipeline.support.files import digest
from pipeline.support.progress import track
from pipeline.training.run import train

FRAMES_TO_PACKAGE = 4  # for the papers' networks, which take a second a frame
TIMED = "timed.json"


@dataclass(frozen=True)
class Outcome:
    predictions: dict[str, Prediction]  # by capture id
    history: list[dict[str, float]]  # empty for a classical method
    parameters: int
    training_seconds: float
    latency_ms: float


@dataclass(frozen=True)
class Trial:
    dataset: Dataset
    params: TrainParams
    folder: Path

    @cached_property
    def data_key(self) -> str:
        study = self._own.study
        labels = [[(c.id, label) for c, label in self.dataset.to_learn_from(side)] for side in ("train", "val", "test")]
        return digest(
            repr([study.label_schema(), study.augment, study.input_size, study.line, labels, code_hash(__name__)])
        )

    @property
    def is_done(self) -> bool:
        return self._outcome_file.is_file()

    def training_set(self) -> TrainingSet:
        folder = self.folder / "scratch" / self.data_key
        if (folder / MANIFEST).is_file():
            return TrainingSet.load(folder)
        return write_training_set(self._own, folder, folder.parent)

    def outcome(self) -> Outcome:
        if not self.is_done:
            storage.TRIAL.write(self._outcome_file, self._run())
        stored = storage.TRIAL.read(self._outcome_file)
        predictions = {key: Prediction.from_json(value) for key, value in stored.pop("predictions").items()}
        return Outcome(predictions, **stored)

    @property
    def model(self) -> Path:
        return self.folder / "scratch" / f"{self._outcome_file.stem}-model"

    @property
    def _own(self) -> Dataset:
        return with_study(self.dataset, train=self.params)

    @property
    def _outcome_file(self) -> Path:
        return self.folder / f"{digest(self.data_key + self.params.model_dump_json())}.json"

    def _run(self) -> dict[str, Any]:
        data, trained = self.training_set(), self._trained()
        most_frames = None if self.params.model == "default" else FRAMES_TO_PACKAGE
        package(self._own, trained, data, self.model, most_frames)
        predictor, captures = Predictor(self.model), [capture for capture, _ in self.dataset.labelled("val", "test")]
        predictions, seconds = {}, []
        for capture in track(captures, len(captures), "Predicting"):
            started = time.perf_counter()
            predictions[capture.id] = predictor.predict(self.dataset.file(capture)).to_json()
            seconds.append(time.perf_counter() - started)
        facts = storage.TRAINED.read(trained / TRAINED)
        return {
            "predictions": predictions,
            "history": facts.get("history", []),
            "parameters": facts.get("parameters", 0),
            "training_seconds": storage.TRIAL.read(trained / TIMED)["seconds"],
            "latency_ms": 1000 * median(seconds),
        }

    def _trained(self) -> Path:
        """With and without GrabCut, the network is the same."""
        key = digest(self.data_key + self.params.model_dump_json(exclude={"grabcut"}))
        folder = self.folder / "scratch" / f"{key}-trained"
        if not (folder / TIMED).is_file():
            data, started = self.training_set(), time.perf_counter()
            train(data, self.params, folder, folder, lambda *_: None)
            storage.TRIAL.write(folder / TIMED, {"seconds": time.perf_counter() - started})
        return folder


def clear_scratch(folder: Path) -> None:
    shutil.rmtree(folder / "scratch", ignore_errors=True)
