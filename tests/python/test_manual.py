"""Runs the manual's Python and its commands, and compiles its C++, so that they stay true."""

import glob
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tilework as tw
from astropy.io import fits

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
COMMAND = os.environ.get("TILEWORK", str(Path(sys.executable).with_name("tilework")))


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


def run(line):
    words = [
        name for word in shlex.split(line, comments=True) for name in glob.glob(word) or [word]
    ]
    # The manual's sizes suit real files, and the ones here are small.
    smaller = {"4096": "128", "512,512,512": "8,8,8", "400,1000,1000": "24,24,24"}
    command = [COMMAND, *(smaller.get(word, word) for word in words[1:])]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert done.returncode == 0, f"{line}\n{done.stderr.decode()}"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Makes a small file under each name that the manual uses."""
    tifffile, tables = pytest.importorskip("tifffile"), pytest.importorskip("casacore.tables")
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        sky = (
            "--antennas 8 --times 12 --channels 8 --bandwidth 0.3 --source 0deg,0deg,1 --noise 0.05"
        )
        for name in ("OBS.uvfits", "obs.uvfits", "OBS.ms"):
            run(f"tilework simulate -o {name} {sky}")
        # Large dishes make `--clean` choose a small field.
        with tables.table("OBS.ms/ANTENNA", readonly=False, ack=False) as antennas:
            antennas.putcol("DISH_DIAMETER", np.full(8, 500.0))
        outputs = "-o sky.fits --source-list --model sky-model.fits"
        run(f"tilework image OBS.ms --size 64 --clean {outputs}")
        run(
            "tilework wsclean -size 64 64 -scale 2asec -niter 50 -channels-out 4 -name field OBS.ms"
        )
        noise = tw.gaussian_filter(np.random.default_rng(0).random((40, 60, 24)), 1)
        for name in ("DATA", "W", "volume", "sea"):
            np.save(name, noise)
        noise[:8, :8, :8].tofile("field.bin")
        (noise[:24, :24] * 40000).astype("uint16").tofile("rock.raw")
        tifffile.imwrite("SCAN.tif", np.uint8(85) * (noise > 0.5), photometric="minisblack")
        Path("SLICES").mkdir()
        for k, plane in enumerate(noise):
            tifffile.imwrite(f"SLICES/{k}.tif", (plane * 210).astype("uint8"))
        header = np.zeros(1800, ">i2")
        header[[1608, 1610, 1612]] = 4000, 24, 5  # The interval, the samples and their format.
        traces = np.hstack([np.zeros((60, 60)), noise[0]]).astype(">f4")
        for name in ("SURVEY.sgy", "survey.sgy"):
            Path(name).write_bytes(header.tobytes() + traces.tobytes())
    return folder


def add_real_files(page, request):
    if page == "self-calibration":
        data = request.getfixturevalue("real_data")
        shutil.copyfile(data / "radio/vlba_3c111_15ghz.uvfits", "3c111.uvfits")
    if page == "deconvolution":
        data = request.getfixturevalue("real_data")
        shutil.copyfile(data / "radio/eht_m87_selfcal_lo.uvfits", "EHT.uvfits")
        run("tilework image EHT.uvfits -o disc.fits --cell 2uas --weight uniform")
        with fits.open("disc.fits", mode="update") as hdus:
            image = hdus[0].data
            y, x = np.indices(image.shape[-2:]) - image.shape[-1] // 2
            image[...] = np.hypot(y, x) < 25


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or "tilework " in str(blocks(p, "sh"))]
)
def test_python_and_commands_run(page, files, tmp_path, monkeypatch, request):
    shutil.copytree(files, tmp_path / "files")
    monkeypatch.chdir(tmp_path / "files")
    add_real_files(page, request)
    names = {"smooth": np.load("DATA.npy")}
    for language, text in blocks(page, "python", "sh"):
        if language == "python":
            exec(compile(text, PAGES[page], "exec"), names)
            continue
        for line in text.replace("\\\n", " ").splitlines():
            if command := re.match(r"(mpirun -n \d+ )?(build/)?(tilework .*)", line):
                run(command[3])


def test_the_python_reference_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "scripts/python_reference.py"], text=True
    )
    assert made == PAGES["python-reference"].read_text()


PRELUDE = """
#include <cmath>
#include <complex>
#include <vector>
namespace tw = tilework;
template <int N> using Floats = tw::Array<float, N>;
using Field = tw::SparseField<float, 3>;
extern tw::Device device;
extern tw::Box<2> range;
extern std::int64_t rows, columns;
inline const auto same = [](auto u) { return u(0, 0); };
"""

# What each page's C++ takes for granted. Each entry serves a block, and the last serves the rest.
GIVEN = {
    "README": ["extern Floats<2> a, b;"],
    "architecture": ["float* pointer;"],
    "compression": ["extern Floats<3> volume, sea;"],
    "diffusion": ["extern Floats<2> k, source, u;"],
    "distributed": [
        "struct Heat { float operator()(auto u) const { return u(0, 0); } };",
        """struct Heat { float operator()(auto u) const { return u(0, 0, 0); } };
        extern tw::Ranks ranks; extern tw::SparseGrid<3> cells; extern Field u;""",
    ],
    "histograms": [
        "extern Floats<2> image, next_image; extern Floats<1> x, y, weights, values, valid;",
        "extern tw::Array<int, 1> labels; extern Floats<1> values;",
    ],
    "loops": [
        "",
        """extern Floats<2> a; extern Floats<1> one_element_view, one_for_each_row;
        float identity; auto combine = [](float p, float q) { return p + q; };
        auto body = [](std::int64_t, std::int64_t) {};
        auto term = [](std::int64_t, std::int64_t) { return 1.f; };""",
        "extern Floats<3> now, before, speed, next; float laplacian(auto u) { return u(1, 0, 0); }",
        """extern Floats<2> fields, results, wavelet, record; extern tw::Index<2> shape;
        tw::Array<double, 2> source_positions, receiver_positions;
        using Wave = decltype(same);""",
        """extern Floats<2> a, b;
        struct Jacobi { auto operator()(auto u) const { return tw::Values{u(0, 1), 1.0}; } };""",
        """extern Floats<2> a; int radius; auto body = [](auto, std::int64_t, std::int64_t) {};
        auto gather = [](std::int64_t, std::int64_t) { return 1.f; };""",
        "extern Floats<2> in, out; extern tw::Array<double, 2> weights;",
    ],
    "sparse": [
        "",
        """extern tw::SparseGrid<3> grid; extern Field u, v, k, out;
        auto body = [](tw::Index<3>, float&, float&) {};
        auto term = [](tw::Index<3>, float value) { return value; };
        auto rule = [](auto w, float, auto) { return w(0, 0, 0); };""",
        """extern tw::SparseGrid<3> coarse, fine, grid, other;
        extern Field fine_u, coarse_u, u, v, p, q;
        std::vector<tw::Box<3>> boxes; tw::Index<3> shift;""",
    ],
    "tortuosity": ["extern tw::Array<std::uint8_t, 3> mask;"],
    "wstacking": [
        """extern tw::Array<double, 1> u, v, w, hertz;
        extern tw::Array<std::complex<float>, 2> values; extern Floats<2> weights, image;"""
    ],
}


def test_the_cpp_compiles():
    headers = [path.name for path in ROOT.glob("include/tilework/*.hpp") if path.stem != "mpi"]
    parts = [*(f"#include <tilework/{name}>\n" for name in headers), PRELUDE]
    parts.append("namespace tilework { Ranks mpi_ranks(int); } int MPI_COMM_WORLD;")
    structs = re.compile(r"^struct [^\n]*\};$|^struct .*?^\};$", re.DOTALL | re.MULTILINE)
    for page in PAGES:
        given = GIVEN.get(page, [""])
        for k, (_, text) in enumerate(blocks(page, "cpp")):
            body = re.sub(r"^#include.*", "", structs.sub("", text), flags=re.MULTILINE)
            parts += [f"\nnamespace {page}_{k} {{", given[min(k, len(given) - 1)]]
            parts += [*structs.findall(text), f"\nvoid run() {{\n{body}}}}}"]
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include"]
    done = subprocess.run(
        [*compiler, "-xc++", "-"], input="".join(parts), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
