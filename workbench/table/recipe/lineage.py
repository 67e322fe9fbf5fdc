"""How a column results from the source's columns, and which columns share data with the target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from workbench.table.column import Role, Table
from workbench.table.formula.functions import CONDITION_TEXTS
from workbench.table.recipe.steps import ColumnStep, DeriveColumn, SetRole, list_step_categories


@dataclass(frozen=True, eq=False)
class Lineage:
    """A column at one point of a recipe: a source column or the result of `derivation`, then `steps`.

    `inputs` has the columns that the derivation's formula reads, by the names that it uses.
    """

    original_name: str
    steps: tuple[ColumnStep, ...] = ()
    derivation: DeriveColumn | None = None
    inputs: Mapping[str, "Lineage"] = field(default_factory=dict, repr=False)

    def list_dependencies(self) -> list["Lineage"]:
        """Return all columns that this one is computed from, each after its own inputs, and then itself."""
        ordered: dict[Lineage, None] = {}
        stack = [self]
        while stack:
            if pending := [lineage for lineage in stack[-1].inputs.values() if lineage not in ordered]:
                stack += reversed(pending)
            else:
                ordered[stack.pop()] = None
        return list(ordered)

    def list_source_names(self) -> list[str]:
        """Return the names of the source's columns that this column is computed from."""
        names = (lineage.original_name for lineage in self.list_dependencies() if lineage.derivation is None)
        return list(dict.fromkeys(names))

    def list_named_texts(self) -> list[str]:
        """Return the texts that the formulas and steps behind this column can single out."""
        texts = list(CONDITION_TEXTS)
        for lineage in self.list_dependencies():
            texts += lineage.derivation.parsed_formula.text_literals if lineage.derivation else ()
            texts += [text for step in lineage.steps for text in list_step_categories(step)]
        return [text for text in texts if text]


def trace_lineages(steps: Iterable[ColumnStep | DeriveColumn]) -> dict[str, Lineage]:
    """Return, by final name, the lineage of each column that `steps` read or write."""
    lineages: dict[str, Lineage] = {}
    for step in steps:
        inputs = {name: lineages.setdefault(name, Lineage(name)) for name in step.input_names}
        if isinstance(step, DeriveColumn):
            lineages[step.output_name] = Lineage(step.output_name, (), step, inputs)
        else:
            previous = lineages.pop(step.column)
            lineages[step.output_name] = replace(previous, steps=(*previous.steps, step))
    return lineages


def exclude_target_leaks(table: Table, lineages: Mapping[str, Lineage]) -> Table:
    """Ignore each input that shares a source column with the target, unless a step makes it an input.

    That covers a formula over the target, and the columns that a derived target is computed from.
    """
    targets = table.get_columns_by_role(Role.TARGET)
    if not targets or not any(lineage.derivation for lineage in lineages.values()):
        return table
    target_name = targets[0].name
    target_lineage = lineages.get(target_name, Lineage(target_name))
    target_sources = set(target_lineage.list_source_names())
    columns, notes = list(table.columns), list(table.notes)
    for index, column in enumerate(columns):
        lineage = lineages.get(column.name, Lineage(column.name))
        if column.role is not Role.INPUT or target_sources.isdisjoint(lineage.list_source_names()):
            continue
        relation = "is computed from" if lineage.derivation else "is used to compute"
        if lineage.derivation and target_lineage.derivation:
            relation = "shares a column with"
        reason = f'it {relation} the target "{target_name}"'
        roles = [step.role for step in lineage.steps if isinstance(step, SetRole)]
        if roles[-1:] == [Role.INPUT]:
            notes.append(f'"{column.name}" is an input although {reason}, so results may be too optimistic.')
        else:
            columns[index] = replace(column, role=Role.IGNORED)
            notes.append(f'"{column.name}" is ignored because {reason}.')
    return Table(tuple(columns), tuple(notes))
