import random

import pytest

from pipeline.support.errors import UserError
from pipeline.support.files import read_text
from tests.support import study, write


def test_every_fault_is_reported_at_once_by_its_dotted_key():
    with pytest.raises(UserError) as error:
        study(split={"test": 2, "tset": 1}, train={"steps": "many", "recipe": "x"}, augment="x4", parts={"pip": "nut"})
    for key in ("split.test", "split.tset", "train.steps", "train.recipe", "augment", "parts"):
        assert f"studies.s.{key}: " in str(error.value)


def test_params_as_people_type_them():
    typed = study(
        "Classification", [1, "b"], augment={"copies": "X8", "size": "Auto"}, parts=None, line={"reject": "1，b"}
    )
    assert typed == study("classification", ["1", "b"], augment={"copies": "x8"}, line={"reject": ["1", "b"]})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_params_saved_by_notepad(workspace, encoding):
    text = "studies:\r\n  枣:\r\n    source: x\r\n    task: classification\r\n    classes: [no, 坏]\r\n"
    write(workspace.params_file, text.encode(encoding))
    assert workspace.study("枣").classes == ["no", "坏"]


def test_broken_yaml_is_named_with_its_line(workspace):
    write(workspace.params_file, "studies:\n  a:\n\ttask: x\n")
    with pytest.raises(UserError, match="params.yaml is not valid YAML.*line 3"):
        workspace.study("a")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("studies:\n  枣: {}".encode("gbk"), "Save it as UTF-8"), ("studies:\n  a：b\n  c: d", "full-width colon")],
)
def test_params_that_cannot_be_read_are_told_why(workspace, text, cause):
    write(workspace.params_file, text)
    with pytest.raises(UserError, match=cause):
        workspace.study("a")


@pytest.mark.parametrize("seed", range(5))
def test_utf8_is_never_taken_for_another_encoding(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(40):
        letters = [chr(rng.randrange(0x4E00, 0x9FA5)) for _ in range(5)] + list("éü✅")
        text = f"names:\n  0: 壳\n  1: {''.join(rng.choices(letters, k=rng.randrange(1, 30)))}\n"
        assert read_text(write(tmp_path / "a.yaml", text)) == text
