from pathlib import Path

import pytest
from sqlalchemy import make_url

from workbench.base.location import parse_location


@pytest.mark.parametrize(
    ("text", "public_text", "password"),
    [
        ("postgresql://ann:s3cret@db/crm", "postgresql://ann@db/crm", "s3cret"),
        ("postgres://ann:s3%40cret@db:5433/crm", "postgresql://ann@db:5433/crm", "s3@cret"),
        ("postgresql://ann:s3@c/r?e:t#@db/crm", "postgresql://ann@db/crm", "s3@c/r?e:t#"),
        ("postgresql://ann@corp:s3cret@db/crm", "postgresql://ann@corp@db/crm", "s3cret"),
        ("postgresql://ann:s3cret@db/crm?options=a@b", "postgresql://ann@db/crm?options=a@b", "s3cret"),
        ("postgresql://db/crm?user=ann&password=s3@cret", "postgresql://db/crm?user=ann", None),
        ("mysql://db:3306/crm?PASSWD=s3@cret&user=ann", "mysql://db:3306/crm?user=ann", None),
        (
            "mssql:///?odbc_connect=UID%3Dann%3BPWD%3D%7Bs3%3Bcret%7D",
            "mssql:///?odbc_connect=UID%3Dann%3B",
            None,
        ),
    ],
)
def test_public_text_has_no_password(text, public_text, password):
    url = parse_location(text)
    assert str(url) == public_text
    assert "s3" not in repr(url) + url.name + url.redact_secrets(text)
    assert password is None or make_url(url.connection_text).password == password


def test_separate_password_is_escaped():
    url = parse_location("postgresql://ann@db/crm", "p@ss%41/")
    assert (str(url), make_url(url.connection_text).password) == ("postgresql://ann@db/crm", "p@ss%41/")


@pytest.mark.parametrize(
    ("text", "path"),
    [("sqlite:////data/a.db", "/data/a.db"), ("sqlite:///a.db", "a.db"), ("C://a.csv", "C://a.csv")],
)
def test_files_are_paths(text, path):
    assert parse_location(text) == Path(path)
