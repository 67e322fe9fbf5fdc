"""Records for the experiment, which is the root, and its runs."""

from typing import Literal

from pydantic import Field

from workbench.experiment.experiment import Experiment, ExperimentNotes, Run
from workbench.formats.experiment_file.records import Colour, Float, Int, JsonValue, Record, make_default
from workbench.formats.experiment_file.schema.model import ConditionRecord, FitResultRecord, TreeRecord
from workbench.formats.experiment_file.schema.refresh import (
    RefreshResultRecord,
    RunArchiveRecord,
    TrainingProfileRecord,
)
from workbench.formats.experiment_file.schema.results import (
    ComparisonRecord,
    ComplexityCurveRecord,
    EvaluationRecord,
    ImportanceRecord,
    LearningCurveRecord,
)
from workbench.formats.experiment_file.schema.run_config import RunConfigRecord
from workbench.formats.experiment_file.schema.table import SourceRecord
from workbench.model.segments import NamedSegment


class NamedSegmentRecord(Record, tag="NamedSegment", domain=NamedSegment):
    name: str
    conditions: tuple[ConditionRecord, ...]


class RunRecord(Record, tag="Run", domain=Run):
    number: Int
    name: str
    config: RunConfigRecord = Field(alias="request")
    fit_result: FitResultRecord = Field(alias="fitted")
    edited_tree: TreeRecord | None = Field(None, alias="edited")
    evaluation: EvaluationRecord | None = None
    curve: LearningCurveRecord | None = None
    size_curve: ComplexityCurveRecord | None = None
    importance: ImportanceRecord | None = None
    learned_nodes: tuple[Int, ...] | None = None
    edited_evaluation: EvaluationRecord | None = None
    missing_rates: dict[str, Float] = Field(default_factory=dict)
    goal: Literal["decide", "rank"] = "decide"
    positive_class: str | None = None
    named_segments: tuple[NamedSegmentRecord, ...] = ()
    profile: TrainingProfileRecord | None = None
    archive: RunArchiveRecord | None = None
    refresh: RefreshResultRecord | None = None


class ExperimentNotesRecord(Record, tag="Notes", domain=ExperimentNotes):
    author: str = ""
    contact: str = ""
    text: str = ""


class ExperimentRecord(Record, tag="Experiment", domain=Experiment):
    source: SourceRecord
    config: RunConfigRecord = make_default(RunConfigRecord, alias="request")
    runs: tuple[RunRecord, ...] = ()
    current_run_number: Int | None = Field(None, alias="current")
    comparison: ComparisonRecord | None = None
    notes: ExperimentNotesRecord = make_default(ExperimentNotesRecord)
    view: dict[str, JsonValue] = Field(default_factory=dict)
    segment_budget: Float | None = None
    class_colours: dict[str, Colour] = Field(default_factory=dict)
