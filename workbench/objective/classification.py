"""Classification: class weights as statistics, probabilities as outputs, and decisions by a loss matrix."""

from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray, as_read_only
from workbench.objective.cost_matrix import is_zero_one_loss
from workbench.objective.objective import Accumulator, Objective
from workbench.table.dataset import Dataset

# Expected losses within this of the minimum tie, and the first decision wins. Exports use the same rule.
TIE_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class ClassificationObjective(Objective):
    """`loss` is by class and decision, normalized so that each row's minimum is 0 and the maximum is 1.

    `decisions` is as in `CostMatrix`.
    """

    loss: FloatArray
    decisions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss", as_read_only(self.loss, np.float64))

    @property
    def class_count(self) -> int:
        return len(self.loss)

    @property
    def decision_count(self) -> int:
        return int(self.loss.shape[1])

    @property
    def output_losses(self) -> FloatArray:
        """The matrix that maps a row of outputs to the expected loss of each decision."""
        return self.loss

    @property
    def loss_name(self) -> str:
        counts_errors = is_zero_one_loss(self.loss) and not self.decisions
        return "Error rate" if counts_errors else "Cost per row (worst mistake = 1)"

    def sum_statistics(
        self, dataset: Dataset, rows: IntArray, weights: FloatArray, accumulate: Accumulator, power: int = 1
    ) -> FloatArray:
        # A test table can have more classes than the model.
        return accumulate(dataset.labels[rows], weights, dataset.n_classes)

    def estimate_outputs(self, statistics: FloatArray, smoothing: float = 0.0) -> FloatArray:
        return compute_class_probabilities(statistics, smoothing)

    def predict(self, outputs: FloatArray) -> IntArray:
        return choose_decisions(outputs, self.output_losses)

    def compute_losses(self, statistics: FloatArray, predictions: Array, power: int = 1) -> FloatArray:
        loss = self.loss if power == 1 else self.loss**power
        losses: FloatArray = np.einsum("na,na->n", statistics, loss.T[predictions])
        return losses


def get_loss_matrix(objective: Objective) -> FloatArray:
    """Return the loss matrix of `objective`, for code that applies to classification only."""
    if not isinstance(objective, ClassificationObjective):
        raise TypeError(f"Expected a classification objective, got {type(objective).__name__}.")
    return objective.loss


def compute_expected_losses(weights: FloatArray, loss: FloatArray) -> FloatArray:
    """Return the `loss` by decision and row, from `weights` by class and row."""
    if len(loss) > 2 and is_zero_one_loss(loss):
        # Linear in the number of classes.
        losses: FloatArray = np.subtract(weights.sum(axis=0), weights, order="C")
    else:
        # A matrix product would wake the BLAS threads, which then spin beside the worker threads.
        losses = np.einsum("ar,ad->dr", weights, loss, order="C")
    return losses


def choose_decisions(probabilities: FloatArray, loss: FloatArray) -> IntArray:
    """Return the index of the decision of least expected `loss` for each row of `probabilities`."""
    expected = compute_expected_losses(probabilities.T, loss)
    decisions: IntArray = np.argmax(expected <= expected.min(axis=0) + TIE_TOLERANCE, axis=0).astype(np.int32)
    return decisions


def compute_class_probabilities(counts: FloatArray, smoothing: float = 0.0) -> FloatArray:
    """Normalize each row of `counts` after adding `smoothing` to it. An empty row becomes uniform."""
    probabilities = counts + float(smoothing)
    totals = np.einsum("nc->n", probabilities)
    if not totals.all():
        probabilities[totals == 0], totals[totals == 0] = 1, counts.shape[1]
    probabilities /= totals[:, None]
    return probabilities
