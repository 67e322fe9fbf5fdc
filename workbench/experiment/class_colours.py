"""Copies the experiment's class colours into its models and evaluations, which carry them to every view."""

from dataclasses import replace
from typing import TypeVar

from workbench.experiment.experiment import Experiment, Run
from workbench.model.rules import Model

ModelType = TypeVar("ModelType", bound=Model)


def apply_class_colours(experiment: Experiment) -> Experiment:
    """Return `experiment` with its `class_colours` in all runs; the same object if they already have them."""
    runs = tuple(_colour_run(run, experiment.class_colours) for run in experiment.runs)
    return experiment if runs == experiment.runs else replace(experiment, runs=runs)


def _colour_run(run: Run, colours: dict[str, str]) -> Run:
    for name in ("evaluation", "edited_evaluation"):
        if (evaluation := getattr(run, name)) and evaluation.class_colours != colours:
            run = replace(run, **{name: replace(evaluation, class_colours=colours)})
    fit_result = run.fit_result
    if any(model.schema.class_colours != colours for model in (fit_result.model, fit_result.unpruned_tree)):
        unpruned_tree = _colour_model(fit_result.unpruned_tree, colours)
        is_unpruned = fit_result.model is fit_result.unpruned_tree
        model = unpruned_tree if is_unpruned else _colour_model(fit_result.model, colours)
        run = replace(run, fit_result=replace(fit_result, model=model, unpruned_tree=unpruned_tree))
    if run.edited_tree and run.edited_tree.schema.class_colours != colours:
        run = replace(run, edited_tree=_colour_model(run.edited_tree, colours))
    return run


def _colour_model(model: ModelType, colours: dict[str, str]) -> ModelType:
    return replace(model, schema=replace(model.schema, class_colours=colours))
