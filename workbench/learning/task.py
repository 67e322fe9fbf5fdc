"""The inputs and results of learning."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray
from workbench.base.progress import Progress
from workbench.learning.goal import AUTOMATIC, DECIDE
from workbench.learning.settings import Settings
from workbench.model.rules import Model
from workbench.model.tree import Tree
from workbench.objective.classification import get_loss_matrix
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.objective import Accumulator, Objective
from workbench.objective.row_costs import RowCostObjective
from workbench.table.column import ColumnSchema
from workbench.table.dataset import Dataset


@dataclass(frozen=True, eq=False)
class FixedSplits:
    """The top of a tree, and a mask by node of the leaves below which a learner continues."""

    tree: Tree
    open_leaves: BoolArray


@dataclass(frozen=True, eq=False)
class Task:
    """Training rows of a data set, each at most once, with their weights.

    Nothing may be learned from the data set's other rows: they can be a test fold.
    """

    dataset: Dataset
    rows: IntArray
    weights: FloatArray
    settings: Settings
    objective: Objective
    column_costs: FloatArray  # Acquisition cost of each feature.
    progress: Progress = field(default_factory=Progress)
    # The imputed value by column: a number or a category code.
    imputed_values: dict[int, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # Chosen once from the whole dataset by `resolve_config`, so that every fold uses the same.
    default_goal: str = DECIDE
    positive_class: int = 0
    fixed_splits: FixedSplits | None = None
    # For a subtree below fixed splits, the task of the whole tree. Guards that depend on sample size use it.
    root_task: "Task | None" = None
    # The origin of `objective`. A test table needs its formulas.
    cost_matrix: CostMatrix | None = None
    # If the labels replace the original classes: the rate of the positive class among each label's rows.
    label_positive_rates: FloatArray | None = None

    @property
    def goal(self) -> str:
        """DECIDE or RANK. A learner without the `goal` option decides."""
        goal = str(self.settings.to_dict().get("goal", DECIDE))
        return self.default_goal if goal == AUTOMATIC else goal

    @property
    def loss(self) -> FloatArray:
        return get_loss_matrix(self.objective)

    @property
    def class_scores(self) -> FloatArray:
        """By class, the score whose mean must follow a monotonic constraint in growth. 0 for regression."""
        if self.label_positive_rates is not None:
            return self.label_positive_rates
        is_positive = np.arange(self.dataset.n_classes) == self.positive_class
        scores: FloatArray = is_positive * float(not self.is_regression)
        return scores

    @cached_property
    def labels(self) -> IntArray:
        return self.dataset.labels.take(self.rows)

    @property
    def is_regression(self) -> bool:
        return self.dataset.schema.is_regression

    @property
    def has_row_costs(self) -> bool:
        return isinstance(self.objective, RowCostObjective)

    @cached_property
    def targets(self) -> FloatArray:
        """The numeric target of each row. Empty for classification."""
        return self.dataset.targets.take(self.rows) if self.is_regression else self.dataset.targets

    @cached_property
    def statistics(self) -> FloatArray:
        """The objective's statistics of all the rows."""
        return self.objective.sum_statistics(
            self.dataset, self.rows, self.weights, cast(Accumulator, np.bincount)
        )

    @property
    def is_pure(self) -> bool:
        """Whether all rows have the same class, numeric target or, under row costs, best decision."""
        if isinstance(self.objective, RowCostObjective):
            return not self.objective.compute_row_losses(self.dataset, self.rows).any(axis=0).all()
        if self.is_regression:
            return bool((self.targets == self.targets[:1]).all())
        return bool(np.count_nonzero(self.class_counts) < 2)

    @cached_property
    def class_counts(self) -> FloatArray:
        return np.bincount(self.labels, self.weights, self.dataset.n_classes).astype(np.float64)

    @cached_property
    def class_weights(self) -> FloatArray:
        """Each class's row sum of `loss`, scaled to preserve the total sample weight."""
        if self.is_regression:
            return np.ones(1)
        class_costs: FloatArray = self.loss.sum(axis=1)
        if len(set(class_costs.tolist())) == 1:
            return np.ones(len(class_costs))
        # A zero-cost class keeps a tiny weight, so that no branch has zero weight.
        weights: FloatArray = np.maximum(class_costs, class_costs.max() * 1e-9)
        weights *= float(self.class_counts.sum() / (weights * self.class_counts).sum())
        return weights

    def make_single_feature_dataset(self, column_schema: ColumnSchema, values: Array) -> Dataset:
        """Return a data set of only the task's rows, with one feature that has these `values`."""
        return replace(
            self.dataset,
            schema=replace(self.dataset.schema, inputs=(column_schema,)),
            features=(values,),
            labels=self.labels,
            targets=self.targets,
            weights=self.weights,
            table_rows=self.dataset.table_rows[self.rows],
            groups=None,
            payoffs=None if self.dataset.payoffs is None else self.dataset.payoffs[self.rows],
        )

    def select_rows(self, selection: Array) -> "Task":
        """Return the task restricted to `selection`, a boolean mask or indices into `rows`."""
        return replace(self, rows=self.rows[selection], weights=self.weights[selection])


@dataclass(frozen=True, eq=False)
class PruningSteps:
    """The candidate trees of a pruning method: their leaf counts and named series of scores."""

    leaf_counts: IntArray
    metric_name: str
    series: dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class FitResult:
    """A fitted model, its tree before pruning, and the training `rows` from which its counts come."""

    model: Model
    unpruned_tree: Tree
    rows: IntArray
    notes: tuple[str, ...] = ()
    pruning_steps: PruningSteps | None = None

    @property
    def display_tree(self) -> Tree:
        """The tree to draw: the model or, for a rule list, the tree that the rules were extracted from."""
        return self.model if isinstance(self.model, Tree) else self.unpruned_tree
