"""Records what a rule computes, by calling it with stand-ins for its arrays and numbers.

Types follow NumPy's rules. A Python number is weak: it takes the type of the array that it meets.
So is anything that is computed from weak values alone, which is done in 64 bits.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .ufuncs import COMPARISONS, EXPRESSIONS, ROUNDING

DType: TypeAlias = np.dtype[Any]

#: A value in a rule: a Python or NumPy number, or a stand-in.
Operand: TypeAlias = Any

#: Computes a value on the host from the numbers of a call.
Evaluator: TypeAlias = Callable[[Sequence[Any]], Any]

MAX_OPERATIONS = 20_000
MAX_OFFSET = 1024

_BOOL, _INT64, _FLOAT64 = np.dtype(bool), np.dtype("int64"), np.dtype("float64")

# Python's operators are twenty times as fast as ufuncs on scalars.
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


class Trace:
    """The values of one run of a rule, each after those that it is computed from."""

    def __init__(self, rank: int, numbers: Sequence[Any]) -> None:
        self.rank = rank
        self.numbers = numbers
        self.values: dict[tuple[Any, ...], Value] = {}
        #: The trace holds only for numbers that give each of these evaluators this result.
        self.guards: list[tuple[Evaluator, Any]] = []

    def add(
        self,
        op: str,
        dtype: DType,
        operands: Sequence["Value"] = (),
        detail: Any = None,  # noqa: ANN401
        is_weak: bool = False,
        evaluate: Evaluator | None = None,
    ) -> "Value":
        """Return the value, which is shared with any earlier one that is the same."""
        key = (op, dtype, *(value.number for value in operands), repr(detail), is_weak)
        if key not in self.values:
            if len(self.values) == MAX_OPERATIONS:
                raise ValueError(
                    f"the rule has over {MAX_OPERATIONS} operations, which is the limit"
                )
            self.values[key] = Value(self, op, dtype, operands, detail, is_weak, evaluate)
        return self.values[key]

    def parameter(self, position: int) -> "Value":
        dtype, is_weak = _type_of_number(self.numbers[position])
        return self.add("parameter", dtype, (), position, is_weak, operator.itemgetter(position))

    def lift(self, operand: Operand) -> "Value":
        if isinstance(operand, Value):
            if operand.trace is not self:
                raise TypeError("a value was kept from another run of a rule")
            return operand
        if isinstance(operand, np.ndarray) and operand.ndim == 0:
            operand = operand[()]
        dtype, is_weak = _type_of_number(operand)
        number = float(operand) if dtype.kind == "f" else operand
        return self.add("constant", dtype, (), number, is_weak, lambda _: number)


_active: ContextVar[Trace] = ContextVar("trace")


@contextmanager
def tracing(rank: int, numbers: Sequence[Any]) -> Iterator[Trace]:
    token = _active.set(Trace(rank, numbers))
    try:
        yield _active.get()
    finally:
        _active.reset(token)


def _type_of_number(number: object) -> tuple[DType, bool]:
    """Return a number's dtype, and whether it is weak.

    NumPy's floats are weak too, or a factor such as np.sqrt(2) would turn a rule to float64.
    """
    if isinstance(number, bool | np.bool_):
        return _BOOL, True
    if isinstance(number, int | np.integer):
        return (_INT64, True) if isinstance(number, int) else (number.dtype, False)
    if isinstance(number, float | np.floating):
        return _FLOAT64, True
    hint = "; give it to the rule as an argument" if hasattr(number, "shape") else ""
    raise TypeError(f"a rule computes with real numbers, and this is {type(number).__name__}{hint}")


class Value(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for a number in a rule. One with an evaluator is the same in every cell."""

    def __init__(
        self,
        trace: Trace,
        op: str,
        dtype: DType,
        operands: Sequence["Value"],
        detail: Any,  # noqa: ANN401
        is_weak: bool,
        evaluate: Evaluator | None,
    ) -> None:
        self.trace = trace
        self.number = len(trace.values)
        self.op = op
        self.dtype = dtype
        self.operands = operands
        self.detail = detail
        self.is_weak = is_weak
        self.evaluate = evaluate

    def __repr__(self) -> str:
        return f"<a traced {self.dtype}>"

    def astype(self, dtype: Any) -> "Value":  # noqa: ANN401
        """Convert the value as NumPy does."""
        wanted = np.dtype(dtype)
        if wanted.kind not in "biuf" or wanted.char in "eg":
            raise TypeError(f"a rule cannot compute in {wanted}")
        if self.is_weak and self.dtype.kind == "f" and wanted.kind != "f":
            return converted(converted(self, self.dtype), wanted)
        return converted(self, wanted)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Operand, **keywords: object
    ) -> Any:  # noqa: ANN401
        if method != "__call__" or keywords:
            raise TypeError(f"a rule can only call {ufunc.__name__}, and with no keywords")
        if ufunc is np.divmod:
            return inputs[0] // inputs[1], inputs[0] % inputs[1]
        if ufunc.__name__ not in EXPRESSIONS:
            raise TypeError(f"a rule cannot use {ufunc.__name__}")
        return _call(ufunc, [self.trace.lift(operand) for operand in inputs])

    def __array_function__(self, function: object, _: object, args: Any, kwargs: Any) -> Any:  # noqa: ANN401
        if function is np.where and len(args) == 3:
            return where(*args)
        if function is np.clip and len(args) == 3 and not kwargs:
            value, low, high = args
            value = value if low is None else np.maximum(value, low)
            return value if high is None else np.minimum(value, high)
        return NotImplemented

    def _decided(self, decide: Callable[[Any], Any], advice: str) -> Any:  # noqa: ANN401
        """Return what Python asks of a parameter, and tie the trace to that answer."""
        evaluate = self.evaluate
        if evaluate is None:
            raise TypeError(f"this value differs from cell to cell, so {advice}")
        answer = decide(evaluate(self.trace.numbers))
        self.trace.guards.append((lambda numbers: decide(evaluate(numbers)), answer))
        return answer

    def __bool__(self) -> bool:
        advice = (
            "Python cannot branch on it. Use tilework.where(condition, a, b) for `if`; `&`, `|` "
            "and `~` for `and`, `or` and `not`; and np.minimum and np.maximum for `min` and `max`"
        )
        return bool(self._decided(bool, advice))

    def __index__(self) -> int:
        advice = "it cannot be an offset, a subscript or a count. Choose with tilework.where"
        return int(self._decided(operator.index, advice))

    def __int__(self) -> int:
        return int(self._decided(int, "int() cannot convert it. Use its astype(int)"))

    def __float__(self) -> NoReturn:
        raise TypeError(
            "this value is not known until the rule runs. Use NumPy's functions and not those of "
            "the math module, and astype(float) and not float()"
        )

    def __getitem__(self, offsets: Any) -> "Value":  # noqa: ANN401
        """Read an array's cell at these offsets from the cell that is being computed."""
        if self.op != "read" or any(self.detail[1]):
            raise TypeError("only an array that was given to the rule has neighbours to read")
        offsets = offsets if isinstance(offsets, tuple) else (offsets,)
        if len(offsets) != self.trace.rank:
            raise IndexError(
                f"expected {self.trace.rank} offsets, one for each of the array's axes"
            )
        if any(isinstance(offset, slice) for offset in offsets):
            raise TypeError("a window cannot be sliced; loop over its offsets")
        steps = tuple(map(operator.index, offsets))
        if max(map(abs, steps)) > MAX_OFFSET:
            raise IndexError(f"the offsets are {steps}; expected none beyond {MAX_OFFSET}")
        return self.trace.add("read", self.dtype, (), (self.detail[0], steps))

    def __iter__(self) -> NoReturn:
        raise TypeError("a value in a rule cannot be iterated over; loop over a window's offsets")


# A value is immutable, so `a += b` only rebinds `a`.
for _name in [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lshift",
    "rshift",
    "and",
    "or",
    "xor",
]:
    setattr(Value, f"__i{_name}__", getattr(Value, f"__{_name}__"))


def converted(value: Value, dtype: DType) -> Value:
    """Return the value as a strong one of this type, which a cell's code can use."""
    trace = value.trace
    if value.op == "constant":
        number = value.detail
        if value.is_weak and dtype.kind in "iu" and value.dtype.kind == "i":
            if not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
                raise OverflowError(f"the integer {number} does not fit in {dtype}")
            return trace.add("literal", dtype, (), dtype.type(number))
        with np.errstate(all="ignore"):
            return trace.add("literal", dtype, (), np.array(number).astype(dtype)[()])
    if value.evaluate is not None:
        # The host converts only what cannot change but for rounding, or else be refused.
        is_safe = dtype.kind == "f" or (value.is_weak and value.dtype.kind != "f")
        member = trace.add("member", dtype if is_safe else value.dtype, [value])
        return converted(member, dtype)
    if value.op == "where" and value.is_weak and value.dtype.kind == dtype.kind == "f":
        condition, *branches = value.detail
        return trace.add("where", dtype, [condition, *(converted(b, dtype) for b in branches)])
    is_done = value.dtype == dtype and not value.is_weak
    return value if is_done else trace.add("convert", dtype, [value])


def _loop_types(ufunc: np.ufunc, values: Sequence[Value]) -> list[DType]:
    """Return the types to which NumPy converts the operands, and then that of the result."""
    name = ufunc.__name__
    # An integer is compared by its value, even if the other operand's type cannot hold it.
    is_exact = name in COMPARISONS and all(value.dtype.kind != "f" for value in values)
    is_mixed = not all(value.is_weak for value in values)

    def given(value: Value) -> DType | type:
        if not (value.is_weak and is_mixed) or value.dtype == _BOOL:
            return value.dtype
        if is_exact and not (value.op == "constant" and 0 <= value.detail < 128):
            return _INT64
        return float if value.dtype.kind == "f" else int

    types = ufunc.resolve_dtypes((*map(given, values), None))
    return [np.dtype("float32") if dtype == np.float16 else np.dtype(dtype.name) for dtype in types]


def _call(ufunc: np.ufunc, values: Sequence[Value]) -> Value:
    trace, name = values[0].trace, ufunc.__name__
    *types, result = _loop_types(ufunc, values)
    is_weak = all(value.is_weak for value in values)
    evaluators = [value.evaluate for value in values if value.evaluate is not None]
    if len(evaluators) == len(values):
        function = _OPERATORS.get(name) if is_weak and result != _BOOL else None
        evaluate = _composed(function or _on_scalars(ufunc, types, is_weak), evaluators)
        return trace.add(name, result, values, None, is_weak, evaluate)
    if name in ROUNDING and result.kind != "f":
        return values[0]
    if name == "invert" and result == _BOOL:
        name = "logical_not"
    operands = [converted(value, dtype) for value, dtype in zip(values, types, strict=True)]
    if name in COMPARISONS and types[0] != types[1]:
        return _compared_across_signs(ufunc, *operands)
    if name == "reciprocal" and result.kind == "f":
        name, operands = "divide", [converted(trace.lift(1), result), operands[0]]
    if (
        name == "power"
        and values[1].op == "constant"
        and values[1].detail in (0.5, -1, -2, 2, 3, 4)
    ):
        base, exponent = operands[0], values[1].detail
        if exponent < 0 and result.kind != "f":
            raise ValueError("an integer cannot be raised to a negative power")
        others: list[Any] = [base] * (int(abs(exponent)) - 1)
        power = np.sqrt(base) if exponent == 0.5 else math.prod(others, start=base)
        name, operands = "positive", [1 / power if exponent < 0 else power]
    return trace.add(name, result, operands, None, is_weak)


def _compared_across_signs(ufunc: np.ufunc, a: Value, b: Value) -> Value:
    """Compare an int64 with a uint64, which no one type can do."""
    signed = a if a.dtype == _INT64 else b
    if_negative = bool(ufunc(0, 1) if signed is a else ufunc(1, 0))
    result: Value = where(signed < 0, if_negative, ufunc(a.astype("uint64"), b.astype("uint64")))
    return result


def _on_scalars(ufunc: np.ufunc, types: Sequence[DType], is_weak: bool) -> Callable[..., Any]:
    if ufunc is np.power and is_weak and types[0].kind == "f":
        return math.pow

    def call(*numbers: Any) -> Any:  # noqa: ANN401
        result = ufunc(*(dtype.type(n) for dtype, n in zip(types, numbers, strict=True)))
        return result.item() if is_weak else result

    return call


def _composed(function: Callable[..., Any], evaluators: Sequence[Evaluator]) -> Evaluator:
    if len(evaluators) != 2:
        return lambda numbers: function(*(evaluate(numbers) for evaluate in evaluators))
    first, second = evaluators
    return lambda numbers: function(first(numbers), second(numbers))


def where(condition: Operand, a: Operand, b: Operand) -> Operand:
    """Choose between two values in a rule, cell by cell. `numpy.where` does the same.

    Parameters
    ----------
    condition : bool
        Usually a comparison of cells, such as ``u[0, 0] > 0``.
    a, b : number
        The results where the condition is true and false. Both are computed.

    Returns
    -------
    number
        `a` or `b`. Outside a rule, this is `numpy.where`.
    """
    traces = [operand.trace for operand in (condition, a, b) if isinstance(operand, Value)]
    if not traces:
        plain: Any = condition, a, b
        return np.where(*plain)[()]
    test, *branches = map(traces[0].lift, (condition, a, b))
    is_weak = all(branch.is_weak for branch in branches)
    dtype = _loop_types(np.add, branches)[-1]
    test = converted(test, _BOOL)
    operands = [test, *(converted(branch, dtype) for branch in branches)]
    # Weak branches are kept as they are too, so that they can be converted to a narrower float.
    return traces[0].add("where", dtype, operands, _Branches((test, *branches)), is_weak)


class _Branches(tuple[Value, ...]):
    __slots__ = ()

    def __repr__(self) -> str:
        return ""


def _trace_for(name: str) -> Trace:
    trace = _active.get(None)
    if trace is None:
        raise RuntimeError(f"tilework.{name}() has a value only inside a rule")
    return trace


def index() -> tuple[Operand, ...]:
    """Return the index of the cell that a rule is computing.

    Returns
    -------
    tuple of int
        One integer for each axis. Like Python's integers, they take the type of what they meet.
    """
    trace = _trace_for("index")
    return tuple(trace.add("index", _INT64, (), axis, True) for axis in range(trace.rank))


def step() -> Operand:
    """Return the number of the step that a rule is computing.

    Returns
    -------
    int
        It counts from the `first_step` of `stencil`.
    """
    return _trace_for("step").add("step", _INT64, (), None, True)
