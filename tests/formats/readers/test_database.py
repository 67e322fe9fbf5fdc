"""SQLite files, and a PostgreSQL server that the tests start."""

import sqlite3
import sys
import threading
import zipfile
from contextlib import closing

import pandas as pd
import pytest

from tests.formats.readers.test_statistics_files import list_values
from tests.support.cli_runner import run_cli
from tests.support.databases import PASSWORD, SHOP_SCRIPT, create_sqlite_file
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.location import parse_location
from workbench.base.progress import Progress
from workbench.formats.experiment_file import load_experiment
from workbench.formats.readers import database, read_table
from workbench.formats.readers.database_connection import check_query
from workbench.formats.readers.preview import read_preview
from workbench.table.source import AmbiguousImportError, ImportOptions

ENDLESS_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return str(create_sqlite_file(tmp_path / "shop #1.db", SHOP_SCRIPT))
    return request.getfixturevalue("postgresql_url")


def read_query(location, query, progress=None):
    return read_table(location, ImportOptions(query=query), progress).table


def test_table_is_read_in_key_order(location):
    source = read_table(location, ImportOptions(table="CUSTOMERS"))
    assert source.name.startswith("customers in shop")
    assert list_values(source.table, "id") == list(range(1, 41))
    assert list_values(source.table, "spend")[:3] == [10.5, 21, None]
    assert list_values(source.table, "joined")[:2] == ["2024-02-29", "2023-12-31"]


def test_tables_and_views_are_listed(location):
    names = database.list_table_names(parse_location(location), Progress())
    assert names[:3] == ("customers", "large_spenders", 'Plan "B" 100%')
    assert all(read_table(location, ImportOptions(table=name)).table.n_rows for name in names)
    with pytest.raises(AmbiguousImportError, match='tables: "customers", '):
        read_table(location)
    assert "--table or --query" in run_cli("describe", location, "--table", "typo").err


def test_query_with_a_join_and_placeholder_characters(location):
    table = read_query(
        location,
        """-- A comment; with a semicolon.
        SELECT p.plan, fee, 'a:b;' AS mark, p.plan
        FROM customers c JOIN "Plan ""B"" 100%" p ON p.plan = c.plan
        WHERE p.plan LIKE 'g%' AND id < 5; """,
    )
    assert [column.name for column in table.columns] == ["plan", "fee", "mark", "plan (2)"]
    assert (list_values(table, "fee"), list_values(table, "mark")) == ([9, 9], ["a:b;"] * 2)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM customers",
        "SELECT 1; COMMIT; DELETE FROM customers",
        "WITH gone AS (DELETE FROM customers RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM customers RETURNING *",
        "SELECT delete_customers()",
    ],
)
def test_writes_are_refused(location, query):
    with pytest.raises(WorkbenchError) as failure:
        read_query(location, query)
    if "()" in query and location.startswith("postgresql"):
        assert "read-only transaction" in str(failure.value)
    assert list_values(read_query(location, "SELECT count(*) AS n FROM customers"), "n") == [40]


def test_write_keywords_are_refused_where_the_server_would_allow_them():
    with pytest.raises(WorkbenchError, match="without DROP"):
        check_query("SELECT 1 DROP TABLE customers", "mssql")
    assert check_query("SELECT [drop], 'delete' FROM t;", "mssql") == "SELECT [drop], 'delete' FROM t"
    assert check_query("SELECT 1", "unlisted") == "SELECT 1"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT typo FROM customers", "typo"),
        ("SELECT * FROM customers WHERE id < 0", "no rows"),
        ("SELECT 'a", "unclosed"),
    ],
)
def test_bad_query_names_the_cause(location, query, message):
    with pytest.raises(WorkbenchError, match=message):
        read_query(location, query)


def test_cancellation_interrupts_a_running_query(location):
    progress = Progress(
        lambda _, text: text == "Running the query" and threading.Timer(0.1, progress.cancel).start()
    )
    with pytest.raises(Cancelled):
        read_query(location, ENDLESS_QUERY.format("max(i)"), progress)


def test_preview_fetches_only_the_first_rows(location):
    options = ImportOptions(query=ENDLESS_QUERY.format("i"))
    assert read_preview(parse_location(location), options, Progress()).table.n_rows == 1000


def test_long_keys_stay_distinct(location):
    table = read_query(location, f"SELECT {2**62} + id AS account FROM customers WHERE id < 3 ORDER BY id")
    assert list_values(table, "account") == [str(2**62 + 1), str(2**62 + 2)]


def test_postgresql_types(postgresql_url):
    table = read_query(
        postgresql_url,
        """SELECT * FROM (VALUES
            (true, 0.1::real, 1234.5::numeric, '2024-01-01 01:30+02'::timestamptz, '36 hours'::interval,
             '{"a": 1}'::jsonb, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '\\xff'::bytea, NULL::int),
            (false, 'NaN', 'NaN', NULL, NULL, '[1]', NULL, NULL, NULL)
        ) AS t(flag, ratio, amount, stamp, wait, document, token, bytes, empty)""",
    )
    assert [list_values(table, column.name) for column in table.columns] == [
        ["true", "false"],
        [0.1, None],
        [1234.5, None],
        ["2023-12-31 23:30:00", None],
        [129_600, None],
        ['{"a": 1}', "[1]"],
        ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None],
        ["\\xff", None],
        [None, None],
    ]


def test_sqlite_types_may_change_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_VALUES_PER_FETCH", 1)
    path = create_sqlite_file(tmp_path / "no suffix", "CREATE TABLE t (a, b, c)")
    with closing(sqlite3.connect(path)) as connection, connection:
        rows = [(index, index, None) for index in range(100)] + [(0.5, "", 7), (1, 1.234, 8)]
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    table = read_table(f"sqlite:///{path}").table
    assert [list_values(table, name)[-3:] for name in "abc"] == [
        [99, 0.5, 1],
        [99, None, 1.234],
        [None, 7, 8],
    ]


def test_missing_sqlite_file_is_not_created(tmp_path):
    assert "There is no file" in run_cli("describe", f"sqlite:///{tmp_path}/a.db").err
    assert not list(tmp_path.iterdir())


def test_table_option_needs_a_database(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    assert "is not a database" in run_cli("describe", tmp_path / "a.csv", "--table", "t").err


def test_saved_files_have_no_password_and_open_without_connecting(postgresql_url, tmp_path, monkeypatch):
    model, report = tmp_path / "m.workbench", tmp_path / "report.html"
    result = run_cli("learn", postgresql_url, "--table", "customers", "--preset", "id3", "--save", model)
    assert result.status == 0, result.err
    monkeypatch.setattr(database, "connect_read_only", lambda *_: pytest.fail("Connected."))
    assert run_cli("report", model, report).status == 0
    with zipfile.ZipFile(model) as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode("latin-1")
    assert PASSWORD not in content + report.read_text(encoding="utf-8") + result.out + result.err
    assert load_experiment(model).source.url == postgresql_url.replace(f":{PASSWORD}", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("describe", "{wrong}"), "password authentication failed"),
        (("describe", "{url}", "--query", f"SELECT '{PASSWORD}'::int"), "invalid input syntax"),
        (("describe", "{url}", "{url}"), "extra argument"),
        (("{url}",), "no file or command"),
        (("learn", "{url}", "--costs", "{url}"), "a file is needed"),
        (("describe", f"postgresql://analyst:{PASSWORD}/shop"), "malformed"),
    ],
)
def test_messages_have_no_password(postgresql_url, arguments, message):
    urls = {"url": postgresql_url, "wrong": postgresql_url.replace(PASSWORD, f"{PASSWORD}@2")}
    result = run_cli(*(argument.format(**urls) for argument in arguments))
    assert message in result.err
    assert PASSWORD not in result.err + result.out


def test_missing_driver_is_named_with_its_package(postgresql_url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    message = run_cli("describe", postgresql_url).err
    assert 'driver "psycopg" is not installed' in message
    assert 'pip install "psycopg[binary]"' in " ".join(message.split())
    assert 'No driver for "typo"' in run_cli("describe", "typo:///shop").err


def test_scoring_and_testing_from_the_command_line(location, tmp_path):
    model, output = tmp_path / "m.workbench", tmp_path / "scored.parquet"
    training = (location, "--table", "customers", "--preset", "id3")
    assert run_cli("learn", *training, "--save", model).status == 0
    for table, row_count, is_training_table in (("customers", 40, True), ("large_spenders", 12, False)):
        result = run_cli("predict", model, location, "--table", table, "-o", output, "--json").json
        scored = pd.read_parquet(output)
        assert len(scored) == row_count and scored["prediction"].tolist() == scored["churn"].tolist()
        assert any("learned from" in note for note in result["notes"]) == is_training_table
    query = "SELECT id, plan, spend, joined, 'yes' AS churn FROM customers"
    result = run_cli("evaluate", *training, "--test", location, "--test-query", query, "--json").json
    assert result["accuracy"]["mean"] == 0.5
    assert "Give --test-table" in run_cli("evaluate", *training, "--test", location).err
