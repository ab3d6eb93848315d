"""Histograms, filters, radio imaging, compression and sparse grids, on a GPU or the CPU.

Each function runs on the device that holds its main array, is ordered on the caller's stream, and
returns arrays of the same library: NumPy, CuPy, PyTorch or JAX. docs/python.md is the manual.
"""

from importlib import import_module
from types import ModuleType

from . import _backends, _core
from ._binned_statistics import (
    BinnedStatistic2dResult,
    BinnedStatisticddResult,
    BinnedStatisticResult,
    binned_statistic,
    binned_statistic_2d,
    binned_statistic_dd,
)
from ._codec import (
    CompressedInfo,
    compress,
    compressed_info,
    decompress,
    wavelet_forward,
    wavelet_inverse,
)
from ._core import Error, FileError, Observation, OutOfMemoryError
from ._diffusion import DiffusionSolver
from ._filters import convolve, correlate
from ._histograms import bincount, histogram, histogram2d, histogram_bin_edges, histogramdd
from ._images import Beam, CleanReport, Image, MajorCycle
from ._imaging import image
from ._jit.boundaries import bounded, fixed
from ._jit.points import Injection, Points, Sampling
from ._jit.reduce_by_bin import reduce_by_bin
from ._jit.rules import Rule, rule
from ._jit.stencil import stencil
from ._jit.tracing import index, step, where
from ._observations import Visibilities, read_measurement_set, read_uvfits
from ._predict import predict
from ._selfcal import SelfCalibration, SelfcalRound, selfcal
from ._separable import (
    convolve1d,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    laplace,
    uniform_filter,
    uniform_filter1d,
)
from ._sparse_field import SparseField
from ._sparse_grid import SparseGrid
from ._tortuosity import Tortuosity, tortuosity
from ._wprojection import GridResult, WKernels, degrid_wprojection, grid_wprojection
from ._wstacking import dirty2ms, dirty2vis, ms2dirty, vis2dirty

__version__: str = _core.version

__all__ = [
    "Beam",
    "BinnedStatistic2dResult",
    "BinnedStatisticResult",
    "BinnedStatisticddResult",
    "CleanReport",
    "CompressedInfo",
    "DiffusionSolver",
    "Error",
    "FileError",
    "GridResult",
    "Image",
    "Injection",
    "MajorCycle",
    "Observation",
    "OutOfMemoryError",
    "Points",
    "Rule",
    "Sampling",
    "SelfCalibration",
    "SelfcalRound",
    "SparseField",
    "SparseGrid",
    "Tortuosity",
    "Visibilities",
    "WKernels",
    "bincount",
    "binned_statistic",
    "binned_statistic_2d",
    "binned_statistic_dd",
    "bounded",
    "compress",
    "compressed_info",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "decompress",
    "degrid_wprojection",
    "devices",
    "dirty2ms",
    "dirty2vis",
    "fixed",
    "gaussian_filter",
    "gaussian_filter1d",
    "grid_wprojection",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "image",
    "index",
    "laplace",
    "ms2dirty",
    "predict",
    "read_measurement_set",
    "read_uvfits",
    "reduce_by_bin",
    "release_cached_memory",
    "rule",
    "selfcal",
    "stencil",
    "step",
    "tortuosity",
    "uniform_filter",
    "uniform_filter1d",
    "vis2dirty",
    "wavelet_forward",
    "wavelet_inverse",
    "where",
]


def devices() -> list[str]:
    """List the devices that tilework can use.

    Returns
    -------
    list of str
        "cpu", followed by "cuda:N" for each usable GPU.
    """
    return _core.devices()


def release_cached_memory(device: str = "cuda") -> None:
    """Return the GPU memory that tilework has freed to the driver, for other libraries to use.

    Parameters
    ----------
    device : str, optional
        The GPU, as "cuda" or "cuda:N".
    """
    _core.Target(_backends.index_of_device(device), 0, None, 0).release_cached_memory()


def __getattr__(name: str) -> ModuleType:
    """Import a store's submodule on first use, because each imports a third-party package."""
    if name not in ("hdf5", "numcodecs", "zarr"):
        raise AttributeError(f"module 'tilework' has no attribute {name!r}")
    return import_module(f".{name}", __name__)
