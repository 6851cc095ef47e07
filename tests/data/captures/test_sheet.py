import unicodedata

import pytest

from pipeline.data.captures.finder import Finder
from pipeline.data.captures.sheet import read_sheet
from pipeline.support.errors import UserError
from pipeline.support.tables import read_table, write_table
from tests.support import write

PHOTOS = {name: name for name in ("0001.jpg", "NA.jpg", "红枣/第一批.jpg")}
CLEAN = """path,group,split,mm_per_px,light
0001.jpg,007,test,0.25,顺光
NA.jpg,NA,train,,逆光
红枣/第一批.jpg,甲,val,1.5,顺光
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("gbk"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(",", ";").replace("0.25", "0,25").replace("1.5", "1,5").encode(),
        CLEAN.replace("\nNA", "\n,,,,\n\nNA").encode(),
        f"Line 3, January\n\n{CLEAN}".encode(),
        CLEAN.replace("path,group,split", "Path, GROUP ,Split")
        .replace("test", "Test")
        .replace(",val", ",valid")
        .encode(),
        CLEAN.replace("/", "\\").encode(),
        CLEAN.replace("mm_per_px", "Mm Per Px").replace("0.25", "０．２５").encode(),
    ],
)
def test_a_sheet_as_excel_saves_it_reads_like_a_clean_one(tmp_path, saved):
    clean = read_sheet(write(tmp_path / "clean.csv", CLEAN), PHOTOS)
    assert clean["0001.jpg"] == {
        "pin": "test",
        "mm_per_px": 0.25,
        "group": "007",
        "item": "",
        "label": "",
        "slices": {"light": "顺光"},
    }
    assert clean["NA.jpg"]["group"] == "NA"
    assert read_sheet(write(tmp_path / "captures.csv", saved), PHOTOS) == clean


def test_all_of_a_sheets_faults_are_listed_by_line(tmp_path):
    file = write(tmp_path / "captures.csv", "path,split,mm_per_px\n0001.jpg,tset,\nNA.jpg,,big\nNB.jpg,,\n")
    with pytest.raises(UserError, match=r'(?s)line 2: split "tset".*line 3: mm_per_px.*line 4: there is no photo'):
        read_sheet(file, PHOTOS)


def test_our_tables_open_in_excel_and_hold_no_formulas(tmp_path):
    write_table(tmp_path / "t.csv", ["path", "n"], [{"path": "=cmd()枣.jpg", "n": -1}])
    assert (tmp_path / "t.csv").read_bytes() == "path,n\n'=cmd()枣.jpg,-1\n".encode("utf-8-sig")
    assert read_table(tmp_path / "t.csv", "path") == [(2, {"path": "=cmd()枣.jpg", "n": "-1"})]


FINDER = Finder(["a/x.jpg", "b/x.jpg", "my photo #1.jpg", "100%20.jpg", unicodedata.normalize("NFD", "café.jpg")])


@pytest.mark.parametrize(
    ("reference", "photo"),
    [
        ("/data/upload/3/0a1b2c3d-my_photo_1.jpg", "my photo #1.jpg"),
        ("/data/local-files/?d=root/my%20photo%20%231.jpg", "my photo #1.jpg"),
        ("s3://bucket/b/x.jpg", "b/x.jpg"),
        ("https://example.com/a/x.jpg?signature=a/b", "a/x.jpg"),
        ("C:\\photos\\a\\X.JPG", "a/x.jpg"),
        ("100%20.jpg", "100%20.jpg"),
        ("café.jpg", unicodedata.normalize("NFD", "café.jpg")),
        ("../../etc/passwd", None),
    ],
)
def test_a_label_finds_its_photo(reference, photo):
    assert FINDER.by_reference(reference) == photo


def test_two_candidates_is_an_error_and_never_a_guess():
    assert FINDER.by_reference("x.jpg", written_in="b/export.json") == "b/x.jpg"
    assert FINDER.by_stem("masks/a/x.png") == "a/x.jpg"
    for find in (lambda: FINDER.by_reference("x.jpg"), lambda: FINDER.by_stem("masks/x.png")):
        with pytest.raises(ValueError, match="could be a/x.jpg or b/x.jpg"):
            find()
