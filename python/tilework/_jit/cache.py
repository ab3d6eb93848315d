"""Keeps compiled rules on disk, in a folder that only the user can write to.

An entry ends with a hash of its key and contents, so a damaged one is seen and made again. It is
written under a temporary name and renamed, so processes may share the folder.
"""

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

MAX_BYTES = 512 << 20

_HASH_BYTES = hashlib.sha256().digest_size
_SUFFIX = ".rule"


@cache
def _temporary_folder(process: int) -> Path:
    folder = tempfile.mkdtemp(prefix="tilework-")

    @atexit.register
    def remove() -> None:
        # A forked child inherits this handler, and must leave its parent's folder alone.
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)


def _kept_folder() -> Path | None:
    """Return the lasting folder, unless it cannot be made or others could put code in it."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("TILEWORK_CACHE") or Path(home, "tilework"), "rules")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    return (
        folder.resolve() if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None
    )


def _prune(folder: Path) -> None:
    """Delete the oldest entries beyond MAX_BYTES. Another process may be doing the same."""
    with contextlib.suppress(OSError):
        entries = [(path.stat(), path) for path in folder.glob(f"*{_SUFFIX}")]
        kept = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            kept += status.st_size
            if kept > MAX_BYTES:
                path.unlink()


def _write(path: Path, entry: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as staging:
        Path(staging, "entry").write_bytes(entry)
        Path(staging, "entry").replace(path)


def cached(key: str, make: Callable[[], bytes]) -> tuple[Path, bytes]:
    """Return a file that starts with a key's contents, and the contents. `make` runs if needed."""
    name = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
    path = (_kept_folder() or _temporary_folder(os.getpid())) / (name + _SUFFIX)

    def sealed(contents: bytes) -> bytes:
        return contents + hashlib.sha256(name.encode() + contents).digest()

    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry == sealed(entry[:-_HASH_BYTES]):
            return path, entry[:-_HASH_BYTES]
    contents = make()
    _prune(path.parent)
    try:
        _write(path, sealed(contents))
    except OSError:  # The folder is read-only or full.
        path = _temporary_folder(os.getpid()) / path.name
        _write(path, sealed(contents))
    return path, contents
