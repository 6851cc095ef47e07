"""Where things live in a workspace."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.reader import ReaderError

from pipeline.core.study import Study, parse_study, setting_names
from pipeline.support.errors import UserError, raise_faults


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, start: Path | str = ".") -> Self:
        here = Path(start).resolve()
        for folder in (here, *here.parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                return cls(folder)
        raise UserError(f"{here} is not in a workspace. Change to one, or make one with `packhouse init DIR`.")

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    @property
    def private(self) -> Path:
        """This machine's own state, outside git and DVC."""
        return self.root / ".packhouse"

    @property
    def cache(self) -> Path:
        return self.private / "cache"

    def params(self, keep_comments: bool = False) -> dict[str, Any]:
        yaml = YAML(typ="rt" if keep_comments else "safe")
        yaml.preserve_quotes = True
        try:
            params = yaml.load(self.params_file.read_bytes())
        except ReaderError as error:
            raise UserError("params.yaml is not UTF-8 text, which is all that DVC reads. Save it as UTF-8.") from error
        except YAMLError as error:
            raise UserError(
                f"params.yaml is not valid YAML: {' '.join(str(error).split())}\n"
                "The usual causes are a tab, a full-width colon, a no-break space and uneven indents."
            ) from error
        if not isinstance(params, dict) or not isinstance(params.get("studies"), dict):
            raise UserError("params.yaml needs a `studies:` mapping, which may be `studies: {}`.")
        raise_faults("params.yaml has settings outside any study:", list(_misplaced(params)))
        for name, block in params["studies"].items():
            if _mixes_keys(block):  # DVC would stop on it, with no word of where, before the study was checked
                parse_study(str(name), block)
                raise UserError(f"params.yaml: studies.{name}.parts: put the classes that are numbers in quotes.")
        return params

    def study_names(self) -> list[str]:
        return [str(name) for name in self.params()["studies"]]

    def study(self, name: str) -> Study:
        blocks = {str(key): block for key, block in self.params()["studies"].items()}
        if name not in blocks:
            known = f"Its studies are {', '.join(blocks)}." if blocks else "Start one with `packhouse add`."
            raise UserError(f'params.yaml has no study "{name}". {known}')
        return parse_study(name, blocks[name])

    def source(self, study: Study) -> Path:
        return self.root / study.source

    def annotations(self, study: Study) -> Path:
        return self.root / "annotations" / study.name

    def build(self, study: Study) -> Path:
        return self.root / "build" / study.name

    def model(self, study: Study) -> Path:
        return self.root / "models" / study.name

    def reports(self, study: Study) -> Path:
        return self.root / "reports" / study.name


def _misplaced(params: dict[str, Any]) -> Iterator[str]:
    """Other keys at the top may be for a team's own stages."""
    settings = set(setting_names())
    for key in map(str, params):
        if key.partition(":")[0] in settings or key.startswith("studies."):
            yield f"{key}: indent it under the study that it is for. If it is for a stage of your own, rename it"
    for key, block in params["studies"].items():
        if key in settings and not (isinstance(block, dict) and "source" in block):
            yield f"studies.{key}: indent it further, under the study that it is for"


def _mixes_keys(block: object) -> bool:
    if not isinstance(block, dict):
        return False
    return len({isinstance(key, str) for key in block}) > 1 or any(map(_mixes_keys, block.values()))
