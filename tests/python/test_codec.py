"""The wavelet transform, compression, and the Zarr codec."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tilework
from hypothesis import given
from hypothesis import strategies as st


def smooth(shape, dtype="f4"):
    return np.sin(np.indices(shape).sum(0) / 9).astype(dtype)


@given(
    st.lists(st.integers(1, 50), min_size=1, max_size=3),
    st.sampled_from(["f4", "f8"]),
    st.integers(0, 6),
    st.slices(50),
)
def test_any_array_comes_back_within_its_bound(kind, shape, dtype, digits, rows):
    array = smooth(shape, dtype)
    data = tilework.compress(kind(array), abs_error=10.0**-digits)
    assert tilework.compressed_info(data) == (array.shape, array.dtype.name, 10.0**-digits)
    whole = kind.back(tilework.decompress(data))
    assert whole.dtype == dtype
    assert abs(whole.astype(float) - array).max() <= 10.0**-digits
    rows = slice(rows.start, rows.stop)
    np.testing.assert_array_equal(kind.back(tilework.decompress(data, rows)), whole[rows])
    np.testing.assert_array_equal(tilework.decompress(kind.back(data).tobytes()), whole)
    np.testing.assert_array_equal(tilework.decompress(data, device="cpu"), whole)


def test_bytes_on_the_host_decode_on_a_gpu():
    data = bytes(tilework.compress(smooth((40, 40)), rel_error=1e-3))
    if len(tilework.devices()) == 1:
        with pytest.raises(tilework.Error, match="cannot use cuda:0"):
            tilework.decompress(data, device="cuda")
        return
    array = tilework.decompress(data, box=np.s_[:3, -4:], device="cuda")
    assert array.__dlpack_device__() == (2, 0)
    assert array.tolist() == tilework.decompress(data)[:3, -4:].tolist()


def test_bad_arguments():
    data = tilework.compress([1.0, 2], 0)
    with pytest.raises(TypeError, match="one of"):
        tilework.compress([1.0], 1, 1)
    with pytest.raises(TypeError, match="int64"):
        tilework.compress([1], 1)
    with pytest.raises(ValueError, match="without steps"):
        tilework.decompress(data, np.s_[::2])
    with pytest.raises(tilework.Error, match="truncated"):
        tilework.decompress(data[:-1])
    with pytest.raises(TypeError, match="expected float32"):
        tilework.wavelet_forward(np.ones((2, 2, 2)))


def test_the_transform_of_a_constant_is_one_number_and_it_inverts(kind):
    flat = kind.back(tilework.wavelet_forward(kind(np.ones((1, 32, 32, 32), "f4"))))
    assert flat.flat[0] == pytest.approx(32**1.5)
    assert abs(flat.ravel()[1:]).max() < 1e-3
    volume = smooth((33, 20, 70))
    forward = tilework.wavelet_forward(kind(volume))
    back = tilework.wavelet_inverse(forward, out=None if kind.library == "jax" else forward)
    np.testing.assert_allclose(kind.back(back), volume, atol=1e-5)


@pytest.mark.parametrize("shards", [None, (2, 2, 40, 40)])
def test_another_process_opens_what_zarr_stored(tmp_path, shards):
    zarr = pytest.importorskip("zarr")
    from tilework.zarr import TileworkCodec

    volume = smooth((2, 3, 50, 45))
    options = {"serializer": TileworkCodec(abs_error=1e-3), "compressors": None, "shards": shards}
    zarr.create_array(tmp_path / "a", data=volume, chunks=(2, 2, 40, 20), **options)
    assert (
        sum(path.stat().st_size for path in tmp_path.rglob("[0-9]") if path.is_file())
        < volume.nbytes / 2
    )
    reader = "import zarr, numpy; numpy.save('b.npy', zarr.open_array('a')[:])"
    subprocess.run([sys.executable, "-c", reader], cwd=tmp_path, check=True)
    assert abs(np.load(tmp_path / "b.npy") - volume).max() <= 1e-3
    with pytest.raises(TypeError, match="int32"):
        zarr.create_array(tmp_path / "c", shape=(4,), dtype="i4", serializer=options["serializer"])


def test_xarray_stores_with_it_and_its_metadata_is_fixed(tmp_path):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("zarr")
    from tilework.zarr import TileworkCodec

    data = xarray.Dataset({"t": (("y", "x"), smooth((30, 40), "f8"))})
    encoding = {"t": {"serializer": TileworkCodec(rel_error=0.25), "compressors": None}}
    data.to_zarr(tmp_path / "a", encoding=encoding, consolidated=False)
    codecs = json.loads((tmp_path / "a" / "t" / "zarr.json").read_text())["codecs"]
    assert codecs == [{"name": "tilework", "configuration": {"rel_error": 0.25}}]
    assert 0 < abs(xarray.open_zarr(tmp_path / "a", consolidated=False).t - data.t).max() <= 0.5
