import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support import run


def test_the_wheel_holds_every_file_and_makes_a_workspace_away_from_the_checkout(tmp_path):
    checkout, site = Path(__file__).parents[1], tmp_path / "site"
    run(checkout, find_uv_bin(), "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, ".")

    def files(root):
        found = [file for file in (root / "pipeline").rglob("*") if file.is_file() and file.suffix != ".pyc"]
        return {file.relative_to(root) for file in found}

    assert files(site) == files(checkout)
    run(tmp_path, sys.executable, "-m", "pipeline", "init", "new", "--samples", PYTHONPATH=str(site))
    assert "WARNING" not in run(tmp_path / "new", "dvc", "repro", "labels@apple", PYTHONPATH=str(site))
    assert "48 captures, 48 labelled" in run(tmp_path / "new", "packhouse", "status", PYTHONPATH=str(site))
