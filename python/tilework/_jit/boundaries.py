"""Marks that say how a stencil reads an array, and its boundary conditions."""

import struct
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._backends import Array, choice_index
from .._correlation import MODES

_MODES = (*MODES, "odd_reflect", "odd_mirror")

#: One mode for every face, or for each axis a mode or a pair of them, for its low and high ends.
Mode: TypeAlias = str | Sequence[str | Sequence[str]]


class Marked(NamedTuple):
    """An array with what `fixed` and `bounded` have said about it."""

    array: Array
    is_fixed: bool = False
    mode: Hashable = None
    cval: float | None = None


def _marked(array: Array) -> Marked:
    return array if isinstance(array, Marked) else Marked(array)


def fixed(array: Array) -> Marked:
    """Mark an argument of `stencil` as the same at every step, such as a velocity model.

    Parameters
    ----------
    array : array or SparseField
        It may also be `bounded`.

    Returns
    -------
    object
        The marked array.
    """
    return _marked(array)._replace(is_fixed=True)


def bounded(array: Array, mode: Mode | None = None, cval: float | None = None) -> Marked:
    """Give an argument of `stencil` boundary conditions of its own.

    Parameters
    ----------
    array : array
        It may also be `fixed`.
    mode, cval : optional
        They replace those of `stencil` for this array. It must wrap on the same axes as the rest.

    Returns
    -------
    object
        The marked array.
    """
    return _marked(array)._replace(mode=hashable(mode), cval=cval)


def hashable(mode: Any) -> Hashable:  # noqa: ANN401
    return tuple(map(hashable, mode)) if isinstance(mode, list | tuple) else mode


@lru_cache(maxsize=1024)
def packed_edge(mode: Any, cval: float, dtype: str, rank: int) -> bytes:  # noqa: ANN401
    """Return an input's conditions as `Edge` in python/native/rules.cpp."""
    axes = mode if isinstance(mode, tuple) else (mode,) * rank
    if len(axes) != rank:
        raise ValueError(
            f"mode has {len(axes)} entries; expected {rank}, each a mode or a pair of them"
        )
    faces = [0, 0] * (3 - rank)
    for axis, ends in enumerate(axes):
        pair = ends if isinstance(ends, tuple) and len(ends) == 2 else (ends, ends)
        faces += [choice_index(end, _MODES, "mode") for end in pair]
        if faces[-2:].count(_MODES.index("wrap")) == 1:
            raise ValueError(f"only one end of axis {axis} wraps; expected both or neither")
    with np.errstate(all="ignore"):
        outside = np.array(cval).astype(dtype)
    if outside.dtype.kind != "f" and outside != cval:
        raise ValueError(f"cval is {cval}; expected a value that {dtype} can hold")
    return struct.pack("@6i8s", *faces, outside.tobytes())
