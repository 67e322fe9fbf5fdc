"""All learning options: strategy families, general options and strategy-specific options."""

from functools import cache

from workbench.base.options import Option, OptionChoice
from workbench.learning.goal import POSITIVE_CLASS_OPTION
from workbench.learning.registry import get_strategies

FAMILIES = {
    "criterion": ("Criterion", "How a node's candidate splits are scored.", "gain"),
    "pruning": ("Pruning", "How branches that only fit noise are removed.", "none"),
    "missing": ("Missing values", "What happens to a row with a missing value at a split.", "own-value"),
}

_SPLIT_CHOICES = (
    OptionChoice("multiway", "Multiway splits", "Every value of a category column gets its own branch."),
    OptionChoice("binary", "Binary splits", "The values are divided into the best two groups."),
    OptionChoice("grouped", "Grouped splits", "Values that behave alike share a branch."),
)
_MAX_INT32 = 2**31 - 1

GENERAL_OPTIONS = (
    POSITIVE_CLASS_OPTION,
    Option("splits", "Categories", "How a column of categories is divided.", str, "multiway", _SPLIT_CHOICES),
    Option(
        "min_leaf", "Minimum leaf size", "A split needs two branches with at least this many rows.",
        int, 1, minimum=1, maximum=_MAX_INT32,
    ),
    Option(
        "max_depth", "Maximum depth", "The most splits between the root and a leaf.",
        int, None, minimum=0, maximum=_MAX_INT32,
    ),
    Option(
        "max_leaves", "Maximum leaves", "Keep the best tree with at most this many leaves.",
        int, None, minimum=1, maximum=_MAX_INT32,
    ),
    Option("intervals", "Numeric ranges", "Also try splits such as 20 < age ≤ 35.", bool, False),
    Option(
        "lookahead", "Lookahead", "Score each split by the best splits beneath it. Much slower.", bool, False
    ),
    Option(
        "cautious_thresholds", "Threshold penalty",
        "C4.5's rules for numbers: no tiny sides, and a charge for the thresholds tried.", bool, False,
        needs_classes=True,
    ),
    Option(
        "smoothing", "Probability smoothing",
        "Rows of each class added to every leaf, so that small leaves are less sure. 1 is Laplace's rule.",
        float, 0.0, minimum=0, maximum=1000, needs_classes=True,
    ),
    Option(
        "thrift", "Weight of column costs",
        "How strongly to avoid columns that cost something to measure, from 0 (not at all) to 1.",
        float, 1.0, minimum=0, maximum=1,
    ),
    Option(
        "seed", "Random seed", "The same seed gives the same folds and the same tree.",
        int, 1, minimum=0, maximum=_MAX_INT32,
    ),
)  # fmt: skip


@cache
def get_all_options() -> dict[str, Option]:
    options = []
    for family, (label, help_line, default) in FAMILIES.items():
        choices = tuple(
            OptionChoice(strategy.key, strategy.label, strategy.help)
            for strategy in get_strategies(family).values()
        )
        options.append(
            Option(family, label, help_line, str, default, choices, needs_classes=family == "criterion")
        )
    options += GENERAL_OPTIONS
    for family in FAMILIES:
        options += [option for strategy in get_strategies(family).values() for option in strategy.options]
    return {option.key: option for option in options}
