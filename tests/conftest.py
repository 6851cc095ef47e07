import logging
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from pipeline.commands.init import create_workspace
from pipeline.core.study import AugmentParams
from pipeline.core.workspace import Workspace
from pipeline.data.augmentation import write_training_set
from pipeline.data.dataset import with_study
from pipeline.support.services import claim_port
from tests.annotator import Server
from tests.support import add, commit, edit_params, repro, serving, set_steps, write_classes, write_trays


def pytest_configure(config):
    """FiftyOne reads this on import, and would otherwise use the database of whoever runs the tests."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    os.environ["FIFTYONE_DATABASE_DIR"] = folder.name
    os.environ.pop("FIFTYONE_DATABASE_URI", None)
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"):
        os.environ.pop(name, None)
    os.environ.pop("PACKHOUSE_CLUSTER", None)
    if config.getoption("numprocesses", None):  # the workers inherit it: their threads would fight over the cores
        os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Label Studio and FiftyOne are slow to start, so one worker has all the tests that need them."""
    for item in items:
        if "server" in item.fixturenames or item.path.parent.name == "browse":
            item.add_marker(pytest.mark.xdist_group("servers"))
    # The other has these to do while the shared workspace is being trained, and so never waits for it.
    items.sort(key=lambda item: (item.path.name != "test_tutorial.py", "trained_once" in item.fixturenames))


@pytest.fixture
def shared():
    folder = Path(os.environ.get("PACKHOUSE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"no public data in {folder}; PACKHOUSE_SHARED names its folder")
    return folder


@pytest.fixture
def workspace(tmp_path):
    return create_workspace(tmp_path / "work 空间")


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, logger="packhouse")
    return caplog


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    """A committed workspace that real DVC has run: `nuts` (objects), `grade` (classes) and `bare` (no labels)."""
    shared_by_workers = tmp_path_factory.getbasetemp().parent if "PYTEST_XDIST_WORKER" in os.environ else None
    folder = (shared_by_workers or tmp_path_factory.getbasetemp()) / "trained0"
    with FileLock(f"{folder}.lock"):
        if not (folder / "done").exists():
            train_three_studies(folder)
            (folder / "done").touch()
    return Workspace(folder / "work")


def train_three_studies(folder):
    workspace = create_workspace(folder / "work")
    add(workspace, "bare", write_trays(folder / "bare", range(200, 204), labelled=False), like="tea")
    add(workspace, "nuts", write_trays(folder / "trays", range(20)))
    add(workspace, "grade", write_classes(folder / "classes", range(100, 160)), like="jujube", reject=["坏"])
    set_steps(workspace, "nuts", 70)
    set_steps(workspace, "grade", 4)
    edit_params(workspace, "copies: x8, size: auto", "copies: x8, size: 128")
    repro(workspace)
    commit(workspace)


@pytest.fixture(scope="session")
def tiny_datasets(tmp_path_factory):
    """A study of 64-pixel frames for objects, and one for classes."""
    folder = tmp_path_factory.mktemp("tiny")
    workspace = create_workspace(folder / "work")
    datasets = {
        "instances": add(workspace, "nuts", write_trays(folder / "trays", range(10))),
        "classification": add(workspace, "grade", write_classes(folder / "classes", range(10)), like="jujube"),
    }
    return {task: with_study(own, augment=AugmentParams(size=64)) for task, own in datasets.items()}


@pytest.fixture(scope="session")
def tiny_sets(tiny_datasets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-sets")
    return {task: write_training_set(own, folder / task, folder) for task, own in tiny_datasets.items()}


@pytest.fixture
def trained(trained_once, tmp_path):
    """A copy that a test may change."""
    return Workspace(shutil.copytree(trained_once.root, tmp_path / "copy"))


@pytest.fixture(scope="session")
def server(trained_once, tmp_path_factory):
    """The real Label Studio, as `label serve` runs it in a copy of the trained workspace."""
    workspace = Workspace(shutil.copytree(trained_once.root, tmp_path_factory.mktemp("served") / "work"))
    with serving(workspace, "Ctrl+C stops it", "label", "serve", "--port", claim_port()) as output:
        yield Server(workspace, output)


@pytest.fixture
def remote(server, monkeypatch):
    """The same server, reached as a team's own."""
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.login.token)
    return server


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    places = (
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "C:/Program Files/Google/Chrome/Application/chrome.exe",
    )
    program = next(filter(None, map(shutil.which, (*names, *places))), None)
    if program is None:
        (pytest.fail if os.environ.get("PACKHOUSE_NEED_BROWSER") else pytest.skip)(
            "Chromium or Chrome is not installed"
        )
    with sync_playwright() as playwright:
        # Pages may reach this machine and nothing else.
        local_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[local_only, "--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1500, "height": 950}) as context:
        yield context.new_page()
