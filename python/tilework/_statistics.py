"""Reduces the values of samples whose bins are known."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import _core
from ._backends import Foreign, array_of, backend_of, choice_index, host_doubles, is_complex
from ._masks_and_units import Array, union_of_masks, unit_of, unwrap, with_unit
from ._samples import kept_of, widened

# All but the last are in the order of the enumerators of tilework::Statistic.
_NAMES = ("count", "sum", "mean", "std", "min", "max", "median")
_FUNCTIONS: dict[object, str] = {getattr(np, name): name for name in _NAMES[1:]}


class Binning(NamedTuple):
    index: Array  #: The bin of each sample, in C order.
    shape: list[int]  #: The number of bins on each axis, including one beyond each end.
    masked: Array  #: True where a sample is masked, or None.
    #: On one axis, the samples and their bins for `_core`, which are quicker to read than `index`.
    direct: tuple[Array, Foreign] | None

    def inner(self, by_bin: Array) -> Array:
        """Shape an array that has an element for every bin, and drop the bins beyond the ends."""
        return by_bin.reshape(self.shape)[(slice(1, -1),) * len(self.shape)]


def statistic_by_bin(binning: Binning, values: Array, statistic: Foreign) -> Array:
    """Return the statistic of one array of values, or of each of several, in the values' unit."""
    name = _FUNCTIONS.get(statistic, statistic)
    name = name if callable(name) else _NAMES[choice_index(name, _NAMES, "statistic")]
    if values is None and name == "count":
        values = binning.index
    is_list = isinstance(values, list | tuple) and len(values) > 0 and np.iterable(values[0])
    has_rows = is_list or array_of(unwrap(values).values).ndim == 2
    unit = unit_of(values)
    rows = []
    for row in values if has_rows else [values]:
        numbers, masked, _ = unwrap(row, "values", "" if unit is None else unit)
        numbers = widened(array_of(numbers))
        if tuple(numbers.shape) != tuple(binning.index.shape):
            raise ValueError(
                f"values has shape {tuple(numbers.shape)}; expected {tuple(binning.index.shape)}"
            )
        kept = binning._replace(masked=union_of_masks(binning.masked, masked))
        if callable(name):
            rows.append(_of_function(kept, numbers, name, unit))
        else:
            rows.append(with_unit(_named(kept, numbers, name), None if name == "count" else unit))
    return backend_of(binning.index).library.stack(rows) if has_rows else rows[0]


def _named(binning: Binning, values: Array, name: str) -> Array:
    backend = backend_of(binning.index)
    if is_complex(values):
        if name in ("min", "max", "median"):
            raise TypeError(f"values is complex, and so has no {name}; expected real numbers")
        real, imag = (_named(binning, part, name) for part in (values.real, values.imag))
        if name in ("sum", "mean"):
            return backend.complex_of(real, imag, "complex128")
        return real if name == "count" else backend.library.hypot(real, imag)
    if name == "median":
        return _median(binning, values)
    total = math.prod(binning.shape)
    samples, axis = binning.direct or (binning.index, (total, 0.0, float(total)))
    result, _ = _core.binned_statistic(
        backend.target,
        backend.export(samples),
        backend.as_input(values),
        axis,
        _NAMES.index(name),
        kept_of(backend, binning.masked),
    )
    result = backend.wrap(result) ** 0.5 if name == "std" else backend.wrap(result)
    return result if binning.direct else binning.inner(result)


def _grouped(binning: Binning, values: Array, sorts_values: bool) -> tuple[Array, Array, Array]:
    """Return the values in the order of their bins, and each inner bin's start and count."""
    backend = backend_of(binning.index)
    if backend_of(values) is not backend:
        values = backend.from_host(host_doubles(values))
    index = binning.index
    if binning.masked is not None:
        index = index * backend.from_host(~binning.masked)  # Bin 0 is outside every axis.
    total = math.prod(binning.shape)
    counts = backend.wrap(_core.bincount(backend.target, backend.export(index), None, total, None))
    if sorts_values:
        order = backend.library.argsort(values)
        values, index = values[order], index[order]
    if total <= 2**15:
        index = backend.cast(index, "int16")  # NumPy then uses a radix sort.
    starts = counts.cumsum(0) - counts
    return values[backend.stable_order(index)], binning.inner(starts), binning.inner(counts)


def _median(binning: Binning, values: Array) -> Array:
    backend = backend_of(binning.index)
    values = backend_of(values).cast(values, "float64")
    if len(values) == 0:
        return _named(binning, values, "mean")
    ordered, starts, counts = _grouped(binning, values, sorts_values=True)
    library = backend.library
    low, high, last = (
        ordered[library.where(counts > 0, starts + rank, 0)]
        for rank in ((counts - 1) // 2, counts // 2, counts - 1)
    )
    # A NaN sorts last.
    return library.where((counts > 0) & ~library.isnan(last), low / 2 + high / 2, math.nan)


def _of_function(
    binning: Binning, values: Array, function: Callable[[Array], Array], unit: Foreign
) -> Array:
    grouped, starts, counts = _grouped(binning, values, sorts_values=False)
    grouped = with_unit(grouped, unit)
    starts, counts = (
        host_doubles(array.reshape(-1)).astype("int64").reshape(array.shape)
        for array in (starts, counts)
    )
    filled = counts > 0
    results = [
        function(grouped[start : start + count])
        for start, count in zip(starts[filled].tolist(), counts[filled].tolist(), strict=True)
    ]
    result_unit = unit_of(results)
    numbers = [unwrap(result, "the statistic", result_unit).values for result in results]
    found = np.array([number.item() if hasattr(number, "item") else number for number in numbers])
    try:
        with warnings.catch_warnings(action="ignore"):
            empty = function([])
    except Exception:  # The function may raise anything.
        empty = math.nan
    by_bin = np.full(counts.shape, empty, np.result_type(found, np.asarray(empty), float))
    by_bin[filled] = found
    return with_unit(backend_of(binning.index).from_host(by_bin), result_unit)
