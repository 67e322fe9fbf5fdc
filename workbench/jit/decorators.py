"""Decorators for compiled code: no GIL, no bounds checks, cached on disk.

numba compiles a function once for each combination of argument types, and tells read-only arrays
from writable ones. Callers keep both constant, or the first launch compiles twice.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.ccallback import CFunc

from workbench.jit.cache import KernelCache
from workbench.jit.numba_pipeline import HelperCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def jit_kernel(function: Function, pipeline: Any = KernelCompiler) -> Function:
    """Compile a function that Python calls and that neither allocates nor returns arrays.

    Reference counting is disabled: it is atomic, so threads that share an array would contend.
    """
    compiled = numba.njit(nogil=True, pipeline_class=pipeline, _nrt=False, **_OPTIONS)(function)
    return _enable_caching(compiled, function)


def jit_vectorized_kernel(function: Function) -> Function:
    """Compile like `jit_kernel`, with loop vectorisation, for functions with long, simple loops."""
    return jit_kernel(function, numba.core.compiler.Compiler)


def jit_helper(function: Function, inline: bool = False) -> Function:
    """Compile a function that only kernels call, and that does not allocate."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False, "forceinline": inline}
    compiled = numba.njit(pipeline_class=HelperCompiler, **options)(function)
    # Otherwise each constant argument, such as a 0, gets a compilation of its own.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, names: template(
        tuple(map(numba.types.unliteral, types)), names
    )
    return cast(Function, compiled)


def jit_inline(function: Function) -> Function:
    """Compile like `jit_helper` and force inlining, for inner loops where call overhead would dominate."""
    return jit_helper(function, inline=True)


@cache
def compile_callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile `function` eagerly as a C callback. Kernels call it by `.address`, so they need no
    specialisation for it.
    """
    compiled = CFunc(
        function, (signature.args, signature.return_type), {}, {"error_model": "numpy", "forceinline": True}
    )
    _enable_caching(compiled, function)
    compiled.compile()
    return compiled


def _enable_caching(compiled: Any, function: Function) -> Function:
    """Give `compiled`, numba's dispatcher or callback for `function`, the disk cache."""
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)
