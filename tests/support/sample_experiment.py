"""An experiment that holds every record type of format version 1."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from tests.support.frames import make_table
from workbench.evaluation.comparison import ComparisonConditions, compare_settings
from workbench.evaluation.complexity_curve import compute_complexity_curve
from workbench.evaluation.importance import compute_importance
from workbench.evaluation.learning_curve import compute_learning_curve
from workbench.evaluation.validation_plan import FoldFile, HeldOutTable, ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment, ExperimentNotes
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.learning.settings import Settings
from workbench.model.transforms import collapse_nodes
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import ColumnType, Role
from workbench.table.recipe import steps as steps
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition
from workbench.table.roles import with_default_roles
from workbench.table.source import ImportOptions, Source

N_ROWS = 157

RECIPE = Recipe(
    (
        steps.SetRole("weight", Role.WEIGHT),
        steps.SetColumnType("rooms", ColumnType.NOMINAL),
        steps.RenameColumn("Größe", "size"),
        steps.RenameValues("region", {"N": "north"}),
        steps.OrderValues("size", ("S", "M", "L")),
        steps.DeclareMissing("income", ("-1",), (-1.0,)),
        steps.Discretize("age", (30.0, 55.0), ("young", "middle", "old")),
        FilterRows((RowCondition("income", FilterOperator.GREATER, ("99000",), 99000.0),)),
    )
)


def make_loans_frame(n_rows=N_ROWS, seed=0):
    """Made-up loans, with gaps, dates, awkward names and an identifier."""
    random = np.random.default_rng(seed)
    income = random.uniform(10_000, 100_000, n_rows).round(2)
    region = random.choice(["N", "south", "<b>east</b> & 東"], n_rows)
    age = random.integers(18, 80, n_rows)
    risky = (income < 40_000) | ((region == "south") & (age <= 30))
    return pd.DataFrame(
        {
            "customer": [f"secret-{seed}-{number:04}" for number in range(n_rows)],
            "income": np.where(random.random(n_rows) < 0.1, np.nan, income),
            "region": np.where(random.random(n_rows) < 0.1, None, region),
            "age": age,
            "Größe": random.choice(["S", "M", "L"], n_rows),
            "rooms": random.integers(1, 4, n_rows),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, n_rows), "D"),
            "weight": random.choice([1.0, 1.0, 2.0], n_rows),
            "risk": np.where(risky ^ (random.random(n_rows) < 0.08), "bad", "good"),
        }
    )


def make_loans_table(n_rows=N_ROWS, seed=0):
    return with_default_roles(make_table(make_loans_frame(n_rows, seed), "risk"))


@cache
def make_full_experiment():
    source = Source(make_loans_table(), "loans.csv", options=ImportOptions(separator=";", missing=("n/a",)))
    matrix = CostMatrix(("good", "bad"), ((0.0, 1.0), (5.0, 0.0)))
    settings = Settings("cart", {"missing": "fractional", "min_leaf": 3})
    config = RunConfig(RECIPE, settings, matrix, {"rooms": 0.5}, ValidationPlan(folds=3))
    first = run_experiment(Experiment(source, config))
    task = resolve_config(source, config).task
    experiment = first.with_run_changed(
        1,
        name="First try",
        curve=compute_learning_curve(task, matrix, config.validation_plan, n_points=4),
        size_curve=compute_complexity_curve(task, matrix, config.validation_plan),
        importance=compute_importance(task, matrix, config.validation_plan),
    )
    test = HeldOutTable("later.csv", "0123", make_loans_table(41, seed=1))
    rules = Settings("c45", {"pruning": "rules"})
    experiment = run_experiment(
        experiment.with_config(
            settings=rules, validation_plan=ValidationPlan(ValidationMethod.TEST_TABLE, test=test)
        )
    )
    folds = ValidationPlan(
        ValidationMethod.FOLD_FILE, fold_file=FoldFile.from_numbers("loans.folds", np.arange(N_ROWS) % 3)
    )
    experiment = run_experiment(
        experiment.with_config(settings=Settings("c45"), validation_plan=folds, cost_matrix=None)
    )
    tree = experiment.run.model
    compared = compare_settings(
        task, matrix, config.validation_plan, {"pruning": ["none", "mdl", "error-based"]}
    )
    return replace(
        experiment.with_run_changed(3, edited_tree=collapse_nodes(tree, tree.nodes.depth == 2)[0]),
        config=config,
        current_run_number=1,
        comparison=replace(
            compared, conditions=ComparisonConditions(RECIPE, matrix, {"rooms": 0.5}, config.validation_plan)
        ),
        notes=ExperimentNotes(
            "Risk team", "risk@example.org", "Refusing costs 1; a default costs 5.\n\n<i>Draft</i>"
        ),
        view={"tab": 2, "tree": {"zoom": 1.25, "unfolded": [0, 1], "far": -math.inf, "found": None}},
    )
