"""Parse Orange's headers: rows of names, types and flags, or one row of names such as "cD#iris"."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from workbench.table.column import ColumnSchema, ColumnType, Role

# A "time" column may hold dates or numbers, so its type is inferred from the values.
_COLUMN_TYPES = {
    "continuous": ColumnType.NUMERIC,
    "numeric": ColumnType.NUMERIC,
    "discrete": ColumnType.NOMINAL,
    "string": ColumnType.NOMINAL,
    "time": None,
}
_COLUMN_TYPES |= {word[0]: column_type for word, column_type in _COLUMN_TYPES.items()} | {
    "text": ColumnType.NOMINAL,
    "basket": ColumnType.NOMINAL,
    "": None,
}
_ROLES = {"class": Role.TARGET, "meta": Role.IGNORED, "ignore": Role.IGNORED, "weight": Role.WEIGHT}
_ROLES |= {word[0]: role for word, role in _ROLES.items()}
_PREFIXED = re.compile(r"(?=[^#])([cmiw]?)([CDNST]?)([cmiw]?)#(\S.*)")


@dataclass(frozen=True)
class OrangeHeader:
    names: list[str]
    n_rows: int
    declared_schemas: dict[int, ColumnSchema]
    roles: dict[int, Role]


def parse_orange_header(rows: Mapping[int, list[str]], is_tab_file: bool) -> OrangeHeader | None:
    """Return the Orange header in `rows`, the first non-blank rows by index, or None.

    With `is_tab_file`, the file has Orange's own suffix, so less evidence is needed.
    """
    names, types, flags, first_data_row = (rows.get(index, []) for index in range(4))
    if not names:
        return None
    types, flags, first_data_row = (
        row + [""] * (len(names) - len(row)) for row in (types, flags, first_data_row)
    )
    if any(first_data_row) and _is_declaration_header(types, flags, first_data_row, is_tab_file):
        return _build_header(names, types, flags, 3)
    if set(types) <= {"continuous", "numeric", "discrete", "string"} and not set(types) & set(flags):
        return _build_header(names, types, [""] * len(names), 2)
    matches = [_PREFIXED.fullmatch(name) for name in names]
    # Elsewhere, one name such as "C#level" may be just a name.
    if sum(map(bool, matches)) < (1 if is_tab_file else 2) and not any(
        match and (match[1] or match[3]) for match in matches
    ):
        return None
    return _build_header(
        [match[4] if match else name for match, name in zip(matches, names, strict=True)],
        [match[2].lower() if match else "" for match in matches],
        [match[1] or match[3] if match else "" for match in matches],
        1,
    )


def _is_declaration_header(
    types: Sequence[str], flags: Sequence[str], first_data_row: Sequence[str], is_tab_file: bool
) -> bool:
    if not all(cell in _COLUMN_TYPES or " " in cell for cell in types):
        return False
    flag_words = [word for cell in flags for word in _split_words(cell)]
    if not (any(types) or flag_words) or not all(word in _ROLES or "=" in word for word in flag_words):
        return False
    # Rows of data may hold letters such as "c", or several words.
    if any(len(word) > 1 and (word in _COLUMN_TYPES or word in _ROLES) for word in (*types, *flag_words)):
        return True
    pairs = zip(types, first_data_row, strict=False)
    is_consistent = all(
        column_type in _COLUMN_TYPES or cell in (*_split_words(column_type), "?", "")
        for column_type, cell in pairs
    )
    if is_tab_file and is_consistent and not (all(types) and all(flags)):
        return True
    return is_consistent and all(types) and len(flag_words) <= len(types) / 2


def _build_header(names: list[str], types: Sequence[str], flags: Sequence[str], n_rows: int) -> OrangeHeader:
    declared_schemas: dict[int, ColumnSchema] = {}
    roles: dict[int, Role] = {}
    for index, (name, type_name, flag_words) in enumerate(zip(names, types, flags, strict=False)):
        if type_name not in _COLUMN_TYPES:
            declared_schemas[index] = ColumnSchema(
                name, ColumnType.NOMINAL, tuple(dict.fromkeys(_split_words(type_name)))
            )
        elif column_type := _COLUMN_TYPES[type_name]:
            declared_schemas[index] = ColumnSchema(name, column_type)
        role = next((_ROLES[word] for word in _split_words(flag_words) if word in _ROLES), None)
        # Orange does not use string columns as features, and a table has one target and one weight.
        if (role is None and type_name in ("s", "string", "text", "basket")) or role in roles.values():
            role = Role.IGNORED
        if role:
            roles[index] = role
    return OrangeHeader(names, n_rows, declared_schemas, roles)


def _split_words(cell: str) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", cell) if word]
