"""Convert DataFrames, arrays, labels and matrices from Python callers to the workbench's types."""

import inspect
import numbers
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import MISSING, Column, ColumnSchema, ColumnType, Role, Table
from workbench.table.dataset import recode_column
from workbench.table.formula.syntax import quote_name
from workbench.table.pandas_adapter import convert_series, format_category, make_nominal_column
from workbench.table.recipe.recipe import Recipe
from workbench.table.row_dependence import is_identifier_name
from workbench.table.source import ImportOptions, Source

# Up to this many rows, copying a column takes less time than asking pandas for it.
_MAX_COPIED_ROWS = 5000
# Above this magnitude, neighbouring integers have the same float64.
_MAX_EXACT_INTEGER = 2**53


def build_training_table(
    frame: pd.DataFrame,
    target: Column,
    weights: Array | None = None,
    groups: pd.Series | None = None,
    weight_role: Role = Role.WEIGHT,
) -> Table:
    """Build a table with the columns of `frame` as inputs. The other columns get names that `frame` does not
    use.
    """
    columns = _convert_input_columns(frame)
    names = {column.name for column in columns}
    role_columns = []
    for role, values in _split_by_role(weights, weight_role).items():
        role_columns.append(Column(ColumnSchema(role.value, ColumnType.NUMERIC), values, role))
    if groups is not None:
        role_columns.append(replace(make_nominal_column("group", groups), role=Role.GROUP))
    for column in (*role_columns, target):
        name = column.name
        while name in names:
            name += "_"
        names.add(name)
        columns.append(
            column if name == column.name else replace(column, schema=replace(column.schema, name=name))
        )
    return Table(tuple(columns))


def _split_by_role(weights: Array | None, role: Role) -> dict[Role, Array]:
    """Return the values of the count and weight columns that express `weights` with the meaning `role`.

    A count column holds whole numbers, so a count of 2.4 becomes three rows with the weight 0.8.
    """
    if weights is None:
        return {}
    is_valid = bool(np.all(np.isfinite(weights) & (weights >= 0)))
    if role is Role.WEIGHT or not is_valid or np.array_equal(counts := np.ceil(weights), weights):
        return {role: weights}
    return {Role.COUNT: counts, Role.WEIGHT: weights / np.maximum(counts, 1)}


def build_formula_recipe(derive: Any, table: Table) -> Recipe:
    """Return the recipe for an estimator's `derive` parameter. Formulas may read only inputs of `table`."""
    if isinstance(derive, Mapping):
        derive = [f"{quote_name(str(name))} = {formula}" for name, formula in derive.items()]
    definitions = [] if derive is None else [derive] if isinstance(derive, str) else derive
    if not isinstance(definitions, list | tuple) or not all(isinstance(text, str) for text in definitions):
        raise WorkbenchError(f'derive must be a list of "NAME = FORMULA" or a dict, not {derive!r}.')
    recipe = Recipe().with_formulas(definitions)
    other_names = {column.name for column in table.columns if column.role is not Role.INPUT}
    for step in recipe.steps:
        if used_names := other_names.intersection(step.input_names):
            raise WorkbenchError(
                f'A formula in derive reads "{min(used_names)}", which is not a column of X.'
            )
    return recipe


def list_definitions(recipe: Recipe, inputs: Sequence[ColumnSchema]) -> list[str]:
    """Return the formulas of `recipe` that `inputs` depend on, as a value of the `derive` parameter."""
    lineages = (
        lineage for schema in inputs for lineage in recipe.trace_lineage(schema.name).list_dependencies()
    )
    return list(
        dict.fromkeys(lineage.derivation.format_definition() for lineage in lineages if lineage.derivation)
    )


def build_target_column(name: str, labels: pd.Series) -> tuple[Column, Array]:
    """Return the target column, and the sorted classes as the caller's own values."""
    codes, unique_labels = labels.array.factorize()
    classes = np.asarray(unique_labels)
    if classes.dtype.kind == "f" and not np.all(np.isfinite(classes) & (classes == np.round(classes))):
        raise WorkbenchError("Unknown label type: continuous. Cut y into classes, for example with pd.cut.")
    try:
        order = classes.argsort()
    except TypeError:
        raise WorkbenchError("Unknown label type: y mixes text with other values.") from None
    lookup = np.array([*order.argsort().tolist(), MISSING], np.int32)
    schema = ColumnSchema(name, ColumnType.NOMINAL, tuple(map(format_category, classes[order])))
    return Column(schema, lookup.take(codes), Role.TARGET), classes[order]


def parse_class_labels(names: Sequence[str]) -> Array:
    """Convert class `names` as pandas would read them from a file: to integers, booleans or text."""
    if set(names) <= {"False", "True"}:
        return np.array([name == "True" for name in names])
    if all(
        name.removeprefix("-").isdecimal() and len(name) < 19 and str(int(name)) == name for name in names
    ):
        return np.array([int(name) for name in names])
    return np.array(names, object)


def to_cost_matrix(costs: Any, benefits: Any, classes: Sequence[str]) -> CostMatrix | None:
    """Convert `costs` or `benefits`. A DataFrame is matched by its labels; other arrays are in `classes`
    order.
    """
    if costs is not None and benefits is not None:
        raise WorkbenchError("Give either costs or benefits, not both.")
    matrix_like = benefits if costs is None else costs
    if matrix_like is None:
        return None
    values, decisions = np.asarray(matrix_like, object), []
    if not all(isinstance(cell, str | numbers.Real | Decimal) for cell in values.flat):
        raise WorkbenchError("The matrix must hold only numbers or formulas, with the classes as its labels.")
    if isinstance(matrix_like, pd.DataFrame):
        classes, decisions = ([format_category(label) for label in axis] for axis in matrix_like.axes)
        # A square matrix with only some matching labels, or with no column labels, is probably a mistake.
        is_unlabelled = isinstance(matrix_like.columns, pd.RangeIndex)
        is_mismatched = len(classes) == len(decisions) and set(classes) != set(decisions)
        if is_mismatched and (is_unlabelled or set(classes) & set(decisions)):
            raise WorkbenchError(
                "A square matrix needs the same classes in its index (actual) and its columns (predicted), "
                f"or other names for all its columns. It has {', '.join(classes)} and {', '.join(decisions)}."
            )
        if (class_count := _count_encoded_classes()) is not None:
            codes = dict(zip(classes, _encode_labels(matrix_like.index, class_count), strict=True))
            classes, decisions = list(codes.values()), [codes.get(name, name) for name in decisions]
    elif values.shape != (len(classes), len(classes)):
        raise WorkbenchError(
            f"The matrix needs a row and a column for each of: {', '.join(classes)}. "
            "To name other decisions, give a DataFrame."
        )
    return CostMatrix.from_array(classes, values, costs is None, decisions)


def _count_encoded_classes() -> int | None:
    """Return the class count if cross_val_predict is fitting and has replaced y by codes, otherwise None.

    For probabilities, it passes each class's index in sorted order and has no API that says so. Only the call
    stack tells those codes from a user's own 0 and 1, which must never be matched to labels by a guess.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "_fit_and_predict" and frame.f_globals["__name__"].startswith("sklearn."):
            arguments = frame.f_locals
            if arguments.get("method") == "predict_proba":
                return len(np.unique(arguments["y"]))
    return None


def _encode_labels(labels: pd.Index, class_count: int) -> list[str]:
    """Return the code that cross_val_predict gives each of the matrix's `labels`, as a class name."""
    values = np.asarray(labels)
    # Digits as text sort differently from numbers, and the type that y had is unknown here.
    parsed = parse_class_labels([format_category(label) for label in values])
    if len(values) != class_count or not np.array_equal(values.argsort(), parsed.argsort()):
        raise WorkbenchError(
            f"cross_val_predict hides the class labels, so the matrix labels {values.tolist()} cannot be "
            f"matched. Give the matrix as an array over the {class_count} classes of y, in sorted order."
        )
    return [str(code) for code in values.argsort().argsort()]


def to_matrix_frame(matrix: CostMatrix) -> pd.DataFrame:
    labels = parse_class_labels(matrix.classes)
    return pd.DataFrame(list(matrix.values), index=labels, columns=list(matrix.decisions) or labels)


def match_frame_labels(
    frame: pd.DataFrame, required_names: Sequence[str], source: Source, recipe: Recipe
) -> dict[str, str]:
    """Map source column names to labels of `frame`, by the rules that match a file's header."""
    if all(name in frame.columns for name in required_names):
        return {name: name for name in required_names}
    from workbench.formats.readers.column_mapping import match_column_names

    labels = [label for label in frame.columns if isinstance(label, str)]
    indices = match_column_names(labels, [column.name for column in source.table.columns], recipe)
    return {name: labels[index] for name, index in indices.items()}


def convert_source_column(series: pd.Series, source_schema: ColumnSchema, source: Source) -> Column:
    """Convert `series`, new values of the column `source_schema` of `source`, to that column's type."""
    if _is_numpy_numeric(series.dtype) and source_schema.column_type is ColumnType.NUMERIC:
        return Column(source_schema, series.to_numpy())
    name = source_schema.name
    column = (
        make_nominal_column(name, series) if source_schema.is_nominal else _convert_input_column(name, series)
    )
    is_from_file = replace(source.detected_options, percentages=None, reads_bounds=True) != ImportOptions()
    if column.schema.is_nominal and is_from_file:
        column = _parse_with_source_options(column, source_schema, source)
    elif source_schema.is_nominal:
        column = _match_category_spellings(column, source_schema)
    if column.schema.column_type is not source_schema.column_type and series.isna().all():
        column = Column(source_schema, np.full(len(series), np.nan))
    return column if source_schema.is_nominal else Column(source_schema, recode_column(column, source_schema))


def _match_category_spellings(column: Column, source_schema: ColumnSchema) -> Column:
    """Map categories to their training spelling: pandas may have read "007" or "true" as 7 or True."""
    if set(source_schema.categories).issuperset(column.schema.categories):
        return column
    from workbench.table.parsing.categories import make_category_matcher, recode_categories

    names = list(map(make_category_matcher(source_schema.categories), column.schema.categories))
    return recode_categories(
        replace(column.schema, categories=tuple(dict.fromkeys(names))), names, column.values
    )


def _parse_with_source_options(column: Column, source_schema: ColumnSchema, source: Source) -> Column:
    """Parse text with the import options of the training file, so that "?" is missing, for example."""
    import pyarrow as pa

    from workbench.table.parsing.columns import read_column
    from workbench.table.parsing.context import ParseContext

    texts = pa.chunked_array([pa.array([*column.schema.categories, ""], pa.string())])
    parsed = read_column(
        source_schema, texts, ParseContext(np.arange(len(texts)), source.detected_options, ".")
    ).column
    return Column(parsed.schema, parsed.values[column.values])


def _convert_input_columns(frame: pd.DataFrame) -> list[Column]:
    labels, columns = frame.columns.tolist(), {}
    names = list(map(str, labels))
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise WorkbenchError(f'Two columns are called "{duplicates[0]}".')
    if len(frame) <= _MAX_COPIED_ROWS:
        numeric_indices = [
            index for index, dtype in enumerate(frame.dtypes.tolist()) if _is_numpy_numeric(dtype)
        ]
        numeric = frame if len(numeric_indices) == len(names) else frame.take(numeric_indices, axis=1)
        numbers = np.array(numeric.to_numpy(np.float64).T, order="C")
        for index, values in zip(numeric_indices, numbers, strict=True):
            columns[index] = Column(ColumnSchema(names[index], ColumnType.NUMERIC), values)
    for index, name in enumerate(names):
        if is_identifier_name(name) and _has_inexact_integers(frame[labels[index]]):
            columns[index] = make_nominal_column(name, frame[labels[index]])
    return [
        columns.get(index) or _convert_input_column(name, frame[labels[index]])
        for index, name in enumerate(names)
    ]


def _has_inexact_integers(series: pd.Series) -> bool:
    return series.dtype.kind in "iu" and bool((series.astype(np.float64).abs() >= _MAX_EXACT_INTEGER).any())


def _is_numpy_numeric(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _convert_input_column(name: str, series: pd.Series) -> Column:
    if series.dtype.kind == "c":
        raise WorkbenchError(f'Complex data not supported, in the column "{name}".')
    try:
        return convert_series(name, series)
    except TypeError as error:
        raise TypeError(
            f'Each cell of the X argument must be a string, a number or a date, but "{name}" has: {error}.'
        ) from None
