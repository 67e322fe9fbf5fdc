"""The .workbench file: a zip archive of JSON and Parquet, described in docs/experiment-file.md.

The window imports this module at start-up, so pyarrow and pydantic are imported only on save or load.
"""

from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write, check_output_is_not_input, translate_os_errors
from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment
from workbench.formats.readers import compute_fingerprint
from workbench.table.source import Source


def save_experiment(
    experiment: Experiment,
    path: Path,
    with_rows: bool = True,
    private: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write `experiment` to `path` atomically. With `private`, only the file's owner can read it."""
    from workbench.formats.experiment_file.archive import write_archive
    from workbench.formats.experiment_file.redaction import redact_rows

    check_output_is_not_input(path, experiment.source.path)
    with atomic_write(path, private) as temporary_path:
        write_archive(
            experiment if with_rows else redact_rows(experiment), temporary_path, progress or Progress()
        )


def load_experiment(path: Path, progress: Progress | None = None) -> Experiment:
    """Read and validate an experiment file. The result is safe to pass to the kernels."""
    from workbench.formats.experiment_file.archive import read_archive

    with translate_os_errors("read", path):
        if path.exists() and not path.is_file():
            raise WorkbenchError(f'"{path}" is a folder or a device, not an experiment file.')
        with path.open("rb") as file:
            return read_archive(file, path.name, progress or Progress())


def has_source_changed(source: Source) -> bool:
    """Return whether the file of `source` still exists, but its content differs from what was read."""
    try:
        return Path(source.path).is_file() and compute_fingerprint(Path(source.path)) != source.fingerprint
    except (OSError, WorkbenchError):
        return False
