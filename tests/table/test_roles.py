"""Default roles: identifiers and the target."""

import pytest

from tests.support.table_files import write_and_read
from workbench.table.column import Role


def read_roles(directory, columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    table = write_and_read(directory, "".join(",".join(map(str, row)) + "\n" for row in rows), header_row=1)
    return {column.name: column.role for column in table.columns}


SHUFFLED = [n * 37 % 101 for n in range(1, 25)]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("rownames", range(1, 25), Role.IGNORED),
        ("case", range(1, 13), Role.IGNORED),
        ("case", [1, 2, 3, "", *range(5, 25)], Role.IGNORED),
        ("id", [4, 9, 2, 7, 5, 1], Role.IGNORED),
        ("id", ["a1", "b7", "c2", "d9", "e4", "f0"], Role.IGNORED),
        ("customer_id", ["", *SHUFFLED], Role.IGNORED),
        ("EmployeeNumber", SHUFFLED, Role.IGNORED),
        ("CUSTOMERID", SHUFFLED, Role.IGNORED),
        ("", SHUFFLED, Role.IGNORED),
        ("NumberOfChildren", SHUFFLED, Role.INPUT),
        ("prepaid", SHUFFLED, Role.INPUT),
        ("MachNumber", [n / 8 for n in SHUFFLED], Role.INPUT),
        ("month", range(1, 13), Role.INPUT),
        ("height", range(58, 73), Role.INPUT),
        ("store_id", [1, 2, 3] * 8, Role.INPUT),
    ],
)
def test_identifiers(tmp_path, name, values, expected):
    indices = range(len(values))
    columns = {name: values, "x": [n % 3 for n in indices], "y": ["ab"[n % 2] for n in indices]}
    assert read_roles(tmp_path, columns)[name or "column 1"] is expected


@pytest.mark.parametrize(
    ("name", "make_value", "expected"),
    [
        ("message", lambda n: f"uuid:{n:x}z", "churned"),
        ("row_id", lambda n: n, "churned"),
        ("customer_id", lambda n: n // 2, "churned"),
        ("version", lambda n: "v2", "churned"),
        ("comment", lambda n: f"called us about order {n}" if n % 2 else "no comment", "churned"),
        ("answer", lambda n: ("I do not agree at all", "I agree with all of it")[n % 2], "answer"),
        ("price", lambda n: n * 1000 + 7, "price"),
        ("cluster_id", lambda n: n % 4, "cluster_id"),
    ],
)
def test_target_is_the_last_column_with_outcomes(tmp_path, name, make_value, expected):
    columns = {
        "x": [n % 7 for n in range(80)],
        "churned": ["no", "yes"] * 40,
        name: map(make_value, range(80)),
    }
    assert read_roles(tmp_path, columns)[expected] is Role.TARGET


def test_name_decides_if_the_last_column_is_skipped(tmp_path):
    columns = {"label": ["ham", "spam"] * 6, "links": [0, 1, 2] * 4, "id": range(12)}
    assert read_roles(tmp_path, columns) == {"label": Role.TARGET, "links": Role.INPUT, "id": Role.IGNORED}
