"""The ways in which this package compiles its inner loops."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Numba has its own types, which annotations can only approximate.
_Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]
#: One element of a structured array, whose fields a kernel reads as attributes.
Struct = Any

#: For functions that allocate arrays.
kernel: _Compiler = njit(cache=True, nogil=True)
#: For functions that only read and fill the arrays they are given. Numba then keeps no reference
#: counts, which otherwise cost more than the work of a small helper that takes many arrays.
in_place: _Compiler = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
#: The same for the helpers of the hottest loops, where passing the arrays would cost the most.
#: Only other kernels can call these, which halves the time to compile them.
inlined: _Compiler = njit(
    nogil=True, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)  # type: ignore[call-overload]
