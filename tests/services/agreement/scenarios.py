"""Seeded random tables, recipes and models for comparing scorers.

To cover a new feature, add a generator to COLUMN_GENERATORS, STEP_GENERATORS or SETTINGS, and add the
feature's output to compute_expected_outputs and to each scorer that produces it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter

from tests.support.export_models import list_outputs
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_table
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import Role, Table
from workbench.table.dataset import recode_column
from workbench.table.pandas_adapter import convert_series
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition
from workbench.table.recipe.steps import (
    DeclareMissing,
    DeriveColumn,
    Discretize,
    RenameColumn,
    RenameValues,
    SetRole,
)

TARGET = "loan outcome"
CLASSES = ("bad", "good", "überfällig")
DECISIONS = ("reject", "accept", "refer's desk")
TRAINING_ROW_COUNT, SCORING_ROW_COUNT = 240, 60
FILE_FORMATS = ("csv", "xlsx", "parquet")


@dataclass(frozen=True)
class GeneratedColumn:
    """`values` are the true values. `cells_by_format` overrides how a file format stores them."""

    values: pd.Series
    cells_by_format: dict[str, pd.Series]

    def get_cells(self, file_format):
        return self.cells_by_format.get(file_format, self.values).where(self.values.notna())


def generate_numbers(random, row_count):
    return GeneratedColumn(pd.Series(random.normal(50, 20, row_count).round(1)), {})


def generate_categories(random, row_count):
    return GeneratedColumn(pd.Series(random.choice(["Zürich", "東京", "d'Arc", "north"], row_count)), {})


def generate_percentages(random, row_count):
    permilles = pd.Series(random.integers(0, 1000, row_count))
    return GeneratedColumn(permilles / 1000, {"csv": permilles.map(lambda value: f"{value / 10}%")})


def generate_censored_numbers(random, row_count):
    numbers = pd.Series(random.integers(0, 40, row_count) / 2)
    texts = numbers.map(lambda value: "<5" if value < 5 else "> 15" if value > 15 else str(value))
    values = numbers.clip(np.nextafter(5, 0), np.nextafter(15, 99))
    return GeneratedColumn(values, dict.fromkeys(FILE_FORMATS, texts))


def generate_zoned_times(random, row_count):
    utc_times = pd.Series(
        pd.Timestamp("2024-03-30") + pd.to_timedelta(random.integers(0, 60, row_count), "h")
    )
    local_times = utc_times.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
    texts = local_times.map(pd.Timestamp.isoformat)
    return GeneratedColumn(utc_times, {"csv": texts, "xlsx": texts, "parquet": local_times})


COLUMN_GENERATORS = {
    "annual income": generate_numbers,
    "home région": generate_categories,
    "credit used": generate_percentages,
    "lab result": generate_censored_numbers,
    "opened at": generate_zoned_times,
}
# Formulas by the column that they stand in for, so that the tree has to split on them.
FORMULAS = {
    "annual income": (
        "[annual income] / (1.5 - [credit used])",
        "LN([annual income]) + SQRT([credit used])",
        "ROUND(MAX([annual income], [lab result] * 4) / 3)",
    ),
    "opened at": (
        "DAYS([opened at], '2024-03-01') * 24 + HOUR([opened at])",
        "IF(WEEKDAY([opened at]) >= 6 AND MONTH([opened at]) = 3, 'weekend <& March>', 'later')",
    ),
    "home région": (
        "CONTAINS([home région], 'Ü') OR [home région] = '東京'",
        "IF(ISMISSING([lab result]), 'untested', [home région])",
    ),
}


def generate_formula_steps(random):
    steps = []
    for name, formulas in FORMULAS.items():
        steps += [DeriveColumn(f"from {name}", str(random.choice(formulas))), SetRole(name, Role.IGNORED)]
    return steps


# Each takes the random generator and returns recipe steps. A scenario uses a random subset, in this order.
STEP_GENERATORS = (
    lambda random: [SetRole(str(random.choice(list(COLUMN_GENERATORS))), Role.IGNORED)],
    lambda random: [SetRole("row weight", Role.WEIGHT)],
    lambda random: [SetRole("customer group", Role.GROUP)],
    lambda random: [FilterRows((RowCondition("annual income", FilterOperator.LESS, ("20",), 20.0),))],
    lambda random: [RenameValues("home région", {"north": "Zürich"})],
    lambda random: [DeclareMissing("home région", ("d'Arc",))],
    generate_formula_steps,
    lambda random: [Discretize("lab result", (5.0, 15.0), ("low", "normal", "high"))],
    lambda random: [Discretize("credit used", (0.25, 0.6), ("low", "medium", "high"))],
    lambda random: [RenameColumn("annual income", "salary")],
    lambda random: [RenameColumn(TARGET, "status")],
)
SETTINGS = (
    Settings("auto"),
    Settings("id3", {"min_leaf": 8}),
    Settings("c45", {"min_leaf": 8}),
    Settings("cart"),
)
REGRESSION_SETTINGS = (
    Settings("auto"),
    Settings("cart", {"missing": "fractional", "pruning": "none", "min_leaf": 15}),
    Settings("cart"),
)
HEADER_SPELLINGS = (
    str,
    lambda name: f" {name} ",
    lambda name: name.replace(" ", "  "),
    lambda name: name.replace(" ", "\n"),
)


@dataclass(frozen=True)
class Scenario:
    """A saved model and new rows. `columns` holds only the new rows, in the scoring table's column order."""

    directory: Path
    experiment: Experiment
    columns: dict[str, GeneratedColumn]
    training_format: str
    scoring_format: str
    training_header: dict[str, str]
    scoring_header: dict[str, str]

    @property
    def experiment_path(self):
        return self.directory / "model.workbench"

    def build_frame(self, file_format, header, include_target=False):
        names = [name for name in self.columns if include_target or name != TARGET]
        return pd.DataFrame({header[name]: self.columns[name].get_cells(file_format) for name in names})

    def write_scoring_table(self, include_target=False):
        frame = self.build_frame(self.scoring_format, self.scoring_header, include_target)
        return write_frame(frame, self.directory / f"new.{self.scoring_format}")


def write_frame(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for index, name in enumerate(frame):
                sheet.write_column(
                    0, index, [name, *frame[name].astype(object).where(frame[name].notna(), None)]
                )
    return path


def generate_columns(random, row_count, is_regression=False):
    """Return inputs that all influence the target, the target, and columns for the other roles."""
    columns = {name: generate(random, row_count) for name, generate in COLUMN_GENERATORS.items()}
    risk = sum(column.values.rank(pct=True) * random.uniform(0.5, 1) for column in columns.values())
    missing_rate = random.choice([0, 0.1])
    for name, column in columns.items():
        values = column.values.mask(random.random(row_count) < missing_rate)
        columns[name] = GeneratedColumn(values, column.cells_by_format)
    target = (
        np.exp(risk).round(2) if is_regression else pd.qcut(risk, len(CLASSES), labels=CLASSES).astype(str)
    )
    return columns | {
        TARGET: GeneratedColumn(target, {}),
        "row weight": GeneratedColumn(pd.Series(random.integers(1, 4, row_count)), {}),
        "customer group": GeneratedColumn(pd.Series(random.integers(0, 40, row_count)), {}),
    }


def make_decision_matrix(random, has_formulas):
    """Return costs under which each of DECISIONS is the best for one class."""
    costs = (random.integers(3, 6, (len(CLASSES), len(DECISIONS))) * (1 - np.eye(len(CLASSES)))).astype(
        object
    )
    if has_formulas:
        costs[0, 1], costs[2, 0] = "2 * [row weight]", "[row weight] + 3"
    return CostMatrix.from_array(CLASSES, costs, decisions=DECISIONS)


def generate_scenario(seed, directory, is_regression=False, has_named_decisions=False):
    random = np.random.default_rng(seed)
    columns = generate_columns(random, TRAINING_ROW_COUNT + SCORING_ROW_COUNT, is_regression)
    # Any nine consecutive seeds cover all pairs of formats.
    training_format, scoring_format = FILE_FORMATS[seed % 3], FILE_FORMATS[seed // 3 % 3]
    training_header, scoring_header = (
        {name: random.choice(HEADER_SPELLINGS)(name) for name in columns} for _ in range(2)
    )
    training_order, scoring_order = (random.permutation(list(columns)).tolist() for _ in range(2))
    frame = pd.DataFrame({training_header[n]: columns[n].get_cells(training_format) for n in training_order})
    source = read_table(write_frame(frame[SCORING_ROW_COUNT:], directory / f"train.{training_format}"))

    steps = [SetRole(TARGET, Role.TARGET)]
    steps += [step for generate in STEP_GENERATORS if random.random() < 0.4 for step in generate(random)]
    costs = random.integers(3, 6, (len(CLASSES), len(CLASSES))) * (1 - np.eye(len(CLASSES)))
    matrix = CostMatrix.from_array(CLASSES, costs) if random.random() < 0.5 and not is_regression else None
    if has_named_decisions:
        matrix = make_decision_matrix(random, has_formulas=seed % 4 > 0)
    settings = REGRESSION_SETTINGS if is_regression else SETTINGS
    config = RunConfig(Recipe(tuple(steps)), settings[seed % len(settings)], matrix)
    save_experiment(
        run_experiment(Experiment(source, config), with_evaluation=False), directory / "model.workbench"
    )

    new_columns = {
        name: GeneratedColumn(
            columns[name].values[:SCORING_ROW_COUNT],
            {key: values[:SCORING_ROW_COUNT] for key, values in columns[name].cells_by_format.items()},
        )
        for name in scoring_order
    }
    experiment = load_experiment(directory / "model.workbench")
    return Scenario(
        directory, experiment, new_columns, training_format, scoring_format, training_header, scoring_header
    )


def prepare_table(scenario):
    """Apply the recipe to the true values, bypassing file readers, header matching and exports."""
    run = scenario.experiment.run
    columns = (convert_series(name, column.values) for name, column in scenario.columns.items())
    return run.config.recipe.replay(Table(tuple(columns)), run.model.schema.is_regression)


def compute_expected_outputs(scenario):
    model, table = scenario.experiment.run.model, prepare_table(scenario)
    features = [recode_column(table.get_column(schema.name), schema) for schema in model.schema.inputs]
    return list_outputs(model, model.predict(features))
