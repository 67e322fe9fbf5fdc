"""Export the gains table, and the segments that a budget selects, as rows or as a SQL query."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from workbench.base.arrays import Array, IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.files import check_output_is_not_input, check_writable, write_text
from workbench.evaluation.segments import SegmentTable
from workbench.experiment.experiment import Experiment, Run, describe_absent_rows
from workbench.experiment.rare_values import remove_rare_values
from workbench.experiment.segments import find_selected_rows, predict_table, select_segments
from workbench.formats.exports.dialects import DIALECTS
from workbench.formats.exports.program import build_export_program
from workbench.formats.exports.sql import render_sql
from workbench.formats.readers.raw_table import deduplicate_names
from workbench.formats.writers import OUTPUT_SUFFIXES, to_arrow_array, write_columns, write_records
from workbench.model.formatting import format_node_rule, replace_unprintable
from workbench.model.outputs import LEAF, PREDICTION, get_numeric_outputs
from workbench.model.segments import SELECTION_CLASSES, build_selection_model, find_segment_names
from workbench.table.column import Table
from workbench.text.segment_tables import build_segment_records

SELECTION_SUFFIXES = (*OUTPUT_SUFFIXES, ".sql")
_MAX_COMMENTED_SEGMENTS, _MAX_CATEGORIES = 50, 8


def export_segment_table(experiment: Experiment, segments: SegmentTable, path: Path) -> None:
    """Write `segments`, which are those of the current run, with one row each."""
    assert experiment.run
    run = remove_rare_values(experiment.run, experiment.get_run_source(experiment.run))
    names = find_segment_names(run.model, run.named_segments)
    records = build_segment_records(replace(segments, model=run.model), names, experiment.segment_budget)
    for record in records:
        rate = record["rate"]
        record.update(rate=rate["mean"], rate_low=rate["low"], rate_high=rate["high"], figures=segments.basis)
    write_records(path, records)


def export_selection(experiment: Experiment, path: Path, dialect: str = "sqlite") -> None:
    """Write the selected rows of the table, or a query for them if `path` ends in .sql."""
    check_writable(path)
    check_output_is_not_input(path, experiment.source.path)
    if path.suffix.lower() == ".sql":
        write_text(path, render_selection_sql(experiment, dialect))
        return
    run, budget = _require_selection(experiment)
    if not experiment.has_run_rows:
        raise WorkbenchError(describe_absent_rows(run))
    table = run.config.recipe.apply(experiment.source.table)
    _write_selected_rows(path, run, table, find_selected_rows(run, table, budget))


def _write_selected_rows(path: Path, run: Run, table: Table, rows: IntArray) -> None:
    """Write `rows` of `table` by descending score, with their score, segment name and leaf."""
    model, prediction = run.model, predict_table(run.model, table)
    scores: Array
    if model.schema.is_regression:
        score_name, scores = PREDICTION, prediction.decisions
    else:
        score_name = list(get_numeric_outputs(model))[run.positive_class_index]
        scores = prediction.probabilities[:, run.positive_class_index]
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    leaf_indices = prediction.leaf_indices[rows]
    outputs = {score_name: pa.array(scores[rows])}
    if segment_names := find_segment_names(model, run.named_segments):
        outputs["segment"] = pa.array(map(segment_names.get, leaf_indices.tolist()), pa.string())
    outputs[LEAF] = pa.array(model.leaf_numbers[leaf_indices])
    names = deduplicate_names([*(column.name for column in table.columns), *outputs])
    write_columns(
        path, names, [*(to_arrow_array(column, rows) for column in table.columns), *outputs.values()]
    )


def render_selection_sql(experiment: Experiment, dialect: str = "sqlite") -> str:
    """Return a SELECT of the selected rows of a table called `data`, with the segments' rules as comments."""
    experiment = experiment.isolate_run()
    run, budget = _require_selection(experiment)
    run = remove_rare_values(run, experiment.source)
    leaves, names = select_segments(run, budget), find_segment_names(run.model, run.named_segments)
    comments = ["The rows of these segments:"]
    for leaf in leaves[:_MAX_COMMENTED_SEGMENTS].tolist():
        title = ", ".join(filter(None, [f"Leaf {run.model.leaf_numbers[leaf]}", names.get(leaf)]))
        comments.append(f"  {title}: {format_node_rule(run.model, leaf, _MAX_CATEGORIES)}")
    if len(leaves) > _MAX_COMMENTED_SEGMENTS:
        comments.append(f"  and {len(leaves) - _MAX_COMMENTED_SEGMENTS:,} more")
    comments.append("A row whose prediction is NULL, as described below, is not returned.")
    program = build_export_program(
        experiment.source, run.config.recipe, build_selection_model(run.model, leaves), predictions_only=True
    )
    # The full stop keeps a trailing backslash in a value from continuing the line in SQL Server.
    header = "".join(
        f"-- {replace_unprintable(comment)}{'.' * comment.endswith(chr(92))}\n" for comment in comments
    )
    return header + render_sql(program, DIALECTS[dialect], filter_class=SELECTION_CLASSES[1])


def _require_selection(experiment: Experiment) -> tuple[Run, float]:
    if experiment.run is None or experiment.segment_budget is None:
        raise WorkbenchError("No segment is selected: the experiment needs a run and a budget.")
    return experiment.run, experiment.segment_budget
