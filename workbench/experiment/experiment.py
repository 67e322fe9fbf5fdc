"""An experiment: a source table, the current run configuration, and all runs."""

from dataclasses import dataclass, field, replace
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.serialization import PER_ROW
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.complexity_curve import ComplexityCurve
from workbench.evaluation.importance import Importance
from workbench.evaluation.learning_curve import LearningCurve
from workbench.evaluation.refresh_comparison import RefreshResult
from workbench.evaluation.results import Evaluation
from workbench.evaluation.training_profile import TrainingProfile
from workbench.experiment.preparation import NO_ROWS_MESSAGE
from workbench.experiment.run_config import RunConfig
from workbench.learning.goal import DECIDE, RANK, find_rarest_class
from workbench.learning.task import FitResult
from workbench.model.rules import Model
from workbench.model.segments import NamedSegment, check_budget
from workbench.model.tree import Tree
from workbench.table.row_matching import RowDigests
from workbench.table.source import Source


@dataclass(frozen=True, eq=False)
class RunArchive:
    """What a run keeps of a table that was replaced: its `source` without rows, and digests of those rows."""

    source: Source
    digests: RowDigests | None = field(default=None, metadata=PER_ROW)


@dataclass(frozen=True, eq=False)
class Run:
    """All results but `edited_evaluation` describe the method, and say nothing about an edited tree.

    Each is None until it is computed. `name` is set by the user, and may be empty.
    `missing_rates`, by split column, and `profile` are set only where they cannot be computed: in a copy
    without rows, and in a run with an `archive`, whose table is no longer the experiment's.
    """

    number: int
    name: str
    config: RunConfig
    fit_result: FitResult
    edited_tree: Tree | None = None
    evaluation: Evaluation | None = None
    curve: LearningCurve | None = None
    size_curve: ComplexityCurve | None = None
    importance: Importance | None = None
    missing_rates: dict[str, float] = field(default_factory=dict)
    # As `resolve_config` chose them. Version 1 files have no positive class.
    goal: str = DECIDE
    positive_class: str | None = None
    named_segments: tuple[NamedSegment, ...] = ()
    # The roots of the subtrees of `edited_tree` that the method learned; None if that was not recorded.
    learned_nodes: tuple[int, ...] | None = None
    edited_evaluation: Evaluation | None = None
    profile: TrainingProfile | None = None
    archive: RunArchive | None = None
    refresh: RefreshResult | None = None

    @property
    def ranked_class(self) -> int | None:
        """`positive_class_index` under the goal RANK, else None."""
        return self.positive_class_index if self.goal == RANK else None

    @property
    def positive_class_index(self) -> int:
        """The index of the class to rank in the model's classes."""
        if self.positive_class in (classes := self.model.schema.classes):
            return classes.index(self.positive_class)
        return find_rarest_class(self.display_tree.counts[0])

    @property
    def model(self) -> Model:
        return self.fit_result.model if self.edited_tree is None else self.edited_tree

    @property
    def display_tree(self) -> Tree:
        """The tree to draw for `model`, including manual edits."""
        return self.fit_result.display_tree if self.edited_tree is None else self.edited_tree

    @property
    def model_evaluation(self) -> Evaluation | None:
        """The evaluation that describes `model`, if there is one."""
        return self.evaluation if self.edited_tree is None else self.edited_evaluation

    @property
    def title(self) -> str:
        return self.name or self.config.settings.summarize()


@dataclass(frozen=True)
class ExperimentNotes:
    author: str = ""
    contact: str = ""
    text: str = ""


@dataclass(frozen=True, eq=False)
class Experiment:
    """The immutable state of a document. `view` holds each panel's display state as JSON values."""

    source: Source
    config: RunConfig = field(default_factory=RunConfig)
    runs: tuple[Run, ...] = ()
    current_run_number: int | None = None
    comparison: Comparison | None = None
    notes: ExperimentNotes = field(default_factory=ExperimentNotes)
    view: dict[str, Any] = field(default_factory=dict)
    segment_budget: float | None = None  # The fraction of rows for which segments are selected.
    class_colours: dict[str, str] = field(default_factory=dict)  # "#rrggbb" by class name.

    def __post_init__(self) -> None:
        check_budget(self.segment_budget)
        numbers = {run.number for run in self.runs}
        if len(numbers) != len(self.runs):
            raise WorkbenchError("Two runs have the same number.")
        if self.current_run_number is not None and self.current_run_number not in numbers:
            raise WorkbenchError(f"There is no run {self.current_run_number}.")

    @property
    def has_rows(self) -> bool:
        """A copy that was saved without its rows keeps the columns, empty."""
        return self.source.table.n_rows > 0

    @property
    def has_run_rows(self) -> bool:
        """Whether the experiment holds the rows of the current run."""
        return self.has_rows and not (self.run and self.run.archive)

    @property
    def run(self) -> Run | None:
        return self.get_run(self.current_run_number)

    @property
    def next_run_number(self) -> int:
        return max((run.number for run in self.runs), default=0) + 1

    def get_run(self, number: int | None) -> Run | None:
        return next((run for run in self.runs if run.number == number), None)

    def get_run_source(self, run: Run) -> Source:
        """Return the source that `run` learned from, which has no rows if it has been replaced."""
        return run.archive.source if run.archive else self.source

    def isolate_run(self) -> "Experiment":
        """Return an experiment whose source is that of the current run, to score, export or report it."""
        run = self.run
        if run is None or run.archive is None:
            return self
        return replace(self, source=run.archive.source, config=run.config, runs=(run,))

    def with_config(self, **config_fields: Any) -> "Experiment":
        return replace(self, config=replace(self.config, **config_fields))

    def with_run(self, run: Run) -> "Experiment":
        """Return a copy in which `run` is current, added or replacing the run with the same number."""
        runs = sorted(
            [*(other_run for other_run in self.runs if other_run.number != run.number), run],
            key=_get_run_number,
        )
        return replace(self, runs=tuple(runs), current_run_number=run.number)

    def with_run_changed(self, number: int, **run_fields: Any) -> "Experiment":
        runs = (replace(run, **run_fields) if run.number == number else run for run in self.runs)
        return replace(self, runs=tuple(runs))

    def without_run(self, number: int) -> "Experiment":
        runs = tuple(run for run in self.runs if run.number != number)
        latest = runs[-1].number if runs else None
        return replace(
            self,
            runs=runs,
            current_run_number=latest if self.current_run_number == number else self.current_run_number,
        )

    def select_matching_run(self) -> "Experiment":
        """Return a copy whose current run has `run.config == self.config`, or `self` if none has.

        The current run is preferred, then the newest on the experiment's table.
        """
        newest_first = (self.run, *(run for run in reversed(self.runs) if not run.archive))
        matching_run = next((run for run in newest_first if run and run.config == self.config), None)
        return (
            self
            if matching_run is None or matching_run is self.run
            else replace(self, current_run_number=matching_run.number)
        )


def describe_absent_rows(run: Run | None) -> str:
    """Return why the experiment lacks the rows of `run`."""
    if run and run.archive:
        return f"This needs the rows of run {run.number}, and its table has been replaced."
    return NO_ROWS_MESSAGE


def _get_run_number(run: Run) -> int:
    return run.number
