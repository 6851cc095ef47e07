"""The page that shows the line's latest frame, its verdict and the running counts."""

import base64
import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.captures.decode import encode, resize
from pipeline.geometry import fitted
from pipeline.inference.card import Card
from pipeline.inference.pictures import overlay
from pipeline.records import Prediction
from pipeline.services import LOOPBACK

SHOWN_SIDE = 1000


@dataclass
class Board:
    card: Card
    counts: Counter[str] = field(default_factory=Counter)
    latest: tuple[dict[str, Any], np.ndarray | None, Prediction | None] = ({}, None, None)

    def post(self, line: dict[str, Any], pixels: np.ndarray | None, prediction: Prediction | None) -> None:
        objects = line.get("objects", ())
        added = {
            "frames": 1,
            "failed": "error" in line,
            line.get("decision", ""): "decision" in line,
            "objects": len(objects),
            "dosed": sum(item["dose_ml"] is not None for item in objects),
            "unfamiliar": line.get("familiar") is False,
            "dropped": line.get("dropped", 0),
        }
        self.counts, self.latest = self.counts + Counter(added), (line, pixels, prediction)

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
            "picture": picture,
        }


@contextmanager
def serving(board: Board, port: int) -> Iterator[str]:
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

    with Server((LOOPBACK, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.shutdown()
