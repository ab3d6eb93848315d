"""The C++ for each of NumPy's ufuncs that a rule may use. detail/jit/ufuncs.hpp has the helpers."""

import math

_SAME_NAME = (
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh fabs rint erf erfc"
)
_HELPERS = "negative absolute sign"
_BINARY_HELPERS = "add subtract multiply floor_divide power minimum maximum left_shift right_shift"

#: These round a float. An integer is returned as it is.
ROUNDING = ("floor", "ceil", "trunc")

COMPARISONS = {
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
}

EXPRESSIONS = {
    **{name: f"{name}({{0}})" for name in (*_SAME_NAME.split(), *_HELPERS.split(), *ROUNDING)},
    **{name: f"{name}({{0}}, {{1}})" for name in (*_BINARY_HELPERS.split(), "hypot", "copysign")},
    **{f"arc{name}": f"a{name}({{0}})" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **COMPARISONS,
    "arctan2": "atan2({0}, {1})",
    "float_power": "pow({0}, {1})",
    "divide": "{0} / {1}",
    "remainder": "floored_remainder({0}, {1})",
    "fmod": "truncated_remainder({0}, {1})",
    "positive": "{0}",
    "conjugate": "{0}",
    "square": "multiply({0}, {0})",
    "reciprocal": "power({0}, decltype({0})(-1))",
    "fmin": "ignoring_nan(minimum({0}, {1}), {0}, {1})",
    "fmax": "ignoring_nan(maximum({0}, {1}), {0}, {1})",
    "heaviside": "{0} == 0 ? {1} : {0} < 0 ? 0 : sign({0})",
    **dict.fromkeys(("deg2rad", "radians"), f"{{0}} * decltype({{0}})({math.pi / 180!r})"),
    **dict.fromkeys(("rad2deg", "degrees"), f"{{0}} * decltype({{0}})({180 / math.pi!r})"),
    "isnan": "is_nan({0})",
    "isfinite": "is_finite({0})",
    "isinf": "!is_finite({0}) & !is_nan({0})",
    "signbit": "copysign(decltype({0})(1), {0}) < 0",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "invert": "~{0}",
    "logical_and": "({0} != 0) & ({1} != 0)",
    "logical_or": "({0} != 0) | ({1} != 0)",
    "logical_xor": "({0} != 0) != ({1} != 0)",
    "logical_not": "{0} == 0",
    "where": "{0} ? {1} : {2}",
}
