"""Convert a tree to a networkx graph, and write it as DOT or GraphML."""

import re
import textwrap
from functools import partial
from pathlib import Path

import networkx as nx

from workbench.base.files import atomic_write, write_text
from workbench.figures.colours import LIGHT, blend_colours, resolve_decision_colours
from workbench.figures.tree.target_scales import compute_target_scales
from workbench.model.branch_conditions import BranchConditions
from workbench.model.default_branches import get_explicit_split, get_missing_routing
from workbench.model.formatting import (
    format_condition,
    format_decision,
    format_node_size,
    format_target_value,
    replace_unprintable,
)
from workbench.model.outputs import get_node_prediction, get_numeric_outputs
from workbench.model.tree import Tree

_MAX_LINE_LENGTH = 120


def build_tree_graph(tree: Tree) -> nx.DiGraph:
    """Build a directed graph of `tree`.

    Nodes have the attributes label, decision, rows and colour; test and missing, or else leaf; and a count
    per class or the prediction range. Edges have a label.
    """
    schema, nodes = tree.schema, tree.nodes
    graph = nx.DiGraph(target=replace_unprintable(schema.target))
    if schema.is_regression:
        numbers = {name: tree.outputs[:, index] for name, index in get_numeric_outputs(tree).items()}
    else:
        unit = "weight" if tree.is_weighted else "rows"
        names = (replace_unprintable(f"{unit} of {name}") for name in schema.classes)
        numbers = dict(zip(names, tree.counts.T, strict=True))
    for node, colour in enumerate(_list_node_colours(tree)):
        prediction = get_node_prediction(tree, node)
        if isinstance(prediction, str):
            prediction, label = replace_unprintable(prediction), format_decision(tree, tree.decisions[node])
        else:
            label = format_target_value(tree, prediction)
        attributes = {"decision": prediction, "rows": float(tree.row_counts[node]), "colour": colour}
        if nodes.n_children[node]:
            attributes["test"] = replace_unprintable(schema.inputs[nodes.column[node]].name)
            attributes["missing"], label = get_missing_routing(tree, node), f"{attributes['test']}?"
        else:
            attributes["leaf"] = int(tree.leaf_numbers[node])
        attributes |= {name: values.item(node) for name, values in numbers.items()}
        graph.add_nodes_from([(node, {"label": replace_unprintable(label)} | attributes)])
    conditions = BranchConditions(nodes, partial(get_explicit_split, tree))
    for node in nodes.n_children.nonzero()[0].tolist():
        for child in nodes.get_children(node):
            label = format_condition(schema, conditions.get_condition(child))
            graph.add_edge(node, child, label=replace_unprintable(label))
    return graph


def _list_node_colours(tree: Tree) -> list[str]:
    if not tree.schema.is_regression:
        colours = resolve_decision_colours(tree)
        return [colours[decision] for decision in tree.decisions.tolist()]
    return list(map(compute_target_scales(tree).colour_scale.get_colour, tree.decisions.tolist()))


def write_graphml(tree: Tree, path: Path) -> None:
    with atomic_write(path) as temporary_path:
        nx.write_graphml_xml(build_tree_graph(tree), temporary_path)


def write_dot(tree: Tree, path: Path) -> None:
    graph, total_weight = build_tree_graph(tree), float(tree.total_weights[0]) or 1
    lines = [
        "digraph tree {",
        "  ordering=out;",
        f'  node [shape=box, style="rounded,filled", fontname=Helvetica, color="{LIGHT.border}"];',
        f'  edge [fontname=Helvetica, fontsize=11, arrowhead=none, color="{LIGHT.edge}"];',
    ]
    for node, attributes in graph.nodes(data=True):
        fill = (
            LIGHT.node_fill
            if "test" in attributes
            else blend_colours(LIGHT.node_fill, attributes["colour"], 0.4)
        )
        prefix = f"leaf {attributes['leaf']}: " if "leaf" in attributes else ""
        label = _format_label(attributes["label"], prefix + format_node_size(tree, node))
        lines.append(f'  {node} [label={label}, fillcolor="{fill}"];')
    for parent, child, label in graph.edges(data="label"):
        pen_width = 1 + 6 * tree.total_weights[child] / total_weight
        lines.append(f"  {parent} -> {child} [label={_format_label(label)}, penwidth={pen_width:.1f}];")
    write_text(path, "\n".join([*lines, "}\n"]))


def _format_label(*texts: str) -> str:
    """Return a DOT label with each of `texts` on its own line, wrapped if longer than _MAX_LINE_LENGTH.

    Graphviz rejects a quoted string over 16,384 bytes, so each line is one string, and "+" joins them.
    """
    lines = [
        line
        for text in texts
        for line in (textwrap.wrap(text, _MAX_LINE_LENGTH) if len(text) > _MAX_LINE_LENGTH else [text])
    ]
    return '"' + '\\n" + "'.join(map(_escape_label, lines)) + '"'


def _escape_label(text: str) -> str:
    """Escape `text` for Graphviz, which interprets backslashes and HTML entities even in a quoted label."""
    return re.sub(r"&(?=#?\w+;)", "&amp;", text.replace("\\", "\\\\").replace('"', '\\"'))
