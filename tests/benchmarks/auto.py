"""Auto beside its peers: python -m tests.benchmarks.auto DIRECTORY [ranking] [accuracy] [times] ...

DIRECTORY holds NAME.csv.gz and NAME.folds for each table, with index.csv, peers.csv and costs.csv, and the
subdirectories ranking/ and regression/ in the same layout. The parts are the benchmark_ functions below.
"""

import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_score

from tests.benchmarks.timing import generate_numeric_table, load_public_table, measure_min_seconds
from tests.support.frames import make_table
from workbench.base.threads import map_parallel
from workbench.learning.fit import fit_model, make_task
from workbench.learning.goal import choose_default_goal
from workbench.learning.learners.auto import decide, distillation, rank
from workbench.learning.settings import Settings
from workbench.learning.splitters import assign_stratified_folds
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.dataset import make_dataset

ACCURACY_PEERS = ["C5.0", "J48", "rpart-xerror", "sklearn", "Orange"]
COST_PEERS = ["C5.0-costs", "J48-reweight", "rpart-loss-cv", "sklearn-weighted-tuned"]
DECISION_ABLATIONS = {
    "Auto": [],
    "no distillation": [(decide, "compute_synthetic_row_count", lambda task: 0)],
    "one alpha for all tables": [(decide, "compute_alpha", lambda noise, fraction, detail: 1.0)],
    "random donors": [(distillation, "_DONOR_CANDIDATE_COUNT", 1)],
}
RANKING_ABLATIONS = {
    "Auto": [],
    "no distillation": [(rank, "compute_synthetic_row_count", lambda task: 0)],
    "leaf rates without the distilled prior": [
        (rank, "_OVERLAPPING_CLASSES", rank._OVERLAPPING_CLASSES._replace(prior_rows=1e-6))
    ],
    "the settings for separable classes": [(rank, "_MAX_SEPARABLE_LOSS_FRACTION", 2)],
}


def as_dataset(frame, labels):
    return make_dataset(make_table(frame.assign(**{labels.name: labels}), labels.name))


@cache
def load_dataset(directory, name):
    frame, labels = load_public_table(directory, name)
    nominal = (
        pd.read_csv(directory / "index.csv", index_col=0).fillna("").loc[name].get("nominal_columns", "")
    )
    if directory.name == "regression":
        labels = labels.astype(float)
        labels = labels > labels.quantile(0.85)
    for column in filter(None, nominal.split("|")):
        frame[column] = frame[column].map(str, na_action="ignore")
    return as_dataset(frame, labels), np.loadtxt(directory / f"{name}.folds", dtype=int)


def fit_folds(dataset, folds, cost_matrix=None, **options):
    """Return each fold's test rows, the prediction for them, and the leaf count."""
    task = make_task(dataset, Settings("auto", options), cost_matrix)
    task = replace(task, default_goal=choose_default_goal(dataset, cost_matrix is not None))

    def fit_fold(fold):
        test_rows = np.flatnonzero(folds == fold).astype(np.int32)
        tree = fit_model(task.select_rows(folds != fold)).model
        return test_rows, tree.predict(dataset.features, test_rows), tree.n_leaves

    return list(map_parallel(fit_fold, np.unique(folds)))


def cross_validate(dataset, folds, rare_class=None, **options):
    """The loss per row, and the mean leaves. Missing the rare class costs 5, and any other mistake 1."""
    classes = dataset.schema.classes
    costs = (1 - np.eye(len(classes))) * [[5 if name == rare_class else 1] for name in classes]
    results = fit_folds(dataset, folds, rare_class and CostMatrix.from_array(classes, costs), **options)
    loss = sum(costs[dataset.labels[rows], prediction.decisions].sum() for rows, prediction, _ in results)
    return loss / dataset.n_rows, np.mean([leaf_count for *_, leaf_count in results])


def compute_ranking_scores(directory, **options):
    """Return the mean AUC, the pooled Brier skill and the leaf counts for each table of `directory`."""
    scores = {}
    for name in pd.read_csv(directory / "index.csv", index_col=0).index:
        dataset, folds = load_dataset(directory, name)
        results = fit_folds(dataset, folds, **options)
        pairs = [(dataset.labels[rows], prediction.probabilities[:, 1]) for rows, prediction, _ in results]
        labels, probabilities = np.hstack(pairs)
        leaf_counts = [leaf_count for *_, leaf_count in results]
        scores[name] = {
            "auc": np.mean([roc_auc_score(*pair) for pair in pairs]),
            "brier_skill": 1 - np.mean((labels - probabilities) ** 2) / labels.var(),
            "leaves": np.mean(leaf_counts),
            "min_leaves": min(leaf_counts),
        }
    return pd.DataFrame(scores).T


def summarize_ranking(scores):
    return {
        "AUC": f"{scores['auc'].mean():.4f}",
        "Brier skill": f"{scores['brier_skill'].mean():.3f}",
        "leaves": f"{np.exp(np.log(scores['leaves']).mean()):.1f}",
    }


def benchmark_ranking(directory):
    scores = compute_ranking_scores(directory / "ranking")
    peers = pd.read_csv(directory / "ranking" / "peers.csv", index_col="dataset")
    scores["against sklearn-12"] = scores["auc"] - peers.query("learner == 'sklearn-12'")["auc"]
    print(scores.round(4), end="\n\n")
    print_rows(
        {
            name: summarize_ranking(learner_scores)
            for name, learner_scores in [("Auto", scores), *peers.groupby("learner")]
        }
    )


def benchmark_rare_events(directory):
    """Rank the top 15 % of each regression table's target, beside scikit-learn's tree at 12 leaves."""
    from sklearn.tree import DecisionTreeClassifier

    scores = compute_ranking_scores(directory / "regression")
    peer = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=20, max_leaf_nodes=12, random_state=0)
    for name in scores.index:
        dataset, folds = load_dataset(directory / "regression", name)
        features = pd.get_dummies(load_public_table(directory / "regression", name)[0]).to_numpy(float)
        aucs = cross_val_score(peer, features, dataset.labels, cv=PredefinedSplit(folds), scoring="roc_auc")
        scores.loc[name, "sklearn-12"] = aucs.mean()
    print(
        scores.round(4),
        f"{summarize_ranking(scores)}, sklearn-12 {scores['sklearn-12'].mean():.4f}",
        sep="\n",
    )


def compute_scores(directory, fold_seed=None, max_rows=np.inf, **options):
    """Auto's and the peers' figures by learner and table: without costs, and with them."""
    peers, cost_results = (pd.read_csv(directory / name) for name in ("peers.csv", "costs.csv"))
    sizes = pd.read_csv(directory / "index.csv", index_col="name")["rows"]
    peers, cost_results = (
        element[element["dataset"].map(sizes) <= max_rows] for element in (peers, cost_results)
    )

    def score_table(name, rare_class=None):
        dataset, folds = load_dataset(directory, name)
        folds = folds if fold_seed is None else assign_stratified_folds(dataset.labels, 10, fold_seed)
        loss, leaves = cross_validate(dataset, folds, rare_class, **options)
        return {"dataset": name, "learner": "Auto", "accuracy": 1 - loss, "cost": loss, "leaves": leaves}

    plain = pd.DataFrame(map(score_table, peers["dataset"].unique()))
    costly = pd.DataFrame(
        score_table(*pair) for pair in cost_results.groupby("dataset")["rare_class"].first().items()
    )
    return (
        pd.concat(pair).set_index(["learner", "dataset"]).sort_index()
        for pair in [(plain, peers), (costly, cost_results)]
    )


def summarize_scores(plain, costly, learner="Auto", cost_learner="Auto"):
    def compute_geometric_mean(values):
        return f"{np.exp(np.log(values).mean()):.1f}"

    gaps = 100 * (plain.loc[learner, "accuracy"] - plain.loc["C5.0", "accuracy"])
    figures = {
        "accuracy %": f"{100 * plain.loc[learner, 'accuracy'].mean():.2f}",
        "leaves": compute_geometric_mean(plain.loc[learner, "leaves"]),
        "worst against C5.0": f"{gaps.min():+.2f} {gaps.idxmin()}" if gaps.any() else "",
    }
    if cost_learner:
        figures["cost"] = f"{costly.loc[cost_learner, 'cost'].mean():.3f}"
        figures["leaves with costs"] = compute_geometric_mean(costly.loc[cost_learner, "leaves"])
        figures["credit-g cost"] = f"{costly.loc[(cost_learner, 'credit-g'), 'cost']:.3f}"
    return figures


def print_rows(rows):
    print(pd.DataFrame(rows).T.fillna("").to_string(), end="\n\n", flush=True)


def benchmark_accuracy(directory):
    plain, costly = compute_scores(directory)
    for results, measure, peer in (plain, "accuracy", "C5.0"), (costly, "cost", "C5.0-costs"):
        print(results.loc[["Auto", peer], [measure, "leaves"]].unstack(0).round(4), end="\n\n")
    pairs = zip(["Auto", *ACCURACY_PEERS], ["Auto", *COST_PEERS, None], strict=True)
    print_rows(
        {learner: summarize_scores(plain, costly, learner, with_costs) for learner, with_costs in pairs}
    )
    credit = load_dataset(directory, "credit-g")[0]
    costs = [
        cross_validate(credit, assign_stratified_folds(credit.labels, 10, seed), "bad")[0]
        for seed in range(10)
    ]
    print(f"German credit cost, mean of 10 fold seeds: {np.mean(costs):.3f}\n")


def benchmark_seeds(directory):
    """The peers' figures are for the given folds, so the worst table is only a guide here."""
    print_rows(
        {f"fold seed {seed}": summarize_scores(*compute_scores(directory, seed)) for seed in (1, 2, 3)}
    )


def benchmark_decide(directory):
    print_rows({"goal decide": summarize_scores(*compute_scores(directory, goal="decide"))})


def print_ablations(ablations, summarize):
    rows = {}
    for name, changes in ablations.items():
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(patch.object(*change))
            rows[name] = summarize()
    print_rows(rows)


def benchmark_ablation(directory):
    """Leaves out the largest classification tables, which would take most of the time."""
    print_ablations(
        RANKING_ABLATIONS, lambda: summarize_ranking(compute_ranking_scores(directory / "ranking"))
    )
    print_ablations(
        DECISION_ABLATIONS,
        lambda: summarize_scores(*compute_scores(directory, max_rows=10_000, goal="decide")),
    )


def measure_fit_seconds(dataset, preset):
    # A copy of the data set, so that each fit sorts its columns afresh.
    return measure_min_seconds(lambda: fit_model(make_task(replace(dataset), Settings(preset))), 1)


def benchmark_times(directory):
    from sklearn.ensemble import RandomForestClassifier

    def compare_with_forest(dataset):
        features, peer = np.array(dataset.features, np.float32).T, RandomForestClassifier(100)
        own_result, peer_result = (
            measure_fit_seconds(dataset, "auto"),
            measure_min_seconds(lambda: peer.fit(features, dataset.labels), 1),
        )
        return {
            "Auto ms": f"{1e3 * own_result:.0f}",
            "forest ms": f"{1e3 * peer_result:.0f}",
            "ratio": f"{own_result / peer_result:.2f}",
        }

    print("The forest gets categories as codes, and one thread, its default.")
    print_rows(
        {
            name: compare_with_forest(load_dataset(directory, name)[0])
            for name in pd.read_csv(directory / "index.csv")["name"]
        }
    )
    large = as_dataset(*generate_numeric_table(1_000_000))
    own_result, peer_result = measure_fit_seconds(large, "auto"), measure_fit_seconds(large, "c45")
    print(
        f"A million rows: Auto {own_result:.1f} s, c45 {peer_result:.1f} s, "
        f"ratio {own_result / peer_result:.2f}"
    )


if __name__ == "__main__":
    for part in sys.argv[2:] or ["ranking", "accuracy", "times"]:
        globals()[f"benchmark_{part}"](Path(sys.argv[1]))
