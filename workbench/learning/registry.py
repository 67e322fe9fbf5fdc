"""Discovery of the modules that declare a STRATEGY."""

import importlib
import pkgutil
from functools import cache
from typing import Any

_PACKAGES = {"criterion": ("criteria",), "pruning": ("learners", "pruning"), "missing": ("missing",)}


@cache
def get_strategies(family: str) -> dict[str, Any]:
    """Return the strategies of `family` ("criterion", "pruning" or "missing") by key, in display order."""
    packages = [importlib.import_module(f"workbench.learning.{name}") for name in _PACKAGES[family]]
    modules = [
        importlib.import_module(module.name)
        for package in packages
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + ".")
    ]
    declared_strategies = [module.STRATEGY for module in modules if hasattr(module, "STRATEGY")]
    return {
        strategy.key: strategy
        for strategy in sorted(declared_strategies, key=lambda strategy: strategy.position)
    }
