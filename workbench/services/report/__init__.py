"""Write the current run of an experiment as an HTML or PDF report."""

from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write, check_output_is_not_input
from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment

REPORT_SUFFIXES = (".html", ".pdf")


def write_report(experiment: Experiment, path: Path, progress: Progress | None = None) -> None:
    """Write the results that the current run has to `path`. Call `compute_missing_results` first for the
    others.
    """
    from workbench.figures.document.pdf import render_document_pdf
    from workbench.services.report.document import build_report_document
    from workbench.services.report.html import render_html

    if path.suffix.lower() not in REPORT_SUFFIXES:
        raise WorkbenchError(f'A report is saved as .html or .pdf, not as "{path.name}".')
    check_output_is_not_input(path, experiment.source.path)
    progress = progress or Progress()
    progress.report(0, "Writing the report")
    document = build_report_document(experiment.isolate_run())
    render = render_document_pdf if path.suffix.lower() == ".pdf" else render_html
    content = render(document, progress.create_subrange(0.2, 1))
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(content)
