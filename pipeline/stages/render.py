from pipeline.core.workspace import Workspace
from pipeline.samples.writer import SUBJECTS, write_batch
from pipeline.support.errors import UserError


def run(workspace: Workspace, name: str) -> None:
    match workspace.params()["samples"][name]:
        case {"captures": int(count), "seed": int(seed), **others} if (
            not others and name in SUBJECTS and count > 0 and seed >= 0
        ):
            write_batch(name, count, seed, workspace.root / "data" / "samples" / name)
        case _:
            example = "{captures: 60, seed: 0}"
            raise UserError(f"params.yaml: samples.{name} should be one of {', '.join(SUBJECTS)}, with {example}.")
