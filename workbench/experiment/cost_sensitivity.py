"""The sensitivity of a run to the cells of its cost matrix."""

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation.cost_sensitivity import CellSensitivity, FormulaInputs, compute_cost_sensitivities
from workbench.evaluation.splits import make_splits
from workbench.experiment.experiment import Run
from workbench.experiment.preparation import NO_ROWS_MESSAGE, resolve_config
from workbench.table.dataset import Dataset
from workbench.table.source import Source


def analyze_run_costs(
    run: Run, source: Source, dataset: Dataset | None = None
) -> tuple[CellSensitivity, ...]:
    """Return the sensitivities of `run`, which must have a matrix. Only formulas need the rows of `source`.

    Raises WorkbenchError if the run's model has no held-out result, or the rows are needed and absent.
    """
    matrix, evaluation, inputs = run.config.cost_matrix, run.model_evaluation, None
    assert matrix
    if evaluation is None:
        raise WorkbenchError("This tree has no result on held-out rows yet. Test it first.")
    if matrix.has_formulas:
        if evaluation.decisions is None:
            raise WorkbenchError(NO_ROWS_MESSAGE)
        task, _, plan = resolve_config(source, run.config, dataset).create_evaluation_arguments(Progress())
        test_dataset = make_splits(task, plan).test_dataset
        inputs = FormulaInputs(task.dataset, run.fit_result.rows, test_dataset, task.settings["smoothing"])
    return compute_cost_sensitivities(run.model, evaluation, matrix, inputs)
