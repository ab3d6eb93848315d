"""The multigrid solver for steady diffusion and Poisson's equation."""

import contextlib
import numbers
import operator
import threading
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from . import _core
from ._backends import Array, Foreign, array_of, backend_named, backend_of, choice_index, type_name
from ._masks_and_units import in_unit
from ._sparse_field import SparseField
from ._sparse_grid import Box, SparseGrid

#: "no_flux", "periodic", or the value at which a face is fixed.
Face: TypeAlias = str | float

_KINDS = ("no_flux", "fixed", "periodic")


def _faces(boundary: Face | Sequence[Face | Sequence[Face]], rank: int) -> list[tuple[int, float]]:
    axes = list(boundary) if isinstance(boundary, tuple | list) else [boundary] * rank
    if len(axes) != rank:
        raise ValueError(
            f"boundary has {len(axes)} entries; expected {rank}, each a condition or a pair for "
            "the two faces of an axis"
        )
    faces = []
    for ends in axes:
        for face in ends if isinstance(ends, tuple | list) and len(ends) == 2 else (ends, ends):
            if isinstance(face, numbers.Real):
                faces.append((_KINDS.index("fixed"), float(face)))
            else:
                faces.append(
                    (2 * choice_index(face, _KINDS[::2], "a boundary that is no number"), 0.0)
                )
    return faces


class DiffusionSolver:
    """Solves ``-div(k grad u) + a u = f`` on cells, for any number of right-hand sides.

    Parameters
    ----------
    domain : tuple of int, or SparseGrid
        A shape of two or three axes, or a grid whose absent cells are walls.
    conductivity, absorption : float, array or SparseField, optional
        `k` and `a`, which are zero or more. The solver keeps what it needs of them.
    spacing : float or sequence of float, optional
        The side of a cell, or that along each axis.
    boundary : str, float or sequence, optional
        The condition at the outer faces: "no_flux", "periodic", or a number at which `u` is fixed.
        A sequence has an entry for each axis, which may be a pair for its two faces.
    box : (begin, end), optional
        For a grid, the half-open box that has the outer faces. The default is its `bounds()`.
    device : str, optional
        For a shape, "cpu", "cuda", "cuda:N" or "auto". By default it is the device of the first
        array that the solver is given, here or in `solve`.

    Attributes
    ----------
    iterations : int
        The number of iterations of the latest solve.
    residual : float
        The norm of its residual, over that of the right-hand side.
    """

    def __init__(
        self,
        domain: Sequence[int] | SparseGrid,
        conductivity: Array = 1.0,
        absorption: Array = 0.0,
        *,
        spacing: float | Sequence[float] = 1.0,
        boundary: Face | Sequence[Face | Sequence[Face]] = "no_flux",
        box: Box | None = None,
        device: str | None = None,
    ) -> None:
        self.iterations, self.residual = 0, 0.0
        self._lock = threading.Lock()
        self._solver: _core.DiffusionSolver | None = None
        self._grid = domain if isinstance(domain, SparseGrid) else None
        if isinstance(domain, SparseGrid):
            self._corners = domain._box(domain.bounds() if box is None else box)
        elif box is None:
            self._corners = [[0] * len(domain), [operator.index(size) for size in domain]]
        else:
            raise ValueError("box is for a sparse grid; a shape is its own box")
        rank = len(self._corners[0])
        sides = list(spacing) if isinstance(spacing, Sequence) else [spacing] * rank
        if rank not in (2, 3) or any(map(operator.gt, *self._corners)):
            raise ValueError(f"domain is {domain}; expected two or three sizes, none negative")
        if len(sides) != rank:
            raise ValueError(f"spacing has {len(sides)} numbers; expected {rank}")
        sides = [float(in_unit(side, None, "spacing")) for side in sides]
        self._problem: Foreign = conductivity, absorption, sides, _faces(boundary, rank)
        arrays = [each for each in (conductivity, absorption) if not isinstance(each, numbers.Real)]
        if self._grid is not None:
            self._start(self._grid._backend)
        elif arrays or device is not None:
            like = backend_of(arrays[0] if arrays else 0)
            self._start(like if device is None else backend_named(device, like))

    def _start(self, backend: Foreign) -> _core.DiffusionSolver:
        self._backend = backend
        conductivity, absorption, sides, faces = self._problem
        make: Foreign = _core.diffusion_solver2 if len(sides) == 2 else _core.diffusion_solver3
        cells = None if self._grid is None else self._grid._cells
        medium = self._values(conductivity, "conductivity"), self._values(absorption, "absorption")
        with self._synchronized():
            solver: _core.DiffusionSolver = make(
                backend.target, cells, *self._corners, *medium, sides, faces
            )
        self._solver, self._problem = solver, None
        return solver

    @contextlib.contextmanager
    def _synchronized(self) -> Iterator[None]:
        """Order the solver's stream with the caller's, if they differ."""
        caller = self._backend.on_current_stream()
        with self._grid._lock if self._grid is not None else self._lock:
            if caller is not self._backend:
                caller.target.synchronize()
            yield
            self._backend.target.synchronize()

    def _values(self, given: Array, name: str) -> Foreign:
        if isinstance(given, SparseField):
            if given.grid is not self._grid:
                raise ValueError(f"{name} is a field of another grid than the solver's")
            return given._values.state()
        array = array_of(in_unit(given, None, name))
        if array.ndim == 0:
            return float(array)
        if "complex" in type_name(array.dtype):
            raise TypeError(f"{name} is complex; expected real numbers")
        if type_name(array.dtype) not in ("float32", "float64"):
            array = backend_of(array).cast(array, "float64")
        return self._backend.on_current_stream().as_input(array)

    def _new(self, dtype: str, start: Array = None) -> tuple[Foreign, Foreign]:
        """Return a result for the user, and what the solver writes to."""
        if self._grid is not None:
            field = SparseField(self._grid, dtype) if start is None else start.copy()
            return field, field._values.state()
        given = None if start is None else self._values(start, "guess")
        with self._synchronized():
            array = _core.real_array(
                self._backend.target, self._corners[1], dtype == "float64", given
            )
        return array, array

    def _wrapped(self, result: Foreign) -> Array:
        return result if self._grid is not None else self._backend.wrap(result)

    def solve(
        self,
        source: Array = 0.0,
        *,
        guess: Array = None,
        tolerance: float = 1e-6,
        max_iterations: int = 1000,
    ) -> Array:
        """Solve for one right-hand side.

        Connected cells that touch no fixed face and absorb nothing get the solution of zero mean.

        Parameters
        ----------
        source : float, array or SparseField, optional
            `f` at the centre of each cell.
        guess : array or SparseField, optional
            A solution to start from, such as that of the last time step.
        tolerance : float, optional
            The residual's norm to reach, relative to the right-hand side's. The solve also stops
            once rounding in float64 bounds it.
        max_iterations : int, optional
            The number of iterations after which to give up.

        Returns
        -------
        array or SparseField
            `u`, in float32 if the source is, and otherwise in float64.

        Raises
        ------
        Error
            If the solve does not converge, or if there is no solution because the source does not
            sum to zero over such cells.
        """
        if self._grid is not None and not isinstance(guess, SparseField | None):
            raise TypeError("guess is no SparseField; expected a field of the solver's grid")
        solver = self._solver or self._start(backend_of(source if guess is None else guess))
        dtype = "float32" if type_name(getattr(source, "dtype", float)) == "float32" else "float64"
        result, written = self._new(dtype, guess)
        arguments = (
            self._values(source, "source"),
            written,
            tolerance,
            max_iterations,
            guess is not None,
        )
        with self._synchronized():
            self.iterations, self.residual = solver.solve(self._backend.target, *arguments)
        return self._wrapped(result)

    def flux(self, axis: int) -> Array:
        """Return ``-k du/dx`` along an axis, for the latest solution.

        Parameters
        ----------
        axis : int
            The axis of the component.

        Returns
        -------
        array or SparseField
            In each cell, the mean of the flux through its two faces on that axis, in float64.
        """
        if self._solver is None:
            raise ValueError("there is no solution yet; call solve first")
        result, written = self._new("float64")
        with self._synchronized():
            self._solver.flux(
                self._backend.target, axis + len(self._corners[0]) * (axis < 0), written
            )
        return self._wrapped(result)
