"""`tilework predict` into Measurement Sets: the values, and what a failure leaves behind."""

import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from astropy.io import fits
from observations import ARCSEC, relative_error, terms
from test_measurement_set import SETUPS, MeasurementSet
from test_simulated_sets import DYSCO, as_concatenation, as_reference, stored_by

tables = pytest.importorskip("casacore.tables")
pytestmark = pytest.mark.usefixtures("with_casacore")

CENTRE = np.degrees([2 * np.pi - 0.5, 0.25])
OFFSETS = (np.arange(8) - 4) * 100 * ARCSEC
# What 1 Jy of I, Q, U and V gives in each product, by its code.
RESPONSES = {5: [1, 0, 0, 1], 8: [1, 0, 0, -1], 9: [1, 1, 0, 0], 12: [1, -1, 0, 0]}
RESPONSES |= {10: [0, 0, 1, 1j], 11: [0, 0, 1, -1j]}


def write_model(path, pixels, frequency=1e9, width=1e9, stokes=1):
    """`pixels` is indexed [Stokes, frequency, y, x], or by the last two alone."""
    header = {"BUNIT": "Jy/pixel", "CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN"}
    header |= {"CTYPE3": "FREQ", "CTYPE4": "STOKES"}
    axes = [(CENTRE[0], -100 / 3600, 5), (CENTRE[1], 100 / 3600, 5), (frequency, width, 1)]
    for n, (value, step, pixel) in enumerate([*axes, (stokes, 1, 1)], 1):
        header |= {f"CRVAL{n}": value, f"CDELT{n}": step, f"CRPIX{n}": pixel}
    fits.writeto(path, np.array(pixels, ndmin=4), fits.Header(header))


def cells(path, column):
    with tables.table(str(path), ack=False) as table:
        return [table.getcell(column, row) for row in range(table.nrows())]


def flat(rows):
    return np.concatenate([np.nan_to_num(row).ravel() for row in rows])


@pytest.fixture
def made(tmp_path):
    return MeasurementSet(tmp_path / "my obs.ms")


def expected_rows(made, sky):
    """`sky(uvw, frequency)` returns I, Q, U and V. The first 30 rows are of field 0."""
    rows = []
    for uvw, setup in zip(made.columns["UVW"][:30], made.columns["DATA_DESC_ID"], strict=False):
        frequencies, codes = SETUPS[setup]
        stokes = np.array([sky(uvw * f / 299792458, f) for f in frequencies])
        rows.append(stokes @ np.array([RESPONSES[code] for code in codes]).T)
    return rows


def of_images(planes_at):
    return lambda uvw, f: np.tensordot(planes_at(f), terms(uvw, -OFFSETS, OFFSETS), 2)


@pytest.mark.parametrize("is_cube", [False, True])
def test_each_sub_band_and_stokes_parameter_has_its_own_model(on_device, made, is_cube):
    planes = np.random.default_rng(1).normal(size=(4, 2, 8, 8))
    names = []
    for stokes, band in [(0, 0)] if is_cube else np.ndindex(4, 2):
        names.append(on_device.folder / f"{stokes}{band}.fits")
        pixels = planes if is_cube else planes[stokes, band]
        write_model(names[-1], pixels, 6.25e8 + 4e8 * band, 4e8, 1 + stokes)
    report = on_device.report("predict", *names[::-1], made.path, "--field", 0)
    assert (report["column"], report["stokes"]) == ("MODEL_DATA", "IQUV")
    expected = expected_rows(made, of_images(lambda f: planes[:, int(f > 8.25e8)]))
    found = cells(made.path, "MODEL_DATA")
    assert relative_error(flat(found[:30]), flat(expected)) < 1e-4
    assert not flat(found[30:]).any()
    assert [cell.shape for cell in found] == [cell.shape for cell in made.columns["DATA"]]


def test_a_fit_is_evaluated_at_every_channel_and_a_gap_is_reported(on_device, made):
    coefficients = np.random.default_rng(2).normal(size=(3, 8, 8))

    def sky(f):
        return np.polynomial.polynomial.polyval(f / 1e9 - 1, coefficients) * np.eye(4, 1)[..., None]

    write_model(
        on_device.folder / "cube.fits", [sky(f)[0] for f in (8e8, 9e8, 1e9, 1.1e9)], 8e8, 1e8
    )
    arguments = ("predict", "cube.fits", made.path, "--field", 0)
    assert "1 of 7 channels are outside" in on_device.report(*arguments)["warnings"][0]
    assert not on_device.report(*arguments, "--terms", 3)["warnings"]
    expected = expected_rows(made, of_images(sky))
    assert relative_error(flat(cells(made.path, "MODEL_DATA")[:30]), flat(expected)) < 1e-4
    assert "at least as many" in on_device.error(*arguments, "--terms", 5)
    write_model(on_device.folder / "mean.fits", sky(1e9)[0], 9.5e8, 4e8)
    assert "same frequencies" in on_device.error("predict", "mean.fits", *arguments[1:])


LIST = """Format = Name, Type, Patch, Ra, Dec, I, Q, U, V, SpectralIndex, LogarithmicSI='true', \
ReferenceFrequency='1e9', MajorAxis, MinorAxis, Orientation
# A comment, and then a patch.
 , , all, 22:05:24.5, +14.19.26.2
a,POINT,all,22:05:30.0,14.21.00.0,2,0.2,0,-0.1,[-0.7, 0.3],,,,,
"b, the second",gaussian,all,331.3deg,+14d17m00s,1.5,0,0.1,0,[0.5,-2],false,9e8,300,100,30
"""


def listed_sky(uvw, frequency):
    def phase(ra, dec):
        east, dec, centre = np.radians([ra - CENTRE[0], dec, CENTRE[1]])
        north = np.sin(dec) * np.cos(centre) - np.cos(dec) * np.sin(centre) * np.cos(east)
        return terms(uvw, [np.cos(dec) * np.sin(east)], [north])[0, 0]

    x, y = np.log10(frequency / 1e9), frequency / 9e8 - 1
    turned = (uvw[1] + 1j * uvw[0]) * np.exp(-1j * np.radians(30)) * ARCSEC * np.pi
    blur = np.exp(-((300 * turned.real) ** 2 + (100 * turned.imag) ** 2) / (4 * np.log(2)))
    first = np.array([2, 0.2, 0, -0.1]) * 10 ** (-0.7 * x + 0.3 * x**2) * phase(331.375, 14.35)
    return first + np.array([1.5 + y / 2 - 2 * y**2, 0, 0.1, 0]) * blur * phase(331.3, 14 + 17 / 60)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", " \r\n") + ",,,\r\n",
        lambda text: text.replace("\n", "\r").rstrip().replace(",", ",\t"),
        lambda text: text.replace("Format = ", "# (").replace("tion\n", "tion) = format\n"),
        lambda text: text.replace(" ", "\xa0"),
    ],
    ids=["plain", "windows", "tabs", "older header", "web page"],
)
def test_a_source_list(on_device, made, saved):
    (on_device.folder / "sky.txt").write_bytes(saved(LIST).encode())
    on_device.report("predict", "sky.txt", made.path, "--field", 0, "--column", "SKY")
    expected = expected_rows(made, listed_sky)
    assert relative_error(flat(cells(made.path, "SKY")[:30]), flat(expected)) < 1e-6


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("14.21.00.0", "14:21:00.0", "line 4 has '14:21:00.0' for Dec, which DP3 would take as"),
        ("331.3deg", "331.3", "line 5 has '331.3' for Ra"),
        ("gaussian", "shapelet", "expected POINT or GAUSSIAN"),
        (",2,0.2", ",two,0.2", "has 'two' for I"),
        ("0.3]", "0.3", "has no closing ]"),
        ("331.3deg", "151deg", "over 90 degrees"),
        ("SpectralIndex", "Alpha", "line 1 has the column 'Alpha', which is not known"),
        ("Format =", "", "is neither a FITS image nor a source list"),
    ],
)
def test_a_source_list_that_cannot_be_used(tilework, made, old, new, cause):
    (tilework.folder / "sky.txt").write_text(LIST.replace(old, new))
    assert cause in tilework.error("predict", "sky.txt", made.path, "--field", 0)


def test_a_column_that_threads_write_in_many_parts(tilework):
    tilework.report("simulate", "-o", "obs.ms", "--antennas", 30, "--times", 80, "--channels", 70)
    tilework.image("obs.ms", "--size", 8, "--cell", "100arcsec")
    with fits.open(tilework.folder / "sky.fits", memmap=False) as hdus:
        hdus[0].header["BUNIT"] = "Jy/pixel"
        hdus[0].data[...] = 0
        hdus[0].data[..., 6, 1] = 1
        hdus.writeto(tilework.folder / "model.fits")
    path = tilework.folder / "obs.ms"
    with tables.table(str(path / "SPECTRAL_WINDOW"), ack=False) as windows:
        per_metre = windows.getcell("CHAN_FREQ", 0) / 299792458
    east, north = -OFFSETS[1], OFFSETS[6]
    direction = [east, north, np.sqrt(1 - east**2 - north**2) - 1]
    for options, flux in (((), 1), (("--subtract", "--column", "MODEL_DATA"), 0)):
        tilework.report("predict", "model.fits", path, "--threads", 3, *options)
        with tables.table(str(path), ack=False) as table:
            expected = flux * np.exp(
                2j * np.pi * np.outer(table.getcol("UVW") @ direction, per_metre)
            )
            found = table.getcol("MODEL_DATA")
        assert abs(found[..., [0, -1]] - expected[..., None]).max() < 1e-3
        assert not found[..., 1:-1].any()


def test_subtraction_changes_only_the_column_and_the_field_that_are_named(tilework, made):
    (tilework.folder / "sky.txt").write_text(LIST)
    arguments = ("predict", "sky.txt", made.path, "--field", 0, "--subtract")
    assert "--subtract needs --column" in tilework.error(*arguments)
    with tables.table(str(made.path), readonly=False, ack=False) as table:
        table.putcolkeyword("CORRECTED_DATA", "UNIT", "Jy")
        names = table.colnames()
    tilework.report(*arguments, "--column", "corrected_data")
    tilework.report(*arguments, "--column", "LEFT", "--data-column", "DATA")
    model = expected_rows(made, listed_sky) + [0] * 10
    for column, source in (("CORRECTED_DATA", "CORRECTED_DATA"), ("LEFT", "DATA")):
        expected = [data - sky for data, sky in zip(made.columns[source], model, strict=True)]
        assert relative_error(flat(cells(made.path, column)), flat(expected)) < 1e-6
    for column in ("DATA", "FLAG", "UVW", "WEIGHT"):
        assert (flat(cells(made.path, column)) == flat(made.columns[column])).all()
    with tables.table(str(made.path), ack=False) as table:
        assert table.colnames() == [*names, "LEFT"]
        assert table.getcolkeyword("CORRECTED_DATA", "UNIT") == "Jy"
        table.copy(str(tilework.folder / "copy.ms"), deep=True).close()
    assert tilework.image("copy.ms", "--field", 0, "--column", "LEFT")[0]["column"] == "LEFT"
    for column, cause in (("FLAG", "does not hold visibilities"), ("a/b", "not a column's name")):
        assert cause in tilework.error(*arguments[:-1], "--column", column)


@pytest.fixture
def simulated(tilework):
    """A set whose MODEL_DATA is that of one.txt. many.txt takes seconds to predict."""
    tilework.report("simulate", "-o", "obs.ms", "--antennas", 12, "--times", 30, "--channels", 64)
    with tables.table(str(tilework.folder / "obs.ms" / "FIELD"), ack=False) as fields:
        ra, dec = fields.getcell("PHASE_DIR", 0)[0]
    for name, count in (("one.txt", 1), ("two.txt", 2), ("many.txt", 1000)):
        lines = [f"{ra}rad, {dec}rad, 1\n"] * count
        (tilework.folder / name).write_text("Format = Ra, Dec, I\n" + "".join(lines))
    tilework.report("predict", "one.txt", "obs.ms")
    return tilework.folder / "obs.ms"


def contents(path):
    files = (file for file in path.rglob("*") if file.is_file() and file.name != "table.lock")
    return {file.relative_to(path): file.read_bytes() for file in files}


def flux_in(path):
    with tables.table(str(path), ack=False) as table:
        (flux,) = np.unique(table.getcol("MODEL_DATA")[..., 0].real.round(4))
        return flux


def test_writing_again_changes_no_other_file_and_takes_no_more_room(tilework, simulated):
    before = contents(simulated)
    tilework.report("predict", "two.txt", simulated)
    after = contents(simulated)
    assert flux_in(simulated) == 2
    assert len(after) == len(before)
    assert [str(name) for name in after if before.get(name, after[name]) != after[name]] == [
        "table.dat"
    ]


def fill_disk(process):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize(
    ("upset", "status"),
    [
        (lambda process: process.send_signal(signal.SIGINT), -signal.SIGINT),
        (lambda process: process.kill(), -signal.SIGKILL),
        (fill_disk, 1),
    ],
    ids=["Ctrl-C", "kill", "full disk"],
)
@pytest.mark.parametrize("column", ["MODEL_DATA", "NEW"])
def test_a_failure_leaves_the_set_as_it_was(tilework, simulated, upset, status, column):
    before = contents(simulated)
    command = [tilework.command, "predict", "many.txt", "obs.ms", "--column", column]
    command += ["--device", "cpu", "--threads", "1"]
    with subprocess.Popen(command, cwd=tilework.folder, stderr=subprocess.PIPE) as process:
        while not (simulated / ".tilework-draft").exists():
            assert process.poll() is None
            time.sleep(0.002)
        upset(process)
        message = process.communicate()[1].decode()
    assert process.returncode == status
    assert status != 1 or message.startswith(f"tilework: error: obs.ms: cannot write {column}")
    after = contents(simulated)
    if status == -signal.SIGKILL:
        after = {name: data for name, data in after.items() if ".tilework-draft" not in name.parts}
    assert after == before
    assert flux_in(simulated) == 1
    tilework.report("predict", "two.txt", simulated)
    assert flux_in(simulated) == 2
    assert not list(simulated.glob(".*"))


def test_a_column_that_a_kill_left_incomplete_is_taken_back(tilework, simulated):
    with tables.table(str(simulated), readonly=False, ack=False) as table:
        names = table.colnames()
        table.addcols(tables.makearrcoldesc("MODEL_DATA_INCOMPLETE", 0j, valuetype="complex"))
    tilework.report("predict", "two.txt", simulated)
    assert flux_in(simulated) == 2
    with tables.table(str(simulated), ack=False) as table:
        assert table.colnames() == names
        assert table.getdminfo("MODEL_DATA")["TYPE"] == "StandardStMan"


def test_space_permissions_and_other_users_are_checked_first(tilework, simulated):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    arguments = ("predict", "two.txt", "obs.ms")
    assert "there is room for" in tilework.error(*arguments, preexec_fn=little_room)
    with tables.table(str(simulated), ack=False, lockoptions="user"):
        result = tilework.run(*arguments)
    assert (result.returncode, "is open in another program" in result.stderr) == (1, True)
    (simulated / "table.dat").chmod(0o444)
    assert "table.dat is write-protected" in tilework.error(*arguments)
    assert flux_in(simulated) == 1


@pytest.mark.parametrize("convert", [as_reference, as_concatenation])
def test_a_table_that_refers_to_others_is_refused(tilework, simulated, convert):
    convert(simulated, tilework.folder)
    assert "only refers to rows of" in tilework.error("predict", "two.txt", "other.ms")


@pytest.mark.parametrize("manager", ["TiledColumnStMan", "IncrementalStMan"])
def test_a_column_that_shares_its_storage_manager(tilework, simulated, manager):
    with tables.table(str(simulated), readonly=False, ack=False) as table:
        table.removecols("MODEL_DATA")
        names = ("MODEL_DATA", "OTHER")
        both = [tables.makearrcoldesc(n, 0j, shape=[64, 4], valuetype="complex") for n in names]
        tiles = {"DEFAULTTILESHAPE": [4, 64, 100]}
        table.addcols(tables.maketabdesc(both), {"TYPE": manager, "NAME": "both", "SPEC": tiles})
        table.putcol("OTHER", data := table.getcol("DATA"))
    if manager == "IncrementalStMan":
        assert "shares its Incremental" in tilework.error("predict", "two.txt", simulated)
        return
    tilework.report("predict", "two.txt", simulated)
    assert flux_in(simulated) == 2
    assert (flat(cells(simulated, "OTHER")) == data.ravel()).all()


def test_data_that_dysco_holds_are_left_alone(tilework, simulated):
    stored_by("DyscoStMan", **DYSCO)(simulated, tilework.folder)
    other = tilework.folder / "other.ms"
    data = flat(cells(other, "DATA"))
    tilework.report("predict", "two.txt", other)
    assert flux_in(other) == 2
    assert (flat(cells(other, "DATA")) == data).all()
