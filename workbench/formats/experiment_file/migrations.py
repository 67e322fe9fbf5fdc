"""The chain of migrations that upgrades the JSON of an older experiment file to the current version.

A step edits a `Document` in place. It uses file keys only, never domain classes, so it stays valid when those
change. A new field whose default is right for older files needs no step.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Any

from workbench.formats.experiment_file.document import Document, JsonObject

VERSION = 2

# What Python's repr gave for version 1 objects, by file key.
_V1_ENUM_CLASSES = {"role": "Role", "kind": "Kind", "relation": "Relation", "method": "Method"}
_V1_ENUM_MEMBERS = {
    "<": "BELOW",
    "≤": "AT_MOST",
    ">": "ABOVE",
    "≥": "AT_LEAST",
    "is missing": "MISSING",
    "is not missing": "KNOWN",
}
_V1_FIELDS_WITHOUT_REPR = {("FoldFile", "numbers"), ("HeldOutTable", "table")}


def _format_v1_repr(document: Document, value: Any, key: str = "") -> str:
    """Return the repr of the version 1 object that was saved as `value` under `key`."""
    if key in _V1_ENUM_CLASSES:
        member = _V1_ENUM_MEMBERS.get(value, re.sub("[ -]", "_", value.upper()))
        return f"<{_V1_ENUM_CLASSES[key]}.{member}: {value!r}>"
    if isinstance(value, list):
        items = [_format_v1_repr(document, item) for item in value]
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    # "names" is the only mapping, and its keys are the user's text.
    if key == "names" or not isinstance(value, dict):
        return repr(value)
    if "$float" in value:
        return str(value["$float"])
    record = document.resolve_reference(value)
    fields = [
        f"{name}={_format_v1_repr(document, item, name)}"
        for name, item in record.items()
        if not name.startswith("$") and (record["$type"], name) not in _V1_FIELDS_WITHOUT_REPR
    ]
    return f"{record['$type']}({', '.join(fields)})"


def _compute_v1_digest(document: Document, request: JsonObject) -> str:
    """Return the digest that version 1 stored for a comparison made under `request`."""
    recipe, matrix, plan = (_format_v1_repr(document, request[key]) for key in ("recipe", "matrix", "plan"))
    text = f"({recipe}, {matrix}, {sorted(request['column_costs'].items())!r}, {plan})"
    return hashlib.sha256(re.sub(r"\.0\b", "", text).encode()).hexdigest()


def _replace_comparison_digest(document: Document) -> None:
    """Replace a comparison's digest with the conditions of a saved request that has this digest, or null."""
    for comparison in document.find_records("Comparison"):
        digest, comparison["conditions"] = comparison["conditions"], None
        for request in document.find_records("Request"):
            if _compute_v1_digest(document, request) == digest:
                fields = {key: request[key] for key in ("recipe", "matrix", "column_costs", "plan")}
                comparison["conditions"] = {"$type": "ComparisonConditions", **fields}
                break


def _move_loss_to_objective(document: Document) -> None:
    """Give each model an objective, and save its class counts and probabilities as statistics and outputs."""
    for model in (*document.find_records("Tree"), *document.find_records("RuleList")):
        model["statistics"], model["outputs"] = model.pop("counts"), model.pop("probabilities")
        model["objective"] = {"$type": "ClassificationObjective", "loss": model.pop("loss")}


def _pin_goal_to_decide(document: Document) -> None:
    """Set the goal of Auto to "decide", its only goal in version 1, so that a new run does not rank."""
    for settings in document.find_records("Settings"):
        if settings["overrides"].get("pruning", settings["preset"]) == "auto":
            settings["overrides"]["goal"] = "decide"


def _disable_validation_detection(document: Document) -> None:
    """Turn off the automatic groups and time order, so that a plan divides the rows as it did."""
    for plan in document.find_records("Plan"):
        plan["detect_groups"] = plan["detect_time"] = False


def _keep_bounds_missing(document: Document) -> None:
    """Score "<5" as missing, since a version 1 model may have learned to route such cells by that."""
    for source in document.find_records("Source"):
        document.resolve_reference(source["assumed"])["reads_bounds"] = False


# The steps that upgrade each version to the next, in order.
MIGRATIONS: dict[int, list[Callable[[Document], None]]] = {
    1: [
        _replace_comparison_digest,  # First: it needs the requests exactly as they were saved.
        _move_loss_to_objective,
        _pin_goal_to_decide,
        _disable_validation_detection,
        _keep_bounds_missing,
    ],
}


def migrate_document(document: Document, version: int) -> None:
    """Upgrade `document`, which was saved in format `version`, to VERSION in place."""
    for source_version in range(version, VERSION):
        for step in MIGRATIONS[source_version]:
            step(document)
