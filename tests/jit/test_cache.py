"""The kernel cache, tested in subprocesses on a copy of the package that has one small extra kernel."""

import ast
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import workbench
from workbench.jit import cache

PACKAGE_DIRECTORY = Path(workbench.__file__).parent
MODULES = {
    "example_constants": "SCALE = 10\n",
    "example_layout": """
from typing import NamedTuple
from workbench import (
    example_constants,
)

FACTORS = (example_constants.SCALE, 1)

class Limits(NamedTuple):
    low: int
    high: int
""",
    "example_kernel": """
from workbench.jit.decorators import jit_helper, jit_kernel
from workbench.example_layout import FACTORS, Limits

@jit_helper
def scale_value(value):
    return value * FACTORS[0]

@jit_kernel
def scale_low(limits):
    return scale_value(limits.low)
""",
}
SCRIPT = """
from workbench.example_kernel import Limits, scale_low
print(scale_low(Limits(low=2, high=7)), "cached" if scale_low.stats.cache_hits else "compiled")
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME selects the cache on Linux")


@pytest.fixture
def checkout(tmp_path):
    package = tmp_path / "checkout" / "workbench"
    shutil.copytree(PACKAGE_DIRECTORY, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, source in MODULES.items():
        (package / f"{name}.py").write_text(source)
    return package.parent


def run_kernel(checkout, setup=""):
    environment = os.environ | {"XDG_CACHE_HOME": str(checkout.parent / "cache"), "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-B", "-c", setup + SCRIPT]
    result = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def edit_module(checkout, name, old, new):
    path = checkout / "workbench" / f"{name}.py"
    path.write_text(path.read_text().replace(old, new))


def test_key_follows_layouts_and_constants_but_not_other_modules_or_the_directory(checkout):
    assert run_kernel(checkout) == "20 compiled"
    edit_module(checkout, "example_layout", "low: int\n    high: int", "high: int\n    low: int")
    assert run_kernel(checkout) == "20 compiled"
    edit_module(checkout, "example_constants", "10", "11")
    assert run_kernel(checkout) == "22 compiled"
    edit_module(checkout, "gui/__init__", '"""', '""" ')
    assert run_kernel(checkout.rename(checkout.with_name("moved"))) == "22 cached"


def test_truncated_file_is_recompiled_and_replaced(checkout):
    run_kernel(checkout)
    (path,) = (checkout.parent / "cache").rglob("*.bin")
    path.write_bytes(path.read_bytes()[:-100])
    assert [run_kernel(checkout), run_kernel(checkout)] == ["20 compiled", "20 cached"]


def test_kernel_runs_without_a_writable_cache_directory(checkout):
    (checkout.parent / "cache").write_text("A file blocks the directory, even for root.")
    assert run_kernel(checkout) == "20 compiled"


def test_only_files_unused_for_a_month_are_evicted(checkout):
    directory = checkout.parent / "cache" / "tree-workbench" / "kernels"
    directory.mkdir(parents=True)
    for age_days in (29, 31):
        (path := directory / f"{age_days}.old").touch()
        os.utime(path, (time.time() - age_days * 86400,) * 2)
    run_kernel(checkout)
    assert [path.name for path in directory.glob("*.old")] == ["29.old"]


def test_stock_numba_compiles_when_the_version_is_untested(checkout):
    setup = """
from workbench.jit import numba_pipeline
assert numba_pipeline.is_tuning_supported()
numba_pipeline._TESTED_VERSION = (0, 1)
numba_pipeline.KernelCompiler.library_class = numba_pipeline.HelperCompiler.library_class = None
"""
    assert run_kernel(checkout, setup) == "20 compiled"


def test_dependencies_of_every_kernel_cover_its_imports_and_exclude_front_ends():
    trees = {
        ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts): ast.parse(source)
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if "jit.decorators import" in (source := path.read_text(encoding="utf-8"))
    }
    assert len(trees) > 10
    for name, tree in trees.items():
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        expected = {node.module for node in imports if node.level or node.module.startswith("workbench")}
        dependencies = cache.find_dependencies(name)
        assert expected <= dependencies
        assert not {element.split(".")[1] for element in dependencies} & {"cli", "gui", "formats", "figures"}
