"""Runs the benchmarks of speed and scale, or the named ones, and writes their tables into docs/speed.md."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import torch

from benchmarks.common import arguments

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
NAMES = ("training", "preparing", "copies", "overhead", "growth", "commands", "cluster")


def write_table(name: str, output: list[str]) -> None:
    """Replaces what stands between the page's two marks for this benchmark."""
    table = "".join(line for line in output if line.startswith("|"))
    machine = f"{os.cpu_count()} cores of {torch.cpu.get_capabilities()['cpu_name']}, under {platform.system()}"
    section = f"<!-- {name} -->\n{table}\nFrom `python -m benchmarks {name}`, on {machine}.\n<!-- end -->"
    page = re.sub(f"<!-- {name} -->.*?<!-- end -->", lambda _: section, PAGE.read_text("utf-8"), flags=re.DOTALL)
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    given = arguments(__doc__, NAMES)
    if unknown := set(given.sets) - set(NAMES):
        sys.exit(f"{min(unknown)} is not one of {', '.join(NAMES)}.")
    for name in given.sets:
        command = [sys.executable, "-m", f"benchmarks.{name}", "--shared", given.shared, "--work", given.work]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as benchmark:
            output = [print(line, end="", flush=True) or line for line in benchmark.stdout]
        if benchmark.returncode:
            sys.exit(f"{name} failed. The commands' logs are in {given.work}.")
        write_table(name, output)
