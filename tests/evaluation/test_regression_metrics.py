"""Intervals and residual summaries for a numeric target."""

import numpy as np
import pytest

from workbench.evaluation.intervals import SamplingDesign
from workbench.evaluation.regression_metrics import RegressionScorer
from workbench.evaluation.residuals import summarize_residuals
from workbench.table.dataset import Dataset, DatasetSchema


def make_dataset(targets, weights=None):
    schema, row_count = DatasetSchema((), "y", ("y",), is_regression=True), len(targets)
    weights = np.ones(row_count) if weights is None else weights
    return Dataset(schema, (), np.zeros(row_count), weights, np.arange(row_count), targets=targets)


@pytest.mark.parametrize(
    ("transform", "prediction", "expected_rmse"),
    [(np.positive, 0.0, 1.0), (np.exp, np.e**0.5, (np.e**2 - np.e) ** 0.5)],
)
def test_the_rmse_interval_covers_normal_and_log_normal_errors(transform, prediction, expected_rmse):
    generator, rows, estimates = np.random.default_rng(0), np.arange(200), []
    for _ in range(400):
        scorer = RegressionScorer(make_dataset(transform(generator.normal(size=200))))
        metrics = scorer.score_decisions(rows, prediction, rows % 50)
        estimates.append(scorer.compute_estimates(metrics, SamplingDesign(0.0, 200)).rmse)
    assert np.mean([estimate.low <= expected_rmse <= estimate.high for estimate in estimates]) >= 0.92
    errors = [abs(estimate.mean - expected_rmse) for estimate in estimates]
    assert np.median([estimate.margin for estimate in estimates]) < 1.8 * np.quantile(errors, 0.95)


@pytest.mark.parametrize("row_count", [1, 19, 45, 3000])
def test_residual_bins_partition_the_rows_and_match_numpy(row_count):
    generator = np.random.default_rng(row_count)
    predictions = generator.integers(0, 40, row_count).astype(float)
    residuals, weights = generator.normal(size=row_count), generator.integers(1, 4, row_count)
    dataset = make_dataset(predictions + residuals, weights)
    summary = summarize_residuals(dataset, dataset.get_all_rows(), predictions, None)
    assert summary.row_counts.sum() == row_count and summary.row_counts.min() >= min(20, row_count)
    bins = np.split(np.argsort(predictions), summary.row_counts.cumsum()[:-1].astype(int))
    for index, rows in enumerate(bins):
        repeated = np.repeat(residuals[rows], weights[rows])
        assert summary.mean_residuals[index] == pytest.approx(repeated.mean())
        assert summary.high_residuals[index] == pytest.approx(
            np.quantile(repeated, 0.9, method="inverted_cdf")
        )
    absolute_errors = np.repeat(np.abs(residuals), weights)
    assert summary.median_absolute_error == pytest.approx(
        np.quantile(absolute_errors, 0.5, method="inverted_cdf")
    )
    assert summary.histogram.sum() > 0.85 and len(summary.sample) == min(row_count, 2000)
