"""Process-wide settings. Only the program applies them, never the library."""

import atexit
import gc
import os

from workbench.cli.standard_streams import configure_standard_streams


def configure_process() -> None:
    configure_standard_streams()
    # BLAS threads are not needed, and they busy-wait as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Repeated garbage collection of the imported modules takes a quarter of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
