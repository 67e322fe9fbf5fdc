"""The segments of a run: their statistics, and the rows that the experiment's budget selects."""

from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.evaluation.segments import SegmentTable, compute_test_sample, get_training_sample
from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import get_unseen_rows, has_unseen_rows
from workbench.experiment.preparation import NO_ROWS_MESSAGE
from workbench.model.decision import Prediction
from workbench.model.rules import Model
from workbench.model.segments import build_selection_model, count_selected_segments, order_segments
from workbench.table.column import ColumnType, Table
from workbench.table.dataset import Dataset, recode_column
from workbench.table.source import Source

# The key in `Experiment.view` of the column that the gains table sums.
TOTAL_COLUMN_KEY = "rules.total"


def compute_segment_table(
    run: Run, source: Source, dataset: Dataset | None, total_column: str | None = None
) -> SegmentTable:
    """Return the segments of `run`, counted on held-out rows if it has any, else on its training rows.

    `dataset` is the run's, or None in a copy without rows. `total_column` names a numeric column to sum.
    """
    model, config, plan = run.model, run.config, run.config.validation_plan
    segments = SegmentTable(model, run.positive_class_index, get_training_sample(model), config.cost_matrix)
    rows = run.fit_result.rows
    if dataset and has_unseen_rows(config):
        dataset, rows = get_unseen_rows(config, source, dataset)
        test_name = f"the rows of {plan.test.name}" if plan.test else "the held-out rows"
        segments = replace(segments, sample=compute_test_sample(model, dataset, rows), test_name=test_name)
    elif run.model_evaluation:
        label = model.schema.classes[segments.positive_class]
        curves = (curve for curve in run.model_evaluation.probability_curves if curve.label == label)
        segments = replace(segments, validation_curve=next(curves, None))
    if total_column is None:
        return segments
    if dataset is None:
        raise WorkbenchError(NO_ROWS_MESSAGE)
    test = plan.apply_recipe(config.recipe, source.table).test
    table = test.table if test else config.recipe.apply(source.table)
    return replace(
        segments, total_column=(total_column, _sum_column(model, dataset, rows, table, total_column))
    )


def _sum_column(model: Model, dataset: Dataset, rows: IntArray, table: Table, name: str) -> FloatArray:
    """Return the sum of the column `name` of `table` over `rows`, by node or rule.

    Missing cells count as 0.
    """
    column = table.get_column(name)
    if column.schema.column_type is not ColumnType.NUMERIC:
        raise WorkbenchError(
            f'"{name}" has no total: it holds {column.schema.column_type.plural}, not numbers.'
        )
    values = column.values[dataset.table_rows[rows]]
    nodes = model.predict(dataset.features, rows).leaf_indices
    return np.bincount(nodes, np.where(np.isnan(values), 0, values), len(model.statistics)).astype(np.float64)


def select_segments(run: Run, budget: float) -> IntArray:
    """Return the node or rule indices of the segments that `budget` selects, highest rate first."""
    leaves = order_segments(run.model, run.positive_class_index)
    return leaves[: count_selected_segments(run.model, leaves, budget)]


def find_selected_rows(run: Run, table: Table, budget: float) -> IntArray:
    """Return the rows of `table`, the result of the run's recipe, that `budget` selects.

    Rows without a target value are included.
    """
    model = build_selection_model(run.model, select_segments(run, budget))
    return np.flatnonzero(predict_table(model, table).decisions).astype(np.int32)


def predict_table(model: Model, table: Table) -> Prediction:
    """Predict every row of `table`, the result of the recipe that `model` was fitted with."""
    features = [recode_column(table.get_column(schema.name), schema) for schema in model.schema.inputs]
    return model.predict(features, np.arange(table.n_rows, dtype=np.int32))
