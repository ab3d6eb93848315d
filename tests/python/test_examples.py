"""Runs the Python examples, smaller than they are, and checks their answers."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def library(kind):
    if kind.library not in ("numpy", "cupy"):
        pytest.skip("the examples use NumPy or CuPy")
    return __import__(kind.library)


def test_the_cavity_matches_ghias_table(library):
    cavity = runpy.run_path(EXAMPLES / "cavity.py")
    u, _ = cavity["simulate"](library, 32)
    assert cavity["error_from_ghia"](u) < 0.01


def test_migration_finds_both_reflectors(kind, library):
    migration = runpy.run_path(EXAMPLES / "migration.py")
    image, ratio = migration["migrate"](library, shots=3)
    rim, image = migration["RIM"], kind.back(image)
    steps = np.diff(migration["ground"](is_smooth=False)[rim:-rim, rim:-rim], axis=0)
    columns, shifts = np.arange(80, 280), np.arange(-20, 21)
    for jump in (400, 500):
        depths = (steps[:, columns] == jump).argmax(axis=0)
        along = image[depths + shifts[:, None], columns].mean(axis=1)
        assert abs(shifts[along.argmax()] - 0.5) < 2
    assert ratio > 10


def test_migrations_shot_record_is_devitos(kind, library):
    devito = pytest.importorskip("devito")
    example = runpy.run_path(EXAMPLES / "migration.py")
    shape, steps, receivers = example["SHAPE"], example["STEPS"], example["RECEIVERS"]
    speed, source = example["ground"](is_smooth=False), np.array([(41.5, 200.3)])
    grid = devito.Grid(shape, [(size - 1) * example["CELL"] for size in shape])
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
    c, damping = (devito.Function(name=name, grid=grid) for name in "cd")
    c.data[:], damping.data[:] = speed, example["absorbing_rim"]()
    shot, record = (
        devito.SparseTimeFunction(
            name=name, grid=grid, npoint=len(at), nt=steps, coordinates=at * example["CELL"]
        )
        for name, at in (("s", source), ("r", receivers))
    )
    shot.data[:] = example["ricker"]()
    step = devito.Eq(u.forward, devito.solve(u.dt2 + damping * u.dtc - c**2 * u.laplace, u.forward))
    operator = devito.Operator([step, shot.inject(u.forward, shot), record.interpolate(u.forward)])
    operator.apply(time_m=0, time_M=steps - 1, dt=example["DT"])
    found = kind.back(example["shot_record"](library, speed, source))
    assert np.linalg.norm(found - record.data) < 1e-4 * np.linalg.norm(record.data)
