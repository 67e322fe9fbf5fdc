import numpy as np
import pytest
from scipy import stats

from workbench.evaluation.intervals import SamplingDesign, compute_difference_interval, compute_mean_interval
from workbench.evaluation.results import Estimate, Metric
from workbench.text.summaries import format_difference, format_estimate

FOLDS = np.array([0.6, 0.8, 0.7, 0.9, 0.5, 0.7, 0.75, 0.65, 0.85, 0.55])
TENFOLD = SamplingDesign(1 / 9, 10_000)


def compute_accuracy_interval(results, sampling):
    mean = results.mean()
    return compute_mean_interval(results, np.ones(len(results)), sampling, mean * (1 - mean), (0, 1))


def test_folds_that_differ_give_nadeau_and_bengios_interval():
    expected = stats.t.interval(0.95, 9, FOLDS.mean(), np.sqrt((1 / 10 + 1 / 9) * FOLDS.var(ddof=1)))
    found = compute_accuracy_interval(FOLDS, TENFOLD)
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize("right", [0, 1, 13, 19, 20])
def test_folds_that_agree_give_wilsons_interval(right):
    expected = stats.binomtest(right, 20).proportion_ci(method="wilson")
    found = compute_accuracy_interval(np.full(10, right / 20), SamplingDesign(1 / 9, 20))
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-12)


def test_repeats_do_not_shrink_the_interval_to_nothing():
    single_interval, repeated_interval = (
        compute_accuracy_interval(np.tile(FOLDS, repeats), TENFOLD) for repeats in (1, 100)
    )
    assert 0.55 * single_interval.margin < repeated_interval.margin < single_interval.margin


def test_two_folds_that_each_win_one_row_prove_nothing():
    assert compute_difference_interval(np.full(2, 0.2), np.ones(2), SamplingDesign(1, 10), step=1).low < 0


@pytest.mark.parametrize(
    ("estimate", "measure", "text"),
    [
        (Estimate(0.584, 0.5, 0.668), Metric.COST, "0.58 ± 0.08"),
        (Estimate(-1520.4, -1760, -1280), Metric.BENEFIT, "−1,520 ± 240"),
        (Estimate(0.0031, 0.0027, 0.0035), Metric.COST, "0.0031 ± 0.0004"),
        (Estimate(0.713, 0.672, 0.754), Metric.ACCURACY, "71.3 % ± 4.1"),
        (Estimate(1, 0.839, 1), Metric.ACCURACY, "100.0 % (83.9 to 100.0)"),
    ],
)
def test_wording(estimate, measure, text):
    assert format_estimate(estimate, measure) == text


def test_a_narrow_win_gets_the_digit_that_shows_it():
    assert format_difference(Estimate(0.101, 0.003, 0.199), Metric.COST) == "0.101 ± 0.098 per case"
