"""How a model's held-out result and its decisions depend on one cell of the cost matrix.

The model stays as it is, so every quantity is linear in the cell's parameter: the value of a number, or the
multiplier of a formula.
"""

from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.results import NOT_TESTED, Estimate, Evaluation, Metric
from workbench.model.routing import count_terminal_weights
from workbench.model.rules import Model
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import CostMatrix, compute_regrets
from workbench.objective.row_costs import RowCostObjective, compute_class_means
from workbench.table.dataset import Dataset

# Of a larger matrix, only the cells whose mistakes cost most on the held-out rows are analysed.
MAX_CELL_COUNT = 100

# The lower and upper end of a range of the parameter. Either can be infinite.
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class CellSensitivity:
    """The sensitivity to the cell (`actual`, `decision`), whose parameter is now `current`.

    `estimate` and `single_values` (by decision) are the held-out values per case at `current`, and the slopes
    their change per unit of the parameter. In `stable_range`, no leaf changes its decision.
    """

    actual: str
    decision: str
    formula: str | None
    current: float
    metric: Metric
    estimate: Estimate
    slope: float
    decision_names: tuple[str, ...]
    single_values: FloatArray
    single_slopes: FloatArray
    stable_range: Range
    default_range: Range
    regret: float  # The cell's mean loss against the best decision for its class.

    def compute_model_values(self, parameters: FloatArray) -> FloatArray:
        return self.estimate.mean + self.slope * (parameters - self.current)

    def compute_best_single(self, parameters: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return the best single decision at each of `parameters`, and its held-out value."""
        values = self.single_values + np.outer(parameters - self.current, self.single_slopes)
        decisions = np.argmax(self.metric.sign * values, axis=1).astype(np.int32)
        return decisions, values[np.arange(len(values)), decisions]

    @property
    def winning_range(self) -> Range | None:
        """Where the model's held-out value is better than that of every single decision, if anywhere."""
        margins = self.metric.sign * (self.estimate.mean - self.single_values)
        slopes = self.metric.sign * (self.single_slopes - self.slope)
        slopes[np.isclose(self.single_slopes, self.slope, rtol=1e-9, atol=0)] = 0
        low, high = _solve_inequalities(self.current, slopes, margins)
        is_tied = (slopes == 0) & (margins <= 1e-9 * np.abs(self.single_values).max())
        return None if low >= high or is_tied.any() else (low, high)


@dataclass(frozen=True, eq=False)
class FormulaInputs:
    """The rows that a matrix with formulas needs. Both data sets have `payoffs`."""

    training_dataset: Dataset
    training_rows: IntArray
    test_dataset: Dataset
    smoothing: float


def compute_cost_sensitivities(
    model: Model, evaluation: Evaluation, matrix: CostMatrix, inputs: FormulaInputs | None = None
) -> tuple[CellSensitivity, ...]:
    """Return the sensitivity to each cell, row by row. `inputs` is required if `matrix` has formulas."""
    metric, classes, names = Metric.from_matrix(matrix), model.schema.classes, model.decision_names
    cells, total_weight = matrix.select_cells(classes), evaluation.confusion.sum()
    # By class and decision: the fraction of the held-out weight that the model assigns, and the payoffs.
    fractions, class_fractions = (
        evaluation.confusion / total_weight,
        evaluation.confusion.sum(axis=1) / total_weight,
    )
    single_payoffs, model_payoffs = class_fractions[:, None] * evaluation.cost_matrix, fractions
    if inputs:
        single_payoffs, model_payoffs = _sum_tested_payoffs(evaluation, inputs.test_dataset)
    regrets = compute_regrets(-metric.sign * evaluation.cost_matrix[: len(classes), : len(names)])
    leaves = np.flatnonzero(model.nodes.n_children == 0 if isinstance(model, Tree) else model.decisions >= 0)
    leaves = leaves[model.total_weights[leaves] > 0]
    expected_costs, leaf_decisions = _compute_expected_costs(model, matrix, leaves), model.decisions[leaves]
    own_costs = expected_costs[np.arange(len(leaves)), leaf_decisions]
    runner_up_costs = np.partition(expected_costs, min(1, len(names) - 1), axis=1)[:, min(1, len(names) - 1)]

    def analyze_cell(label: int, decision: int) -> CellSensitivity:
        cell, is_chosen = cells[label, decision], leaf_decisions == decision
        single_slopes = np.zeros(len(names))
        if isinstance(cell, str):
            assert inputs, "A matrix with formulas needs `inputs`."
            current, half_width, slope = 1.0, 1.0, model_payoffs[label, decision]
            single_slopes[decision] = single_payoffs[label, decision]
            leaf_slopes = _compute_formula_slopes(model, inputs, label, decision)[leaves]
        else:
            current, slope = float(cell), fractions[label, decision]
            half_width = max(abs(current), regrets[label].max()) or 1.0
            single_slopes[decision], leaf_slopes = class_fractions[label], model.probabilities[leaves, label]
        margins = np.where(is_chosen, runner_up_costs, expected_costs[:, decision]) - own_costs
        stable_range = _solve_inequalities(
            current, np.where(is_chosen, -metric.sign, metric.sign) * leaf_slopes, np.maximum(margins, 0)
        )
        return CellSensitivity(
            classes[label], names[decision], cell if isinstance(cell, str) else None, current, metric,
            evaluation.test.get_metric(metric), float(slope), names, single_payoffs.sum(axis=0)[: len(names)],
            single_slopes, stable_range, (current - half_width, current + half_width),
            float(regrets[label, decision]),
        )  # fmt: skip

    losses = regrets * fractions[: len(classes), : len(names)]
    indices = np.sort(np.argsort(-losses, axis=None, kind="stable")[:MAX_CELL_COUNT])
    return tuple(analyze_cell(*divmod(index, len(names))) for index in indices.tolist())


def select_default_cell(cells: tuple[CellSensitivity, ...]) -> CellSensitivity:
    """Return the cell of the worst mistake."""
    return max(cells, key=lambda cell: cell.regret)


def _solve_inequalities(current: float, slopes: FloatArray, margins: FloatArray) -> Range:
    """Return the range of x in which `slopes` × (x - `current`) ≤ `margins`, ignoring slopes of 0."""
    low = np.max(margins[slopes < 0] / slopes[slopes < 0], initial=-np.inf)
    high = np.min(margins[slopes > 0] / slopes[slopes > 0], initial=np.inf)
    bounds = current + np.array([low, high])
    # A bound that is exactly 0 must not show its rounding error.
    bounds[np.abs(bounds) < 1e-12 * abs(current)] = 0
    return float(bounds[0]), float(bounds[1])


def _compute_expected_costs(model: Model, matrix: CostMatrix, leaves: Array) -> FloatArray:
    """Return the cost of each decision at `leaves`, in the matrix's unit, up to a constant per leaf."""
    if isinstance(objective := model.objective, RowCostObjective):
        losses = objective.output_losses * abs(objective.loss_unit)
    else:
        losses = matrix.reindex_classes(model.schema.classes) * (-1 if matrix.benefits else 1)
    costs: FloatArray = np.einsum("na,ad->nd", model.outputs[leaves], losses)
    return costs


def _sum_tested_payoffs(evaluation: Evaluation, dataset: Dataset) -> tuple[FloatArray, FloatArray]:
    """Return the payoffs per tested case by class and decision: on all rows, and on those that got it."""
    assert dataset.payoffs is not None and evaluation.decisions is not None
    rows = np.flatnonzero(evaluation.decisions != NOT_TESTED)
    payoffs = dataset.payoffs[rows] * (dataset.weights[rows] / dataset.weights[rows].sum())[:, None]
    is_decided = evaluation.decisions[rows, None] == np.arange(payoffs.shape[1])
    single_payoffs, model_payoffs = (
        np.array(
            [np.bincount(dataset.labels[rows], column, dataset.n_classes) for column in values.T], float
        ).T
        for values in (payoffs, payoffs * is_decided)
    )
    return single_payoffs, model_payoffs


def _compute_formula_slopes(model: Model, inputs: FormulaInputs, label: int, decision: int) -> FloatArray:
    """Return the formula cell's part in each node's expected payoff, as `RowCostObjective` estimates it."""
    dataset, usable_rows = inputs.training_dataset, inputs.training_dataset.get_usable_rows()
    assert dataset.payoffs is not None
    mean = compute_class_means(dataset, usable_rows, dataset.payoffs[usable_rows, decision, None])[label, 0]
    rows = inputs.training_rows[dataset.labels[inputs.training_rows] == label]
    excesses = dataset.weights[rows] * (dataset.payoffs[rows, decision] - mean)
    sums: Array
    if isinstance(model, Tree):
        sums = count_terminal_weights(model.nodes, dataset.features, rows, np.zeros_like(rows), excesses, 1)[
            :, 0
        ]
    else:
        sums = np.bincount(model.predict(dataset.features, rows).leaf_indices, excesses, len(model.outputs))
    weights = np.maximum(model.total_weights + inputs.smoothing * dataset.n_classes, 1e-300)
    slopes: FloatArray = model.probabilities[:, label] * mean + sums / weights
    return slopes
