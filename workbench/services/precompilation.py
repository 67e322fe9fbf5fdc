"""Filling the kernel cache in advance, by running every method on small samples."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from workbench.base.progress import Progress
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment.pipeline import run_experiment
from workbench.formats.samples import load_sample
from workbench.jit.cache import get_completion_marker_path
from workbench.learning.presets import DEFAULT_PRESET, PRESETS
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings


def run_sample(sample_key: str, settings: Settings, progress: Progress) -> None:
    """Fit and evaluate `settings` on a sample, which compiles or loads the kernels that they use."""
    experiment = load_sample(sample_key).with_config(
        settings=settings, validation_plan=ValidationPlan(folds=2)
    )
    run_experiment(experiment, progress.without_reporting())


def compile_default_method(progress: Progress) -> None:
    """Compile the kernels of the default method that the cache lacks, for each goal and kind of target."""
    sample_keys = ("iris", "credit-g", "vote", "concrete")
    _run_samples([(sample_key, Settings(DEFAULT_PRESET)) for sample_key in sample_keys], progress)


def compile_all_methods(progress: Progress) -> None:
    """Compile every kernel that the cache lacks, the most used first."""
    compile_default_method(progress.create_subrange(0, 0.4))
    _run_samples(list(_iter_other_methods()), progress.create_subrange(0.4, 1))
    with contextlib.suppress(OSError):
        get_completion_marker_path().touch()


def start_background_compilation() -> "subprocess.Popen[bytes] | None":
    """Run `workbench compile` in a child process, unless it has completed for this version.

    A thread would hold numba's compiler lock and the GIL, and so delay the user's runs.
    """
    if get_completion_marker_path().exists():
        return None
    return subprocess.Popen(
        [sys.executable, "-m", "workbench", "compile"],
        cwd=Path(__file__).parents[__name__.count(".")],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _iter_other_methods() -> Iterator[tuple[str, Settings]]:
    """Yield sample keys and settings that together use the remaining kernels."""
    for preset in PRESETS:
        yield "credit-g", Settings(preset)
    yield "iris", Settings(DEFAULT_PRESET, {"max_leaves": 2})
    for family in ("criterion", "pruning", "missing"):
        for key in get_strategies(family):
            yield "vote", Settings("cart", {"pruning": "none", family: key})
    yield "iris", Settings("id3", {"lookahead": True})


def _run_samples(sample_runs: list[tuple[str, Settings]], progress: Progress) -> None:
    for index, (sample_key, settings) in enumerate(sample_runs):
        progress.report(index / len(sample_runs), "Compiling")
        run_sample(sample_key, settings, progress)
