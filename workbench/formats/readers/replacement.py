"""Read a table that replaces the table of an experiment."""

from dataclasses import replace

import numpy as np

from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.formats.readers.column_mapping import ColumnMapping
from workbench.formats.readers.registry import translate_read_errors
from workbench.table.column import Column, Table
from workbench.table.dataset import recode_column
from workbench.table.parsing.messages import format_list
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterRows
from workbench.table.source import ImportOptions, Source


def read_replacement_table(
    location: Location, source: Source, recipe: Recipe, options: ImportOptions, progress: Progress
) -> Source:
    """Read `location` with the column names, order, types and roles of `source`.

    Other columns follow, ignored. Default `options` for the location of `source` mean the options of
    `source`.
    """
    if options == ImportOptions() and source.has_location(location):
        options = source.options
    with translate_read_errors(location):
        mapping = ColumnMapping(location, source, recipe, options, progress)
        new_source = mapping.read_source(with_unmapped_columns=True)
        mapping.check_parsable(list(mapping.column_indices))
    old_columns = {column.name: column for column in source.table.columns}
    new_columns = {column.name: column for column in new_source.table.columns}
    reserved_names = {
        *old_columns,
        *(step.output_name for step in recipe.steps if not isinstance(step, FilterRows)),
    }
    added_names = [name for name in new_columns if name not in reserved_names]
    absent_names = [name for name in old_columns if name not in new_columns]
    notes = [
        *new_source.table.notes,
        *[f"Columns that only the old table had: {format_list(absent_names)}."] * bool(absent_names),
        *[f"New columns, which are ignored: {format_list(added_names)}."] * bool(added_names),
    ]
    columns = (
        *(
            _normalize_categories(new_columns[name], old)
            for name, old in old_columns.items()
            if name in new_columns
        ),
        *(new_columns[name] for name in added_names),
    )
    return replace(
        new_source,
        table=Table(columns, tuple(notes)),
        options=replace(
            options,
            missing=tuple(dict.fromkeys((*source.options.missing, *options.missing))),
            text_columns=tuple(name for name in source.options.text_columns if name in new_columns),
            number_columns=tuple(name for name in source.options.number_columns if name in new_columns),
        ),
        raw_names=source.raw_names,
        text_number_columns=tuple(
            dict.fromkeys((*source.text_number_columns, *new_source.text_number_columns))
        ),
        has_declared_target=source.has_declared_target,
        column_labels=source.column_labels,
        value_labels=source.value_labels,
    )


def _normalize_categories(column: Column, old_column: Column) -> Column:
    """Return `column` with the categories that reading it alone gives: those that occur, sorted.

    An ordered scale keeps all its values, and a declared order is kept.
    """
    schema, old_categories = column.schema, old_column.schema.categories
    if not schema.is_nominal or schema.ordered:
        return column
    categories = [
        schema.categories[code] for code in np.flatnonzero(np.bincount(column.values + 1)[1:]).tolist()
    ]
    if list(old_categories) == sorted(old_categories):
        categories.sort()
    schema = replace(schema, categories=tuple(categories))
    return Column(schema, recode_column(column, schema), column.role)
