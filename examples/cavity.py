"""The lid-driven cavity at a Reynolds number of 100, from two rules and the diffusion solver.

Each step moves the velocities by advection and viscosity, solves for the pressure that removes
their divergence, and subtracts its gradient (Chorin's projection). The grid is staggered: `u[y, x]`
is on a cell's left face and `v[y, x]` on its bottom face, so the first column of `u` and the first
row of `v` are walls.

python3 examples/cavity.py cavity.png     # It uses a GPU if CuPy finds one, and needs Matplotlib.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import tilework as tw

Array = Any

REYNOLDS = 100
DURATION = 16.0

# The height and the horizontal velocity on the vertical centre line, from table I of Ghia, Ghia and
# Shin (1982), Journal of Computational Physics 48, 387.
GHIA = np.array([
    (0.0547, -0.03717), (0.0625, -0.04192), (0.0703, -0.04775), (0.1016, -0.06434),
    (0.1719, -0.10150), (0.2813, -0.15662), (0.4531, -0.21090), (0.5000, -0.20581),
    (0.6172, -0.13641), (0.7344, 0.00332), (0.8516, 0.23151), (0.9531, 0.68717),
    (0.9609, 0.73722), (0.9688, 0.78871), (0.9766, 0.84123),
])  # fmt: skip


@tw.rule
def momentum(u: Array, v: Array, n: int, dt: float) -> tuple[Array, Array]:
    def rate(along: Array, across: Array, lid: Array = 0) -> Array:
        """The rate of one component. Each is read at offsets along it and across it."""
        ahead, behind = along(1, 0) + along(0, 0), along(-1, 0) + along(0, 0)
        above, below = along(0, 1) + lid + along(0, 0), along(0, -1) + along(0, 0)
        carried = ahead**2 - behind**2
        carried += above * (across(0, 1) + across(-1, 1)) - below * (across(0, 0) + across(-1, 0))
        viscous = ahead + behind + above + below - 8 * along(0, 0)
        return viscous * (n * n / REYNOLDS) - carried * (n / 4)

    y, x = tw.index()
    # An odd reflection holds a wall still. Twice the lid's speed beyond it gives the right mean.
    du = rate(lambda i, j: u[j, i], lambda i, j: v[j, i], tw.where(y == n - 1, 2.0, 0.0))
    dv = rate(lambda i, j: v[i, j], lambda i, j: u[i, j])
    return tw.where(x > 0, u + dt * du, 0), tw.where(y > 0, v + dt * dv, 0)


@tw.rule
def convergence(u: Array, v: Array, n: int) -> Array:
    return (u - u[0, 1] + v - v[1, 0]) * n


@tw.rule
def projected(u: Array, v: Array, p: Array, n: int) -> tuple[Array, Array]:
    return u - (p - p[0, -1]) * n, v - (p - p[-1, 0]) * n


def simulate(xp: Any, n: int) -> tuple[Array, Array]:  # noqa: ANN401
    u, v, pressure = (xp.zeros((n, n)) for _ in range(3))
    solver = tw.DiffusionSolver((n, n), spacing=1 / n)
    dt = min(0.2 * REYNOLDS / n**2, 1.5 / REYNOLDS)
    for _ in range(round(DURATION / dt)):
        walls = (
            tw.bounded(u, ["odd_reflect", "constant"]),
            tw.bounded(v, ["constant", "odd_reflect"]),
        )
        u, v = tw.stencil(momentum, *walls, n, dt)
        pressure = solver.solve(tw.stencil(convergence, u, v, n), guess=pressure)
        u, v = tw.stencil(projected, u, v, pressure, n, mode="nearest")
    return (u, v) if xp is np else (u.get(), v.get())


def error_from_ghia(u: Array) -> float:
    heights = (np.arange(len(u)) + 0.5) / len(u)
    return float(abs(np.interp(GHIA[:, 0], heights, u[:, len(u) // 2]) - GHIA[:, 1]).max())


def main() -> None:
    n = 64
    u, v = simulate(import_module("cupy") if len(tw.devices()) > 1 and find_spec("cupy") else np, n)
    centres = (np.arange(n) + 0.5) / n
    figure, (flow, line) = import_module("matplotlib.pyplot").subplots(
        1, 2, figsize=(9, 4.5), layout="tight"
    )
    across, up = (u + np.roll(u, -1, 1)) / 2, (v + np.roll(v, -1, 0)) / 2
    flow.streamplot(centres, centres, across, up, color=np.hypot(across, up), density=1.3)
    flow.set(title="Streamlines", aspect="equal", xlim=(0, 1), ylim=(0, 1))
    line.plot(u[:, n // 2], centres, label="tilework")
    line.plot(GHIA[:, 1], GHIA[:, 0], "o", label="Ghia, Ghia and Shin")
    line.set(xlabel="Horizontal velocity on the centre line", ylabel="Height")
    line.legend()
    figure.savefig(sys.argv[1])
    print(f"Wrote {sys.argv[1]}. The velocity is within {error_from_ghia(u):.4f} of Ghia's table.")


if __name__ == "__main__":
    main()
