"""Runs tests on every installed array library, and on a GPU under a non-default stream."""

import contextlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tilework
from hypothesis import HealthCheck, settings

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "true")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("TILEWORK_CASES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

KINDS = ["numpy", *(f"{name}-cpu" for name in ("torch", "jax") if find_spec(name))]
if len(tilework.devices()) > 1 or os.environ.get("TILEWORK_REQUIRE_GPU"):
    KINDS += [f"{name}-cuda" for name in ("cupy", "torch", "jax") if find_spec(name)]


@dataclass
class Kind:
    library: str
    device: str
    convert: object

    def __call__(self, array):
        """Returns a copy of the array in this library and on this device."""
        return None if array is None else self.convert(np.array(array, order="C"))

    def back(self, result):
        """Checks that a result has this library and device, and converts it to NumPy."""
        assert type(result) is type(self([0]))
        assert (result.__dlpack_device__()[0] == 2) == (self.device == "cuda")
        if self.library == "torch":
            return result.cpu().numpy()
        return result.get() if self.library == "cupy" else np.asarray(result)


@pytest.fixture(params=KINDS)
def kind(request):
    library, _, device = request.param.partition("-")
    module = __import__(library)
    convert = {
        "numpy": lambda array: array,
        "cupy": lambda array: module.asarray(array),
        "torch": lambda array: module.from_numpy(array).to(device),
        "jax": lambda array: module.device_put(array, module.devices(device)[0]),
    }[library]
    stream = contextlib.nullcontext()
    if request.param == "cupy-cuda":
        stream = module.cuda.Stream(non_blocking=True)
    if request.param == "torch-cuda":
        stream = module.cuda.stream(module.cuda.Stream())
    with stream:
        yield Kind(library, device or "cpu", convert)


@pytest.fixture(autouse=True, scope="session")
def rule_cache(tmp_path_factory):
    """Keeps compiled rules out of the user's own cache."""
    os.environ.setdefault("TILEWORK_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def real_data():
    if not os.environ.get("TILEWORK_DATA"):
        pytest.skip("TILEWORK_DATA is not set, so real data are not tested")
    return Path(os.environ["TILEWORK_DATA"]).resolve()
