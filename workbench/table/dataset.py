"""The read-only view of a table that learning and evaluation work on."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray, as_read_only
from workbench.base.errors import WorkbenchError
from workbench.table.column import MISSING, UNSEEN, Column, ColumnSchema, ColumnType, Role, Table, is_missing
from workbench.table.discretization import ContinuousTargetError
from workbench.table.duplicates import find_duplicate_groups, hash_rows, merge_groups
from workbench.table.number_domain import infer_number_domain
from workbench.table.weights import get_role_values, normalize_sampling_weights, repeat_rows

MAX_CLASSES = 1000
# The standard error of a squared error sums fourth powers of the target, which must not overflow.
MAX_TARGET_MAGNITUDE = 1e60
_MIN_ROWS_FOR_OUTLIER_NOTE = 30


@dataclass(frozen=True)
class DatasetSchema:
    """With `is_regression`, all rows are in one class, which has the name of the target."""

    inputs: tuple[ColumnSchema, ...]
    target: str
    classes: tuple[str, ...]
    is_regression: bool = False
    # Chosen colours by class name, as "#rrggbb". They affect only drawing.
    class_colours: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class RowDependence:
    """Where a data set's `groups` and `times` come from, and whether identical rows are grouped too.

    `masked_inputs` names the inputs whose values are replaced by a constant, so that no tree splits on them.
    """

    group_name: str | None = None
    time_schema: ColumnSchema | None = None
    is_group_detected: bool = False
    is_time_detected: bool = False
    groups_duplicates: bool = False
    masked_inputs: tuple[str, ...] = ()
    # A detected time column that the chosen validation method cannot follow.
    unused_time_name: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every row has a class and a positive weight. `table_rows` gives each row's index in the table.

    With `has_counts`, a table row occurs once for each of its cases. With `has_sampling_weights`, the weights
    are unequal and sum to Kish's effective sample size; otherwise a weight is a number of rows.
    """

    schema: DatasetSchema
    features: tuple[Array, ...]
    labels: IntArray
    weights: FloatArray
    table_rows: IntArray
    groups: Array | None = None
    notes: tuple[str, ...] = ()
    has_counts: bool = False
    has_sampling_weights: bool = False
    # The numeric target of each row. Empty for classification.
    targets: FloatArray = field(default_factory=lambda: np.empty(0))
    times: FloatArray | None = None
    dependence: RowDependence = field(default_factory=RowDependence)
    # If the cost matrix has formulas: each decision's cost or benefit by row, NaN if an amount is missing.
    payoffs: FloatArray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "targets", as_read_only(self.targets, np.float64))
        object.__setattr__(self, "labels", as_read_only(self.labels, np.int32))
        object.__setattr__(self, "weights", as_read_only(self.weights, np.float64))

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.schema.classes)

    def get_all_rows(self) -> IntArray:
        return np.arange(self.n_rows, dtype=np.int32)

    def get_usable_rows(self) -> IntArray:
        """Return the rows to learn from and to test on: all but those with a missing payoff."""
        if self.payoffs is None:
            return self.get_all_rows()
        return np.flatnonzero(~np.isnan(self.payoffs).any(axis=1)).astype(np.int32)

    @cached_property
    def strata(self) -> IntArray:
        """Each row's class or, for regression, the quartile of its target."""
        if not self.schema.is_regression:
            return self.labels
        return np.searchsorted(np.quantile(self.targets, (0.25, 0.5, 0.75)), self.targets).astype(np.int32)

    @cached_property
    def row_digests(self) -> Array:
        """A hash of each row's features."""
        return hash_rows(self.features, self.n_rows)

    @cached_property
    def duplicate_groups(self) -> IntArray | None:
        """The result of `find_duplicate_groups`. It is lazy, since most fits hold no rows out."""
        if not self.dependence.groups_duplicates:
            return None
        return find_duplicate_groups(self.features, self.row_digests, self.strata)

    @cached_property
    def fold_groups(self) -> Array | None:
        """A value for each row, shared by rows that must be in one fold. A missing value is no group."""
        if self.groups is None or self.duplicate_groups is None:
            return self.duplicate_groups if self.groups is None else self.groups
        return merge_groups(self.groups, self.duplicate_groups)


def mask_inputs(dataset: Dataset, names: Collection[str]) -> Dataset:
    """Return `dataset` with a constant in place of the values of the inputs called `names`."""
    features = tuple(
        as_read_only(np.zeros_like(values), values.dtype.type) if column_schema.name in names else values
        for column_schema, values in zip(dataset.schema.inputs, dataset.features, strict=True)
    )
    return replace(
        dataset, features=features, dependence=replace(dataset.dependence, masked_inputs=tuple(names))
    )


def make_dataset(table: Table) -> Dataset:
    """Build a dataset from the target, input, count, weight and group columns of `table`."""
    target = _get_target_column(table)
    inputs = table.get_columns_by_role(Role.INPUT)
    counts, weights = (get_role_values(table, role) for role in (Role.COUNT, Role.WEIGHT))
    is_used, notes = ~is_missing(target.values), []
    if n_unlabelled := table.n_rows - int(np.count_nonzero(is_used)):
        notes.append(f'Rows left out because "{target.name}" is missing: {n_unlabelled:,}.')
    if not is_used.any():
        raise WorkbenchError(f'There is nothing to learn from: no row has a value of "{target.name}".')
    for role, values in ((Role.COUNT, counts), (Role.WEIGHT, weights)):
        if values is not None and (zero_count := np.count_nonzero(is_used & (values == 0))):
            notes.append(f"Rows left out because their {role} is 0: {zero_count:,}.")
            is_used &= values > 0
            if not is_used.any():
                raise WorkbenchError(
                    f"There is nothing to learn from: every {role} is zero, so no row has weight."
                )
    rows = is_used.nonzero()[0].astype(np.int32)
    is_whole_table = counts is None and len(rows) == table.n_rows
    if counts is not None:
        rows = repeat_rows(rows, counts[rows], len(inputs))

    def select_rows(values: Array) -> Array:
        return values if is_whole_table else values.take(rows)

    weights = np.ones(len(rows)) if weights is None else normalize_sampling_weights(select_rows(weights))
    if is_regression := not target.schema.is_nominal:
        _check_numeric_target(target, rows)
        notes += _describe_dominant_outlier(target, rows)
    classes, labels = _encode_classes(target, select_rows(target.values))
    group, time = (next(iter(table.get_columns_by_role(role)), None) for role in (Role.GROUP, Role.TIME))
    return Dataset(
        DatasetSchema(tuple(map(_build_input_schema, inputs)), target.name, classes, is_regression),
        tuple(select_rows(column.values) for column in inputs),
        labels=labels,
        targets=select_rows(target.values) if is_regression else np.empty(0),
        weights=weights,
        table_rows=rows,
        groups=select_rows(group.values) if group else None,
        times=select_rows(_get_times(time)) if time else None,
        dependence=RowDependence(group.name if group else None, time.schema if time else None),
        notes=tuple(notes),
        has_counts=counts is not None,
        has_sampling_weights=bool(np.ptp(weights) > 0),
    )


def recode_column(column: Column, column_schema: ColumnSchema) -> Array:
    """Return the values of `column`, from another table, in the category codes of the training
    `column_schema`.
    """
    if column.schema.column_type is not column_schema.column_type:
        raise WorkbenchError(
            f'The column "{column_schema.name}" was {column_schema.column_type} in training, '
            f"but is {column.schema.column_type} here."
        )
    if not column_schema.is_nominal or column.schema.categories == column_schema.categories:
        return column.values
    codes = {value: code for code, value in enumerate(column_schema.categories)}
    # MISSING is -1, and so picks the last entry.
    lookup = np.array([*(codes.get(value, UNSEEN) for value in column.schema.categories), MISSING], np.int32)
    return lookup[column.values]


def _build_input_schema(column: Column) -> ColumnSchema:
    if column.schema.column_type is not ColumnType.NUMERIC:
        return column.schema
    return replace(column.schema, domain=infer_number_domain(column.values))


def _get_times(column: Column) -> FloatArray:
    if not column.schema.is_nominal:
        return column.values
    if not column.schema.ordered:
        raise WorkbenchError(
            f'The time column "{column.name}" must hold dates, numbers or ordered categories.'
        )
    return np.where(column.values < 0, np.nan, column.values)


def _get_target_column(table: Table) -> Column:
    targets = table.get_columns_by_role(Role.TARGET)
    if len(targets) != 1:
        raise WorkbenchError("Choose one column to predict.")
    if targets[0].schema.column_type is ColumnType.DATE:
        raise ContinuousTargetError(targets[0].name)
    return targets[0]


def _encode_classes(target: Column, codes: Array) -> tuple[tuple[str, ...], IntArray]:
    """Return the classes that occur in `codes`, which are values of `target`, and each value's label."""
    if not target.schema.is_nominal:
        return (target.name,), np.zeros(len(codes), np.int32)
    present = np.bincount(codes, minlength=len(target.schema.categories)) > 0
    classes = tuple(compress(target.schema.categories, present.tolist()))
    if len(classes) > MAX_CLASSES:
        raise WorkbenchError(
            f'"{target.name}" has {len(classes):,} different values, and the limit is {MAX_CLASSES:,} '
            "classes. Predict another column, or merge its values."
        )
    return classes, (present.cumsum(dtype=np.int32) - 1).take(codes)


def _check_numeric_target(target: Column, rows: IntArray) -> None:
    invalid_rows = rows[np.abs(target.values[rows]) > MAX_TARGET_MAGNITUDE]
    if len(invalid_rows):
        raise WorkbenchError(
            f'The target "{target.name}" is {target.values[invalid_rows[0]]:g} '
            f"in row {invalid_rows[0] + 1:,}. Regression needs finite values within "
            f"±{MAX_TARGET_MAGNITUDE:g}: correct that value, filter its row out, or treat it as missing."
        )


def _describe_dominant_outlier(target: Column, rows: IntArray) -> list[str]:
    """Return a note if one of `rows` has most of the squared error, and so decides most of the tree."""
    squares = np.square(target.values[rows] - target.values[rows].mean())
    if len(rows) < _MIN_ROWS_FOR_OUTLIER_NOTE or squares.max() <= squares.sum() / 2:
        return []
    row = rows[squares.argmax()]
    return [
        f'"{target.name}" is {target.values[row]:.10g} in row {row + 1:,}, which is so far from the other '
        "values that it dominates the means and the error. If it is a mistake, treat it as missing."
    ]
