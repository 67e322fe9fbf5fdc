"""The summary of results by period."""

import numpy as np

from workbench.evaluation.results import Evaluation, PeriodScores
from workbench.model.formatting import format_class_name, format_percentage
from workbench.text.summaries import format_metric

_MAX_PLOTTED_CLASSES = 5


def select_plotted_classes(periods: PeriodScores) -> list[int]:
    """Return the rarer of two classes or, of more, the most frequent ones."""
    order = np.argsort(-periods.class_rates.mean(axis=0), kind="stable").tolist()
    return list(order[1:] if len(order) == 2 else order[:_MAX_PLOTTED_CLASSES])


def summarize_periods(evaluation: Evaluation, periods: PeriodScores) -> str:
    """State the range of the target's mean or most variable class rate, and whether chance explains it."""
    if (means := periods.target_means) is not None:
        subject = f'The mean of "{evaluation.target}"'
        low, high = (format_period_mean(periods, mean) for mean in (means.min(), means.max()))
    else:
        label = max(select_plotted_classes(periods), key=lambda label: np.ptp(periods.class_rates[:, label]))
        name = format_class_name(evaluation.target, evaluation.classes[label])
        rates, subject = periods.class_rates[:, label], f'The rate of "{name}"'
        low, high = format_percentage(rates.min()), format_percentage(rates.max())
    if not periods.has_shift:
        return f"{subject} runs from {low} to {high} by period, which may be chance."
    return (
        f"{subject} shifts over time, from {low} to {high}, "
        "so a poor period may come from that shift and not from noise."
    )


def format_period_mean(periods: PeriodScores, mean: float) -> str:
    """Format `mean` with enough decimals to resolve the differences between the periods' target means."""
    assert periods.target_means is not None
    return format_metric(mean, periods.metric, float(np.ptp(periods.target_means)) / 10)
