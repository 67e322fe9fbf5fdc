"""Export a model as a PMML 4.4 TreeModel.

PMML's missing-value strategies are not used. Predicates handle missing values explicitly, and fractional
routing is computed in derived fields: weightedConfidence ignores costs, and scoring engines differ on it.
A node's score is a constant, so a regression tree with fractional routing is a RegressionModel of one field.
"""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from workbench.formats.exports.decision_ir import DecisionCase, DecisionIR, WeightFactor
from workbench.formats.exports.formula_translation import PmmlTranslator
from workbench.formats.exports.pmml_fields import (
    build_data_field,
    build_unparsable_check,
    iter_derived_fields,
)
from workbench.formats.exports.pmml_formulas import (
    OPERATORS,
    PmmlFormula,
    build_apply,
    build_derived_field,
    build_element,
    build_field_ref,
    combine_formulas,
    encode_category,
    get_type_attributes,
    to_formula,
)
from workbench.formats.exports.predicates import ALWAYS, Predicate, SimplePredicate
from workbench.formats.exports.program import ExportProgram
from workbench.model.outputs import PREDICTION, get_node_prediction, get_numeric_outputs
from workbench.objective.classification import TIE_TOLERANCE
from workbench.objective.regression import MEAN

# Scoring engines recurse over the nodes.
_MAX_LEVELS = 60
_NAMESPACE = "http://www.dmg.org/PMML-4_4"


def render_pmml(program: ExportProgram) -> str:
    decision_ir, schema = program.decision_ir, program.decision_ir.model.schema
    columns = list(program.source_transforms)
    target = _make_unique_name(schema.target, columns)
    # Columns and derived fields share one set of names.
    prefix = "tree_"
    while any(name.startswith(prefix) for name in (*columns, target)):
        prefix = "_" + prefix
    fields = [
        derived_field for transform in program.transforms for derived_field in iter_derived_fields(transform)
    ]
    fields += [
        field for derived in program.derived_variables for field in PmmlTranslator().build_fields(derived)
    ]
    is_readable: Predicate = ALWAYS
    if unparsable_checks := [
        predicate for predicate in map(build_unparsable_check, program.transforms) if predicate is not None
    ]:
        fields.append(
            build_derived_field(
                f"{prefix}unreadable", build_apply("if", combine_formulas("or", unparsable_checks, ""), 1, 0)
            )
        )
        is_readable = SimplePredicate(f"{prefix}unreadable", "<=", (0.0,))
    if decision_ir.has_fractional_routing:
        fields += _iter_fractional_fields(decision_ir, is_readable, prefix)
    if schema.is_regression and decision_ir.has_fractional_routing:
        predictor = build_element("NumericPredictor", name=f"{prefix}output{MEAN}", coefficient="1")
        tag, body = "RegressionModel", build_element("RegressionTable", predictor, intercept="0")
        attributes = {}
    else:
        tag, body = "TreeModel", _build_node_tree(decision_ir, is_readable, prefix)
        attributes = {"missingValueStrategy": "none", "noTrueChildStrategy": "returnLastPrediction"}
    target_values = () if schema.is_regression else (*schema.classes, *decision_ir.model.decision_names)
    classes = (build_element("Value", value=name) for name in dict.fromkeys(target_values))
    dictionary = [
        build_data_field(transform, program.options.missing)
        for transform in program.source_transforms.values()
    ]
    target_type = get_type_attributes(nominal=not schema.is_regression)
    dictionary.append(build_element("DataField", *classes, name=target, **target_type))
    inputs = (build_element("MiningField", name=name) for name in columns)
    model = build_element(
        tag,
        build_element("MiningSchema", *inputs, build_element("MiningField", name=target, usageType="target")),
        build_element("Output", *_iter_output_fields(decision_ir, [*columns, target], prefix)),
        build_element("LocalTransformations", *fields),
        body,
        functionName="regression" if schema.is_regression else "classification",
        **attributes,
    )
    document = build_element(
        "PMML",
        build_element("Header", build_element("Application", name="Tree Workbench")),
        build_element("DataDictionary", *dictionary, numberOfFields=str(len(dictionary))),
        model,
        xmlns=_NAMESPACE,
        version="4.4",
    )
    ElementTree.indent(document, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(document, "unicode")}\n'


def _build_node_tree(decision_ir: DecisionIR, is_readable: Predicate, prefix: str) -> Element:
    """Build the nested Node elements. A list's last case is its node's decision when no child's predicate is
    true.
    """
    cases = list(decision_ir.iter_cases(_MAX_LEVELS))
    path = [_build_node(decision_ir, cases[-1], is_readable, prefix)]
    for case in cases:
        if case.predicate is not None:
            del path[case.level + 1 :]
            path[-1].append(node := _build_node(decision_ir, case, case.predicate, prefix))
            path.append(node)
    # A row that fails `is_readable` stops above the root, with no prediction.
    return path[0] if is_readable == ALWAYS else build_element("Node", build_element("True"), path[0])


def _build_node(decision_ir: DecisionIR, case: DecisionCase, predicate: Predicate, prefix: str) -> Element:
    model = decision_ir.model
    score = str(get_node_prediction(model, case.node_index))
    if case.is_fractional:
        choices = (
            build_element(
                "Node",
                _build_predicate(SimplePredicate(f"{prefix}excess{index}", "<=", (TIE_TOLERANCE,))),
                score=name,
            )
            for index, name in enumerate(model.decision_names)
        )
        return build_element("Node", _build_predicate(predicate), *choices, score=score)
    if model.schema.is_regression:
        weight = repr(model.total_weights.item(case.node_index))
        return build_element(
            "Node", _build_predicate(predicate), id=str(case.node_index), score=score, recordCount=weight
        )
    counts, probabilities = (
        model.counts[case.node_index].tolist(),
        model.probabilities[case.node_index].tolist(),
    )
    classes = (
        build_element("ScoreDistribution", value=name, recordCount=repr(count), probability=repr(probability))
        for name, count, probability in zip(model.schema.classes, counts, probabilities, strict=True)
    )
    return build_element(
        "Node",
        _build_predicate(predicate),
        *classes,
        score=score,
        recordCount=repr(sum(counts)),
    )


def _build_predicate(predicate: Predicate) -> Element:
    if not isinstance(predicate, SimplePredicate):
        if not predicate.operands:
            return build_element("True" if predicate == ALWAYS else "False")
        return build_element(
            "CompoundPredicate",
            *map(_build_predicate, predicate.operands),
            booleanOperator=predicate.operator,
        )
    values = [encode_category(value) if isinstance(value, str) else repr(value) for value in predicate.values]
    operator = OPERATORS.get(predicate.relation, "equal")
    if not values:
        return build_element("SimplePredicate", field=predicate.variable, operator=operator)
    comparisons = [
        build_element("SimplePredicate", field=predicate.variable, operator=operator, value=value)
        for value in values
    ]
    return (
        comparisons[0]
        if len(comparisons) == 1
        else build_element("CompoundPredicate", *comparisons, booleanOperator="or")
    )


def _iter_fractional_fields(
    decision_ir: DecisionIR, is_readable: Predicate, prefix: str
) -> Iterator[Element]:
    """Yield fields for the row's fraction in each node, its outputs, and each decision's excess loss."""
    model, nodes = decision_ir.model, [term.node_index for term in decision_ir.terms]
    for number, term in enumerate(decision_ir.terms):
        yield build_derived_field(
            f"{prefix}fraction{number}",
            combine_formulas("product", [_build_factor(factor) for factor in term.factors], 1),
        )
    for index in [MEAN] * model.schema.is_regression + list(get_numeric_outputs(model).values()):
        total = _build_weighted_sum(f"{prefix}fraction", model.outputs[nodes, index].tolist())
        if is_readable != ALWAYS:
            total = build_apply("if", to_formula(is_readable), total)
        yield build_derived_field(f"{prefix}output{index}", total)
    if model.schema.is_regression:
        return
    decision_indices = range(len(decision_ir.model.decision_names))
    for index, losses in enumerate(decision_ir.expected_losses[nodes].T.tolist()):
        yield build_derived_field(f"{prefix}loss{index}", _build_weighted_sum(f"{prefix}fraction", losses))
    yield build_derived_field(
        f"{prefix}least",
        combine_formulas("min", [build_field_ref(f"{prefix}loss{index}") for index in decision_indices], 0),
    )
    for index in decision_indices:
        yield build_derived_field(
            f"{prefix}excess{index}",
            build_apply("-", build_field_ref(f"{prefix}loss{index}"), build_field_ref(f"{prefix}least")),
        )


def _build_weighted_sum(field_prefix: str, weights: list[float]) -> PmmlFormula:
    parts = [
        build_apply("*", build_field_ref(f"{field_prefix}{number}"), weight)
        for number, weight in enumerate(weights)
        if weight
    ]
    return combine_formulas("sum", parts, 0)


def _build_factor(factor: WeightFactor) -> Element:
    known = build_apply("if", to_formula(factor.predicate, encode_categories=True), 1, 0)
    return build_apply(
        "if", build_apply("isMissing", build_field_ref(factor.variable)), factor.if_missing, known
    )


def _iter_output_fields(decision_ir: DecisionIR, used_names: list[str], prefix: str) -> Iterator[Element]:
    model, is_regression = decision_ir.model, decision_ir.model.schema.is_regression

    def build_output(name: str, *formula: Element, nominal: bool = False, **attributes: str) -> Element:
        attributes |= get_type_attributes(nominal)
        return build_element("OutputField", *formula, name=_make_unique_name(name, used_names), **attributes)

    yield build_output(PREDICTION, nominal=not is_regression, feature="predictedValue")
    if is_regression and not decision_ir.has_fractional_routing:
        yield build_output(f"{prefix}node", nominal=True, feature="entityId", isFinalResult="false")
    for name, index in get_numeric_outputs(model).items():
        if not is_regression:
            name = f"probability({model.schema.classes[index]})"
        if decision_ir.has_fractional_routing:
            yield build_output(name, build_field_ref(f"{prefix}output{index}"), feature="transformedValue")
        elif is_regression:
            lookup = _build_node_lookup(f"{prefix}node", model.outputs[:, index].tolist())
            yield build_output(name, lookup, feature="transformedValue")
        else:
            yield build_output(name, feature="probability", value=model.schema.classes[index])


def _build_node_lookup(node_field: str, values: list[float]) -> Element:
    """Build a formula for the entry of `values` at the node index in `node_field`."""
    table = build_element("InlineTable")
    for node, value in enumerate(values):
        row = ElementTree.SubElement(table, "row")
        ElementTree.SubElement(row, "node").text = str(node)
        ElementTree.SubElement(row, "value").text = repr(value)
    key = build_element("FieldColumnPair", field=node_field, column="node")
    return build_element("MapValues", key, table, outputColumn="value", dataType="double")


def _make_unique_name(name: str, used_names: list[str]) -> str:
    while name in used_names:
        name = "tree_" + name
    return name
