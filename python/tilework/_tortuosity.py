"""The tortuosity of a segmented scan."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from . import _core
from ._backends import Array, array_of, backend_of, host_doubles, type_name
from ._masks_and_units import in_unit, unit_of
from ._sparse_grid import as_mask

_MAX_LABELS = 32


class _Numbers(NamedTuple):
    porosity: float
    diffusivity: float
    tortuosity: float
    iterations: int


class Tortuosity(_Numbers):
    """The result of `tortuosity`. It unpacks to its first four attributes.

    Attributes
    ----------
    porosity : float
        The fraction of voxels that are pores, whether or not they conduct.
    diffusivity : float
        The effective diffusivity relative to open space. It is zero if no path joins the two faces.
    tortuosity : float
        The tortuosity factor, which is the porosity over the diffusivity, or with several phases
        the voxels' mean diffusivity over it. It is infinite if no path joins the faces.
    iterations : int
        The number of solver iterations.
    concentration : array or None
        With `fields`, the concentration from -0.5 to 0.5, and NaN in voxels that do not conduct.
    flux : array or None
        With `fields`, the flux's component along each axis, stacked on a new first axis. The unit
        of length is the voxel's side along the flow.
    """

    concentration: Array = None
    flux: Array = None


def _diffusivities(scan: Array, phases: Mapping[float, float]) -> Array:
    backend = backend_of(scan)
    total = None
    for label, diffusivity in phases.items():
        if not (math.isfinite(diffusivity) and diffusivity >= 0):
            raise ValueError(
                f"the label {label} has the diffusivity {diffusivity}; expected 0 or more"
            )
        is_phase = scan == label
        if not is_phase.any():
            raise ValueError(f"the scan has no voxel with the label {label}")
        part = backend.cast(is_phase, "float64") * diffusivity
        total = part if total is None else total + part
    if total is None:
        raise ValueError("phases is empty; expected a diffusivity for each label that conducts")
    return total


def _require_segmented(scan: Array) -> None:
    """Reject grey values and NaN, which would make nearly every voxel count as a pore."""
    if type_name(scan.dtype) == "bool" or 0 in scan.shape:
        return
    backend = backend_of(scan)
    # PyTorch has few operations on these.
    if type_name(scan.dtype) in ("uint16", "uint32", "uint64"):
        scan = backend.cast(scan, "int64")
    top = scan.max()
    if math.isfinite(top) and not ((scan != 0) & (scan != top)).any():
        return
    labels = host_doubles(backend.library.unique(scan)[: _MAX_LABELS + 1])
    if not math.isfinite(top) or not np.isfinite(labels).all():
        raise ValueError("mask holds NaN or an infinity; expected 0 for solid and labels for pores")
    if len(labels) > _MAX_LABELS or (labels % 1 != 0).any():
        raise ValueError("mask holds grey values; expected a segmented scan, such as scan < 100")


def tortuosity(
    mask: Array,
    axis: int = 0,
    *,
    tolerance: float = 1e-6,
    spacing: Sequence[float] | None = None,
    phases: Mapping[float, float] | None = None,
    fields: bool = False,
) -> Tortuosity:
    """Compute the tortuosity factor by solving for steady diffusion, as TauFactor does.

    Parameters
    ----------
    mask : array_like
        A segmented scan with two or three axes and up to 32 integer labels. Nonzero voxels are
        pores. The solver runs on its device.
    axis : int, optional
        The axis of the flow.
    tolerance : float, optional
        The target relative error of the diffusivity.
    spacing : sequence of float, optional
        The voxel size along each axis, in any one unit. The default is isotropic.
    phases : dict, optional
        The diffusivity of each label that conducts, such as ``{1: 1.0, 2: 0.1}``. Other labels are
        then solid, and 0 is a label like any other.
    fields : bool, optional
        Whether to return the concentration and the flux too. They are accurate to about the square
        root of the tolerance.

    Returns
    -------
    Tortuosity
        The porosity, relative diffusivity, tortuosity factor and number of iterations.
    """
    mask = array_of(mask)
    _require_segmented(mask)
    diffusivities = None if phases is None else _diffusivities(mask, phases)
    mask = as_mask(mask if diffusivities is None else diffusivities > 0)
    if mask.ndim not in (2, 3) or not -mask.ndim <= axis < mask.ndim:
        raise ValueError(
            f"mask has {mask.ndim} axes and axis is {axis}; expected one of 2 or 3 axes"
        )
    sides = [1.0] * mask.ndim if spacing is None else in_unit(spacing, unit_of(spacing), "spacing")
    sides = [float(side) for side in sides]
    if len(sides) != mask.ndim:
        raise ValueError(f"spacing has {len(sides)} numbers; expected {mask.ndim}")
    backend = backend_of(mask)
    volumes = [
        None if each is None else backend.export(each if each.ndim == 3 else each[None])
        for each in (mask, diffusivities)
    ]
    axis = axis % mask.ndim + 3 - mask.ndim
    porosity, diffusivity, factor, iterations, dense = _core.tortuosity(
        backend.target, volumes[0], volumes[1], axis, tolerance, [sides[0], *sides[-2:]], fields
    )
    result = Tortuosity(porosity, diffusivity, factor, iterations)
    if fields:
        stacked = backend.wrap(dense).reshape((4, *mask.shape))
        result.concentration, result.flux = stacked[0], stacked[4 - mask.ndim :]
    return result
