"""The decorators that turn a function into a cached Numba kernel."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from vegraph.base import clock, interruption
from vegraph.kernels import interpreter

with interruption.held(), clock.paused():  # a library that is half imported stays broken
    from numba.core import config

    from vegraph.kernels.dispatcher import Kernel

F = TypeVar("F", bound=Callable[..., Any])

COMPILES = not config.DISABLE_JIT
_TINY = 4000  # cells of all arguments; plain Python is some 300 times slower, and compiling takes seconds
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F, **options: Any) -> F:
    """A kernel that Python or another kernel can call."""
    return _entry(function, options, most_interpreted=0)


def starter(function: F, most_cells: int = _TINY) -> F:
    """A kernel that a first, small question needs. Until it is compiled, tiny input is interpreted.

    Its work must be bounded by the size of its arguments, and mean the same in plain Python: no sums of
    NumPy Booleans, and no arithmetic in types of under 64 bits.
    """
    return _entry(function, {}, most_cells)


def subroutine(function: F, **options: Any) -> F:
    """A kernel that only other kernels call, which compiles faster."""
    return _jit(function, options | {"no_cpython_wrapper": True}) if COMPILES else function


def hot(function: F, **options: Any) -> F:
    """A subroutine that neither allocates nor returns an array, and so counts no references."""
    return subroutine(function, _nrt=False, **options)


def inlined(function: F) -> F:
    """A hot subroutine that LLVM must inline, because passing its tuples of arrays would cost more."""
    return hot(function, forceinline=True)


def vectorized(function: F) -> F:
    """A hot subroutine whose floating-point sums may be reordered and fused."""
    return hot(function, fastmath={"reassoc", "contract", "nsz"})


def _entry(function: F, options: dict[str, Any], most_interpreted: int) -> F:
    if not COMPILES:
        return cast(F, wraps(function)(partial(interpreter.as_if_compiled, function)))
    return _jit(function, options, most_interpreted)


def _jit(function: F, options: dict[str, Any], most_interpreted: int = 0) -> F:
    with clock.paused():
        return cast(F, Kernel(function, _OPTIONS | options, most_interpreted))
