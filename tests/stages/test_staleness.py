"""What changes during a run, or is not yet committed, is never taken as dealt with."""

import os
import sys

import pytest

from pipeline.commands.init import create_workspace
from pipeline.commands.status import describe
from pipeline.data.annotations import write_exclusion
from pipeline.data.summary import inputs_digest
from tests.support import (
    ENVIRONMENT,
    add,
    commit,
    current,
    edit_params,
    rows,
    run,
    run_stages,
    write,
    write_classes,
    write_trays,
)

LATE = """#!{python}
import os, sys
from pipeline.cli.main import main
try:
    main()
finally:
    if sys.argv[2] == "split":
        os.renames({record!r}, "annotations/s/excluded/" + os.path.basename({record!r}))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for the program is a script")
def test_a_change_while_a_stage_runs_is_taken_in_by_the_next_run(workspace, tmp_path):
    capture = add(workspace, "s", write_classes(tmp_path / "in", range(6))).catalog.captures[0]
    write_exclusion(tmp_path, capture.id, capture.path, "")
    record = str(tmp_path / "excluded" / f"{capture.id}.json")
    write(tmp_path / "bin/packhouse", LATE.format(python=sys.executable, record=record)).chmod(0o755)
    run(workspace.root, "dvc", "repro", "split@s", PATH=f"{tmp_path / 'bin'}{os.pathsep}{ENVIRONMENT['PATH']}")
    assert len(rows(workspace.root / "build/s/split.csv")) == 6
    run(workspace.root, "dvc", "repro", "split@s")
    assert len(rows(workspace.root / "build/s/split.csv")) == 5


def test_add_waits_for_a_stage_that_is_reading_the_captures(workspace, tmp_path, said, monkeypatch):
    source = workspace.source(add(workspace, "s", write_classes(tmp_path / "a", range(4))).study)
    held = {"read": {str(source): [{"pid": os.getppid(), "cmd": "dvc repro"}]}}
    lock = write(workspace.root / ".dvc/tmp/rwlock", held)
    let_go = [lambda record: "Waiting" not in record.getMessage() or bool(write(lock, {}))]
    monkeypatch.setattr(said.handler, "filters", let_go)
    add(workspace, "s", write_classes(tmp_path / "b", range(4, 6)))
    assert "Waiting for another DVC command" in said.text and (source / "002-b.dvc").is_file()


@pytest.mark.parametrize("change", ["add", "params"])
def test_status_asks_for_a_run_after_a_change_during_training(trained, tmp_path, change):
    def next_step():
        lines = list(describe(trained))
        return next(line for line in lines[lines.index("grade") :] if "Next" in line)

    run_stages(trained, "grade", "evaluate")
    assert "packhouse browse grade" in next_step()
    if change == "add":
        add(trained, "grade", write_classes(tmp_path / "more", range(4)))
    else:
        edit_params(trained, "steps: 4,", "steps: 5,")
    run_stages(trained, "grade", "evaluate")
    assert "`dvc repro`" in next_step()


def test_an_edit_that_keeps_a_files_size_and_date_makes_a_summary_stale(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.data.captures.stamps.SETTLED_SECONDS", 0)
    write(write_trays(tmp_path / "in", range(3)) / "captures.csv", "path,group\n0.png,a\n")
    study = add(workspace, "s", tmp_path / "in").study
    sheet = workspace.source(study) / "001-in/captures.csv"
    before, times = inputs_digest(workspace, study), sheet.stat()
    os.utime(write(sheet, "path,group\n0.png,b\n"), ns=(times.st_atime_ns, times.st_mtime_ns))
    assert inputs_digest(workspace, study) != before
    write(sheet, "path,group\n0.png,a\n")
    assert inputs_digest(workspace, study) == before


def test_an_experiment_that_runs_apart_has_what_is_not_yet_committed(tmp_path):
    workspace = create_workspace(tmp_path / "work")  # DVC runs none apart below a path that is not ASCII
    add(workspace, "s", write_classes(tmp_path / "a", range(6)))
    commit(workspace)
    add(workspace, "s", write_classes(tmp_path / "周二", range(6, 12)))
    said = run(workspace.root, "dvc", "exp", "run", "--temp", "ingest@s")
    assert "s: 12 captures" in said
    capture = current(workspace, "s").catalog.captures[0]
    write(workspace.root / f"annotations/s/excluded/{capture.id}.json", {"format": 1, "path": "", "reason": ""})
    assert f"lacks annotations/s/excluded/{capture.id}.json" in run(
        workspace.root, "dvc", "exp", "run", "--temp", "code", ok=False
    )
