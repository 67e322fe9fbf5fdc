"""Comparison of several settings on the same train/test splits."""

import itertools
import math
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from workbench.base.errors import WorkbenchError
from workbench.base.options import OptionValue
from workbench.base.threads import map_parallel
from workbench.evaluation.evaluate import CrossValidator, FoldResult
from workbench.evaluation.metrics import FoldMetrics, concatenate_metrics
from workbench.evaluation.results import Estimate, Evaluation, Metric
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.applicability import find_class_options, reject_class_options
from workbench.learning.options import FAMILIES, get_all_options
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.learning.task import Task
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import is_missing
from workbench.table.recipe.recipe import Recipe

MAX_COMBINATIONS = 2000

Choices = Mapping[str, Sequence[OptionValue]]


@dataclass(frozen=True, eq=False)
class ComparisonEntry:
    """The evaluation of one combination of settings.

    `difference_from_best` is the paired difference by which the best entry beats this one. `name` lists only
    the options that vary.
    """

    name: str
    settings: Settings
    evaluation: Evaluation
    difference_from_best: Estimate

    @property
    def is_tied(self) -> bool:
        """Whether the corrected paired test finds no significant difference from the best entry."""
        return self.difference_from_best.low <= 0


@dataclass(frozen=True)
class ComparisonConditions:
    """The inputs that all runs of a comparison share.

    It is outdated for a RunConfig with other conditions.
    """

    recipe: Recipe
    matrix: CostMatrix | None
    column_costs: dict[str, float]
    plan: ValidationPlan


@dataclass(frozen=True, eq=False)
class Comparison:
    """The entries completed so far, best first. `problems` has an error message for each failed one."""

    runs: tuple[ComparisonEntry, ...]
    varied_options: tuple[str, ...]
    planned_count: int
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    conditions: ComparisonConditions | None = None  # None if unknown.

    def __post_init__(self) -> None:
        if (
            not self.runs
            or not self.runs[0].is_tied
            or not set(self.varied_options) <= get_all_options().keys()
        ):
            raise WorkbenchError("The comparison has no best run, or names an unknown option.")

    @property
    def suggested(self) -> ComparisonEntry:
        """The smallest run that is tied with the best and, if the best run beats the baseline, does too."""
        candidates = [run for run in self.runs if run.is_tied]
        if self.runs[0].evaluation.beats_baseline:
            candidates = [run for run in candidates if run.evaluation.beats_baseline]
        return min(candidates, key=lambda run: run.evaluation.leaves)

    @property
    def is_finished(self) -> bool:
        return len(self.runs) + len(self.problems) >= self.planned_count


def get_default_choices(key: str, is_regression: bool = False) -> list[OptionValue]:
    """Return the values to compare for option `key` when the user specifies none."""
    if key in FAMILIES:
        return [
            strategy.key
            for strategy in get_strategies(key).values()
            if strategy.is_compared_by_default and not (is_regression and strategy.needs_classes)
        ]
    option = get_all_options()[key]
    return [False, True] if option.type is bool else [choice.key for choice in option.choices]


def format_option_value(key: str, value: OptionValue) -> str:
    option = get_all_options()[key]
    if option.choices:
        return next(choice.label for choice in option.choices if choice.key == value)
    displayed = {True: "on", False: "off"}[bool(value)] if option.type is bool else value
    return f"{option.label} {'unlimited' if displayed is None else displayed}"


def compare_settings(
    task: Task,
    matrix: CostMatrix | None,
    plan: ValidationPlan,
    choices: Choices,
    measure: Metric | None = None,
) -> Comparison:
    """Evaluate every combination of the option values in `choices`, and rank them by `measure`."""
    return deque(iter_comparisons(task, matrix, plan, choices, measure=measure), maxlen=1)[0]


def iter_comparisons(
    task: Task,
    matrix: CostMatrix | None,
    plan: ValidationPlan,
    choices: Choices,
    min_interval_seconds: float = 0,
    measure: Metric | None = None,
) -> Iterator[Comparison]:
    """Yield the partial comparison after each combination, at most once per `min_interval_seconds`."""
    if (planned_count := math.prod(map(len, choices.values()))) > MAX_COMBINATIONS:
        raise WorkbenchError(
            f"That makes {planned_count:,} combinations, and the limit is {MAX_COMBINATIONS:,}."
        )
    if empty_families := [family for family, keys in choices.items() if not keys]:
        raise WorkbenchError(f"Choose at least one value to compare for: {', '.join(empty_families)}.")
    combinations = [
        dict(zip(choices, candidate, strict=True)) for candidate in itertools.product(*choices.values())
    ]
    candidates = [task.settings.with_overrides(**values) for values in combinations]
    if task.is_regression:
        names = (name for candidate in candidates for name in find_class_options(candidate).values())
        reject_class_options(dict.fromkeys(names), task.dataset.schema.target)
    varied = tuple(key for key, values in choices.items() if len(values) > 1)
    validator = CrossValidator(task, matrix, plan, measure)
    is_missing_irrelevant = "missing" in varied and not _has_missing_values(validator)
    notes = (
        "No cell is missing, so the missing-value strategies all give the same trees.",
    ) * is_missing_irrelevant
    effective_settings = [
        candidate.with_overrides(missing=task.settings["missing"]) if is_missing_irrelevant else candidate
        for candidate in candidates
    ]
    leaderboard, problems, next_yield_time = _Leaderboard(validator), [], 0.0
    for number, (settings, result) in enumerate(
        zip(candidates, _iter_results(validator, effective_settings), strict=True), 1
    ):
        task.progress.report(number / planned_count, f"Comparing, method {number:,} of {planned_count:,}")
        name = " + ".join(format_option_value(key, settings[key]) for key in varied) or settings.summarize()
        if isinstance(result, WorkbenchError):
            problems.append(f"{name}: {result}")
        else:
            leaderboard.add(name, settings, *result)
        if leaderboard.runs and (time.monotonic() >= next_yield_time or number == planned_count):
            next_yield_time = time.monotonic() + min_interval_seconds
            yield Comparison(leaderboard.runs, varied, planned_count, tuple(problems), notes)
    if not leaderboard.runs:
        raise WorkbenchError(f"No method could run. {problems[0]}")


_Result = tuple[Evaluation, FoldMetrics] | WorkbenchError


def _iter_results(validator: CrossValidator, candidates: list[Settings]) -> Iterator[_Result]:
    """Yield the result of each of `candidates` in order. Folds run in parallel, and duplicates run once."""
    splits = validator.splits
    distinct = {repr(settings.to_dict()): settings for settings in candidates}
    splits.check_workload(len(distinct))
    baseline = validator.baseline_metrics

    def evaluate_fold(job: tuple[Settings, int]) -> FoldResult | WorkbenchError:
        try:
            return validator.evaluate_split(splits[job[1]], job[0])[0]
        except WorkbenchError as error:
            return error

    def aggregate_folds(results: list[FoldResult | WorkbenchError]) -> _Result:
        if errors := [fold_result for fold_result in results if isinstance(fold_result, WorkbenchError)]:
            return errors[0]
        fold_results = [fold_result for fold_result in results if isinstance(fold_result, FoldResult)]
        return validator.summarize(fold_results, baseline), concatenate_metrics(
            [fold_result.test for fold_result in fold_results]
        )

    folds = map_parallel(evaluate_fold, itertools.product(distinct.values(), range(len(splits))))
    cache: dict[str, _Result] = {}
    for settings in candidates:
        if (key := repr(settings.to_dict())) not in cache:
            cache[key] = aggregate_folds(list(itertools.islice(folds, len(splits))))
        yield cache[key]


def _has_missing_values(validator: CrossValidator) -> bool:
    datasets = {validator.task.dataset, validator.splits.test_dataset}
    return any(is_missing(values).any() for dataset in datasets for values in dataset.features)


class _Leaderboard:
    """Entries sorted by score, each with its paired difference from the best."""

    def __init__(self, validator: CrossValidator) -> None:
        self._validator = validator
        self._entries: list[tuple[ComparisonEntry, FoldMetrics]] = []

    @property
    def runs(self) -> tuple[ComparisonEntry, ...]:
        return tuple(run for run, _ in self._entries)

    def add(self, name: str, settings: Settings, evaluation: Evaluation, metrics: FoldMetrics) -> None:
        new = ComparisonEntry(name, settings, evaluation, Estimate(0, 0, 0))
        entries = sorted([*self._entries, (new, metrics)], key=self._get_sort_key)
        leader, best = entries[0]
        scorer, sampling = self._validator.scorer, self._validator.splits.sampling
        self._entries = [
            (
                replace(
                    run, difference_from_best=scorer.estimate_paired_difference(best, run_metrics, sampling)
                )
                if new in (run, leader)
                else run,
                run_metrics,
            )
            for run, run_metrics in entries
        ]

    def _get_sort_key(self, entry: tuple[ComparisonEntry, FoldMetrics]) -> tuple[float, float, int]:
        """Sort by rounded score (to ignore floating-point noise), leaf count, then number of
        changed options.
        """
        run, current_settings = entry[0], self._validator.task.settings
        loss = float(f"{-run.evaluation.measure.sign * run.evaluation.primary_estimate.mean:.12g}")
        return (
            loss,
            run.evaluation.leaves,
            len(run.settings.overrides.items() ^ current_settings.overrides.items()),
        )
