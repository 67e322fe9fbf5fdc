"""Vectorised evaluation of a formula on a table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.table.column import MISSING, Column, ColumnSchema, ColumnType, Table
from workbench.table.formula.compiler import compile_formula
from workbench.table.formula.graph import Node, Operation, ValueType, iter_nodes
from workbench.table.formula.syntax import Formula, FormulaError
from workbench.table.text_folding import fold_text

CONDITION_VALUES = ("false", "true")
# Rows per block, so that intermediate arrays stay in the processor's cache and memory use is bounded.
_BLOCK_SIZE = 16_384


def evaluate_formula(formula: Formula, table: Table, name: str = "", check_values: bool = True) -> Column:
    """Return the column `name` with the value of `formula` for each row of `table`, or raise FormulaError.

    Set `check_values` to False for a table that is being scored; see `compile_formula`.
    """
    root = compile_formula(formula, (column.schema for column in table.columns), check_values)
    evaluator = _Evaluator(root, table)
    values = evaluator.evaluate_rows()
    if root.value_type in (ValueType.CONDITION, ValueType.TEXT):
        categories = evaluator.vocabularies[root] if root.value_type is ValueType.TEXT else CONDITION_VALUES
        return Column(ColumnSchema(name, ColumnType.NOMINAL, categories), np.nan_to_num(values, nan=MISSING))
    return Column(
        ColumnSchema(name, ColumnType.DATE if root.value_type is ValueType.DATE else ColumnType.NUMERIC),
        values,
    )


def evaluate_numbers(formula: Formula, table: Table, check_values: bool = True) -> FloatArray:
    """As `evaluate_formula`, for a formula that must give numbers. A condition is 1 or 0; missing is NaN."""
    root = compile_formula(formula, (column.schema for column in table.columns), check_values)
    if root.value_type not in (ValueType.NUMBER, ValueType.CONDITION):
        raise FormulaError(f"The formula must give a number, not {root.value_type}.", (0, len(formula.text)))
    return _Evaluator(root, table).evaluate_rows()


def _compare_values(comparison: Callable[[Array, Array], Array], left: Array, right: Array) -> Array:
    return np.where(np.isnan(left) | np.isnan(right), np.nan, comparison(left, right))


def _map_codes(lookup: Array, codes: Array) -> Array:
    """`lookup` ends with the entry for a missing code."""
    result: Array = lookup[np.where(np.isnan(codes), MISSING, codes).astype(np.intp)]
    return result


_KERNELS: dict[Operation, Callable[..., Array]] = {
    Operation.FINITE: lambda x: np.where(np.isinf(x), np.nan, x),
    Operation.ADD: np.add,
    Operation.SUBTRACT: np.subtract,
    Operation.MULTIPLY: np.multiply,
    Operation.DIVIDE: lambda x, y: x / np.where(y == 0, np.nan, y),
    Operation.ABS: np.abs,
    Operation.FLOOR: np.floor,
    Operation.SQRT: np.sqrt,
    Operation.LN: np.log,
    Operation.EXP: np.exp,
    Operation.POWER: lambda x, y: np.where(np.isnan(x), np.nan, np.power(x, y)),
    Operation.LESS: partial(_compare_values, np.less),
    Operation.LESS_EQUAL: partial(_compare_values, np.less_equal),
    Operation.EQUAL: partial(_compare_values, np.equal),
    Operation.AND: lambda x, y: np.where((x == 0) | (y == 0), 0.0, x * y),
    Operation.OR: lambda x, y: np.where((x == 1) | (y == 1), 1.0, x + y),
    Operation.IS_MISSING: lambda x: np.isnan(x).astype(np.float64),
    Operation.IF: lambda condition, x, y: np.where(condition == 1, x, np.where(condition == 0, y, np.nan)),
}
_TEXT_TESTS: dict[Operation, Callable[[str, tuple[str, ...]], bool]] = {
    Operation.IN: lambda text, patterns: text in patterns,
    Operation.CONTAINS: lambda text, patterns: patterns[0] in text,
    Operation.STARTS_WITH: str.startswith,
    Operation.ENDS_WITH: str.endswith,
}


class _Evaluator:
    """Every value is a float, NaN if missing. That of a text node is an index into the node's vocabulary.

    Text is therefore processed once per distinct value, when the kernels are created, and not per row.
    """

    def __init__(self, root: Node, table: Table) -> None:
        self._root, self._table = root, table
        self.vocabularies: dict[Node, tuple[str, ...]] = {}
        self._folded_vocabularies: dict[Node, tuple[str, ...]] = {}
        self._kernels = {node: self._create_kernel(node) for node in iter_nodes(root)}
        self._last_consumers = {operand: node for node in self._kernels for operand in node.operands}

    def evaluate_rows(self) -> FloatArray:
        result = np.empty(self._table.n_rows)
        with np.errstate(all="ignore"):
            for start in range(0, len(result), _BLOCK_SIZE):
                rows = slice(start, start + _BLOCK_SIZE)
                values: dict[Node, Array] = {}
                for node, kernel in self._kernels.items():
                    operands = [values[operand] for operand in node.operands]
                    values[node] = kernel(*operands) if operands else kernel(rows)
                    for operand in node.operands:
                        if self._last_consumers[operand] is node:
                            values.pop(operand, None)
                # Adding 0 turns -0 into 0.
                result[rows] = values[self._root] + 0.0
        return result

    def _create_kernel(self, node: Node) -> Callable[..., Array]:
        """Return the function of the operands' values or, for a node without operands, of a slice of rows."""
        operation, value = node.operation, node.value
        if operation is Operation.CONSTANT:
            self.vocabularies[node] = (value,) if isinstance(value, str) else ()
            constant = np.array(0.0 if isinstance(value, str) else np.nan if value is None else value)
            return lambda rows: constant
        if operation is Operation.COLUMN:
            column = self._table.get_column(str(value))
            self.vocabularies[node], column_values = column.schema.categories, column.values
            if column.schema.is_nominal:
                return lambda rows: np.where(column_values[rows] < 0, np.nan, column_values[rows])
            return column_values.__getitem__
        if operation is Operation.FOLD:
            if (operand := node.operands[0]) not in self._folded_vocabularies:
                self._folded_vocabularies[operand] = tuple(map(fold_text, self.vocabularies[operand]))
            self.vocabularies[node] = self._folded_vocabularies[operand]
            return lambda codes: codes
        if isinstance(value, tuple):
            text_test = _TEXT_TESTS[operation]
            results = [text_test(text, value) for text in self.vocabularies[node.operands[0]]]
            return partial(_map_codes, np.append(results, np.nan))
        kernel = _KERNELS[operation]
        if operation in (Operation.IF, Operation.EQUAL) and node.operands[-1].value_type is ValueType.TEXT:
            first, second = self._merge_vocabularies(node)
            return lambda *values: kernel(
                *values[:-2], _map_codes(first, values[-2]), _map_codes(second, values[-1])
            )
        return kernel

    def _merge_vocabularies(self, node: Node) -> list[Array]:
        """Give `node` the union of its last two operands' vocabularies, and return their lookup tables."""
        codes: dict[str, int] = {}
        lookups = [
            np.append([codes.setdefault(text, len(codes)) for text in self.vocabularies[operand]], np.nan)
            for operand in node.operands[-2:]
        ]
        self.vocabularies[node] = tuple(codes)
        return lookups
