"""Compiles CUDA C++ with NVRTC, which is loaded only when a rule is not in the cache."""

import ctypes
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from .. import _core


@cache
def library_path() -> Path:
    """Find the NVRTC of the CUDA that tilework was built with, in NVIDIA's wheel or a toolkit."""
    major = _core.cuda_major
    nvcc = shutil.which("nvcc")
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), sys.prefix]
    toolkits += [nvcc and str(Path(nvcc).resolve().parents[1]), "/usr/local/cuda"]
    folders = [
        *(
            Path(site, "nvidia", name, "lib")
            for site in sys.path
            for name in (f"cu{major}", "cuda_nvrtc")
        ),
        *(Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":")),
        *(Path(toolkit, name) for toolkit in toolkits if toolkit for name in ("lib64", "lib")),
        Path(f"/usr/lib/{os.uname().machine}-linux-gnu"),
    ]
    for folder in filter(Path.is_absolute, folders):
        for path in folder.glob(f"libnvrtc.so.{major or '1[2-9]'}"):
            return path
    package = "nvidia-cuda-nvrtc-cu12" if major == 12 else "nvidia-cuda-nvrtc"
    raise _core.Error(
        f"a rule on a GPU needs NVRTC {major}, which was not found. Install the CUDA toolkit and "
        f"set CUDA_HOME, or run: pip install '{package}=={major}.*'"
    )


@cache
def _library() -> ctypes.CDLL:
    # NVRTC opens its built-ins by name alone, which finds them only if they are already loaded.
    for builtins in library_path().parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(library_path()))


def _strings(texts: Sequence[str]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(texts))(*map(os.fsencode, texts))


def _architecture(capability: int) -> str:
    """Name the GPU, or the newest before it that NVRTC knows, whose PTX the driver compiles."""
    count = ctypes.c_int()
    _library().nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    _library().nvrtcGetSupportedArchs(known)
    nearest = max(number for number in known if number <= capability)
    return f"sm_{nearest}" if nearest == capability else f"compute_{nearest}"


def compiled(
    text: str,
    kernels: Sequence[str],
    capability: int,
    options: Sequence[str],
    headers: Mapping[str, str],
) -> tuple[list[str], bytes]:
    """Return the kernels' mangled names and the code. A failure raises RuntimeError(log)."""
    nvrtc, program = _library(), ctypes.c_void_p()

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    def mangled(kernel: str) -> str:
        name = ctypes.c_char_p()
        nvrtc.nvrtcGetLoweredName(program, kernel.encode(), ctypes.byref(name))
        return (name.value or b"").decode()

    files = len(headers), _strings([*headers.values()]), _strings([*headers])
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"rule.cu", *files)
    try:
        for kernel in kernels:
            nvrtc.nvrtcAddNameExpression(program, kernel.encode())
        architecture = _architecture(capability)
        flags = [*options, f"--gpu-architecture={architecture}"]
        if nvrtc.nvrtcCompileProgram(program, len(flags), _strings(flags)) != 0:
            raise RuntimeError(fetch("ProgramLog").decode(errors="replace"))
        code = fetch("CUBIN" if architecture.startswith("sm") else "PTX")
        return [mangled(kernel) for kernel in kernels], code
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
