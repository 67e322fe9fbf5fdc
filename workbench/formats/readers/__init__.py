"""Read tables from files, databases and pasted text. Each reader is imported on first use."""

from workbench.base.location import Location, parse_location
from workbench.base.progress import Progress
from workbench.formats.readers.file_info import WORKBOOK_SUFFIXES, compute_fingerprint
from workbench.formats.readers.registry import TABLE_SUFFIXES
from workbench.table.source import ImportOptions, Source

__all__ = ["TABLE_SUFFIXES", "WORKBOOK_SUFFIXES", "compute_fingerprint", "read_pasted_text", "read_table"]


def read_table(
    location: Location | str, options: ImportOptions | None = None, progress: Progress | None = None
) -> Source:
    """Read the table at `location`, a file's path or a database URL."""
    from workbench.base.allocator import tune_allocator
    from workbench.formats.readers.table_builder import read_source

    tune_allocator()
    return read_source(parse_location(location), options or ImportOptions(), progress or Progress())


def read_pasted_text(
    text: str, options: ImportOptions | None = None, progress: Progress | None = None
) -> Source:
    from workbench.formats.readers.table_builder import read_text_source

    return read_text_source(text, options or ImportOptions(), progress or Progress())
