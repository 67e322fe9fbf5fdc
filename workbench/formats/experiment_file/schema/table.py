"""Records for the source table and its import options."""

from pydantic import Field

from workbench.formats.experiment_file.records import AnyArray, Int, Record, make_default
from workbench.table.column import Column, ColumnSchema, ColumnType, Role, Table
from workbench.table.number_domain import NumberDomain
from workbench.table.parsing.messages import CellNote
from workbench.table.source import ImportOptions, Source


class ColumnSchemaRecord(Record, tag="Heading", domain=ColumnSchema):
    name: str
    column_type: ColumnType = Field(alias="kind")
    categories: tuple[str, ...] = Field((), alias="values")
    ordered: bool = False
    domain: NumberDomain = NumberDomain.REAL
    monotonic_sign: Int = Field(0, ge=-1, le=1)


class ColumnRecord(Record, tag="Column", domain=Column):
    schema: ColumnSchemaRecord = Field(alias="heading")
    values: AnyArray = Field(alias="cells")
    role: Role = Role.INPUT


class CellNoteRecord(Record, tag="CellNote", domain=CellNote):
    text: str
    redacted: str


class TableRecord(Record, tag="Table", domain=Table):
    columns: tuple[ColumnRecord, ...]
    notes: tuple[CellNoteRecord | str, ...] = ()


class ImportOptionsRecord(Record, tag="ImportOptions", domain=ImportOptions):
    sheet: str | None = None
    separator: str | None = None
    header_row: Int | None = None
    code_page: str | None = None
    decimal_mark: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    percentages: str | None = "points"  # Version 1 read "12%" as 12.
    number_columns: tuple[str, ...] = ()
    null_tokens: tuple[str, ...] = ()
    table: str | None = None
    query: str | None = None
    reads_bounds: bool = True


class SourceRecord(Record, tag="Source", domain=Source):
    table: TableRecord
    name: str
    path: str = ""
    fingerprint: str = ""
    options: ImportOptionsRecord = make_default(ImportOptionsRecord)
    detected_options: ImportOptionsRecord = make_default(ImportOptionsRecord, alias="assumed")
    raw_names: dict[str, str] = Field(default_factory=dict)
    text_number_columns: tuple[str, ...] = ()
    has_declared_target: bool = False
    url: str = ""
    column_labels: dict[str, str] = Field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = Field(default_factory=dict)
