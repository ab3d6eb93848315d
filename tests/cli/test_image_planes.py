"""Several inputs, Stokes parameters, snapshots and any shape of image, against the direct sum."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from observations import (
    ARCSEC,
    CELL,
    FREQUENCY,
    GEOMETRY,
    WIDTH,
    Observation,
    fq_table,
    image_of,
    relative_error,
    terms,
)

CLEAN = ("--niter", 40, "--weight", "briggs")
MIDNIGHT = 2458849.5  # This is the start of 2020.


def planes(runner, name="sky.fits"):
    """Returns the pixels, indexed [Stokes, channel, y, x]."""
    return fits.getdata(runner.folder / name, memmap=False).astype(float)


def timed(minutes, **options):
    obs = Observation.noise(len(minutes), **options)
    obs.parameters[-1] = ("DATE", MIDNIGHT + np.array(minutes) / 1440)
    obs.cards["PZERO5"] = MIDNIGHT
    return obs


def sum_of(parts):
    """Images pairs of an observation and an index of its [row, IF, channel] together."""
    chosen = [[array[at].ravel() for array in (*obs.uvw(), *obs.stokes_i())] for obs, at in parts]
    *uvw, values, weights = map(np.concatenate, zip(*chosen, strict=True))
    return image_of(uvw, values, weights)


def at_frequency(first, seed, channels=3):
    obs = Observation.noise(channels=channels, seed=seed)
    obs.cards["CRVAL4"] = first
    obs.frequencies = obs.frequencies + first - FREQUENCY
    return obs


def test_several_inputs_make_one_image(on_device):
    inputs = [at_frequency(1e9, 1), at_frequency(1.2e9, 2), at_frequency(9e8, 3, channels=5)]
    inputs[1].bitpix = -64
    for k, obs in enumerate(inputs):
        obs.write(on_device.folder / f"{k}.uvfits")
    report, image = on_device.image("0.uvfits", *GEOMETRY, "1.uvfits", "2.uvfits")
    count, sum_weights, expected = sum_of([(obs, ...) for obs in inputs])
    assert (report["visibilities"], report["sum_weights"]) == (count, pytest.approx(sum_weights))
    assert report["frequency_hz"] == pytest.approx((9e8 + 1.2e9 + 2 * WIDTH) / 2)
    assert relative_error(image, expected) < 1e-4


def test_a_cube_joins_the_channels_that_inputs_share(on_device):
    high, low = at_frequency(FREQUENCY + 2 * WIDTH + 1e3, 1), at_frequency(FREQUENCY, 2)
    high.write(on_device.folder / "high.uvfits")
    low.write(on_device.folder / "low.uvfits")
    on_device.image("high.uvfits", "low.uvfits", *GEOMETRY, "--cube")
    parts = [[(low, 0)], [(low, 1)], [(low, 2), (high, 0)], [(high, 1)], [(high, 2)]]
    expected = [sum_of([(obs, (..., k)) for obs, k in plane])[2] for plane in parts]
    assert relative_error(planes(on_device)[0], np.array(expected)) < 1e-4


def test_inputs_must_differ_and_share_their_phase_centre(tilework):
    obs = Observation.noise()
    obs.write(tilework.folder / "a.uvfits")
    obs.cards["CRVAL7"] = -20.01
    obs.write(tilework.folder / "b.uvfits")
    for geometry in (GEOMETRY, ()):
        message = tilework.error("image", "a.uvfits", "b.uvfits", "-o", "sky.fits", *geometry)
        assert "b.uvfits: its phase centre is 36arcsec from that of a.uvfits" in message
    assert "given twice" in tilework.error("image", "a.uvfits", "./a.uvfits", "-o", "sky.fits")
    assert "is the input" in tilework.error("image", "a.uvfits", "b.uvfits", "-o", "b.uvfits")


@pytest.mark.parametrize(("stokes", "memory"), [("IQUV", "1GB"), ("v,i", "1GB"), ("QUV", "9kB")])
def test_stokes_parameters_are_those_of_separate_runs(on_device, stokes, memory):
    obs = Observation.noise(products=4)
    obs.data[::3, 0, 1, 2, 2] = 0
    obs.write(on_device.folder / "obs.uvfits")
    options = (*GEOMETRY, *CLEAN, "--cube", "--accuracy", 1e-9)
    report, _ = on_device.image("obs.uvfits", *options, "--stokes", stokes, "--memory", memory)
    together = planes(on_device)
    with fits.open(on_device.folder / "sky.fits") as hdus:
        codes = WCS(hdus[0].header).sub([4]).wcs_pix2world(np.arange(len(together)), 0)[0]
        assert hdus["BEAMS"].data["POL"].tolist() == np.repeat(range(len(together)), 3).tolist()
    assert ["IQUV"[int(code) - 1] for code in codes] == list(report["stokes"])
    assert sorted(report["stokes"]) == sorted(stokes.upper().replace(",", ""))
    for name, plane in zip(report["stokes"], together, strict=True):
        on_device.image("obs.uvfits", *options, "--stokes", name)
        assert relative_error(plane, planes(on_device)[0]) < 1e-6


def test_a_shifted_rectangle_is_the_direct_sum_at_its_own_coordinates(on_device):
    obs = Observation.noise()
    obs.write(on_device.folder / "obs.uvfits")
    options = ("--size", "30x17", "--cell", "200arcsec", "--shift=-1deg,2130arcsec", "--psf")
    report, image = on_device.image("obs.uvfits", *options)
    assert (report["size"], report["height"], image.shape) == (30, 17, (17, 30))
    east = -3600 * ARCSEC - (np.arange(30) - 15) * CELL
    north = 2130 * ARCSEC + (np.arange(17) - 8) * CELL
    values, weights = obs.stokes_i()
    every = terms(obs.uvw(), east, north)
    for found, source in ((image, values), (planes(on_device, "sky-psf.fits"), every[8, 15])):
        expected = np.tensordot(every.conj(), weights * source, 3).real / weights.sum()
        assert relative_error(found, expected) < 1e-4
    wcs = WCS(fits.getheader(on_device.folder / "sky.fits")).celestial
    ra, dec = np.radians(wcs.wcs_pix2world(3, 12, 0))
    assert np.cos(dec) * np.sin(ra - np.radians(30)) == pytest.approx(east[3])
    centre = np.radians(-20)
    across = np.cos(dec) * np.sin(centre) * np.cos(ra - np.radians(30))
    assert np.sin(dec) * np.cos(centre) - across == pytest.approx(north[12])


@pytest.mark.parametrize("size", ["96x40", "41x90"])
def test_a_shifted_rectangle_is_cleaned(on_device, size):
    sources = ("--source", "330arcsec,-180arcsec,2", "--source", "306arcsec,-201arcsec,0.5")
    on_device.report("simulate", "-o", "obs.uvfits", "--times", 30, *sources)
    options = (
        "--size",
        size,
        "--cell",
        "1.5arcsec",
        "--shift=321arcsec,-189arcsec",
        "--niter",
        400,
    )
    report, image = on_device.image("obs.uvfits", *options, "--weight", "uniform")
    y, x = np.array(image.shape) // 2
    assert (report["peak_x"], report["peak_y"]) == (x - 6, y + 6)
    assert [image[y + 6, x - 6], image[y - 8, x + 10]] == pytest.approx([2, 0.5], abs=2e-3)
    assert report["clean"]["model_flux"] == pytest.approx(2.5, abs=5e-3)


@pytest.mark.parametrize(
    ("limits", "first", "end"),
    [
        ("14.9min,0.499h", 25, 40),
        ("2020-01-01T00:24:30,", 25, 50),
        (",2020-01-01 00:12Z", 10, 12),
        ("2019-12-31,89s", 10, 12),
    ],
)
def test_a_range_of_times(on_device, limits, first, end):
    minutes = np.random.default_rng(3).permutation(np.arange(10, 50))
    obs = timed(minutes + 0.01)
    obs.bitpix = -64
    obs.write(on_device.folder / "obs.uvfits")
    report, image = on_device.image("obs.uvfits", *GEOMETRY, "--time-range", limits)
    count, _, expected = obs.direct_sum(rows=(first <= minutes) & (minutes < end))
    assert report["visibilities"] == count
    assert relative_error(image, expected) < 1e-4
    date = fits.getheader(on_device.folder / "sky.fits")["DATE-OBS"]
    assert date == f"2020-01-01T00:{first}:01"


def test_snapshots(on_device):
    minutes = np.tile([0, 5, 10, 15, 20, 25, 30], 8)
    obs = timed(minutes)
    obs.data[(minutes == 10) | (minutes == 15), ..., 2] = 0
    obs.write(on_device.folder / "obs.uvfits")
    options = ("-o", "sky.fits", *GEOMETRY, "--snapshots", 3, "--png", "sky.png", "--psf")
    report = on_device.report("image", "obs.uvfits", *options)
    assert len(report["files"]) == 9
    assert sorted(report["files"]) == sorted(path.name for path in on_device.folder.glob("sky*"))
    assert "1 of 3 planes have no visibility" in report["warnings"][0]
    assert np.isnan(planes(on_device, "sky-t0001.fits")).all()
    for k, rows in ((0, minutes < 10), (2, minutes >= 20)):
        name = f"sky-t000{k}.fits"
        assert relative_error(planes(on_device, name), obs.direct_sum(rows=rows)[2]) < 1e-4
        start = MIDNIGHT - 2400000.5 + 10 * k / 1440
        assert fits.getheader(on_device.folder / name)["MJD-OBS"] == pytest.approx(start, abs=1e-5)
        assert report["snapshots"][k]["first_mjd"] == pytest.approx(start, abs=1e-5)


# A GPU downloads eight planes or more through pinned memory.
@pytest.mark.parametrize("average", [1, 3])
def test_a_cube_averages_channels_but_not_across_a_gap(on_device, average):
    obs = Observation.noise(bands=2, channels=5)
    obs.frequencies = obs.frequencies + np.array([[0], [3e8]])
    obs.tables = [fq_table([[0, 3e8]], [[WIDTH, WIDTH]])]
    obs.write(on_device.folder / "obs.uvfits")
    report, _ = on_device.image("obs.uvfits", *GEOMETRY, "--cube", "--average", average)
    parts = [(band, slice(k, k + average)) for band in (0, 1) for k in range(0, 5, average)]
    expected = [sum_of([(obs, (..., *part))])[2] for part in parts]
    assert relative_error(planes(on_device)[0], np.array(expected)) < 1e-4
    frequencies = [channel["frequency_hz"] for channel in report["channels"]]
    assert frequencies == pytest.approx([obs.frequencies[part].mean() for part in parts])


@pytest.mark.parametrize("layout", [(), ("--cube",), ("--cube", "--average", 4)])
@pytest.mark.parametrize("memory", ["20kB", "150kB"])
def test_clean_gives_the_same_when_the_data_do_not_fit(on_device, layout, memory):
    on_device.report(
        "simulate", "-o", "obs.uvfits", "--antennas", 12, "--times", 12, "--channels", 6
    )
    options = ("--size", 48, *CLEAN, *layout, "--accuracy", 1e-9)
    held, _ = on_device.image("obs.uvfits", *options)
    expected = [planes(on_device, f"sky{name}.fits") for name in ("", "-model", "-residual")]
    streamed, _ = on_device.image("obs.uvfits", *options, "--memory", memory)
    for name, pixels in zip(("", "-model", "-residual"), expected, strict=True):
        assert relative_error(planes(on_device, f"sky{name}.fits"), pixels) < 1e-6
    for key in ("visibilities", "flagged", "cell_arcsec", "frequency_hz"):
        assert streamed[key] == pytest.approx(held[key], rel=1e-12)


def test_the_stages_add_up_to_the_time(tilework):
    Observation.noise().write(tilework.folder / "obs.uvfits")
    report, _ = tilework.image("obs.uvfits", *GEOMETRY, *CLEAN)
    stages = ["opening", "starting the device", "reading", "weighting", "cleaning", "writing"]
    assert list(report["stages"]) == stages
    assert sum(report["stages"].values()) == pytest.approx(report["seconds"], abs=0.02)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--stokes IQV", 1, "FITS axis cannot describe"),
        ("--stokes II", 1, "each parameter once"),
        ("--stokes IX", 2, "Stokes parameters I, Q, U and V"),
        ("--size 8x0", 2, "--size"),
        ("--size 8x9 --gridder wproject", 2, "--gridder wstack"),
        ("--shift 1deg", 2, "EAST,NORTH"),
        ("--shift 50deg,50deg", 1, "inside the horizon"),
        ("--average 2", 2, "--cube"),
        ("--snapshots 3", 1, "only 2 integrations"),
        ("--time-range 1h,", 1, "its times run from 2020-01-01T00:00:00 to 2020-01-01T00:01:00"),
        ("--time-range 5,6", 2, "is not a time"),
        ("--time-range 2020-01-01T00:00+02:00,", 2, "is not a time"),
        ("--memory 8", 2, "with its unit"),
    ],
)
def test_what_is_refused(tilework, options, status, cause):
    timed([0, 0, 1, 1], products=4).write(tilework.folder / "obs.uvfits")
    arguments = ("image", "obs.uvfits", "-o", "sky.fits", *options.split())
    assert cause in tilework.error(*arguments, status=status)
