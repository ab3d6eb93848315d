"""Reverse-time migration: images the layers of the ground from echoes recorded at the surface.

For each shot, the source's wave runs forward and the recorded echoes run backward. Wherever the two
coincide there is a reflector. The forward snapshots are compressed where they are computed.

python3 examples/migration.py image.png     # It uses a GPU if CuPy finds one, and needs Matplotlib.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import tilework as tw

Array = Any

SHAPE = (201, 441)  # Depth and distance, in cells. This includes the absorbing rim.
RIM = 40
CELL = 10.0  # Metres.
DT = 1e-3  # Seconds.
STEPS = 1600
SNAPSHOT_STEPS = 8
FREQUENCY = 15.0  # Hertz.
WEIGHTS = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)  # The second derivative, to eighth order.
RECEIVERS = np.array([(RIM + 2.5, x + 0.25) for x in range(RIM, SHAPE[1] - RIM)])


@tw.rule
def wave(now: Array, before: Array, speed: Array, damping: Array) -> tuple[Array, Array]:
    """Step u'' + damping u' = speed^2 laplacian(u)."""
    laplacian = 2 * WEIGHTS[0] * now
    for d in range(1, 5):
        laplacian += WEIGHTS[d] * (now[-d, 0] + now[d, 0] + now[0, -d] + now[0, d])
    loss = damping * (DT / 2)
    push = (speed * (DT / CELL)) ** 2 * laplacian
    return (2 * now - (1 - loss) * before + push) / (1 + loss), now


@tw.rule
def correlated(image: Array, forward: Array, backward: Array) -> Array:
    return image + forward * backward


def ground(is_smooth: bool) -> Array:
    """Return the speed of sound: a dipping layer and a dome, or the blur that a survey knows."""
    z, x = np.indices(SHAPE)
    speed = (
        1800.0 + 400 * (z > 75 + x / 20) + 500 * (z > 140 - 25 * np.exp(-(((x - 240) / 60) ** 2)))
    )
    return (tw.gaussian_filter(speed, 10, mode="nearest") if is_smooth else speed).astype("float32")


def absorbing_rim() -> Array:
    z, x = np.indices(SHAPE)
    inset = np.minimum(np.minimum(z, SHAPE[0] - 1 - z), np.minimum(x, SHAPE[1] - 1 - x))
    return (90 * np.maximum(1 - inset / RIM, 0) ** 2).astype("float32")


def ricker() -> Array:
    phase = (np.pi * (FREQUENCY * DT * np.arange(STEPS) - 1.2)) ** 2
    return ((1 - 2 * phase) * np.exp(-phase)).astype("float32")[:, None]


def shot_record(xp: Any, speed: Array, source: Array) -> Array:  # noqa: ANN401
    """Return what each receiver hears at each step."""
    still = xp.zeros(SHAPE, "float32")
    model = tw.fixed(xp.asarray(speed)), tw.fixed(xp.asarray(absorbing_rim()))
    shot, geophones = tw.Injection(source, ricker()), tw.Sampling(RECEIVERS)
    return tw.stencil(wave, still, still, *model, steps=STEPS, inject=shot, sample=geophones)[2]


def snapshots(xp: Any, speed: Array, points: Array, amplitudes: Array) -> Array:  # noqa: ANN401
    """Yield the wave from these sources at intervals."""
    now = before = xp.zeros(SHAPE, "float32")
    model = tw.fixed(xp.asarray(speed)), tw.fixed(xp.asarray(absorbing_rim()))
    points = tw.Points(points)
    for first in range(0, STEPS, SNAPSHOT_STEPS):
        sources = tw.Injection(points, amplitudes[first : first + SNAPSHOT_STEPS])
        now, before = tw.stencil(wave, now, before, *model, steps=SNAPSHOT_STEPS, inject=sources)
        yield now


def migrate(xp: Any, shots: int) -> tuple[Array, float]:  # noqa: ANN401
    """Return the image, and the ratio by which the snapshots were compressed."""
    true, smooth = ground(is_smooth=False), ground(is_smooth=True)
    uniform = np.full(SHAPE, true[0, 0])  # It gives the direct wave, which is no echo.
    image, stored = xp.zeros(SHAPE, "float32"), 0
    for x in np.linspace(RIM, SHAPE[1] - RIM, shots + 2)[1:-1]:
        source = [(RIM + 1.5, x)]
        echoes = shot_record(xp, true, source) - shot_record(xp, uniform, source)
        kept = [tw.compress(u, abs_error=1e-4) for u in snapshots(xp, smooth, source, ricker())]
        stored += sum(map(len, kept))
        # The first backward snapshot is one interval before the last forward one.
        for packed, backward in zip(
            kept[-2::-1], snapshots(xp, smooth, RECEIVERS, echoes[::-1]), strict=False
        ):
            tw.stencil(correlated, image, tw.decompress(packed), backward, out=image)
    # The Laplacian removes the smooth haze from waves that travel the same way.
    return -tw.laplace(image)[RIM:-RIM, RIM:-RIM], shots * len(kept) * image.nbytes / stored


def main() -> None:
    xp = import_module("cupy") if len(tw.devices()) > 1 and find_spec("cupy") else np
    image, ratio = migrate(xp, shots=9)
    image = image if xp is np else image.get()
    figure, axes = import_module("matplotlib.pyplot").subplots(2, figsize=(8, 6), layout="tight")
    extent = (0, image.shape[1] * CELL, image.shape[0] * CELL, 0)
    limit = np.percentile(abs(image), 99.5)
    axes[0].imshow(ground(is_smooth=False)[RIM:-RIM, RIM:-RIM], extent=extent)
    axes[1].imshow(image, "gray", vmin=-limit, vmax=limit, extent=extent)
    axes[0].set(title="The speed of sound", ylabel="Depth, m")
    axes[1].set(title="The migrated image", xlabel="Distance, m", ylabel="Depth, m")
    figure.savefig(sys.argv[1])
    print(f"Wrote {sys.argv[1]}. The snapshots were compressed {ratio:.0f} times.")


if __name__ == "__main__":
    main()
