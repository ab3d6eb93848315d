"""Sparse grids against SciPy's dense operations."""

import copy
import math
import pickle

import numpy as np
import pytest
import tilework
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage


@given(
    st.integers(0, 999),
    st.sampled_from([2, 3]),
    st.sampled_from(["star", "box"]),
    st.sampled_from(["f4", "f8"]),
)
def test_changes_and_stencils(kind, seed, ndim, shape, dtype):
    random = np.random.default_rng(seed)
    mask = np.pad(random.random([14] * ndim) < 0.3, 3)
    values = random.integers(0, 9, mask.shape)
    near = ndimage.generate_binary_structure(ndim, 1 if shape == "star" else ndim)
    box = ([-9] * ndim, [11] * ndim)
    grid = tilework.SparseGrid.from_mask(kind(mask), -9)
    field = grid.field(dtype, background=-1)
    field.assign(kind(values), -9)
    grid.dilate(1, shape)
    grid.remove(([0] * ndim, [99] * ndim))
    values, mask = np.where(mask, values, -1), ndimage.binary_dilation(mask, near)
    mask[(slice(9, None),) * ndim] = False
    values[~mask] = -1
    np.testing.assert_array_equal(kind.back(grid.to_dense(box)), mask)

    grid.tag_boundaries(1, shape)
    inner = ndimage.binary_erosion(mask, near)
    assert (len(grid), grid.count("inner")) == (mask.sum(), inner.sum())
    weights = near * random.integers(0, 3, near.shape)
    for _ in range(2):
        values = np.where(inner, ndimage.correlate(values, weights), values)
    stepped = field.correlate(kind(weights), steps=2)
    np.testing.assert_array_equal(kind.back(stepped.to_dense(box)), values)
    grid.erode(1, shape)
    cells = kind.back(grid.coordinates())
    np.testing.assert_array_equal(kind.back(stepped.values()), values[tuple(cells.T + 9)])
    assert len(cells) == inner.sum()


@pytest.mark.parametrize(("combine", "expected"), [("sum", 5), ("keep", 1), ("replace", 4)])
def test_coordinates_and_levels(kind, combine, expected):
    cells = kind(np.array([[-1, 5], [900, 2], [-1, 5]], "i4"))
    grid = tilework.SparseGrid.from_coordinates(cells[1:2])
    field = grid.field()
    field.insert(cells, kind([1.0, 2, 4]), combine)
    assert kind.back(field.at([[-1, 5], [0, 0]])).tolist() == [expected, 0]
    assert (grid.bounds(), grid.block_count()) == (((-1, 2), (901, 6)), 2)
    other = grid.refined().coarsened()
    other.insert_box(([0, 0], [1, 2]))
    grid.merge(other)
    assert kind.back(grid.contains(kind([[0, 1], [0, 2], [900, 2]]))).tolist() == [
        True,
        False,
        True,
    ]


def test_a_grid_made_on_one_stream_is_used_on_another(kind):
    grid = tilework.SparseGrid(2, kind.device)
    grid.insert([[1, 2]])
    assert grid.coordinates().tolist() == [[1, 2]]
    if kind.library == "cupy":
        with __import__("cupy").cuda.Stream(non_blocking=True):
            grid.insert(kind([[3, 4]]))
            assert grid.coordinates().tolist() == [[1, 2], [3, 4]]


def test_bad_arguments():
    grid = tilework.SparseGrid(2)
    for call, error, cause in [
        (lambda: grid.insert([[1, 2, 3]]), ValueError, "rows of 2"),
        (lambda: grid.insert([[0.5, 1]]), TypeError, "integers"),
        (lambda: grid.insert([[2**23, 0]]), ValueError, "2\\^23"),
        (lambda: grid.dilate(1, "ball"), ValueError, "shape is 'ball'"),
        (lambda: grid.field("i4"), ValueError, "dtype is 'int32'"),
        (lambda: grid.field().correlate(np.ones((2, 3))), ValueError, "1, 3 or 5"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_tortuosity(kind):
    mask = np.ones((6, 4, 5))
    mask[:, 1] = 0
    assert tilework.tortuosity(kind(mask))[:3] == pytest.approx((0.75, 0.75, 1), rel=1e-14)
    assert tilework.tortuosity(kind(mask[..., 0] > 0), axis=-1).tortuosity == math.inf
    # Seven conductors in series, in a box 4 long and 4 wide.
    bent = np.array([[1, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 1]], "i2")
    assert tilework.tortuosity(kind(bent)).diffusivity == pytest.approx(1 / 7)


@pytest.mark.parametrize("shape", [(0, 0), (37, 21), (9, 20, 13)])
@pytest.mark.parametrize("duplicate", [lambda it: pickle.loads(pickle.dumps(it)), copy.deepcopy])
def test_grids_and_fields_are_pickled(kind, shape, duplicate):
    dense = np.random.default_rng(7).random(shape)
    grid = tilework.SparseGrid.from_mask(kind(dense < 0.9), origin=-5)
    grid.tag_boundaries()
    fields = [grid.field("float32", 7), grid.field("float64", -1)]
    for field in fields:
        field.assign(kind(dense), origin=-5)
    first, second = duplicate(fields)
    assert first.grid is second.grid is not grid
    for which in ("present", "padding"):
        found, expected = (kind.back(one.coordinates(which)) for one in (first.grid, grid))
        np.testing.assert_array_equal(found, expected)
    for found, field in zip((first, second), fields, strict=True):
        box = (-6, 40)
        np.testing.assert_array_equal(
            kind.back(found.to_dense(box)), kind.back(field.to_dense(box)), strict=True
        )
    first.grid.insert_box((50, 52))
    assert len(second.values()) == len(grid) + 2 ** len(shape)
