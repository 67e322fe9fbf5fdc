"""Results by group as a table and a sentence."""

import math
from collections.abc import Sequence

from workbench.evaluation.group_results import GroupResult
from workbench.evaluation.results import Evaluation, Metric
from workbench.text import summaries
from workbench.text.result_tables import ResultColumn, ResultTable, create_metric_column, format_decision_verb

# With more decisions, the table shows the rates of the most frequent ones.
_MAX_DECISION_COLUMNS = 8


def build_group_table(evaluation: Evaluation, column_name: str, groups: Sequence[GroupResult]) -> ResultTable:
    columns = [
        ResultColumn(column_name, [group.value for group in groups]),
        ResultColumn("Test rows", [group.row_count for group in groups]),
    ]
    for metric in evaluation.reported_metrics:
        if metric is Metric.R2:
            # Within a group it would ignore the differences between groups, which the tree may predict well.
            continue
        overall = evaluation.test.get_metric(metric)
        estimates = [getattr(group.test, metric.traits.field_name) or math.nan for group in groups]
        columns.append(create_metric_column(metric.label, estimates, metric, overall))
        if metric is evaluation.decision_metric:
            baselines = [group.baseline.get_metric(metric) for group in groups]
            baseline_name = summaries.format_baseline_name(evaluation.baseline, metric)
            header = summaries.capitalize_first(baseline_name).replace(" ", "\n", 1)
            columns.append(create_metric_column(header, baselines, metric, overall))
    if evaluation.is_regression:
        overall = evaluation.test.get_metric(Metric.MAE)
        means = [math.nan if group.target_mean is None else group.target_mean for group in groups]
        biases = [group.bias or math.nan for group in groups]
        columns.append(create_metric_column("Actual\nmean", means, Metric.MAE, overall))
        columns.append(create_metric_column("Actual −\npredicted", biases, Metric.MAE, overall))
    names = list(groups[0].decision_rates)
    totals = {
        name: sum(group.decision_rates[name].mean * group.row_count for group in groups) for name in names
    }
    frequent_names = sorted(names, key=totals.__getitem__)[-_MAX_DECISION_COLUMNS:]
    columns += [
        ResultColumn(
            f"{format_decision_verb(evaluation)}\n{name}",
            [group.decision_rates[name] for group in groups],
            measure=Metric.ACCURACY,
        )
        for name in names
        if name in frequent_names
    ]
    return ResultTable(columns)


def summarize_groups(evaluation: Evaluation, column_name: str, groups: Sequence[GroupResult]) -> str:
    """Name the worst and the best of the groups whose intervals do not overlap, if there are such groups."""
    metric = evaluation.measure
    estimates = {
        group.value: estimate
        for group in groups
        if (estimate := getattr(group.test, metric.traits.field_name))
    }
    if len(estimates) < 2:
        return f'"{column_name}" gives no two groups to compare by {metric.noun}.'
    low_name = min(estimates, key=lambda name: estimates[name].high)
    high_name = max(estimates, key=lambda name: estimates[name].low)
    if estimates[low_name].high >= estimates[high_name].low:
        return f'{metric.label} does not clearly differ by "{column_name}": all the intervals overlap.'
    worse, better = (
        f'{summaries.format_estimate(estimates[name], metric)} for "{name}"'
        for name in (low_name, high_name)[:: metric.sign]
    )
    return f'{metric.label} varies with "{column_name}": {worse}, against {better}.'
