"""Compares rules on every kind of array with the same functions run by NumPy on whole arrays.

Each rule takes a second or two to compile, so one serves many cases where it can.
"""

import itertools

import numpy as np
import pytest
import scipy.special
import tilework as tw
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

MODES = ["constant", "nearest", "wrap", "reflect", "mirror", "odd_reflect", "odd_mirror"]


def beyond(position, size, ends):
    """Returns the cell that supplies a position, or None for the constant, and its sign."""
    if 0 <= position < size:
        return position, 1
    mode = ends[position >= size]
    if mode == "constant":
        return None, 1
    if mode in ("nearest", "wrap"):
        return (position % size if mode == "wrap" else min(max(position, 0), size - 1)), 1
    sign = -1 if mode.startswith("odd") else 1
    if mode.endswith("mirror") and size == 1:
        return 0, sign
    twice_the_axis = [-1, 2 * size - 1] if mode.endswith("reflect") else [0, 2 * size - 2]
    cell, further = beyond(twice_the_axis[position >= size] - position, size, ends)
    return cell, sign * further


class Shifted:
    """The window of every cell at once."""

    def __init__(self, array, mode="constant", cval=0):
        self.array, self.cval = array, cval
        axes = [mode] * array.ndim if isinstance(mode, str) else mode
        self.ends = [(ends, ends) if isinstance(ends, str) else ends for ends in axes]

    def __getitem__(self, offsets):
        values, is_constant = self.array, np.zeros(self.array.shape, bool)
        for axis, offset in enumerate(np.atleast_1d(offsets)):
            size = values.shape[axis]
            cells, signs = zip(
                *(beyond(k + int(offset), size, self.ends[axis]) for k in range(size)), strict=True
            )
            along = [-1 if each == axis else 1 for each in range(values.ndim)]
            values = values.take([cell or 0 for cell in cells], axis)
            if min(signs) < 0:
                values = np.where(np.reshape(signs, along) < 0, -values, values)
            is_constant |= np.reshape([cell is None for cell in cells], along)
        return np.where(is_constant, self.array.dtype.type(self.cval), values)


def numbers(shape, dtype="float32", seed=0):
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.uniform(-2, 2, shape).astype(dtype)
    return generator.integers(0, 2**64, shape, np.uint64).astype(dtype)


@tw.rule
def wave(now, before, speed, dt):
    ring = now[-1, 0] + now[1, 0] + now[0, -1] + now[0, 1] - 4 * now[0, 0]
    return 2 * now[0, 0] - before[0, 0] + (dt * speed[0, 0]) ** 2 * ring, now[0, 0]


@pytest.mark.parametrize(("mode", "steps", "dt"), [("wrap", 21, 0.2), ("reflect", 4, 0.1)])
def test_a_wave_steps_as_numpy_does(kind, mode, steps, dt):
    now, before, speed = (numbers((150, 333), seed=seed) for seed in range(3))
    found = tw.stencil(
        wave, kind(now), kind(before), tw.fixed(kind(speed)), dt, steps=steps, mode=mode
    )
    for _ in range(steps):
        now, before = wave(Shifted(now, mode), Shifted(before), Shifted(speed), dt)
    for array, expected in zip(found, (now, before), strict=True):
        # The CPU rounds each operation as NumPy does, and a GPU fuses multiplies and adds.
        tolerance = 0 if kind.device == "cpu" else 1e-4
        np.testing.assert_allclose(kind.back(array), expected, 0, tolerance, strict=True)


@tw.rule
def mixed(a, b, c, d):
    """Weighs every tap differently in modular arithmetic, so one wrong read always shows."""
    taps = [(0, 0, 2), (0, 0, -2), (0, -1, 0), (0, 1, 0), (2, 0, 0), (-1, 0, 0)]
    total = sum(a[at] * (2 * k + 3) + b[at] * (2 * k + 41) for k, at in enumerate(taps))
    return total + c[0, 0, 0], total ^ d[0, 0, 0]


@tw.rule
def crowded(*windows):
    """A GPU reads this many windows without shared memory."""
    a, b, c = windows[:3]
    first, second = mixed(a, b, *windows[3:])
    return first + c[-2, 0, 0], second + 3 * c[0, 0, 1], first ^ c[0, 1, 0]


@tw.rule
def staggered(a, b, c, d, e):
    """Reads each window along one axis alone."""
    return a[2, 0, 0] - b[0, -2, 0], c[0, 0, 2] + d[0, 0, 0], e[0, 0, 0] * c[0, 0, -1] + a[-1, 0, 0]


@tw.rule
def lone(a):
    return sum(
        a[at] * (2 * k + 3) for k, at in enumerate([(0, 0, 1), (0, -1, 0), (1, 0, 0), (-1, 0, 0)])
    )


@tw.rule
def corners(a):
    return a[-2, 1] * 3 + a[1, -3] * 5 + a[2, 2] * 7 + a[0, 0]


@st.composite
def boundaries(draw, wraps):
    ends = st.sampled_from([mode for mode in MODES if mode != "wrap"])
    return [("wrap", "wrap") if is_wrapped else (draw(ends), draw(ends)) for is_wrapped in wraps]


@pytest.mark.parametrize(
    ("rule", "rank", "windows"),
    [(mixed, 3, 2), (crowded, 3, 3), (staggered, 3, 3), (lone, 3, 1), (corners, 2, 1)],
)
@given(data=st.data())
def test_each_face_of_each_field_has_its_own_boundary(kind, rule, rank, windows, data):
    shape = [
        data.draw(st.sampled_from(sizes))
        for sizes in ([1, 2, 21], [1, 3, 19], [1, 5, 72, 201, 601])
    ]
    wraps = [data.draw(st.integers(0, 3)) == 0 for _ in range(rank)]
    modes = [data.draw(boundaries(wraps)) for _ in range(windows)]
    steps = data.draw(st.integers(0, 4))
    fields = [numbers(shape[-rank:], "int32", seed) for seed in range(windows + 2 * (windows > 1))]
    marked = [tw.bounded(kind(fields[k]), modes[k], k + 7) for k in range(windows)]
    fixed = [tw.fixed(kind(field)) for field in fields[windows:]]
    found = tw.stencil(rule, *marked, *fixed, steps=steps)
    for _ in range(steps):
        bounded = [Shifted(fields[k], modes[k], k + 7) for k in range(windows)]
        results = rule(*bounded, *map(Shifted, fields[windows:]))
        fields[:windows] = results if windows > 1 else [results]
    for array, expected in zip(found if windows > 1 else [found], fields, strict=False):
        np.testing.assert_array_equal(kind.back(array), expected, strict=True)


EXACT = """add subtract multiply divide floor_divide remainder fmod minimum maximum fmin fmax less
    less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor logical_not
    negative positive absolute sign square floor ceil trunc isnan isinf isfinite"""
OF_INTEGERS = "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"
OF_FLOATS = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin
    arccos arctan arcsinh arccosh arctanh arctan2 hypot power float_power reciprocal rint fabs
    copysign signbit heaviside deg2rad degrees"""


@tw.rule
def apply_all(a, b, functions):
    return [function(*(a, b)[: function.nin]) for function in functions]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint16", "int64"])
def test_ufuncs_have_numpys_values_and_types(kind, dtype):
    is_float = dtype.startswith("float")
    names = f"{EXACT} {OF_FLOATS if is_float else OF_INTEGERS}".split()
    functions = [getattr(np, name) for name in names] + [scipy.special.erf] * is_float
    if is_float:
        special = np.array([np.nan, np.inf, -np.inf, 0, 1, -1, 0.5, 2.5, -7.25, 3], dtype)
    else:
        limits = np.iinfo(dtype)
        special = np.array([limits.min, limits.max, 0, 1, -1, 2, -3, 7, 64]).astype(dtype)
    special = np.concatenate([special, numbers(6, dtype)])
    a, b = (np.array(each) for each in zip(*itertools.product(special, special), strict=True))
    found = tw.stencil(apply_all, kind(a), kind(b), functions)
    with np.errstate(all="ignore"):
        expected = apply_all(a, b, functions)
    for function, array, wanted in zip(functions, found, expected, strict=True):
        is_exact = function.__name__ in EXACT.split() or wanted.dtype.kind != "f"
        array = kind.back(array)
        assert array.dtype == wanted.dtype, function
        if is_exact:
            np.testing.assert_array_equal(array, wanted, str(function))
        else:
            np.testing.assert_allclose(
                array, wanted, 8 * np.finfo(dtype).eps, 0, err_msg=str(function)
            )


def expressions():
    """Returns functions of an int16 window, a uint8 one, a float32 one, an integer and a float."""
    offsets = st.tuples(st.integers(-2, 2), st.integers(-2, 2))
    arrays = st.builds(lambda k, at: lambda *given: given[k][at], st.integers(0, 2), offsets)
    scalars = st.sampled_from(
        [lambda *given: given[3], lambda *given: given[4] / 4, lambda *_: 3, lambda *_: -0.5]
    )
    binary = st.sampled_from(
        [np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.floor_divide]
    )

    def extend(parts):
        return st.builds(
            lambda ufunc, a, b, swap: lambda *given: ufunc(*[a(*given), b(*given)][::swap]),
            binary, parts, parts | scalars, st.sampled_from([1, -1]),
        ) | st.builds(
            lambda a, b, c, d: lambda *given: np.where(a(*given) < b(*given), c(*given), d(*given)),
            parts, parts | scalars, parts, parts | scalars,
        )  # fmt: skip

    return st.recursive(arrays, extend, max_leaves=6)


@settings(max_examples=max(settings().max_examples // 15, 2), phases=[Phase.generate])
@given(functions=st.lists(expressions(), min_size=10, max_size=10), mode=st.sampled_from(MODES))
def test_random_rules_match_numpy(kind, functions, mode):
    # The floats are small multiples of 1/4, so fusing a multiply and an add rarely changes them.
    arrays = [numbers((37, 70), "int16") % 40 - 20, numbers((37, 70), "uint8", 1)]
    arrays.append(np.rint(8 * numbers((37, 70))) / 4)

    def everything(*given):
        return [function(*given) for function in functions]

    found = tw.stencil(everything, *map(kind, arrays), 5, 3.0, mode=mode, cval=2)
    with np.errstate(all="ignore"):
        expected = everything(*(Shifted(array, mode, 2) for array in arrays), 5, 3.0)
    for array, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(kind.back(array), wanted, 1e-6, strict=True)


@tw.rule
def life(cells):
    ring = sum(cells[y, x] for y in (-1, 0, 1) for x in (-1, 0, 1)) - cells
    return (ring == 3) | ((ring == 2) & (cells == 1))


def test_a_glider_goes_round_a_torus_and_keeps_its_type(kind):
    glider = np.zeros((40, 40), "uint8")
    glider[:3, :3] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    found = kind.back(tw.stencil(life, kind(glider), steps=4 * 39, mode="wrap"))
    np.testing.assert_array_equal(found, np.roll(glider, (39, 39), (0, 1)), strict=True)


@tw.rule
def stamp(u, scale):
    y, x = tw.index()
    new = u + tw.where(x > y, scale, 0.25) * (100 * y + x) + np.sqrt(4.0) * tw.step()
    return new, abs(new - u)


@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_index_step_box_and_reduction(kind, reduce):
    start = np.rint(numbers((30, 50)))
    found, total = tw.stencil(
        stamp, kind(start), 0.5, steps=3, first_step=10, box=((2, 3), (20, 44)), reduce=reduce
    )
    y, x = np.mgrid[2:20, 3:44]
    change = np.where(x > y, 0.5, 0.25) * (100 * y + x)
    start[2:20, 3:44] += 3 * change + 2 * (10 + 11 + 12)
    np.testing.assert_array_equal(kind.back(found), start, strict=True)
    assert kind.back(total) == getattr(np, reduce)(change + 2 * 12)


def test_out_may_be_a_pointwise_argument_but_not_a_window(kind):
    if kind.library == "jax":
        pytest.skip("JAX's arrays are immutable")
    now, before, speed = (numbers((20, 90), seed=seed) for seed in range(3))
    expected, _ = wave(Shifted(now), Shifted(before), Shifted(speed), 0.1)
    arrays = kind(now), kind(before), kind(speed)
    found, copied = tw.stencil(wave, *arrays, 0.1, out=(arrays[1], None))
    assert found is arrays[1]
    np.testing.assert_allclose(kind.back(found), expected, atol=1e-6)
    np.testing.assert_array_equal(kind.back(copied), now)
    with pytest.raises(tw.Error, match="output 0 overlaps input 0"):
        tw.stencil(wave, *arrays, 0.1, out=(arrays[0], None))


def test_views_with_any_strides_are_read_and_written():
    now, before, speed = numbers((70, 60, 3))[::-1, ::2].T
    speed = np.broadcast_to(speed[:, :1], now.shape)
    out = np.zeros((70, 30), "float32").T
    tw.stencil(wave, now, before, speed, 0.1, mode="mirror", out=(out, None))
    expected, _ = wave(Shifted(now, "mirror"), Shifted(before), Shifted(speed), 0.1)
    np.testing.assert_array_equal(out, expected)


def test_sources_and_receivers_are_interpolated_at_each_step(kind):
    shape, steps = (40, 70), 25
    sources = np.array([[10.25, 20.5], [10.75, 20.0], [39, 69]])
    receivers = np.array([[12.5, 22.125], [0, 0], [38.5, 69], [10, 20]])
    amplitudes = numbers((steps, 3))

    def weights(points):
        hats = [np.maximum(1 - abs(points[:, [k]] - np.arange(shape[k])), 0) for k in range(2)]
        return hats[0][:, :, None] * hats[1][:, None, :]

    now, before, speed = np.zeros(shape, "float32"), np.zeros(shape, "float32"), numbers(shape)
    found, _, record, delayed = tw.stencil(
        *(wave, kind(now), kind(before), tw.fixed(kind(speed)), 0.3),
        steps=steps,
        inject=tw.Injection(sources, amplitudes),
        sample=[tw.Sampling(tw.Points(receivers)), tw.Sampling(receivers, output=1)],
    )
    expected = []
    for row in amplitudes:
        now, before = wave(Shifted(now), Shifted(before), Shifted(speed), 0.3)
        now = now + np.tensordot(row, weights(sources), 1)
        expected.append(np.tensordot(weights(receivers), now))
    np.testing.assert_allclose(kind.back(found), now, atol=1e-4)
    np.testing.assert_allclose(kind.back(record), expected, atol=1e-4)
    np.testing.assert_array_equal(kind.back(delayed)[1:], kind.back(record)[:-1])


@tw.rule
def insulated(u, present, rate):
    around = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    new = u[0, 0] + rate * sum(np.where(present[at], u[at] - u[0, 0], 0) for at in around)
    return new, new


def test_a_rule_runs_on_a_sparse_grid(kind):
    mask, start = numbers((45, 60)) > -1, numbers((45, 60), seed=1)
    grid = tw.SparseGrid.from_mask(kind(mask))
    field = tw.SparseField(grid)
    field.assign(kind(start))
    found, total = tw.stencil(insulated, field, grid, 0.2, steps=7, reduce="sum")
    expected = start * mask
    for _ in range(7):
        expected = insulated(Shifted(expected), Shifted(mask), 0.2)[0] * mask
    np.testing.assert_allclose(kind.back(found.to_dense(((0, 0), (45, 60)))), expected, atol=1e-6)
    assert kind.back(total) == pytest.approx(start[mask].sum(dtype=float), abs=1e-4)


@tw.rule
def bin_of(x, weight, bins):
    return np.floor((x + 1.5) * (bins / 3)).astype(int)


@tw.rule
def summary(x, weight, bins):
    return x, 1, weight


@tw.rule
def merge(a, b):
    return np.minimum(a[0], b[0]), a[1] + b[1], a[2] ^ b[2]


@pytest.mark.parametrize("bins", [0, 24, 3 << 17])
def test_reduce_by_bin_with_an_operator_on_tuples(kind, bins):
    x, weight = numbers((3, 2, 100, 501)), numbers((3, 2, 100, 501), "int16")
    found = tw.reduce_by_bin(
        bin_of, summary, merge, kind(x), kind(weight), bins, bins=bins, identity=(np.inf, 0, 0)
    )
    keys = bin_of(x, weight, bins)
    kept = (keys >= 0) & (keys < bins)
    expected = np.full(bins, np.inf, "float32"), np.zeros(bins, "int64"), np.zeros(bins, "int16")
    np.minimum.at(expected[0], keys[kept], x[kept])
    np.add.at(expected[1], keys[kept], 1)
    np.bitwise_xor.at(expected[2], keys[kept], weight[kept])
    for array, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(kind.back(array), wanted, strict=True)


@pytest.mark.parametrize(("value", "operator"), [(None, "sum"), (lambda image: image, "max")])
def test_reduce_by_bin_makes_a_radial_profile(kind, value, operator):
    image = numbers((90, 131))

    def radius(image):
        y, x = tw.index()
        return np.hypot(y - 40.2, x - 60.1).astype(int)

    found = kind.back(tw.reduce_by_bin(radius, value, operator, kind(image), bins=50))
    rings = np.hypot(*(np.indices(image.shape) - [[[40.2]], [[60.1]]])).astype(int)
    expected = [(np.max if value else np.size)(image[rings == ring]) for ring in range(50)]
    np.testing.assert_array_equal(found, expected)
