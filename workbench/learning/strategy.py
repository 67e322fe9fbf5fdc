"""The types that a strategy module can declare as its STRATEGY."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from workbench.base.options import Option

if TYPE_CHECKING:
    from workbench.learning.task import FitResult, Task


@dataclass(frozen=True, kw_only=True)
class Strategy:
    key: str
    label: str
    help: str
    position: int  # Sort key for display.
    options: tuple[Option, ...] = ()
    # Whether a comparison across the family includes it without its being named.
    is_compared_by_default: bool = True
    # Whether regression refuses it. No criterion applies to regression, whatever this says.
    needs_classes: bool = False


@dataclass(frozen=True, kw_only=True)
class Criterion(Strategy):
    """Two compiled functions of a branch-by-class table; builder/criterion.py specifies them."""

    purity: Callable[..., float]
    score: Callable[..., float] | None = None
    # Whether a column needs at least the average gain before it is ranked.
    needs_average_gain: bool = False
    # Whether a node stays a leaf when no split gains anything.
    needs_gain: bool = False


@dataclass(frozen=True, kw_only=True)
class Learner(Strategy):
    """A method that fits a model to a task's rows. The `pruning` option selects one by its key.

    `fit_model` applies the missing-value strategy before `learn`, and `max_leaves` after it.
    """

    learn: Callable[[Task], FitResult]


@dataclass(frozen=True, kw_only=True)
class PruningStrategy(Learner):
    """A greedy learner. `learn` also grows the tree, because it may hold rows out or grow several trees."""


class MissingRouting(IntEnum):
    """How the builder routes a row whose split feature is missing."""

    SEPARATE_CATEGORY = 0
    NODE_MODE = 1
    CLASS_MODE = 2
    FRACTIONAL = 3


def _keep_task(task: Task) -> Task:
    return task


@dataclass(frozen=True, kw_only=True)
class MissingStrategy(Strategy):
    routing: MissingRouting
    # Runs once on the training rows, before anything is grown.
    prepare: Callable[[Task], Task] = _keep_task
