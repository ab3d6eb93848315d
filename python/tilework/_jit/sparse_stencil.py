"""Runs a rule on the fields of a sparse grid."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._backends import Foreign
from .._sparse_field import SparseField
from .._sparse_grid import Box, SparseGrid
from . import compilers, sources
from .rules import Call, Rule
from .stencil_form import traced


class _Compiled:
    def __init__(
        self,
        rule: Rule,
        call: Call,
        grid: SparseGrid,
        is_stepping: bool,
        out: Sequence[str | None] | None,
        reduce: str | None,
    ) -> None:
        self.traced = traced(rule, call, grid.ndim, is_stepping, out, reduce, floats_only=True)
        self.program = self.traced.form.program
        limit = 4 if grid.ndim == 3 else 8
        if max(self.program.radii) > limit:
            raise ValueError(
                f"{rule} reads {max(self.program.radii)} cells away; a sparse grid allows {limit}"
            )
        is_presence = [array is grid for array in call.arrays]
        source = sources.sparse(self.traced.form, is_presence, grid._backend.index >= 0)
        (unit,) = compilers.load(grid._backend, [source])
        self.code = _core.SparseStencil(
            unit, self.program.is_pointwise, self.traced.feeders, self.traced.fold_name
        )


def run(
    rule: Rule,
    call: Call,
    steps: int | None,
    first_step: int,
    box: Box | None,
    out: Sequence[Any] | None,
    reduce: str | None,
) -> tuple[list[Any], bool]:
    """Return the outputs and any reduction, and whether the rule returns a sequence."""
    first = call.arrays[0]
    grid: SparseGrid = first if isinstance(first, SparseGrid) else first.grid
    for array in (*call.arrays, *filter(None, out or ())):
        if array is not grid and not (isinstance(array, SparseField) and array.grid is grid):
            raise ValueError("a stencil on a sparse grid takes only that grid and its fields")
    if any(mark and (mark.mode, mark.cval) != (None, None) for mark in call.marks):
        raise ValueError("a sparse field cannot be bounded(); absent cells read as its background")
    backend = grid._backend
    types = out and tuple(field and field.dtype for field in out)
    key = call.kinds, "sparse", grid.ndim, backend.index, steps is None, types, reduce
    compiled = rule._compiled(
        key, call, lambda: _Compiled(rule, call, grid, steps is not None, types, reduce)
    )

    def new_output(j: int) -> SparseField:
        feeders = compiled.traced.feeders
        if j not in feeders:
            return SparseField(grid, compiled.traced.form.outputs[j])
        evolving: SparseField = call.arrays[feeders.index(j)]
        return evolving.copy()

    outputs = [
        out[j] if out and out[j] is not None else new_output(j)
        for j in range(len(compiled.traced.form.outputs))
    ]
    corners = grid._optional_box(box)
    fields: Foreign = [None if array is grid else array._values.state() for array in call.arrays]
    total = grid._compute_array(
        compiled.code.run,
        grid._cells.state(),
        fields,
        [field._values.state() for field in outputs],
        compiled.program.pack(call.numbers),
        1 if steps is None else steps,
        first_step,
        [*corners[0], *corners[1]] if corners else None,
    )
    return [*outputs, total] if reduce else outputs, compiled.traced.returns_sequence
