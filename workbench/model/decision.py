"""The interface that trees and rule lists share, and the result of a prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from workbench.base.arrays import Array, BoolArray, FeatureArrays, FloatArray, IntArray, as_read_only
from workbench.objective.classification import ClassificationObjective, get_loss_matrix
from workbench.objective.objective import Objective
from workbench.table.dataset import DatasetSchema


@dataclass(frozen=True, eq=False)
class Prediction:
    """Decisions and probabilities for a set of rows.

    `leaf_indices` holds the node or rule that decided each row; for a row routed fractionally, the one with
    the largest fraction.
    """

    decisions: IntArray
    leaf_indices: IntArray
    leaf_outputs: FloatArray
    objective: Objective
    fractional_rows: tuple[BoolArray, FloatArray] | None = None  # Their mask and their outputs.

    @cached_property
    def outputs(self) -> FloatArray:
        """The objective's outputs by row. Lazy, because with many classes it is slower than deciding."""
        outputs = self.leaf_outputs.take(self.leaf_indices, axis=0)
        if self.fractional_rows:
            outputs[self.fractional_rows[0]] = self.fractional_rows[1]
        return outputs

    @property
    def probabilities(self) -> FloatArray:
        """Shape (rows, classes). For regression, all outputs."""
        is_classification = isinstance(self.objective, ClassificationObjective)
        return self.outputs[:, : self.objective.class_count] if is_classification else self.outputs


class Classifier(Protocol):
    @property
    def schema(self) -> DatasetSchema: ...

    @property
    def n_leaves(self) -> int: ...

    def predict(self, features: FeatureArrays, rows: IntArray | None = None) -> Prediction: ...


class StatisticsModel:
    """A model whose nodes or rules each have one row of `statistics` and one row of `outputs`.

    `objective` defines the columns of both. `counts`, `probabilities` and `loss` are classification's view.
    `sample_sizes` has two columns, `row_counts` and `effective_row_counts`, or is None without sampling
    weights.
    """

    schema: DatasetSchema
    statistics: FloatArray
    outputs: FloatArray
    objective: Objective
    sample_sizes: FloatArray | None

    def __post_init__(self) -> None:
        for name in ("statistics", "outputs"):
            object.__setattr__(self, name, as_read_only(getattr(self, name), np.float64))

    @cached_property
    def decisions(self) -> Array:
        """The prediction of each node or rule."""
        predictions = self.objective.predict(self.outputs)
        return as_read_only(predictions, predictions.dtype.type)

    @property
    def decision_names(self) -> tuple[str, ...]:
        """The names that a classifier's `decisions` index: its matrix's columns, or else its classes."""
        named = self.objective.decisions if isinstance(self.objective, ClassificationObjective) else ()
        return named or self.schema.classes

    @property
    def decides_classes(self) -> bool:
        """Whether a decision is also a class index, so that accuracy is defined."""
        return isinstance(self.objective, ClassificationObjective) and not self.objective.decisions

    @cached_property
    def total_weights(self) -> FloatArray:
        """The training weight of each node or rule."""
        return as_read_only(self.counts.sum(axis=1), np.float64)

    @property
    def is_weighted(self) -> bool:
        """Whether the training rows had sampling weights, so that `total_weights` are not numbers of rows."""
        return self.sample_sizes is not None

    @property
    def row_counts(self) -> FloatArray:
        """The number of training rows of each node or rule."""
        return self.total_weights if self.sample_sizes is None else self.sample_sizes[:, 0]

    @property
    def effective_row_counts(self) -> FloatArray:
        """Kish's effective sample size of each node or rule, for intervals."""
        return self.total_weights if self.sample_sizes is None else self.sample_sizes[:, 1]

    @property
    def counts(self) -> FloatArray:
        """The training weight by node or rule and class, never weighted by cost."""
        return self.statistics[:, : self.objective.class_count]

    @property
    def probabilities(self) -> FloatArray:
        return self.outputs[:, : self.objective.class_count]

    @property
    def loss(self) -> FloatArray:
        return get_loss_matrix(self.objective)

    @property
    def output_losses(self) -> FloatArray:
        """The matrix that maps a row of a classifier's `outputs` to the expected loss of each decision."""
        assert isinstance(self.objective, ClassificationObjective)
        return self.objective.output_losses
