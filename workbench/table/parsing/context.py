"""The file-level input and the result of parsing one column."""

from dataclasses import dataclass, field

from workbench.base.arrays import Array
from workbench.table.column import Column, ColumnType
from workbench.table.parsing.messages import CellNote, format_integer_count, quote_text
from workbench.table.source import ImportOptions


@dataclass(frozen=True)
class ParseContext:
    """`rows` holds each value's row number in the file, for messages.

    `options` resolve only what the column's own values leave ambiguous. The last fallback is
    `default_decimal_mark`, the convention of this file type.
    """

    rows: Array
    options: ImportOptions
    default_decimal_mark: str | None = None


@dataclass(frozen=True)
class ParsedColumn:
    """`detected_options` maps "decimal_mark" or "date_order" to the value that this column determines.

    Unparsed values are cells of a numeric or date column that hold something else; the first few are named.
    `has_text_numbers` is true if a number is written as a bound or a percentage.
    `missing_tokens` lists the texts, such as NA, that were read as missing numbers or dates.
    """

    column: Column
    notes: tuple[str, ...] = ()
    detected_options: dict[str, str] = field(default_factory=dict)
    unparsed_count: int = 0
    unparsed_examples: tuple[str, ...] = ()
    has_text_numbers: bool = False
    missing_tokens: tuple[str, ...] = ()

    def collect_notes(self) -> tuple[str, ...]:
        if not self.unparsed_count:
            return self.notes
        noun = "date" if self.column.schema.column_type is ColumnType.DATE else "number"
        end = ", …" if self.unparsed_count > len(self.unparsed_examples) else "."
        fact = (
            f"{quote_text(self.column.name)} has {format_integer_count(self.unparsed_count, 'cell')} "
            f"with no {noun}"
        )
        note = CellNote(
            f"{fact}, read as missing: {', '.join(self.unparsed_examples)}{end}", f"{fact}, read as missing."
        )
        return (note, *self.notes)
