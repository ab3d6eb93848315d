"""Runs a rule on arrays, for one step or many."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .. import _core
from .._backends import Array, Backend, array_of, backend_of, per_axis, type_name
from .._sparse_field import SparseField
from .._sparse_grid import Box, SparseGrid
from . import compilers, sources, sparse_stencil
from .boundaries import Mode, hashable, packed_edge
from .points import Injection, Sampling, prepared
from .rules import NUMBER_TYPES, Call, Rule
from .stencil_form import traced


class _Compiled:
    def __init__(
        self,
        rule: Rule,
        call: Call,
        backend: Backend,
        steps: int | None,
        fuses: bool,
        out: Sequence[str | None] | None,
        reduce: str | None,
    ) -> None:
        rank = call.arrays[0].ndim
        if rank > 3:
            raise ValueError(f"an array has {rank} axes; expected 1 to 3")
        self.traced = form, feeders, _ = traced(rule, call, rank, steps is not None, out, reduce)
        self.program = program = form.program
        self.input_types = [dtype.name for dtype in form.inputs]
        self._edges: tuple[object, bytes] = None, b""  # Those of the latest call.
        self.no_outputs = [None] * len(form.outputs)
        _check_window(rule, program.radii, program.is_star)
        units = [sources.dense_on_cpu(form) if backend.index < 0 else sources.dense_on_gpu(form)]
        if fuses:
            units.append(sources.dense_on_gpu(form, [feeder >= 0 for feeder in feeders]))
        self.code = _core.Stencil(
            compilers.load(backend, units),
            program.is_star,
            [[0] * (3 - rank) + radii for radii in program.input_radii],
            feeders,
            [NUMBER_TYPES.index(dtype.name) for dtype in form.outputs],
            self.traced.fold_name,
        )

    def edges(self, call: Call, mode: Hashable, cval: float) -> bytes:
        """Pack the conditions of each input, and then those of the whole call."""
        key = mode, cval, *[mark and mark[2:] for mark in call.marks]
        latest = self._edges
        if key != latest[0]:
            latest = self._edges = key, self._packed_edges(call, mode, cval)
        return latest[1]

    def _packed_edges(self, call: Call, mode: Hashable, cval: float) -> bytes:
        rank = self.program.rank
        parts = []
        for mark, dtype, is_pointwise in zip(
            call.marks, self.input_types, self.program.is_pointwise, strict=True
        ):
            own_mode = mode if mark is None or mark.mode is None else mark.mode
            own_cval = cval if mark is None or mark.cval is None else mark.cval
            parts.append(packed_edge(own_mode, 0 if is_pointwise else own_cval, dtype, rank))
        # The first window decides which axes wrap, and the library checks that the others agree.
        is_pointwise_list = self.program.is_pointwise
        return (
            b"".join(parts) + parts[0 if all(is_pointwise_list) else is_pointwise_list.index(False)]
        )


def _check_window(rule: Rule, radii: Sequence[int], is_star: bool) -> None:
    cells = 1
    for radius in radii:
        cells *= 2 * radius + 1
    if cells > 1 << 18:
        shape = "star" if is_star else "box"
        raise ValueError(f"{rule} reads a {shape} of radius {tuple(radii)}, which no tile can hold")


def _corners(box: Box, shape: Sequence[int]) -> list[int]:
    begin, end = (per_axis(corner, len(shape), "a corner of box") for corner in box)
    if not all(0 <= low <= high <= size for low, high, size in zip(begin, end, shape, strict=True)):
        raise ValueError(f"box is {box}; expected one inside the shape {tuple(shape)}")
    return begin + end


def _listed(given: Any, kind: type) -> list[Any]:  # noqa: ANN401
    items = [given] if isinstance(given, kind) else list(given)
    if not all(isinstance(item, kind) for item in items):
        raise TypeError(f"expected a tilework.{kind.__name__}, or a list of them")
    return items


def _point_arguments(
    compiled: _Compiled, backend: Backend, shape: tuple[int, ...], inject: object, sample: object
) -> tuple[list[Any], list[Any]]:
    types = compiled.traced.form.outputs

    def checked(output: int) -> int:
        if not (0 <= output < len(types) and types[output].kind == "f"):
            raise ValueError(f"output is {output}; expected the number of an output of floats")
        return output

    injections = []
    for points, amplitudes, output in _listed(inject, Injection):
        values = array_of(amplitudes)
        values = backend_of(values).cast(values, types[checked(output)].name)
        injections.append((prepared(points, backend, shape), backend.as_input(values), output))
    samplings = [(prepared(at, backend, shape), checked(j)) for at, j in _listed(sample, Sampling)]
    return injections, samplings


def stencil(
    rule: Rule | Callable[..., Any],
    *arguments: Any,  # noqa: ANN401
    steps: int | None = None,
    mode: Mode = "constant",
    cval: float = 0,
    first_step: int = 0,
    box: Box | None = None,
    out: Array | Sequence[Array] = None,
    reduce: str | None = None,
    inject: Injection | Sequence[Injection] = (),
    sample: Sampling | Sequence[Sampling] = (),
) -> Any:  # noqa: ANN401
    """Apply a rule to every cell of some arrays, once or for many time steps.

    Parameters
    ----------
    rule : Rule
        It takes the `arguments` in their order, and returns a value for each output.
    *arguments
        Arrays of one shape, with one to three axes, and numbers. The first array chooses the device
        and the library of the results. For a sparse grid, they are its fields, and the grid itself
        stands for a field that is true where a cell is present.
    steps : int, optional
        The number of time steps. With it, the first result becomes the first array that is not
        `fixed` at the next step, the second becomes the second, and so on, and each keeps its
        array's dtype. Without it there is one sweep, whose results have NumPy's dtypes.
    mode : str or sequence, optional
        The boundary condition: "constant", "nearest", "wrap", "reflect" or "mirror" as in SciPy, or
        "odd_reflect" or "odd_mirror", which also change the sign. A sequence has an entry for each
        axis, which may be a pair for its two ends. `bounded` gives one array its own.
    cval : number, optional
        The value beyond a constant boundary.
    first_step : int, optional
        What `step` returns in the first step.
    box : (begin, end), optional
        A half-open box outside which no cell is computed. There, a new output has the values of
        the array that it steps, or else zeros.
    out : array or sequence of arrays, optional
        Arrays for the outputs, or None for any that is to be new. One may be an argument that the
        rule reads only at the cell itself.
    reduce : {"sum", "min", "max"}, optional
        Reduces the rule's last result over the cells of the last step, in 64 bits. That result is
        then not an output.
    inject : Injection or sequence of them, optional
        Sources to add after each step.
    sample : Sampling or sequence of them, optional
        Receivers to record after each step.

    Returns
    -------
    array or tuple of arrays
        The outputs, then the reduction as an array of no axes, and then a record of shape (steps,
        points) for each sampling. A rule that returns one number gives its array alone.
    """
    if not isinstance(rule, Rule):
        rule = Rule(rule)
    call = Call(arguments)
    steps = None if steps is None else operator.index(steps)
    given = out if out is None or isinstance(out, tuple | list) else (out,)
    first = call.arrays[0]
    if isinstance(first, SparseField | SparseGrid):
        if mode != "constant" or cval != 0 or inject or sample:
            raise ValueError("mode, cval, inject and sample are for arrays, not for a sparse grid")
        results, is_tuple = sparse_stencil.run(rule, call, steps, first_step, box, given, reduce)
        return tuple(results) if is_tuple else results[0]

    backend = backend_of(first)
    shape = tuple(first.shape)
    fuses = backend.index >= 0 and (steps or 0) > 1 and not (inject or sample)
    types = (
        None if given is None else tuple([a if a is None else type_name(a.dtype) for a in given])
    )
    key = call.kinds, len(shape), backend.index, steps is None, fuses, types, reduce
    compiled = rule._compiled(
        key, call, lambda: _Compiled(rule, call, backend, steps, fuses, types, reduce)
    )
    points = (
        _point_arguments(compiled, backend, shape, inject, sample) if inject or sample else ((), ())
    )
    usual = type(first) if backend.shares_stream else None  # `_core` checks these arrays' devices.
    made = compiled.code.run(
        backend.target,
        [backend.export(a) if type(a) is usual else backend.as_input(a) for a in call.arrays],
        [backend.as_output(array) for array in given] if given else compiled.no_outputs,
        compiled.program.pack(call.numbers),
        compiled.edges(call, mode if isinstance(mode, str) else hashable(mode), cval),
        1 if steps is None else steps,
        first_step,
        None if box is None else _corners(box, shape),
        *points,
    )
    results = [
        backend.wrap(array) if array is not None else given[j]  # type: ignore[index]
        for j, array in enumerate(made)
        if array is not None or j < len(compiled.no_outputs)
    ]
    if not backend.shares_stream:
        backend.target.synchronize()
    return tuple(results) if compiled.traced.returns_sequence or len(results) > 1 else results[0]
