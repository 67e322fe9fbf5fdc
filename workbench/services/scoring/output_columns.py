"""The columns that scoring adds to a table."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array, BoolArray, FeatureArrays
from workbench.experiment.experiment import Run
from workbench.experiment.segments import select_segments
from workbench.model.decision import Prediction
from workbench.model.outputs import LEAF, PREDICTION, get_numeric_outputs
from workbench.model.segments import build_selection_model, find_segment_names
from workbench.objective.row_costs import compute_expected_payoffs
from workbench.services.scoring.rule_column import RuleColumnBuilder


class OutputColumnBuilder:
    def __init__(self, run: Run, budget: float | None) -> None:
        """Segment names add the column "segment", and a `budget` adds "selected"."""
        model, matrix = run.model, run.config.cost_matrix
        self._model = model
        self._segment_names = find_segment_names(model, run.named_segments)
        self._selection_model = (
            None if budget is None else build_selection_model(model, select_segments(run, budget))
        )
        self._cost_matrix = matrix
        self._rule_builder = RuleColumnBuilder(model)
        expected = [] if matrix is None else ["expected_benefit" if matrix.benefits else "expected_cost"]
        segment_columns = ["segment"] * bool(self._segment_names) + ["selected"] * (budget is not None)
        self._numeric_outputs = get_numeric_outputs(model)
        self.names = [
            PREDICTION,
            *self._numeric_outputs,
            *expected,
            "rule",
            *segment_columns,
            LEAF,
        ]

    def build_columns(
        self, features: FeatureArrays, prediction: Prediction, scored_mask: BoolArray
    ) -> list[pa.Array]:
        """Build the output columns.

        `features` and `prediction` cover the rows in `scored_mask`; the other rows get nulls.
        """
        decisions, probabilities = prediction.decisions, prediction.probabilities
        numeric_columns = [probabilities[:, index] for index in self._numeric_outputs.values()]
        if self._cost_matrix is not None:
            payoffs = compute_expected_payoffs(
                self._model.objective, self._cost_matrix, self._model.schema.classes, prediction.outputs
            )
            numeric_columns.append(payoffs[np.arange(len(decisions)), decisions])
        is_fractional = (prediction.outputs != self._model.outputs[prediction.leaf_indices]).any(axis=1)
        rule_codes, rule_texts = self._rule_builder.build_column(
            features, prediction.leaf_indices, is_fractional
        )
        leaf_numbers = self._model.leaf_numbers[prediction.leaf_indices]
        columns = [
            pa.array(decisions)
            if self._model.schema.is_regression
            else _to_dictionary_array(decisions, list(self._model.decision_names)),
            *map(pa.array, numeric_columns),
            _to_dictionary_array(rule_codes, rule_texts),
            *self._build_segment_columns(features, prediction.leaf_indices),
            pa.array(leaf_numbers, mask=leaf_numbers == 0),
        ]
        if scored_mask.all():
            return columns
        indices = pa.array(np.cumsum(scored_mask) - 1, mask=~scored_mask)
        return [column.take(indices) for column in columns]

    def _build_segment_columns(self, features: FeatureArrays, leaf_indices: Array) -> Iterator[pa.Array]:
        if self._segment_names:
            name_indices = pc.index_in(leaf_indices, pa.array(list(self._segment_names), pa.int32()))
            yield pa.array(list(self._segment_names.values())).take(name_indices)
        if self._selection_model:
            yield pa.array(self._selection_model.predict(features).decisions)


def _to_dictionary_array(codes: Array, names: list[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), pa.array(names, pa.string()))
