"""Export a model for use in other tools. The file's suffix selects the format."""

from pathlib import Path
from typing import NamedTuple

from workbench.base.errors import WorkbenchError
from workbench.base.files import check_output_is_not_input, check_writable, write_text
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.rare_values import remove_rare_values


class ExportFormat(NamedTuple):
    label: str
    suffixes: tuple[str, ...]
    help: str


EXPORT_FORMATS = (
    ExportFormat("Rules as text", (".txt",), "Numbered if-then rules, with what was done to the table."),
    ExportFormat(
        "Rules as a table",
        (".csv", ".xlsx"),
        "A row for each rule, with its prediction and probabilities or range.",
    ),
    ExportFormat("SQL", (".sql",), "One SELECT that adds a prediction to a table called data."),
    ExportFormat("Python", (".py",), "A function predict(row) that needs no packages."),
    ExportFormat("PMML", (".pmml",), "For scoring engines and other mining tools."),
    ExportFormat("JSON", (".json",), "The tree as nested nodes, for your own programs."),
    ExportFormat("Graphviz", (".dot",), "The tree as a graph, for dot to lay out."),
    ExportFormat("GraphML", (".graphml",), "The tree as a graph, for yEd, Gephi or networkx."),
    ExportFormat("Image", (".png", ".svg", ".pdf"), "The whole tree, with a legend."),
)
EXPORT_SUFFIXES = tuple(suffix for export_format in EXPORT_FORMATS for suffix in export_format.suffixes)
DIALECT_LABELS = {"sqlite": "SQLite", "postgresql": "PostgreSQL", "sqlserver": "SQL Server"}
TEXT_SUFFIXES = (".txt", ".sql", ".py", ".pmml", ".json")
DRAWING_SUFFIXES = (".dot", ".graphml", ".png", ".svg", ".pdf")


def export_model(
    experiment: Experiment, path: Path | str, dialect: str = "sqlite", with_probabilities: bool = False
) -> None:
    """Write the current run's model to `path`.

    `dialect` and `with_probabilities` apply to SQL.
    In drawing formats, a rule list is drawn as its source tree.
    """
    path = Path(path)
    suffix, run = path.suffix.lower(), _require_run(experiment)
    if suffix not in EXPORT_SUFFIXES:
        raise WorkbenchError(
            f'Cannot write "{path}": its name must end in one of {", ".join(EXPORT_SUFFIXES)}.'
        )
    check_writable(path)
    check_output_is_not_input(path, experiment.source.path)
    tree = run.display_tree
    # Each format's libraries are loaded only when it is asked for.
    if suffix in TEXT_SUFFIXES:
        write_text(path, export_text(experiment, suffix, dialect, with_probabilities))
    elif suffix not in DRAWING_SUFFIXES:
        from workbench.formats.exports.rules import build_rule_columns
        from workbench.formats.writers import write_batches

        columns = build_rule_columns(run.model)
        write_batches(path, list(columns), [list(columns.values())])
    elif suffix in (".dot", ".graphml"):
        from workbench.formats.exports.graphs import write_dot, write_graphml

        (write_dot if suffix == ".dot" else write_graphml)(tree, path)
    else:
        from workbench.figures.tree.export import save_tree_image

        save_tree_image(run, path)


def export_text(
    experiment: Experiment, suffix: str, dialect: str = "sqlite", with_probabilities: bool = False
) -> str:
    """Return the content of the export for `suffix`, one of `TEXT_SUFFIXES`."""
    from workbench.formats.exports import dialects, json_tree, pmml, python, rules, sql
    from workbench.formats.exports.program import build_export_program

    run = _require_run(experiment)
    if dialect not in DIALECT_LABELS:
        raise WorkbenchError(f'The dialect must be one of {", ".join(DIALECT_LABELS)}, not "{dialect}".')
    if suffix == ".txt":
        return rules.render_rules(run.model, run.config.recipe, run.ranked_class)
    if suffix == ".json":
        return json_tree.render_json(run.model, run.config.recipe)
    predictions_only = suffix == ".sql" and not with_probabilities
    program = build_export_program(
        experiment.get_run_source(run), run.config.recipe, run.model, predictions_only
    )
    if suffix == ".sql":
        return sql.render_sql(program, dialects.DIALECTS[dialect], with_probabilities=with_probabilities)
    return python.render_python(program) if suffix == ".py" else pmml.render_pmml(program)


def _require_run(experiment: Experiment) -> Run:
    if experiment.run is None:
        raise WorkbenchError("There is no model to export: this experiment has not been run.")
    return remove_rare_values(experiment.run, experiment.get_run_source(experiment.run))
