"""A small database, for SQLite and for the tests' PostgreSQL server."""

import sqlite3
from contextlib import closing

PASSWORD = "Tr0ub4dor"
_CUSTOMER_ROWS = ", ".join(
    f"({index}, '{'gold' if index % 2 else 'basic'}', {'NULL' if index == 3 else index * 10.5}, "
    f"'{'2024-02-29' if index % 3 == 1 else '2023-12-31'}', '{'no' if index % 2 else 'yes'}')"
    for index in range(40, 0, -1)
)
SHOP_SCRIPT = f"""
    CREATE TABLE customers (id integer PRIMARY KEY, plan text, spend numeric(9, 2), joined date, churn text);
    INSERT INTO customers VALUES {_CUSTOMER_ROWS};
    CREATE TABLE "Plan ""B"" 100%" (plan text, fee integer);
    INSERT INTO "Plan ""B"" 100%" VALUES ('gold', 9), ('basic', 2);
    CREATE VIEW large_spenders AS SELECT * FROM customers WHERE spend > 300;
"""


def create_sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def create_postgresql_shop(socket_directory):
    """Create the database "shop", and return the URL of a user who needs PASSWORD and may write."""
    import psycopg

    with psycopg.connect(
        host=socket_directory, user="tester", dbname="postgres", autocommit=True
    ) as connection:
        connection.execute(f"CREATE USER analyst PASSWORD '{PASSWORD}'")
        connection.execute("CREATE DATABASE shop OWNER analyst")
    with psycopg.connect(
        host=socket_directory, user="analyst", password=PASSWORD, dbname="shop"
    ) as connection:
        connection.execute(SHOP_SCRIPT)
        connection.execute(
            """CREATE SCHEMA archive;
            CREATE MATERIALIZED VIEW archive.customers AS SELECT * FROM customers;
            CREATE FUNCTION delete_customers() RETURNS int
                AS 'DELETE FROM customers; SELECT 1' LANGUAGE sql"""
        )
    return f"postgresql://analyst:{PASSWORD}@/shop?host={socket_directory}"
