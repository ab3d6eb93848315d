"""Rules, and the sorting of a call's arguments into arrays, numbers and everything else."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from .._backends import Array, array_of, type_name
from .._masks_and_units import in_unit
from .._sparse_field import SparseField
from .._sparse_grid import SparseGrid
from .boundaries import Marked
from .captures import Captures
from .program import Program
from .tracing import DType, Operand, Trace, Value

MAX_ARRAYS = 64

#: The names are in the order of the enumerators of tilework::NumberType.
NUMBER_TYPES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float32", "float64"),
)

_NUMBERS = (float, int, np.floating, np.integer, np.bool_)


# The types of array that have been seen to need no conversion, which saves microseconds in a call.
_plain_arrays: set[type] = set()


class Compiled(Protocol):
    program: Program


_C = TypeVar("_C", bound=Compiled)


class Rule:
    """A function that `rule` has marked. Calling it calls the function, as another rule may."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"a rule is a function, and this is {type(function).__name__}")
        functools.update_wrapper(self, function)
        self.function = function
        self._variants: dict[Hashable, list[tuple[Any, Captures]]] = {}

    def __call__(self, *arguments: Operand, **keywords: Operand) -> Operand:
        return self.function(*arguments, **keywords)

    def __reduce__(self) -> str:
        """Pickle the rule by its name, as a function is."""
        return str(self.function.__qualname__)

    def __str__(self) -> str:
        code = getattr(self.function, "__code__", None)
        return (
            f"{code.co_name} ({code.co_filename}, line {code.co_firstlineno})"
            if code
            else "the rule"
        )

    def _compiled(
        self, key: Hashable, call: "Call", build: Callable[[], _C], *others: object
    ) -> _C:
        """Return what `build` made for this key, unless its trace no longer holds."""
        variants = self._variants.setdefault(key, [])
        found: _C
        for found, captures in variants:
            if not found.program.guards or found.program.holds_for(call.numbers):
                if not captures.have_changed():
                    return found
                variants.clear()
        found = build()
        variants.append((found, Captures(self.function, *call.constants, *others)))
        return found

    def _results(self, arguments: Sequence[Operand], trace: Trace) -> tuple[list[Value], bool]:
        """Run the function. Return its values, and whether they came as a sequence."""
        returned = self.function(*arguments)
        is_sequence = isinstance(returned, tuple | list)
        values = returned if is_sequence else [returned]
        for value in values or [None]:
            if not isinstance(value, (Value, np.ndarray, *_NUMBERS)):
                raise TypeError(
                    f"{self} returned {returned!r}; expected a number or a tuple of them"
                )
        return [trace.lift(value) for value in values], is_sequence


def rule(function: Callable[..., Any]) -> Rule:
    """Mark a function as a rule, for `stencil` or `reduce_by_bin`.

    The function computes one cell. It is called once, with stand-ins that record what it does, and
    that record is compiled. It may therefore use loops, other functions and NumPy's ufuncs, but
    must choose between cells' values with `where`.

    Parameters
    ----------
    function : callable
        It gets a window for each array: ``u[0, -1]`` is the cell before this one on the last axis,
        and ``u`` alone is the cell itself. Numbers arrive as parameters, which can change without
        a new compile.

    Returns
    -------
    Rule
        It keeps the compiled code for each set of argument types.
    """
    return function if isinstance(function, Rule) else Rule(function)


class Call:
    """The arguments of a rule. `kinds` has all that its compiled code depends on."""

    __slots__ = ("arrays", "constants", "kinds", "marks", "numbers")

    def __init__(self, arguments: Sequence[object]) -> None:
        self.arrays: list[Array] = []
        self.marks: list[Marked | None] = []
        self.numbers: list[Any] = []
        self.constants: list[object] = []
        self.kinds = tuple([self._sort(argument) for argument in arguments])
        if not 0 < len(self.arrays) <= MAX_ARRAYS:
            raise TypeError(
                f"the rule is given {len(self.arrays)} arrays; expected 1 to {MAX_ARRAYS}"
            )

    def _sort(self, argument: Any) -> Any:  # noqa: ANN401
        kind: Any = type(argument)
        if kind is float or kind is int or isinstance(argument, _NUMBERS):
            self.numbers.append(float(argument) if isinstance(argument, np.floating) else argument)
            return kind
        mark = argument if kind is Marked else None
        array = argument if mark is None else mark.array
        if type(array) in _plain_arrays and array.ndim > 0:
            self.arrays.append(array)
            self.marks.append(mark)
            return "array", type_name(array.dtype), mark is not None and mark.is_fixed, False
        is_grid = type(array) is SparseGrid
        if is_grid or (hasattr(array, "dtype") and not isinstance(array, type)):
            if is_grid:
                dtype = "bool"
            elif type(array) is SparseField:
                dtype = array.dtype
            else:
                array = array_of(in_unit(array, None, "an argument of a rule"))
                if array.ndim == 0:
                    return self._sort(array.item())
                dtype = type_name(array.dtype)
                if type(array).__module__ in ("numpy", "cupy", "torch"):
                    _plain_arrays.add(type(array))
            self.arrays.append(array)
            self.marks.append(mark)
            return "array", dtype, is_grid or (mark is not None and mark.is_fixed), is_grid
        if mark is not None:
            raise TypeError(f"fixed() and bounded() take an array, not {type(array).__name__}")
        if kind is tuple or kind is list:
            return "items", *map(self._sort, argument)
        self.constants.append(argument)
        try:
            hash(argument)
        except TypeError:
            return "constant", id(argument)  # Captures keeps it alive, and watches its contents.
        return "constant", kind, argument

    def array_kinds(self) -> list[tuple[DType, bool]]:
        """Return each array's type, and whether it is fixed."""

        def flat(kinds: Sequence[Any]) -> list[Any]:
            nested = [kind for kind in kinds if isinstance(kind, tuple) and kind[0] != "constant"]
            return [
                a for kind in nested for a in ([kind] if kind[0] == "array" else flat(kind[1:]))
            ]

        for _, name, *_ in flat(self.kinds):
            if name not in NUMBER_TYPES:
                raise TypeError(
                    f"an array holds {name}; expected booleans, integers, float32 or float64"
                )
        return [(np.dtype(kind[1]), kind[2]) for kind in flat(self.kinds)]

    def stand_ins(self, trace: Trace) -> list[Operand]:
        """Return the arguments with which to trace a function."""
        arrays = iter(enumerate(self.array_kinds()))
        numbers, constants = iter(range(len(self.numbers))), iter(self.constants)

        def stand_in(kind: Any) -> Operand:  # noqa: ANN401
            if not isinstance(kind, tuple):
                return trace.parameter(next(numbers))
            if kind[0] == "array":
                position, (dtype, _) = next(arrays)
                return trace.add("read", dtype, (), (position, (0,) * trace.rank))
            return tuple(map(stand_in, kind[1:])) if kind[0] == "items" else next(constants)

        return [stand_in(kind) for kind in self.kinds]
