"""Photos under awkward names, and under new ones."""

import os
import shutil
import sys
import unicodedata
import zipfile

import numpy as np
import pytest
from PIL import Image

from pipeline.commands.export import export_dataset
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.support.errors import UserError
from tests.support import add, current, rows, run_stages, save, tray, write, write_classes, write_trays

NAMES = ["0001.png", "NA.png", "a b%20#1,.png", "红枣.PNG", "x/same.png", "y/same.png", "café.png", "=1+1.png"]


def by_content(dataset):
    return {
        c.id: (dataset.labels.by_path.get(c.path), dataset.split.sides[c.path], c.group, c.slices)
        for c in dataset.catalog.captures
    }


@pytest.mark.parametrize(("on_disk", "in_labels"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_each_awkward_name_gets_its_own_label_row_and_mask(workspace, tmp_path, on_disk, in_labels):
    tasks, truth = [], {}
    for seed, name in enumerate(NAMES):
        image, label = tray(seed, (128 + 8 * seed, 96))
        save(tmp_path / "in" / unicodedata.normalize(on_disk, name), image)
        truth[f"001-in/{unicodedata.normalize(on_disk, name)}"] = label, {"n": str(seed)}
        reference = unicodedata.normalize(in_labels, name)
        tasks.append({"data": {"image": reference}, "annotations": [{"result": write_results(label)}]})
    write(tmp_path / "in/export.json", tasks)
    cells = ["0001", "NA", *(unicodedata.normalize(in_labels, name) for name in NAMES[2:])]
    write(tmp_path / "in/captures.csv", "path,n\n" + "".join(f'"{cell}",{n}\n' for n, cell in enumerate(cells)))
    dataset = add(workspace, "s", tmp_path / "in")
    assert {c.path: (dataset.labels.by_path[c.path], c.slices) for c in dataset.catalog.captures} == truth
    run_stages(workspace, "s", "ingest", "split")
    assert {row["path"] for row in rows(workspace.root / "build/s/split.csv")} == truth.keys()
    export_dataset(dataset, "masks", tmp_path / "out")
    for path, (label, _) in truth.items():
        mask = np.asarray(Image.open(tmp_path / "out/masks" / f"{path}.png"))
        assert np.count_nonzero(mask) == sum(region.area for region in label.regions)


def test_a_zip_from_chinese_windows_keeps_its_names(workspace, tmp_path):
    class InGbk(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode("gbk"), 0

    with zipfile.ZipFile(tmp_path / "枣.zip", "w") as archive:
        for seed, name in enumerate(["正常/红枣1.png", "正常/红枣2.png", "缺陷/红枣3.png"]):
            archive.writestr(InGbk(name), save(tmp_path / "a.png", tray(seed)[0]).read_bytes())
    labels = add(workspace, "s", tmp_path / "枣.zip").labels.by_path
    assert labels["001-枣/缺陷/红枣3.png"].choice == "缺陷" and labels["001-枣/正常/红枣1.png"].choice == "正常"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems store no such name")
def test_a_name_in_another_encoding_is_refused_with_its_cause(workspace, tmp_path):
    save(tmp_path / "in" / os.fsdecode("枣.png".encode("gbk")), tray(0)[0])
    with pytest.raises(UserError, match="not named in this system's encoding"):
        add(workspace, "s", tmp_path / "in", like="tea")


@pytest.mark.parametrize("seed", range(4))
def test_no_renaming_or_moving_of_photos_changes_a_label_a_split_or_a_slice(workspace, tmp_path, seed):
    for day, seeds in (("a", range(8)), ("b", range(8, 12))):
        sheet = "".join(f"{n}.png,g{n // 2},{'test' if n < 2 else ''},{n}\n" for n in seeds)
        write(write_trays(tmp_path / day, seeds) / "captures.csv", f"path,group,split,n\n{sheet}")
        before = by_content(add(workspace, "s", tmp_path / day))
    source, rng = workspace.root / "data/raw/s", np.random.default_rng(seed)
    for step in range(8):
        first, second = rng.choice(sorted(source.rglob("*.png")), 2, replace=False)
        moved = source / rng.choice(["001-a", "002-b", "001-a/more"]) / f"new {step}.png"
        moved.parent.mkdir(exist_ok=True)
        first.rename(moved)
        if rng.random() < 0.4:  # its old name passes to another photo
            second.rename(first)
        assert by_content(current(workspace, "s")) == before


def test_adding_a_batch_again_after_a_rename_changes_nothing(workspace, tmp_path):
    before = by_content(add(workspace, "s", write_trays(tmp_path / "a", range(4))))
    (workspace.root / "data/raw/s/001-a/0.png").rename(workspace.root / "data/raw/s/001-a/first.png")
    again = add(workspace, "s", tmp_path / "a")
    assert len(again.catalog.captures) == 4 and by_content(again) == before


def test_photos_renumbered_together_with_their_masks_keep_them(workspace, tmp_path):
    for seed in range(3):
        image, label = tray(seed)
        save(tmp_path / f"in/images/{seed}.png", image)
        save(tmp_path / f"in/masks/{seed}.png", label.regions[0].in_frame(label.size).astype(np.uint8))
    before = by_content(add(workspace, "s", tmp_path / "in"))
    for folder in (workspace.root / "data/raw/s/001-in" / kind for kind in ("images", "masks")):
        for seed in (2, 1, 0):
            (folder / f"{seed}.png").rename(folder / f"{seed + 1}.png")
    assert by_content(current(workspace, "s")) == before


def test_a_photo_keeps_its_class_unless_it_is_moved_to_another_classs_folder(workspace, tmp_path):
    add(workspace, "s", write_classes(tmp_path / "in", range(6)))
    batch = workspace.root / "data/raw/s/001-in"
    (batch / "later").mkdir()
    for old, new in (("good/0.png", "坏/0.png"), ("good/2.png", "two.png"), ("坏/1.png", "later/1.png")):
        shutil.move(batch / old, batch / new)
    labels = current(workspace, "s").labels.by_path
    assert [labels[f"001-in/{name}"].choice for name in ("坏/0.png", "two.png", "later/1.png")] == ["坏", "good", "坏"]


def test_a_photo_that_takes_a_deleted_ones_name_keeps_its_own_label_and_row(workspace, tmp_path):
    write(write_trays(tmp_path / "a", range(4)) / "captures.csv", "path,n\n0.png,0\n1.png,1\n2.png,2\n3.png,3\n")
    before = by_content(add(workspace, "s", tmp_path / "a"))
    (workspace.root / "data/raw/s/001-a/0.png").replace(workspace.root / "data/raw/s/001-a/1.png")
    after = by_content(current(workspace, "s"))
    assert len(after) == 3 and after.items() <= before.items()
