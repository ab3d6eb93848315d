"""Sources and receivers at points between the cells of a stencil."""

from typing import NamedTuple

from .. import _core
from .._backends import Array, Backend, host_doubles


class Points:
    """Points that are tied to the cells around them by multilinear weights.

    An `Injection` or `Sampling` makes these from an array. Make them yourself to prepare the
    weights once for many calls.

    Parameters
    ----------
    positions : array_like
        A row of coordinates for each point. They count cells, so 2.5 is midway between cells 2 and
        3, and lie from 0 to the last cell.
    """

    def __init__(self, positions: Array) -> None:
        self._positions = host_doubles(positions)
        self._prepared: dict[tuple[Backend, tuple[int, ...]], _core.Points] = {}

    def __len__(self) -> int:
        return len(self._positions)

    def _on(self, backend: Backend, shape: tuple[int, ...]) -> _core.Points:
        if (backend, shape) not in self._prepared:
            self._prepared[backend, shape] = _core.Points(backend.target, shape, self._positions)
        return self._prepared[backend, shape]


class Injection(NamedTuple):
    """After step `s` of a call, adds ``amplitudes[s, p]`` to an output around point `p`.

    Attributes
    ----------
    points : Points or array_like
        The sources' positions.
    amplitudes : array_like
        It has a row for each step of the call, and a column for each point.
    output : int
        Which of the rule's results it is added to.
    """

    points: Points | Array
    amplitudes: Array
    output: int = 0


class Sampling(NamedTuple):
    """Records an output at some points, after each step and its injections.

    Attributes
    ----------
    points : Points or array_like
        The receivers' positions.
    output : int
        Which of the rule's results is recorded.
    """

    points: Points | Array
    output: int = 0


def prepared(points: Points | Array, backend: Backend, shape: tuple[int, ...]) -> _core.Points:
    return (points if isinstance(points, Points) else Points(points))._on(backend, shape)
