"""Options that give one column two roles."""

import pytest

from tests.support.cli_runner import run_cli


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("--counts", "--group"),
        ("--group", "--time"),
        ("--target", "--weights"),
        ("--target", "--include"),
        ("--time", "--increasing"),
    ],
)
def test_conflicting_roles_are_rejected(first, second):
    result = run_cli("learn", "sample:credit-g", first, "age", second, "age")
    assert (result.status, result.err) == (1, f'Give "age" to {first} or {second}, not both.\n')


def test_group_and_time_can_both_be_none():
    assert run_cli("learn", "sample:tennis", "--group", "none", "--time", "none").status == 0
