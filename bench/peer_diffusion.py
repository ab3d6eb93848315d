"""Times the diffusion solver, set-up included, beside PyAMG on the CPU and a copy on a GPU.

The source is random, two faces are fixed, and both solvers reduce the residual by 1e-6. PyAMG gets
its matrix ready made, and has the faster of its two main methods with conjugate gradients.

OMP_NUM_THREADS=1 python3 bench/peer_diffusion.py cpu
python3 bench/peer_diffusion.py cuda
"""

import sys
import timeit
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

tilework = import_module("tilework")

Array = Any


def media(xp: Any, shape: tuple[int, ...]) -> Iterator[tuple[str, Array]]:  # noqa: ANN401
    noise = xp.random.default_rng(0).random(shape)
    yield "uniform", xp.ones(shape)
    yield "grains", 1e4 ** (tilework.gaussian_filter(noise, 3) > 0.5)
    yield "random", 1e4**noise
    yield "binary", 1e4 ** (noise > 0.5)


def matrix_of(k: Array) -> Array:
    sparse = import_module("scipy.sparse")
    cells, ground = np.arange(k.size, dtype="int32").reshape(k.shape), np.zeros(k.shape)
    ground[[0, -1]] = 2 * k[[0, -1]]
    weights = sparse.csr_matrix((k.size, k.size))
    for axis in range(k.ndim):
        i, j = (np.delete(cells, end, axis).ravel() for end in (-1, 0))
        weights += sparse.csr_matrix((2 / (1 / k.flat[i] + 1 / k.flat[j]), (i, j)), weights.shape)
    weights += weights.T
    return (sparse.diags(weights @ np.ones(k.size) + ground.ravel()) - weights).tocsr()


def pyamg_seconds(matrix: Array, source: Array) -> float:
    pyamg = import_module("pyamg")
    times = []
    for method in (pyamg.ruge_stuben_solver, pyamg.smoothed_aggregation_solver):
        start = timeit.default_timer()
        _, status = method(matrix).solve(
            source, tol=1e-6, accel="cg", maxiter=500, return_info=True
        )
        times.append(timeit.default_timer() - start if status == 0 else np.inf)
    return min(times)


def report(xp: Any, name: str, k: Array) -> None:  # noqa: ANN401
    source = xp.random.default_rng(1).random(k.shape) - 0.5
    boundary = [0] + ["no_flux"] * (k.ndim - 1)
    solver = tilework.DiffusionSolver(k.shape, k, boundary=boundary)
    solution = solver.solve(source)
    again = min(timeit.repeat(lambda: solver.solve(source), number=1, repeat=3))
    whole = timeit.Timer(
        lambda: tilework.DiffusionSolver(k.shape, k, boundary=boundary).solve(source)
    )
    seconds = min(whole.repeat(3, 1))
    print(
        f"{name} {k.shape}: {solver.iterations} iterations, {seconds:.3f} s, {again:.3f} s again",
        end="; ",
    )
    if xp is np:
        matrix = matrix_of(k)
        if np.linalg.norm(matrix @ solution.ravel() - source.ravel()) > 1.1e-6 * np.linalg.norm(
            source
        ):
            raise SystemExit("the solution is wrong")
        peer = pyamg_seconds(matrix, source.ravel())
        print(f"PyAMG {peer:.2f} s, {peer / seconds:.1f} times as long", flush=True)
    else:
        floats, spare = source.astype("float32"), source.astype("float32")
        copy = import_module("cupyx.profiler").benchmark(xp.copyto, (spare, floats), n_repeat=20)
        print(
            f"{again / solver.iterations / copy.gpu_times.min():.0f} copies of floats an iteration"
        )


def main() -> None:
    xp = import_module("cupy") if sys.argv[1:] == ["cuda"] else np
    for shape in (
        [(1024, 1024), (100,) * 3] if xp is np else [(1024, 1024), (8192, 8192), (512,) * 3]
    ):
        for name, k in media(xp, shape):
            report(xp, name, k)


if __name__ == "__main__":
    main()
