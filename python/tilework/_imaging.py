"""Images radio observations, with the same job as the command."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._backends import HOST, Array, Backend, backend_of, choice_index, host_doubles, index_of_device
from ._image_options import Angle, clean_settings, integer, path_in, radians
from ._images import Image, image_of
from ._masks_and_units import in_unit, union_of_masks, unwrap
from ._observations import Path, Time, Visibilities, selection_of


def _plain_samples(data: Visibilities) -> tuple[Array, Array, Array]:
    """Return uvw in wavelengths, values in Jy, and weights that are zero for masked samples."""
    uvw, masked_uvw, _ = unwrap(data.uvw, "uvw, which must be in wavelengths,", "")
    values, masked_values, _ = unwrap(data.values, "values", "Jy")
    weights, masked_weights, _ = unwrap(data.weights)
    masked = union_of_masks(
        masked_values, masked_weights, None if masked_uvw is None else masked_uvw.any(-1)
    )
    return uvw, values, weights if masked is None else np.where(masked, 0, host_doubles(weights))


def backend_for(device: object, home: Backend) -> Backend:
    """Return where a job runs, given where its arrays are."""
    if device is None or index_of_device(device) == home.index:
        return home
    if home.index >= 0:
        raise ValueError(f"device is {device!r}; expected that of the arrays, {home}")
    if str(device).lower() == "auto" and (missing := _core.why_no_gpu_fft()):
        warnings.warn(f"using the CPU, because {missing}", stacklevel=3)
        return home
    return Backend(index=index_of_device(device))


def _arrays_of(data: Visibilities, splits: bool) -> tuple[Backend, list[Array], dict[str, object]]:
    """Return the arrays' backend, the arrays for `_core`, and the settings that describe them."""
    samples = _plain_samples(data)
    home = backend_of(samples[1])
    channels, frequencies, times = None, [], None
    if splits:
        times = data.times
    if splits and data.channels is not None:
        channels = host_doubles(data.channels).astype("int32")
        if data.frequencies is not None:
            frequencies = host_doubles(in_unit(data.frequencies, "Hz", "frequencies")).tolist()
    arrays = [home.as_input(array) for array in (*samples, channels, times)]
    return home, arrays, {"frequencies": frequencies, "observation": data.observation, "inputs": []}


def image(
    source: Path | Sequence[Path] | Visibilities,
    output: Path | None = None,
    *,
    size: int | tuple[int, int] | None = None,
    cell: Angle | None = None,
    shift: tuple[Angle, Angle] = (0, 0),
    cube: bool = False,
    average: int = 1,
    snapshots: int | None = None,
    field: str | int | None = None,
    column: str | None = None,
    stokes: str | None = None,
    channels: slice = slice(None),
    uv_range: tuple[float, float] = (0, math.inf),
    time_range: tuple[Time, Time] = (None, None),
    weight: str = "natural",
    robust: float | None = None,
    weight_padding: float | None = None,
    taper: Angle | None = None,
    clean: bool = False,
    niter: int | None = None,
    gain: float | None = None,
    mgain: float | None = None,
    threshold: float | str | None = None,
    major_cycles: int | None = None,
    auto_threshold: float | None = None,
    auto_mask: float | None = None,
    local_noise: float | None = None,
    mask: Path | Array | None = None,
    positive: bool = False,
    scales: str | Sequence[float] | None = None,
    scale_bias: float | None = None,
    terms: int | None = None,
    subbands: int | None = None,
    join_stokes: bool = False,
    initial_model: Path | Array | None = None,
    beam: Angle | tuple[Angle, Angle, Angle] | None = None,
    circular_beam: bool = False,
    spectral_index: bool | Path = False,
    source_list: Path | None = None,
    subband_images: Path | None = None,
    psf: bool | Path = False,
    model: Path | None = None,
    residual: Path | None = None,
    png: Path | None = None,
    gridder: str = "wstack",
    accuracy: float | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    device: object = None,
) -> Image:
    """Make a dirty or cleaned image of an observation, as the `tilework image` command does.

    An option that would have no effect, such as `robust` without Briggs weighting, raises
    ValueError. An angle is a number in radians, a quantity, or a string such as "0.3mas".

    Parameters
    ----------
    source : str, path-like, a sequence of those, or Visibilities
        UVFITS files or Measurement Sets of one phase centre, or visibilities in memory.
    output : str or path-like, optional
        A FITS file to write the image to. Its axes are offsets unless the source has a phase
        centre.
    size : int or (int, int), optional
        The image's side, or its (width, height), in pixels. The default suits the baselines.
    cell : angle, optional
        The pixel size. The default is chosen from the baselines.
    shift : (angle, angle), optional
        The offset of the image's centre from the phase centre, to the east and to the north.
    cube : bool, optional
        If True, each channel is weighted, imaged and cleaned separately.
    average : int, optional
        The number of adjacent channels in each plane of a cube.
    snapshots : int, optional
        Divide the integrations into this many runs, and image each. The names of files then gain
        "-t0000", "-t0001" and so on.
    field : str or int, optional
        The name or number of the field. It is required if there are several.
    column : str, optional
        The column of a Measurement Set. The default is CORRECTED_DATA if present, or else DATA.
    stokes : str, optional
        The Stokes parameters, such as "V" or "IQUV". The default is I, or what the arrays hold.
    channels : slice, optional
        The channels to use, numbered from 0 across all IFs or spectral windows.
    uv_range : (float, float), optional
        The minimum and maximum uv distance in wavelengths, both inclusive.
    time_range : (time, time), optional
        The first time to use, and the first not to. Each is None, a date and time in UTC, or a time
        from the first integration. It may be text such as "2017-04-11T02:30" or "90min", an object
        of datetime, NumPy or astropy, or a number of seconds.
    weight : {"natural", "uniform", "briggs"}, optional
        The weighting scheme.
    robust : float, optional
        The Briggs robustness: -2 is close to uniform and 2 close to natural. The default is 0.
    weight_padding : float, optional
        The uv density is computed on the grid of an image this many times as wide. The default is
        1.2.
    taper : angle, optional
        The FWHM on the sky of a Gaussian uv taper.
    clean : bool, optional
        If True, run CLEAN and choose its field, scales, spectral fit, mask and threshold from the
        data. Any other option overrides its part.
    niter : int, optional
        The maximum number of CLEAN iterations. Without this or `clean`, the image is dirty.
    gain : float, optional
        The fraction of the peak subtracted in each iteration. The default is 0.1.
    mgain : float, optional
        The fraction by which the peak falls in each major cycle. The default is 0.8.
    threshold : float or str, optional
        CLEAN stops when the peak residual reaches this level, in Jy/beam or as in "2mJy".
    major_cycles : int, optional
        The maximum number of major cycles.
    auto_threshold : float, optional
        CLEAN stops at this many times the noise.
    auto_mask : float, optional
        A position takes its first component only above this many times the noise.
    local_noise : float, optional
        Measure the noise around each pixel, in a window whose FWHM is this many beams.
    mask : str, path-like or array, optional
        A FITS file or an array of the image's shape, which is zero where CLEAN may not work.
    positive : bool, optional
        If True, keep every component of Stokes I positive.
    scales : "auto" or sequence of float, optional
        The FWHMs in pixels of Gaussian components, which are used beside points.
    scale_bias : float, optional
        A greater value favours smaller scales. The default is 0.6.
    terms : int, optional
        The number of terms in each component's polynomial in frequency, up to 6.
    subbands : int, optional
        Divide the band into this many joined sub-bands, and also make their images.
    join_stokes : bool, optional
        If True, seek peaks in all the Stokes parameters together.
    initial_model : str, path-like or array, optional
        A FITS file or an array in Jy/pixel, from which CLEAN starts.
    beam : angle or (angle, angle, angle), optional
        The restoring beam: one FWHM, or the major and minor FWHMs and the position angle.
    circular_beam : bool, optional
        If True, restore with a circular beam of the fitted one's area.
    spectral_index : bool, str or path-like, optional
        If True, make an image of the spectral index. A path also writes it there.
    source_list : str or path-like, optional
        A text file to write the model to, in DP3's format.
    subband_images : str or path-like, optional
        A FITS file to write the cube of the sub-bands to.
    psf : bool, str or path-like, optional
        If True, compute the PSF even without CLEAN. A path also writes it there.
    model, residual : str or path-like, optional
        FITS files to write CLEAN's model and residual to.
    png : str or path-like, optional
        A file in which to draw the image.
    gridder : {"wstack", "wproject"}, optional
        W-stacking, or W-projection, which is accurate to about 1% and cannot be used with CLEAN.
    accuracy : float, optional
        The relative accuracy of w-stacking. The default is 1e-4.
    memory : int or str, optional
        The most device memory to use for visibilities, in bytes or as in "8GB". Those that do not
        fit are read again for each pass.
    threads : int, optional
        The number of CPU threads. The default is one for each core.
    device : str, optional
        The device on which files and host arrays are imaged: "cpu", "cuda", "cuda:N" or "auto". The
        default is "auto" for a file. Arrays are by default imaged on their device, and arrays on a
        GPU cannot be imaged on another.

    Returns
    -------
    Image
        The images and their statistics. The images have the library and device of `source.values`,
        and are NumPy arrays for a file.
    """
    given = {name: value for name, value in locals().items() if name != "source"}
    return run_job(source, given)[0]


def _settings_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the options of `image`, but for its source, to what the compiled job takes."""
    weight, gridder = given["weight"].lower(), given["gridder"].lower()
    size, memory = given["size"], given["memory"]
    width, height = size if isinstance(size, tuple | list) else (size or 0, 0)
    shift_l, shift_m = (radians(offset, "shift") for offset in given["shift"])
    selected = (given[name] for name in ("field", "column", "channels", "uv_range", "time_range"))
    settings = (
        selection_of(*selected)
        | clean_settings(given)
        | {name: given[name] for name in ("output", "png", "model", "residual", "stokes")}
        | {
            "psf": bool(given["psf"]),
            "psf_file": path_in(given["psf"]),
            "width": integer(width, "size"),
            "height": integer(height, "size"),
            "cell": radians(given["cell"], "cell"),
            "shift_l": shift_l,
            "shift_m": shift_m,
            "cube": bool(given["cube"]),
            "average": integer(given["average"], "average"),
            "snapshots": integer(given["snapshots"] or 0, "snapshots"),
            "weight": choice_index(weight, ("natural", "uniform", "briggs"), "weight"),
            "taper": radians(given["taper"], "taper"),
            "gridder": choice_index(gridder, ("wstack", "wproject"), "gridder"),
            "memory": _core.parse_bytes(memory)
            if isinstance(memory, str)
            else integer(memory or 0, "memory"),
            "threads": integer(given["threads"] or 0, "threads"),
        }
    )
    for name, applies, needs in (
        ("robust", weight == "briggs", "weight='briggs'"),
        ("weight_padding", weight != "natural", "another weight"),
        ("accuracy", gridder == "wstack", "gridder='wstack'"),
    ):
        if given[name] is not None and not applies:
            raise ValueError(f"{name} would have no effect; it needs {needs}")
        settings[name] = None if given[name] is None else float(given[name])
    return settings


def run_job(
    source: Path | Sequence[Path] | Visibilities,
    given: dict[str, Any],
    selfcal: Mapping[str, object] | None = None,
) -> tuple[Image, Any]:
    """Run `image` with all its options, or self-calibration if there are settings for that.

    Return the image, and what self-calibration found.
    """
    device = given.pop("device")
    settings = _settings_of(given)
    settings["selfcal"] = selfcal
    paths: list[str] = []
    if isinstance(source, Visibilities):
        has_spectrum = given["clean"] or given["terms"] or given["subbands"]
        splits = (
            given["cube"]
            or given["snapshots"]
            or (source.frequencies is not None and has_spectrum)
            or given["channels"] != slice(None)
            or any(end is not None for end in given["time_range"])
        )
        if given["cube"] and source.channels is None:
            raise ValueError("a cube needs Visibilities with channels and frequencies")
        home, arrays, described = _arrays_of(source, bool(splits))
    else:
        named = [source] if isinstance(source, str | os.PathLike) else source
        paths = [os.fspath(path) for path in named]
        if not paths:
            raise ValueError("source is empty; expected at least one observation")
        home, arrays, device = HOST, [], "auto" if device is None else device
        described = {"frequencies": [], "observation": None, "inputs": paths}
    defaults = image.__kwdefaults__ or {}
    for name in ("mask", "initial_model"):
        array = given[name]
        is_array = array is not None and path_in(array) is None
        arrays.append(home.as_input(unwrap(array, name, "Jy")[0]) if is_array else None)
        given[name] = "array" if is_array else array
    everything = given | dict(selfcal or {})
    chosen = (f"{k}={v!a}" for k, v in everything.items() if repr(v) != repr(defaults.get(k)))
    arguments = ", ".join([*map(ascii, paths or ["arrays"]), *chosen])
    settings["history"] = f"tilework.{'selfcal' if selfcal else 'image'}({arguments})"

    found = _core.image(backend_for(device, home).target, home.target, settings | described, arrays)
    for message in found.pop("warnings"):
        warnings.warn(f"{paths[0]}: {message}" if len(paths) == 1 else message, stacklevel=3)
    calibration = found.pop("selfcal")
    shift = (settings["shift_l"], settings["shift_m"])
    return image_of(found, home, settings["cube"], shift), calibration
