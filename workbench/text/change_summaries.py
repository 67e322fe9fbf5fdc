"""The result of a refresh, and the differences between two runs, as sentences."""

from workbench.evaluation.refresh_comparison import RefreshResult
from workbench.experiment.run_comparison import PredictionChanges, SplitStability
from workbench.model.formatting import format_count, format_percentage, format_target_value
from workbench.model.rules import Model
from workbench.model.tree_alignment import AlignedNode, SplitDifference
from workbench.table.parsing.messages import format_list, quote_text
from workbench.text.summaries import format_difference, format_estimate

_MAX_TRANSITIONS = 3


def summarize_refresh(result: RefreshResult) -> str:
    """State in one sentence whether to keep or replace the old tree."""
    scores = result.scores
    if scores is None:
        return "The old and the new tree cannot be compared: " + (
            "too few rows are new to both." if result.is_comparable else "they predict different things."
        )
    old, new = (format_estimate(estimate, scores.measure) for estimate in (scores.old, scores.new))
    gain = format_difference(scores.gain, scores.measure)
    if result.recommendation == "replace":
        verdict = f"Replace the old tree: the new one is better by {gain}"
    elif scores.gain.high < 0:
        verdict = f"Keep the old tree: the new one is worse by {gain}"
    else:
        verdict = "Keep the old tree: the new one is not measurably better"
    return (
        f"{verdict} on {format_count(scores.row_count, 'row')} that neither learned from "
        f"({scores.measure.noun}: old {old}, new {new})."
    )


def list_refresh_notes(result: RefreshResult) -> list[str]:
    names = result.shifted_columns
    return [*[f"Shifted in the new rows: {format_list(names)}."] * bool(names), *result.notes]


def summarize_prediction_changes(changes: PredictionChanges, model: Model) -> str:
    """`model` is either of the compared models, and sets the digits of a numeric change."""
    noun = "decision" if changes.mean_absolute_change is None else "prediction"
    if not changes.changed_count:
        return f"None of the {format_count(changes.row_count, 'row')} changes {noun}."
    text = (
        f"{changes.changed_count:,} of {format_count(changes.row_count, 'row')} "
        f"({format_percentage(changes.changed_count / changes.row_count)}) "
        f"{'changes' if changes.changed_count == 1 else 'change'} {noun}"
    )
    if changes.mean_absolute_change is not None:
        return (
            f"{text}. The mean absolute change is {format_target_value(model, changes.mean_absolute_change)}."
        )
    parts = [
        f"{count:,} from {quote_text(first)} to {quote_text(second)}"
        for (first, second), count in changes.transitions.items()
    ]
    return f"{text}: {', '.join(parts[:_MAX_TRANSITIONS])}{', …' if len(parts) > _MAX_TRANSITIONS else '.'}"


def summarize_alignment(first: dict[int, AlignedNode], second: dict[int, AlignedNode]) -> str:
    """Count the splits of two trees by difference. Each argument aligns one tree with the other."""
    differences = [aligned.difference for aligned in first.values()]
    same_count, moved_count = (
        differences.count(SplitDifference.NONE),
        differences.count(SplitDifference.BOUNDARY),
    )
    if same_count == len(first) == len(second):
        return "The trees have the same splits."
    shared_count = same_count + moved_count
    return (
        f"Splits: {same_count:,} the same, {moved_count:,} with another threshold or grouping, "
        f"{len(first) - shared_count:,} removed, {len(second) - shared_count:,} added."
    )


def summarize_stability(stability: SplitStability) -> str:
    if not stability.fold_counts:
        return "The tree has no split."
    stable_count = sum(map(stability.is_stable, stability.fold_counts))
    return (
        f"{stable_count:,} of {format_count(len(stability.fold_counts), 'split')} "
        f"{'is' if stable_count == 1 else 'are'} stable: at least {stability.min_stable_count} of the "
        f"{stability.n_folds} folds choose the same column there."
    )
