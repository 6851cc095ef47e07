import pytest

from pipeline.errors import UserError
from pipeline.files import read_document
from tests.support import study, write


def test_every_fault_is_reported_at_once_by_its_dotted_key():
    with pytest.raises(UserError) as error:
        study(split={"test": 2, "tset": 1}, train={"steps": "many", "recipe": "x"}, augment="x4", parts={"pip": "nut"})
    for key in ("split.test", "split.tset", "train.steps", "train.recipe", "augment", "parts"):
        assert f"studies.s.{key}: " in str(error.value)


def test_params_as_people_type_them():
    typed = study("Instances", [1, "b"], augment={"copies": "X8", "size": "Auto"}, parts=None, line={"reject": "1，b"})
    assert typed == study("instances", ["1", "b"], augment={"copies": "x8"}, line={"reject": ["1", "b"]})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_params_saved_by_notepad(workspace, encoding):
    text = "studies:\r\n  枣:\r\n    source: x\r\n    task: classification\r\n    classes: [no, 坏]\r\n"
    write(workspace.params_file, text.encode(encoding))
    assert workspace.study("枣").classes == ["no", "坏"]


def test_broken_yaml_is_named_with_its_line(workspace):
    write(workspace.params_file, "studies:\n  a:\n\ttask: x\n")
    with pytest.raises(UserError, match="params.yaml is not valid YAML.*line 3"):
        workspace.study("a")


def test_a_newer_format_is_refused_by_name(tmp_path):
    with pytest.raises(UserError, match="later.json has format 99"):
        read_document(write(tmp_path / "later.json", {"format": 99}))
