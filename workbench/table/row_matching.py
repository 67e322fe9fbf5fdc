"""Recognition of a model's training rows in a later table, from digests alone."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, BoolArray, IntArray
from workbench.table.column import Column, Table, is_missing
from workbench.table.duplicates import find_distinctive_rows, hash_rows


@dataclass(frozen=True, eq=False)
class RowDigests:
    """Digests of training rows, independent of category codes.

    `record_digests` has one for each row, over the columns `record_names`. `distinctive_digests` has those,
    over `record_names` or `input_names`, that another row is unlikely to match by chance. `group_digests` has
    the distinct values of the column `group_name`.
    """

    record_names: tuple[str, ...]
    input_names: tuple[str, ...]
    record_digests: Array
    distinctive_digests: Array
    group_name: str | None
    group_digests: Array


def compute_row_digests(
    table: Table,
    rows: IntArray,
    record_names: Sequence[str],
    input_names: Sequence[str],
    group_name: str | None,
) -> RowDigests:
    """Return the digests of `rows` of `table`. `input_names` and `group_name` are among `record_names`."""
    values = {name: _get_hashable_values(table.get_column(name))[rows] for name in record_names}
    digests, distinctive_digests = [], []
    for names in (record_names, input_names):
        features = [values[name] for name in names]
        digests.append(hash_rows(features, len(rows)).view(np.int64))
        distinctive_digests.append(digests[-1][find_distinctive_rows(features, digests[-1])])
    group_values = values[group_name] if group_name else np.empty(0)
    return RowDigests(
        tuple(record_names),
        tuple(input_names),
        digests[0],
        np.concatenate(distinctive_digests),
        group_name,
        np.unique(group_values[~np.isnan(group_values)]),
    )


def find_training_rows(digests: RowDigests, table: Table) -> BoolArray | None:
    """Return whether each row of `table` is a training row, or None if `table` lacks a hashed column."""
    import pandas as pd

    columns = {column.name: column for column in table.columns}
    if not columns.keys() >= {*digests.record_names, *digests.input_names}:
        return None
    values = {
        name: _get_hashable_values(columns[name]) for name in {*digests.record_names, *digests.input_names}
    }
    records, inputs = (
        pd.Series(hash_rows([values[name] for name in names], table.n_rows).view(np.int64))
        for names in (digests.record_names, digests.input_names)
    )
    is_training: BoolArray = (
        records.isin(digests.distinctive_digests) | inputs.isin(digests.distinctive_digests)
    ).to_numpy()
    # Rows with few possible values match by chance. They count only if `table` contains all training rows.
    training_counts = pd.Series(digests.record_digests).value_counts(sort=False)
    is_matched = records.groupby(records).cumcount() < records.map(training_counts)
    return (
        is_training | is_matched.to_numpy()
        if is_matched.sum() == len(digests.record_digests)
        else is_training
    )


def find_training_groups(digests: RowDigests, table: Table) -> BoolArray:
    """Return whether each row of `table` belongs to a group that had a training row."""
    if digests.group_name not in {column.name for column in table.columns}:
        return np.zeros(table.n_rows, bool)
    assert digests.group_name
    return np.isin(_get_hashable_values(table.get_column(digests.group_name)), digests.group_digests)


def _get_hashable_values(column: Column) -> Array:
    """Return the values of `column` as floats, with a checksum of its text for a category."""
    if not column.schema.is_nominal:
        return column.values
    checksums = [zlib.crc32(category.encode(errors="replace")) for category in column.schema.categories]
    return np.where(is_missing(column.values), np.nan, np.array([*checksums, 0], float).take(column.values))
