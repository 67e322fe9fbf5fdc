"""Records for what a run keeps without its rows, and for the result of a refresh."""

from workbench.evaluation.refresh_comparison import PairedScores, RefreshResult
from workbench.evaluation.results import Metric
from workbench.evaluation.training_profile import Histogram, TrainingProfile
from workbench.experiment.experiment import RunArchive
from workbench.formats.experiment_file.records import Float, FloatArray, Int, IntArray, Record
from workbench.formats.experiment_file.schema.results import EstimateRecord
from workbench.formats.experiment_file.schema.table import SourceRecord
from workbench.table.row_matching import RowDigests


class HistogramRecord(Record, tag="Histogram", domain=Histogram):
    name: str
    edges: FloatArray
    categories: tuple[str, ...]
    counts: FloatArray
    design_effect: Float = 1.0


class TrainingProfileRecord(Record, tag="TrainingProfile", domain=TrainingProfile):
    columns: tuple[HistogramRecord, ...]
    leaves: HistogramRecord


class RowDigestsRecord(Record, tag="RowDigests", domain=RowDigests):
    record_names: tuple[str, ...]
    input_names: tuple[str, ...]
    record_digests: IntArray
    distinctive_digests: IntArray
    group_name: str | None
    group_digests: FloatArray


class RunArchiveRecord(Record, tag="RunArchive", domain=RunArchive):
    source: SourceRecord
    digests: RowDigestsRecord | None = None


class PairedScoresRecord(Record, tag="PairedScores", domain=PairedScores):
    measure: Metric
    old: EstimateRecord
    new: EstimateRecord
    gain: EstimateRecord
    row_count: Int


class RefreshResultRecord(Record, tag="RefreshResult", domain=RefreshResult):
    old_run_number: Int
    scores: PairedScoresRecord | None
    notes: tuple[str, ...] = ()
    shifted_columns: tuple[str, ...] = ()
    is_comparable: bool = True
