"""SEG-Y files of our own making, written byte by byte and read back by segyio."""

import numpy as np
import pytest

TYPES = {1: "u4", 2: "i4", 3: "i2", 5: "f4", 8: "i1"}


def ibm(values):
    fraction, exponent = np.frexp(np.abs(values.astype(float)))
    power = -(-exponent // 4)
    digits = np.ldexp(fraction, 24 + exponent - 4 * power).astype(np.uint32)
    words = (values < 0).astype(np.uint32) << 31 | (power + 64).astype(np.uint32) << 24 | digits
    return np.where(values == 0, 0, words)


def grid(lines, length):
    """The inline and crossline of each trace."""
    return np.stack(np.meshgrid(np.arange(lines) + 100, 2 * np.arange(length), indexing="ij"), -1)


def write_segy(path, values, keys, code=5, order=">", extended=0):
    traces = values.reshape(-1, values.shape[-1])
    count, samples = traces.shape

    def stored(numbers, dtype):
        return np.asarray(numbers).astype(order + dtype).reshape(-1, 1).view("u1")

    # No byte is zero by default, so that one which is lost or moved shows.
    lead = (np.arange(3600 + 3200 * extended) * 7 % 251 + 1).astype("u1")
    lead[3260:3506] = 0
    for byte, number in {3217: 4000, 3221: samples, 3225: code, 3505: extended}.items():
        lead[byte - 1 : byte + 1] = stored(number, "u2")
    headers = ((np.arange(240) * 5 + np.arange(count)[:, None] // 3) % 255 + 1).astype("u1")
    for byte, number in {109: 8, 115: samples, 117: 4000, 215: 0}.items():
        headers[:, byte - 1 : byte + 1] = stored(number, "u2")
    headers[:, 188:196] = stored(keys, "i4").reshape(count, 8)
    body = stored(ibm(traces) if code == 1 else traces, TYPES[code]).reshape(count, -1)
    path.write_bytes(lead.tobytes() + np.hstack([headers, body]).tobytes())


def open_segy(path, order=">"):
    segyio = pytest.importorskip("segyio")
    return segyio.open(str(path), ignore_geometry=True, endian="big" if order == ">" else "little")


def samples_of(path, order=">"):
    with open_segy(path, order) as file:
        return file.trace.raw[:].astype(float)


def headers_of(path, order=">"):
    """The bytes before the first trace, and those of each trace's header."""
    with open_segy(path, order) as file:
        lead, count = 3600 + 3200 * file.ext_headers, file.tracecount
    content = np.fromfile(path, "u1")
    return content[:lead].tobytes(), content[lead:].reshape(count, -1)[:, :240].tobytes()
