"""The parameters `counts` and `weights` name a column of X."""

import numpy as np
import pandas as pd
import pytest

from workbench import TreeClassifier, TreeRegressor
from workbench.base.errors import WorkbenchError


@pytest.fixture
def training_data():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"x": generator.random(80), "n": generator.integers(0, 6, 80)})
    return frame, frame.x + generator.normal(scale=0.3, size=80)


@pytest.mark.parametrize(("parameter", "kind"), [("counts", "counts"), ("weights", "sampling")])
@pytest.mark.parametrize("estimator_class", [TreeClassifier, TreeRegressor])
def test_column_gives_the_model_of_sample_weight(training_data, estimator_class, parameter, kind):
    frame, y = training_data
    y = y > 0.5 if estimator_class is TreeClassifier else y
    expected = estimator_class(sample_weight_kind=kind).fit(frame[["x"]], y, sample_weight=frame.n)
    model = estimator_class(**{parameter: "n"}).fit(frame, y)
    assert model.to_text() == expected.to_text() != estimator_class().fit(frame[["x"]], y).to_text()
    assert model.predict(frame[["x"]]).tolist() == expected.predict(frame[["x"]]).tolist()


@pytest.mark.parametrize(
    ("parameters", "sample_weight", "message"),
    [
        ({"counts": "n"}, np.ones(80), "counts='n' or sample_weight"),
        ({"counts": "n", "weights": "n"}, None, "as counts or as weights"),
        ({"weights": np.ones(80)}, None, "weights must name a column"),
        ({"weights": "absent"}, None, "absent"),
    ],
)
def test_invalid_weight_parameters_are_refused(training_data, parameters, sample_weight, message):
    with pytest.raises(WorkbenchError, match=message):
        TreeRegressor(**parameters).fit(*training_data, sample_weight=sample_weight)
