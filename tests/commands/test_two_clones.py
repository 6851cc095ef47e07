"""Two people, each with a clone. PACKHOUSE_SEQUENCES asks for more random sequences, and longer ones."""

import os
import random
import re
import shutil
from contextlib import chdir
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from dvc.repo import Repo

from pipeline.commands.init import create_workspace
from pipeline.commands.status import describe
from pipeline.core import storage
from pipeline.core.records import Answer, Label
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import Pulled, read_exclusions, read_pulled, write_exclusion, write_pulled
from pipeline.data.git import set_up_clone
from tests.support import add, commit, current, edit_params, noise, run, save, write

CLASSES = ["good", "bad", "stem"]
SEQUENCES = int(os.environ.get("PACKHOUSE_SEQUENCES", 1))
ROUNDS = 1 if SEQUENCES == 1 else 3  # of each action


def write_photos(folder, seeds, choices=None):
    for seed in seeds:
        save(folder / (choices or {}).get(seed, CLASSES[seed % 3]) / f"{seed}.png", noise(seed))
    return folder


def dvc(workspace, command, **options):
    """In this process, which saves a second a call."""
    with Repo(str(workspace.root)) as repo:
        getattr(repo, command)(**options)


def fetch(workspace):
    dvc(workspace, "pull", allow_missing=True)  # no stage has run


def share(workspace):
    commit(workspace)
    dvc(workspace, "push")


def merge(ours, theirs):
    share(theirs)
    share(ours)
    run(ours.root, "git", "pull", "--no-rebase", "--no-edit", theirs.root, "main")
    fetch(ours)


def choices(dataset):
    return {int(Path(path).stem.partition("_")[0]): label.choice for path, label in dataset.labels.by_path.items()}


def move(workspace, old, new):
    file = workspace.root / "data/raw/s" / new
    file.parent.mkdir(exist_ok=True)
    (workspace.root / "data/raw/s" / old).rename(file)


def answer(choice, source, at=""):
    return Answer(Label((96, 64), choice=choice), "1", at, source=source)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    first = create_workspace(folder / "first", remote=str(folder / "store"))
    add(first, "s", write_photos(folder / "start", range(6)))
    share(first)
    run(folder, "git", "clone", first.root, "second")
    fetch(Workspace(folder / "second"))
    return folder


@pytest.fixture
def clones(start, tmp_path):
    shutil.copytree(start, tmp_path, dirs_exist_ok=True)
    for pointer in tmp_path.glob("*/data/raw/s/*.dvc"):
        pointer.touch()  # or the copied photos would be looked through for changes
    return Workspace(tmp_path / "first"), Workspace(tmp_path / "second")


def test_two_folders_of_one_name_merge_and_nothing_that_either_trained_on_becomes_test(clones, tmp_path):
    first, second = clones
    sides = []
    for own, seeds in ((first, range(10, 40)), (second, range(20, 45))):
        dataset = add(own, "s", write_photos(tmp_path / str(seeds[0]) / "DCIM", seeds))
        sides += [(c.id, dataset.split.sides[c.path]) for c in dataset.catalog.captures]
    merge(first, second)
    merge(second, first)
    both = current(first, "s")
    assert choices(both) == {seed: CLASSES[seed % 3] for seed in [*range(6), *range(10, 45)]}
    assert len(both.split.sides) == 41 and both.split == current(second, "s").split
    learnt = {own for own, side in sides if side != "test"}
    assert learnt & {own for own, side in sides if side == "test"}
    assert {c.id for c in both.catalog.captures if both.split.sides[c.path] != "test"} == learnt
    assert ".png" not in run(first.root, "git", "ls-files")


def test_a_sheet_keeps_its_meaning_when_a_merge_brings_another_photo_of_that_name(clones, tmp_path):
    first, second = clones
    for sheet, seed in (("a.csv", 1), ("b.csv", 0)):
        add(first, "s", write(tmp_path / sheet, f"path,label\n{seed}.png,stem\n"))
    add(second, "s", save(tmp_path / "more/good/0.png", noise(50)).parents[1])
    merge(first, second)
    found = current(first, "s").labels.by_path
    assert [label.choice for path, label in found.items() if path.endswith("/0.png")] == ["stem", "good"]


def test_new_studies_classes_and_settings_merge_unless_they_contradict(clones, tmp_path):
    first, second = clones
    for own, seed, name in ((first, 10, "rot"), (second, 20, "cut")):
        add(own, "s", write_photos(tmp_path / name, [seed], {seed: name}), classes=[name])
        add(own, name, tmp_path / "start")
        add(own, "both", write_photos(tmp_path / name / "DCIM", range(seed, seed + 3)))
    write(second.params_file, second.params_file.read_bytes().replace(b"test: 0.2", b"test: 0.3", 1))
    merge(first, second)
    assert set(first.study_names()) == {"s", "rot", "cut", "both"} and len(choices(current(first, "both"))) == 6
    assert (first.study("s").classes[3:], first.study("s").split.test) == (["rot", "cut"], 0.3)
    assert first.params_file.read_text(encoding="utf-8").startswith("# One block a study")
    for own, value in ((first, "0.4"), (second, "0.5")):
        edit_params(own, "test: 0.3", f"test: {value}")
        commit(own)
    said = run(first.root, "git", "pull", "--no-rebase", second.root, "main", ok=False)
    assert "both sides changed studies.s.split.test" in said and b"<<<<<<< ours" in first.params_file.read_bytes()


def test_pulled_labels_exclusions_and_project_keys_merge(clones):
    first, second = (own.root / "annotations/s" for own in clones)
    write_pulled(first, "a", Pulled("a.png", [answer("good", "edited"), answer("good", "withdrawn")]))
    write_pulled(first, "b", Pulled("b.png", [answer("good", "withdrawn")]))
    merge(*reversed(clones))
    write_pulled(first, "a", Pulled("a.png", [answer("bad", "edited", "1")]))
    write_pulled(first, "b", Pulled("b.png"))
    write_pulled(second, "a", Pulled("a.png", [answer("stem", "edited", "2"), answer("good", "withdrawn")]))
    write_pulled(second, "b", Pulled("b.png", [answer("good", "withdrawn"), answer("bad", "new")]))
    for folder, word in ((first, "one"), (second, "two")):
        write_pulled(folder, "c", Pulled(word, [answer("good", word)]))
        write_exclusion(folder, "d", "d.png", word)
        storage.PROJECT_KEY.write(folder / "project.json", {"key": word})
    merge(*clones)
    assert [read_pulled(first, own).answers for own in "abc"] == [
        [answer("stem", "edited", "2")],
        [answer("bad", "new")],
        [answer("good", "one"), answer("good", "two")],
    ]
    assert read_exclusions(first)["d"]["reason"] == "one; two"
    assert storage.PROJECT_KEY.read(first / "project.json") == {"key": "one", "others": ["two"]}


def test_photos_moved_to_another_classs_folder_are_committed_pushed_and_merged(clones):
    first, second = clones
    move(first, "001-start/good/0.png", "001-start/bad/0.png")
    move(second, "001-start/good/3.png", "001-start/stem/3.png")
    assert any("Not committed: 1 change" in line for line in describe(second))
    share(second)
    share(first)
    run(first.root, "git", "pull", "--no-rebase", "--no-edit", second.root, "main")
    commit(first)  # its folder is behind, and must not undo the other's move
    fetch(first)
    merge(second, first)
    for own in clones:
        assert choices(current(own, "s")) == {0: "bad", 1: "bad", 2: "stem", 3: "stem", 4: "bad", 5: "stem"}
        assert not any("Not committed" in line for line in describe(own))


def test_the_documented_remedy_finishes_a_merge_of_two_runs(clones, tmp_path):
    first, second = clones
    for own, seed in ((first, 10), (second, 20)):
        add(own, "s", write_photos(tmp_path / str(seed), [seed]))
        with chdir(own.root), Repo() as repo:  # as if it had run
            write(own.root / "build/s/params/ingest.json", str(seed))
            write(own.root / "build/.code/check", "")
            repo.commit("check@s", force=True)
        write(own.root / "reports/s/metrics.json", {"test": seed})
        share(own)
    run(first.root, "git", "pull", "--no-rebase", second.root, "main", ok=False)
    assert run(first.root, "git", "diff", "--name-only", "--diff-filter=U") == "dvc.lock\nreports/s/metrics.json\n"
    docs = (Path(__file__).parents[2] / "docs/your-data.md").read_text(encoding="utf-8")
    restore, pull, repro = re.search(r"`(git checkout HEAD .*?)`", docs)[1].split(" && ")
    run(first.root, *restore.split())
    assert not run(first.root, "git", "diff", "--name-only", "--diff-filter=U")
    run(first.root, *pull.split())
    assert "s: 8 captures" in run(first.root, *repro.split(), "ingest@s")


@dataclass
class Person:
    """A clone, and what it should hold. Each photo is known by its seed."""

    workspace: Workspace
    said: dict[int, dict[int, str]]  # the labels that no later word has replaced, by the step that gave them
    replaced: set[tuple[int, int]] = field(default_factory=set)
    pulled: dict[int, str] = field(default_factory=dict)
    excluded: set[int] = field(default_factory=set)
    learnt: set[int] = field(default_factory=set)

    def say(self, seed, choice, step):
        self.replaced |= {(seed, earlier) for earlier in self.said.get(seed, {})}
        self.said[seed] = {step: choice}

    def hear(self, other):
        self.replaced |= other.replaced
        for seed, words in other.said.items():
            words = self.said.get(seed, {}) | words
            self.said[seed] = {step: own for step, own in words.items() if (seed, step) not in self.replaced}
        self.pulled |= other.pulled
        self.excluded |= other.excluded
        self.learnt |= other.learnt

    def check(self):
        dataset = current(self.workspace, "s")
        found, seeds = (
            choices(dataset),
            {c.path: int(Path(c.path).stem.partition("_")[0]) for c in dataset.catalog.captures},
        )
        assert found.keys() == self.said.keys()
        for seed, choice in found.items():
            assert choice in ([self.pulled[seed]] if seed in self.pulled else self.said[seed].values()), seed
        assert {seeds[path] for path in dataset.split.excluded} == self.excluded
        assert not self.learnt & {seeds[path] for path, side in dataset.split.sides.items() if side == "test"}
        self.learnt |= {seeds[path] for path, side in dataset.split.sides.items() if side != "test"}
        return dataset, seeds


@pytest.mark.parametrize("sequence", range(SEQUENCES))
def test_no_sequence_of_work_in_two_clones_loses_a_label_or_tests_on_what_was_learnt(clones, tmp_path, sequence):
    rng, moved, folders = random.Random(sequence), set(), set()
    people = [Person(own, {seed: {0: CLASSES[seed % 3]} for seed in range(6)}) for own in clones]
    set_up_clone(clones[1].root)  # as the first command that is run there does
    actions = ["add", "add", "add again", "sheet", "move", "rename", "exclude", "pull", "commit", "merge"]
    for step, action in zip(count(1), [*rng.sample(actions * ROUNDS, len(actions) * ROUNDS), "merge"]):
        me, other = rng.sample(people, 2)
        workspace, folder = me.workspace, tmp_path / str(step) / "DCIM"
        dataset, seeds = me.check()
        capture = rng.choice(dataset.catalog.captures)
        seed, now = seeds[capture.path], dataset.labels.by_path[capture.path].choice
        choice = rng.choice([name for name in CLASSES if name != now])
        batch, old_class, name = capture.path.split("/")[0], *capture.path.split("/")[-2:]
        print(step, workspace.root.name, action, capture.path, choice)
        if action == "add":  # the other may have some of these, under other pins and groups
            new = [own for own in rng.sample(range(6, 40), 8) if own not in me.said]
            rows = [
                f"{own}.png,{rng.choice(['', '', '', 'test', 'train'])},{rng.choice(['', own % 9])}\n" for own in new
            ]
            if new:
                write(write_photos(folder, new) / "captures.csv", "path,split,group\n" + "".join(rows))
                add(workspace, "s", folder)
            me.said |= {own: {0: CLASSES[own % 3]} for own in new}
        elif action == "add again" and seed not in me.pulled:
            folders.add((seed, CLASSES[seed % 3]))  # a photo that comes as it came before corrects nothing
            choice = next((own for own in CLASSES if own != now and (seed, own) not in folders), now)
            folders.add((seed, choice))
            standing = {own: label for own, label in choices(dataset).items() if own not in me.pulled}
            held = {own: standing[own] for own in rng.sample(sorted(standing), 2)} | {seed: choice}
            write(folder / "notes.md", str(step))
            write_photos(folder / rng.choice(["", "test"]), held, held)
            add(workspace, "s", folder)
            if choice != now:
                me.say(seed, choice, step)
        elif action == "sheet":
            add(workspace, "s", write(folder / "fixes.csv", f"path,label,step\n{capture.path},{choice},{step}\n"))
            me.say(seed, choice, step)
        elif action in ("move", "rename") and seed not in moved and choice != old_class:
            moved.add(seed)
            move(
                workspace,
                capture.path,
                f"{batch}/{choice}/{name}" if action == "move" else f"{batch}/{old_class}/{seed}_{step}.png",
            )
            if action == "move":
                folders.add((seed, choice))
                me.say(seed, choice, step)
        elif action == "exclude":
            write_exclusion(workspace.annotations(dataset.study), capture.id, capture.path, str(step))
            me.excluded.add(seed)
        elif action == "pull":  # from one server, which either may ask at any time
            choice = other.pulled.get(seed) or me.pulled.get(seed) or choice
            record = read_pulled(workspace.annotations(dataset.study), capture.id) or Pulled(capture.path)
            record.answers.append(answer(choice, f"annotation {step}"))
            write_pulled(workspace.annotations(dataset.study), capture.id, record)
            me.pulled[seed] = choice
        elif action == "commit":
            share(workspace)
        elif action == "merge":
            other.check()
            merge(workspace, other.workspace)
            me.hear(other)
    merge(other.workspace, workspace)
    other.hear(me)
    (first, _), (second, _) = me.check(), other.check()
    assert (first.labels, first.split) == (second.labels, second.split)
