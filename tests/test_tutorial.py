import json
import re
import shlex
from pathlib import Path

from pipeline.core.workspace import Workspace
from tests.support import rows, run, set_steps, write_trays

TUTORIAL = Path(__file__).parents[1] / "docs/your-data.md"


def test_the_tutorial_runs_as_it_is_written(tmp_path):
    """But for the number of training steps, and with a folder of its own for ~."""
    write_trays(tmp_path / "photos/monday", range(12))
    write_trays(tmp_path / "photos/tuesday", range(20, 23), labelled=False)
    here, said = tmp_path, {}
    for line in re.findall(r"^    (\S.*)", TUTORIAL.read_text(encoding="utf-8"), re.MULTILINE):
        words = [re.sub("^~", tmp_path.as_posix(), word) for word in shlex.split(line.replace("=4000", "=2"))]
        if words[0] == "cd":
            here = here / words[1]
            continue
        said[line] = run(here, *words)
        assert not re.search("warning", said[line], re.IGNORECASE), said[line]
        if words[:3] == ["packhouse", "add", "nuts"]:
            set_steps(Workspace(here), "nuts", 1)
    assert len(rows(tmp_path / "answers/images.csv")) == 3
    assert "object_f1" in json.loads((here / "reports/nuts/metrics.json").read_bytes())["test"]
    assert here != tmp_path / "orchard" and (here / "models/nuts/network.onnx").is_file()
    assert "12 captures, 12 labelled" in said["packhouse status"]
