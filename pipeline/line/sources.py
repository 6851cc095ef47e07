"""Where `watch` gets its frames: a folder that a camera writes into, a video, or a live camera."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pipeline.data.captures.decode import UnreadableError, check_one_page, read_image
from pipeline.data.captures.scan import list_files, photos_and_masks
from pipeline.line.answers_folder import without_answers
from pipeline.support.errors import UserError

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.15  # a file that has not changed for this long may be whole
GIVE_UP_SECONDS = 3.0  # one that still cannot be read after this long is broken
RETRY_SECONDS = 1.0
MOST_FRAMES_SHORT = 2
STREAM_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5000]


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray | None  # (H, W, 3) RGB, or None with an "error" among the facts
    facts: dict[str, Any] = field(default_factory=dict)


def file_key(facts: dict[str, Any]) -> int:
    """A camera may use a name again."""
    return hash((facts.get("path"), facts.get("stamp")))


def folder_frames(folder: Path, done: set[int]) -> Iterator[Frame]:
    """Oldest first, each once, and for ever. `done` holds the keys of those answered in an earlier run."""
    first_seen: dict[int, float] = {}  # by our own clock, as a camera's may be wrong
    while True:
        if not folder.is_dir():
            yield Frame(None, {"error": "the folder cannot be reached"})
            while not folder.is_dir():
                time.sleep(RETRY_SECONDS)
        listed_at = time.monotonic()
        waiting = sorted((entry for entry in _entries(folder) if file_key(entry[1]) not in done), key=lambda e: e[0])
        first_seen = {key: first_seen.get(key, listed_at) for key in (file_key(facts) for _, facts in waiting)}
        for place, (_, facts) in enumerate(waiting, 1):
            quiet_for = listed_at - first_seen[file_key(facts)]
            if quiet_for >= QUIET_SECONDS and (frame := _read(folder, facts, quiet_for)):
                done.add(file_key(facts))
                yield Frame(frame.pixels, frame.facts | {"waiting": len(waiting) - place})
        time.sleep(POLL_SECONDS)


def _entries(folder: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for path in photos_and_masks(without_answers(folder, list_files(folder)))[0]:
        try:
            status = (folder / path).stat()
        except OSError:
            continue  # moved away since it was listed
        yield status.st_mtime_ns, {"path": path, "stamp": f"{status.st_size}-{status.st_mtime_ns}"}


def _read(folder: Path, facts: dict[str, Any], quiet_for: float) -> Frame | None:
    try:
        check_one_page(folder / facts["path"])
        return Frame(read_image(folder / facts["path"])[0], facts)
    except (UnreadableError, OSError) as error:
        reason = error.reason if isinstance(error, UnreadableError) else error.strerror
        return Frame(None, facts | {"error": reason}) if quiet_for > GIVE_UP_SECONDS else None


def video_frames(file: Path, triggers: Iterable[object] | None) -> Iterator[Frame]:
    """A recording waits for us, so no frame is dropped."""
    video = cv2.VideoCapture(str(file))
    if not video.isOpened():
        raise UserError(f"{file} is not a video that OpenCV can open.")
    count, rate, reached = video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS), 0.0
    for index, _ in enumerate(triggers or repeat(None)):
        ok, pixels = video.read()
        if ok:  # where the rate varies, the count is only the length in time
            reached = max(index, video.get(cv2.CAP_PROP_POS_MSEC) * rate / 1000) + 1
            yield Frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), {"index": index})
        elif index and count - reached <= MOST_FRAMES_SHORT:
            return
        else:
            yield Frame(None, {"index": index, "error": "the video is damaged or cut short"})
            raise UserError(f"{file} is damaged or cut short: it ends after {index:,} of {count:,.0f} frames.")


def camera_frames(source: str, triggers: Iterable[object] | None) -> Iterator[Frame]:
    """Always a frame from after the asking. A thread drains the camera, whose buffer would serve ever older ones."""
    camera = Camera(source)
    answered = 0
    try:
        for _ in triggers or repeat(None):
            number, pixels = camera.next_after(camera.count if triggers else answered)
            if pixels is None:
                yield Frame(None, {"error": "the camera gives no frames"})
            else:
                yield Frame(
                    cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), {} if triggers else {"dropped": number - answered - 1}
                )
                answered = number
    finally:
        camera.close()


class Camera:
    def __init__(self, source: str) -> None:
        self._source, self._closed = source, False
        self._changed = threading.Condition()
        self._latest: np.ndarray | None = None
        self.count = 0
        capture = self._open()
        if not capture.isOpened():
            raise UserError("The source is not a folder, and OpenCV cannot open it as a camera or a stream.")
        self._thread = threading.Thread(target=self._drain, args=(capture,), daemon=True)
        self._thread.start()

    def next_after(self, number: int) -> tuple[int, np.ndarray | None]:
        with self._changed:
            arrived = self._changed.wait_for(lambda: self.count > number, GIVE_UP_SECONDS)
            return self.count, self._latest if arrived else None

    def close(self) -> None:
        self._closed = True
        self._thread.join(2 * GIVE_UP_SECONDS)

    def _open(self) -> cv2.VideoCapture:
        if self._source.isdecimal():
            return cv2.VideoCapture(int(self._source))
        if "://" not in self._source:
            return cv2.VideoCapture(self._source)
        # An address may hold a password, which OpenCV's other back ends and FFmpeg's own log would print.
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        return cv2.VideoCapture(self._source, cv2.CAP_FFMPEG, STREAM_TIMEOUTS)

    def _drain(self, capture: cv2.VideoCapture) -> None:
        while not self._closed:
            ok, pixels = capture.read()
            if ok:
                with self._changed:
                    self._latest, self.count = pixels, self.count + 1
                    self._changed.notify_all()
            else:
                capture.release()
                time.sleep(RETRY_SECONDS)
                capture = self._open()
        capture.release()
