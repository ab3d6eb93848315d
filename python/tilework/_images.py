"""The results of imaging."""

from dataclasses import dataclass
from typing import NamedTuple

from . import _core
from ._backends import Array, Backend


class Beam(NamedTuple):
    """The restoring beam: an elliptical Gaussian fitted to the main lobe of the PSF.

    Attributes
    ----------
    major, minor : float
        The FWHM along the major and minor axes, in radians.
    angle : float
        The position angle of the major axis, from north through east, in radians.
    """

    major: float
    minor: float
    angle: float


class MajorCycle(NamedTuple):
    """The state after one major cycle of CLEAN, with fluxes in Jy and residuals in Jy/beam.

    `kept` is False if the cycle did not help, and was undone.
    """

    iterations: int
    model_flux: float
    residual_peak: float
    residual_rms: float
    noise: float
    kept: bool


class CleanReport(NamedTuple):
    """What CLEAN chose for one plane, and how it went.

    Attributes
    ----------
    iterations : int
        The number of components that were taken.
    model_flux : float
        The model's total flux, in Jy.
    residual_peak, residual_rms : float
        The residual's largest absolute value and its rms, in Jy/beam.
    stop : str
        Why it stopped: "threshold", "noise", "iterations", "major_cycles", "accuracy" or "stalled".
    noise : float
        1.4826 times the median absolute deviation of the residual.
    expected_noise : float
        The noise if the stored weights are inverse variances.
    scatter_noise : float
        The noise if the residual visibilities are all noise.
    scales : list of float
        The FWHMs in pixels of the components, from 0 for points.
    terms : int
        The number of terms in the spectral fit, or 0 if there is none.
    auto_mask : float
        The level of the automatic mask over the noise, as given or chosen.
    cycles : list of MajorCycle
        Each major cycle that was run.
    """

    iterations: int
    model_flux: float
    residual_peak: float
    residual_rms: float
    stop: str
    noise: float
    expected_noise: float
    scatter_noise: float
    scales: list[float]
    terms: int
    auto_mask: float
    cycles: list[MajorCycle]


@dataclass(frozen=True)
class Image:
    """The result of `image`. Images are indexed [y, x], with east at x = 0.

    Axes come before those two for snapshots, for several Stokes parameters and for a cube, in that
    order. A plane that has no visibility is NaN.

    Attributes
    ----------
    image : array
        The dirty image or, after CLEAN, the restored image, in Jy/beam.
    psf : array or None
        The PSF, if it was requested or CLEAN was run.
    model : array or None
        The CLEAN model in Jy/pixel, if CLEAN was run.
    residual : array or None
        The residual image in Jy/beam, if CLEAN was run.
    beam : Beam or None
        The restoring beam. With several planes it is that of the first.
    cell : float
        The pixel size, in radians.
    visibilities : int
        The number of visibilities used.
    skipped : int
        The number of visibilities whose baselines are too long for the pixel size.
    sum_weights : float
        The sum of the imaging weights.
    iterations : int
        The number of CLEAN iterations, over all planes.
    flagged : int
        The number of visibilities that were flagged.
    beams : list of Beam or None
        The beam of each plane, in the order of the images.
    frequencies : list of float
        The frequency of each plane of a cube, or of the one plane, in Hz.
    stokes : str
        The Stokes parameters, in the order of their axis.
    times : list of float
        The middle of each snapshot, in seconds since MJD 0.
    shift : (float, float)
        The direction cosines of the image's centre, to the east and to the north.
    observation : Observation
        The phase centre and other metadata.
    stages : dict
        The seconds that each stage of the job took.
    clean : CleanReport or None
        The report of CLEAN, if it was run. With several planes it is that of the first.
    cleans : list of CleanReport or None
        The report for each plane, in the order of the images.
    spectral_index : array or None
        The spectral index, if it was requested. It is NaN where the model is faint.
    subbands : array or None
        The restored image of each sub-band, on an axis before the last two, if there are several.
    subband_frequencies : list of float
        Their frequencies, in Hz.
    subband_beams : list of Beam or None
        Their beams, in the order of the images.
    """

    image: Array
    psf: Array
    model: Array
    residual: Array
    beam: Beam | None
    cell: float
    visibilities: int
    skipped: int
    sum_weights: float
    iterations: int
    flagged: int
    beams: list[Beam | None]
    frequencies: list[float]
    stokes: str
    times: list[float]
    shift: tuple[float, float]
    observation: _core.Observation
    stages: dict[str, float]
    clean: CleanReport | None
    cleans: list[CleanReport | None]
    spectral_index: Array
    subbands: Array
    subband_frequencies: list[float]
    subband_beams: list[Beam | None]


def image_of(
    found: dict[str, Array], home: Backend, has_cube: bool, shift: tuple[float, float]
) -> Image:
    planes = found.pop("planes")
    counts = (len(found["times"]), len(found["stokes"]))
    channels = len(planes) // (max(counts[0], 1) * counts[1])
    axes = [counts[0]] * (counts[0] > 0) + [counts[1]] * (counts[1] > 1) + [channels] * has_cube
    for name in ("image", "psf", "model", "residual", "spectral_index", "subbands"):
        if found[name] is not None:
            pixels = home.wrap(found[name])
            bands = [len(found["subband_frequencies"])] * (name == "subbands")
            found[name] = pixels.reshape((*axes, *bands, *pixels.shape[-2:]))
    found["subband_beams"] = [beam and Beam(*beam) for beam in found["subband_beams"]]
    cleans = [
        clean and CleanReport._make([*clean[:-1], list(map(MajorCycle._make, clean[-1]))])
        for _, clean, _ in planes
    ]
    beams = [beam and Beam(*beam) for _, _, beam in planes]
    return Image(
        **found,
        beam=next(filter(None, beams), None),
        beams=beams,
        clean=next(filter(None, cleans), None),
        cleans=cleans,
        iterations=sum(clean.iterations for clean in cleans if clean),
        frequencies=[frequency for frequency, _, _ in planes[:channels]],
        shift=shift,
    )
