import pytest

from pipeline.core.records import Capture, Label, Prediction
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.plant import add_plant_errors
from pipeline.evaluation.scores import score
from tests.inference.test_measures import CARD, CAVITY, SHELL, SIZE
from tests.support import box


def test_dose_errors_are_what_was_given_less_what_was_due_over_the_nuts_that_were_dosed():
    truth = Label(SIZE, (SHELL, CAVITY, box("shell", 110, 10, 60, 40), box("cavity", 120, 20, 20, 10)))
    too_large, doubted = box("cavity", 20, 20, 20, 14), box("shell", 110, 10, 60, 40, 0.3)
    prediction = Prediction(Label(SIZE, (SHELL, too_large, doubted, box("cavity", 120, 20, 10, 10))), 0, None)
    scoring = scoring_for(CARD)
    result = scoring.score_image(Capture("a", "a", SIZE, mm_per_px=0.5), truth, prediction)
    add_plant_errors(result, prediction, CARD)
    found = {own.metric: own.value for own in score([result], {"a": "a"}, scoring) if not own.of_class}
    # 80 pixels too many are 20 mm², at 0.01 ml each. The doubted nut has 100 too few, and gets no dose.
    assert [found[name] for name in ("dose_ml_bias", "dosed", "part_area_mm2_bias")] == pytest.approx([0.2, 0.5, -2.5])
