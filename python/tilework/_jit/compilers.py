"""Compiles generated sources, or finds them in the cache, and loads them."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from .. import _core
from .._backends import Backend
from . import nvrtc
from .cache import cached
from .sources import Source

_INCLUDE = Path(__file__).parents[1] / "include"

# Multiplies and adds are not contracted, so the CPU rounds as NumPy does. The loops choose their
# instruction set at run time, so machines that share a home folder can share the cache.
_CPU_FLAGS = (
    *("-std=c++20", "-O3", "-DNDEBUG", "-w", "-shared", "-fPIC", "-fvisibility=hidden"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
)
_GPU_FLAGS = ("--std=c++20", "--device-as-default-execution-space", "-DNDEBUG", "-w")
_STANDARD_HEADERS = dict.fromkeys(
    (
        "array",
        "bit",
        "concepts",
        "cstddef",
        "cstdint",
        "cstring",
        "limits",
        "type_traits",
        "utility",
    ),
    '#include "tilework/detail/jit/std.cuh"\n',
)


@cache
def _headers_hash() -> str:
    digest = hashlib.sha256()
    for path in sorted(_INCLUDE.rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _identity(path: str | Path) -> str:
    """Tell one version of a program or library from another, without loading it."""
    status = os.stat(path)
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}"


def _cpu_compiler() -> list[str]:
    named = shlex.split(os.environ.get("CXX", ""))
    for name in named[:1] or ("c++", "g++", "clang++"):
        if path := shutil.which(name):
            return [path, *named[1:]]
    missing = f"CXX names {named[0]}, which" if named else "c++"
    raise _core.Error(
        f"a rule on the CPU needs a C++ compiler, and {missing} was not found. Install GCC 11 or "
        "Clang 14 or later, as with `apt install g++`, or set CXX"
    )


def _failure(compiler: str, log: str) -> _core.Error:
    """Describe a compiler's failure. Tracing has already refused anything wrong in the rule."""
    cause = next((line for line in log.splitlines() if "error" in line), log.strip())
    return _core.Error(
        f"{compiler} could not compile tilework's headers, which need C++20 as in GCC 11, Clang 14 "
        f"or NVRTC 12.8. It said: {cause}"
    )


def for_cpu(source: Source) -> Path:
    """Return a shared library."""
    compiler = _cpu_compiler()
    libraries = [_core.__file__] if source.calls_library else []

    def make() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "rule.cpp").write_text(source.text)
            command = [
                *compiler,
                *_CPU_FLAGS,
                f"-I{_INCLUDE}",
                "rule.cpp",
                *libraries,
                "-o",
                "rule.so",
            ]
            result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
            if result.returncode != 0:
                raise _failure(compiler[0], result.stderr)
            return Path(folder, "rule.so").read_bytes()

    versions = map(_identity, [compiler[0], *libraries])
    key = os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION"), compiler, _CPU_FLAGS, *versions
    return cached(repr((*key, _headers_hash(), source)), make)[0]


def for_gpu(source: Source, capability: int) -> tuple[list[str], bytes]:
    """Return the kernels' mangled names and their code."""

    def make() -> bytes:
        flags = [*_GPU_FLAGS, f"-I{_INCLUDE}"]
        try:
            names, code = nvrtc.compiled(
                source.text, source.entries, capability, flags, _STANDARD_HEADERS
            )
        except RuntimeError as error:
            raise _failure("NVRTC", str(error)) from None
        return " ".join(names).encode() + b"\n" + code

    key = _identity(nvrtc.library_path()), capability, _GPU_FLAGS, _headers_hash(), source
    names, _, code = cached(repr(key), make)[1].partition(b"\n")
    return names.decode().split(), code


# Loaded code is never unloaded, so each source is loaded once for each device.
_loaded: dict[tuple[int, Source], _core.Unit] = {}


def load(backend: Backend, sources: Sequence[Source]) -> list[_core.Unit]:
    target = _core.Target(backend.index, 0, None, 0)

    def unit(source: Source) -> _core.Unit:
        if backend.index < 0:
            return _core.Unit(target, os.fsencode(for_cpu(source)), source.entries)
        names, code = for_gpu(source, _core.capability(target))
        return _core.Unit(target, code, names)

    missing = [(backend.index, each) for each in sources if (backend.index, each) not in _loaded]
    with ThreadPoolExecutor() as pool:
        mapped = pool.map if len(missing) > 1 else map
        _loaded.update(zip(missing, mapped(unit, [key[1] for key in missing]), strict=True))
    return [_loaded[backend.index, source] for source in sources]
