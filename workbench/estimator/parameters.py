"""The estimators' signatures and docstrings, generated from the declared learning options."""

import inspect

from workbench.base.options import Option
from workbench.estimator.base import BaseTreeEstimator
from workbench.learning.options import FAMILIES, get_all_options
from workbench.learning.presets import PRESETS, Preset
from workbench.learning.registry import get_strategies
from workbench.learning.strategy import Strategy

_SHARED_PARAMETERS = {
    "column_costs": "what measuring each column costs, by name.",
    "monotonic_cst": "{column: 1 or -1}, or one of 1, 0 and -1 for each column of X. With 1, the "
    "prediction, or the probability of positive_class (by default the rarer), never falls as it rises.",
    "derive": 'further inputs that formulas compute from X, as ["NAME = FORMULA", ...] or {name: formula}.',
    "ignore": "columns of X that are not inputs, such as an outcome that only the matrix reads.",
    "counts": "a column of X that gives the number of cases for which each row stands.",
    "weights": "a column of X that holds sampling weights.",
    "group": 'a column of X whose rows pruning holds out together, or "none". By default it is detected.',
    "time": 'a column of X in whose order pruning holds rows out, or "none". By default it is detected.',
    "allow_empty_columns": "if True, predict even when a split column has no value in any row.",
    "sample_weight_kind": '"counts" (the default, as in scikit-learn) if a sample_weight of 2 stands for two '
    'rows, or "sampling" if only the ratios matter.',
}


def declare_parameters(estimator_class: type[BaseTreeEstimator], *own_names: str) -> None:
    """Give `estimator_class` the learning options that apply to it, and `own_names`, as parameters.

    They are added to its signature and docstring, for scikit-learn, editors and help().
    """

    def is_applicable(item: Option | Preset | Strategy) -> bool:
        return not (estimator_class._is_regression and item.needs_classes)

    lines = [f"preset: one of {', '.join(key for key, preset in PRESETS.items() if is_applicable(preset))}."]
    options = [option for option in get_all_options().values() if is_applicable(option)]
    for option in options:
        keys = [
            choice.key
            for choice in option.choices
            if option.key not in FAMILIES or is_applicable(get_strategies(option.key)[choice.key])
        ]
        lines.append(f"{option.key}: {option.help}" + (f" One of {', '.join(keys)}." if keys else ""))
    description = inspect.getdoc(estimator_class) or ""
    shared_lines = [f"{name}: {text}" for name, text in _SHARED_PARAMETERS.items()]
    default_line = "An option that is None takes the preset's value."
    estimator_class.__doc__ = "\n".join([description, *shared_lines, default_line, "", *lines])
    estimator_class._parameter_names = (*(option.key for option in options), *own_names, *_SHARED_PARAMETERS)
    first = list(inspect.signature(estimator_class.__init__).parameters.values())[:2]
    named = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in estimator_class._parameter_names
    ]
    vars(estimator_class.__init__)["__signature__"] = inspect.Signature([*first, *named])
