"""`packhouse status`."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from pipeline.core.study import Study
from pipeline.core.template import OUTDATED, is_outdated
from pipeline.core.upgrades import pending_change
from pipeline.core.workspace import Workspace
from pipeline.data.summary import Summary, inputs_digest, score_text
from pipeline.data.tracking import keep_changes_by_hand
from pipeline.label_studio.home import URL_VARIABLE, Home
from pipeline.support.errors import UserError
from pipeline.support.files import digest, file_digest, write_whole
from pipeline.support.names import counted

SECONDS_FOR_THE_REMOTE = 20


def describe(workspace: Workspace) -> Iterator[str]:
    if not workspace.study_names():
        yield "There are no studies yet.\n  Next: `packhouse add STUDY FOLDER`\n"
    for name in workspace.study_names():
        yield name
        try:
            yield from (f"  {line}" for line in _study_lines(workspace, workspace.study(name)))
        except UserError as error:
            yield from (f"  {line}" for line in str(error).splitlines())
        yield ""
    if is_outdated(workspace):
        yield OUTDATED
    keep_changes_by_hand(workspace)
    yield from _unsaved(workspace)


def _study_lines(workspace: Workspace, study: Study) -> Iterator[str]:
    source, file = workspace.source(study), workspace.build(study) / "summary.json"
    if any(not tracked.with_suffix("").exists() for tracked in source.glob("*.dvc")):
        yield "Its captures are not on this machine.\n  Next: `dvc pull`"
        return
    if not source.exists():
        yield "Its captures are not there yet.\n  Next: `dvc repro`"
        return
    built = Summary.load(file) if file.is_file() else None
    now = built
    if now is None or now.inputs != inputs_digest(workspace, study):
        from pipeline.data.dataset import Dataset

        now = Summary.of(workspace, Dataset.current(workspace, study))
    aside = ", ".join(f"{count} {reason}" for reason, count in now.aside.items())
    skipped = f", {now.skipped} skipped" if now.skipped else ""
    yield (
        f"{counted(now.captures, 'capture')}, {now.labelled:,} labelled{skipped}, {sum(now.aside.values())} set aside"
        + (f" ({aside})" if aside else "")
    )
    for taken_on, score in built.scores.items() if built else ():
        yield f"{score_text(score)} {taken_on}" + ("" if now is built else ", before the latest changes")
    if built and built.verdicts:
        yield built.verdicts
    if change := pending_change(workspace.model(study)):
        yield change
    yield f"Next: {_next_step(workspace, study, now, is_built=now is built and not change)}"


def _next_step(workspace: Workspace, study: Study, now: Summary, is_built: bool) -> str:
    name = study.name
    home = Home(workspace)
    sent = home.waiting(study)
    if not is_built and not now.waiting:
        return "`dvc repro`"
    if sent:
        return f"label the {counted(len(sent), 'capture')} waiting in Label Studio, then `packhouse label pull {name}`"
    if now.unlabelled:
        start = "" if home.login() or os.environ.get(URL_VARIABLE) else "`packhouse label serve`, and beside it "
        limit = " --limit 10" if now.waiting else ""  # a first model then draws the rest
        return f"{start}`packhouse label push {name}{limit}`, as {counted(now.unlabelled, 'photo')} lack a label"
    if now.waiting:
        return now.waiting
    issues = f", and at {counted(now.issues, 'doubtful label')}" if now.issues else ""
    return f"`packhouse browse {name}` or reports/{name}/index.html, to look at what failed{issues}"


def _unsaved(workspace: Workspace) -> Iterator[str]:
    branch, *changes = _output(workspace, "git", "status", "--porcelain", "--branch").splitlines() or [""]
    if changes:
        yield f"Not committed: {counted(len(changes), 'change')}. `git add -A` and `git commit` keep this state."
    if "[ahead" in branch:
        yield "Not pushed: commits. `git push` sends them."
    yield from _unpushed_data(workspace)


def _unpushed_data(workspace: Workspace) -> Iterator[str]:
    """DVC takes a second or more to ask its remote, so it is not asked again about a state that was all there."""
    configs = [file for name in ("config", "config.local") if (file := workspace.root / ".dvc" / name).is_file()]
    if not any(b"remote" in file.read_bytes() for file in configs):
        yield "Not pushed: captures and models are on this machine alone. Name a store: `dvc remote add -d NAME URL`"
        return
    listed = _output(workspace, "git", "ls-files", "-zco", "--exclude-standard", "*.dvc").split("\0")
    files = [*configs, *(workspace.root / name for name in ["dvc.lock", *sorted(listed)])]
    state, pushed = digest(" ".join(file_digest(file) for file in files if file.is_file())), workspace.cache / "pushed"
    if pushed.is_file() and pushed.read_text() == state:
        return
    try:
        states = json.loads(_output(workspace, sys.executable, "-m", "dvc", "status", "--cloud", "--json"))
    except subprocess.TimeoutExpired, ValueError:
        yield "The DVC remote did not answer, so what has been pushed is not known."
        return
    if unpushed := sum(own == "new" for own in states.values()):
        yield f"Not pushed: {counted(unpushed, 'file')} of data and models. `dvc push` sends them."
    elif not states:
        write_whole(pushed, state)


def _output(workspace: Workspace, *command: str) -> str:
    timeout = SECONDS_FOR_THE_REMOTE if command[0] != "git" else None
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, stdin=subprocess.DEVNULL, timeout=timeout)
    return done.stdout.decode(errors="replace")
