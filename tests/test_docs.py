import re
from pathlib import Path

import typer

from pipeline.cli.main import app
from pipeline.core.study import Section, Study

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *getattr(field.annotation, "__args__", ()))
        if sections := [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)]:
            yield from keys(sections[0], f"{prefix}{name}.")
        elif not field.exclude:
            yield prefix + name


def commands(group, prefix):
    for name, command in group.commands.items():
        if command.hidden:
            continue
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            options = [(param.secondary_opts or param.opts)[0] for param in command.params]
            yield f"{prefix} {name}", {option for option in options if option.startswith("--")}


def test_the_reference_lists_exactly_the_params_that_exist():
    assert set(re.findall(r"^\| `([\w.]+)` \|", REFERENCE, re.MULTILINE)) == set(keys(Study))


def test_the_reference_lists_exactly_the_commands_and_options_that_exist():
    rows = re.findall(r"^\| `(packhouse [a-z -]+)`[^|]*\|([^|]*)\|", REFERENCE, re.MULTILINE)
    listed = {name: set(re.findall(r"--[\w-]+", options)) for name, options in rows}
    assert listed == dict(commands(typer.main.get_command(app), "packhouse"))


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
