"""The page that shows the line's latest frame, its verdict and the running counts."""

import base64
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.geometry import fitted
from pipeline.core.records import Prediction
from pipeline.data.captures.decode import encode, resize
from pipeline.inference.card import Card
from pipeline.inference.measures import OFF_FRAME
from pipeline.inference.overlays import overlay
from pipeline.support.services import LOOPBACK, claim_port

USUAL_PORT = 8765

SHOWN_SIDE = 1000
FRESH_SECONDS = 3


@dataclass
class Board:
    card: Card
    counts: Counter[str] = field(default_factory=Counter)
    latest: tuple[dict[str, Any], np.ndarray | None, Prediction | None] = ({}, None, None)
    posted_at: float = field(default_factory=time.monotonic)
    faults: frozenset[str] = frozenset()

    def post(self, line: dict[str, Any], pixels: np.ndarray | None, prediction: Prediction | None) -> None:
        objects = line.get("objects", ())
        added = {
            "frames": 1,
            "failed": "error" in line,
            line.get("decision", ""): "decision" in line and "objects" not in line,
            "objects": sum(not item["doubt"] for item in objects),
            "doubtful": sum(bool(item["doubt"]) for item in objects),
            "dosed": sum(item["dose_ml"] is not None for item in objects),
            "unfamiliar": line.get("familiar") is False,
            "dropped": line.get("dropped", 0),
        }
        decisions = Counter(item["decision"] for item in objects if item["decision"])
        self.counts, self.latest = self.counts + Counter(added) + decisions, (line, pixels, prediction)
        self.posted_at = time.monotonic()

    def state(self) -> dict[str, Any]:
        """Drawn only when somebody looks."""
        line, pixels, prediction = self.latest
        picture = None
        if pixels is not None and prediction is not None:
            small = resize(pixels, fitted(prediction.label.size, SHOWN_SIDE))
            picture = base64.b64encode(encode(overlay(small, prediction, self.card), ".jpg", quality=80)).decode()
        return {
            "study": self.card.study,
            "model": self.card.id,
            "counts": self.counts,
            "line": line,
            "verdict": verdict(line, time.monotonic() - self.posted_at),
            "faults": sorted(self.faults),
            "picture": picture,
        }


def verdict(line: dict[str, Any], age: float) -> tuple[str, str]:
    """The page's headline, and the decision whose colour it has. Only a fresh frame with nothing amiss is green."""
    if not line:
        return "waiting", ""
    if "error" in line:
        return "failed", "reject"
    if age > FRESH_SECONDS:
        return f"no frame for {age:.0f} s", ""
    if "objects" not in line:
        return line["decision"], line["decision"]
    objects = line["objects"]
    if not line["familiar"]:
        return "unfamiliar", "review"
    for decision, words in (("reject", "rejected"), ("review", "to review")):
        if count := sum(item["decision"] == decision for item in objects):
            return f"{count} {words}", decision
    if undosed := sum(item["no_dose"] not in (None, OFF_FRAME) for item in objects):
        return f"{undosed} not dosed", "review"
    if doubtful := sum(bool(item["doubt"]) for item in objects):
        return f"{doubtful} doubtful", "review"
    if "decision" in line:
        return line["decision"], line["decision"]
    return f"{len(objects)} found", "pass" if any(not item["no_dose"] for item in objects) else ""


@contextmanager
def serving(board: Board, port: int | None) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another site could point its own name at this machine, and so read the page.
            if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
                self.send_error(403)
                return
            is_state = self.path == "/state"
            body = json.dumps(board.state()).encode() if is_state else Path(__file__).with_suffix(".html").read_bytes()
            self.send_response(200)
            self.send_header("Content-Type", "application/json" if is_state else "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: Any) -> None:
            """A browser that closes in mid-answer is no news."""

    try:
        server = Server((LOOPBACK, port or USUAL_PORT), Handler)
    except OSError:  # asking first would not do, as a line's cameras all start at once
        server = Server((LOOPBACK, claim_port(port) if port else 0), Handler)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()
