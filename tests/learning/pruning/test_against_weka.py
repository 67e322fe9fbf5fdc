import pytest

from tests.support.model_factories import fit_preset, get_leaves
from tests.support.weka_oracle import CASES, load_dataset, read_reference_leaves


def format_weka_conditions(tree, node):
    condition = tree.get_condition(node)
    column_schema = tree.schema.inputs[condition.column]
    if column_schema.is_nominal:
        return f"{column_schema.name} = {column_schema.categories[condition.codes[0]]}"
    if condition.above is None:
        return f"{column_schema.name} <= {condition.up_to:g}"
    return f"{column_schema.name} > {condition.above:g}"


@pytest.mark.parametrize("name", CASES)
def test_the_same_leaves_with_the_same_classes_and_weights(name):
    key, _, preset, options = CASES[name]
    tree, expected = fit_preset(load_dataset(key), preset, **options).model, read_reference_leaves(name)
    own_result = {
        tuple(format_weka_conditions(tree, node) for node in tree.nodes.get_path(leaf)[1:]): leaf
        for leaf in get_leaves(tree)
    }
    assert own_result.keys() == expected.keys()
    for path, (label, weight) in expected.items():
        assert tree.schema.classes[tree.decisions[own_result[path]]] == label
        assert weight is None or tree.total_weights[own_result[path]] == pytest.approx(weight, abs=0.0051)
