"""The scikit-learn regressor interface."""

from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import RegressorMixin

from workbench.base.arrays import Array, FloatArray
from workbench.base.errors import WorkbenchError
from workbench.estimator.base import BaseTreeEstimator
from workbench.estimator.parameters import declare_parameters
from workbench.learning.presets import DEFAULT_PRESET
from workbench.objective.regression import RANGE_HIGH, RANGE_LOW
from workbench.table.column import Column, ColumnType, Role
from workbench.table.pandas_adapter import convert_series


class TreeRegressor(RegressorMixin, BaseTreeEstimator):  # type: ignore[misc]
    """A regression tree that takes text, category, date and missing cells as they are."""

    _is_regression = True

    def __init__(self, preset: str = DEFAULT_PRESET, **options: Any) -> None:
        # Each estimator needs a function of its own, to carry its signature.
        super().__init__(preset, **options)

    def predict(self, X: Any) -> Array:
        return self._predict_rows(X).decisions

    def predict_range(self, X: Any) -> FloatArray:
        """Return, for each row, a lower and an upper bound that hold about 80 % of actual values."""
        return self._predict_rows(X).probabilities[:, [RANGE_LOW, RANGE_HIGH]]

    def _encode_target(self, values: pd.Series) -> Column:
        name = str(values.name or "target")
        column = convert_series(name, values.astype(float) if values.dtype.kind == "b" else values.copy())
        if column.schema.column_type is not ColumnType.NUMERIC:
            raise WorkbenchError(
                f"TreeRegressor needs numbers in y, which holds {column.schema.column_type.plural}. "
                "Convert them, or use TreeClassifier."
            )
        return replace(column, role=Role.TARGET)


declare_parameters(TreeRegressor)
