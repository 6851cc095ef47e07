import cv2
import numpy as np
import pytest

from pipeline.core.geometry import pieces, union
from pipeline.core.records import Answer, Label, Region
from pipeline.data.labels import rules
from pipeline.data.labels.agreement import describe_agreement, kappa
from pipeline.data.labels.consensus import answer_issues, choose
from pipeline.data.labels.objects import objects_of, paint_classes, paint_objects, touching
from tests.support import box, study

ARECA = study(classes=["shell", "cavity"], parts={"cavity": "shell"})
SHELL, CAVITY = box("shell", 0, 0, 20, 20), box("cavity", 5, 5, 10, 10)
RING = Region.of("shell", SHELL.in_frame((20, 20)) & ~CAVITY.in_frame((20, 20)))


def label(*regions, **fields):
    return Label((60, 30), regions, **fields)


@pytest.mark.parametrize("shell", [SHELL, RING])
def test_a_part_belongs_to_the_object_around_it_whether_filled_or_a_ring(shell):
    first, second = objects_of(label(CAVITY, box("shell", 20, 0, 20, 20), shell), ARECA)
    assert (first.part_area, second.whole, second.parts) == (0, SHELL, (CAVITY,))


def test_in_class_masks_each_part_marks_one_of_two_touching_objects():
    cavities = Region.of("cavity", CAVITY.in_frame((60, 30)) | box("", 25, 5, 10, 10).in_frame((60, 30)))
    shells = Region.of("shell", box("", 0, 0, 40, 20).in_frame((60, 30)) & ~cavities.in_frame((60, 30)))
    items = objects_of(label(shells, cavities, merged=True), ARECA)
    assert [(item.whole.area, item.part_area) for item in items] == [(pytest.approx(400, abs=20), 100)] * 2


def discs(*circles):
    frame = np.zeros((100, 200), np.uint8)
    for x, y, radius in circles:
        cv2.circle(frame, (x, y), radius, 1, -1)
    return frame > 0


@pytest.mark.parametrize(
    ("fruit", "spots", "spots_each"),
    [
        (discs((50, 50, 40)), discs((35, 35, 4), (65, 40, 5), (50, 70, 3)), [[3]]),
        (discs((50, 50, 40)), discs((32, 38, 13), (68, 38, 13), (50, 70, 13)), [[3]]),
        (np.ones((100, 200), bool), discs((35, 35, 9), (95, 40, 9), (150, 70, 9)), [[3]]),
        (discs((50, 50, 40), (125, 50, 40)), discs((25, 40, 4), (70, 60, 4), (140, 50, 4)), [[2], [1]]),
    ],
    ids=["small spots", "large spots", "not round", "two that touch"],
)
def test_in_class_masks_a_fruit_with_many_spots_is_one_fruit(fruit, spots, spots_each):
    masks = Label((200, 100), (Region.of("apple", fruit & ~spots), Region.of("rot", spots)), merged=True)
    items = objects_of(masks, study(classes=["apple", "rot"], parts={"rot": "apple"}))
    assert [[len(pieces(part)) for part in item.parts] for item in items] == spots_each
    assert [item.whole.area for item in items] == [pytest.approx(fruit.sum() / len(items), rel=0.03)] * len(items)


def test_holes_stay_open_and_neighbours_stay_apart():
    drawn = label(RING, box("shell", 20, 0, 5, 5))
    classes, ids = paint_classes(drawn, ARECA), paint_objects(drawn, ARECA)
    assert (classes[10, 10], ids[0, 19], ids[0, 20]) == (0, 1, 2)


def test_touching_means_within_two_pixels():
    assert touching([box("a", 0, 0, 5, 5), box("a", 6, 0, 5, 5), box("a", 14, 0, 5, 5)]) == [True, True, False]


@pytest.mark.parametrize(
    ("regions", "reason"),
    [
        ([SHELL, box("cavity", 40, 5, 9, 9)], "a cavity lies outside any shell"),
        ([SHELL, Region("cavity")], "an empty cavity region"),
        ([SHELL, box("shell", 40, 5, 2, 1)], "a shell region of only 2 pixels"),
        ([SHELL, box("shell", 1, 0, 20, 20)], "one shell is drawn twice"),
        ([union("shell", [SHELL, box("shell", 40, 10, 20, 20)])], "one shell looks like several"),
        ([union("shell", [SHELL, box("shell", 23, 0, 20, 20)])], None),
        ([SHELL, CAVITY], None),
    ],
)
def test_broken_label_rules_are_named(regions, reason, tmp_path):
    found = rules.broken_rules({"a": label(*regions)}, ARECA, tmp_path)
    assert [issue.reason for issue in found] == ([reason] if reason else [])


def choices(*names, **fields):
    return [Answer(label(choice=name), str(n), f"2027-01-0{n}", **fields) for n, name in enumerate(names, 1)]


def test_the_starred_label_wins_then_the_most_agreed_then_the_latest():
    assert choose(choices("a", "a", "b") + choices("c", trusted=True)).choice == "c"
    assert choose(choices("a", "a", "b")).choice == "a"
    assert choose(choices("a", "b")).choice == "b"


def test_a_second_look_outranks_all_before_it_unless_it_was_skipped():
    assert choose(choices("a", "a") + choices("b", round=1)).choice == "b"
    assert choose([*choices("a"), Answer(None, round=1)]).choice == "a"


def test_disagreement_and_skips_are_issues():
    assert "disagree" in answer_issues("p", choices("a", "b"))[0].reason
    assert "skipped" in answer_issues("p", [Answer(None)])[0].reason
    assert answer_issues("p", choices("a", "a")) == []


def test_agreement_has_the_right_figures():
    pair = [Answer(label(SHELL)), Answer(label(box("shell", 0, 0, 20, 10)))]
    assert "mean Dice of 0.667, and their areas differ by 66.7%" in describe_agreement([pair])
    assert np.isclose(kappa([("a", "a")] * 4 + [("b", "b")] * 4 + [("a", "b"), ("b", "a")]), 0.6)
