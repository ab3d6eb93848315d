"""Makes a wheel self-contained: auditwheel adds its libraries, and this adds their licences.

python scripts/bundle_wheel.py WHEEL FOLDER

The licences come from the Debian packages that the libraries were taken from.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

# These packages are compiled in from their headers, so no library's name shows them.
HEADER_PACKAGES = ["libcli11-dev", "libfmt-dev", "libstb-dev", "nlohmann-json3-dev"]
# These are compiled in too, and their licences come from their wheels.
PYPI_PROJECTS = ["nanobind", "nvidia-cuda-cccl", "nvidia-cuda-runtime", "nvidia-nvtx"]

NOTICE = """\
tilework's own code is under the Apache License 2.0. This wheel also holds the libraries below,
each under the terms in the file of its name. FFTW and GSL are under the GPL, and so the wheel as
a whole may be distributed only under version 3 of the GPL. The texts that those files refer to
are in common-licenses. `apt-get source NAME=VERSION` on {system} fetches a library's source.

"""


def output_of(*command: str | Path) -> str:
    # auditwheel looks for patchelf on PATH, and it is installed beside this Python.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    return subprocess.check_output(command, text=True, env=environment)


def package_of(library: Path) -> str:
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return output_of("dpkg-query", "--search", f"*/{original}").partition(":")[0]


def add_licences(root: Path) -> None:
    folder = next(root.glob("*.dist-info")) / "licenses" / "bundled"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    packages = {*map(package_of, root.glob("tilework.libs/*")), *HEADER_PACKAGES}
    sources = set()
    for package in packages:
        fields = "${source:Package}=${source:Version}\n"
        source = output_of("dpkg-query", "--show", "--showformat", fields, package).split()[0]
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / source.partition("=")[0])
        sources.add(source)
    for project in PYPI_PROJECTS:
        for file in metadata.files(project) or []:
            if file.name.lower().startswith("license"):
                shutil.copyfile(file.locate(), folder / project)
            elif file.name == "robin_map.h":  # nanobind has this licence only as a comment.
                (folder / "robin-map").write_text(file.read_text().partition("*/")[0] + "*/\n")
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    (folder / "README").write_text(NOTICE.format(system=system) + "\n".join(sorted(sources)) + "\n")


def main(wheel: str, destination: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        output_of("auditwheel", "repair", "--wheel-dir", scratch, wheel)
        output_of("wheel", "unpack", "--dest", scratch / "unpacked", *scratch.glob("*.whl"))
        (root,) = (scratch / "unpacked").iterdir()
        add_licences(root)
        Path(destination).mkdir(exist_ok=True)
        for old in Path(destination).glob("tilework-*.whl"):
            old.unlink()
        print(output_of("wheel", "pack", "--dest-dir", destination, root), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
