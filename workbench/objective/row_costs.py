"""Costs that differ by row: the values of a matrix's formulas, and the objective that sums them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray, as_read_only
from workbench.base.errors import WorkbenchError
from workbench.objective.classification import ClassificationObjective, compute_class_probabilities
from workbench.objective.cost_matrix import (
    CostMatrix,
    compute_regrets,
    get_decision_names,
    get_payoffs,
    normalize_regrets,
)
from workbench.objective.objective import Accumulator, Objective
from workbench.table.column import Table
from workbench.table.dataset import Dataset
from workbench.table.formula import parse_formula
from workbench.table.formula.evaluation import evaluate_numbers
from workbench.table.limits import MAX_CELLS

# The square of a cost must not overflow.
MAX_ABSOLUTE_COST = 1e100
_MAX_LISTED_CLASSES = 4


@dataclass(frozen=True, eq=False)
class RowCostObjective(ClassificationObjective):
    """Decides by the least sum of the rows' own losses, which come from `Dataset.payoffs`.

    A row's loss is its payoff divided by `loss_unit`, which is negative for benefits, less that of its best
    decision. `loss` holds the mean by class.

    Statistics are the class weights, then each decision's sum of losses, then its sum of payoffs. Outputs
    are the probabilities, then each decision's mean loss beyond what they and `loss` imply, then its mean
    payoff. Smoothing the probabilities therefore acts as it does under a constant matrix.
    """

    loss_unit: float = 1.0

    @property
    def loss_name(self) -> str:
        return "Cost per row (worst mean mistake = 1)"

    @cached_property
    def output_losses(self) -> FloatArray:
        identity = np.eye(self.decision_count)
        return as_read_only(np.vstack([self.loss, identity, np.zeros_like(identity)]), np.float64)

    def compute_row_losses(self, dataset: Dataset, rows: IntArray) -> FloatArray:
        """Return the loss of each decision on each of `rows`."""
        payoffs = self._get_payoffs(dataset, rows)
        return compute_regrets(payoffs * np.sign(self.loss_unit)) / abs(self.loss_unit)

    def sum_statistics(
        self, dataset: Dataset, rows: IntArray, weights: FloatArray, accumulate: Accumulator, power: int = 1
    ) -> FloatArray:
        """With `power` 2, the loss sums are followed by the sums of squared losses instead of payoffs."""
        losses, columns = self.compute_row_losses(dataset, rows), np.zeros(len(rows), np.int32)
        amounts = (*losses.T, *(self._get_payoffs(dataset, rows) if power == 1 else losses**power).T)
        return np.hstack(
            [super().sum_statistics(dataset, rows, weights, accumulate)]
            + [accumulate(columns, weights * amount, 1) for amount in amounts]
        )

    def estimate_outputs(self, statistics: FloatArray, smoothing: float = 0.0) -> FloatArray:
        counts, loss_sums, payoff_sums = self._split_columns(statistics)
        weights = counts.sum(axis=1, keepdims=True)
        weights[weights == 0] = 1
        excess_losses = loss_sums - np.einsum("na,ad->nd", counts, self.loss)
        smoothed_weights = weights + smoothing * self.class_count
        probabilities = compute_class_probabilities(counts, smoothing)
        return np.hstack([probabilities, excess_losses / smoothed_weights, payoff_sums / weights])

    def compute_losses(self, statistics: FloatArray, predictions: Array, power: int = 1) -> FloatArray:
        return self._split_columns(statistics)[power][np.arange(len(statistics)), predictions]

    def get_payoff_columns(self, statistics_or_outputs: FloatArray) -> FloatArray:
        """Return the sums or the means of the payoffs, by decision."""
        return statistics_or_outputs[:, -self.decision_count :]

    def _get_payoffs(self, dataset: Dataset, rows: IntArray) -> FloatArray:
        """A scored table need not have amounts. It then has class weights, and NaN for the sums."""
        if dataset.payoffs is None:
            return np.full((len(rows), self.decision_count), np.nan)
        return dataset.payoffs[rows]

    def _split_columns(self, statistics: FloatArray) -> list[FloatArray]:
        return np.split(statistics, [-2 * self.decision_count, -self.decision_count], axis=1)


def make_row_cost_objective(dataset: Dataset, matrix: CostMatrix) -> RowCostObjective:
    assert dataset.payoffs is not None
    sign, rows = -1 if matrix.benefits else 1, dataset.get_usable_rows()
    regrets = compute_class_means(dataset, rows, compute_regrets(dataset.payoffs[rows] * sign))
    # Ten digits drop the rounding error of an amount that is added to all decisions of a class.
    regrets = np.vectorize(lambda value: float(f"{value:.10g}"))(regrets)
    return RowCostObjective(normalize_regrets(regrets), matrix.decisions, sign * float(regrets.max() or 1))


def compute_class_means(dataset: Dataset, rows: IntArray, values: FloatArray) -> FloatArray:
    """Return the weighted means of `values` (by row of `rows` and decision), by class and decision."""
    labels, weights = dataset.labels[rows], dataset.weights[rows]
    sums = np.array([np.bincount(labels, weights * column, dataset.n_classes) for column in values.T]).T
    class_weights = np.bincount(labels, weights, dataset.n_classes)
    means: FloatArray = sums / np.where(class_weights > 0, class_weights, 1)[:, None]
    return means


def compute_expected_payoffs(
    objective: Objective, matrix: CostMatrix | None, classes: Sequence[str], outputs: FloatArray
) -> FloatArray:
    """Return each decision's expected cost or benefit per case, for each row of `outputs`."""
    if isinstance(objective, RowCostObjective):
        return objective.get_payoff_columns(outputs)
    payoffs: FloatArray = np.einsum("na,ad->nd", outputs, get_payoffs(matrix, classes))
    return payoffs


def attach_payoffs(dataset: Dataset, table: Table, matrix: CostMatrix | None) -> Dataset:
    """Return `dataset` with the `payoffs` that the formulas of `matrix` give on `table`, its origin.

    A row needs only the cells of its own class. If one is missing, a note counts the row as left out.
    """
    if matrix is None or not matrix.has_formulas:
        return dataset
    classes, decisions = dataset.schema.classes, get_decision_names(matrix, dataset.schema.classes)
    if dataset.n_rows * len(decisions) > MAX_CELLS:
        raise WorkbenchError(f"With formulas in the matrix, rows × decisions is limited to {MAX_CELLS:,}.")
    payoffs = np.empty((dataset.n_rows, len(decisions)))
    for label, cells in enumerate(matrix.select_cells(classes)):
        rows = np.flatnonzero(dataset.labels == label)
        for decision, cell in enumerate(cells):
            try:
                is_formula = isinstance(cell, str)
                payoffs[rows, decision] = (
                    evaluate_numbers(parse_formula(cell), table)[dataset.table_rows[rows]]
                    if is_formula
                    else cell
                )
                if len(rows) and np.isnan(payoffs[rows, decision]).all():
                    raise WorkbenchError(f"{cell} is missing in every row of that class.")
                if (np.abs(payoffs[rows, decision]) > MAX_ABSOLUTE_COST).any():
                    raise WorkbenchError(f"{cell} must stay within ±{MAX_ABSOLUTE_COST:g}.")
            except WorkbenchError as error:
                location = matrix.describe_cell(classes[label], decisions[decision])
                raise WorkbenchError(f"In the matrix, {location}: {error}") from None
    dataset = replace(dataset, payoffs=as_read_only(payoffs, np.float64))
    if not len(dataset.get_usable_rows()):
        raise WorkbenchError("Every row lacks an amount that the matrix needs.")
    return dataset


def describe_missing_amounts(dataset: Dataset) -> tuple[str, ...]:
    """Return a note that counts, by class, the rows that have a missing value in `dataset.payoffs`."""
    if dataset.payoffs is None or not (is_missing := np.isnan(dataset.payoffs).any(axis=1)).any():
        return ()
    missing_counts, row_counts = np.bincount(dataset.labels[is_missing]), np.bincount(dataset.labels)
    details = ", ".join(
        f'{missing_counts[label]:,} of {row_counts[label]:,} "{dataset.schema.classes[label]}"'
        for label in np.argsort(-missing_counts, kind="stable")[:_MAX_LISTED_CLASSES]
        if missing_counts[label]
    )
    return (f"Rows left out because an amount in the matrix is missing: {is_missing.sum():,} ({details}).",)
