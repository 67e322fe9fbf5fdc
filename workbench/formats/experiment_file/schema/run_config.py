"""Records for the configuration of a run: settings, cost matrix and validation."""

from pydantic import Field

from workbench.evaluation.validation_plan import FoldFile, HeldOutTable, ValidationMethod, ValidationPlan
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file.records import Float, Int, IntArray, Record, make_default
from workbench.formats.experiment_file.schema.recipe import RecipeRecord
from workbench.formats.experiment_file.schema.table import TableRecord
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix


class SettingsRecord(Record, tag="Settings", domain=Settings):
    preset: str = "auto"
    overrides: dict[str, bool | Int | Float | str | None] = Field(default_factory=dict)


class CostMatrixRecord(Record, tag="Matrix", domain=CostMatrix):
    classes: tuple[str, ...]
    values: tuple[tuple[Float | str, ...], ...]
    benefits: bool = False
    decisions: tuple[str, ...] = ()


class FoldFileRecord(Record, tag="FoldFile", domain=FoldFile):
    name: str
    fingerprint: str
    numbers: IntArray


class HeldOutTableRecord(Record, tag="HeldOutTable", domain=HeldOutTable):
    name: str
    fingerprint: str
    table: TableRecord


class ValidationPlanRecord(Record, tag="Plan", domain=ValidationPlan):
    method: ValidationMethod = ValidationMethod.FOLDS
    folds: Int = 10
    repeats: Int = 1
    holdout_fraction: Float = Field(0.3, alias="share")
    fold_file: FoldFileRecord | None = None
    test: HeldOutTableRecord | None = None
    test_start: Float | None = None
    allow_empty_columns: bool = False
    detect_groups: bool = True
    detect_time: bool = True


class RunConfigRecord(Record, tag="Request", domain=RunConfig):
    recipe: RecipeRecord = make_default(RecipeRecord)
    settings: SettingsRecord = make_default(SettingsRecord)
    cost_matrix: CostMatrixRecord | None = Field(None, alias="matrix")
    column_costs: dict[str, Float] = Field(default_factory=dict)
    validation_plan: ValidationPlanRecord = make_default(ValidationPlanRecord, alias="plan")
