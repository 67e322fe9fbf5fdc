"""The content of an export: input transforms, formulas and the model's decisions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.formats.exports.category_groups import name_categories
from workbench.formats.exports.decision_ir import DecisionIR, collect_thresholds, collect_used_codes
from workbench.formats.exports.formula_graphs import DerivedFeature, FormulaGraphBuilder
from workbench.formats.exports.formula_translation import DerivedVariable
from workbench.formats.exports.input_transforms import InputTransform, TransformProbe
from workbench.model.rules import Model
from workbench.table.column import ColumnSchema, ColumnType, is_time_of_day
from workbench.table.recipe.lineage import Lineage
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import ImportOptions, Source


@dataclass(frozen=True)
class ExportProgram:
    """`transforms` read the table's columns, and `derived_variables` are computed from their variables."""

    transforms: tuple[InputTransform, ...]
    derived_variables: tuple[DerivedVariable, ...]
    decision_ir: DecisionIR
    options: ImportOptions
    column_names: tuple[str, ...]

    @property
    def source_transforms(self) -> dict[str, InputTransform]:
        """The first transform of each column that the export reads. Formulas can add further ones."""
        transforms: dict[str, InputTransform] = {}
        for transform in self.transforms:
            transforms.setdefault(transform.source_name, transform)
        return transforms


def build_export_program(
    source: Source, recipe: Recipe, model: Model, predictions_only: bool = False
) -> ExportProgram:
    """With `predictions_only`, the program need not distinguish leaves that predict the same."""
    transforms, variables, category_names = _TransformCollector(source), {}, {}
    derived_features: dict[str, DerivedFeature] = {}
    for column, codes in collect_used_codes(model).items():
        schema = model.schema.inputs[column]
        lineage, thresholds = recipe.trace_lineage(schema.name), collect_thresholds(model, column)
        if lineage.derivation:
            variables[column] = transforms.create_variable(schema.name, f"f{len(derived_features) + 1}")
            category_names[column] = {code: schema.categories[code] for code in sorted(codes)}
            derived_features[variables[column]] = (
                lineage,
                replace(schema, categories=tuple(category_names[column].values())),
                thresholds,
            )
        else:
            names = category_names[column] = name_categories(model, column, codes, predictions_only)
            variables[column] = transforms.add_feature(
                lineage, schema, codes, thresholds, category_names=names
            )
    graphs = FormulaGraphBuilder(source.table, transforms.add_formula_input)
    derived_variables = graphs.build_variables(derived_features)
    return ExportProgram(
        tuple(transforms.transforms),
        derived_variables,
        DecisionIR(model, variables, category_names),
        transforms.options,
        tuple(transforms.column_numbers),
    )


class _TransformCollector:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._numeric_variables: dict[Lineage, str] = {}
        self.column_numbers = {column.name: number for number, column in enumerate(source.table.columns, 1)}
        detected = source.detected_options
        self.options = replace(detected, missing=(*source.options.missing, *detected.missing))
        self.transforms: list[InputTransform] = []

    def create_variable(self, name: str, suffix: str) -> str:
        """Return an identifier for the column `name`. `suffix` makes it distinct from others and keywords."""
        stem = re.sub("[^a-z0-9]+", "_", name.lower()).lstrip("_0123456789")[:30].rstrip("_")
        variable = f"{stem or 'column'}_{suffix}"
        while any(column_name.startswith(variable) for column_name in self.column_numbers):
            # In PMML, columns and variables share one set of names.
            variable = "v" + variable
        return variable

    def add_feature(
        self,
        lineage: Lineage,
        schema: ColumnSchema,
        codes: Iterable[int],
        thresholds: FloatArray,
        suffix: str = "",
        category_names: Mapping[int, str] | None = None,
    ) -> str:
        """Add the transform of a source column to `schema`, of which `codes` matter; return its variable."""
        name, source = lineage.original_name, self._source
        variable = self.create_variable(schema.name, f"{self.column_numbers[name]}{suffix}")
        probe = TransformProbe(
            source.table.get_column(name).schema,
            lineage.steps,
            schema,
            set(codes),
            self.options,
            category_names,
        )
        self.transforms.append(
            replace(
                probe.build_transform(variable, thresholds),
                source_name=source.raw_names.get(name, name),
                has_text_numbers=name in source.text_number_columns,
            )
        )
        if schema.column_type is ColumnType.NUMERIC:
            self._numeric_variables[lineage] = variable
        return variable

    def add_formula_input(self, lineage: Lineage, schema: ColumnSchema) -> str:
        """As `add_feature`, for a variable that also keeps values that the model cannot tell apart."""
        if lineage in self._numeric_variables:
            return self._numeric_variables[lineage]
        suffix = f"_input{len(self.transforms) + 1}"
        variable = self.add_feature(lineage, schema, range(len(schema.categories)), np.empty(0), suffix)
        column = self._source.table.get_column(lineage.original_name)
        # Without the dates themselves, the export must accept times of day as well.
        has_dates = column.schema.column_type is ColumnType.DATE and len(column.values) > 0
        accepts_times = schema.column_type is ColumnType.DATE and (
            not has_dates or is_time_of_day(column.values)
        )
        self.transforms[-1] = replace(
            self.transforms[-1], is_formula_input=True, is_time_of_day=accepts_times
        )
        return variable
