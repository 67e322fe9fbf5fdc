"""The base class of the scikit-learn classifier and regressor."""

import base64
import html
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.estimator.input_conversion import parse_monotonic_signs, to_frame, to_series
from workbench.evaluation.drift import Drift, DriftMonitor
from workbench.evaluation.holdout_dataset import encode_test_table
from workbench.evaluation.leaf_outcomes import compute_leaf_outcomes
from workbench.evaluation.validation_plan import HeldOutTable
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.input_checks import compute_missing_rates, compute_training_profile
from workbench.experiment.pipeline import execute_run
from workbench.experiment.preparation import resolve_config, try_recipe
from workbench.experiment.run_config import RunConfig
from workbench.experiment.validation_choice import with_dependence_options
from workbench.formats import pandas_adapter
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.learning.options import get_all_options
from workbench.learning.presets import DEFAULT_PRESET
from workbench.learning.settings import Settings
from workbench.model.decision import Prediction
from workbench.model.formatting import format_model
from workbench.model.rules import Model, RuleList, get_used_columns
from workbench.model.split_importance import compute_impurity_decreases
from workbench.table.cell_counts import CellCounts, EmptyColumnError
from workbench.table.column import MISSING, Column, Role, Table, TaskType
from workbench.table.dataset import DatasetSchema, make_dataset, recode_column
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source

if TYPE_CHECKING:
    import networkx as nx

_WEIGHT_ROLES = {None: Role.COUNT, "sampling": Role.WEIGHT, "counts": Role.COUNT}
# Above this mean, a sample_weight whose kind is not stated may well come from a survey.
_MAX_UNSTATED_MEAN_COUNT = 10
# A notebook shows the heaviest branches of a larger tree.
_MAX_DRAWN_LEAVES = 40


class MissingValuesWarning(UserWarning):
    """Columns that the model splits on have missing cells, or categories that it does not know."""


class BaseTreeEstimator(BaseEstimator):  # type: ignore[misc]
    """Fitting, routing and saving for both estimators. A subclass converts its kind of target."""

    # The parameters after `preset`, all None by default. Set by `declare_parameters`.
    _parameter_names: ClassVar[tuple[str, ...]]
    _is_regression: ClassVar[bool]

    def __init__(self, preset: str = DEFAULT_PRESET, **options: Any) -> None:
        if unknown := options.keys() - set(self._parameter_names):
            raise TypeError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        for key, value in {**dict.fromkeys(self._parameter_names), "preset": preset, **options}.items():
            setattr(self, key, value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Rows with a missing `y` are dropped. Pruning holds out rows of one group together.
        """
        if self.sample_weight_kind not in list(_WEIGHT_ROLES):
            raise WorkbenchError(
                f'sample_weight_kind must be "sampling" or "counts", not {self.sample_weight_kind!r}.'
            )
        frame = to_frame(X, copy=True)
        if y is None:
            raise WorkbenchError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels = to_series(y)
        groups = None if groups is None else to_series(groups)
        if sample_weight is not None:
            sample_weight = column_or_1d(sample_weight, dtype=np.float64).copy()
            if self.sample_weight_kind is None and sample_weight.sum() > _MAX_UNSTATED_MEAN_COUNT * len(
                frame
            ):
                warnings.warn(
                    f"sample_weight is read as counts of {sample_weight.sum():,.0f} cases. Set "
                    'sample_weight_kind to "sampling" for survey weights, or to "counts" to confirm.',
                    stacklevel=2,
                )
        lengths = [
            len(argument) for argument in (frame, labels, sample_weight, groups) if argument is not None
        ]
        if len(set(lengths)) > 1:
            raise WorkbenchError(f"X, y and the rest have inconsistent numbers of samples: {lengths}.")
        target = self._encode_target(labels)
        table = pandas_adapter.build_training_table(
            frame, target, sample_weight, groups, _WEIGHT_ROLES[self.sample_weight_kind]
        )
        recipe = pandas_adapter.build_formula_recipe(self.derive, table)
        for name in (
            [self.ignore] if isinstance(self.ignore, str) else () if self.ignore is None else self.ignore
        ):
            recipe = recipe.with_role(str(name), Role.IGNORED)
        recipe = self._with_weight_roles(recipe, table)
        if self._is_regression:
            # Otherwise a few whole numbers would be read as classes, also when the experiment is reopened.
            recipe = recipe.with_target(table.columns[-1].name, TaskType.REGRESSION)
        if groups is not None and self.group is not None:
            raise WorkbenchError(f"Give the parameter group={self.group!r} or the argument groups, not both.")
        group, time = (None if name is None else str(name) for name in (self.group, self.time))
        role_config = with_dependence_options(RunConfig(recipe), table, group, time)
        # The group and time columns are columns of X, though not inputs of the model.
        column_names = [column.name for column in table.columns[: frame.shape[1]]]
        signs = parse_monotonic_signs(self.monotonic_cst, column_names)
        recipe, source = role_config.recipe.with_monotonic_signs(signs, table), Source(table, "Python data")
        dataset = make_dataset(recipe.apply(table) if recipe.steps else table)
        config = self._build_config(recipe, target, dataset.schema)
        config = replace(config, validation_plan=role_config.validation_plan)
        run = execute_run(resolve_config(source, config, dataset), 1, Progress(), with_evaluation=False)
        self._set_experiment(Experiment(source, config).with_run(run), column_names)
        self.notes_ = dataset.notes + run.fit_result.notes
        # While this shallow copy exists, pandas copies the data before the caller can modify it.
        self._training_frame = frame
        self._labelled = isinstance(X, pd.DataFrame)
        if not all(
            isinstance(name, str) for name in (frame.columns.tolist() if hasattr(X, "columns") else [0])
        ):
            del self.feature_names_in_
        return self

    @property
    def model_(self) -> Model:
        return self._get_run().model

    @property
    def feature_importances_(self) -> FloatArray:
        """Each column's fraction of the decrease in Gini impurity or squared error, in the order of `X`.

        A derived input's importance is divided equally among the columns that it is computed from.
        """
        model, recipe = self.model_, self._get_run().config.recipe
        decreases = dict.fromkeys(self._source_names, 0.0)
        for feature, decrease in zip(model.schema.inputs, compute_impurity_decreases(model), strict=True):
            for name in (source_names := recipe.list_source_names([feature.name]) if decrease else []):
                decreases[name] += decrease / len(source_names)
        total = sum(decreases.values()) or 1.0
        return np.array([decrease / total for decrease in decreases.values()])

    def apply(self, X: Any) -> IntArray:
        """Return each row's leaf or rule number, from 1, or 0 for a row that stops at a split."""
        return self.model_.leaf_numbers.take(self._predict_rows(X).leaf_indices)

    def compute_drift(self, X: Any) -> Drift:
        """Compare the split columns of `X`, and its fraction of rows in each leaf, with the training rows.

        The result has `psi` by column, `shifted_columns`, and `leaves.psi` and `leaves.is_large`.
        """
        profile = compute_training_profile(self._get_run(), self._experiment.source)
        if profile is None:
            raise WorkbenchError(
                "This model was saved without rows by version 0.1, so it has no training profile."
            )
        features, monitor = self._encode_features(X), DriftMonitor(self.model_, profile)
        monitor.add_rows(features, self.model_.predict(features).leaf_indices)
        if (drift := monitor.compute_drift()) is None:
            raise WorkbenchError("X has no rows.")
        return drift

    def compute_leaf_outcomes(self, X: Any, y: Any) -> pd.DataFrame:
        """Return, by leaf number, the expected and the actual rate or mean of `y`, with its 95 % interval."""
        run, features, labels = self._get_run(), self._encode_features(X), to_series(y)
        if len(labels) != len(features[0]):
            raise WorkbenchError(f"X has {len(features[0]):,} rows, but y has {len(labels):,}.")
        schema = run.model.schema
        table = Table((self._encode_target(labels.rename(schema.target)),))
        dataset = encode_test_table(HeldOutTable("y", "", table), replace(schema, inputs=()))
        dataset = replace(dataset, features=tuple(values[dataset.table_rows] for values in features))
        frame = pd.DataFrame(
            [
                (
                    outcome.leaf,
                    outcome.row_count,
                    outcome.class_name,
                    outcome.expected,
                    *astuple(outcome.actual),
                )
                for outcome in compute_leaf_outcomes(run.model, dataset, run.positive_class_index)
            ],
            columns=["leaf", "rows", "class", "expected", "actual", "low", "high"],
        )
        return frame.set_index("leaf").drop(columns=["class"] * schema.is_regression)

    def to_networkx(self) -> "nx.DiGraph":
        """Return the tree as a graph with the root 0. A rule list gives the tree that it was made from."""
        from workbench.formats.exports.graphs import build_tree_graph

        return build_tree_graph(self._get_run().display_tree)

    def get_n_leaves(self) -> int:
        """Return the number of leaves that hold training rows, or the number of rules."""
        return self.model_.n_leaves

    def to_text(self) -> str:
        run = self._get_run()
        return format_model(run.model, run.ranked_class)

    def save(self, path: str | PathLike[str], with_rows: bool = True) -> None:
        """Write an experiment file, which by default holds the training rows too."""
        check_is_fitted(self)
        save_experiment(self._experiment, Path(path), with_rows and self._experiment.has_rows)

    def export(
        self, path: str | PathLike[str], dialect: str = "sqlite", with_probabilities: bool = False
    ) -> None:
        """Write an image, rules, JSON, SQL, Python or PMML, according to the suffix of `path`."""
        from workbench.formats.exports import export_model

        check_is_fitted(self)
        export_model(self._experiment, Path(path), dialect, with_probabilities)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Load the model of an experiment's current run, with any edits. It takes the table's original
        columns.
        """
        experiment = load_experiment(Path(path)).isolate_run()
        if experiment.run is None:
            raise WorkbenchError(f'"{path}" has no model yet. Run it first.')
        config, schema = experiment.run.config, experiment.run.model.schema
        if schema.is_regression != cls._is_regression:
            outcome, class_name = (
                ("a number", "TreeRegressor") if schema.is_regression else ("classes", "TreeClassifier")
            )
            raise WorkbenchError(f'The model in "{path}" predicts {outcome}. Load it with {class_name}.load.')
        options: dict[str, Any] = {**config.settings.overrides, "column_costs": config.column_costs or None}
        table = try_recipe(experiment.source, config.recipe).table
        if table.get_columns_by_role(Role.WEIGHT) and not table.get_columns_by_role(Role.COUNT):
            options["sample_weight_kind"] = "sampling"
        options["derive"] = pandas_adapter.list_definitions(config.recipe, schema.inputs) or None
        signs = {column.name: column.monotonic_sign for column in schema.inputs if column.monotonic_sign}
        options["monotonic_cst"] = signs or None
        plan = config.validation_plan
        for name, is_detected in (("group", plan.detect_groups), ("time", plan.detect_time)):
            options[name] = None if is_detected else "none"
        loaded = cls(config.settings.preset, **options)
        loaded._restore_target(experiment.run)
        loaded._set_experiment(experiment)
        loaded.notes_ = experiment.run.fit_result.notes
        return loaded

    def _encode_target(self, values: pd.Series) -> Column:
        """Return the target column for `values`, the `y` of `fit`."""
        raise NotImplementedError

    def _restore_target(self, run: Run) -> None:
        """Set the parameters and attributes that describe the target of a loaded `run`."""

    def _with_weight_roles(self, recipe: Recipe, table: Table) -> Recipe:
        """Apply the parameters `counts` and `weights`. `table` has a column for any `sample_weight`."""
        for parameter, role in (("counts", Role.COUNT), ("weights", Role.WEIGHT)):
            if (name := getattr(self, parameter)) is None:
                continue
            if not isinstance(name, str | int):
                raise WorkbenchError(f"{parameter} must name a column of X. Pass an array as sample_weight.")
            if table.get_columns_by_role(role):
                raise WorkbenchError(f"Give the parameter {parameter}={name!r} or sample_weight, not both.")
            recipe = recipe.with_role(str(name), role)
        if self.counts is not None and self.counts == self.weights:
            raise WorkbenchError(f"Give {self.counts!r} as counts or as weights, not both.")
        return recipe

    def _build_config(self, recipe: Recipe, target: Column, schema: DatasetSchema) -> RunConfig:
        options = {key: getattr(self, key, None) for key in get_all_options()}
        settings = Settings(self.preset, {key: value for key, value in options.items() if value is not None})
        costs: Mapping[Any, float] = {} if self.column_costs is None else self.column_costs
        column_costs = {str(name): float(cost) for name, cost in costs.items()}
        if unknown := column_costs.keys() - {column_schema.name for column_schema in schema.inputs}:
            raise WorkbenchError(f'column_costs names "{min(unknown)}", which is not a column of X.')
        return RunConfig(recipe, settings, column_costs=column_costs)

    def _set_experiment(self, experiment: Experiment, column_names: list[str] | None = None) -> None:
        self._experiment, self._labelled = experiment, False
        assert experiment.run is not None
        schema, recipe = experiment.run.model.schema, experiment.run.config.recipe
        self._source_names = column_names or recipe.list_source_names(
            feature.name for feature in schema.inputs
        )
        self.feature_names_in_ = np.array(self._source_names, object)
        self.n_features_in_ = len(self._source_names)

    def _get_run(self) -> Run:
        check_is_fitted(self)
        assert self._experiment.run is not None
        return self._experiment.run

    def _predict_rows(self, X: Any) -> Prediction:
        features = self._encode_features(X)
        self._check_features(features, len(features[0]))
        return self.model_.predict(features)

    def _encode_features(self, X: Any) -> list[Array]:
        model, frame = self.model_, to_frame(X, copy=False)
        used_features = {index: model.schema.inputs[index] for index in get_used_columns(model)}
        table = self._read_columns(X, [feature.name for feature in used_features.values()])
        features: list[Array] = [np.broadcast_to(MISSING, len(frame))] * max(len(model.schema.inputs), 1)
        for index, feature in used_features.items():
            features[index] = recode_column(table.get_column(feature.name), feature)
        return features

    def _read_columns(self, X: Any, names: Sequence[str]) -> Table:
        """Return the table that the recipe makes of `X`, with at least the columns `names`."""
        recipe, source = self._get_run().config.recipe, self._experiment.source
        frame = to_frame(X, copy=False)
        source_schemas = {column.name: column.schema for column in source.table.columns}
        by_name = hasattr(self, "feature_names_in_") and any(isinstance(name, str) for name in frame.columns)
        if not by_name and self._labelled and isinstance(X, pd.DataFrame):
            # Labels that are numbers name columns too, if they are those of training.
            frame = frame.rename(columns=str)
            by_name = set(frame.columns) >= set(self._source_names)
        if not by_name and frame.shape[1] != self.n_features_in_:
            raise WorkbenchError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        required_names = recipe.list_source_names(names)
        labels = pandas_adapter.match_frame_labels(frame, required_names, source, recipe) if by_name else {}
        columns = []
        for name in required_names:
            if name not in (labels if by_name else self._source_names):
                raise WorkbenchError(f'The model needs the column "{name}", which X lacks.')
            series = frame[labels[name]] if by_name else frame.iloc[:, self._source_names.index(name)]
            if series.ndim > 1:
                raise WorkbenchError(f'Two columns are called "{name}".')
            columns.append(pandas_adapter.convert_source_column(series, source_schemas[name], source))
        return recipe.replay(Table(tuple(columns)))

    def _check_features(self, features: list[Array], row_count: int) -> None:
        """Raise for an empty split column in `features`, and warn of missing and unseen values."""
        model, cell_counts = self.model_, CellCounts()
        for column in get_used_columns(model):
            cell_counts.add_values(model.schema.inputs[column], features[column])
        if not self.allow_empty_columns:
            try:
                cell_counts.check_empty_columns(
                    row_count, lambda: compute_missing_rates(self._get_run(), self._experiment.source)
                )
            except EmptyColumnError as error:
                raise EmptyColumnError(f"{error} To predict anyway, set allow_empty_columns=True.") from None
        if notes := cell_counts.format_notes():
            warnings.warn(f"In split columns of X: {' '.join(notes)}", MissingValuesWarning, stacklevel=4)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        if not hasattr(self, "_experiment"):
            return dict(super()._repr_mimebundle_())
        if isinstance(self.model_, RuleList):
            return {"text/plain": self.to_text(), "text/html": f"<pre>{html.escape(self.to_text())}</pre>"}
        from workbench.figures.tree.export import render_tree_svg
        from workbench.figures.tree.options import ImageOptions

        image = base64.b64encode(
            render_tree_svg(self.model_, ImageOptions(most_leaves=_MAX_DRAWN_LEAVES)).encode()
        )
        data_url = f"data:image/svg+xml;base64,{image.decode()}"
        tag = f'<img src="{data_url}" alt="Decision tree" style="max-width:100%">'
        return {"text/plain": repr(self), "text/html": tag}

    def __getstate__(self) -> dict[str, Any]:
        """Return the state without the training rows, since pickled models are shared."""
        state = dict(super().__getstate__())
        state.pop("_training_frame", None)
        if "_experiment" in state:
            from workbench.formats.experiment_file.redaction import redact_rows

            state["_experiment"] = redact_rows(self._experiment)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
