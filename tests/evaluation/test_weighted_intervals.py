"""The sample size behind the intervals of weighted results."""

import numpy as np
import pandas as pd
import pytest

from tests.support.evaluation_data import make_task_from_frame
from workbench.evaluation.splits import make_splits
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.table.column import Role


@pytest.mark.parametrize(
    ("plan", "expected"),
    # Weights of 1 and 3 have a Kish size of 0.8 per row.
    [(ValidationPlan(folds=5), 160 / (1 + 1.25 * 0.2)), (ValidationPlan(ValidationMethod.HOLDOUT), 48)],
)
def test_unequal_weights_lower_the_sample_size_of_an_interval(plan, expected):
    frame = pd.DataFrame({"x": np.arange(200) % 7, "w": [1.0, 3.0] * 100, "y": ["no", "yes"] * 100})
    task = make_task_from_frame(frame, roles={"w": Role.WEIGHT})
    assert make_splits(task, plan).sampling.effective_sample_size == pytest.approx(expected)
