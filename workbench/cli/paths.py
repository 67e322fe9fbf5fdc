"""Click path types that prevent a command from overwriting its own inputs."""

from collections.abc import Sequence
from pathlib import Path

import click

from workbench.base.errors import WorkbenchError
from workbench.base.files import check_output_is_not_input, check_writable
from workbench.base.location import DatabaseUrl, Location, is_database_url, parse_location
from workbench.formats import EXPERIMENT_SUFFIX

SAMPLE_PREFIX = "sample:"


class _CheckedPath(click.Path):
    """Arguments are converted in no fixed order, so each is checked against those before it."""

    def __init__(self, is_output: bool) -> None:
        super().__init__(dir_okay=False, readable=False)
        self._is_output = is_output

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if is_database_url(str(value)):
            raise WorkbenchError(f'"{parse_location(str(value))}" is a URL, but a file is needed here.')
        path = Path(str(value))
        if not self._is_output:
            register_input(path)
            return path
        check_writable(path)
        check_output_is_not_input(path, *_get_registered_paths("inputs"))
        _get_registered_paths("outputs").append(path)
        return path


class _TableLocation(click.ParamType[Location]):
    """A file's path, which is registered as an input, or a database URL."""

    name = "table"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Location:
        location = parse_location(value if isinstance(value, DatabaseUrl) else str(value))
        if isinstance(location, Path):
            register_input(location)
        return location


TABLE_LOCATION = _TableLocation()
INPUT_PATH = _CheckedPath(is_output=False)
OUTPUT_PATH = _CheckedPath(is_output=True)


def is_table_path(path: Location) -> bool:
    """Return whether `path` names neither a sample nor an experiment file."""
    if isinstance(path, DatabaseUrl):
        return True
    return not str(path).startswith(SAMPLE_PREFIX) and path.suffix.lower() != EXPERIMENT_SUFFIX


def register_input(path: Path) -> None:
    """Register `path` as an input. Raise WorkbenchError if it is an output of the running command."""
    for output in _get_registered_paths("outputs"):
        check_output_is_not_input(output, path)
    _get_registered_paths("inputs").append(path)


def _get_registered_paths(kind: str) -> list[Path]:
    paths: list[Path] = click.get_current_context().meta.setdefault(kind, [])
    return paths


def check_suffix(path: Path | None, suffixes: Sequence[str]) -> None:
    """Raise WorkbenchError unless `path` is None or has one of `suffixes`. Call it before any long
    computation.
    """
    if path and path.suffix.lower() not in suffixes:
        raise WorkbenchError(f'Cannot write "{path}": its name must end in {" or ".join(suffixes)}.')
