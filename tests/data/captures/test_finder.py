import pytest

from pipeline.data.captures import finder
from pipeline.data.captures.finder import Finder

PHOTOS = [f"images/fruit{number}/top.jpg" for number in range(500)]


@pytest.mark.parametrize(
    "find",
    [
        lambda own: own.by_reference("images/fruit7/top.jpg"),
        lambda own: own.by_reference(r"D:\Line\FRUIT7\top.jpg"),
        lambda own: own.by_reference("top.jpg", "images/fruit7/top.json"),
        lambda own: own.by_stem("labels/fruit7/top.txt"),
        lambda own: own.by_stem("masks/fruit7/top.jpg.png"),
    ],
)
def test_one_name_in_every_folder_is_found_without_weighing_them_all(monkeypatch, find):
    weighed, only_best = [], finder._only_best
    monkeypatch.setattr(finder, "_only_best", lambda *given: weighed.extend(given[1]) or only_best(*given))
    assert [find(Finder(PHOTOS))] == weighed == ["images/fruit7/top.jpg"]


def test_a_bare_name_that_many_folders_hold_is_never_guessed():
    with pytest.raises(ValueError, match="give its folder too"):
        Finder(PHOTOS).by_reference("top.jpg")
