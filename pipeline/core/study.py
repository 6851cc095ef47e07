"""A study's block in params.yaml, validated."""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from pipeline.core.paper_settings import input_size
from pipeline.support.errors import UserError, raise_faults
from pipeline.support.names import plain
from pipeline.tasks.registry import TASKS, task_of, tasks_with

type Copies = Literal["none", "x3", "x4", "x8"]
type PaperName = Literal["areca", "jujube", "apple", "tea"]
NEEDS = {
    **{f"line.{key}": "line.reject" for key in ("miss_rate", "groups_are_items", "harmless", "max_share")},
    "line.frame": "line.mm_per_px",
    "line.band_by": "line.bands",
}


def _listed(value: object) -> object:
    return [name.strip() for name in re.split("[,，]", value)] if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _unless_auto(value: object) -> object:
    if isinstance(value, str) and value.strip().isalpha():
        if _lower(value) != "auto":
            raise ValueError("should be a whole number or auto")
        return None
    return value


def _known_task(name: str) -> str:
    if name not in TASKS:
        raise ValueError(f"should be one of {', '.join(TASKS)}")
    return name


def parse_size(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*([1-9]\d*)\s*[xX×*,]\s*([1-9]\d*)\s*", text):
        return int(match[1]), int(match[2])
    raise ValueError("should be a width and a height, as in 1280x960")


def _sized(value: object) -> object:
    return parse_size(value) if isinstance(value, str) else value


type Names = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_listed)]


class Strict(BaseModel):
    """A key that is not known may be meant to change the answers, so it is refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Section(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: object) -> object:
        """A blank under another name is a slip, such as `miss_rate:0.01`, and is kept to be refused."""
        if not isinstance(data, dict):
            return data
        return {str(key): value for key, value in data.items() if value is not None or key not in cls.model_fields}

    @field_validator("*", mode="before")
    @classmethod
    def _numbers_are_meant(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[str(info.field_name)].annotation
        kinds = {kind, *get_args(kind)}
        if isinstance(value, bool) and kinds & {int, float}:
            raise ValueError("should be a number")
        if isinstance(value, float) and int in kinds and 0 < value < 1000:  # 2.000 is two thousand to many
            raise ValueError("should be a whole number, written with no point")
        return value


class SplitParams(Section):
    test: float = Field(default=0.2, ge=0, lt=1)
    val: float = Field(default=0.15, gt=0, lt=1)
    stratify: Names = []
    group_by: str | None = None
    seed: int = Field(default=0, ge=0)

    @field_validator("group_by")
    @classmethod
    def _is_pattern(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"should be a regular expression ({error})") from error
        return pattern


class AugmentParams(Section):
    copies: Annotated[Copies, BeforeValidator(_lower)] = "none"
    size: Annotated[int | None, BeforeValidator(_unless_auto)] = Field(default=None, ge=32, le=8192)


class TrainParams(Section):
    model: Annotated[str, BeforeValidator(_lower)] = "default"
    steps: Annotated[int | None, BeforeValidator(_unless_auto)] = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)
    recipe: Annotated[Literal["default", PaperName], BeforeValidator(_lower)] = "default"
    pretrained: bool | None = None  # unset: wherever the model has weights
    roi: bool = False
    grabcut: bool = False
    device: Annotated[Literal["auto", "cpu", "cuda"], BeforeValidator(_lower)] = "auto"

    def for_the_network(self) -> dict[str, Any]:
        """Those that decide what is learnt. GrabCut comes after the network."""
        return self.model_dump(exclude={"grabcut", "device"})


class DoseRule(Section):
    """Millilitres as a straight line over the part's area, kept within limits."""

    ml_per_mm2: float
    base_ml: float = 0
    min_ml: float = Field(default=0, ge=0)
    max_ml: float = Field(gt=0)

    @field_validator("max_ml")
    @classmethod
    def _is_above_min(cls, max_ml: float, info: ValidationInfo) -> float:
        if max_ml < info.data.get("min_ml", 0):
            raise ValueError("should be at least min_ml")
        return max_ml


class LineParams(Section):
    reject: Names = []
    harmless: Names = []
    max_share: dict[str, Annotated[float, Field(ge=0, lt=1)]] = {}  # of an object, that a part to reject may cover
    bands: dict[str, Annotated[float, Field(ge=0)]] = {}  # where each starts
    band_by: Literal["breadth_mm", "length_mm", "area_mm2"] = "breadth_mm"
    groups_are_items: bool = False
    miss_rate: float = Field(default=0.05, ge=0.0001, lt=0.5)
    mm_per_px: float | None = Field(default=None, gt=0)
    frame: Annotated[tuple[PositiveInt, PositiveInt] | None, BeforeValidator(_sized)] = None
    dose: DoseRule | None = None
    min_confidence: float = Field(default=0.8, ge=0, le=1)

    @field_validator("bands")
    @classmethod
    def _start_apart(cls, bands: dict[str, float]) -> dict[str, float]:
        if len(set(bands.values())) < len(bands):
            raise ValueError("should each start at a size of their own")
        return dict(sorted(bands.items(), key=lambda band: band[1]))


class Schema(Section):
    """What a study's labels and its model's answers are made of."""

    task: Annotated[str, BeforeValidator(_lower), AfterValidator(_known_task)]
    classes: Names = Field(max_length=254)
    parts: dict[str, str] = {}  # the class of a part: the class of the object that holds it

    @property
    def has_masks(self) -> bool:
        return task_of(self).has_masks

    @property
    def has_objects(self) -> bool:
        return task_of(self).has_objects

    @property
    def only_boxes(self) -> bool:
        return task_of(self).only_boxes

    @property
    def has_outlines(self) -> bool:
        return self.has_masks and not self.only_boxes

    def class_id(self, name: str) -> int:
        return self.classes.index(name) + 1

    def class_named(self, name: str) -> str | None:
        return name if name in self.classes else next((c for c in self.classes if plain(c) == plain(name)), None)


class Study(Schema):
    name: str = Field(exclude=True)
    source: str
    paper: Annotated[PaperName | None, BeforeValidator(_lower)] = None
    split: SplitParams = SplitParams()
    augment: AugmentParams = AugmentParams()
    train: TrainParams = TrainParams()
    line: LineParams = LineParams()

    @property
    def input_size(self) -> int | None:
        """The long side to work at, unless that is left to the labels."""
        return self.augment.size or input_size(self.train.model, self.train.recipe)

    def label_schema(self) -> Schema:
        return Schema(task=self.task, classes=self.classes, parts=self.parts)


def setting_names(section: Any = Study) -> Iterator[str]:
    """At every depth."""
    for name, field in section.model_fields.items():
        yield from [name] * (not field.exclude)
        for kind in (field.annotation, *get_args(field.annotation)):
            yield from setting_names(kind) if hasattr(kind, "model_fields") else ()


def is_study_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w-]*", name))


def check_name(name: str) -> None:
    if not is_study_name(name):
        raise UserError(f'"{name}" cannot name a study. Use letters, digits, "-" and "_", with no dots or spaces.')


def parse_study(name: str, block: object) -> Study:
    check_name(name)
    if not isinstance(block, dict):
        raise UserError(f"params.yaml: studies.{name} should hold keys such as source, task and classes.")
    heading = f"params.yaml has faults in study {name}:"
    crossed = [f"studies.{name}.{fault}" for fault in _faults_between_keys(block)]
    crossed += [f"studies.{name}.name: is not a setting. A study is named by its own key"] * ("name" in block)
    try:
        study = Study.model_validate({**block, "name": name})
    except ValidationError as error:
        raise_faults(heading, [f"studies.{name}.{_describe(fault, block)}" for fault in error.errors()] + crossed)
        raise
    raise_faults(heading, crossed + [f"studies.{name}.{fault}" for fault in _without_effect(study)])
    return study


def _describe(fault: ErrorDetails, block: dict[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{key}: is missing"
    section: Any = Study
    for part in fault["loc"][: -1 if fault["type"] == "extra_forbidden" else None]:
        fields = getattr(section, "model_fields", {})
        section = fields[part].annotation if part in fields else None
        section = next(iter(get_args(section)), section)  # an optional section
    keys = ", ".join(name for name in getattr(section, "model_fields", ()) if name != "name")
    if fault["type"] == "extra_forbidden":
        return _slip(fault["loc"], block) or f"{key}: is not a setting. The settings here are {keys}"
    if fault["type"] == "model_type":
        return f"{key}: should hold the keys {keys}, not {fault['input']!r}"
    return f"{key}: {fault['msg'].removeprefix('Input ').removeprefix('Value error, ')}, not {fault['input']!r}"


def _slip(place: tuple[int | str, ...], block: Any) -> str | None:
    """Between braces, `a:1` is one name with no value, and the 25 of `a: 1,25` is another."""
    *sections, key = map(str, place)
    for section in sections:
        block = block[section]
    prefix, names = "".join(f"{section}." for section in sections), list(map(str, block))
    if match := re.fullmatch(r"(\w+)\s*[:：=]\s*(.*)", key):
        return f"{prefix}{match[1]}: needs a plain colon and then a space, as in {match[1]}: {match[2]}"
    if key[:1].isdigit() and names.index(key):
        return f"{prefix}{names[names.index(key) - 1]}: has a comma in its number. Write 1.25, or 1000"
    return None


def _without_effect(study: Study) -> Iterator[str]:
    usual = Study(name=study.name, source=study.source, task=study.task, classes=study.classes)
    keys = sorted({key for task in TASKS.values() for key in task.settings})
    changed = [key for key in keys if attrgetter(key)(study) != attrgetter(key)(usual)]
    for key in changed:
        if key not in task_of(study).settings:
            yield f"{key}: has no effect without task: {' or '.join(tasks_with(key))}"
        elif key in NEEDS and NEEDS[key] not in changed:
            yield f"{key}: has no effect without {NEEDS[key]}"


def _faults_between_keys(block: dict[str, Any]) -> Iterator[str]:
    """Works on the raw block, so that these are reported together with the faults of single keys."""

    def names(value: object) -> list[str]:
        listed = _listed(value)
        return [str(name) for name in listed] if isinstance(listed, list) else []

    classes, task = names(block.get("classes")), TASKS.get(str(_lower(block.get("task"))))
    known = ", ".join(classes)
    if len({plain(name) for name in classes}) < len(classes):
        yield f"classes: names one class twice in {known}"
    if task and task.has_masks and "background" in map(plain, classes):
        yield "classes: should leave out background, which is whatever has no class"
    parts = {str(k): str(v) for k, v in block["parts"].items()} if isinstance(block.get("parts"), dict) else {}
    for part, whole in parts.items():
        yield from (f'parts: "{name}" is not one of {known}' for name in (part, whole) if name not in classes)
        if whole in parts:
            yield f'parts: "{whole}" is itself a part, and cannot hold "{part}"'
    line = block["line"] if isinstance(block.get("line"), dict) else {}
    reject, harmless = names(line.get("reject")), names(line.get("harmless"))
    for key, listed in {"reject": reject, "harmless": harmless}.items():
        yield from (f'line.{key}: "{name}" is not one of {known}' for name in listed if name not in classes)
    if task and task.only_boxes and line.get("band_by") == "area_mm2":
        yield "line.band_by: a box tells no area. Use breadth_mm or length_mm"
    yield from (f'line.harmless: "{name}" is also a class to reject' for name in harmless if name in reject)
    for name in map(str, line["max_share"]) if isinstance(line.get("max_share"), dict) else ():
        if name not in parts or name not in reject:
            yield f'line.max_share: "{name}" should be a part, and be named in line.reject'
