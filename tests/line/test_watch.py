import json
import queue
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import cv2
import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

from pipeline.core.study import LineParams
from pipeline.data.captures.decode import encode
from pipeline.inference.predictor import Predictor
from pipeline.line.live import Board, serving
from pipeline.support.errors import UserError
from pipeline.support.services import claim_port
from tests.support import add, noise, rows, run, save, tray, write


def line_pc_command():
    """`packhouse`, with every package that line-requirements.txt does not bring made unimportable."""
    listed = (Path(__file__).parents[2] / "line-requirements.txt").read_text().splitlines()
    waiting, allowed = [name for name in listed if not name.startswith("#")], {"packhouse"}
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in allowed:
            allowed.add(name)
            needs = map(Requirement, requires(name) or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    blocked = [
        module
        for module, owners in packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, owners))
    ]
    assert {"torch", "dvc", "fiftyone"} <= set(blocked)
    block = f"[sys.modules.setdefault(name, None) for name in {blocked} if name not in sys.stdlib_module_names]"
    return [sys.executable, "-c", f"import sys; {block}; from pipeline.cli.main import main; main()"]


@contextmanager
def watching(workspace, study, source, out, *options):
    command = [*line_pc_command(), "watch", workspace.root / "models" / study, source, "--out", out, *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), cwd=out.parent, encoding="utf-8", **pipes) as process:
        lines = queue.Queue()
        reader = threading.Thread(target=lambda: [lines.put(json.loads(line)) for line in process.stdout])
        reader.start()
        try:
            said = process.stderr.readline()
            assert "The page is at" in said, said + process.stderr.read()
            process.address, process.next, process.lines = said.split()[-1], lambda: lines.get(timeout=20), lines
            yield process
        finally:
            process.terminate()
            reader.join()
        assert "Traceback" not in process.stderr.read()


def test_a_folder_is_followed_through_half_written_and_broken_files_and_resumed(trained_once, tmp_path, page):
    folder, out = tmp_path / "camera", tmp_path / "out"
    save(folder / "before.png", tray(600)[0])
    with watching(trained_once, "nuts", folder, out, "--mm-per-px", "0.5") as watch:
        line = watch.next()
        assert line["path"] == "before.png" and line["time"] and line["model"]
        assert line["objects"][0]["area_mm2"] == line["objects"][0]["area_px"] / 4
        photo = encode(tray(601)[0], ".jpg")
        with (folder / "slow <b>.jpg").open("wb", buffering=0) as file:
            file.write(photo[:1500])
            time.sleep(1)
            assert watch.lines.empty()
            file.write(photo[1500:])
        line = watch.next()
        assert len(line["objects"]) >= 3

        page.goto(watch.address)
        page.get_by_text("slow <b>.jpg").wait_for()
        assert re.search(r"frames\s+2", page.inner_text("#counts"))
        page.wait_for_function("document.getElementById('frame').naturalWidth > 0")
        write(folder / "broken.jpg", photo[:1500])
        assert "cut short" in watch.next()["error"]
        page.locator("#verdict", has_text="failed").wait_for()
    page.locator("#verdict", has_text="stopped").wait_for()

    save(folder / "after.png", tray(602, (256, 192))[0])
    with watching(trained_once, "nuts", folder, out, "--mm-per-px", "0.5") as watch:
        line = watch.next()
        assert line["path"] == "after.png" and line["mm_per_px"] is None
    assert len((out / "frames.jsonl").read_text().splitlines()) == 4


def test_a_trigger_takes_one_frame_and_strange_frames_never_pass_or_enter_val_or_test(trained, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "line.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 10, (128, 96))
    static = np.random.default_rng(0).integers(256, size=(3, 96, 128, 3), dtype=np.uint8)
    for frame in (noise(711, (128, 96)) // 4 + 150, tray(701)[0], np.zeros_like(static[0]), *static):
        video.write(frame[..., ::-1].copy())
    video.release()
    with watching(trained, "grade", tmp_path / "line.avi", tmp_path / "out", "--trigger") as watch:
        decisions = []
        for _ in range(6):
            time.sleep(0.1)
            assert watch.lines.empty()
            print(file=watch.stdin, flush=True)
            decisions.append(watch.next()["decision"])
        watch.stdin.close()
        assert watch.wait(20) == 0
    assert decisions == ["pass", "reject", *["review"] * 4]
    dataset = add(trained, "grade", tmp_path / "out/kept")
    doubtful = [capture for capture in dataset.catalog.captures if capture.slices.get("kept") == "doubtful"]
    assert len(doubtful) >= 4 and all(dataset.split.sides[capture.path] == "train" for capture in doubtful)


def test_a_live_source_is_never_fallen_behind_silently_and_may_drop_and_return(trained_once, tmp_path):
    up, photo = threading.Event(), encode(tray(0)[0], ".jpg")

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if up.is_set() else 503)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(photo)}\r\n\r\n".encode()
            while up.is_set():
                self.wfile.write((header + photo + b"\r\n") * 20)
                time.sleep(0.02)

    def soon(watch, condition):
        deadline = time.monotonic() + 30
        while not condition(watch.next()):
            assert time.monotonic() < deadline

    up.set()
    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as camera:
        threading.Thread(target=camera.serve_forever, daemon=True).start()
        try:
            with watching(trained_once, "nuts", f"http://127.0.0.1:{camera.server_port}/", tmp_path / "out") as watch:
                soon(watch, lambda line: line.get("dropped"))
                up.clear()
                soon(watch, lambda line: "error" in line)
                up.set()
                soon(watch, lambda line: line["objects"])
        finally:
            up.clear()
            camera.shutdown()


def test_predict_runs_on_the_line_pc_and_draws_and_cuts_out(trained_once, tmp_path):
    save(tmp_path / "in/a.png", tray(600)[0])
    write(tmp_path / "in/captures.csv", "path,mm_per_px\na.png,2\n")
    run(
        tmp_path,
        *line_pc_command(),
        "predict",
        trained_once.root / "models/nuts",
        "in",
        "--out",
        "out",
        "--overlays",
        "--cutouts",
    )
    row, cutout = rows(tmp_path / "out/objects.csv")[0], np.asarray(Image.open(tmp_path / "out/cutouts/a.png.1.png"))
    assert np.count_nonzero(cutout[..., 3]) == int(row["area_px"]) == float(row["area_mm2"]) / 4
    assert Image.open(tmp_path / "out/overlays/a.png.jpg").size == (128, 96)


def test_the_page_is_green_only_for_a_fresh_frame_that_was_dosed(trained_once, page):
    predictor, pixels = Predictor(trained_once.root / "models/nuts"), tray(600)[0]
    prediction, line = (
        predictor.predict(pixels, channels="rgb"),
        LineParams(dose={"ml_per_mm2": 0.01, "max_ml": 1}, min_confidence=0),
    )
    predictor.card = predictor.card.model_copy(update={"line": line})
    board = Board(predictor.card)
    with serving(board, claim_port()) as address:
        page.goto(address)
        board.post(predictor.describe(prediction), pixels, prediction)
        page.locator("#verdict.review", has_text="3 not dosed").wait_for()
        board.post(predictor.describe(prediction, 0.5), pixels, prediction)
        page.locator("#verdict.pass").wait_for()
        page.locator("#verdict:not(.pass)", has_text="no frame for").wait_for()
        board.post(predictor.describe(prediction, 0.5), pixels, prediction)
        page.locator("#verdict.pass").wait_for()
        page.route("**/state", lambda _: None)  # `watch` hangs
        page.locator("#verdict:not(.pass)", has_text="stopped").wait_for()


def video_of_static(file, frames):
    video = cv2.VideoWriter(str(file), cv2.VideoWriter_fourcc(*"MJPG"), 10, (128, 96))
    for frame in np.random.default_rng(0).integers(256, size=(frames, 96, 128, 3), dtype=np.uint8):
        video.write(frame)
    video.release()
    return file


def test_the_line_goes_on_when_nothing_can_be_kept_or_recorded(trained_once, tmp_path):
    for name in ("kept/captures.csv", "frames.jsonl"):
        (tmp_path / "out" / name).mkdir(parents=True)
    said = run(
        trained_once.root,
        "packhouse",
        "watch",
        "grade",
        video_of_static(tmp_path / "a.avi", 5),
        "--out",
        tmp_path / "out",
    )
    assert said.count('"decision"') == 5 and said.count("not being kept") == said.count("not being recorded") == 1


def test_a_video_that_is_cut_short_is_a_failure(trained_once, tmp_path):
    whole = video_of_static(tmp_path / "a.avi", 20).read_bytes()
    cut = write(tmp_path / "cut.avi", whole[: len(whole) // 2])
    assert "of 20 frames" in run(
        trained_once.root, "packhouse", "watch", "grade", cut, "--out", tmp_path / "out", ok=False
    )


def test_a_streams_password_is_never_printed(trained_once, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"rtsp://admin:se%40cret@127.0.0.1:{closed.getsockname()[1]}/a"
        said = run(trained_once.root, "packhouse", "watch", "grade", address, "--out", tmp_path, ok=False)
    assert "cannot open" in said and "cret" not in said


def test_a_second_page_finds_a_port_of_its_own_unless_it_names_the_firsts():
    with serving(None, None) as first, serving(None, None) as second:
        assert first != second
        with pytest.raises(UserError, match="is not free"), serving(None, int(first.rpartition(":")[2])):
            pass
