"""Export a model as a Python module that needs only the standard library."""

import inspect
import re
from collections.abc import Iterator

import numpy as np

from workbench.formats.exports import python_runtime
from workbench.formats.exports.decision_ir import DecisionIR, WeightFactor
from workbench.formats.exports.formula_translation import PythonTranslator
from workbench.formats.exports.input_transforms import InputTransform, TransformCases
from workbench.formats.exports.predicates import Constant, InfixRenderer, SimplePredicate
from workbench.formats.exports.program import ExportProgram
from workbench.model.outputs import LEAF, PREDICTION, get_node_prediction, get_numeric_outputs
from workbench.model.routing import FRACTION_TOLERANCE
from workbench.objective.classification import TIE_TOLERANCE
from workbench.table.column import TIME_ONLY_DATE, ColumnType

# Python allows 100 levels of indentation.
_MAX_LEVELS = 40
_MODULE_HEADER = '''\
"""A model from Tree Workbench. It needs only the standard library.

predict(row) gives the prediction for one row: a dict, or anything else that gives cells by the original
column names. COLUMNS lists those that it needs. A cell may be text as in a file, a number, a date or
None. A ValueError says that a cell has digits but cannot be read as a number or a date.

predict(row, with_probabilities=True) gives a dict with the keys in OUTPUTS.
"""
'''
_PREDICT_FUNCTION = """

def predict(row, with_probabilities=False):
    outputs = compute_outputs(row)
    return dict(zip(OUTPUTS, outputs)) if with_probabilities else outputs[0]

"""


class _PythonRenderer(InfixRenderer):
    """Renders Python expressions. A missing category is None; a missing number is NaN, so comparisons are
    false.
    """

    def __init__(self, program: ExportProgram) -> None:
        self._numeric_variables = {transform.number_variable for transform in program.transforms}
        self._numeric_variables |= {
            transform.variable for transform in program.transforms if not transform.is_nominal
        }
        self._numeric_variables |= {
            derived.variable for derived in program.derived_variables if not derived.is_nominal
        }

    def render_constant(self, value: Constant) -> str:
        return (
            repr(value) if value is None or isinstance(value, str) else repr(float(value)).removesuffix(".0")
        )

    def render_comparison(self, comparison: SimplePredicate) -> str:
        name, values = comparison.variable, ", ".join(map(self.render_constant, comparison.values))
        if comparison.relation in ("missing", "known"):
            missing = f"math.isnan({name})" if name in self._numeric_variables else f"{name} is None"
            return missing if comparison.relation == "missing" else f"not {missing}"
        if len(comparison.values) > 1:
            return f"{name} in {{{values}}}"
        return f"{name} {'==' if comparison.relation == 'in' else comparison.relation} {values}"


def render_python(program: ExportProgram) -> str:
    renderer, decision_ir = _PythonRenderer(program), program.decision_ir
    helpers = re.sub(r"  # (type:|noqa:).*", "", inspect.getsource(python_runtime).split('"""\n', 1)[1])
    imports, helpers = helpers.split("\nPADDING", 1)
    lines = [
        _MODULE_HEADER + imports,
        f"COLUMNS = {list(program.source_transforms)!r}",
    ]
    model = decision_ir.model
    if not model.schema.is_regression:
        lines += [f"CLASSES = {list(model.schema.classes)!r}", f"DECISIONS = {list(model.decision_names)!r}"]
    lines += [f"OUTPUTS = {[PREDICTION, *get_numeric_outputs(model), LEAF]!r}"]
    lines += [_PREDICT_FUNCTION, "def compute_outputs(row):"]
    lines += [
        f"    {transform.variable} = read_{transform.variable}(get_cell(row, {transform.source_name!r}))"
        for transform in program.transforms
    ]
    for derived in program.derived_variables:
        # As a literal, a formula cannot end the comment.
        lines += [f"    # {definition!r}" for definition in derived.definitions]
        lines += [
            f"    {assignment.variable} = {assignment.expression}"
            for assignment in PythonTranslator().list_assignments(derived)
        ]
    lines += _render_cases(decision_ir, renderer)
    if decision_ir.has_fractional_routing:
        lines += ["", "", *_render_terms(decision_ir, renderer)]
    for transform in program.transforms:
        lines += ["", "", *_render_input_function(transform, program, renderer)]
    return "\n".join([*lines, "", "", "PADDING" + helpers])


def _render_cases(decision_ir: DecisionIR, renderer: _PythonRenderer) -> Iterator[str]:
    model = decision_ir.model
    numbers = model.outputs[:, list(get_numeric_outputs(model).values())]
    if decision_ir.has_fractional_routing:
        variables, count = ", ".join(decision_ir.variables.values()), numbers.shape[1]
        prediction = (
            f"sums[{count}]"
            if model.schema.is_regression
            else f"choose_decision(sums[{count}:], DECISIONS, {TIE_TOLERANCE!r})"
        )
        yield ""
        yield "    def route_fractionally():"
        yield f"        sums, leaf = sum_terms(iter_terms({variables}), {FRACTION_TOLERANCE!r})"
        yield f"        return ({prediction}, *sums[:{count}], leaf)"
        yield ""
    for case in decision_ir.iter_cases(_MAX_LEVELS):
        indent, node = "    " * (case.level + 1), case.node_index
        if case.predicate is not None:
            yield f"{indent}if {renderer.render_predicate(case.predicate)}:"
            indent += "    "
        if case.is_fractional:
            yield f"{indent}return route_fractionally()"
        elif not case.opens_list:
            leaf = int(model.leaf_numbers[node]) or None
            yield f"{indent}return {(get_node_prediction(model, node), *numbers[node].tolist(), leaf)!r}"


def _render_terms(decision_ir: DecisionIR, renderer: _PythonRenderer) -> Iterator[str]:
    model = decision_ir.model
    # After the numeric outputs come the predicted number, or the loss of each decision.
    values = np.column_stack(
        [
            model.outputs[:, list(get_numeric_outputs(model).values())],
            model.decisions if model.schema.is_regression else decision_ir.expected_losses,
        ]
    )
    yield f"def iter_terms({', '.join(decision_ir.variables.values())}):"
    yield '    """For a row with a missing split value, which is divided among the branches."""'
    for term in decision_ir.terms:
        factors = ", ".join(_render_factor(factor, renderer) for factor in term.factors)
        leaf = int(model.leaf_numbers[term.node_index]) or None
        yield f"    yield math.prod([{factors}]), {leaf}, {values[term.node_index].tolist()!r}"


def _render_factor(factor: WeightFactor, renderer: _PythonRenderer) -> str:
    if not factor.if_missing:
        return renderer.render_predicate(factor.predicate)
    missing = renderer.render_comparison(SimplePredicate(factor.variable, "missing"))
    return (
        f"{renderer.render_constant(factor.if_missing)} if {missing} else "
        f"{renderer.render_predicate(factor.predicate)}"
    )


def _render_input_function(
    transform: InputTransform, program: ExportProgram, renderer: _PythonRenderer
) -> Iterator[str]:
    def render_returns(cases: TransformCases) -> Iterator[str]:
        for predicate, value in cases:
            yield f"    if {renderer.render_predicate(predicate)}:"
            is_nan = value is None and not transform.is_nominal
            yield f"        return {'math.nan' if is_nan else renderer.render_constant(value)}"

    yield f"def read_{transform.variable}(cell):"
    if transform.text_cases:
        yield f"    {transform.text_variable} = to_text(cell)"
    if folding := transform.folding:
        yield (
            f"    {transform.key_variable} = to_key({transform.text_variable}, "
            f"{folding.old!r}, {folding.new!r})"
        )
    yield from render_returns(transform.text_cases)
    if transform.parsed_type is ColumnType.NUMERIC:
        arguments = (
            f"cell, {transform.decimal_mark!r}, {transform.scales_percentages}, {transform.reads_bounds}"
        )
        yield f"    {transform.number_variable} = parse_number({arguments})"
    if transform.parsed_type is ColumnType.DATE:
        value = f"add_date(cell, {TIME_ONLY_DATE!r})" if transform.is_time_of_day else "cell"
        yield (
            f"    {transform.number_variable} = parse_seconds({value}, {program.options.date_order or ''!r})"
        )
    if len(transform.number_cases) > 1 or transform.is_nominal:
        yield from render_returns(transform.number_cases)
    result = (
        renderer.render_constant(transform.default) if transform.is_nominal else transform.number_variable
    )
    yield f"    return {transform.text_variable if transform.keeps_text else result}"
