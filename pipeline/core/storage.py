"""Every kind of JSON document that Packhouse stores, each with its own version and its migrations.

To change one, give it a function that brings the last version's content up to date. That raises its version.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline.support.errors import UserError
from pipeline.support.files import write_whole

type Content = dict[str, Any]


class Format:
    def __init__(self, *migrations: Callable[[Content], Content]) -> None:
        """The first migration leads from version 1 to 2."""
        self._migrations, self.version = migrations, len(migrations) + 1

    def write(self, path: Path, content: Content, indent: int | None = None, mode: int = 0o666) -> None:
        text = json.dumps({"format": self.version, **content}, ensure_ascii=False, indent=indent)
        write_whole(path, f"{text}\n", mode)

    def read(self, path: Path) -> Content:
        """The content, as the present version has it. The file stays as it is."""
        try:
            content: Content = json.loads(path.read_bytes())
            if (version := int(content.pop("format"))) < 1:
                raise ValueError(f"there is no format {version}")
            for migrate in self._migrations[version - 1 :]:
                content = migrate(content)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{path} is damaged ({error}). Finish its merge, or restore it with git or DVC.") from error
        if version > self.version:
            raise UserError(
                f"{path} has format {version}; this Packhouse reads up to {self.version}. Upgrade Packhouse."
            )
        return content


def _with_processing(content: Content) -> Content:
    return {"processing" if key == "handling" else key: value for key, value in content.items()}


def _model_2(card: Content) -> Content:
    """Version 1 took every group for the views of one fruit."""
    line = card["line"] | {"groups_are_items": bool(card["line"]["reject"])}
    return _with_processing(card) | {"recipes": {"train": 1, "package": 1}, "line": line}


def _catalog_2(catalog: Content) -> Content:
    return catalog | {"captures": [own | {"item": own["slices"].pop("item", "")} for own in catalog["captures"]]}


def _catalog_3(catalog: Content) -> Content:
    return catalog | {"repeats": [], "corrects": {}}


def _names_2(names: Content) -> Content:
    return names | {"corrects": {}, "test_from_train": False, "first_release": True}


def _summary_2(summary: Content) -> Content:
    return {key: value for key, value in summary.items() if key != "scored"}


# annotations/
RANKS = Format()
NAMES = Format(_names_2)
PULLED = Format()
EXCLUSION = Format()
PROJECT_KEY = Format()

# models/
MODEL = Format(_model_2)

# build/
STAGE_PARAMS = Format()
CATALOG = Format(_catalog_2, _catalog_3)
LABELS = Format()
SPLIT = Format()
TRAINING_SET = Format()
TRAINED = Format(_with_processing)
PREDICTIONS = Format()
FINDINGS = Format()
SUMMARY = Format(_summary_2)
FIRST_SCORED = Format()

# .packhouse/
TAGS = Format()
LOGIN = Format()
WAITING = Format()
CURSOR = Format()
TRIAL = Format()
