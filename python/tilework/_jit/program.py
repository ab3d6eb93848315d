"""Turns a trace into C++. Every name in it is generated, so nothing of the user's becomes code."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from .tracing import DType, Trace, Value
from .ufuncs import EXPRESSIONS

MAX_MEMBERS = 1024

_STRUCT_CODES = {"b1": "?", "f4": "f", "f8": "d", "i1": "b", "i2": "h", "i4": "i", "i8": "q"}


def c_type(dtype: DType) -> str:
    return {"bool": "bool", "float32": "float", "float64": "double"}.get(
        dtype.name, f"std::{dtype.name}_t"
    )


def _literal(number: Any, dtype: DType) -> str:  # noqa: ANN401
    if dtype.kind == "f" and np.isfinite(number):
        return float(number).hex()
    bits = int(np.array(number, dtype).view(f"u{dtype.itemsize}"))
    if dtype.kind == "f":
        return f"from_bits<{c_type(dtype)}>({bits}{'U' if dtype.itemsize == 4 else 'UL'})"
    return f"{bits}UL"


class Program:
    """The part of a trace on which some results depend.

    Parameters
    ----------
    inputs : int
        The number of arrays that the rule reads.
    """

    def __init__(self, trace: Trace, inputs: int, results: Sequence[Value]) -> None:
        self.rank = trace.rank
        self.results = results
        self.guards = trace.guards
        is_live = {result.number for result in results}
        self._values: list[Value] = []
        for value in reversed(trace.values.values()):
            if value.number in is_live:
                self._values.insert(0, value)
                is_live.update(each.number for each in value.operands if each.evaluate is None)

        reads = [value.detail for value in self._values if value.op == "read"]
        self.input_radii = [[0] * self.rank for _ in range(inputs)]
        for array, offsets in reads:
            self.input_radii[array] = list(map(max, self.input_radii[array], map(abs, offsets)))
        self.is_pointwise = [not any(radii) for radii in self.input_radii]
        self.radii = [max(along) for along in zip([0] * self.rank, *self.input_radii, strict=True)]
        self.is_star = all(offsets.count(0) >= self.rank - 1 for _, offsets in reads)
        self.ops = {value.op for value in self._values}

        # The widest members come first, so that there is no padding between them.
        self._members = [value for value in self._values if value.op == "member"]
        self._members.sort(key=lambda member: -member.dtype.itemsize)
        if len(self._members) > MAX_MEMBERS:
            raise ValueError(f"the rule uses over {MAX_MEMBERS} numbers, which is the limit")
        self._evaluators = [m.operands[0].evaluate for m in self._members if m.operands[0].evaluate]
        codes = "".join(
            _STRUCT_CODES.get(m.dtype.str[1:]) or _STRUCT_CODES[f"i{m.dtype.itemsize}"].upper()
            for m in self._members
        )
        self._layout = struct.Struct(f"@{codes or 'x'}0q")

    def holds_for(self, numbers: Sequence[Any]) -> bool:
        """Return whether these numbers make the same choices as those that were traced."""
        return all(decide(numbers) == answer for decide, answer in self.guards)

    def pack(self, numbers: Sequence[Any]) -> bytes:
        """Return the bytes of the `Rule` for these numbers."""
        try:
            return self._layout.pack(*[evaluate(numbers) for evaluate in self._evaluators])
        except struct.error as error:
            raise OverflowError(
                f"a number does not fit in the type that it meets: {error}"
            ) from None

    def struct(self, name: str, types: Sequence[DType]) -> str:
        """Define a rule as C++ would, for inputs of these types."""
        arguments = [
            f"{c_type(dtype) if is_pointwise else f'Window<{c_type(dtype)}, {self.rank}>'} a{k}"
            for k, (dtype, is_pointwise) in enumerate(zip(types, self.is_pointwise, strict=True))
        ]
        if self.ops & {"index", "step"}:
            arguments.append(f"Cell<{self.rank}> cell")
        results = ", ".join(f"v{result.number}" for result in self.results)
        lines = [
            f"struct alignas({8 if name == 'Rule' else 1}) {name} {{",
            *(f"  {c_type(member.dtype)} m{member.number};" for member in self._members),
            f"  TW_FN auto operator()({', '.join(arguments)}) const {{",
            *(f"    {self._statement(value)}" for value in self._values),
            f"    return make_values({results});",
            "  }",
            "};",
        ]
        return "\n".join(lines)

    def _statement(self, value: Value) -> str:
        names = [f"v{operand.number}" for operand in value.operands]
        match value.op:
            case "read":
                array, offsets = value.detail
                at = "" if self.is_pointwise[array] else f"({', '.join(map(str, offsets))})"
                expression = f"a{array}{at}"
            case "literal":
                expression = _literal(value.detail, value.dtype)
            case "member":
                expression = f"m{value.number}"
            case "index":
                expression = f"cell.index[{value.detail}]"
            case "step":
                expression = "cell.step"
            case "convert":
                expression = f"convert<{c_type(value.dtype)}>({names[0]})"
            case _:
                expression = EXPRESSIONS[value.op].format(*names)
        return f"auto v{value.number} = static_cast<{c_type(value.dtype)}>({expression});"
