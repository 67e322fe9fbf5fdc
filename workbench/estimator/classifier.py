"""The scikit-learn classifier interface."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from workbench.base.arrays import Array, FloatArray
from workbench.base.errors import WorkbenchError
from workbench.estimator.base import BaseTreeEstimator
from workbench.estimator.parameters import declare_parameters
from workbench.evaluation.classification_metrics import ClassificationScorer
from workbench.evaluation.results import Metric
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.run_config import RunConfig
from workbench.formats import pandas_adapter
from workbench.learning.presets import DEFAULT_PRESET
from workbench.objective.row_costs import attach_payoffs
from workbench.table.column import Column, Table
from workbench.table.dataset import DatasetSchema, make_dataset
from workbench.table.recipe.recipe import Recipe


class TreeClassifier(ClassifierMixin, BaseTreeEstimator):  # type: ignore[misc]
    """A decision tree or rule list that takes text, category, date and missing cells as they are.

    costs, benefits: a DataFrame with the actual class as index and the decisions as columns. A cell is a
    number, or a formula over the columns of X.
    """

    _is_regression = False

    def __init__(self, preset: str = DEFAULT_PRESET, **options: Any) -> None:
        # Each estimator needs a function of its own, to carry its signature.
        super().__init__(preset, **options)

    def predict(self, X: Any) -> Array:
        """Return each row's decision. With costs or benefits, it need not be the most probable class."""
        decisions = self._predict_rows(X).decisions
        labels = self.classes_[self._class_indices]
        if not self.model_.decides_classes:
            label_by_name = dict(zip(self.model_.schema.classes, labels.tolist(), strict=True))
            labels = np.array([label_by_name.get(name, name) for name in self.model_.decision_names], object)
        predicted: Array = labels[decisions]
        return predicted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy or, if the matrix has named decisions or formulas, the mean benefit per row.

        A cost is negated, so that higher is better. Rows with a missing amount are left out.
        """
        config = self._get_run().config
        if not (matrix := config.cost_matrix) or not (matrix.decisions or matrix.has_formulas):
            return float(super().score(X, y, sample_weight))
        decisions = self._predict_rows(X).decisions
        target, _ = pandas_adapter.build_target_column(self.model_.schema.target, pd.Series(np.ravel(y)))
        if len(target.values) != len(decisions):
            raise WorkbenchError(f"X has {len(decisions):,} rows, but y has {len(target.values):,}.")
        dataset = make_dataset(Table((target,)))
        # The columns keep the model's order, also when `y` lacks a class.
        classes = tuple(dict.fromkeys((*self.model_.schema.classes, *dataset.schema.classes)))
        labels = np.array([classes.index(name) for name in dataset.schema.classes])[dataset.labels]
        dataset = replace(dataset, schema=replace(dataset.schema, classes=classes), labels=labels)
        if sample_weight is not None:
            dataset = replace(dataset, weights=np.asarray(sample_weight, float)[dataset.table_rows])
        if matrix.has_formulas:
            dataset = attach_payoffs(dataset, self._read_columns(X, matrix.formula_columns), matrix)
        rows, metric = dataset.get_usable_rows(), Metric.from_matrix(matrix)
        metrics = ClassificationScorer(dataset, matrix).score_decisions(
            rows, decisions[dataset.table_rows[rows]]
        )
        return metric.sign * metrics.score.get_metric(metric)

    def predict_proba(self, X: Any) -> FloatArray:
        model_probabilities = self._predict_rows(X).probabilities
        if np.array_equal(self._class_indices, np.arange(len(self.classes_))):
            return model_probabilities
        probabilities = np.zeros((len(model_probabilities), len(self.classes_)))
        probabilities[:, self._class_indices] = model_probabilities
        return probabilities

    def _encode_target(self, values: pd.Series) -> Column:
        target, classes = pandas_adapter.build_target_column(str(values.name or "class"), values)
        # `classes_` is set with the experiment, so that a failed fit leaves the estimator as it was.
        self._pending_classes = dict(zip(target.schema.categories, range(len(classes)), strict=True)), classes
        return target

    def _restore_target(self, run: Run) -> None:
        if matrix := run.config.cost_matrix:
            setattr(self, "benefits" if matrix.benefits else "costs", pandas_adapter.to_matrix_frame(matrix))
        names = run.model.schema.classes
        classes = pandas_adapter.parse_class_labels(names)
        order = np.argsort(classes)
        self._pending_classes = {names[old]: new for new, old in enumerate(order)}, classes[order]

    def _build_config(self, recipe: Recipe, target: Column, schema: DatasetSchema) -> RunConfig:
        matrix = pandas_adapter.to_cost_matrix(self.costs, self.benefits, target.schema.categories)
        return replace(super()._build_config(recipe, target, schema), cost_matrix=matrix)

    def _set_experiment(self, experiment: Experiment, column_names: list[str] | None = None) -> None:
        super()._set_experiment(experiment, column_names)
        index_by_name, self.classes_ = self._pending_classes
        self._class_indices = np.array([index_by_name[name] for name in self.model_.schema.classes])


declare_parameters(TreeClassifier, "costs", "benefits")
