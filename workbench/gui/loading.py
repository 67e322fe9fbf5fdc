"""Loading of tables, experiments and samples, called on a worker thread."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from workbench.base.files import translate_os_errors
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.formats import EXPERIMENT_SUFFIX
from workbench.gui.lazy_imports import import_experiment_archive, import_learning

if TYPE_CHECKING:
    from workbench.experiment.experiment import Experiment
    from workbench.table.source import ImportOptions

EXPERIMENT_FILE_SUFFIX = EXPERIMENT_SUFFIX


def is_experiment(path: Path) -> bool:
    return path.suffix.lower() == EXPERIMENT_FILE_SUFFIX


def read_file_fingerprint(path: Path) -> str | None:
    """Return the content hash of the file at `path`, or None if there is no regular file."""
    import_learning()
    from workbench.formats.readers import compute_fingerprint

    with translate_os_errors("read", path):
        return compute_fingerprint(path) if path.is_file() else None


def load_file(path: Path, options: ImportOptions | None, progress: Progress) -> Experiment:
    import_learning()
    if is_experiment(path):
        import_experiment_archive()
        from workbench.formats.experiment_file import load_experiment

        return load_experiment(path, progress)
    return load_table(path, options, progress)


def load_table(location: Location, options: ImportOptions | None, progress: Progress) -> Experiment:
    import_learning()
    from workbench.experiment.target_choice import create_experiment
    from workbench.formats.readers import read_table

    return create_experiment(read_table(location, options, progress))


def load_pasted(text: str, options: ImportOptions | None, progress: Progress) -> Experiment:
    import_learning()
    from workbench.experiment.target_choice import create_experiment
    from workbench.formats.readers import read_pasted_text

    return create_experiment(read_pasted_text(text, options, progress))


def load_sample(key: str) -> Experiment:
    import_learning()
    from workbench.formats import samples

    return samples.load_sample(key)
