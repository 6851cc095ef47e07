"""`packhouse watch`: one JSON line a frame."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from pipeline.core.records import Prediction
from pipeline.inference.predictor import Predictor
from pipeline.line.frame_saver import FrameSaver
from pipeline.line.live import Board, serving
from pipeline.line.record import RECORD, append_to_record, read_record
from pipeline.line.sources import Frame, camera_frames, file_key, folder_frames, video_frames
from pipeline.support.errors import UserError
from pipeline.support.progress import log


def watch(predictor: Predictor, source: str, out: Path, trigger: bool, port: int | None, keep: int) -> None:
    """Runs until the source ends, or it is interrupted."""
    if Path(source).is_dir() and out.resolve().is_relative_to(Path(source).resolve()):
        raise UserError(f"--out lies in {source}, where kept frames would be taken for new ones. Name another.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0), suppress(KeyboardInterrupt):
            _watch(predictor, source, out, trigger, port, keep)
    except Timeout as error:
        raise UserError(f"Another `watch` is writing to {out}. Stop it, or name another folder.") from error


def _watch(predictor: Predictor, source: str, out: Path, trigger: bool, port: int | None, keep: int) -> None:
    board, saver = Board(predictor.card), FrameSaver(out / "kept", keep, np.random.default_rng())
    blank = np.zeros((*predictor.card.frame[::-1], 3), np.uint8)
    predictor.predict(blank, channels="rgb")  # the first frame is the slowest
    with closing(_frames(source, out, trigger)) as frames, serving(board, port) as address:
        log.info(f"Watching with model {predictor.card.id}. The page is at {address}")
        if caveat := predictor.decoder.caveat(predictor.card):
            log.info(caveat)
        for frame in frames:
            line, prediction = _answer(predictor, frame)
            text = json.dumps(line)
            # Recorded first: after a crash a machine may miss one answer, but never gets one twice.
            with _going_on(board, f"Answers are not being recorded in {RECORD}"):
                append_to_record(out, text)
            print(text, flush=True)
            board.post(line, frame.pixels, prediction)
            if frame.pixels is not None and saver.wants(doubtful := _is_doubtful(predictor, line)):
                with _going_on(board, "Frames are not being kept for labelling"):
                    saver.keep(frame.pixels, doubtful)


@contextmanager
def _going_on(board: Board, fault: str) -> Iterator[None]:
    """A full disk, or a file that is open elsewhere, must not stop the line."""
    try:
        yield
    except OSError as error:
        if fault not in board.faults:
            log.info(f"{fault} ({error}).")
        board.faults |= {fault}
    else:
        board.faults -= {fault}


def _frames(source: str, out: Path, trigger: bool) -> Any:
    triggers = sys.stdin if trigger else None
    if not Path(source).is_dir():
        return video_frames(Path(source), triggers) if Path(source).is_file() else camera_frames(source, triggers)
    if trigger:
        raise UserError("--trigger is for a camera or a video. In a folder, each new photo is its own trigger.")
    return folder_frames(Path(source), set(map(file_key, read_record(out))))


def _answer(predictor: Predictor, frame: Frame) -> tuple[dict[str, Any], Prediction | None]:
    started = time.perf_counter()
    line: dict[str, Any] = {
        "time": datetime.now().astimezone().isoformat(timespec="milliseconds"),
        "model": predictor.card.id,
        **frame.facts,
    }
    if frame.pixels is None:
        return line | predictor.decoder.NO_ANSWER | ({"decision": "review"} if predictor.card.line.reject else {}), None
    prediction = predictor.predict(frame.pixels, channels="rgb")
    return line | predictor.describe(prediction) | {"ms": round(1000 * (time.perf_counter() - started), 1)}, prediction


def _is_doubtful(predictor: Predictor, line: dict[str, Any]) -> bool:
    least = predictor.card.line.min_confidence
    items = [line, *line.get("objects", ())]
    unsure = any(item["confidence"] < least for item in items if "confidence" in item)
    undecided = bool(predictor.card.line.reject) and any(item.get("decision") == "review" for item in items)
    return unsure or undecided or not line["familiar"]
