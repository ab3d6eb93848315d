"""Times rules written in Python beside their floors and beside other stencil compilers.

A GPU has CuPy, with torch.compile and jax.jit as peers. The CPU has Devito and pystencils, so run
it on one thread. Each peer runs the same function, is used if it is installed, and must agree.

OMP_NUM_THREADS=1 python3 bench/peer_rules.py cpu
python3 bench/peer_rules.py cuda
"""

import math
import sys
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

import numpy as np

tilework = import_module("tilework")

Field = Any
Call = Callable[[], Sequence[Field]]

SECOND = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)


def along(axis: int, offset: int) -> tuple[int, ...]:
    return tuple(offset if each == axis else 0 for each in range(3))


def acoustic(now: Field, before: Field, speed: Field) -> list[Field]:
    laplacian = 3 * SECOND[0] * now[0, 0, 0]
    for d in range(1, 5):
        ring = [now[along(axis, sign * d)] for axis in range(3) for sign in (-1, 1)]
        laplacian += SECOND[d] * sum(ring[1:], ring[0])
    return [2 * now[0, 0, 0] - before[0, 0, 0] + speed[0, 0, 0] * laplacian]


def slope(v: Field, axis: int, shift: int) -> Field:
    near, far = (v[along(axis, shift + d)] - v[along(axis, shift - 1 - d)] for d in (0, 1))
    return 9 / 8 * near - 1 / 24 * far


def elastic(vz: Field, vy: Field, vx: Field, *pointwise: Field) -> list[Field]:
    """Update the six stresses of a staggered grid, to fourth order."""
    *stresses, modulus = (field[0, 0, 0] for field in pointwise)
    v = vz, vy, vx
    normal = [slope(v[axis], axis, 0) for axis in range(3)]
    rates = [normal[0] + normal[1] + normal[2] + 2 * each for each in normal]
    rates += [slope(v[a], b, 1) + slope(v[b], a, 1) for a, b in ((0, 1), (0, 2), (1, 2))]
    return [stress + modulus * rate for stress, rate in zip(stresses, rates, strict=True)]


def velocities(*fields: Field) -> list[Field]:
    """Update the three velocities from the six stresses, which is the other half of a step."""
    zz, yy, xx, zy, zx, yx, *moving, buoyancy = fields
    stress = (zz, zy, zx), (zy, yy, yx), (zx, yx, xx)
    forces = [[slope(stress[a][b], b, int(a == b)) for b in range(3)] for a in range(3)]
    return [
        v[0, 0, 0] + buoyancy[0, 0, 0] * sum(f[1:], f[0])
        for v, f in zip(moving, forces, strict=True)
    ]


def cahn_hilliard(c: Field) -> list[Field]:
    def laplacian(f: Callable[[int, int], Field], y: int, x: int) -> Field:
        return f(y - 1, x) + f(y + 1, x) + f(y, x - 1) + f(y, x + 1) - 4 * f(y, x)

    def potential(y: int, x: int) -> Field:
        return c[y, x] * (c[y, x] * c[y, x] - 1) - 0.5 * laplacian(lambda *at: c[at], y, x)

    return [c[0, 0] + 0.01 * laplacian(potential, 0, 0)]


class Case(NamedTuple):
    function: Callable[..., list[Field]]
    shape: tuple[int, ...]
    inputs: int
    radius: int
    #: The inputs that are updated in place. If there are none, the result is a new array.
    updated: range


class Window:
    """Gives a peer's symbolic or sliced field the indexing of a rule."""

    def __init__(self, read: Callable[[Field, Sequence[int]], Field], field: Field) -> None:
        self.read, self.field = read, field

    def __getitem__(self, offsets: Sequence[int]) -> Field:
        return self.read(self.field, offsets)


def interior(case: Case, field: Field, offsets: Sequence[int] = (0, 0, 0)) -> Field:
    ends = zip(case.shape, offsets, strict=False)
    return field[tuple(slice(case.radius + d, size - case.radius + d) for size, d in ends)]


def sliced(case: Case, fields: Sequence[Field]) -> list[Field]:
    return case.function(*(Window(lambda *read: interior(case, *read), field) for field in fields))


def with_tilework(case: Case, fields: Sequence[Field]) -> Call:
    out = [fields[k] for k in case.updated] or [fields[0].copy()]
    rule = tilework.rule(case.function)
    return lambda: [interior(case, each) for each in tilework.stencil(rule, *fields, out=out)]


def with_torch(case: Case, fields: Sequence[Field]) -> Call:
    torch = import_module("torch")
    tensors = [torch.from_dlpack(field) for field in fields]
    compiled = torch.compile(lambda *given: sliced(case, given), dynamic=False)
    return lambda: compiled(*tensors)


def with_jax(case: Case, fields: Sequence[Field]) -> Call:
    jax = import_module("jax")
    arrays = [jax.numpy.from_dlpack(field) for field in fields]
    compiled = jax.jit(lambda *given: sliced(case, given))
    return lambda: jax.block_until_ready(compiled(*arrays))


def with_devito(case: Case, fields: Sequence[Field]) -> Call:
    devito = import_module("devito")
    devito.configuration["log-level"] = "ERROR"
    grid = devito.Grid(case.shape)
    functions = [
        devito.Function(name=f"f{k}", grid=grid, space_order=case.radius)
        for k in range(case.inputs + 1)
    ]
    for function, field in zip(functions, fields, strict=False):
        function.data[:] = field

    def read(function: Field, offsets: Sequence[int]) -> Field:
        return function[tuple(x + d for x, d in zip(grid.dimensions, offsets, strict=True))]

    out = [functions[k] for k in case.updated] or functions[-1:]
    results = case.function(*(Window(read, function) for function in functions[:-1]))
    operator = devito.Operator([devito.Eq(*pair) for pair in zip(out, results, strict=True)])
    # Its call checks the arguments for milliseconds, which a time loop inside it would pay once.
    operator.apply()
    for function, field in zip(functions, fields, strict=False):
        function.data[:] = field
    arguments = operator.arguments()
    values = [arguments[parameter.name] for parameter in operator.parameters]
    views = [interior(case, np.asarray(function.data)) for function in out]
    return lambda: [operator.cfunction(*values), views][1]


def with_pystencils(case: Case, fields: Sequence[Field]) -> Call:
    pystencils = import_module("pystencils")
    arrays = {f"f{k}": field for k, field in enumerate([*fields, fields[0].copy()])}
    symbols = [pystencils.Field.create_from_numpy_array(*item) for item in arrays.items()]
    out = [symbols[k] for k in case.updated] or symbols[-1:]
    results = case.function(*symbols[:-1])
    updates = [pystencils.Assignment(f.center, r) for f, r in zip(out, results, strict=True)]
    config = pystencils.CreateKernelConfig(default_dtype="float32", ghost_layers=case.radius)
    kernel = pystencils.create_kernel(updates, config).compile()
    return lambda: [kernel(**arrays), [interior(case, arrays[f.name]) for f in out]][1]


def milliseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    def run() -> None:
        for _ in range(5):
            call()
        wait()

    return 1e3 * median(timeit.repeat(run, number=1, repeat=8)[1:]) / 5


def report(case: Case, xp: Any, peers: dict[str, Any], wait: Callable[[], object]) -> None:  # noqa: ANN401
    generator = xp.random.default_rng(0)
    fields = [generator.random(case.shape, dtype="float32") for _ in range(case.inputs)]
    spare = fields[0].copy()
    copy = milliseconds(lambda: xp.copyto(spare, fields[0]), wait)
    floor = copy * (case.inputs + max(len(case.updated), 1)) / 2
    expected = sliced(case, fields)
    for name, make in {"tilework": with_tilework, **peers}.items():
        if not find_spec(name):
            continue
        call = make(case, [field.copy() for field in fields])
        start = timeit.default_timer()
        found = call()
        first = timeit.default_timer() - start
        for array, wanted in zip(found, expected, strict=True):
            if abs(xp.asarray(array) - wanted).max() > 1e-4:
                raise SystemExit(f"{name} is wrong on {case.function.__name__}")
        time = milliseconds(call, wait)
        print(
            f"{case.function.__name__}/{name}: {time:.3f} ms, {time / floor:.2f} floors, "
            f"{math.prod(case.shape) / time / 1e3:.0f} million cells/s; first call {first:.2f} s"
        )


def main() -> None:
    on_gpu = sys.argv[1:] == ["cuda"]
    xp = import_module("cupy") if on_gpu else np
    wait = xp.cuda.Device().synchronize if on_gpu else lambda: None
    peers = {"torch": with_torch, "jax": with_jax}
    if not on_gpu:
        peers = {"devito": with_devito, "pystencils": with_pystencils}
    for case in (
        Case(acoustic, (500, 600, 700) if on_gpu else (256,) * 3, 3, 4, range(1, 2)),
        Case(elastic, (400 if on_gpu else 160,) * 3, 10, 2, range(3, 9)),
        Case(velocities, (400 if on_gpu else 160,) * 3, 10, 2, range(6, 9)),
        Case(cahn_hilliard, (16384 if on_gpu else 1024,) * 2, 1, 2, range(0)),
    ):
        report(case, xp, peers, wait)
    tiny = [xp.zeros((1, 1, 8), "float32") for _ in range(3)]
    rule = tilework.rule(acoustic)
    for out in (tiny[1], None):
        call = timeit.Timer(partial(tilework.stencil, rule, *tiny, out=out))
        time = 1e3 * min(call.repeat(5, 1000))
        print(f"a call on 8 cells, {'without' if out is None else 'with'} out: {time:.1f} us")


if __name__ == "__main__":
    main()
