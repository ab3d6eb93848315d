"""Fails if a file includes a layer that its own may not use. docs/architecture.md lists them."""

import re
import sys
from pathlib import Path

# The layers that each may include. It may also include whatever those may.
USES = {
    "core": [],
    "loops": ["core"],
    "fft": ["core"],
    "io": ["core"],
    "histogram": ["loops"],
    "sparse": ["loops"],
    "distributed": ["histogram", "sparse"],
    "jit": ["histogram", "sparse"],
    "mpi": ["core"],
    "jobs": ["io", "fft", "histogram"],
    "radio/gridding": ["loops", "fft"],
    "radio/imaging": ["radio/gridding", "histogram"],
    "radio/deconvolution": ["radio/imaging"],
    "radio/calibration": ["radio/imaging"],
    "radio/formats": ["radio/calibration", "io"],
    "radio/jobs": ["radio/deconvolution", "radio/formats", "jobs"],
    "compression/wavelet": ["loops"],
    "compression/codec": ["compression/wavelet"],
    "compression/formats": ["compression/codec", "io"],
    "compression/jobs": ["compression/formats", "jobs"],
    "diffusion/solver": ["distributed"],
    "diffusion/jobs": ["diffusion/solver", "jobs"],
    "umbrella": ["radio/jobs", "compression/jobs", "diffusion/jobs"],
    "cli": ["umbrella", "mpi"],
    "hdf5": ["compression/codec"],
    "python": ["umbrella", "jit"],
}

# These include only the headers that a user may.
FRONT_ENDS = ("cli", "hdf5", "python")

# The public headers whose paths do not name their layers.
PUBLIC_HEADERS = {
    "codec.hpp": "compression/codec",
    "diffusion.hpp": "diffusion/solver",
    "diffusion/options.hpp": "diffusion/solver",
    "gridding.hpp": "radio/gridding",
    "imaging.hpp": "radio/imaging",
    "io.hpp": "umbrella",
    "jobs.hpp": "umbrella",
    "porous.hpp": "diffusion/solver",
    "radio/angle.hpp": "radio/imaging",
    "radio/fits.hpp": "radio/formats",
    "radio/visibilities.hpp": "radio/formats",
    "radio/w_kernels.hpp": "radio/gridding",
    "radio/wsclean.hpp": "radio/jobs",
    "wavelet.hpp": "compression/wavelet",
    "wstacking.hpp": "radio/gridding",
}

# Other libraries, by how their headers' names begin, and the one layer that may include each.
OWNERS = {
    "mpi": "mpi",
    "fftw3": "fft",
    "cufft": "fft",
    "cuda_runtime": "core",
    **dict.fromkeys(("tiff", "png"), "io"),
    **dict.fromkeys(("fitsio", "casacore/"), "radio/formats"),
    **dict.fromkeys(("CLI/", "fmt/", "nlohmann/"), "cli"),
    "nanobind/": "python",
}


def layer_of(path: str) -> str:
    name = re.sub(r"^(src/|include/)?(tilework/)?(detail/)?", "", path)
    if name in PUBLIC_HEADERS:
        return PUBLIC_HEADERS[name]
    first, second = re.split(r"[/.]", name)[:2]
    return first if first in USES else f"{first}/{second}"


def usable(layer: str) -> set[str]:
    return {layer}.union(*map(usable, USES[layer]))


def is_allowed(path: str, included: str) -> bool:
    layer, name = layer_of(path), included[1:]
    if included.startswith("<"):
        return all(owner == layer for start, owner in OWNERS.items() if name.startswith(start))
    if "/" not in name:
        return layer in FRONT_ENDS
    is_installed = name.startswith("tilework/")
    if path.startswith("include/") and not is_installed:
        return False
    if layer in FRONT_ENDS and (not is_installed or name.startswith("tilework/detail/")):
        return False
    return layer_of(name) in usable(layer)


def main() -> None:
    faults = [
        f"{path}: the layer {layer_of(path)} may not include {included[1:]}"
        for path in sys.argv[1:]
        for included in re.findall(r'^#include (["<][^">]+)', Path(path).read_text(), re.MULTILINE)
        if not is_allowed(path, included)
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
