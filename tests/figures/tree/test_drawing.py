import numpy as np
import pytest

from tests.support.trees import make_chain_tree, make_random_tree, make_tennis_tree, make_tree
from workbench.figures.colours import get_class_colours
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeStyle, layout_tree
from workbench.figures.tree.expansion import (
    MIN_LEGIBLE_ZOOM,
    compute_fit_zoom,
    expand_to_depth,
    expand_to_leaf_count,
    expand_to_size,
)
from workbench.figures.tree.text_metrics import measure_text_width
from workbench.model.node_mapping import map_nearest_node
from workbench.model.split import Split
from workbench.model.transforms import collapse_nodes

pytestmark = pytest.mark.usefixtures("qapp")


def compute_overlap_matrix(first, second):
    """Which areas of the first list share any room with which of the second."""
    starts, ends = (
        np.maximum(first[:, None, :2], second[:, :2]),
        np.minimum(first[:, None, 2:], second[:, 2:]),
    )
    return (starts <= ends).all(axis=2)


def make_random_drawing(seed, horizontal):
    """Partly pruned, with pruned nodes shown, and partly folded."""
    random, unpruned_tree = np.random.default_rng(seed), make_random_tree(seed, 20 + 12 * seed)
    cut = random.random(len(unpruned_tree.nodes)) < 0.1
    cut[0] = False
    outline = DisplayTree(collapse_nodes(unpruned_tree, cut)[0], unpruned_tree if seed % 2 else None)
    unfolded = {key for key in expand_to_depth(outline)[0] if random.random() < 0.9} | {0}
    return layout_tree(outline, unfolded, TreeStyle(horizontal, rate_class=1 if seed % 3 == 0 else None))


@pytest.mark.parametrize("horizontal", [False, True])
@pytest.mark.parametrize("seed", range(14))
def test_nothing_overlaps(seed, horizontal):
    drawing = make_random_drawing(seed, horizontal)
    assert np.array_equal(
        compute_overlap_matrix(drawing.areas + np.array([-4, -4, 4, 4]), drawing.areas),
        np.eye(len(drawing.keys)),
    )
    assert drawing.areas.min() > 0
    assert (drawing.areas[:, 2:] < [drawing.width, drawing.height]).all()

    # The part of each edge that runs along the level meets no box, and no other family's.
    edge_areas, front = drawing.edge_areas[1:].copy(), int(not horizontal)
    edge_areas[:, front], edge_areas[:, front + 2] = (
        drawing.bend_positions[1:] - 5,
        drawing.bend_positions[1:] + 5,
    )
    assert not compute_overlap_matrix(edge_areas, drawing.areas).any()
    family = drawing.parents[1:]
    assert not (compute_overlap_matrix(edge_areas, edge_areas) & (family[:, None] != family)).any()

    for box, (left, top, right, bottom) in enumerate(drawing.areas):
        card = drawing.get_node_box(box)
        texts = np.array(
            [
                (
                    run.x,
                    run.y - run.font_spec.size + 1,
                    run.x + measure_text_width(run.text, run.font_spec),
                    run.y + 1,
                )
                for run in card.runs
            ]
        )
        assert texts.min() >= 0
        assert (texts[:, 2:] <= [right - left, bottom - top]).all()
        assert np.array_equal(compute_overlap_matrix(texts, texts), np.eye(len(texts)))


@pytest.mark.parametrize("seed", range(4))
def test_parents_are_centred_over_children_in_order(seed):
    drawing = make_random_drawing(seed, horizontal=False)
    middles = drawing.areas[:, [0, 2]].mean(axis=1)
    for box, children in enumerate(drawing.children):
        if children:
            assert middles[box] == pytest.approx(middles[[children[0], children[-1]]].mean(), abs=0.2)
            assert (np.diff(middles[children]) > 0).all()


def test_a_leaf_tucks_in_above_its_neighbours_branches():
    outline = DisplayTree(make_tennis_tree())
    drawing = layout_tree(outline, expand_to_depth(outline)[0], TreeStyle())
    assert drawing.areas[1, 2] > drawing.areas[4, 0]


@pytest.mark.parametrize("horizontal", [False, True])
def test_the_first_view_is_legible_and_its_stubs_account_for_every_leaf(horizontal):
    tree = make_random_tree(5, 3000, longest=8)
    outline = DisplayTree(tree)
    drawing = layout_tree(
        outline, expand_to_size(outline, TreeStyle(horizontal), 900, 600), TreeStyle(horizontal)
    )
    assert len(drawing.keys) > 10
    assert compute_fit_zoom(drawing, 900, 600) >= MIN_LEGIBLE_ZOOM
    ends = [words for words, below in zip(drawing.node_texts, drawing.children, strict=True) if not below]
    hidden = [int(words.band_text.split()[0].replace(",", "")) if words.is_collapsed else 1 for words in ends]
    assert sum(hidden) == tree.n_leaves


def test_folding_to_a_number_of_leaves():
    outline = DisplayTree(make_random_tree(5, 300, longest=8))
    drawing = layout_tree(outline, expand_to_leaf_count(outline, 20), TreeStyle())
    assert 17 <= sum(not below for below in drawing.children) <= 20


def test_a_tree_thousands_of_levels_deep():
    outline = DisplayTree(make_chain_tree(2500))
    assert len(layout_tree(outline, expand_to_depth(outline)[0], TreeStyle()).keys) == 5001
    assert outline.count_hidden_leaves(0) == 2501


def test_pruned_nodes_restore_all_that_was_pruned():
    unpruned_tree = make_random_tree(2, 200, longest=8)
    pruned, _ = collapse_nodes(unpruned_tree, unpruned_tree.nodes.depth == 2)
    outline = DisplayTree(pruned, unpruned_tree)
    drawing = layout_tree(outline, expand_to_depth(outline)[0], TreeStyle())
    assert len(drawing.keys) == len(unpruned_tree.nodes) > len(pruned.nodes)
    assert [outline.get_condition(key) for key in drawing.keys[1:]] == [
        DisplayTree(unpruned_tree).get_condition(node) for node in range(1, len(unpruned_tree.nodes))
    ]


def test_a_raised_subtree_shows_the_branches_that_it_replaced():
    unpruned_tree = make_tennis_tree()
    raised = make_tree(unpruned_tree.schema, [Split(1, threshold=77.5), None, None], [[1, 7], [4, 2]])
    outline = DisplayTree(raised, unpruned_tree)
    assert [outline.resolve_key(key) for key in outline.get_children(0)] == [
        (raised, 1),
        (raised, 2),
        (unpruned_tree, 1),
        (unpruned_tree, 2),
    ]


def test_a_node_is_found_again_after_renumbering():
    tree = make_tennis_tree()
    pruned, _ = collapse_nodes(tree, np.arange(8) == 2)
    assert [map_nearest_node(tree, pruned, node) for node in range(8)] == [0, 1, 2, 3, 2, 2, 4, 5]


def test_every_class_has_its_own_lasting_colour():
    assert len(set(get_class_colours(1000))) == 1000
    assert get_class_colours(26)[:19] == get_class_colours(19)
