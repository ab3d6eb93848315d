"""Tests what is traced and compiled when, the cache on disk, and the messages for mistakes."""

import itertools
import math
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import tilework as tw
from tilework._jit import cache, compilers, nvrtc, sources

U = np.arange(6, dtype="float32")

SCRIPT = """
import numpy as np, tilework as tw
print(tw.stencil(lambda u: u[1] * 2, np.arange(3.0)))
"""


def test_numbers_change_without_a_new_trace_unless_python_decides_on_them():
    traces = itertools.count()

    @tw.rule
    def scaled(u, factors, is_twice):
        next(traces)
        return u * (np.sqrt(factors[0]) / factors[1]) * (2 if is_twice else 1)

    for factors, is_twice in itertools.product([(4.0, 1), (9.0, 2), (1.0, 4)], [False, True]):
        found = tw.stencil(scaled, U, factors, is_twice)
        expected = U * (math.sqrt(factors[0]) / factors[1] * (1 + is_twice))
        np.testing.assert_array_equal(found, expected, strict=True)
    assert next(traces) == 2


def test_a_change_to_what_a_rule_captures_is_seen():
    settings = types.SimpleNamespace(weights=np.array([1.0, 2.0]))
    offset = 0.0

    def weighted(u, options):
        return u * options.weights[0] + offset

    rule = tw.rule(lambda u: weighted(u, settings))
    np.testing.assert_array_equal(tw.stencil(rule, U), U)
    settings.weights[0] = 3
    np.testing.assert_array_equal(tw.stencil(rule, U), 3 * U)
    offset = math.inf
    np.testing.assert_array_equal(tw.stencil(rule, U), U + math.inf)


MISTAKES = {
    "tilework.where": lambda u: u[0] if u[0] > 0 else 0,
    "np.minimum and np.maximum": lambda u: max(u[0], u[1]),
    "math module": lambda u: math.sin(u[0]),
    "expected 1 offsets": lambda u: u[0, 1],
    "cannot be an offset": lambda u: u[tw.index()[0]],
    "cannot be sliced": lambda u: u[-1:2],
    "only an array that was given": lambda u: (2 * u)[1],
    "give it to the rule as an argument": lambda u: u * U,
    "real numbers": lambda u: u * 1j,
    "cannot use nextafter": lambda u: np.nextafter(u, 0),
    "does not fit in uint8": lambda u: u.astype("uint8") + 300,
}


@pytest.mark.parametrize(("message", "function"), MISTAKES.items())
def test_a_mistake_is_raised_at_its_line(message, function):
    with pytest.raises((TypeError, IndexError, OverflowError), match=message) as caught:
        tw.stencil(function, U)
    assert function.__code__ in [entry.frame.code.raw for entry in caught.traceback]


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (r"line \d+\) returned None", lambda: tw.stencil(lambda u: None, U)),
        ("fixed", lambda: tw.stencil(lambda a, b: a + b, U, U, steps=2)),
        (
            "Convert the array to floats",
            lambda: tw.stencil(lambda u: u / 2, U.astype(int), steps=2),
        ),
        ("holds complex64", lambda: tw.stencil(lambda u: u, U * 1j)),
        ("given 0 arrays", lambda: tw.stencil(lambda u: u, 1.0)),
        ("no tile can hold", lambda: tw.stencil(lambda u: u[900, 900], U[None])),
        ("must return one integer", lambda: tw.reduce_by_bin(lambda u: u, None, "sum", U, bins=2)),
        ("only inside a rule", tw.step),
    ],
)
def test_a_wrong_call_is_refused_before_compiling(message, call, monkeypatch):
    monkeypatch.setenv("CXX", "false")
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        call()


def ends(u):
    return u[-1] + u[1]


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("only one end of axis 0 wraps", {"mode": [("wrap", "mirror")]}),
        ("mode has 2 entries", {"mode": ("mirror", "nearest")}),
        ("expected one of constant", {"mode": "periodic"}),
        ("inside the shape", {"box": ((0,), (7,))}),
        ("steps is -1", {"steps": -1}),
        ("has shape", {"out": np.zeros(5, "float32")}),
        ("point 1 is at 5.5", {"sample": tw.Sampling([[1], [5.5]])}),
        (
            r"expected \(1, 1\), the steps by the points",
            {"inject": tw.Injection([[1]], [[1], [2]])},
        ),
    ],
)
def test_bad_options_are_named(message, options):
    with pytest.raises(ValueError, match=message):
        tw.stencil(ends, U, **options)


def test_no_name_of_the_users_reaches_the_source(monkeypatch):
    def suspicious_function(suspicious_array, suspicious_number, text):
        return suspicious_array[1] * suspicious_number * len(text)

    def refuse(source):
        raise LookupError(source.text)

    monkeypatch.setattr(compilers, "for_cpu", refuse)
    with pytest.raises(LookupError, match="struct") as caught:
        tw.stencil(suspicious_function, U, 2.0, "suspicious */")
    assert "suspicious" not in str(caught.value)


def start(folder, **variables):
    environment = os.environ | {"TILEWORK_CACHE": str(folder)} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, text=True, **pipes)


def test_the_cache_survives_a_race_and_damage_and_is_private(tmp_path):
    racers = [start(tmp_path) for _ in range(2)]
    assert [racer.communicate()[0] for racer in racers] == ["[2. 4. 0.]\n"] * 2
    (entry,) = (tmp_path / "rules").iterdir()
    assert entry.parent.stat().st_mode & 0o077 == 0
    written = entry.stat().st_mtime_ns
    assert start(tmp_path).communicate()[0] == "[2. 4. 0.]\n"
    assert entry.stat().st_mtime_ns == written
    entry.write_bytes(entry.read_bytes()[:5000])
    assert start(tmp_path).communicate()[0] == "[2. 4. 0.]\n"


def test_a_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEWORK_CACHE", str(tmp_path))
    assert cache.cached("key", lambda: b"theirs")[0].is_relative_to(tmp_path)
    (tmp_path / "rules").chmod(0o777)
    path, contents = cache.cached("key", lambda: b"ours")
    assert contents == b"ours"
    assert not path.is_relative_to(tmp_path)


def test_the_oldest_entries_go_when_the_cache_is_full(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEWORK_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    paths = []
    for age in range(5):
        paths.append(cache.cached(str(age), lambda: bytes(1000))[0])
        os.utime(paths[-1], (age, age))
    assert [path.exists() for path in paths] == [False, False, True, True, True]


def test_a_missing_compiler_is_named(tmp_path):
    assert "needs a C++ compiler" in start(tmp_path, PATH=str(tmp_path), CXX="").communicate()[0]


def star(u, *others):
    return u[1, 0, 0] + u[0, 1, 0] + sum(other[0, 0, -1] for other in others)


def test_nvrtc_compiles_every_kernel(monkeypatch):
    """This needs no GPU. Each source is taken from a call on the CPU."""
    try:
        nvrtc.library_path()
    except tw.Error:
        if Path("/usr/local/cuda").exists():
            raise
        pytest.skip("there is no NVRTC")
    forms = []

    def keep(form, *_):
        forms.append(form)
        raise LookupError

    for name in ("dense_on_cpu", "sparse", "bins"):
        monkeypatch.setattr(sources, name, keep)
    cube, field = U.reshape(1, 2, 3), tw.SparseField(tw.SparseGrid(3, "cpu"))
    for call in (
        lambda: tw.stencil(lambda u: (u[1], np.floor(u).astype(int) // 3), U, reduce="min"),
        lambda: tw.stencil(star, cube),
        lambda: tw.stencil(star, *[cube] * 5),
        lambda: tw.stencil(star, field),
        lambda: tw.reduce_by_bin(lambda u: u > 1, abs, np.hypot, U, bins=2, identity=0),
    ):
        with pytest.raises(LookupError):
            call()
    monkeypatch.undo()
    units = [sources.dense_on_gpu(form) for form in forms[:3]]
    units += [sources.dense_on_gpu(form, [True]) for form in forms[:2]]
    units += [sources.sparse(forms[3], [False], True), sources.bins(forms[4], True)]
    for unit in units:
        names, code = compilers.for_gpu(unit, 90)
        assert len(names) == len(unit.entries)
        assert all(name.encode() in code for name in names)
