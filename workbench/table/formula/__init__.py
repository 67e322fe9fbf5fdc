"""The formula language, for derived columns and the cells of a cost matrix.

`parser` turns text into a `syntax` tree, `compiler` checks types and builds a `graph` of primitive operations
from the definitions in `functions`, and `evaluation` runs that graph on a table. Exports translate the graph.
"""

from functools import lru_cache

from workbench.table.formula.syntax import MAX_FORMULA_LENGTH, Formula, FormulaError


@lru_cache(maxsize=1024)
def parse_formula(text: str) -> Formula:
    """Parse `text` or raise FormulaError. Column names and types are checked later, against a table."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"The formula has {len(text):,} characters, and the limit is {MAX_FORMULA_LENGTH:,}.",
            (MAX_FORMULA_LENGTH, len(text)),
        )
    # sqlglot is kept off the start-up path.
    from workbench.table.formula.parser import parse_expression

    return Formula(text, parse_expression(text))
