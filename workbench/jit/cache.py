"""The disk cache of compiled kernels.

numba's own cache is keyed on the one file that defines a kernel, although the machine code also embeds
helpers, constants and record layouts from other modules. It also raises on a damaged file, and two processes
that save at once can corrupt its index. This cache has no index: each compilation is one checksummed file,
named by a hash of its inputs.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

MAX_UNUSED_SECONDS = 30 * 24 * 3600

_PACKAGE = __name__.partition(".")[0]
_SOURCE_ROOT = Path(__file__).parents[__name__.count(".")]
# Parsing the sources with ast would add tens of milliseconds to every launch.
_IMPORT = re.compile(rf"(?:from|import) ({_PACKAGE}[\w.]*)(?: import (\([^)]*\)|.*))?")
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_LIBRARY_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)


class KernelCache(NullCache):  # type: ignore[misc]
    """numba's cache interface for one function. Any cache failure costs only a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # The two module names differ for a closure that specializes a function of another module.
        self._source_hashes = (
            hash_sources(function.__module__),
            hash_sources(function.__globals__["__name__"]),
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the cached compilation for `signature`, or None if it is absent or damaged."""
        path = self._get_path(signature, target_context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        # Machine code needs only numba's runtime, and not the slow imports of target_context.refresh().
        rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store the compilation `result`, unless it embeds addresses of this process."""
        if result.library.has_dynamic_globals:
            return
        path, payload = self._get_path(signature, result.codegen), dumps(result._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _evict_unused_files(path.parent)
            # The write need not be atomic, since a partial file fails its checksum.
            path.write_bytes(hashlib.sha256(payload).digest() + payload)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        """Return the cache file for `signature`. It does not depend on where the package is installed."""
        function = self._function
        inputs = (
            self._source_hashes,
            (function.__module__, function.__qualname__, function.__code__.co_firstlineno),
            dumps([cell.cell_contents for cell in function.__closure__ or ()]),
            str(signature),
            codegen.magic_tuple(),
            _LIBRARY_VERSIONS,
        )
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        return _get_cache_directory() / f"{function.__name__}-{key}.bin"


def get_completion_marker_path() -> Path:
    """Return the file whose existence records that all kernels of this version of the package are cached."""
    sources = [path.read_bytes() for path in sorted((_SOURCE_ROOT / _PACKAGE).rglob("*.py"))]
    key = hashlib.sha256(b"".join([repr(_LIBRARY_VERSIONS).encode(), *sources])).hexdigest()[:32]
    return _get_cache_directory() / f"complete-{key}"


def _get_cache_directory() -> Path:
    return platformdirs.user_cache_path("tree-workbench") / "kernels"


@cache
def hash_sources(module_name: str) -> str:
    """Hash the source of `module_name` and of all its dependencies in this package."""
    digests = [(name, _scan_module(name)[0]) for name in sorted(find_dependencies(module_name))]
    return hashlib.sha256(repr(digests).encode()).hexdigest()


def find_dependencies(module_name: str) -> set[str]:
    """Return `module_name` and the modules of this package that it imports, directly or transitively."""
    found, pending = set(), {module_name}
    while pending:
        name = pending.pop()
        found.add(name)
        pending |= _scan_module(name)[1] - found
    return found


@cache
def _scan_module(module_name: str) -> tuple[str, frozenset[str]]:
    """Return the hash of the source of `module_name`, and the modules of this package that it imports."""
    path = _find_source(module_name) or Path(str(sys.modules[module_name].__file__))
    source = path.read_text(encoding="utf-8")
    names = set()
    for imported_module, members in _IMPORT.findall(source):
        names.add(imported_module)
        if (imported_path := _find_source(imported_module)) and imported_path.stem == "__init__":
            names.update(f"{imported_module}.{member}" for member in re.findall(r"\w+", members))
    return hashlib.sha256(source.encode()).hexdigest(), frozenset(filter(_find_source, names))


@cache
def _find_source(module_name: str) -> Path | None:
    """Return the source file of `module_name` without importing it, or None if there is none."""
    path = _SOURCE_ROOT.joinpath(*module_name.split("."))
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)


@cache
def _evict_unused_files(directory: Path) -> None:
    """Delete the files under `directory` that were unused for MAX_UNUSED_SECONDS, once per process."""
    cutoff = time.time() - MAX_UNUSED_SECONDS
    for path in directory.rglob("*"):
        with contextlib.suppress(OSError):
            status = path.stat()
            if path.is_file() and max(status.st_atime, status.st_mtime) < cutoff:
                path.unlink()
