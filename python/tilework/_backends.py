"""Selects the device and stream for a call, and converts each library's arrays both ways."""

import operator
import sys
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._masks_and_units import Array as Array
from ._masks_and_units import in_unit, require_unmasked

#: An object from another library, such as a stream, a dtype or a DLPack capsule.
Foreign: TypeAlias = Any

_DLPACK_CPU = 1
_DLPACK_PINNED = 3
_DLPACK_GPUS = (2, 13)
_DEFAULT_STREAM = 1  # This is DLPack's code for CUDA's legacy default stream.


@cache
def type_name(dtype: Foreign) -> str:
    """Return NumPy's name for a dtype of any supported library."""
    return str(dtype).removeprefix("torch.") if "torch" in repr(dtype) else np.dtype(dtype).name


def is_complex(array: Array) -> bool:
    return "complex" in type_name(array.dtype)


def _is_native_and_aligned(array: Array) -> bool:
    """Return whether DLPack can describe this NumPy array without a copy."""
    if array.dtype.kind == "c":  # NumPy aligns a complex number only to the size of its real part.
        steps = (array.ctypes.data, *array.strides)
        return array.dtype.isnative and not any(step % array.itemsize for step in steps)
    return bool(array.dtype.isnative and array.flags.aligned)


def on_host(value: Array) -> Array:
    """Return a NumPy array that DLPack can describe, copying only if necessary."""
    require_unmasked(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise TypeError(f"an array holds {array.dtype}; expected numbers of up to 64 bits")
    return array if _is_native_and_aligned(array) else array.astype(array.dtype.newbyteorder("="))


class Backend:
    """A device, a stream on it, and the array library in which results are returned.

    This base class is for NumPy. `index` is the CUDA device's index, or -1 for the CPU.
    """

    #: Whether the library queues its work on the same stream as tilework.
    shares_stream = True

    def __init__(
        self, library: Foreign = np, index: int = -1, stream: Foreign = None, handle: int = 0
    ) -> None:
        self.library = library
        self.index = index
        self.target = _core.Target(index, handle, stream, 0)

    def __str__(self) -> str:
        return "cpu" if self.index < 0 else f"cuda:{self.index}"

    def on_current_stream(self) -> "Backend":
        """Return the backend for the same library and device on the caller's current stream."""
        return self

    def as_input(self, value: Array) -> Foreign:
        """Convert a secondary argument for `_core`, uploading it if it is on the host.

        A quantity with a dimension is refused, because its unit would have to agree with that of
        another argument. A caller that knows the required unit converts to it first.
        """
        if value is None:
            return None
        value = in_unit(value, None, "an argument")
        if self.index >= 0 and _library_of(type(value)) == self.library.__name__ == "cupy":
            return self.export(value)  # `_core` checks its device.
        other = backend_of(value)
        if other.index >= 0 and other is not self:
            raise ValueError(
                f"an array of {other.library.__name__} is on {other}; expected it with the first, "
                f"which is of {self.library.__name__} on {self}"
            )
        if other.index == self.index:
            return other.export(value)
        host = on_host(value)
        return _core.upload(self.target, host if host.flags.c_contiguous else host.copy())

    def as_output(self, array: Array) -> Foreign:
        """Convert an array that `_core` will write to. It is never copied."""
        if array is None:
            return None
        if (
            self.index >= 0
            and self.shares_stream
            and _library_of(type(array)) == self.library.__name__
        ):
            return self.export(array)  # `_core` checks its device.
        other = backend_of(array)
        if isinstance(other, _ArrayApi) or not hasattr(array, "__dlpack__"):
            raise TypeError(f"cannot write to a {type(array).__name__}; expected a mutable array")
        if other.index != self.index:
            raise ValueError(f"the output is on {other}; expected it on {self}")
        if other is HOST and not (array.flags.writeable and _is_native_and_aligned(array)):
            raise ValueError("the output is read-only, unaligned or byte-swapped")
        return array if type(array) is np.ndarray else self.as_input(array)

    def export(self, array: Array) -> Foreign:
        """Convert an array of this backend to an object that one call of `_core` can read."""
        return on_host(array)

    def wrap(self, result: Foreign) -> Array:
        """Convert a result from `_core` to an array of this backend's library."""
        # 64-bit integers arrive as C's `long long`, which NumPy distinguishes from its `int64`.
        is_long_long = isinstance(result, np.ndarray) and result.dtype.char in "qQ"
        return result.view(type_name(result.dtype)) if is_long_long else result

    def supports(self, dtype: str) -> bool:
        """Return whether the library can represent this dtype."""
        return True

    def from_host(self, host: Array) -> Array:
        """Convert a contiguous NumPy array to an array of this backend."""
        return self.wrap(host if self.index < 0 else _core.upload(self.target, host))

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype, copy=False)

    def complex_of(self, real: Array, imag: Array, dtype: str) -> Array:
        """Join two parts. Unlike `real + 1j * imag`, this keeps a NaN out of the other part."""
        joined = self.cast(real, dtype)
        joined.imag[...] = imag
        return joined

    def sorted(self, array: Array) -> Array:
        return self.library.sort(array)

    def stable_order(self, array: Array) -> Array:
        """Return the indices that sort an array, keeping equal elements in their order."""
        return self.library.argsort(array, kind="stable")


class _CuPy(Backend):
    def on_current_stream(self) -> Backend:
        return _cupy_backend(self.index)

    def export(self, array: Array) -> Foreign:
        return array.__dlpack__(stream=-1)  # The stream is shared, so no wait is needed.

    def wrap(self, result: Foreign) -> Array:
        return self.library.from_dlpack(result)


class _Torch(Backend):
    def on_current_stream(self) -> Backend:
        return _torch_backend(self.index)

    def export(self, array: Array) -> Foreign:
        if array.requires_grad:
            raise TypeError("a tensor requires a gradient, which tilework cannot give; detach it")
        return self.library.utils.dlpack.to_dlpack(array.resolve_conj().resolve_neg())

    def wrap(self, result: Foreign) -> Array:
        if self.index < 0:
            return self.library.from_numpy(result)
        return self.library.from_dlpack(result.__dlpack__())

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.library, dtype))

    def sorted(self, array: Array) -> Array:
        return array.sort().values

    def stable_order(self, array: Array) -> Array:
        return self.library.argsort(array, stable=True)


class _ArrayApi(Backend):
    """JAX or another array API library. Its streams are private, so every call synchronises."""

    shares_stream = False

    def export(self, array: Array) -> Foreign:
        if self.index < 0:
            return on_host(np.from_dlpack(array))
        return array.__dlpack__(stream=_DEFAULT_STREAM)

    def wrap(self, result: Foreign) -> Array:
        self.target.synchronize()
        return self.library.from_dlpack(result)

    def supports(self, dtype: str) -> bool:
        return type_name(self.library.result_type(getattr(self.library, dtype))) == dtype

    def cast(self, array: Array, dtype: str) -> Array:
        # JAX may have its 64-bit types disabled.
        return self.library.astype(array, self.library.result_type(getattr(self.library, dtype)))

    def complex_of(self, real: Array, imag: Array, dtype: str) -> Array:
        pairs = self.library.stack([real, imag], axis=-1)
        return self.cast(pairs.view(self.library.result_type(real, 1j))[..., 0], dtype)

    def stable_order(self, array: Array) -> Array:
        return self.library.argsort(array, stable=True)


HOST = Backend()


@lru_cache(maxsize=256)
def _cached_backend(
    kind: type[Backend], library: Foreign, index: int, stream: Foreign, handle: int
) -> Backend:
    return kind(library, index, stream, handle)


def _cupy_backend(index: int) -> Backend:
    cupy = sys.modules["cupy"]
    stream = cupy.cuda.get_current_stream(index)
    return _cached_backend(_CuPy, cupy, index, stream, stream.ptr)


def _torch_backend(index: int) -> Backend:
    torch = sys.modules["torch"]
    handle = torch.cuda.current_stream(index).cuda_stream if index >= 0 else 0
    # PyTorch never destroys a stream, so no reference to it is kept.
    return _cached_backend(_Torch, torch, index, None, handle)


def _find_library(kind: type) -> str:
    for base in kind.__mro__:
        if (name := base.__module__.partition(".")[0]) in ("numpy", "cupy", "torch"):
            return name
    is_standard = hasattr(kind, "__dlpack__") and hasattr(kind, "__array_namespace__")
    return "standard" if is_standard else "numpy"


_library_of: Callable[[type], str] = cache(_find_library)


def backend_of(value: Array) -> Backend:
    """Return the backend that holds an array, on the caller's current stream."""
    library = _library_of(type(value))
    if library == "numpy":
        return HOST
    if library == "cupy":
        return _cupy_backend(value.device.id)
    if library == "torch" and (value.is_cuda or value.is_cpu):
        return _torch_backend(value.get_device())
    kind, index = value.__dlpack_device__()
    if kind not in (_DLPACK_CPU, _DLPACK_PINNED, *_DLPACK_GPUS):
        raise ValueError(f"an array is on {value.device}; expected the CPU or a CUDA GPU")
    index = index if kind in _DLPACK_GPUS else -1
    return _cached_backend(_ArrayApi, value.__array_namespace__(), index, None, 0)


def array_of(value: Array) -> Array:
    """Return an array of a supported library unchanged, and convert anything else to NumPy."""
    require_unmasked(value)
    return np.asarray(value) if _library_of(type(value)) == "numpy" else value


def host_doubles(value: Array) -> Array:
    """Copy a small argument from any device to a contiguous float64 array on the host."""
    value = in_unit(value, None, "an argument")
    backend = backend_of(value)
    if backend.index >= 0:
        return _core.download(backend.target, backend.export(value))
    return on_host(value).astype(float, order="C", casting="same_kind")


def index_of_device(device: object) -> int:
    """Return -1 for "cpu" and N for "cuda:N". "auto" is the first GPU, or else the CPU."""
    name = str(device).lower()
    if name == "auto":
        name = _core.devices()[:2][-1]
    kind, _, number = name.partition(":")
    if name == "cpu" or (kind == "cuda" and (number or "0").isdecimal()):
        return -1 if name == "cpu" else int(number or 0)
    raise ValueError(f"device is {device!r}; expected 'auto', 'cpu', 'cuda' or 'cuda:N'")


def backend_named(device: object, like: Backend = HOST) -> Backend:
    """Return the backend for a named device, with the library of `like` if it can run there.

    Otherwise a GPU uses the first of CuPy, PyTorch and JAX that is already imported or, failing
    that, installed.
    """
    index = index_of_device(device)
    if index == like.index:
        return like
    if isinstance(like, _Torch):
        return _torch_backend(index)
    if index < 0:
        return HOST
    _core.Target(index, 0, None, 0)  # If there is no such GPU, this raises with the reason.
    names = [name for name in ("cupy", "torch", "jax") if name in sys.modules or find_spec(name)]
    if not names:
        raise ImportError("arrays on a GPU need CuPy, PyTorch or JAX, and none is installed")
    name = min(names, key=lambda library: library not in sys.modules)
    if like.index >= 0 and isinstance(like, _ArrayApi):
        name = "jax"
    if name == "jax":
        return _cached_backend(_ArrayApi, import_module("jax.numpy"), index, None, 0)
    import_module(name)
    return _cupy_backend(index) if name == "cupy" else _torch_backend(index)


def per_axis(value: int | Sequence[int], axes: int, name: str) -> list[int]:
    """Return one integer per axis, repeating `value` if it is a scalar."""
    if not np.iterable(value):
        return [operator.index(value)] * axes
    numbers = [operator.index(item) for item in value]
    if len(numbers) != axes:
        raise ValueError(f"{name} has {len(numbers)} numbers; expected {axes}")
    return numbers


def choice_index(value: object, choices: Sequence[str], name: str) -> int:
    """Return the index of `value` in `choices`, ignoring case."""
    if isinstance(value, str) and value in choices:
        return choices.index(value)
    for number, choice in enumerate(choices):
        if isinstance(value, str) and value.lower() == choice.lower():
            return number
    raise ValueError(f"{name} is {value!r}; expected one of {', '.join(choices)}")
