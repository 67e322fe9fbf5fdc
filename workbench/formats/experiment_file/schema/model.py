"""Records for trees, rule lists and the result of fitting."""

from pydantic import Field

from workbench.formats.experiment_file.records import Colour, Float, FloatArray, Int, IntArray, Record
from workbench.formats.experiment_file.schema.table import ColumnSchemaRecord
from workbench.learning.task import FitResult, PruningSteps
from workbench.model.nodes import Nodes
from workbench.model.rules import RuleList
from workbench.model.split import Condition
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective
from workbench.objective.regression import RegressionObjective
from workbench.objective.row_costs import RowCostObjective
from workbench.table.dataset import DatasetSchema


class DatasetSchemaRecord(Record, tag="Schema", domain=DatasetSchema):
    inputs: tuple[ColumnSchemaRecord, ...]
    target: str
    classes: tuple[str, ...]
    is_regression: bool = False
    class_colours: dict[str, Colour] = Field(default_factory=dict)


class NodesRecord(Record, tag="Nodes", domain=Nodes):
    column: IntArray
    n_children: IntArray
    threshold: FloatArray
    upper: FloatArray
    missing: IntArray
    branch_fraction: FloatArray = Field(alias="share")
    n_values: IntArray
    value_codes: IntArray
    value_branches: IntArray
    has_default_branches: bool = False


class ClassificationObjectiveRecord(Record, tag="ClassificationObjective", domain=ClassificationObjective):
    loss: FloatArray
    decisions: tuple[str, ...] = ()


class RowCostObjectiveRecord(Record, tag="RowCostObjective", domain=RowCostObjective):
    loss: FloatArray
    decisions: tuple[str, ...]
    loss_unit: Float


class RegressionObjectiveRecord(Record, tag="RegressionObjective", domain=RegressionObjective):
    center: Float
    scale: Float


class TreeRecord(Record, tag="Tree", domain=Tree):
    schema: DatasetSchemaRecord
    nodes: NodesRecord
    statistics: FloatArray
    outputs: FloatArray
    objective: ClassificationObjectiveRecord | RowCostObjectiveRecord | RegressionObjectiveRecord
    sample_sizes: FloatArray | None = None


class ConditionRecord(Record, tag="Condition", domain=Condition):
    column: Int
    codes: tuple[Int, ...] | None = None
    above: Float | None = None
    up_to: Float | None = None
    outside: bool = False
    missing: bool = False


class RuleListRecord(Record, tag="RuleList", domain=RuleList):
    schema: DatasetSchemaRecord
    rules: tuple[tuple[ConditionRecord, ...], ...]
    statistics: FloatArray
    outputs: FloatArray
    objective: ClassificationObjectiveRecord | RowCostObjectiveRecord | RegressionObjectiveRecord
    sample_sizes: FloatArray | None = None


class PruningStepsRecord(Record, tag="PruningSteps", domain=PruningSteps):
    leaf_counts: IntArray = Field(alias="leaves")
    metric_name: str = Field(alias="measure")
    series: dict[str, FloatArray]


class FitResultRecord(Record, tag="Fitted", domain=FitResult):
    model: TreeRecord | RuleListRecord
    unpruned_tree: TreeRecord = Field(alias="grown")
    rows: IntArray
    notes: tuple[str, ...] = ()
    pruning_steps: PruningStepsRecord | None = Field(None, alias="steps")
