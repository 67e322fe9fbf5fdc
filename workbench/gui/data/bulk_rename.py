"""Bulk renaming of columns and values from typed or pasted names."""

import re
from dataclasses import dataclass

from workbench.base.errors import WorkbenchError
from workbench.table.column import Table
from workbench.table.recipe.recipe import RecipeStep
from workbench.table.recipe.steps import RenameColumn, RenameValues

# Columns with more values are identifiers or free text, which are not renamed by hand.
_MAX_VALUES = 200
_PAIR_PATTERN = re.compile(r"\s*(.+?)\s*(?:\t|->|→|=|:)\s*(.*\S)\s*")


@dataclass
class RenameEntry:
    """A column, or one of its values, to rename. An empty `new` keeps the old name."""

    column: str
    value: str | None
    new: str = ""

    @property
    def old(self) -> str:
        return self.column if self.value is None else self.value


def list_rename_entries(table: Table) -> list[RenameEntry]:
    entries = []
    for column in table.columns:
        values = column.schema.categories if len(column.schema.categories) <= _MAX_VALUES else ()
        entries += [RenameEntry(column.name, value) for value in (None, *values)]
    return entries


def paste_names(entries: list[RenameEntry], text: str, start: int) -> int:
    """Set new names in `entries` from `text`, and return how many were set.

    A line such as "A11 = overdrawn" renames the entry with that old name; other lines are then skipped. A
    plain list is assigned to the columns from index `start` onwards or, if that entry is a value, to the
    values of its column.
    """
    lines = text.strip().splitlines()
    if len(lines) == 1 and "\t" in text and all(entry.old != text.split("\t")[0] for entry in entries):
        lines = lines[0].split("\t")
    if count := _paste_pairs(entries, lines, entries[start].column):
        return count
    if len(lines) == 1:
        lines = re.split("[,;\t]", lines[0])
    first = entries[start]
    if first.value is None:
        targets = [entry for entry in entries[start:] if entry.value is None]
    else:
        targets = [entry for entry in entries[start:] if entry.column == first.column]
    if len(lines) > len(targets):
        noun = "columns" if first.value is None else "values"
        raise WorkbenchError(
            f'That is {len(lines):,} names, for {len(targets):,} {noun} from "{first.old}" on.'
        )
    for entry, line in zip(targets, lines, strict=False):
        entry.new = line.strip()
    return len(lines)


def build_rename_steps(entries: list[RenameEntry]) -> list[RecipeStep]:
    values: dict[str, dict[str, str]] = {}
    names = {entry.column: entry.new or entry.column for entry in entries if entry.value is None}
    for entry in entries:
        if entry.value is not None and entry.new not in ("", entry.value):
            values.setdefault(names[entry.column], {})[entry.value] = entry.new
    used_names: set[str] = set()
    for name in names.values():
        if name in used_names:
            raise WorkbenchError(f'Two columns would be called "{name}".')
        used_names.add(name)
    first, second_pass = [], []
    for old, new in ((old, new) for old, new in names.items() if old != new):
        # If another column still has the new name, rename through an unused temporary name.
        temporary_name = new
        while temporary_name in names or (temporary_name != new and temporary_name in used_names):
            temporary_name += "'"
        used_names.add(temporary_name)
        first.append(RenameColumn(old, temporary_name))
        second_pass += [RenameColumn(temporary_name, new)] if temporary_name != new else []
    return [*first, *second_pass, *(RenameValues(column, renamed) for column, renamed in values.items())]


def _paste_pairs(entries: list[RenameEntry], lines: list[str], column: str) -> int:
    """Apply "old = new" lines and return their count. A value shared by several columns is renamed in the
    column named last.
    """
    by_old: dict[str, list[RenameEntry]] = {}
    for entry in entries:
        by_old.setdefault(entry.old, []).append(entry)
    count = 0
    for pair in filter(None, map(_PAIR_PATTERN.fullmatch, (line[:1000] for line in lines))):
        found = by_old.get(pair[1], [])
        if len(found) > 1:
            found = [entry for entry in found if entry.column == column or entry.value is None][-1:]
        for entry in found:
            entry.new, column, count = " ".join(pair[2].split()), entry.column, count + 1
    return count
