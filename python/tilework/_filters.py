"""SciPy's correlate and convolve."""

from collections.abc import Sequence

from . import _core
from ._places import Array, array_of, per_axis, place_of, position, type_name

# In the order of tilework::Boundary.
_MODES = ("constant", "nearest", "wrap", "reflect", "mirror")
_ALIASES = {"grid-constant": "constant", "grid-wrap": "wrap", "grid-mirror": "reflect"}


def _spread(
    weights: Array, origin: int | Sequence[int], axes: Array, rank: int
) -> tuple[Array, list[int]]:
    """Weights and origins for some axes, as those for all."""
    count = len(axes) if hasattr(axes, "__len__") else 1
    chosen = per_axis(axes, count, "axes")
    if any(not -rank <= axis < rank for axis in chosen) or len({a % rank for a in chosen}) < count:
        raise ValueError(f"axes is {axes}; expected different axes of the input's {rank}")
    if weights.ndim != count:
        raise ValueError(f"weights has {weights.ndim} axes; expected {count}")
    origins = dict(
        zip((axis % rank for axis in chosen), per_axis(origin, count, "origin"), strict=True)
    )
    spread = weights[tuple(slice(None) if axis in origins else None for axis in range(rank))]
    return spread, [origins.get(axis, 0) for axis in range(rank)]


def _filter(
    convolves: bool,
    array: Array,
    weights: Array,
    output: Array,
    mode: str,
    cval: float,
    origin: int | Sequence[int],
    axes: Array,
) -> Array:
    array = array_of(array)
    place = place_of(array)
    if axes is not None:
        weights, origin = _spread(array_of(weights), origin, axes, array.ndim)
    if not isinstance(mode, str):
        raise NotImplementedError(f"mode is {mode!r}; expected one mode for all axes")
    options = (
        convolves,
        position(_ALIASES.get(mode, mode), _MODES, "mode"),
        cval,
        per_axis(origin, array.ndim, "origin"),
    )
    out = output if hasattr(output, "__dlpack_device__") and not isinstance(output, type) else None
    own = type_name(array.dtype)
    wanted = own if output is None else type_name(output if out is None else out.dtype)
    if "complex" in own + wanted:
        raise TypeError("input or output is complex; expected real numbers")
    written = place.take_output(out)
    if wanted == own != "bool":
        result = _core.correlate(
            place.target, place.export(array), place.take(weights), written, *options
        )
        return place.give(result) if out is None else out
    if out is not None and tuple(out.shape) != tuple(array.shape):
        raise ValueError(f"output has shape {tuple(out.shape)}; expected {tuple(array.shape)}")
    wide = place.export(place.cast(array, "float64"))
    result = place.give(_core.correlate(place.target, wide, place.take(weights), None, *options))
    # SciPy makes a byte of the sum first.
    result = place.cast(place.cast(result, "int64") if wanted == "bool" else result, wanted)
    if out is None:
        return result
    out[...] = result
    return out


def correlate(
    input: Array,
    weights: Array,
    output: Array = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: int | Sequence[int] | None = None,
) -> Array:
    """scipy.ndimage.correlate, for real numbers on one to three axes.

    `output` is an array to write to, which may be the input, or the type of a new one.
    """
    return _filter(False, input, weights, output, mode, cval, origin, axes)


def convolve(
    input: Array,
    weights: Array,
    output: Array = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: int | Sequence[int] | None = None,
) -> Array:
    """scipy.ndimage.convolve: correlate() with the weights reversed."""
    return _filter(True, input, weights, output, mode, cval, origin, axes)
