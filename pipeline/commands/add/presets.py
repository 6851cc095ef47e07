"""A new study's block: a paper's settings, as far as they fit the data."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.support.errors import UserError
from pipeline.support.names import plain
from pipeline.tasks.registry import TASKS

TASK_OF_PAPER = {paper: name for name, task in TASKS.items() for paper in task.papers}


@dataclass(frozen=True)
class Preset:
    task: str
    classes: tuple[str, ...] = ()
    test: float = 0.2
    copies: str = "x4"
    parts: dict[str, str] = field(default_factory=dict)
    stratify: tuple[str, ...] = ()
    reject: tuple[str, ...] = ()


PRESETS = {
    "areca": Preset(TASK_OF_PAPER["areca"], ("shell", "cavity"), 0.1, "x4", parts={"cavity": "shell"}),
    "jujube": Preset(TASK_OF_PAPER["jujube"], ("normal", "stem", "defect"), 0.2, "x8", reject=("defect",)),
    "apple": Preset(TASK_OF_PAPER["apple"], ("apple",), 0.3333, "none", stratify=("light", "colour")),
    "tea": Preset(TASK_OF_PAPER["tea"], ("bud",), 0.3, "x3", stratify=("time",)),
}


@dataclass(frozen=True)
class AddOptions:
    """The options of `packhouse add`."""

    like: str | None = None
    classes: list[str] = field(default_factory=list)
    parts: dict[str, str] = field(default_factory=dict)
    reject: list[str] = field(default_factory=list)
    group_by: str | None = None
    task: str | None = None
    harmless: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise UserError(f'--task "{self.task}" is not one of {", ".join(TASKS)}.')
        if self.like is not None and self.like not in PRESETS:
            raise UserError(f'--like "{self.like}" is not one of {", ".join(PRESETS)}.')


def new_block(
    name: str, preset: Preset, options: AddOptions, classes: list[str], columns: set[str]
) -> tuple[dict[str, Any], list[str]]:
    """The block, and a sentence for each of the preset's settings that was left out."""
    spelt = {plain(name): name for name in classes}
    parts = {spelt[part]: spelt[whole] for part, whole in preset.parts.items() if {part, whole} <= spelt.keys()}
    reject = [spelt[name] for name in preset.reject if name in spelt]
    stratify = [column for column in preset.stratify if column in columns]
    block: dict[str, Any] = {
        "source": f"data/raw/{name}",
        "paper": options.like if options.like in TASKS[preset.task].papers else None,
        "task": preset.task,
        "classes": classes,
        "parts": parts,
        "split": {"test": preset.test, "val": 0.15, "stratify": stratify, "seed": 0},
        "augment": {"copies": preset.copies, "size": "auto"},
        "train": {"model": "default", "steps": "auto", "seed": 0},
        "line": {"reject": reject, "miss_rate": 0.05} if reject else None,
    }
    left_out = []
    if preset.parts and not parts and not options.parts:
        left_out.append(
            f"parts, as there are no classes cavity and shell. To set them: studies.{name}.parts, as {{PART: WHOLE}}"
        )
    if preset.reject and not reject and not options.reject:
        left_out.append(f"the class to reject, as none is named defect. To set it: studies.{name}.line.reject")
    if missing := [column for column in preset.stratify if column not in columns]:
        left_out.append(
            f"stratifying by {' and '.join(missing)}, as captures.csv has no such column. "
            f"For a later batch that has it: studies.{name}.split.stratify"
        )
    return {key: value for key, value in block.items() if value}, left_out


def apply_options(block: dict[str, Any], options: AddOptions) -> None:
    spelt = {plain(str(name)): name for name in block["classes"]}

    def known(name: str, option: str) -> str:
        if plain(name) not in spelt:
            raise UserError(f'--{option}: "{name}" is not one of {", ".join(map(str, spelt.values()))}.')
        return str(spelt[plain(name)])

    if options.parts:
        block["parts"] = {known(part, "part"): known(whole, "part") for part, whole in options.parts.items()}
    for key, names in {"reject": options.reject, "harmless": options.harmless}.items():
        if names:
            block["line"] = {**(block.get("line") or {}), key: [known(name, key) for name in names]}
    if options.group_by:
        block["split"] = {**(block.get("split") or {}), "group_by": options.group_by}
