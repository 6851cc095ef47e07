"""Writes a study's block into params.yaml, keeping the rest of the file as people left it."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from pipeline.core.workspace import Workspace
from pipeline.support.files import write_whole


def write_block(workspace: Workspace, params: dict[str, Any], key: str, block: dict[str, Any]) -> None:
    params["studies"].fa.set_block_style()
    params["studies"][key] = block if isinstance(block, CommentedMap) else styled(block)
    write_whole(workspace.params_file, as_yaml(params) + "\n")


def styled(value: Any, depth: int = 0) -> Any:
    """A block with one line a key, like those of the samples."""
    if not isinstance(value, dict | list):
        return value
    copy = CommentedMap({k: styled(v, 1) for k, v in value.items()}) if isinstance(value, dict) else CommentedSeq(value)
    if depth:
        copy.fa.set_flow_style()
    return copy


def as_yaml(value: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 200
    yaml.dump(value, text)
    return text.getvalue().rstrip()
