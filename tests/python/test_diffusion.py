"""Compares the diffusion solver with SciPy's direct one, on a matrix built from the definition."""

import numpy as np
import pytest
import tilework as tw
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve


def system(k, a, spacing, boundary):
    """Returns the matrix, and what the fixed faces add to the right-hand side."""
    cells = np.arange(k.size).reshape(k.shape)
    weights, ground, fixed = (
        sparse.csr_array((k.size, k.size)),
        a + np.zeros(k.shape),
        np.zeros(k.shape),
    )
    for axis, (side, ends) in enumerate(zip(spacing, boundary, strict=True)):
        here, there = (np.moveaxis(each, axis, 0) for each in (cells, np.roll(cells, -1, axis)))
        i, j = (each[: None if ends[0] == "periodic" else -1].ravel() for each in (here, there))
        mean = 2 * k.flat[i] * k.flat[j] / np.maximum(k.flat[i] + k.flat[j], 1e-300)
        weights += sparse.csr_array((mean * (i != j) / side**2, (i, j)), weights.shape)
        for end, value in zip((0, -1), ends, strict=True):
            if not isinstance(value, str):
                ground.flat[here[end]] += 2 * k.flat[here[end]] / side**2
                fixed.flat[here[end]] += 2 * k.flat[here[end]] / side**2 * value
    weights += weights.T
    weights.eliminate_zeros()
    return weights, ground.ravel(), fixed.ravel()


def exact(k, a, spacing, boundary, source):
    """Returns a source that has a solution, and that solution."""
    weights, ground, fixed = system(k, a, spacing, boundary)
    count, region = connected_components(weights)
    floats = np.bincount(region, ground, count) == 0

    def centred(values):
        return values - (floats * np.bincount(region, values) / np.bincount(region))[region]

    source = centred(source.ravel())
    ground[np.unique(region, return_index=True)[1][floats]] = max(weights.max(), 1e-9)
    matrix = sparse.diags_array(weights.sum(1) + ground) - weights
    return source.reshape(k.shape), centred(spsolve(matrix.tocsc(), source + fixed)).reshape(
        k.shape
    )


@given(data=st.data())
def test_any_problem_matches_a_direct_solve(kind, data):
    rank = data.draw(st.integers(2, 3))
    shape = [data.draw(st.sampled_from([1, 2, 3, 9, 17] + [50] * (rank == 2))) for _ in range(rank)]
    face = st.sampled_from(["no_flux", "no_flux", 0.0, -2.5])
    boundary = [data.draw(st.just(("periodic",) * 2) | st.tuples(face, face)) for _ in shape]
    spacing = [data.draw(st.sampled_from([1.0, 1.0, 0.3, 7.0])) for _ in shape]
    generator = np.random.default_rng(data.draw(st.integers(0, 99)))
    k = 10 ** (data.draw(st.sampled_from([0, 1, 4])) * generator.random(shape))
    k *= generator.random(shape) >= data.draw(st.sampled_from([0, 0, 0.2, 0.6]))
    a = data.draw(st.sampled_from([0.0, 0.0, 0.5, generator.random(shape) ** 4]))
    source, expected = exact(k, a, spacing, boundary, generator.normal(size=shape))
    given_a = kind(a) if np.ndim(a) else a
    solver = tw.DiffusionSolver(shape, kind(k), given_a, spacing=spacing, boundary=boundary)
    found = kind.back(solver.solve(kind(source), tolerance=1e-12))
    np.testing.assert_allclose(found, expected, atol=1e-7 * abs(expected).max() + 1e-12)


@pytest.mark.parametrize("rank", [2, 3])
def test_the_error_is_of_second_order(kind, rank):
    def error(n):
        *others, x = np.meshgrid(*[(np.arange(n) + 0.5) / n] * rank, indexing="ij")
        waves = np.prod([np.cos(2 * np.pi * y) for y in others], axis=0)
        k, u, slope = 1 + x**2, np.sin(np.pi * x) * waves, np.pi * np.cos(np.pi * x) * waves
        source = k * np.pi**2 * (1 + 4 * len(others)) * u - 2 * x * slope + 3 * u
        boundary = ["no_flux", "periodic", 0][-rank:]
        solver = tw.DiffusionSolver(u.shape, kind(k), 3, spacing=1 / n, boundary=boundary)
        found = kind.back(solver.solve(kind(source), tolerance=1e-9))
        return np.array([abs(found - u).max(), abs(kind.back(solver.flux(-1)) + k * slope).max()])

    np.testing.assert_allclose(error(24) / error(48), 4, rtol=0.1)


@pytest.mark.parametrize("shape", [(64, 64), (700, 700), (20, 20, 20), (80, 80, 80)])
@pytest.mark.parametrize(
    ("medium", "limit"), [("uniform", 15), ("grains", 30), ("random", 30), ("binary", 30)]
)
def test_iterations_are_few_at_any_size(shape, medium, limit):
    generator = np.random.default_rng(0)
    noise = generator.random(shape)
    k = {
        "uniform": 1,
        "grains": 1e4 ** (ndimage.gaussian_filter(noise, 3) > 0.5),
        "random": 1e4**noise,
        "binary": 1e4 ** (noise > 0.5),
    }
    solver = tw.DiffusionSolver(shape, k[medium], boundary=[0, "periodic", "no_flux"][: len(shape)])
    solver.solve(generator.random(shape))
    assert solver.iterations <= limit
    assert solver.residual <= 1e-6


def test_a_solver_is_kept_and_starts_from_a_guess(kind):
    source = np.random.default_rng(0).normal(size=(40, 70)).astype("float32")
    solver = tw.DiffusionSolver(source.shape, boundary=0)
    first = solver.solve(kind(source))
    assert kind.back(first).dtype == "float32"
    from_zero = solver.iterations
    second = solver.solve(kind(1.001 * source), guess=first)
    assert solver.iterations < from_zero
    np.testing.assert_allclose(kind.back(second), 1.001 * kind.back(first), atol=1e-4)


@pytest.mark.parametrize("unit", [1e-18, 1e18])
def test_units_do_not_matter(unit):
    source = np.random.default_rng(0).normal(size=(30, 30))
    expected = tw.DiffusionSolver((30, 30), boundary=1).solve(source)
    solver = tw.DiffusionSolver((30, 30), unit, spacing=1 / unit, boundary=unit)
    np.testing.assert_allclose(solver.solve(source * unit**4) / unit, expected, atol=1e-5)


def test_a_sparse_grid_has_walls_where_cells_are_absent(kind):
    generator = np.random.default_rng(0)
    mask = ndimage.gaussian_filter(generator.normal(size=(20, 30, 25)), 1) > 0.05
    k, boundary = (
        mask * (1 + generator.random(mask.shape)),
        [(1, 0), ("periodic",) * 2, ("no_flux",) * 2],
    )
    source, expected = exact(k, 0, [1] * 3, boundary, generator.normal(size=mask.shape))
    box = (-3, 5, 100), (17, 35, 125)
    grid = tw.SparseGrid.from_mask(kind(mask), box[0])
    fields = [tw.SparseField(grid, "float64") for _ in range(2)]
    for field, values in zip(fields, (k, source), strict=True):
        field.assign(kind(values), box[0])
    found = tw.DiffusionSolver(grid, fields[0], boundary=boundary, box=box).solve(
        fields[1], tolerance=1e-10
    )
    np.testing.assert_allclose(kind.back(found.to_dense(box)), expected, atol=1e-6)


ONES = np.ones((20, 20))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("there is no solution", lambda: tw.DiffusionSolver((20, 20)).solve(ONES)),
        (
            "not converged in 1 it",
            lambda: tw.DiffusionSolver((20, 20), boundary=0).solve(1, max_iterations=1),
        ),
        ("conductivity has the value -1", lambda: tw.DiffusionSolver((20, 20), -ONES)),
        ("source holds NaN", lambda: tw.DiffusionSolver((20, 20)).solve(ONES * np.nan)),
        (r"has shape \(20, 20\); expected \(20, 9\)", lambda: tw.DiffusionSolver((20, 9), ONES)),
        (
            "only one face of axis 1",
            lambda: tw.DiffusionSolver((20, 20), ONES, boundary=[0, (0, "periodic")]),
        ),
        (
            "expected one of no_flux, periodic",
            lambda: tw.DiffusionSolver((20, 20), boundary="wrap"),
        ),
        ("the spacing is 0", lambda: tw.DiffusionSolver((20, 20), ONES, spacing=0)),
        ("two or three sizes", lambda: tw.DiffusionSolver((20,))),
    ],
)
def test_bad_problems_are_named(message, call):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("axis", "mean"), [(0, 10 / (3 / 2 + 7 / 0.01)), (1, (3 * 2 + 7 * 0.01) / 10)]
)
def test_phases_in_series_and_in_parallel_give_the_exact_means(kind, axis, mean):
    scan = np.zeros((10, 12, 5), "uint8")
    scan[3:] = 4
    result = tw.tortuosity(kind(scan), axis, phases={0: 2, 4: 0.01}, tolerance=1e-12, fields=True)
    assert result.diffusivity == pytest.approx(mean, rel=1e-10)
    assert result.tortuosity == pytest.approx((3 * 2 + 7 * 0.01) / 10 / mean, rel=1e-10)
    flux = kind.back(result.flux)
    through_planes = flux[axis].mean(tuple({0, 1, 2} - {axis}))
    np.testing.assert_allclose(through_planes, -mean / scan.shape[axis], rtol=1e-4)


def test_tortuosity_returns_the_concentration_and_the_flux(kind):
    mask = np.ones((6, 8), bool)
    mask[2:] = False
    mask[4, 3] = True
    result = tw.tortuosity(kind(mask), 1, fields=True)
    concentration, flux = kind.back(result.concentration), kind.back(result.flux)
    np.testing.assert_allclose(concentration[:2], np.tile((np.arange(8) + 0.5) / 8 - 0.5, (2, 1)))
    assert np.isnan(concentration[2:]).all()
    np.testing.assert_allclose(
        flux, [np.zeros((6, 8)), -1 / 8 * ~np.isnan(concentration)], atol=1e-12
    )
    assert len(result) == 4
    assert tw.tortuosity(kind(mask), 1).flux is None
