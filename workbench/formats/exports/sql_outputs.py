"""SQL expressions for a model's outputs, in terms of its input variables. Each is a list of lines."""

from collections.abc import Callable, Iterator
from functools import cached_property

from workbench.formats.exports.decision_ir import DecisionIR, WeightFactor
from workbench.formats.exports.dialects import SqlDialect
from workbench.formats.exports.sql_layout import add_indent, join_with_commas, render_from, render_select
from workbench.model.outputs import get_node_prediction
from workbench.objective.classification import TIE_TOLERANCE
from workbench.objective.regression import MEAN

# SQL Server nests CASE ten deep, and SQLite's parser not much further.
_MAX_LEVELS = 7
_MAX_FACTORS = 100
# Each term's fraction is reduced by this much more than the previous one's, so that the first wins a tie.
_TIE_BREAK = 1e-14


class OutputRenderer:
    def __init__(self, decision_ir: DecisionIR, dialect: SqlDialect) -> None:
        self._decision_ir, self._model, self._dialect = decision_ir, decision_ir.model, dialect
        self._cases = [
            (case, None if case.predicate is None else dialect.render_predicate(case.predicate))
            for case in decision_ir.iter_cases(_MAX_LEVELS)
        ]

    def render_prediction(self) -> list[str]:
        if self._model.schema.is_regression:
            return self.render_number(MEAN)
        return self._render_output(
            lambda node: self._dialect.render_constant(get_node_prediction(self._model, node)),
            self._render_fractional_decision,
        )

    def render_number(self, output_index: int) -> list[str]:
        """Render the column `output_index` of the model's outputs."""

        def render_value(node: int) -> str:
            return self._dialect.render_typed_float(self._model.outputs.item(node, output_index))

        return self._render_output(
            render_value, lambda: ["SELECT SUM(column1 * column2)", *self._render_terms(render_value, 1)]
        )

    def render_leaf(self) -> list[str]:
        """Render the leaf number: of the largest fraction if there are several, and NULL at a split."""

        def render_value(node: int) -> str:
            return str(self._model.leaf_numbers[node] or "NULL")

        def render_largest_term() -> list[str]:
            ranks = {term.node_index: rank for rank, term in enumerate(self._decision_ir.terms)}
            return [
                "SELECT column2",
                *self._render_terms(lambda node: f"{render_value(node)}, {ranks[node]}", 2),
                f"ORDER BY column1 * (1 - column3 * {_TIE_BREAK}) DESC {self._dialect.first_row_clause}",
            ]

        return self._render_output(render_value, render_largest_term)

    def _render_output(
        self, render_value: Callable[[int], str], render_fractional_query: Callable[[], list[str]]
    ) -> list[str]:
        """Render `render_value` of a row's node, or the subquery for a row that is routed fractionally."""
        if len(self._cases) == 1:
            return [render_value(0)]
        lines = list(self._iter_case_lines(render_value))
        if not self._decision_ir.has_fractional_routing:
            return lines
        return [
            "COALESCE(",
            *add_indent(lines),
            "  -- A row with a missing split value is divided among the branches.",
            "  , (",
            *add_indent(render_fractional_query(), 2),
            "  )",
            ")",
        ]

    def _iter_case_lines(self, render_value: Callable[[int], str]) -> Iterator[str]:
        yield "CASE"
        for case, predicate in self._cases:
            indent = "  " * case.level
            result = (
                "CASE" if case.opens_list else "NULL" if case.is_fractional else render_value(case.node_index)
            )
            if predicate is None:
                yield f"{indent}  ELSE {result}"
                yield f"{indent}END"
            else:
                yield f"{indent}  WHEN {predicate} THEN {result}"

    @cached_property
    def _term_fractions(self) -> dict[int, str]:
        return {
            term.node_index: _render_product(
                [_render_factor(factor, self._dialect) for factor in term.factors]
            )
            for term in self._decision_ir.terms
        }

    def _render_terms(self, render_values: Callable[[int], str], value_count: int) -> list[str]:
        rows = ([f"({fraction}, {render_values(node)})"] for node, fraction in self._term_fractions.items())
        return [
            "FROM (VALUES",
            "  -- The fraction of the row that terminates at a node, and that node's values.",
            *add_indent(join_with_commas(rows)),
            f") AS {self._dialect.render_values_alias('terms', value_count + 1)}",
        ]

    def _render_fractional_decision(self) -> list[str]:
        dialect, decisions = self._dialect, self._model.decision_names
        losses, decision_indices = self._decision_ir.expected_losses, range(len(decisions))
        sums = render_select(
            [f"SUM(column1 * column{index + 2}) AS loss{index}"] for index in decision_indices
        )
        sums += self._render_terms(
            lambda node: ", ".join(map(dialect.render_constant, losses[node].tolist())), len(decisions)
        )
        # SQLite would name the column after a bare loss0.
        loss_rows = ", ".join(f"(loss{index} + 0)" for index in decision_indices)
        min_loss = (
            f"(SELECT MIN(column1) FROM (VALUES {loss_rows}) AS {dialect.render_values_alias('choices', 1)})"
        )
        tied = [
            f"SELECT sums.*, {min_loss} + {dialect.render_constant(TIE_TOLERANCE)} AS max_loss",
            *render_from(sums, "sums", dialect),
        ]
        when_clauses = (
            f"WHEN loss{index} <= max_loss THEN {dialect.render_constant(name)}"
            for index, name in enumerate(decisions)
        )
        return ["SELECT CASE", *add_indent(when_clauses), "END", *render_from(tied, "losses", dialect)]


def _render_factor(factor: WeightFactor, dialect: SqlDialect) -> str:
    missing = (
        f" WHEN {factor.variable} IS NULL THEN {dialect.render_constant(factor.if_missing)}"
        if factor.if_missing
        else ""
    )
    return f"CASE WHEN {dialect.render_predicate(factor.predicate)} THEN 1{missing} ELSE 0 END"


def _render_product(factors: list[str]) -> str:
    groups = [" * ".join(factors[n : n + _MAX_FACTORS]) for n in range(0, len(factors), _MAX_FACTORS)]
    return " * ".join(f"({group})" for group in groups) if len(groups) > 1 else "".join(groups) or "1"
