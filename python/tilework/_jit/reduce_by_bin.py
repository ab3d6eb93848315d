"""The general histogram, with a key, a value and an operator that are rules."""

import math
from collections.abc import Callable, Sequence
from operator import index as as_integer
from typing import Any

import numpy as np

from .. import _core
from .._backends import Array, Backend, backend_of, choice_index
from . import compilers, sources
from .program import Program
from .rules import NUMBER_TYPES, Call, Rule, rule
from .stencil_form import REDUCTIONS, widened
from .tracing import DType, tracing

_MAX_MEMBERS = 16


def _traced_operator(operator: Rule, types: Sequence[DType], is_sequence: bool) -> Program:
    count = len(types)
    with tracing(1, ()) as trace:
        cells = [trace.add("read", dtype, (), (k, (0,))) for k, dtype in enumerate([*types] * 2)]
        operands = [tuple(cells[:count]), tuple(cells[count:])] if is_sequence else cells
        results, _ = operator._results(operands, trace)
    if len(results) != count:
        raise ValueError(f"{operator} returned {len(results)} values; expected {count}")
    for result, dtype in zip(results, types, strict=True):
        if result.dtype.kind == "f" and dtype.kind != "f":
            raise TypeError(f"{operator} gives {result.dtype} for a value of {dtype}")
    program = Program(trace, 2 * count, [r.astype(t) for r, t in zip(results, types, strict=True)])
    if program.ops & {"index", "step"} or not all(program.is_pointwise):
        raise ValueError(f"{operator} may depend only on its two operands")
    return program


def _identity_of(name: str, dtype: DType) -> float:
    if name == "sum":
        return 0
    if dtype.kind == "f":
        return math.inf if name == "min" else -math.inf
    limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return limits[name == "min"]


class _Compiled:
    def __init__(
        self,
        key: Rule,
        value: Rule | None,
        operator: Rule | str,
        call: Call,
        backend: Backend,
        is_contiguous: bool,
    ) -> None:
        with tracing(call.arrays[0].ndim, call.numbers) as trace:
            arguments = call.stand_ins(trace)
            (bin_number, *more), _ = key._results(arguments, trace)
            values, self.is_sequence = value._results(arguments, trace) if value else ([], False)
        if more or bin_number.dtype.kind == "f":
            raise TypeError(
                f"{key} must return one integer. Round a float with np.floor, and convert it with "
                "astype(int)"
            )
        if len(values) > _MAX_MEMBERS:
            raise ValueError(
                f"{value} returned {len(values)} numbers; expected up to {_MAX_MEMBERS}"
            )
        self.types = [each.dtype for each in values] or [np.dtype("int64")]
        combine: Program | str
        if isinstance(operator, str):
            combine = REDUCTIONS[choice_index(operator, REDUCTIONS, "operator")]
            if len(values) > 1:
                raise ValueError("several values need a rule as their operator")
            self.types = [widened(self.types[0]) if combine == "sum" else self.types[0]]
            self.identity: float | None = _identity_of(combine, self.types[0])
        else:
            combine, self.identity = _traced_operator(operator, self.types, self.is_sequence), None
        inputs = [dtype for dtype, _ in call.array_kinds()]
        pair = [bin_number.astype("int64"), *(each.astype(each.dtype) for each in values)]
        self.program = Program(trace, len(inputs), pair)
        if not all(self.program.is_pointwise) or "step" in self.program.ops:
            raise ValueError(
                "reduce_by_bin reads no neighbours and has no steps; use stencil first"
            )

        # Contiguous arrays are read as one row, unless the rule wants their index.
        self.is_flat = is_contiguous and "index" not in self.program.ops
        if self.is_flat:
            self.program.rank = 1
        elif self.program.rank > 3:
            raise ValueError("arrays of over 3 axes must be contiguous, and have no index()")
        self.layout = np.dtype([(f"x{k}", dtype) for k, dtype in enumerate(self.types)], align=True)
        offsets = [field[1] for field in (self.layout.fields or {}).values()]
        self.members = [
            (NUMBER_TYPES.index(t.name), o) for t, o in zip(self.types, offsets, strict=True)
        ]
        form = sources.BinForm(self.program, inputs, self.is_flat, self.types, combine)
        self.code = _core.ReduceByBin(
            *compilers.load(backend, [sources.bins(form, backend.index >= 0)])
        )

    def packed_identity(self, given: Any) -> bytes:  # noqa: ANN401
        if (given is None) == (self.identity is None):
            raise ValueError(
                "an operator that is a rule needs an identity, and a named one has its own"
            )
        parts = self.identity if given is None else given
        parts = tuple(parts) if isinstance(parts, tuple | list) else (parts,)
        if len(parts) != len(self.types):
            raise ValueError(f"identity has {len(parts)} numbers; expected {len(self.types)}")
        packed = np.zeros(1, self.layout)
        for k, part in enumerate(parts):
            packed[f"x{k}"] = part
        return packed.tobytes()


def _is_contiguous(array: Array) -> bool:
    if hasattr(array, "flags"):
        return bool(array.flags.c_contiguous)
    return bool(array.is_contiguous()) if hasattr(array, "is_contiguous") else True


def reduce_by_bin(
    key: Rule | Callable[..., Any],
    value: Rule | Callable[..., Any] | None,
    operator: Rule | Callable[..., Any] | str,
    *arguments: Any,  # noqa: ANN401
    bins: int,
    identity: float | Sequence[float] | None = None,
) -> Array | tuple[Array, ...]:
    """Combine a value from each element of some arrays into a bin that the element chooses.

    Parameters
    ----------
    key : Rule
        It takes the `arguments`, and returns an integer bin. One out of range is dropped.
    value : Rule or None
        It takes the `arguments`, and returns a number or a tuple of them. None counts the elements.
    operator : {"sum", "min", "max"} or Rule
        A rule takes two values, or two tuples, and returns their combination. It must be
        associative and commutative, since the order is not fixed. "sum" adds in 64 bits.
    *arguments
        Arrays of one shape, and numbers. The first array chooses the device and the library.
    bins : int
        The number of bins.
    identity : number or tuple, optional
        The value of an empty bin, which changes nothing that it is combined with. An operator that
        is a rule needs it.

    Returns
    -------
    array or tuple of arrays
        The bins, or an array of them for each number in the tuple.
    """
    if value is None and operator != "sum":
        raise ValueError("without a value, the operator must be 'sum'")
    call = Call(arguments)
    backend, shape = backend_of(call.arrays[0]), tuple(call.arrays[0].shape)
    for array in call.arrays:
        if tuple(array.shape) != shape:
            raise ValueError(
                f"an array has shape {tuple(array.shape)}; expected {shape}, like the first"
            )
    is_contiguous = all(map(_is_contiguous, call.arrays))
    combine = operator if isinstance(operator, str) else rule(operator)
    keys, values = rule(key), value and rule(value)
    functions = [getattr(each, "function", each) for each in (values, combine)]
    compiled = keys._compiled(
        (call.kinds, "bins", len(shape), backend.index, is_contiguous, *functions),
        call,
        lambda: _Compiled(keys, values, combine, call, backend, is_contiguous),
        *functions,
    )
    arrays = [backend.as_input(a.reshape(-1) if compiled.is_flat else a) for a in call.arrays]
    made = compiled.code.run(
        backend.target,
        arrays,
        compiled.program.rank,
        compiled.program.pack(call.numbers),
        compiled.packed_identity(identity),
        compiled.members,
        as_integer(bins),
    )
    results = tuple(map(backend.wrap, made))
    return results if compiled.is_sequence else results[0]
