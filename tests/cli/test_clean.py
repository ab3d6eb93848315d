"""Wide-band, multi-scale CLEAN through `tilework image`, on simulated and real skies."""

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS
from observations import GEOMETRY, Observation, relative_error
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

CELL = 1.5
FIELD = ("--size", 192, "--cell", f"{CELL}arcsec", "--weight", "briggs")
TRACK = ("--antennas", 24, "--times", 30, "--channels", 8, "--bandwidth", 0.6, "--noise", 0.01)
# Each has its offsets in arcseconds, its flux at 1.4 GHz, its spectral index and its FWHM.
SKY = [(70.7, 60.4, 1, -0.8, 0), (-80.2, 75.9, 0.1, 0.7, 0), (-15, -45, 0.3, -1.2, 20)]


def simulate(tilework, name="obs.uvfits", sky=SKY):
    sources = [
        f"--gaussian={east}arcsec,{north}arcsec,{flux},{fwhm}arcsec,{fwhm}arcsec,0deg,{index}"
        for east, north, flux, index, fwhm in sky
    ]
    tilework.report("simulate", "-o", name, *TRACK, *sources)


def around(east, north, fwhm):
    y, x = np.indices((192, 192))
    return np.hypot((96 - x) * CELL - east, (y - 96) * CELL - north) < 14 + 1.5 * fwhm


def check_fluxes(image, frequency, beam, tolerance=0.02):
    area = 1.1331 * beam[0] * beam[1] / CELL**2
    for east, north, flux, index, fwhm in SKY:
        expected = flux * (frequency / 1.4e9) ** index
        assert image[around(east, north, fwhm)].sum() / area == pytest.approx(
            expected, rel=tolerance
        )


def read(tilework, name):
    return fits.getdata(tilework.folder / name).squeeze().astype(float)


def test_clean_reaches_the_noise_and_the_sky_at_the_headers_frequency(on_device):
    simulate(on_device, "empty.uvfits", [(0, 0, 0, 0, 0)])
    thermal = on_device.image("empty.uvfits", *FIELD)[1].std()
    simulate(on_device)
    report, image = on_device.image(
        "obs.uvfits", *FIELD, "--clean", "--spectral-index", "--source-list"
    )
    clean, header = report["clean"], fits.getheader(on_device.folder / "sky.fits")
    assert (clean["stop"], len(clean["cycles"])) == ("noise", clean["major_cycles"])
    assert clean["major_cycles"] <= 10
    assert clean["scatter_noise"] == pytest.approx(thermal, rel=0.15)
    assert clean["noise"] == pytest.approx(thermal, rel=0.2)
    assert image.min() > -8 * thermal
    check_fluxes(image, header["CRVAL3"], (header["BMAJ"] * 3600, header["BMIN"] * 3600))

    indices = read(on_device, "sky-index.fits")
    assert np.isnan(indices[5, 5])
    lines = (on_device.folder / "sky-sources.txt").read_text().splitlines()
    assert lines[0].startswith("Format = Name, Type, Ra, Dec, I, SpectralIndex, LogarithmicSI")
    rows = [line.replace("[", "").replace("]", "").split(",") for line in lines[1:]]
    places = SkyCoord(
        [row[2] for row in rows], [row[3].replace(".", ":", 2) for row in rows], unit="hour,deg"
    )
    x, y = WCS(header).celestial.world_to_pixel_values(places.ra.deg, places.dec.deg)
    assert abs(np.r_[x, y] - np.r_[x, y].round()).max() < 1e-3
    terms = np.array([row[4:-5] for row in rows], float)
    at_2_ghz = np.polynomial.polynomial.polyval(2e9 / float(rows[0][-4]) - 1, terms.T)
    assert {row[1] for row in rows} == {"POINT", "GAUSSIAN"}
    for east, north, flux, index, fwhm in SKY:
        assert indices[round(96 + north / CELL), round(96 - east / CELL)] == pytest.approx(
            index, abs=0.08
        )
        is_near = around(east, north, fwhm)[y.round().astype(int), x.round().astype(int)]
        assert at_2_ghz[is_near].sum() == pytest.approx(flux * (2 / 1.4) ** index, rel=0.04)


@pytest.mark.parametrize("options", ["--clean", "--niter 3000 --scales auto --threshold 1mJy"])
def test_each_subband_has_the_sky_at_its_own_frequency(on_device, options):
    simulate(on_device)
    on_device.image("obs.uvfits", *FIELD, *options.split(), "--subbands", 4)
    with fits.open(on_device.folder / "sky-subbands.fits") as hdus:
        frequencies = WCS(hdus[0].header).spectral.pixel_to_world_values(np.arange(4))
        assert frequencies == pytest.approx(1.4e9 * (1 + 0.15 * (np.arange(4) + 0.25)))
        for image, frequency, beam in zip(
            hdus[0].data[0], frequencies, hdus["BEAMS"].data, strict=True
        ):
            check_fluxes(image, frequency, beam, 0.06)


def test_point_clean_gives_the_frequency_at_which_its_flux_is_right(on_device):
    simulate(on_device, sky=[(0, 0, 1, -1, 0)])
    report, image = on_device.image("obs.uvfits", *FIELD[:-1], "uniform", "--niter", 100)
    assert image.max() == pytest.approx(1.4e9 / report["frequency_hz"], rel=0.025)


def test_streaming_gives_the_same_wide_band_image(on_device):
    simulate(on_device)
    options = ("obs.uvfits", *FIELD, "--clean", "--niter", 30, "--subbands", 3, "--accuracy", 1e-8)
    held = on_device.image(*options)[1], read(on_device, "sky-subbands.fits")
    streamed = on_device.image(*options, "--memory", "8MB")[1], read(on_device, "sky-subbands.fits")
    assert max(map(relative_error, streamed, held)) < 1e-5


def test_joined_stokes_parameters_share_their_components(on_device):
    obs = Observation.noise(rows=300, products=4)
    obs.data[..., :2] *= 0.01
    obs.data[..., 0] += [
        1.001,
        0.999,
        0.2,
        0.2,
    ]  # These are RR, LL, RL and LR.
    obs.write(on_device.folder / "obs.uvfits")
    options = ("--stokes", "IQUV", "--join-stokes", "--niter", 500, "--auto-threshold", 5)
    on_device.image("obs.uvfits", *GEOMETRY, *options)
    models = read(on_device, "sky-model.fits")
    assert models[:, 12, 12] == pytest.approx([1, 0.2, 0, 0.001], abs=3e-3)
    assert ((models != 0) == (models[0] != 0)).all()


def test_an_automatic_mask_leaves_noise_alone(on_device):
    simulate(on_device, sky=[(0, 0, 0, 0, 0)])
    report, _ = on_device.image(
        "obs.uvfits", *FIELD, "--clean", "--auto-mask", 6, "--local-noise", 25
    )
    assert (report["clean"]["iterations"], report["clean"]["stop"]) == (0, "noise")


def test_a_sparse_arrays_wide_field_is_not_cleaned_below_the_noise(on_device):
    track = "--antennas 6 --times 4 --channels 1 --noise 0.2 --seed 2 --source 0deg,0deg,1"
    on_device.report("simulate", "-o", "obs.uvfits", *track.split())
    clean = on_device.image("obs.uvfits", "--size", 512, "--clean")[0]["clean"]
    assert clean["stop"] == "noise"
    assert clean["auto_mask"] > 4.5
    assert clean["noise"] == pytest.approx(clean["expected_noise"], rel=0.12)
    assert clean["model_flux"] == pytest.approx(1, abs=3 * clean["expected_noise"])


@pytest.mark.usefixtures("with_casacore")
@pytest.mark.parametrize("track", ["--antennas 6 --times 3", "--antennas 5 --times 16"])
def test_a_few_samples_get_a_field_that_they_can_fill(on_device, track):
    sky = "--channels 1 --noise 0.02 --source 0deg,0deg,1"
    on_device.report("simulate", "-o", "obs.ms", *track.split(), *sky.split())
    report = on_device.image("obs.ms", "--clean")[0]
    assert report["size"] <= 416
    assert report["clean"]["model_flux"] == pytest.approx(1, abs=0.03)
    assert report["clean"]["noise"] < 1.5 * report["clean"]["expected_noise"]


@pytest.mark.parametrize(
    ("track", "options"),
    [
        ("--antennas 6 --times 12 --noise 0.05 --source 0.1deg,-0.15deg,1", "--clean"),
        ("--antennas 3 --times 10 --noise 0.02 --source 0.1deg,0.13deg,1", "--clean --mgain 0.9"),
        (
            "--antennas 4 --times 8 --noise 0.02 --source 0deg,0deg,1",
            "--niter 999 --threshold 0.02",
        ),
    ],
)
def test_sidelobes_that_the_w_term_moves_are_not_taken_for_sources(on_device, track, options):
    on_device.report("simulate", "-o", "obs.uvfits", "--channels", 1, *track.split())
    clean = on_device.image("obs.uvfits", "--size", 1024, *options.split())[0]["clean"]
    model = read(on_device, "sky-model.fits")
    y, x = np.unravel_index(model.argmax(), model.shape)
    model[y - 6 : y + 7, x - 6 : x + 7] = 0
    assert not model.any()
    assert clean["model_flux"] == pytest.approx(1, abs=0.04)
    assert clean["major_cycles"] <= 6


def test_a_source_off_the_centre_of_a_wide_field_keeps_its_flux(on_device):
    track = "--antennas 5 --times 16 --channels 1 --noise 0.02 --source 0.1deg,0.05deg,1"
    on_device.report("simulate", "-o", "obs.uvfits", *track.split())
    on_device.image("obs.uvfits", "--size", 768, "--clean")
    model = read(on_device, "sky-model.fits")
    y, x = np.unravel_index(model.argmax(), model.shape)
    source = model[y - 6 : y + 7, x - 6 : x + 7]
    assert source.sum() == pytest.approx(1, abs=0.015)
    assert abs(model).sum() - abs(source).sum() < 0.02


def test_a_point_between_pixels_is_cleaned_to_the_noise_of_a_few_samples(on_device):
    track = "--antennas 4 --times 8 --channels 1 --noise 0.02 --source 0.05deg,0.1deg,1"
    on_device.report("simulate", "-o", "obs.uvfits", *track.split())
    clean = on_device.image("obs.uvfits", "--size", 768, "--clean")[0]["clean"]
    assert clean["noise"] < 1.4 * clean["expected_noise"]
    assert clean["model_flux"] == pytest.approx(1, abs=0.02)


def test_a_mask_gives_the_geometry_and_a_model_is_taken_up(on_device):
    simulate(on_device)
    first, image = on_device.image("obs.uvfits", *FIELD, "--niter", 40, "--circular-beam")
    assert first["beam"]["major_arcsec"] == first["beam"]["minor_arcsec"]
    header = fits.getheader(on_device.folder / "sky.fits")
    fits.writeto(on_device.folder / "mask.fits", (image > 0.5).astype("u1")[None, None], header)
    options = ("--niter", 40, "--weight", "briggs", "--mask", "mask.fits", "--beam", "9arcsec")
    report, _ = on_device.image("obs.uvfits", *options)
    assert (report["size"], report["beam"]["major_arcsec"]) == (192, pytest.approx(9))
    model = read(on_device, "sky-model.fits")
    assert model[image > 0.5].sum() == pytest.approx(model.sum())
    more, _ = on_device.image("obs.uvfits", *options, "--initial-model", "sky-model.fits")
    assert more["clean"]["residual_rms"] < report["clean"]["residual_rms"]
    assert more["clean"]["cycles"][0]["model_flux"] > 0.9 * model.sum()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--clean --mask small.fits --size 24", "--mask has 20 x 24 pixels; expected the image's"),
        ("--clean --mask zeros.fits", "zeros.fits: is zero everywhere"),
        ("--clean --mask dirty.fits --cell 1arcsec", "dirty.fits: has pixels of"),
        ("--clean --mask dirty.fits --shift 1deg,0deg", "dirty.fits: is centred 1deg from"),
        ("--clean --initial-model dirty.fits", "expected a model in Jy/pixel"),
        ("--clean --terms 3 --subbands 2", "at least as many sub-bands as the 3 terms"),
        ("--clean --terms 4", "--terms is 4, and the data have only 3 channels"),
        ("--clean --channels 0 --spectral-index", "more than one channel"),
        ("--niter 9 --spectral-index", "at least 2 --terms"),
        ("--clean --cube --terms 2", "not --cube"),
        ("--clean --stokes V --positive", "needs Stokes I"),
        ("--clean --join-stokes", "several Stokes parameters"),
        ("--clean --auto-mask 2 --auto-threshold 3", "more than --auto-threshold"),
        ("--niter 9 --local-noise 25", "needs --auto-threshold or --auto-mask"),
        ("--clean --beam 1deg,2deg,0deg", "the greater first"),
    ],
)
def test_options_that_cannot_work_are_refused(tilework, options, cause):
    Observation.noise().write(tilework.folder / "obs.uvfits")
    tilework.report("image", "obs.uvfits", "-o", "dirty.fits", *GEOMETRY)
    fits.writeto(tilework.folder / "small.fits", np.ones((24, 20)))
    fits.writeto(tilework.folder / "zeros.fits", np.zeros((24, 24)))
    assert cause in tilework.error("image", "obs.uvfits", "-o", "sky.fits", *options.split())


def test_a_dirty_image_has_the_beam_of_its_psf(on_device):
    on_device.report("simulate", "-o", "obs.uvfits", "--channels", 8)
    estimate, fitted = (
        on_device.image("obs.uvfits", *FIELD, *more)[0]["beam"] for more in ([], ["--psf"])
    )
    for key in ("major_arcsec", "minor_arcsec"):
        assert estimate[key] == pytest.approx(fitted[key], rel=0.015)


def field_of(tilework, name):
    report, image = tilework.image(name, "--clean", "--niter", 0)
    return report["size"], report["cell_arcsec"], image


def test_one_wild_baseline_does_not_change_the_field(tilework):
    obs = Observation.noise(rows=300)
    obs.write(tilework.folder / "tame.uvfits")
    for name in ("UU", "VV", "WW"):
        obs[name][7] *= 400
    obs.write(tilework.folder / "wild.uvfits")
    assert field_of(tilework, "wild.uvfits")[:2] == pytest.approx(
        field_of(tilework, "tame.uvfits")[:2], rel=0.15
    )


@pytest.mark.usefixtures("with_casacore")
def test_the_field_is_the_primary_beam_and_stays_above_the_horizon(tilework, ovro_lwa):
    tilework.report("simulate", "-o", "obs.ms", "--antennas", 36, "--times", 20, "--channels", 1)
    size, cell, _ = field_of(tilework, "obs.ms")
    assert size * cell == pytest.approx(1.5 * 1.2 * (0.2141 / 12) * 206265, rel=0.03)
    assert np.isnan(field_of(tilework, ovro_lwa)[2]).mean() < 0.25


@pytest.mark.usefixtures("with_casacore")
def test_uncalibrated_data_with_no_source_are_left_alone(on_device, ovro_lwa):
    assert on_device.image(ovro_lwa, "--clean")[0]["clean"]["iterations"] == 0


def test_weights_that_are_far_too_large_do_not_send_clean_on_for_ever(on_device):
    obs = Observation.noise(rows=2000)
    obs.data[..., 2] *= 1e12
    obs.write(on_device.folder / "obs.uvfits")
    fits.writeto(on_device.folder / "mask.fits", np.ones((24, 24)))
    report, _ = on_device.image("obs.uvfits", *GEOMETRY, "--clean", "--mask", "mask.fits")
    assert report["clean"]["iterations"] < 100_000


def spread(image):
    return 1.4826 * np.median(abs(image - np.median(image)))


@pytest.mark.parametrize(("name", "flux"), [("vlba_3c111_15ghz", 3.474), ("vlba_m87_mojave", None)])
def test_real_jets_are_cleaned_to_the_noise(on_device, radio_data, name, flux):
    path = radio_data / f"{name}.uvfits"
    report, image = on_device.image(path, "--clean")
    geometry = ("--size", report["size"], "--cell", f"{report['cell_arcsec']}arcsec")
    assert 0.75 < spread(image) / spread(on_device.image(path, *geometry, "--stokes", "V")[1]) < 1.3
    assert flux is None or report["clean"]["model_flux"] == pytest.approx(flux, rel=0.03)
    assert abs(ndimage.maximum_position(image)[0] - report["size"] / 2) < 5


@pytest.mark.parametrize("name", ["vlba_3c273", "vlba_j0000_pima"])
def test_more_point_clean_of_a_real_file_leaves_less(on_device, radio_data, name):
    few, many = (
        on_device.image(radio_data / f"{name}.uvfits", "--niter", count)[0]["clean"]
        for count in (1000, 10000)
    )
    assert many["residual_rms"] < few["residual_rms"]


def test_the_ehts_ring_shows(on_device, radio_data):
    radius = np.hypot(*(np.indices((128, 128)) - 64)) * 2
    fits.writeto(on_device.folder / "mask.fits", (radius < 50).astype("f4"))
    options = "--cell 2uas --clean --mask mask.fits --positive --beam 20uas --weight uniform"
    image = on_device.image(radio_data / "eht_m87_selfcal_lo.uvfits", *options.split())[1]
    east, west = image[64, :64].argmax(), 64 + image[64, 64:].argmax()
    assert 2 * (west - east) == pytest.approx(42, abs=6)
    assert image[68, 64] < 0.7 * image[:64, 64].max()  # The south is bright, and the middle dark.
    assert image[64, east:west].min() < 0.75 * image[64, [east, west]].min()
