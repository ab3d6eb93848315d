"""Folders of slices, raw values, ImageJ's large files and grey scans, in both commands."""

import itertools
import os
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

NOISE = ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(12, 37, 21)), 1.2)
GREY = np.interp(NOISE, (NOISE.min(), NOISE.max()), (0, 255)).astype("u1")
GREY16 = GREY.astype("u2") * 99
THRESHOLD = 140
NUMBERS = ("shape", "porosity", "diffusivity", "tortuosity")


def solved(tilework, name, *arguments):
    report = tilework.report("tortuosity", name, *arguments)
    return {key: report[key] for key in NUMBERS}


def solved_mask(tilework, mask, *arguments):
    np.save(tilework.folder / "mask.npy", mask)
    return solved(tilework, "mask.npy", "--pore", 1, *arguments)


def check_reads_as(tilework, array, name, *arguments):
    """Weights that differ in every voxel make the histogram depend on where each value is."""
    weights = np.random.default_rng(1).integers(1, 1 << 30, array.shape)
    np.save(tilework.folder / "weights.npy", weights)
    report = tilework.report("histogram", name, "--bins=64", "--weights=weights.npy", *arguments)
    assert report["shape"] == list(array.shape)
    assert report["dtype"] == array.dtype.name
    sums, edges = np.histogram(array, 64, weights=weights)
    assert report["counts"] == sums.tolist()
    assert report["edges"] == pytest.approx(edges.tolist(), abs=1e-6)
    return report


def with_pillow(path, page, **options):
    Image.fromarray(page).save(path, **options)


def with_palette(path, page, palette=range(255, -1, -1), **options):
    picture = Image.frombytes("P", page.shape[::-1], page.tobytes())
    picture.putpalette([level for level in palette for _ in range(3)])
    picture.save(path, **options)


def top_down_bmp(path, page):
    with_pillow(path, page[::-1])
    data = bytearray(path.read_bytes())
    data[22:26] = struct.pack("<i", -len(page))
    path.write_bytes(data)


def interlaced_png(path, page):
    """Pillow cannot write Adam7's seven passes."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, down, on in [*passes, (1, 0, 2, 1)] for row in page[y::down, x::on]]
    chunks = (
        b"IHDR" + struct.pack(">2I5B", *page.shape[::-1], 8, 0, 0, 0, 1),
        b"gAMA" + struct.pack(">I", 100000),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def as_rgb(path, page, *alpha):
    with_pillow(path, np.dstack([page] * 3 + [np.full_like(page, level) for level in alpha]))


def write_slices(tilework, name="slice{}.tif", array=GREY, write=with_pillow, numbers=None):
    folder = tilework.folder / "scan"
    folder.mkdir(exist_ok=True)
    for number, page in zip(numbers or itertools.count(1), array, strict=False):
        write(folder / name.format(number), page)
    return folder


PICTURES = {
    "TIFF": ("tif", GREY, with_pillow),
    "TIFF of floats": ("tiff", NOISE.astype("f4"), tifffile.imwrite),
    "ImageJ": ("tif", GREY16, lambda *to: tifffile.imwrite(*to, imagej=True)),
    "OME": ("ome.tif", GREY, tifffile.imwrite),
    "PNG": ("png", GREY, with_pillow),
    "PNG of 16 bits": ("png", GREY16, with_pillow),
    "PNG of 1 bit": ("png", GREY // 128, lambda path, page: with_pillow(path, page > 0)),
    "PNG of 2 bits": ("png", GREY // 64, lambda *to: with_palette(*to, range(4))),
    "PNG with a palette": ("png", GREY, with_palette),
    "PNG in RGB": ("png", GREY, as_rgb),
    "PNG in RGBA": ("png", GREY, lambda *to: as_rgb(*to, 255)),
    "PNG with alpha": ("png", GREY, lambda path, page: with_pillow(path, np.dstack([page, ~page]))),
    "PNG, interlaced": ("png", GREY, interlaced_png),
    "BMP": ("BMP", GREY, with_pillow),
    "BMP of 1 bit": ("bmp", GREY // 128, lambda path, page: with_pillow(path, page > 0)),
    "BMP with a palette": ("bmp", GREY, with_palette),
    "BMP in RGB": ("bmp", GREY, as_rgb),
    "BMP in RGBA": ("bmp", GREY, lambda *to: as_rgb(*to, 255)),
    "BMP from the top": ("bmp", GREY, top_down_bmp),
}


@pytest.mark.parametrize("kind", PICTURES)
def test_every_kind_of_slice_is_read_as_stored(tilework, kind):
    extension, array, write = PICTURES[kind]
    write_slices(tilework, "slice{}." + extension, array, write)
    assert check_reads_as(tilework, array, "scan")["warnings"] == []
    check_reads_as(tilework, array[3], f"scan/slice4.{extension}")


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("{}.tif", range(12)),
        ("rock_2um_rec{:08}.tif", range(995, 1007)),
        ("Rock 2024-03-01 ({}).TIF", range(1, 13)),
        ("gr\u00e8s_z{:03}_ch00.tif", range(12)),
        ("{}.tif", [f"{235950 + 7 * k + k * k:06}_{k}" for k in range(12)]),
    ],
)
def test_slices_are_in_the_order_of_their_numbers(tilework, name, numbers):
    write_slices(tilework, name, numbers=numbers)
    assert check_reads_as(tilework, GREY, "scan/")["warnings"] == []


def test_what_lies_beside_the_slices_is_left_out(on_device):
    folder = write_slices(on_device, "rock_rec{:04}.bmp", numbers=range(10, 99, 2))
    for name in ("rock_rec.log", "Thumbs.db", ".DS_Store", "._rock_rec0010.bmp"):
        (folder / name).write_text("This is not a slice.")
    (folder / "analysis").mkdir()
    with_pillow(folder / "rock_rec_spr.bmp", GREY[:, 0])
    (preview,) = check_reads_as(on_device, GREY, "scan")["warnings"]
    assert "rock_rec_spr.bmp is not one of its slices" in preview
    expected = solved_mask(on_device, GREY < THRESHOLD)
    assert "in steps of 2" in on_device.error("tortuosity", "scan", "--threshold", THRESHOLD)
    assert solved(on_device, "scan", "--threshold", THRESHOLD, "--spacing", "1,1,1") == expected


def cut(path, keep):
    path.write_bytes(path.read_bytes()[:keep])


def write_second_series(folder):
    for number in range(30):
        with_pillow(folder / f"projection{number}.tif", GREY[:, 0])


BAD_FOLDERS = {
    "lacks the slice z07.png, between z06.png and z08.png": lambda to: (to / "z07.png").unlink(),
    "z05.png: has shape (36, 21); expected (37, 21)": lambda to: with_pillow(
        to / "z05.png", GREY[0, 1:]
    ),
    "z01.png: has shape (21, 37); expected (37, 21)": lambda to: with_pillow(
        to / "z01.png", GREY[0].T
    ),
    "z12.png: has uint16 samples; expected uint8": lambda to: with_pillow(
        to / "z12.png", GREY[0].astype("u2")
    ),
    "z03.png: has 1-bit samples": lambda to: with_pillow(to / "z03.png", GREY[0] > 9),
    "z03.png: has a palette of its own": lambda to: with_palette(to / "z03.png", GREY[0]),
    "z04.png: is in colour": lambda to: with_pillow(to / "z04.png", np.dstack(GREY[:3])),
    "z04.png: is a JPEG": lambda to: with_pillow(to / "z04.png", GREY[0], format="jpeg"),
    "z09.png: is empty": lambda to: cut(to / "z09.png", 0),
    "z09.png: is a truncated PNG": lambda to: cut(to / "z09.png", -30),
    "z02.png: has 12 pages": lambda to: tifffile.imwrite(to / "z02.png", GREY),
    "z03.png and z3.png, which have one": lambda to: with_pillow(to / "z3.png", GREY[0]),
    "z.png, which has the shape of a slice": lambda to: with_pillow(to / "z.png", GREY[0]),
    "z01 (1).png, which has the shape": lambda to: with_pillow(to / "z01 (1).png", GREY[0]),
    "two series, projection0.tif and z01.png": write_second_series,
    "is a folder with no slices": lambda to: [path.unlink() for path in to.iterdir()],
}


@pytest.mark.parametrize("cause", BAD_FOLDERS)
def test_a_bad_slice_is_named(tilework, cause):
    BAD_FOLDERS[cause](write_slices(tilework, "z{:02}.png"))
    for command in (("histogram",), ("tortuosity", "--threshold", THRESHOLD)):
        message = tilework.error(*command, "scan", "--device=cpu", "--png=out.png")
        assert message.startswith("tilework: error: scan: ")
        assert cause in message


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ([f"z{k // 2}_c{k % 2}" for k in range(12)], "z0_c0.tif and z0_c1.tif, which have one"),
        (["top", "middle", "bottom"], "differ only in the number"),
    ],
)
def test_names_that_give_no_order_are_refused(tilework, numbers, cause):
    write_slices(tilework, "{}.tif", numbers=numbers)
    assert cause in tilework.error("histogram", "scan")


@pytest.mark.parametrize("extension", ["png", "bmp"])
def test_a_picture_cut_anywhere_is_refused(tilework, extension):
    path = tilework.folder / f"slice.{extension}"
    with_pillow(path, GREY[0])
    whole = path.read_bytes()
    for keep in [*range(4, 60, 5), len(whole) // 2, len(whole) - 1]:
        path.write_bytes(whole[:keep])
        assert "is a truncated" in tilework.error("histogram", path.name, "--device=cpu")


def test_the_metadata_of_slices_are_used(tilework):
    """ImageJ gives a single slice a unit and no spacing, which does not mean 1 unit."""
    calibrated = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}
    write_slices(tilework, write=lambda *to: tifffile.imwrite(*to, **calibrated))
    assert tilework.report("tortuosity", "scan", "--threshold=99")["spacing"] == [1, 1, 1]
    sizes = {"axes": "ZYX", "PhysicalSizeZ": 3, "PhysicalSizeY": 2, "PhysicalSizeX": 2}
    tifffile.imwrite(tilework.folder / "whole.ome.tif", GREY, metadata=sizes)
    xml = tifffile.tiffcomment(tilework.folder / "whole.ome.tif")
    folder = write_slices(
        tilework, write=lambda *to: tifffile.imwrite(*to, description=xml, metadata=None)
    )
    assert tilework.report("tortuosity", "scan", "--threshold=99")["spacing"] == [3, 2, 2]
    (folder / "slice12.tif").unlink()
    assert "describes 12 planes, and has 11" in tilework.error("histogram", "scan")


def test_a_picture_is_not_written_among_the_slices(tilework):
    write_slices(tilework, "{}.png")
    assert "inside the input" in tilework.error("histogram", "scan", "--png", "scan/1.png")


@pytest.mark.parametrize("imagej", [True, False])
@pytest.mark.parametrize("dtype", ["u1", ">u2", "<u2", ">f4"])
def test_a_tiff_that_lists_only_its_first_page(tilework, imagej, dtype):
    array = (GREY * (1 if dtype == "u1" else 99.0)).astype(dtype)
    path = tilework.folder / "scan.tif"
    order = ">" if ">" in dtype else "<"
    tifffile.imwrite(path, array, byteorder=order, imagej=imagej, truncate=True, rowsperstrip=5)
    check_reads_as(tilework, array, "scan.tif")
    cut(path, -1)
    assert "is truncated: it has 11 of its 12 pages" in tilework.error("histogram", "scan.tif")


def test_an_imagej_file_past_4_gib(tilework):
    """The file is sparse, so it takes no room on the disk."""
    options = {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "ZYX"}}
    path = tilework.folder / "scan.tif"
    tifffile.imwrite(path, shape=(258, 2048, 2048), dtype=">f4", **options)
    with path.open("r+b") as file:
        file.seek(-12, os.SEEK_END)
        file.write(struct.pack(">3f", 3, 3, 3))
    report = tilework.report("histogram", "scan.tif", "--bins", 2, "--range", 1, 4)
    assert (report["shape"], report["counts"]) == ([258, 2048, 2048], [0, 3])


@pytest.mark.parametrize(
    ("dtype", "name", "arguments"),
    [
        ("u1", "scan.raw", ["--dtype=uint8"]),
        ("<u2", "scan.vol", ["--dtype=uint16"]),
        (">u2", "scan.raw", ["--dtype=>u2"]),
        (">i4", "scan.raw", ["--dtype=>int32"]),
        ("<f4", "scan.f32", []),
    ],
)
def test_raw_values(on_device, dtype, name, arguments):
    GREY.astype(dtype).tofile(on_device.folder / name)
    arguments = (name, "--shape", "12x37x21", *arguments)
    check_reads_as(on_device, GREY.astype(dtype), *arguments)
    expected = solved_mask(on_device, GREY < THRESHOLD)
    assert solved(on_device, *arguments, "--threshold", THRESHOLD) == expected


@pytest.mark.parametrize(
    "array", [GREY16 // 6, (GREY > 99).astype("u2"), NOISE.astype("f4"), 1.0 * (GREY > 99)]
)
def test_raw_values_in_the_other_byte_order_are_noticed(tilework, array):
    arguments = ("scan.raw", "--shape=12,37,21", "--dtype")
    array.tofile(tilework.folder / "scan.raw")
    check_reads_as(tilework, array, *arguments, array.dtype.name)
    array.byteswap().tofile(tilework.folder / "scan.raw")
    assert "look big-endian" in tilework.error("histogram", *arguments, array.dtype.name)
    check_reads_as(tilework, array, *arguments, ">" + array.dtype.name)
    if array.dtype.kind == "u":
        check_reads_as(tilework, array.byteswap(), *arguments, "<" + array.dtype.name)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("scan.raw", 1, "raw values need --shape and --dtype"),
        ("scan.raw --shape 12,37,21", 2, "--shape requires --dtype"),
        ("scan.raw --shape 12,37,20 --dtype u1", 1, "has 9324 bytes; expected the 8880"),
        ("grey.npy --threshold 0", 1, "has no voxel below 0;"),
        ("grey.npy --threshold 30000", 1, "has no voxel at or above 30000;"),
        ("grey.npy --threshold 99.2 --threshold 99.4", 1, "at or above 99.2 and below 99.4"),
        ("grey.npy --threshold 99 --pore 255", 1, "Its labels are 0, 1"),
        ("grey.npy --threshold 0,5", 2, "'0,5' is not a number"),
        ("grey.npy", 1, "a grey scan needs --threshold"),
        ("nan.npy --threshold 0", 1, "holds NaN"),
        ("grey.npy --threshold 99 --axis z", 2, "is not 0, 1, 2 or all"),
    ],
)
def test_bad_arguments(tilework, arguments, status, cause):
    GREY.tofile(tilework.folder / "scan.raw")
    np.save(tilework.folder / "grey.npy", GREY)
    np.save(tilework.folder / "nan.npy", np.where(GREY < 200, NOISE, np.nan))
    assert cause in tilework.error("tortuosity", *arguments.split(), status=status)


@pytest.mark.parametrize(
    ("arguments", "mask"),
    [
        ("--threshold 140", GREY < 140),
        ("--threshold 139.5", GREY < 140),
        ("--threshold 100 --pore 1", GREY >= 100),
        ("--threshold 170 --threshold 90 --pore 1", (GREY >= 90) & (GREY < 170)),
    ],
)
def test_thresholds(on_device, arguments, mask):
    np.save(on_device.folder / "grey.npy", GREY)
    found = solved(on_device, "grey.npy", *arguments.split())
    assert found["porosity"] == mask.mean()
    assert found == solved_mask(on_device, mask)


def test_a_threshold_in_a_float_scan_is_a_float(tilework):
    np.save(tilework.folder / "grey.npy", np.array([[0, 0.7, 1, 1]] * 3, "f4"))
    assert solved(tilework, "grey.npy", "--threshold", 0.7)["porosity"] == 0.25


@pytest.mark.parametrize("array", [GREY, GREY[0]])
def test_all_axes(on_device, array):
    np.save(on_device.folder / "grey.npy", array)
    spacing = ",".join("123"[: array.ndim])
    arguments = ("tortuosity", "grey.npy", "--threshold=150", "--spacing", spacing, "--axis")
    report = on_device.report(*arguments, "ALL", "--png=slice.png")
    assert report["png"] == [f"slice-axis{axis}.png" for axis in range(array.ndim)]
    for axis, name in enumerate(report["png"]):
        one = on_device.report(*arguments, axis, "--png=one.png")
        for key in ("axis", "conducting_porosity", "diffusivity", "tortuosity"):
            assert report[key][axis] == pytest.approx(one[key])
        assert (on_device.folder / name).read_bytes() == (on_device.folder / "one.png").read_bytes()
    assert on_device.run(*arguments, "all").stdout.count("along axis") == array.ndim
