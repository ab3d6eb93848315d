"""Times TauFactor beside tilework on two real scans, and on one of them with two phases.

TauFactor is stopped at its first convergence check that is within 1e-4 of the converged value.
This favours it, because its own criterion could not stop so early. tilework's time includes the
upload of the scan and all its set-up.

pip install taufactor
python3 bench/peer_tortuosity.py DATA/porous cuda
"""

import contextlib
import io
import sys
import time
import timeit
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

tilework = import_module("tilework")
taufactor = import_module("taufactor")
torch = import_module("torch")

Array = Any
Phases = dict[int, float] | None

ACCURACY = 1e-4
MAX_ITERATIONS = 200_000


def with_taufactor(labels: Array, phases: Phases, reference: float, device: str) -> str:
    start = time.perf_counter()
    if phases is None:
        solver = taufactor.Solver(labels, device=device)
    else:
        solver = taufactor.MultiPhaseSolver(labels, cond=phases, device=device)
    ready = time.perf_counter()
    error = 1.0
    while error > ACCURACY and solver.iter < MAX_ITERATIONS:
        with contextlib.redirect_stdout(io.StringIO()):  # Hide its warning of non-convergence.
            solver.solve(iter_limit=solver.iter + 100, verbose=False, conv_crit=0)
        error = abs(solver.tau.item() / reference - 1)
    return (
        f"{1000 * (ready - start):.0f} ms to set up, {1000 * (time.perf_counter() - ready):.0f} ms "
        f"for {solver.iter} iterations, error {error:.1e}"
    )


def report(name: str, labels: Array, phases: Phases, device: str) -> None:
    def solve(tolerance: float) -> float:
        scan = torch.as_tensor(labels, device=device)
        return float(tilework.tortuosity(scan, phases=phases, tolerance=tolerance).tortuosity)

    reference = solve(1e-9)
    seconds = median(timeit.repeat(lambda: solve(ACCURACY), number=1, repeat=5))
    print(f"{name}/tilework {1000 * seconds:.1f} ms, tortuosity {reference:.6f}")
    for _ in range(2):  # The first run also warms up the device.
        print(f"{name}/taufactor {with_taufactor(labels, phases, reference, device)}", flush=True)


def main() -> None:
    folder, device = Path(sys.argv[1]), sys.argv[2]
    read = import_module("tifffile").imread
    ketton, electrode = read(folder / "ketton_crop128.tif"), read(folder / "electrode.tiff")
    report("ketton", (ketton == 0).astype("uint8"), None, device)
    report("electrode", (electrode == 0).astype("uint8"), None, device)
    labels = np.select([electrode == 0, electrode == electrode.max()], [1, 2]).astype("uint8")
    report("electrode-two-phases", labels, {1: 1.0, 2: 0.1}, device)


if __name__ == "__main__":
    main()
