"""The interface between a kind of target and the code that grows, prunes and applies trees."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.table.dataset import Dataset

# Takes a column index and an amount for each row, and the column count. Returns sums by node and column.
Accumulator = Callable[[IntArray, FloatArray, int], FloatArray]


class Objective(ABC):
    """Defines the additive statistics of a node, and derives its outputs, prediction and loss from them.

    Statistics are sums over rows, so a parent's equal the sum of its children's. The first `class_count`
    are the weights of the classes, which add up to the node's weight. Outputs are what a node estimates for
    a new row; a row that takes several branches gets their weighted mean.
    """

    @property
    @abstractmethod
    def class_count(self) -> int: ...

    @property
    @abstractmethod
    def loss_name(self) -> str:
        """The axis label for the mean loss per row."""

    @property
    def loss_scale(self) -> float:
        """The magnitude of one row's loss, to which tolerances for rounding error are relative."""
        return 1.0

    @abstractmethod
    def sum_statistics(
        self, dataset: Dataset, rows: IntArray, weights: FloatArray, accumulate: Accumulator, power: int = 1
    ) -> FloatArray:
        """Return the statistics of `rows` by node. `accumulate` assigns the rows to the nodes.

        With `power` 2, they include what `compute_losses` needs for that power.
        """

    @abstractmethod
    def estimate_outputs(self, statistics: FloatArray, smoothing: float = 0.0) -> FloatArray:
        """Return one row of outputs for each row of `statistics`."""

    @abstractmethod
    def predict(self, outputs: FloatArray) -> Array:
        """Return the prediction of least expected loss for each row of `outputs`."""

    @abstractmethod
    def compute_losses(self, statistics: FloatArray, predictions: Array, power: int = 1) -> FloatArray:
        """Return the total loss of each of `predictions` on the rows that its `statistics` sum.

        Each row's loss is first raised to `power`, 1 or 2; the second gives standard errors.
        """

    def compute_loss_differences(
        self, statistics: FloatArray, first: Array, second: Array, power: int = 1
    ) -> FloatArray:
        """Return the losses of the predictions `first` minus those of `second`."""
        return self.compute_losses(statistics, first, power) - self.compute_losses(statistics, second, power)
