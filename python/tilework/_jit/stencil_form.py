"""Traces a stencil's rule, and settles the types of its outputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends import choice_index
from .program import Program
from .rules import NUMBER_TYPES, Call, Rule
from .sources import Form
from .tracing import DType, tracing

REDUCTIONS = ("sum", "min", "max")


def widened(dtype: DType) -> DType:
    """Return the type in which values of this type are summed."""
    return np.dtype({"f": "float64", "u": "uint64"}.get(dtype.kind, "int64"))


class Traced(NamedTuple):
    form: Form
    #: For each input, the output that takes over from it at the next step, or -1.
    feeders: list[int]
    returns_sequence: bool

    @property
    def fold_name(self) -> tuple[str, int] | None:
        fold = self.form.fold
        return fold and (fold[0], NUMBER_TYPES.index(fold[1].name))


def traced(
    rule: Rule,
    call: Call,
    rank: int,
    is_stepping: bool,
    out: Sequence[str | None] | None,
    reduce: str | None,
    floats_only: bool = False,
) -> Traced:
    """Trace the rule. `out` has the type of each given output."""
    inputs = call.array_kinds()
    evolving = [k for k, (_, is_fixed) in enumerate(inputs) if is_stepping and not is_fixed]
    with tracing(rank, call.numbers) as trace:
        results, is_sequence = rule._results(call.stand_ins(trace), trace)
    count = len(results) - (reduce is not None)
    if count < len(evolving):
        raise ValueError(
            f"{rule} gives {count} outputs for {len(evolving)} arrays that evolve; expected one "
            "for each. Mark those that stay the same with fixed()"
        )
    if out is not None and len(out) != count:
        raise ValueError(f"out has {len(out)} arrays; expected {count}, one for each output")

    types = []
    for j in range(count):
        dtype = inputs[evolving[j]][0] if j < len(evolving) else results[j].dtype
        if floats_only and dtype.kind != "f":
            dtype = np.dtype("float64")
        if (given := out[j] if out else None) and given not in NUMBER_TYPES:
            raise TypeError(f"out holds {given}; expected booleans, integers, float32 or float64")
        if given and j < len(evolving) and given != dtype.name:
            raise TypeError(
                f"output {j} holds {given}; expected {dtype}, like the array that it steps"
            )
        types.append(np.dtype(given or dtype))
        if results[j].dtype.kind == "f" and types[j].kind != "f":
            raise TypeError(
                f"{rule} gives {results[j].dtype} for output {j}, which holds {types[j]}. Convert "
                "the array to floats, or the result with astype"
            )
    fold = None
    if reduce is not None:
        fold = REDUCTIONS[choice_index(reduce, REDUCTIONS, "reduce")], widened(results[-1].dtype)
    wanted = [*types, fold[1]] if fold else types
    values = [result.astype(dtype) for result, dtype in zip(results, wanted, strict=True)]
    form = Form(Program(trace, len(inputs), values), [dtype for dtype, _ in inputs], types, fold)
    feeders = [evolving.index(k) if k in evolving else -1 for k in range(len(inputs))]
    return Traced(form, feeders, is_sequence)
