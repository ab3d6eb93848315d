"""NumPy's and SciPy's histograms."""

import builtins
import operator
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._places import (
    HOST,
    Array,
    Foreign,
    Place,
    array_of,
    doubles_of,
    place_of,
    position,
    type_name,
)

Range: TypeAlias = Sequence[float] | None

_STATISTICS = ("count", "sum", "mean", "std", "min", "max")
_FUNCTIONS: dict[object, str] = {np.sum: "sum", np.mean: "mean", np.std: "std"}
_FUNCTIONS |= {np.min: "min", np.max: "max"}


def _is_count(bins: Array) -> bool:
    if isinstance(bins, str):
        raise NotImplementedError(f"bins is {bins!r}; expected a number of bins, or their edges")
    return isinstance(bins, int) or getattr(bins, "ndim", None) == 0 or not np.iterable(bins)


def _axis(bins: Array, span: Range) -> Foreign:
    if not _is_count(bins):
        edges = doubles_of(bins)
        if edges.ndim != 1:
            raise ValueError(f"bins has shape {edges.shape}; expected one axis")
        return edges
    if span is None:
        return operator.index(bins), None, None
    low, high = span
    return operator.index(bins), float(low), float(high)


def _edges(place: Place, edges: Array, bins: Array, is_float32: bool) -> Array:
    if _is_count(bins):
        return place.send(edges.astype("float32") if is_float32 else edges)
    return place.send(edges.astype(type_name(array_of(bins).dtype)))


def _density(place: Place, values: Array, edges: Sequence[Array]) -> Array:
    values = place.cast(values, "float64")
    density = values / values.sum()
    for axis, own in enumerate(edges):
        widths = place.cast(own[1:] - own[:-1], "float64")
        density = density / widths.reshape([-1] + [1] * (len(edges) - 1 - axis))
    return density


def histogram(
    a: Array,
    bins: Array = 10,
    range: Range = None,
    density: bool | None = None,
    weights: Array = None,
) -> tuple[Array, Array]:
    """numpy.histogram: the counts, or sums of weights, and the edges.

    `bins` is a number or the edges; the rules that have names are not supported.
    """
    a = array_of(a)
    place = place_of(a)
    values, edges = _core.histogram(
        place.target, [place.export(a)], [_axis(bins, range)], place.take(weights)
    )
    values = place.give(values)
    edges = _edges(place, edges, bins, type_name(a.dtype) == "float32")
    if density:
        return _density(place, values, [edges]), edges
    if weights is not None and (own := type_name(array_of(weights).dtype)) != "bool":
        values = place.cast(values, own)
    return values, edges


def histogramdd(
    sample: Array,
    bins: Array = 10,
    range: Sequence[Range] | None = None,
    density: bool | None = None,
    weights: Array = None,
) -> tuple[Array, list[Array]]:
    """numpy.histogramdd, on one to three axes.

    `sample` has a row for each point, or is a sequence with an array for each axis.
    """
    if getattr(sample, "ndim", None) == 2:
        columns = [array_of(sample)[:, axis] for axis in builtins.range(sample.shape[1])]
    elif len(sample) > 0 and np.iterable(sample[0]) and getattr(sample, "ndim", None) is None:
        columns = [array_of(column) for column in sample]
    else:
        columns = [array_of(sample)]
    if not 1 <= len(columns) <= 3:
        raise NotImplementedError(f"sample has {len(columns)} axes; expected 1 to 3")
    if any(column.ndim != 1 for column in columns):
        raise ValueError("sample is not a matrix, or a sequence of arrays of one axis")
    place = place_of(columns[0])
    each = [bins] * len(columns) if _is_count(bins) else list(bins)
    spans = [None] * len(columns) if range is None else list(range)
    if len(each) != len(columns) or len(spans) != len(columns):
        raise ValueError(f"bins and range must have an entry for each of {len(columns)} axes")
    names = {type_name(column.dtype) for column in columns}
    is_float32 = np.result_type(*names) == "float32"
    if is_float32:
        columns = [place_of(column).cast(column, "float32") for column in columns]
    axes = [_axis(own, span) for own, span in zip(each, spans, strict=True)]
    if is_float32 and len(axes) == 1 and spans[0] is not None and _is_count(each[0]):
        # Here NumPy leaves the edges as doubles, where histogram() rounds them.
        axes = [_core.histogram(HOST.target, [np.empty(0)], axes, None)[1]]
    values, *found = _core.histogram(
        place.target, [place.take(column) for column in columns], axes, place.take(weights)
    )
    edges = [
        _edges(place, own, wanted, is_float32 and span is None)
        for own, wanted, span in zip(found, each, spans, strict=True)
    ]
    values = place.cast(place.give(values), "float64")
    return _density(place, values, edges) if density else values, edges


def histogram2d(
    x: Array,
    y: Array,
    bins: Array = 10,
    range: Sequence[Range] | None = None,
    density: bool | None = None,
    weights: Array = None,
) -> tuple[Array, Array, Array]:
    """numpy.histogram2d: the histogram, and the edges along x and y."""
    if not _is_count(bins) and len(bins) > 2:
        bins = [bins, bins]
    values, (x_edges, y_edges) = histogramdd(
        [array_of(x), array_of(y)], bins, range, density, weights
    )
    return values, x_edges, y_edges


def bincount(x: Array, /, weights: Array = None, minlength: int = 0) -> Array:
    """numpy.bincount: how many of `x` are each whole number from 0, or the sum of their weights."""
    if type(x) is np.ndarray and (few := _core.bincount_few(x, weights, minlength)) is not None:
        return few
    place = place_of(x)
    return place.give(_core.bincount(place.target, place.export(x), place.take(weights), minlength))


class BinnedStatisticResult(NamedTuple):
    """As SciPy's."""

    statistic: Array
    bin_edges: Array
    binnumber: Array


def binned_statistic(
    x: Array, values: Array, statistic: object = "mean", bins: Array = 10, range: Array = None
) -> BinnedStatisticResult:
    """scipy.stats.binned_statistic, for "count", "sum", "mean", "std", "min" and "max".

    `values` may be several arrays. The median and functions of your own are not supported.
    """
    name = _FUNCTIONS.get(statistic, statistic)
    if callable(name) or name == "median":
        raise NotImplementedError(f"statistic is {name!r}; expected {', '.join(_STATISTICS)}")
    which = position(name, _STATISTICS, "statistic")
    x = array_of(x)
    place = place_of(x)
    is_float32 = type_name(x.dtype) == "float32"
    if not _is_count(bins) and len(bins) == 1:
        bins = bins[0]
    if range is not None and len(range) == 1:
        range = range[0]
    if not _is_count(bins):
        bins = doubles_of(bins).astype("float32" if is_float32 else "float64")
    elif is_float32 and range is None and len(x) > 0:
        range = (x.min(), x.max())  # SciPy works these edges out in double.
    if values is None and name == "count":
        values = x
    is_list = isinstance(values, list | tuple) and len(values) > 0 and np.iterable(values[0])
    has_rows = is_list or array_of(values).ndim == 2
    axis = _axis(bins, range)
    rows = []
    for own in values if has_rows else [values]:
        row, edges = _core.binned_statistic(
            place.target, place.export(x), place.take(own), axis, which
        )
        rows.append(place.give(row) ** 0.5 if name == "std" else place.give(row))
    return BinnedStatisticResult(
        place.library.stack(rows) if has_rows else rows[0],
        _edges(place, edges, 0, is_float32),
        place.give(_core.bin_numbers(place.target, place.export(x), edges)),
    )
