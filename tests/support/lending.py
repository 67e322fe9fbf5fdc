"""Synthetic loans whose probability of default is known, and matrices of their cash flows."""

import numpy as np
import pandas as pd

from tests.support.frames import make_table
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.source import Source

CLASSES, DECISIONS = ("good", "bad"), ("accept", "refer", "reject")
REFERRAL_FEE = 120
TWO_DECISIONS = CostMatrix(CLASSES, (("rate * amount", 0), ("-0.6 * amount", 0)), True, ("accept", "reject"))
THREE_DECISIONS = CostMatrix(
    CLASSES,
    (("rate * amount", f"rate * amount - {REFERRAL_FEE}", 0), ("-0.6 * amount", -REFERRAL_FEE, 0)),
    True,
    DECISIONS,
)
# Accept up to a default probability of 1/12, refer up to 1/2, then reject.
CONSTANT_DECISIONS = CostMatrix(CLASSES, ((100, 50, 0), (-600, -50, 0)), True, DECISIONS)


def generate_loans(row_count, seed=0, score_effect=1.2, amount_sigma=1.0, log_odds=-2.0):
    """Return the loans and each one's probability of "bad", which depends on `score` only."""
    random = np.random.default_rng(seed)
    score = random.normal(size=row_count).round(3)
    probabilities = 1 / (1 + np.exp(score_effect * score - log_odds))
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(7, amount_sigma, row_count).round(2),
            "rate": random.uniform(0.02, 0.3, row_count).round(4),
            "score": score,
            "region": random.choice(["north", "south", "east"], row_count),
            "status": np.where(random.random(row_count) < probabilities, "bad", "good"),
        }
    )
    return frame, probabilities


def compute_cash_flows(frame, bad_fractions):
    """Return each loan's benefit by decision name, for outcomes (0 or 1) or probabilities."""
    interest = (1 - bad_fractions) * frame["rate"] * frame["amount"]
    return pd.DataFrame(
        {
            "accept": interest - bad_fractions * 0.6 * frame["amount"],
            "refer": interest - REFERRAL_FEE,
            "reject": 0.0,
        }
    )


def sum_chosen_flows(cash_flows, decision_names):
    return sum(cash_flows[name][np.asarray(decision_names) == name].sum() for name in cash_flows)


def run_loans(frame, matrix, with_evaluation=False, **config_fields):
    source, config = (
        Source(make_table(frame, "status"), "loans"),
        RunConfig(cost_matrix=matrix, **config_fields),
    )
    return run_experiment(Experiment(source, config), with_evaluation=with_evaluation)


def predict_decision_names(model, frame):
    table = make_table(frame, "status")
    features = [table.get_column(schema.name).values for schema in model.schema.inputs]
    return np.array(model.decision_names)[model.predict(features).decisions]
