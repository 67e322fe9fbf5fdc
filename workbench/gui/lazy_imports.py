"""Deferred imports, which keep slow libraries off the path to the first paint."""

import builtins
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import TypeVar

Imported = TypeVar("Imported")

# Held around deferred imports: two threads that import one library can each see it partly initialized.
IMPORT_LOCK = threading.RLock()


def remove_feature_import_hook() -> None:
    """Remove the hook that PySide installs for `from __feature__ import`, which this package does not use.

    The hook inspects every imported module. If another thread runs an import statement meanwhile, importing
    pydantic can raise ImportError.
    """
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)


def lazy_import(importer: Callable[[], Imported]) -> Callable[[], Imported]:
    """Run `importer`, a function of import statements, under IMPORT_LOCK and cache its result.

    Later calls take no lock, so the UI thread does not wait while a worker imports something else.
    """

    @wraps(importer)
    def import_under_lock() -> Imported:
        with IMPORT_LOCK:
            return importer()

    return cache(import_under_lock)


@lazy_import
def import_learning() -> None:
    """Import what opening any table needs."""
    # Arrow would otherwise import pandas at its first conversion, without the lock.
    import pandas  # noqa: F401

    import workbench.experiment.session
    import workbench.formats.readers  # noqa: F401


@lazy_import
def import_experiment_archive() -> None:
    """Import pydantic and the archive format, which saving and loading would import without the lock."""
    import workbench.formats.experiment_file.archive
    import workbench.formats.experiment_file.redaction  # noqa: F401
