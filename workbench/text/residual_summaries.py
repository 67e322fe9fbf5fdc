"""One-sentence summaries of a regression model's held-out residuals."""

from workbench.evaluation.results import Evaluation, Metric, ResidualSummary
from workbench.model.formatting import format_percentage
from workbench.objective.regression import RANGE_COVERAGE
from workbench.text.summaries import format_estimate, format_metric


def format_target_amount(evaluation: Evaluation, value: float) -> str:
    """Format `value`, which is in the target's unit, with the decimals of the evaluation's MAE."""
    return format_metric(value, Metric.MAE, evaluation.test.get_metric(Metric.MAE).margin)


def summarize_predictions(evaluation: Evaluation, residuals: ResidualSummary) -> str:
    median_error = format_metric(residuals.median_absolute_error, Metric.MAE)
    text = f'Half of the predictions are within {median_error} of the actual "{evaluation.target}".'
    if (r2 := evaluation.test.get_metric(Metric.R2).mean) < 0.005:
        return text
    return f"{text} The tree explains {format_percentage(r2)} of its variance."


def summarize_bias(residuals: ResidualSummary) -> str:
    """State whether predictions are too high or too low on average, and whether their spread varies."""
    bias = residuals.bias
    if bias.low <= 0 <= bias.high:
        text = f"No clear bias: actual minus predicted averages {format_estimate(bias, Metric.MAE)}."
    else:
        size, margin = (
            format_metric(abs(value), Metric.MAE, bias.margin) for value in (bias.mean, bias.margin)
        )
        text = f"Predictions are too {'low' if bias.mean > 0 else 'high'} by {size} ± {margin} on average."
    range_widths = residuals.high_residuals - residuals.low_residuals
    third = len(range_widths) // 3
    if third and max(ends := (range_widths[:third].mean(), range_widths[-third:].mean())) > 2 * min(ends):
        text += f" Errors are larger for {'high' if ends[1] > ends[0] else 'low'} predictions."
    return text


def describe_range_coverage(evaluation: Evaluation) -> str:
    """Compare the held-out coverage of the predicted ranges with their aim. Return "" if there are none."""
    if evaluation.residuals is None or evaluation.residuals.range_coverage is None:
        return ""
    return (
        f"The predicted ranges hold {format_percentage(evaluation.residuals.range_coverage)} of the actual "
        f"values, and aim at {format_percentage(RANGE_COVERAGE)}."
    )
