"""A run's outputs for the rows of its own table, from models that did not learn from them where possible."""

import math
from collections.abc import Iterator

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.base.progress import Progress
from workbench.base.threads import map_parallel
from workbench.evaluation.evaluate import CrossValidator
from workbench.evaluation.results import NOT_TESTED
from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import has_unseen_rows
from workbench.experiment.preparation import ResolvedConfig
from workbench.model.decision import Prediction
from workbench.model.outputs import LEAF, PREDICTION, get_numeric_outputs
from workbench.table.column import Column, ColumnSchema, ColumnType, Table
from workbench.table.dataset import recode_column

HELD_OUT = "held out"
# Stored probabilities are quantized to about this precision.
_PROBABILITY_DECIMALS = 4

# Rows of the data set, with their decisions and, for classification, their reported probabilities.
_HeldOutValues = tuple[Array, Array, FloatArray | None]


def compute_prediction_columns(
    run: Run, resolved: ResolvedConfig, table: Table, progress: Progress
) -> list[Column]:
    """Return the columns leaf, prediction, probability (for classification) and HELD_OUT for `table`.

    `resolved` and `table` belong to `run`. The leaf is that of `run.model`. The other values come from the
    fold that tested the row, if the run was cross-validated, and otherwise from `run.model`.
    """
    model, table_rows = run.model, resolved.task.dataset.table_rows
    features = [recode_column(table.get_column(schema.name), schema) for schema in model.schema.inputs]
    prediction = model.predict(features, np.arange(table.n_rows, dtype=np.int32))
    decisions, probabilities = prediction.decisions.copy(), _select_probabilities(run, prediction)
    is_held_out = np.ones(table.n_rows, np.int32)
    is_held_out[table_rows[resolved.create_training_task(progress).rows]] = 0
    for rows, fold_decisions, fold_probabilities in _iter_held_out_values(run, resolved, progress):
        decisions[table_rows[rows]], is_held_out[table_rows[rows]] = fold_decisions, 1
        if probabilities is not None:
            probabilities[table_rows[rows]] = fold_probabilities

    leaf_names = tuple(map(str, range(1, len(model.leaf_indices) + 1)))
    leaf_schema = ColumnSchema(LEAF, ColumnType.NOMINAL, leaf_names, ordered=True)
    columns = [Column(leaf_schema, model.leaf_numbers[prediction.leaf_indices] - 1)]
    if probabilities is None:
        decimals = max(0, 3 - math.floor(math.log10(model.objective.loss_scale) / 2))
        columns.append(Column(ColumnSchema(PREDICTION, ColumnType.NUMERIC), decisions.round(decimals)))
    else:
        names = list(get_numeric_outputs(model))
        name = names[run.positive_class_index] if len(names) == 2 else "probability"
        columns += [
            Column(ColumnSchema(PREDICTION, ColumnType.NOMINAL, model.decision_names), decisions),
            Column(ColumnSchema(name, ColumnType.NUMERIC), probabilities.round(_PROBABILITY_DECIMALS)),
        ]
    return [*columns, Column(ColumnSchema(HELD_OUT, ColumnType.NOMINAL, ("no", "yes")), is_held_out)]


def _select_probabilities(run: Run, prediction: Prediction) -> FloatArray | None:
    """Return the probability of the positive class of two, else of the predicted or most probable class."""
    if run.model.schema.is_regression:
        return None
    probabilities = prediction.probabilities
    if probabilities.shape[1] == 2:
        return probabilities[:, run.positive_class_index].copy()
    labels = prediction.decisions if run.model.decides_classes else probabilities.argmax(axis=1)
    selected: FloatArray = probabilities[np.arange(len(labels)), labels]
    return selected


def _iter_held_out_values(run: Run, resolved: ResolvedConfig, progress: Progress) -> Iterator[_HeldOutValues]:
    """Yield the cross-validated values. The folds are refitted only if the evaluation does not store them."""
    evaluation = run.evaluation
    if evaluation is None or run.edited_tree is not None or has_unseen_rows(run.config):
        return
    if evaluation.predictions is not None:
        rows = np.flatnonzero(~np.isnan(evaluation.predictions))
        yield rows, evaluation.predictions[rows], None
    elif evaluation.decisions is not None and evaluation.probability_levels is not None:
        rows = np.flatnonzero(evaluation.decisions != NOT_TESTED)
        probabilities = evaluation.probability_levels[rows] / np.iinfo(np.int16).max
        yield (
            rows,
            evaluation.decisions[rows],
            probabilities if run.positive_class_index else 1 - probabilities,
        )
    else:
        validator = CrossValidator(*resolved.create_evaluation_arguments(progress))

        def predict_fold(index: int) -> _HeldOutValues:
            split, features = validator.splits[index], validator.splits.test_dataset.features
            prediction = validator.fit_model(split.task).predict(features, split.test_rows)
            return split.test_rows, prediction.decisions, _select_probabilities(run, prediction)

        yield from map_parallel(predict_fold, range(validator.splits.n_folds))
