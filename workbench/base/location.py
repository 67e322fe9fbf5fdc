"""The location of a table: a file's path, or a database URL whose password is never displayed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, unquote_plus

# A scheme has at least two characters, so that "C://data.csv" stays a path.
_SCHEME = re.compile(r"[A-Za-z][\w+]+://")
# An unescaped "@" belongs to the password, unless a query parameter has started since the first one.
_CREDENTIALS = re.compile(
    r"(?P<user>[\w+]+://[^:/?]*)(?::(?!\d+/[^@]*\?\w+=)(?P<password>[^@]*(?:@(?:(?!\?\w+=)[^@])*)*))?@"
)
_SECRET_PARAMETER = re.compile(r"(?i)pass(?!file)|pwd|secret|token|credential|(api|access|private)_?key")
_ODBC_PASSWORD = re.compile(r"(?i)\b(?:pwd|password)\s*=\s*(\{(?:[^}]|\}\})*\}|[^;]*);?")
# If "@host" is forgotten, the password stands where a port would.
_NON_NUMERIC_PORT = re.compile(r"^([^:/\[]*):(?![\d,]*(/|$))[^/]*")
_SQLITE_URL = re.compile(r"(?i)sqlite(?:\+\w+)?:///(?:file:)?([^?]+)")


@dataclass(frozen=True)
class DatabaseUrl:
    """An SQLAlchemy URL. `str()` gives `public_text`, the only form that may be shown or saved.

    `connection_text` is the full URL, and `secrets` lists the passwords and tokens in it.
    """

    public_text: str
    connection_text: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.public_text

    @property
    def name(self) -> str:
        """The name of the database, or else of the host."""
        scheme, _, address = self.public_text.partition("?")[0].partition("://")
        return unquote(address.rstrip("/").rpartition("/")[2].rpartition("@")[2]) or scheme

    def redact_secrets(self, message: str) -> str:
        """Return `message` with each of `secrets` masked, except inside a longer word."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message)
        return message


Location = Path | DatabaseUrl


def is_database_url(text: str) -> bool:
    return bool(_SCHEME.match(text))


def parse_location(location: Location | str, password: str = "") -> Location:
    """Convert text to a Location. A SQLite URL gives its file. `password` replaces the one in a URL."""
    if not isinstance(location, str):
        return location
    if sqlite_match := _SQLITE_URL.match(location):
        return Path(unquote(sqlite_match[1]))
    return _parse_database_url(location, password) if is_database_url(location) else Path(location)


def remove_passwords(message: str, texts: Iterable[str]) -> str:
    """Return `message` with each database URL that ends one of `texts` replaced by its public form."""
    for text in texts:
        if scheme := _SCHEME.search(text):
            url = text[scheme.start() :]
            message = message.replace(url, str(parse_location(url)))
    return message


def _parse_database_url(text: str, password: str) -> DatabaseUrl:
    # Hosting services write postgres://, which SQLAlchemy does not know.
    text = re.sub(r"^postgres(?=[:+])", "postgresql", text.strip())
    if credentials := _CREDENTIALS.match(text):
        prefix, address, url_password = (
            credentials["user"],
            text[credentials.end() :],
            credentials["password"],
        )
        public_prefix = f"{prefix}@"
    else:
        scheme, separator, address = text.partition("://")
        prefix, url_password = scheme + separator, None
        public_prefix = prefix
    password = password or unquote(url_password or "")
    connection_text = (f"{prefix}:{quote(password, safe='')}@" if password else public_prefix) + address
    secrets = [password, url_password]
    address, _, query = address.partition("?")
    public_parameters = []
    for parameter in filter(None, query.split("&")):
        key, _, value = parameter.partition("=")
        if _SECRET_PARAMETER.search(key):
            secrets += [value, unquote_plus(value)]
        elif odbc_passwords := _ODBC_PASSWORD.findall(unquote_plus(value)):
            secrets += [value, *(odbc_password.strip("{}") for odbc_password in odbc_passwords)]
            public_parameters.append(f"{key}={quote(_ODBC_PASSWORD.sub('', unquote_plus(value)), safe='')}")
        else:
            public_parameters.append(parameter)
    address = _NON_NUMERIC_PORT.sub(r"\1", address)
    public_text = public_prefix + address + "?" * bool(public_parameters) + "&".join(public_parameters)
    return DatabaseUrl(public_text, connection_text, tuple(filter(None, secrets)))
