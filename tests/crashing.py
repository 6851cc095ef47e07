"""`python -m tests.crashing WORKSPACE COMMAND...` runs a command in many copies of a workspace.

Each copy lies beside it, and meets a fault just before one of the command's changes to a file: "kill" is SIGKILL, and
"full" makes the kernel refuse every further byte. It prints each copy's folder and exit code.
"""

import os
import resource
import shutil
import signal
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

from pipeline.cli.main import main

CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.link", "shutil.copyfile"}
FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "full": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
}
MOST_RUNS = int(os.environ.get("PACKHOUSE_CRASHES", 3))


def run_in_child(folder, command, fault, at):
    """How many changes were seen, and the exit code."""
    read, write = os.pipe()
    if not (child := os.fork()):
        changes = count(1)

        def audit(event, arguments):
            if event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
                os.write(write, b".")
                if next(changes) == at:
                    FAULTS[fault]()

        os.chdir(folder)
        os.dup2(2, 1)
        sys.argv = ["packhouse", *command]
        sys.addaudithook(audit)
        main()
    os.close(write)
    with open(read, "rb") as seen:
        return len(seen.read()), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    workspace, *command = sys.argv[1:]
    for module in ("commands.add.adding", "commands.export", "stages.augment", "stages.split"):
        import_module(f"pipeline.{module}")
    changes, code = run_in_child(shutil.copytree(workspace, f"{workspace}-0"), command, "", at=0)
    assert code == 0
    runs = min(changes, MOST_RUNS)
    for at in ((2 * run + 1) * changes // (2 * runs) + 1 for run in range(runs)):
        for fault in FAULTS:
            folder = Path(shutil.copytree(workspace, f"{workspace}-{fault}-{at}"))
            print(folder, run_in_child(folder, command, fault, at)[1], flush=True)
