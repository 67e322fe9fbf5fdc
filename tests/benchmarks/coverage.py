"""How often the 95 % intervals hold the true error, on data whose class probabilities are known.

The truth is that of the tree learned from all the rows, which is the tree that the user gets.
Run: python -m tests.benchmarks.coverage [--trials 500] [--preset c45] [--plan 10-fold] [--regression]
"""

import argparse
import itertools
import sys

import numpy as np

from tests.support.dependent_tables import GENERATORS
from tests.support.frames import make_table
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.intervals import Z
from workbench.evaluation.results import REGRESSION_METRICS
from workbench.evaluation.splits import select_training_task
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import ColumnSchema, ColumnType, Role
from workbench.table.dataset import Dataset, DatasetSchema
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import SetRole
from workbench.table.source import Source

MIN_COVERAGE, MAX_WIDTH = 0.92, 1.8
MAX_FALSE_POSITIVE_RATE = 0.05
PLANS = {
    "10-fold": ValidationPlan(),
    "5x10-fold": ValidationPlan(repeats=5),
    "leave-one-out": ValidationPlan(ValidationMethod.LEAVE_ONE_OUT),
    "hold-out": ValidationPlan(ValidationMethod.HOLDOUT),
}
INPUTS = (
    *(ColumnSchema(name, ColumnType.NUMERIC) for name in "abc"),
    ColumnSchema("d", ColumnType.NOMINAL, ("p", "q", "r")),
)
SCHEMA = DatasetSchema(INPUTS, "y", ("no", "yes"))
COSTS = CostMatrix(SCHEMA.classes, ((0, 1), (5, 0)))


def generate_features_and_probabilities(random, n_rows, rare):
    """Two columns matter and two are noise. The chance of "yes" averages 5 % or 50 %."""
    features = (*random.random((3, n_rows)), random.integers(3, size=n_rows, dtype=np.int32))
    a, b = features[:2]
    if rare:
        return features, np.where((a > 0.8) & (b > 0.8), 0.77, 0.02)
    return features, np.where(a > 0.5, 0.8, 0.2) + np.where(b > 0.5, 0.1, -0.1)


def simulate_coverage(n_rows, rare, matrix, settings, plan, trials):
    """The coverage, and the mean width as a multiple of the plain interval's on that many test rows."""
    random = np.random.default_rng([n_rows, rare])
    population, probabilities = generate_features_and_probabilities(random, 50_000, rare)
    cost_matrix = matrix.reindex_classes(SCHEMA.classes) if matrix else 1 - np.eye(2)
    covered, widths, plain_widths = 0, [], []
    for trial in range(trials):
        labels = np.zeros(1)
        while len(set(labels)) < 2:
            features, own_probabilities = generate_features_and_probabilities(random, n_rows, rare)
            labels = (random.random(n_rows) < own_probabilities).astype(np.int32)
        dataset = Dataset(SCHEMA, features, labels, np.ones(n_rows), np.arange(n_rows, dtype=np.int32))
        task = make_task(dataset, settings.with_overrides(seed=trial), matrix)
        evaluation = evaluate_task(task, matrix, plan)
        if_no, if_yes = cost_matrix[:, fit_model(task).model.predict(population).decisions]
        truth = np.mean((1 - probabilities) * if_no + probabilities * if_yes)
        variance = np.mean((1 - probabilities) * if_no**2 + probabilities * if_yes**2) - truth**2
        estimate = evaluation.test.value
        covered += estimate.low <= truth <= estimate.high
        widths.append(estimate.high - estimate.low)
        plain_widths.append(2 * Z * np.sqrt(variance / evaluation.confusion.sum()))
    return covered / trials, np.mean(widths) / np.mean(plain_widths)


def simulate_dependent_rows(kind, n_rows, has_signal, settings, plan, trials):
    """Return the coverage of the accuracy on new rows, patients or periods, the mean margin, and the rate of
    "Better than no tree". The tables go through the pipeline, which chooses the validation.
    """
    random = np.random.default_rng([n_rows, has_signal])
    population, probabilities = GENERATORS[kind](random, 200_000, has_signal)
    # The columns "weight" and "count" get the roles of those names.
    weight_names = [name for name in ("weight", "count") if name in population]
    weights = population[weight_names].prod(axis=1)
    recipe = Recipe(tuple(SetRole(name, Role(name)) for name in weight_names))
    features = [column.values for column in make_table(population.drop(columns=["y", *weight_names])).columns]
    if "date" in population:
        features[0] = np.full(len(population), features[0][-1])
    results = []
    for trial in range(trials):
        source = Source(make_table(GENERATORS[kind](random, n_rows, has_signal)[0], "y"), kind)
        config = RunConfig(recipe, settings.with_overrides(seed=trial), validation_plan=plan)
        run = run_experiment(Experiment(source, config)).run
        is_yes = np.array(run.model.schema.classes)[run.model.predict(features).decisions] == "yes"
        truth = np.average(np.where(is_yes, probabilities, 1 - probabilities), weights=weights)
        estimate = run.evaluation.accuracy
        results.append(
            (estimate.low <= truth <= estimate.high, estimate.margin, run.evaluation.beats_baseline)
        )
    return np.mean(results, axis=0)


def report_dependent_rows(kinds, row_counts, settings, plan, trials):
    """Print a line for each kind of table, and return whether all meet the limits."""
    print("table         rows  target  coverage  margin  better than no tree")
    passed = True
    for kind, n_rows, has_signal in itertools.product(kinds, row_counts, (False, True)):
        coverage, margin, better_rate = simulate_dependent_rows(
            kind, n_rows, has_signal, settings, plan, trials
        )
        meets_limits = coverage >= MIN_COVERAGE and (has_signal or better_rate <= MAX_FALSE_POSITIVE_RATE)
        passed &= meets_limits
        figures = f"{coverage:8.1%}  {margin:6.1%}  {better_rate:6.1%}{'' if meets_limits else '  missed'}"
        print(f"{kind:12} {n_rows:5}  {'signal' if has_signal else 'noise '}  {figures}", flush=True)
    return passed


def generate_regression_rows(random, n_rows, target_kind, has_signal):
    """Two columns matter and two are noise. The skewed target is log-normal, with a skewness of about 9."""
    features = generate_features_and_probabilities(random, n_rows, False)[0]
    scores = has_signal * ((features[0] > 0.5) + features[1]) + random.normal(size=n_rows)
    return features, np.exp(scores) if target_kind == "skewed" else scores


def simulate_regression(n_rows, target_kind, has_signal, settings, plan, trials):
    """Return the coverage of RMSE, MAE and R², and the rate of "Better than no tree"."""
    random = np.random.default_rng([n_rows, has_signal])
    population, actual = generate_regression_rows(random, 400_000, target_kind, has_signal)
    schema, results = DatasetSchema(INPUTS, "y", ("y",), is_regression=True), []
    for trial in range(trials):
        features, targets = generate_regression_rows(random, n_rows, target_kind, has_signal)
        rows = np.arange(n_rows, dtype=np.int32)
        dataset = Dataset(schema, features, np.zeros(n_rows), np.ones(n_rows), rows, targets=targets)
        task = make_task(dataset, settings.with_overrides(seed=trial))
        evaluation = evaluate_task(task, None, plan)
        errors = actual - fit_model(select_training_task(task, plan)).model.predict(population).decisions
        mse = np.mean(errors**2)
        truths = (np.sqrt(mse), np.abs(errors).mean(), 1 - mse / actual.var())
        estimates = map(evaluation.test.get_metric, REGRESSION_METRICS)
        is_covered = [
            estimate.low <= truth <= estimate.high for estimate, truth in zip(estimates, truths, strict=True)
        ]
        results.append((*is_covered, evaluation.beats_baseline))
    return np.mean(results, axis=0)


def report_regression(row_counts, settings, plan, trials):
    """Print a line for each kind of target, and return whether all meet the limits."""
    print("rows  target  inputs    RMSE     MAE      R²  better than no tree")
    passed = True
    for n_rows, kind, has_signal in itertools.product(row_counts, ("normal", "skewed"), (True, False)):
        *coverages, better_rate = simulate_regression(n_rows, kind, has_signal, settings, plan, trials)
        meets_limits = min(coverages) >= MIN_COVERAGE and (
            has_signal or better_rate <= MAX_FALSE_POSITIVE_RATE
        )
        passed &= meets_limits
        figures = "  ".join(f"{rate:6.1%}" for rate in (*coverages, better_rate)) + (
            "" if meets_limits else "  missed"
        )
        print(f"{n_rows:4}  {kind}  {'signal' if has_signal else 'noise '}  {figures}", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--preset", help="By default c45, or auto with --regression.")
    parser.add_argument("--regression", action="store_true", help="A normal and a heavily skewed target.")
    parser.add_argument("--plan", choices=PLANS, default="10-fold")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--dependent", nargs="+", choices=GENERATORS, help="Tables whose rows are dependent.")
    arguments = parser.parse_args()
    arguments.preset = arguments.preset or ("auto" if arguments.regression else "c45")
    if arguments.regression:
        sys.exit(
            not report_regression(
                arguments.rows, Settings(arguments.preset), PLANS[arguments.plan], arguments.trials
            )
        )
    if arguments.dependent:
        settings, plan = Settings(arguments.preset), PLANS[arguments.plan]
        sys.exit(
            not report_dependent_rows(arguments.dependent, arguments.rows, settings, plan, arguments.trials)
        )
    print(
        f"{arguments.preset}, {arguments.plan}, "
        f"{arguments.trials} trials\nrows  classes   measure  coverage  width"
    )
    passed = True
    for n_rows in arguments.rows:
        for rare in (False, True):
            for matrix in (None, COSTS):
                settings, plan = Settings(arguments.preset), PLANS[arguments.plan]
                coverage, width = simulate_coverage(n_rows, rare, matrix, settings, plan, arguments.trials)
                meets_limits = coverage >= MIN_COVERAGE and width <= MAX_WIDTH
                passed &= meets_limits
                kind = f"{'5 % rare' if rare else 'balanced'}  {'cost ' if matrix else 'error'}"
                print(
                    f"{n_rows:4}  {kind}    {coverage:8.1%}  "
                    f"{width:5.2f}{'' if meets_limits else '  missed'}",
                    flush=True,
                )
    sys.exit(not passed)


if __name__ == "__main__":
    main()
