"""The differences between SQLite, PostgreSQL and SQL Server."""

import math
import re
import struct
from abc import abstractmethod
from fractions import Fraction

from workbench.base.errors import WorkbenchError
from workbench.formats.exports.case_folding import PADDING, CaseFolding
from workbench.formats.exports.predicates import Constant, InfixRenderer, SimplePredicate

# Runs of characters that a literal must escape: all but printable ASCII, whose bytes are the same in every
# client encoding, and the backslash. The length limit keeps SQLite's char() within its argument limit.
_ESCAPED_RUN = re.compile(r"([^ -\[\]-~]{1,100})")
# SQLite's functions take at most 127 arguments.
_MAX_ARGUMENTS = 100


class SqlDialect(InfixRenderer):
    """Renders SQL expressions for one database.

    In the methods, `column` is a table column of any type, `text` is its value as trimmed text, and
    `normalized` is that text in standard number notation.
    """

    label: str
    max_columns: int
    # Ends a subquery, so that its columns are computed once and not at every use.
    optimization_fence = ""
    string_prefix, concat_operator, substring_function = "", " || ", "substr"
    ln_function, text_type = "ln", "text"
    # Whether a subquery adds columns by CROSS APPLY, because it cannot start with WITH.
    uses_cross_apply = False
    first_row_clause = "LIMIT 1"
    # The text before and after a correlated subquery that adds several columns to `data`.
    lateral_join = "LEFT JOIN LATERAL (", ") AS scores ON TRUE"

    @abstractmethod
    def render_text(self, column: str) -> str: ...

    @abstractmethod
    def render_number(self, column: str, text: str, normalized: str) -> str: ...

    @abstractmethod
    def render_epoch_seconds(self, text: str) -> str: ...

    @abstractmethod
    def render_match(self, text: str, pattern: str) -> str:
        """Render a match of `text` against `pattern`, which has % for any text, and classes such as [0-9]."""

    def render_replace(self, text: str, replacements: dict[str, str]) -> str:
        for old, new in replacements.items():
            text = f"replace({text}, {self.render_constant(old)}, {self.render_constant(new)})"
        return text

    def render_translate(self, text: str, old: str, new: str) -> str:
        return f"translate({text}, {self.render_constant(old)}, {self.render_constant(new)})"

    def render_values_alias(self, name: str, column_count: int) -> str:
        """Render the alias of a VALUES list, whose columns are column1, column2 and so on."""
        return name

    def pack_outputs(self, expressions: list[list[str]]) -> list[list[str]]:
        """Return the select list with which a `lateral_join` returns `expressions`, each a list of lines."""
        return [[*lines[:-1], f"{lines[-1]} AS output{index}"] for index, lines in enumerate(expressions)]

    def unpack_output(self, index: int, is_float: bool) -> str:
        """Render a reference to the expression `index` of `pack_outputs`."""
        return f"scores.output{index}"

    def render_exact_float(self, lines: list[str]) -> list[str]:
        """Wrap the expression `lines`, so that `pack_outputs` preserves all of its digits."""
        return lines

    def with_binary_collation(self, text: str) -> str:
        return text

    def render_folded_key(self, text: str, folding: CaseFolding) -> str:
        key = f"lower({self.render_translate(text, folding.old, folding.new) if folding.old else text})"
        if not folding.collapses_spaces:
            return key
        # Collapse runs of spaces: append a marker to each space, then delete each marker with the space after
        # it.
        return self.render_replace(key, {" ": " \x01", "\x01 ": "", "\x01": ""})

    def quote_identifier(self, name: str) -> str:
        return '"' + _require_no_nul(name).replace('"', '""') + '"'

    def render_constant(self, value: Constant) -> str:
        if value is None:
            return "NULL"
        if not isinstance(value, str):
            return self.render_float(float(value))
        return self.format_string(_require_no_nul(value))

    def format_string(self, value: str) -> str:
        """Return an ASCII-only expression for `value`."""
        parts = [
            self.format_characters(part)
            if _ESCAPED_RUN.fullmatch(part)
            else self.string_prefix + "'" + part.replace("'", "''") + "'"
            for part in filter(None, _ESCAPED_RUN.split(value))
        ]
        return self.concat_operator.join(parts) or "''"

    def format_characters(self, characters: str) -> str:
        return f"char({', '.join(str(ord(character)) for character in characters)})"

    def strip_prefix_characters(self, text: str, characters: str) -> str:
        return f"ltrim({text}, {self.render_constant(characters)})"

    def render_float(self, number: float) -> str:
        return repr(number + 0.0).removesuffix(".0")

    def render_typed_float(self, number: float) -> str:
        """Render `number` so that arithmetic on it is in double precision, never on integers or decimals."""
        text = self.render_float(number)
        return text if "." in text or "e" in text else text + ".0"

    def render_comparison(self, comparison: SimplePredicate) -> str:
        if comparison.relation in ("missing", "known"):
            return f"{comparison.variable} IS {'NULL' if comparison.relation == 'missing' else 'NOT NULL'}"
        values = ", ".join(map(self.render_constant, comparison.values))
        if len(comparison.values) > 1:
            return f"{comparison.variable} IN ({values})"
        return f"{comparison.variable} {'=' if comparison.relation == 'in' else comparison.relation} {values}"

    def render_operator(self, operator: str) -> str:
        return operator.upper()


class SQLite(SqlDialect):
    label, max_columns, optimization_fence = "SQLite", 2000, " LIMIT 1 OFFSET 0"
    # SQLite has no LATERAL, but the argument of a table-valued function can refer to an earlier table.
    lateral_join = "LEFT JOIN json_each((", ")) AS scores"

    def pack_outputs(self, expressions: list[list[str]]) -> list[list[str]]:
        """Pack `expressions` into a JSON array with one element, so that json_each returns one row."""
        items = [list(lines) for lines in expressions]
        for start in range(0, len(items), _MAX_ARGUMENTS):
            items[start].insert(0, "json_array(")
            items[min(start + _MAX_ARGUMENTS, len(items)) - 1][-1] += ")"
        items[0][0] = "json_array(json_array(" + items[0][0]
        items[-1][-1] += "))"
        return items

    def unpack_output(self, index: int, is_float: bool) -> str:
        value = f"json_extract(scores.value, '$[{index // _MAX_ARGUMENTS}][{index % _MAX_ARGUMENTS}]')"
        return f"CAST({value} AS REAL)" if is_float else value

    def render_exact_float(self, lines: list[str]) -> list[str]:
        # JSON functions round a float to 15 digits.
        return ["quote(" + lines[0], *lines[1:-1], lines[-1] + ")"] if lines[1:] else [f"quote({lines[0]})"]

    def render_text(self, column: str) -> str:
        return f"trim({column}, {self.render_constant(PADDING)})"

    def render_number(self, column: str, text: str, normalized: str) -> str:
        # Text equals its own cast only if all of it is a number.
        return (
            f"CASE WHEN typeof({column}) IN ('integer', 'real') THEN CAST({column} AS REAL) "
            f"WHEN CAST({normalized} AS REAL) = {normalized} THEN CAST({normalized} AS REAL) "
            f"WHEN lower(ltrim({text}, '+-')) IN ('inf', 'infinity') "
            f"THEN iif({text} LIKE '-%', -9e999, 9e999) END"
        )

    def render_epoch_seconds(self, text: str) -> str:
        # SQLite would round the fraction of a second, so that is added apart.
        whole_seconds = f"substr({text}, 1, 19) || ltrim(substr({text}, 20), '.0123456789')"
        fraction = f"iif(substr({text}, 20, 1) = '.', CAST(substr({text}, 20) AS REAL), 0)"
        whole_seconds = f"iif(substr({text}, 20, 1) = '.', {whole_seconds}, {text})"
        return f"CASE WHEN {text} LIKE '____-__-__%' THEN strftime('%s', {whole_seconds}) + {fraction} END"

    def render_match(self, text: str, pattern: str) -> str:
        return f"{text} GLOB '{pattern.replace('%', '*')}'"

    def render_translate(self, text: str, old: str, new: str) -> str:
        if len(old) <= 6:
            return self.render_replace(text, dict(zip(old, new, strict=True)))
        # A loop, because the parser's stack is too shallow for a whole alphabet of nested calls.
        swap = (
            f"replace(t, substr({self.render_constant(old)}, n, 1), "
            f"substr({self.render_constant(new)}, n, 1))"
        )
        loop = f"SELECT 1, {text} UNION ALL SELECT n + 1, {swap} FROM letters WHERE n <= {len(old)}"
        return f"(WITH RECURSIVE letters(n, t) AS ({loop}) SELECT t FROM letters WHERE n > {len(old)})"

    def render_float(self, number: float) -> str:
        """Render `number`, with more digits if it is nearly halfway between two floats, which SQLite can
        misread.
        """
        short = super().render_float(number)
        is_unambiguous = abs(Fraction(short) - Fraction(number)) <= Fraction(math.ulp(number)) * Fraction(
            45, 100
        )
        return short if is_unambiguous else f"{number:.18g}"


class PostgreSQL(SqlDialect):
    label, max_columns, optimization_fence = "PostgreSQL", 1600, " OFFSET 0"

    def format_string(self, value: str) -> str:
        escaped = _ESCAPED_RUN.sub(lambda run: self.format_characters(run[0]), value)
        return ("'" if escaped == value else "E'") + escaped.replace("'", "''") + "'"

    def format_characters(self, characters: str) -> str:
        return "".join(
            f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}" for code in map(ord, characters)
        )

    def quote_identifier(self, name: str) -> str:
        identifier = super().quote_identifier(name)
        escaped = _ESCAPED_RUN.sub(lambda run: "".join(f"\\+{ord(c):06x}" for c in run[0]), identifier)
        return identifier if escaped == identifier else "U&" + escaped

    def render_text(self, column: str) -> str:
        # Through JSON, a date is written the same whatever the session's settings.
        return f"btrim(to_json({column}) #>> '{{}}', {self.render_constant(PADDING)})"

    def render_number(self, column: str, text: str, normalized: str) -> str:
        pattern = "^[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"
        return (
            f"CAST(CASE WHEN json_typeof(to_json({column})) = 'number' THEN {text} "
            f"WHEN {normalized} ~* '{pattern}' THEN {normalized} END AS double precision)"
        )

    def render_epoch_seconds(self, text: str) -> str:
        return (
            f"CAST(CASE WHEN {text} ~ '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ].*[-+Z]' "
            f"THEN extract(epoch FROM CAST({text} AS timestamptz)) "
            f"WHEN {text} ~ '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}' "
            f"THEN extract(epoch FROM CAST({text} AS timestamp)) END AS double precision)"
        )

    def render_match(self, text: str, pattern: str) -> str:
        return f"{text} SIMILAR TO '{pattern}'"

    def render_typed_float(self, number: float) -> str:
        return self.render_float(number) + "::float8"

    def with_binary_collation(self, text: str) -> str:
        return f'({text}) COLLATE "C"'


class SQLServer(SqlDialect):
    label, max_columns = "SQL Server", 4096
    string_prefix, concat_operator, substring_function = "N", " + ", "SUBSTRING"
    ln_function, text_type, uses_cross_apply = "LOG", "nvarchar(4000)", True
    first_row_clause, lateral_join = "OFFSET 0 ROWS FETCH FIRST 1 ROWS ONLY", ("OUTER APPLY (", ") AS scores")

    def format_characters(self, characters: str) -> str:
        """nchar takes UTF-16 code units under every collation, but higher code points only under some."""
        code_units = struct.iter_unpack(">H", characters.encode("utf-16-be"))
        return self.concat_operator.join(f"nchar({unit})" for (unit,) in code_units)

    def strip_prefix_characters(self, text: str, characters: str) -> str:
        # LTRIM takes a second argument only from SQL Server 2022 on. The suffix protects the end of the text.
        trimmed = f"TRIM({self.render_constant(characters)} FROM {text} + nchar(1))"
        return self.render_replace(trimmed, {"\x01": ""})

    def render_text(self, column: str) -> str:
        converted = self.with_binary_collation(f"CONVERT(nvarchar(4000), {column}, 121)")
        return f"TRIM({self.render_constant(PADDING)} FROM {converted})"

    def render_number(self, column: str, text: str, normalized: str) -> str:
        # JSON quotes only text. An empty text would be converted to 0.
        return (
            f"""CASE WHEN (SELECT {column} AS v FOR JSON PATH) NOT LIKE '%:"%' """
            f"THEN TRY_CONVERT(float, {column}) "
            f"WHEN {normalized} LIKE '%[0-9]%' THEN TRY_CONVERT(float, {normalized}) END"
        )

    def render_epoch_seconds(self, text: str) -> str:
        timestamp = f"TRY_CONVERT(datetimeoffset, {text})"
        micros = f"DATEDIFF_BIG(microsecond, CONVERT(datetimeoffset, '1970-01-01'), {timestamp})"
        return f"CASE WHEN {text} LIKE '____-__-__%' THEN {micros} / 1e6 END"

    def render_match(self, text: str, pattern: str) -> str:
        return f"{text} LIKE '{pattern}'"

    def render_values_alias(self, name: str, column_count: int) -> str:
        return f"{name} ({', '.join(f'column{index + 1}' for index in range(column_count))})"

    def with_binary_collation(self, text: str) -> str:
        return f"({text}) COLLATE Latin1_General_BIN2"

    def quote_identifier(self, name: str) -> str:
        return "[" + _require_no_nul(name).replace("]", "]]") + "]"

    def render_float(self, number: float) -> str:
        """Render `number` with an exponent. Otherwise it would be a decimal, whose products are truncated."""
        text = super().render_float(number)
        return text if "e" in text else text + "e0"


DIALECTS: dict[str, SqlDialect] = {"sqlite": SQLite(), "postgresql": PostgreSQL(), "sqlserver": SQLServer()}


def _require_no_nul(text: str) -> str:
    if "\0" in text:
        raise WorkbenchError(f"SQL cannot hold the NUL character in {text!r}. Rename that column or value.")
    return text
