"""`tilework tortuosity`, on scans as people save them."""

import numpy as np
import pytest
import tifffile
from PIL import Image

PORES = np.random.default_rng(6).random((9, 37, 21)) < 0.6
LABELS = np.where(PORES, 0, 200).astype("u1")
NUMBERS = ("shape", "porosity", "diffusivity", "tortuosity")


def solved(tilework, name, *arguments, pore=0):
    report = tilework.report("tortuosity", name, "--pore", pore, *arguments)
    return {key: report[key] for key in NUMBERS}


def solved_array(tilework, array, *arguments, pore=0):
    np.save(tilework.folder / "array.npy", array)
    return solved(tilework, "array.npy", *arguments, pore=pore)


def grey(path, pages, **options):
    tifffile.imwrite(path, pages, **{"photometric": "minisblack", **options})


def with_pillow(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)


def with_thumbnail(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(LABELS[0, ::4, ::4], subfiletype=1)
        writer.write(LABELS, photometric="minisblack")


def with_bad_resolution_unit(path):
    grey(path, LABELS)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page in file.pages:
            page.tags["ResolutionUnit"].overwrite(0)


def page_by_page(path):
    with tifffile.TiffWriter(path) as writer:
        for page in LABELS:
            writer.write(page)


WRITERS = {
    "ResolutionUnit 0": with_bad_resolution_unit,
    "page by page": page_by_page,
    "OME": lambda path: grey(path, LABELS, ome=True, metadata={"axes": "ZYX"}),
    "OME without axes": lambda path: grey(path, LABELS, ome=True),
    "axes of length 1": lambda path: grey(path, LABELS[None, :, None]),
    "8 bits": lambda path: grey(path, LABELS),
    "1 bit": lambda path: grey(path, ~PORES),
    "1 bit, tiled": lambda path: grey(path, ~PORES, tile=(16, 16)),
    "16 bits, big-endian": lambda path: grey(path, LABELS.astype(">u2") * 256, byteorder=">"),
    "signed": lambda path: grey(path, -LABELS.astype("i2")),
    "floats": lambda path: grey(path, LABELS.astype("f4") / 7),
    "deflate": lambda path: grey(path, LABELS, compression="zlib", predictor=True, rowsperstrip=5),
    "tiled": lambda path: grey(path, LABELS.astype("u2"), tile=(32, 16)),
    "BigTIFF": lambda path: grey(path, LABELS, bigtiff=True),
    "ImageJ": lambda path: tifffile.imwrite(path, LABELS, imagej=True, metadata={"axes": "ZYX"}),
    "palette": lambda path: grey(
        path, LABELS, photometric="palette", colormap=np.ones((3, 256), "u2")
    ),
    "grey as RGB": lambda path: grey(path, np.stack([LABELS] * 3, -1), photometric="rgb"),
    "grey as planes": lambda path: grey(
        path, np.stack([LABELS] * 3, 1), photometric="rgb", planarconfig="separate"
    ),
    "LZW": lambda path: with_pillow(path, LABELS, compression="tiff_lzw"),
    "PackBits": lambda path: with_pillow(path, LABELS, compression="packbits"),
    "fax": lambda path: with_pillow(path, ~PORES, compression="group4"),
    "thumbnail": with_thumbnail,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_tiff_gives_the_same(tilework, kind):
    WRITERS[kind](tilework.folder / "scan.tif")
    assert solved(tilework, "scan.tif") == solved_array(tilework, LABELS)


@pytest.mark.parametrize(
    ("array", "pore"),
    [
        (PORES, 1),
        (np.asfortranarray(LABELS), 0),
        (np.where(PORES, -3, 5).astype(">i8"), -3),
        (np.where(PORES, 0.1, np.nan).astype("f4"), 0.1),
    ],
)
def test_every_kind_of_npy_gives_the_same(on_device, array, pore):
    assert solved_array(on_device, array, pore=pore) == solved_array(on_device, LABELS)


def in_imagej(**metadata):
    return {"imagej": True, "resolution": (2, 4), "metadata": {"axes": "ZYX", **metadata}}


def in_ome(**metadata):
    return {
        "ome": True,
        "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, **metadata},
    }


@pytest.mark.parametrize(
    "options",
    [
        in_imagej(spacing=1, unit="um"),
        in_imagej(unit="um"),
        in_imagej(spacing=1000, unit="micron", zunit="nm"),
        in_ome(PhysicalSizeZ=1),
        in_ome(PhysicalSizeZ=1000, PhysicalSizeZUnit="nm"),
        {"resolution": (2, 4), "metadata": {"spacing": 1}},
    ],
)
def test_the_spacing_in_a_file_is_used(on_device, options):
    grey(on_device.folder / "scan.tif", LABELS, **options)
    report = on_device.report("tortuosity", "scan.tif", "--pore", 0)
    assert report["spacing"] == pytest.approx([1, 0.25, 0.5])
    given = solved_array(on_device, LABELS, "--spacing", "4,1,2")
    assert report["tortuosity"] == pytest.approx(given["tortuosity"], rel=1e-6)
    cubes = solved_array(on_device, LABELS)
    assert solved(on_device, "scan.tif", "--spacing", "2x2x2") == cubes
    assert report["tortuosity"] < 0.8 * cubes["tortuosity"]


def test_a_spacing_that_is_not_whole_is_asked_for(tilework):
    grey(tilework.folder / "scan.tif", LABELS, **in_ome())
    assert "with --spacing" in tilework.error("tortuosity", "scan.tif", "--pore", 0)
    assert "one for each axis" in tilework.error(
        "tortuosity", "scan.tif", "--pore=0", "--spacing=1,2"
    )


@pytest.mark.parametrize("shape", [(1, 37, 21), (37, 21, 1)])
def test_one_page_has_the_shape_that_tifffile_gives_it(tilework, shape):
    grey(tilework.folder / "scan.tif", LABELS[0].reshape(shape))
    assert solved(tilework, "scan.tif") == solved_array(tilework, LABELS[0].reshape(shape))


def test_several_labels_and_another_axis(on_device):
    labels = np.where(PORES, np.arange(21) % 2, 2).transpose(1, 2, 0)
    turned = solved_array(on_device, labels, "--pore", 1, "--axis", 2)
    assert turned["porosity"] == PORES.mean()
    assert turned["tortuosity"] == pytest.approx(
        solved_array(on_device, LABELS)["tortuosity"], rel=1e-5
    )


def test_one_page_is_solved_in_two_dimensions(on_device):
    grey(on_device.folder / "page.tif", np.tile(np.array([0, 0, 0, 1], "u1"), (6, 1)))
    assert solved(on_device, "page.tif") == dict(zip(NUMBERS, ([6, 4], 0.75, 0.75, 1), strict=True))
    blocked = solved(on_device, "page.tif", "--axis", 1, "--png", "blocked.png")
    assert (blocked["diffusivity"], blocked["tortuosity"]) == (0, None)
    assert "infinite" in on_device.run("tortuosity", "page.tif", "--pore", 0, "--axis", 1).stdout
    assert "expected 0 to 1" in on_device.error("tortuosity", "page.tif", "--pore", 0, "--axis", 2)


def test_the_picture_is_a_slice_along_the_flow(on_device):
    scan = np.zeros((40, 5, 30), "u1")
    scan[:, :, 20:] = 1
    solved_array(on_device, scan, "--png", "slice.png")
    picture = np.asarray(Image.open(on_device.folder / "slice.png").convert("L")).astype(int)
    assert picture.shape == (40 * 13, 30 * 13)
    picture = picture[::13, ::13]
    assert (np.diff(picture[:, 3]) > 0).all()
    assert np.ptp(picture[:, 20:]) == 0


@pytest.mark.parametrize("arguments", [(), ("--pore", 1), ("--pore", 0, "--pore", 256)])
def test_the_labels_are_listed(tilework, arguments):
    grey(tilework.folder / "scan.tif", LABELS)
    assert tilework.error("tortuosity", "scan.tif", *arguments).endswith("labels are 0, 200\n")


def truncated(path):
    grey(path, LABELS)
    path.write_bytes(path.read_bytes()[:-700])


def uneven(path):
    with_pillow(path, [LABELS[0], LABELS[1, :5]])


def two_series(path, **options):
    with tifffile.TiffWriter(path, **options) as writer:
        for _ in range(2):
            writer.write(LABELS, photometric="minisblack")


BAD = {
    "9 slices in 2 channels": lambda path: grey(
        path, np.stack([LABELS] * 2, 1), ome=True, metadata={"axes": "ZCYX"}
    ),
    "1 slices in 2 channels": lambda path: grey(path, LABELS[:2], imagej=True),
    "describes the shape (2, 9, 37, 21)": lambda path: grey(path, np.stack([LABELS] * 2)),
    "its pages make (18, 37, 21)": two_series,
    "OME-TIFF of 2 images": lambda path: two_series(path, ome=True),
    "two channels in a pixel": lambda path: grey(
        path, np.stack([LABELS] * 2, -1), planarconfig="contig"
    ),
    "is empty": lambda path: path.write_bytes(b""),
    "is not an NPY file, a TIFF": lambda path: path.write_text("porosity,0.3"),
    "truncated or damaged": truncated,
    "on page 1": uneven,
    "is in colour": lambda path: grey(
        path, np.stack([LABELS, LABELS, ~LABELS], -1), photometric="rgb"
    ),
    "JPEG": lambda path: with_pillow(path, LABELS, compression="jpeg"),
    "hyperstack": lambda path: tifffile.imwrite(path, np.stack([LABELS] * 2, 1), imagej=True),
    "describes 9 slices, and has only 1": lambda path: grey(
        path, LABELS[0], description="ImageJ=1.54f\nimages=9\nslices=9\n", metadata=None
    ),
    "on page 1 it has uint16 samples": lambda path: with_pillow(
        path, [LABELS[0], LABELS[1].astype("u2")]
    ),
    "may not be segmented": lambda path: grey(
        path, np.arange(1, 201, dtype="u1").reshape(2, 10, 10)
    ),
    "No such file": lambda path: None,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_named_with_its_cause(tilework, cause):
    BAD[cause](tilework.folder / "scan.tif")
    message = tilework.error("tortuosity", "scan.tif", "--pore", 0, "--png", "slice.png")
    assert message.startswith("tilework: error: scan.tif: ")
    assert cause in message


def test_the_picture_may_not_replace_the_scan(tilework):
    grey(tilework.folder / "scan.tif", LABELS)
    assert "scan.tif" in tilework.error("tortuosity", "scan.tif", "--pore", 0, "--png", "scan.tif")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ketton_crop128.tif", (0.109400, 0.01058364, 10.336738)),
        ("electrode.tiff", (0.449917, 0.216594, 2.07724)),
    ],
)
def test_real_scans(on_device, real_data, name, expected):
    report = on_device.report("tortuosity", real_data / "porous" / name, "--pore", 0)
    assert [report[key] for key in NUMBERS[1:]] == pytest.approx(expected, rel=1e-5)
    assert report["iterations"] < 50


def test_phases_give_the_exact_means_in_series_and_in_parallel(on_device):
    layers = np.zeros((12, 9, 10), "u1")
    layers[4:] = 7
    layers[:, :, 8:] = 3
    np.save(on_device.folder / "layers.npy", np.asfortranarray(layers))
    phases = "--pore", 0, "--phase", "7=0.02", "--phase", " 3 = 0 "
    report = on_device.report(
        "tortuosity", "layers.npy", *phases, "--axis", "all", "--tolerance", 1e-12
    )
    series, parallel = 0.8 * 12 / (4 + 8 / 0.02), 0.8 * (4 + 8 * 0.02) / 12
    assert report["diffusivity"] == pytest.approx([series, parallel, 0], rel=1e-10)
    assert report["tortuosity"][:2] == pytest.approx([parallel / series, 1], rel=1e-10)
    assert (report["porosity"], report["mean_diffusivity"]) == pytest.approx((0.8, parallel))


@pytest.mark.parametrize(
    ("phase", "status", "message"),
    [
        ("200", 2, "is not LABEL=D"),
        ("200=-1", 2, "-1"),
        ("5=1", 1, "no voxel with the label 5"),
        ("0=2", 1, "has the diffusivities 2 and 1"),
    ],
)
def test_a_bad_phase_is_named(tilework, phase, status, message):
    np.save(tilework.folder / "a.npy", LABELS)
    assert message in tilework.error(
        "tortuosity", "a.npy", "--pore", 0, "--phase", phase, status=status
    )
