"""Totals, subheadings and footnotes are left out of a report, and real rows never are."""

import random

import pytest

from tests.support.table_files import get_table_values, write_and_read
from workbench.formats.readers import delimited

HEADER = "area,votes,seats,turnout"


def make_rows(count, seed=0):
    generator = random.Random(seed)
    return [
        (
            "".join(generator.choices("bcdklmaeiou", k=7)).title(),
            generator.randint(200, 5000),
            generator.randint(1, 40),
            round(generator.uniform(40, 90), 1),
        )
        for _ in range(count)
    ]


def make_total(label, rows):
    return (label, sum(row[1] for row in rows), sum(row[2] for row in rows), 65.5)


def read_rows(directory, rows, format_number=str):
    lines = [
        ",".join(
            format_number(cell) if isinstance(cell, int) else str(cell) for cell in (*row, "", "", "")[:4]
        )
        for row in rows
    ]
    table = write_and_read(directory, "\n".join([HEADER, *lines]) + "\n")
    return list(zip(*get_table_values(table).values(), strict=True))


ROWS = make_rows(18)
SECTIONS = {"North": ROWS[:6], "South": ROWS[6:11], "West": ROWS[11:]}


def make_report(make_section):
    return [row for name, rows in SECTIONS.items() for row in make_section(name, rows)]


REPORTS = {
    "total first": [make_total("Grand Total", ROWS), *ROWS],
    "rounded total first": [("Total", round(make_total("", ROWS)[1], -3), 400, 65.5), *ROWS],
    "total first under another name": [make_total("England", ROWS), *ROWS],
    "total first without label": [make_total("", ROWS), *ROWS],
    "total last without label": [*ROWS, make_total("", ROWS)],
    "total last under another name": [*ROWS, make_total("All areas", ROWS)],
    "subtotals": make_report(lambda name, rows: [*rows, make_total(f"{name} total", rows)]),
    "subtotals first": make_report(lambda name, rows: [make_total(f"Total {name}", rows), *rows]),
    "subtotals without label": make_report(lambda _, rows: [*rows, make_total("", rows)]),
    "subheadings": make_report(lambda name, rows: [(name,), *rows]),
    "subheadings after blank rows": make_report(lambda name, rows: [(), (name,), *rows]),
    "everything": [
        *make_report(lambda name, rows: [(name,), *rows, make_total("Subtotal", rows)]),
        make_total("Total", ROWS),
        ("Notes",),
        ("Provisional",),
    ],
    "footnotes": [*ROWS, ("Explanatory notes",), *((n, "Estimated") for n in range(1, 16))],
    "source": [*ROWS, (), ("Notes:",), ("Rounded",), (), ("Source",), ("Census",)],
}


@pytest.mark.parametrize("format_number", [str, '"{:,}"'.format])
@pytest.mark.parametrize("name", REPORTS)
def test_report_gives_only_its_detail_rows(tmp_path, name, format_number):
    assert read_rows(tmp_path, REPORTS[name], format_number) == ROWS


def test_labels_in_the_last_column_and_decimal_commas(tmp_path):
    def format_row(label, votes=0, _=0, turnout=0):
        numbers = f"{votes:,};{turnout}" if votes else ";"
        return f"{numbers.translate(str.maketrans(',.', '.,'))};{label}\n"

    data = "votes;turnout;area\n" + "".join(format_row(*row) for row in REPORTS["everything"])
    assert get_table_values(write_and_read(tmp_path, data))["votes"] == [row[1] for row in ROWS]


def test_real_row_named_total_stays_beside_subtotals(tmp_path):
    first_section = [*ROWS[:3], ("Total Recall", 700, 3, 50.0), *ROWS[3:9]]
    rows = [
        *first_section,
        make_total("Subtotal", first_section),
        *ROWS[9:],
        make_total("Subtotal", ROWS[9:]),
    ]
    assert read_rows(tmp_path, rows) == [*first_section, *ROWS[9:]]


def test_leading_total_of_a_file_of_several_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_SIZE", 1)
    rows = make_rows(1000)
    assert read_rows(tmp_path, [make_total("Total", rows), *rows]) == rows


def test_total_as_a_category_of_a_long_table_stays(tmp_path):
    lines = [
        f"{area},{sex},{count}" for area in "ABCD" for sex, count in (("F", 60), ("M", 70), ("Total", 130))
    ]
    assert write_and_read(tmp_path, "\n".join(["area,sex,count", *lines]) + "\n").n_rows == 12


def test_real_row_in_capitals_without_values_stays(tmp_path):
    assert len(read_rows(tmp_path, [*ROWS[:5], ("UNESCO",), *ROWS[5:]])) == len(ROWS) + 1


def test_real_rows_without_values_stay_in_a_sorted_table(tmp_path):
    rows = [row[:1] if index in (0, 7, 12) else row for index, row in enumerate(sorted(ROWS))]
    assert len(read_rows(tmp_path, rows)) == len(ROWS)


@pytest.mark.parametrize("seed", range(40))
def test_random_table_with_blanks_loses_no_row(tmp_path, seed):
    generator = random.Random(seed)
    rows = []
    for index, (label, *_) in enumerate(make_rows(generator.randint(8, 80), seed)):
        numbers = [generator.randint(0, (3, 9, 500)[seed % 3]) for _ in range(3)]
        label = generator.choices([label, "", f"Total {label}", f"All {label}"], [14, 2, 1, 1])[0]
        rows.append((label,) if index and label and generator.random() < 0.05 else (label, *numbers))
    rows.append(("Last", 1, 1, 1))
    assert len(read_rows(tmp_path, rows)) == len(rows)
