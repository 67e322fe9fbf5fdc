"""How often the 95 % interval holds the true benefit per case when the amounts are heavily skewed.

The truth is the expected benefit of the tree learned from all the rows. Amounts are log-normal.
Run: python -m tests.benchmarks.amount_coverage [--trials 400] [--preset auto] [--rows 200 1000]
"""

import argparse
import itertools
import sys

import numpy as np

from tests.benchmarks.coverage import MIN_COVERAGE, PLANS
from tests.support.frames import make_table
from tests.support.lending import (
    THREE_DECISIONS,
    TWO_DECISIONS,
    compute_cash_flows,
    generate_loans,
    run_loans,
)
from workbench.evaluation.intervals import Z
from workbench.learning.settings import Settings

POPULATION_SIZE = 400_000


def simulate_coverage(row_count, amount_sigma, matrix, settings, plan, trials):
    """Return the coverage, and the median width relative to the normal interval at the true variance."""
    population, probabilities = generate_loans(POPULATION_SIZE, 0, amount_sigma=amount_sigma)
    features = [column.values for column in make_table(population, "status").columns[:-1]]
    flows, good_flows, bad_flows = (
        compute_cash_flows(population, fractions)[list(matrix.decisions)].to_numpy()
        for fractions in (probabilities, 0.0, 1.0)
    )
    squares = (1 - probabilities[:, None]) * good_flows**2 + probabilities[:, None] * bad_flows**2
    is_covered, widths = [], []
    for trial in range(1, trials + 1):
        frame, _ = generate_loans(row_count, trial, amount_sigma=amount_sigma)
        run = run_loans(frame, matrix, True, settings=settings, validation_plan=plan).run
        cells = np.arange(POPULATION_SIZE), run.model.predict(features).decisions
        truth, estimate = flows[cells].mean(), run.evaluation.primary_estimate
        standard_error = np.sqrt((squares[cells].mean() - truth**2) / run.evaluation.tested_row_count)
        is_covered.append(estimate.low <= truth <= estimate.high)
        if standard_error:
            widths.append(estimate.margin / (Z * standard_error))
    return np.mean(is_covered), np.median(widths)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--plan", choices=PLANS, default="10-fold")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 1000])
    parser.add_argument("--sigmas", type=float, nargs="+", default=[1.0, 2.0])
    arguments = parser.parse_args()
    print("rows  sigma  decisions  coverage  width")
    coverages = []
    for row_count, sigma, matrix in itertools.product(
        arguments.rows, arguments.sigmas, (TWO_DECISIONS, THREE_DECISIONS)
    ):
        coverage, width = simulate_coverage(
            row_count, sigma, matrix, Settings(arguments.preset), PLANS[arguments.plan], arguments.trials
        )
        coverages.append(coverage)
        print(
            f"{row_count:4}  {sigma:5}  {len(matrix.decisions):9}  {coverage:8.1%}  {width:5.2f}", flush=True
        )
    sys.exit(int(min(coverages) < MIN_COVERAGE))


if __name__ == "__main__":
    main()
