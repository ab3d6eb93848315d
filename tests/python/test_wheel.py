"""Tests that a wheel from `make wheel` stands alone, and gets on with other wheels."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import tilework

BUNDLED = Path(tilework.__file__).parents[1] / "tilework.libs"
SCRIPTS = Path(sys.executable).parent

pytestmark = pytest.mark.skipif(not BUNDLED.exists(), reason="this wheel bundles no libraries")


def test_it_needs_only_the_libraries_that_manylinux_promises():
    promised = r"lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so"
    package = Path(tilework.__file__).parent
    for binary in [*package.rglob("*.so"), package / "tilework-command"]:
        for name, path in re.findall(
            r"(\S+) => (.*) \(|not found", subprocess.getoutput(f"ldd {binary}")
        ):
            assert re.match(promised, name) or Path(path).resolve().parent == BUNDLED.resolve()


def test_it_has_the_licences_of_what_it_bundles():
    texts = {f.name: f for f in metadata.files("tilework") if "bundled" in f.parts}
    assert {"casacore", "fftw3", "cfitsio", "nanobind", "nvidia-cuda-runtime", "GPL-3"} <= {*texts}
    assert "General Public License" in texts["fftw3"].read_text()
    assert "casacore=" in texts["README"].read_text()


USE_ALL = """
import {}
import casacore.tables as ct, h5py, numpy as np, tilework as tw, tilework.hdf5
with ct.table("a.ms", readonly=False, ack=False) as table:
    table.putcol("DATA", 3 * table.getcol("DATA"))
image = tw.image("a.ms", size=32, cell="2arcsec", niter=500, model="model.fits").image
assert abs(image.max() - 3) < 0.01
tw.predict("model.fits", "a.ms")
with ct.table("a.ms", ack=False) as table:
    assert abs(table.getcol("MODEL_DATA") - table.getcol("DATA")).max() < 0.05
with h5py.File("a.h5", "w") as file:
    file.create_dataset("sky", data=image, **tilework.hdf5.Filter(abs_error=1e-3))
with h5py.File("a.h5") as file:
    assert abs(file["sky"][...] - image).max() <= 1e-3
"""


@pytest.mark.parametrize("first", ["tilework", "casacore.tables", "h5py"])
def test_it_shares_a_process_with_other_copies_of_its_libraries(first, tmp_path):
    simulate = [
        "simulate",
        "-o",
        "a.ms",
        "--antennas",
        "8",
        "--times",
        "9",
        "--source",
        "0deg,0deg,1",
    ]
    subprocess.run([SCRIPTS / "tilework", *simulate], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-c", USE_ALL.format(first)], cwd=tmp_path, check=True)


def test_the_scripts_start_the_command_and_pass_on_its_status():
    version = subprocess.check_output([SCRIPTS / "tilework-wsclean", "-version"], text=True)
    assert version.startswith(f"tilework {tilework.__version__},")
    assert subprocess.run([SCRIPTS / "tilework", "--nonsense"], capture_output=True).returncode == 2
