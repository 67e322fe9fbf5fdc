"""The names of a model's outputs, which scored files, exports and the window share."""

from workbench.model.rules import Model
from workbench.objective.regression import RANGE_HIGH, RANGE_LOW

PREDICTION, LEAF = "prediction", "leaf"


def get_numeric_outputs(model: Model) -> dict[str, int]:
    """Return the column of `model.outputs` by output name, for class probabilities or a prediction range."""
    if model.schema.is_regression:
        return {"prediction_low": RANGE_LOW, "prediction_high": RANGE_HIGH}
    return {f"probability_{name}": index for index, name in enumerate(model.schema.classes)}


def get_node_prediction(model: Model, index: int) -> str | float:
    """Return the decision name or the predicted number of the node or rule `index`."""
    decision = model.decisions[index]
    return float(decision) if model.schema.is_regression else model.decision_names[decision]
