"""Rules for imports that import-linter's contracts do not express."""

import ast
import graphlib
from pathlib import Path

import pytest

import workbench

ROOT = Path(workbench.__file__).parents[1]


@pytest.fixture(scope="module")
def syntax_trees():
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
            path.read_bytes()
        )
        for path in (ROOT / "workbench").rglob("*.py")
    }


def find_imports(tree, module_names):
    """Yield the modules that `tree` imports, including inside functions and for type checking."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "The kernel cache key and this test follow only absolute imports."
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in module_names else node.module


def test_modules_form_no_import_cycle(syntax_trees):
    graph = {name: set(find_imports(tree, syntax_trees)) for name, tree in syntax_trees.items()}
    # A cycle raises CycleError, which lists its modules.
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("workbench.base.errors") < order.index("workbench.cli.main")


def test_only_strategy_discovery_imports_by_string(syntax_trees):
    dynamic_names = {"import_module", "meta_path"}
    dynamic_importers = {
        name
        for name, tree in syntax_trees.items()
        for node in ast.walk(tree)
        if dynamic_names & {getattr(node, field, None) for field in ("id", "attr", "name")}
        or (isinstance(node, ast.Call) and ast.unparse(node.func).endswith("__import__"))
    }
    assert dynamic_importers == {"workbench.learning.registry"}
