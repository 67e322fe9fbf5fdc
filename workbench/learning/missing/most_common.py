"""Imputation with the column's mode or median."""

from dataclasses import replace

import numpy as np

from workbench.learning.strategy import MissingRouting, MissingStrategy
from workbench.learning.task import Task
from workbench.table.column import is_missing


def _impute_missing_values(task: Task) -> Task:
    columns, imputed_values, is_changed = list(task.dataset.features), {}, False
    has_equal_weights = np.ptp(task.weights) == 0
    for column, column_schema in enumerate(task.dataset.schema.inputs):
        task.progress.raise_if_cancelled()
        training_values = columns[column][task.rows]
        is_known = ~is_missing(training_values)
        values, weights = training_values[is_known], task.weights[is_known]
        if len(values) == 0:
            continue
        if column_schema.is_nominal:
            imputed_value = np.bincount(values, weights).argmax()
        elif has_equal_weights:
            imputed_value = np.partition(values, (len(values) - 1) // 2)[(len(values) - 1) // 2]
        else:
            imputed_value = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
        imputed_values[column] = float(imputed_value)
        if len(values) < len(training_values):
            columns[column] = np.where(is_missing(columns[column]), imputed_value, columns[column]).astype(
                training_values.dtype
            )
            is_changed = True
    # An unchanged dataset keeps its cached presorted features.
    dataset = replace(task.dataset, features=tuple(columns)) if is_changed else task.dataset
    return replace(task, dataset=dataset, imputed_values=imputed_values)


STRATEGY = MissingStrategy(
    key="most-common",
    label="Most common",
    help="A gap is filled with the column's most common value, or its median.",
    position=30,
    routing=MissingRouting.SEPARATE_CATEGORY,
    prepare=_impute_missing_values,
)
