"""Two changes to how numba compiles our kernels. Together they cut the first launch's wait to a quarter.

They override private numba methods. With an untested numba version, or if one of those methods is absent, the
pipelines compile as stock numba does.
"""

from types import SimpleNamespace
from typing import Any

import numba
from numba.core import codegen, compiler

_TESTED_VERSION = (0, 68)
_LIBRARY_BASE: Any = getattr(codegen, "JITCodeLibrary", object)
_LIBRARY_METHODS = ("_optimize_functions", "_optimize_final_module", "_finalize_final_module")


def is_tuning_supported() -> bool:
    """Return whether the installed numba is the tested version and has the private methods used here."""
    return (
        numba.version_info.short == _TESTED_VERSION
        and all(hasattr(_LIBRARY_BASE, name) for name in _LIBRARY_METHODS)
        and hasattr(getattr(codegen, "JITCPUCodegen", None), "_module_pass_manager")
    )


class _HelperLibrary(_LIBRARY_BASE):  # type: ignore[misc]
    """A code library that skips optimisation and code generation, which its caller performs after linking."""

    def _optimize_functions(self, _module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        # With no machine code there is nowhere to put the Python environment, which helpers never use.
        return SimpleNamespace(set_env=lambda *_: None)


class _KernelLibrary(_LIBRARY_BASE):  # type: ignore[misc]
    """A code library without loop vectorisation, which only slows loops over a few classes."""

    def _optimize_final_module(self) -> None:
        # numba would first prune reference counts, of which kernels have none.
        passes, builder = self._codegen._module_pass_manager(loop_vectorize=False)
        passes.run(self._final_module, builder)


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    library_class: type[Any] = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        if is_tuning_supported():
            self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(KernelCompiler):
    library_class = _HelperLibrary
