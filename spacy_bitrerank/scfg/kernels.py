"""The two ways in which this package compiles its inner loops."""

from numba import njit

#: For functions that allocate arrays.
kernel = njit(cache=True, nogil=True)
#: For functions that only read and fill the arrays they are given. Numba then keeps no reference
#: counts, which otherwise cost more than the work of a small helper that takes many arrays.
in_place = njit(cache=True, nogil=True, _nrt=False)
