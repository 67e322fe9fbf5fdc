"""A workbench for small, readable, cost-aware decision trees."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.estimator.classifier import TreeClassifier
    from workbench.estimator.regressor import TreeRegressor

__all__ = ["TreeClassifier", "TreeRegressor"]


def __getattr__(name: str) -> object:
    # Imported lazily, so that the GUI and the CLI start without scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from workbench.estimator.classifier import TreeClassifier
    from workbench.estimator.regressor import TreeRegressor

    return TreeClassifier if name == "TreeClassifier" else TreeRegressor
