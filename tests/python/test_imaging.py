"""Tests tilework.image, and compares it with the command that is installed with the package."""

import dataclasses
import json
import os
import pickle
import subprocess
import sysconfig
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import tilework
from astropy import units
from astropy.io import fits
from astropy.time import Time

COMMAND = os.environ.get("TILEWORK") or Path(sysconfig.get_path("scripts")) / "tilework"


def pixels_of(path, size):
    data = path.read_bytes()
    start = -(-data.index(b"END" + b" " * 77) // 2880) * 2880
    return np.frombuffer(data, ">f4", size * size, start).reshape(size, size)


@pytest.fixture
def m87(real_data):
    return real_data / "radio" / "vlba_m87_mojave.uvfits"


def test_the_command_images_a_real_file_as_the_package_does(m87, tmp_path):
    options = (
        "--size 128 --cell 0.3mas --weight briggs --robust 0.5 --niter 100 --channels 1: --json"
    )
    report = json.loads(
        subprocess.check_output(
            [COMMAND, "image", m87, "-o", "a.fits", *options.split()], cwd=tmp_path
        )
    )
    data = tilework.read_uvfits(m87, channels=slice(1, None))
    assert (data.observation.object, len(data.values)) == (report["object"], report["visibilities"])
    made = tilework.image(
        data, tmp_path / "b.fits", size=128, cell="0.3mas", weight="briggs", robust=0.5, niter=100
    )
    np.testing.assert_allclose(pixels_of(tmp_path / "a.fits", 128), made.image, atol=1e-3)
    np.testing.assert_allclose(pixels_of(tmp_path / "b.fits", 128), made.image, atol=1e-6)
    assert np.degrees(made.beam.major) * 3600 == pytest.approx(
        report["beam"]["major_arcsec"], rel=1e-4
    )


def test_a_file_gives_its_known_peak(m87):
    made = tilework.image(m87, size=128, cell="0.3mas")
    assert (made.visibilities, made.psf, made.clean) == (5946, None, None)
    assert made.beam == pytest.approx(
        tilework.image(m87, size=128, cell="0.3mas", psf=True).beam, rel=1e-3
    )
    assert made.image[64, 64] == pytest.approx(1.527476, rel=1e-4)


@pytest.mark.filterwarnings("ignore:Cube is a Stokes cube")
def test_spectral_cube_reads_an_image(tmp_path):
    spectral_cube = pytest.importorskip("spectral_cube")
    uvw = np.random.default_rng(1).uniform(-100, 100, (300, 3)) * [1, 1, 0]
    observation = tilework.Observation(1.0, -0.5, frequency=1.4e9, bandwidth=1e6)
    data = tilework.Visibilities(uvw, np.ones(300, "c8"), np.ones(300), observation=observation)
    made = tilework.image(data, tmp_path / "sky.fits", size=32, cell=1e-3, psf=True)
    cube = spectral_cube.SpectralCube.read(tmp_path / "sky.fits")
    np.testing.assert_allclose(cube.unmasked_data[0].to_value("Jy/beam"), made.image, atol=1e-6)
    frequency, dec, ra = cube.world[0, 16, 16]
    assert frequency.to_value("Hz") == pytest.approx(1.4e9)
    assert (ra.to_value("rad"), dec.to_value("rad")) == pytest.approx((1.0, -0.5))
    assert cube.beam.major.to_value("rad") == pytest.approx(made.beam.major)


def test_arrays_are_cleaned_where_they_are(kind):
    random = np.random.default_rng(2)
    uvw = random.uniform(-100, 100, (900, 3)) * [1, 1, 0]
    values = (3 * np.exp(2j * np.pi * uvw @ [0.005, -0.008, 0])).astype("c8")
    data = tilework.Visibilities(kind(uvw), kind(values), kind(np.ones(900, "f4")))
    made = tilework.image(data, size=48, cell=1e-3, niter=500, threshold=1e-3)
    assert kind.back(made.model)[16, 19] == pytest.approx(3, rel=1e-3)
    assert abs(kind.back(made.residual)).max() <= 1e-3
    assert kind.back(tilework.image(data, psf=True).psf).max() == pytest.approx(1, rel=1e-4)


def test_errors_name_their_cause(m87, tmp_path):
    with pytest.raises(tilework.Error, match="No such file"):
        tilework.read_uvfits(tmp_path / "absent")
    with pytest.raises(ValueError, match="needs weight='briggs'"):
        tilework.image(m87, robust=0)
    with pytest.raises(ValueError, match="device is 'tpu'"):
        tilework.image(m87, device="tpu")
    (tmp_path / "obs").write_bytes(m87.read_bytes())
    with pytest.raises(tilework.Error, match="is the input"):
        tilework.image(tmp_path / "obs", tmp_path / "obs")
    with pytest.warns(UserWarning, match="too long"):
        tilework.image(m87, size=16, cell="2mas")


@pytest.fixture
def simulated(tmp_path):
    options = "--antennas 12 --times 8 --channels 4 --noise 0.1 --source 9arcsec,6arcsec,2,-1"
    command = [COMMAND, "simulate", "-o", "obs.uvfits", *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "obs.uvfits"


SPLIT = {"size": (40, 24), "cell": "3arcsec", "shift": ("6arcsec", 0), "weight": "uniform"}
SPLIT |= {"cube": True, "average": 2, "snapshots": 3, "uv_range": (500, 1e6), "niter": 30}


def test_every_option_does_what_the_commands_does(simulated, tmp_path):
    options = (
        "--size 40x24 --cell 3arcsec --shift 6arcsec,0deg --weight uniform --cube --average 2 "
    )
    options += "--snapshots 3 --uv-range 500:1M --niter 30 --threshold 2mJy --time-range 30min, "
    command = [
        COMMAND,
        "image",
        simulated,
        "-o",
        "a.fits",
        *options.split(),
        "--stokes=IV",
        "--json",
    ]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path))
    more = {"threshold": "2mJy", "time_range": ("30min", None), "stokes": "IV", "memory": "30kB"}
    made = tilework.image(
        [simulated], tmp_path / "b.fits", model=tmp_path / "m.fits", **SPLIT, **more
    )
    assert made.image.shape == made.model.shape == (3, 2, 2, 24, 40)
    assert (made.stokes, made.visibilities) == ("IV", report["visibilities"])
    assert made.frequencies == [plane["frequency_hz"] for plane in report["channels"][:2]]
    assert len(made.beams) == 12
    for k, snapshot in enumerate(report["snapshots"]):
        assert snapshot["first_mjd"] < made.times[k] / 86400 < snapshot["last_mjd"]
        for name, images in (("a", made.image), ("b", made.image), ("m", made.model)):
            stored = fits.getdata(tmp_path / f"{name}-t000{k}.fits")
            np.testing.assert_allclose(stored[0], images[k, 0], atol=1e-3)


def test_arrays_are_split_and_selected_as_their_file_is(simulated, kind):
    data = tilework.read_uvfits(simulated)
    names = ("uvw", "values", "weights", "channels", "times")
    data = dataclasses.replace(data, **{name: kind(getattr(data, name)) for name in names})
    if "32" in str(data.times.dtype):
        pytest.skip("this library holds no doubles, which times need")
    options = SPLIT | {"channels": slice(1, 4), "time_range": (None, np.timedelta64(390, "m"))}
    made, expected = tilework.image(data, **options), tilework.image(simulated, **options)
    np.testing.assert_allclose(kind.back(made.image), expected.image, atol=1e-3)
    assert (made.visibilities, made.times) == (expected.visibilities, expected.times)


@pytest.mark.parametrize(
    "start",
    [
        "2000-01-01T13:00",
        datetime.fromisoformat("2000-01-01T15:00+02:00"),
        np.datetime64("2000-01-01T13"),
        Time("2000-01-01T13:00"),
        timedelta(hours=4.5),
        4.5 * units.h,
        4.5 * 3600,
    ],
)
def test_visibilities_know_their_times_and_antennas(simulated, start):
    data = tilework.read_uvfits(simulated, time_range=(start, None))
    hours = 13.5 + np.repeat(np.arange(3), 66 * 4)
    np.testing.assert_allclose(data.times, (51544 * 24 + hours) * 3600, rtol=0, atol=0.01)
    pairs = np.transpose(np.triu_indices(12, 1))
    assert np.array_equal(data.antennas, np.tile(np.repeat(pairs, 4, axis=0), (3, 1)))


@pytest.mark.filterwarnings("error")
def test_visibilities_and_images_can_be_pickled(simulated, tmp_path):
    data = tilework.read_uvfits(simulated, stokes="V")
    made = tilework.image(pickle.loads(pickle.dumps(data)), tmp_path / "a.fits", size=16)
    tilework.image(simulated, tmp_path / "b.fits", stokes="V", size=16, device="cpu")
    difference = fits.FITSDiff(
        tmp_path / "a.fits", tmp_path / "b.fits", ignore_keywords=["HISTORY"], atol=1e-5
    )
    for _, hdu, *_ in difference.diff_hdus:  # The histories may take different numbers of cards.
        assert hdu.diff_data.identical
        assert not hdu.diff_headers.diff_keywords
        assert not hdu.diff_headers.diff_keyword_values
    assert pickle.loads(pickle.dumps(made)).observation.object == "SIMULATED"


def test_a_prediction_is_the_direct_sum(kind):
    uvw = np.random.default_rng(5).uniform(-200, 200, (50, 3)).astype("f4")
    model = np.zeros((9, 12), "f4")
    model[2, 7] = 3
    data = tilework.Visibilities(kind(uvw), None, None)
    found = tilework.predict(kind(model), data, cell=1e-3, shift=(0.01, "-0.02rad"))
    east, north = 0.01 - 1e-3, -0.02 - 2e-3
    expected = 3 * np.exp(2j * np.pi * uvw @ [east, north, np.sqrt(1 - east**2 - north**2) - 1])
    np.testing.assert_allclose(kind.back(found.values), expected, atol=1e-3)


def test_a_cleaned_image_predicts_as_its_file_does(simulated, tmp_path):
    options = {"size": (40, 24), "cell": "3arcsec", "shift": ("6arcsec", "-3arcsec"), "niter": 20}
    made = tilework.image(simulated, model=tmp_path / "model.fits", **options)
    assert tilework.predict(tmp_path / "model.fits", simulated, tmp_path / "new.uvfits") is None
    found = tilework.predict(made, simulated)
    np.testing.assert_allclose(
        found.values, tilework.read_uvfits(tmp_path / "new.uvfits").values, atol=1e-3
    )
    residual = dataclasses.replace(
        found, values=tilework.read_uvfits(simulated).values - found.values
    )
    np.testing.assert_allclose(
        tilework.image(residual, **options | {"niter": 0}).image, made.residual, atol=1e-3
    )


def test_clean_is_the_same_from_the_command_a_file_and_arrays(simulated, tmp_path, kind):
    options = "--size 64 --cell 2arcsec --clean --terms 2 --subbands 2 --beam 7arcsec"
    command = [COMMAND, "image", simulated, "-o", "a.fits", "--json", "--niter", "50"]
    report = json.loads(subprocess.check_output([*command, *options.split()], cwd=tmp_path))
    options = {"size": 64, "cell": "2arcsec", "clean": True, "terms": 2, "subbands": 2, "niter": 50}
    options |= {"spectral_index": True, "beam": "7arcsec"}
    data = tilework.read_uvfits(simulated)
    on_device = dataclasses.replace(data, values=kind(data.values))
    for source, back in ((simulated, np.asarray), (on_device, kind.back)):
        made = tilework.image(source, **options)
        for name, file in (("image", "a"), ("subbands", "a-subbands")):
            expected = fits.getdata(tmp_path / f"{file}.fits").squeeze()
            np.testing.assert_allclose(back(getattr(made, name)), expected, atol=2e-3)
        assert made.spectral_index.shape == (64, 64)
        assert made.frequencies == pytest.approx([report["frequency_hz"]])
        assert (made.clean.stop, made.clean.terms) == (report["clean"]["stop"], 2)
        assert made.clean.auto_mask == report["clean"]["auto_mask"]
        assert made.clean.cycles[-1].iterations == made.iterations


def test_a_mask_and_an_initial_model_may_be_arrays(simulated):
    mask = np.zeros((40, 48), bool)
    mask[15:25, 20:30] = True
    first = tilework.image(simulated, cell="2arcsec", niter=30, mask=mask)
    assert first.model.shape == mask.shape
    assert first.model[mask].any()
    assert not first.model[~mask].any()
    more = tilework.image(
        simulated, cell="2arcsec", niter=1, threshold=9, initial_model=first.model
    )
    np.testing.assert_allclose(more.image, first.image, atol=1e-4)
    with pytest.raises(tilework.Error, match="mask= has 48 x 40 pixels"):
        tilework.image(simulated, size=64, clean=True, mask=mask)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clean": True, "terms": 3, "subbands": 2}, "subbands= is 2; expected at least"),
        ({"field": "M1"}, "field= takes one of"),
        ({"niter": 5, "mgain": 2}, "mgain= is 2"),
        ({"average": 2}, "average= needs cube="),
        ({"snapshots": 9}, "snapshots= is 9, and there are only 8"),
    ],
)
def test_errors_spell_options_as_python_does(simulated, options, message):
    with pytest.raises(tilework.Error, match=message):
        tilework.image(simulated, **options)


def test_self_calibration_and_prediction_into_a_measurement_set(tmp_path):
    path = tmp_path / "obs.ms"
    sky = "--antennas 10 --times 12 --source 6arcsec,3arcsec,2 --noise 0.01 --gain-phase 20deg"
    subprocess.run([COMMAND, "simulate", "-o", path, *sky.split()], check=True, capture_output=True)
    options = {"size": 48, "cell": "1.5arcsec"}
    files = {"model": tmp_path / "model.fits", "corrected_column": "CORRECTED_DATA"}
    made = tilework.selfcal(path, interval="40min", **options, **files)
    assert made.image.clean.noise < made.rounds[0].noise / 20
    assert made.image.clean.model_flux == pytest.approx(2, rel=1e-3)
    assert (made.gains.shape, made.antennas[:3].tolist()) == ((120,), [0, 1, 2])
    before, after = (tilework.read_measurement_set(path, column=name) for name in ("DATA", None))
    gains = made.gains.reshape(12, 10)[np.unique(before.times, return_inverse=True)[1]]
    first, second = np.take_along_axis(gains, before.antennas, 1).T
    np.testing.assert_allclose(after.values * first * second.conj(), before.values, atol=1e-5)

    tilework.predict([files["model"]], path, subtract=True, column="CORRECTED_DATA")
    assert abs(tilework.image(path, **options).image - made.image.residual).max() < 1e-3
    with (path / "table.lock").open(), pytest.raises(tilework.Error, match="open in this program"):
        tilework.predict(files["model"], path)
    with pytest.raises(TypeError, match="'sized'"):
        tilework.selfcal(path, sized=48)
    assert b"WSClean version" in subprocess.check_output([f"{COMMAND}-wsclean", "-version"])
