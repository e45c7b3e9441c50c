"""Results kept on disk, keyed on the function, its inputs, the package's code and its libraries."""

import hashlib
import inspect
import io
import pickle
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import joblib
import numpy as np
from filelock import FileLock

from mccprs._runtime.locations import MANIFEST, PACKAGE, cache_folder

Result = TypeVar("Result")

CHECKSUM_BYTES = 8
KEEP_DAYS, KEEP_BYTES = 14, 3e9
STANDARD_LIBRARY = Path(inspect.__file__).parent


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def source_version() -> str:
    """Changes whenever the package or its manifest does."""
    code = [
        path for path in PACKAGE.rglob("*.py") if "_project" not in path.relative_to(PACKAGE).parts
    ]
    return joblib.hash(
        [file_digest(path) for path in (*sorted(code), *sorted(MANIFEST.glob("*.*")))]
    )


@cache
def code_version() -> str:
    """Changes with `source_version`, and with any installed library."""
    # The folder's name holds a library's name and version, and is far quicker to read than its metadata.
    libraries = sorted({getattr(library, "_path", Path()).name for library in distributions()})
    return joblib.hash([source_version(), libraries])


def _is_installed(code: Any) -> bool:
    try:
        path = Path(inspect.getfile(code))
    except (TypeError, OSError):
        return code.__module__ != "__main__"
    in_library = "site-packages" in path.parts or "dist-packages" in path.parts
    return in_library or path.is_relative_to(PACKAGE) or path.is_relative_to(STANDARD_LIBRARY)


def is_versioned(value: Any) -> bool:
    """Whether `code_version` covers every function and class in `value`.

    It does not cover a user's own, which may be edited, as may anything that they call.
    """

    class Search(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            code = inspect.unwrap(part) if callable(part) and not inspect.isclass(part) else part
            if (inspect.isfunction(code) or inspect.isclass(code)) and not _is_installed(code):
                raise pickle.PicklingError
            # The pickle is thrown away, so an array's values need not be copied into it.
            return (tuple, ()) if isinstance(part, np.ndarray) else NotImplemented

    try:
        Search(io.BytesIO(), protocol=5, buffer_callback=lambda buffer: None).dump(value)
    except pickle.PicklingError:
        return False
    return True


def _checksum(file: BinaryIO) -> bytes:
    """Of all that follows the stored checksum, read in blocks so that a large result is never held twice."""
    file.seek(CHECKSUM_BYTES)
    value = 0
    while block := file.read(2**20):
        value = zlib.crc32(block, value)
    return b"%08x" % value


def remember(key: Any, compute: Callable[[], Result]) -> Result:
    """The stored result for `key`, computed first if it is absent or damaged.

    Parallel callers compute it once. Nothing is stored for a key that holds a user's own code.
    """
    if not is_versioned(key):
        return compute()
    path = cache_folder() / f"{joblib.hash([code_version(), key])}.pickle"
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError), path.open("rb") as stored:
            if stored.read(CHECKSUM_BYTES) == _checksum(stored):
                path.touch()
                stored.seek(CHECKSUM_BYTES)
                return pickle.load(stored)
        result = compute()
        with path.open("w+b") as file:
            file.seek(CHECKSUM_BYTES)
            pickle.dump(result, file, protocol=5)
            checksum = _checksum(file)
            file.seek(0)
            file.write(checksum)
    _forget_unused(path.parent)
    return result


@cache
def _forget_unused(folder: Path) -> None:
    """Drop what is old, then the least recently used until the rest fits."""
    oldest, kept = time.time() - KEEP_DAYS * 86_400, 0
    # Another process may be tidying too.
    with suppress(FileNotFoundError):
        for path in sorted(folder.glob("*.pickle"), key=lambda one: -one.stat().st_mtime):
            used, kept = path.stat().st_mtime, kept + path.stat().st_size
            if used < oldest or (kept > KEEP_BYTES and used < time.time() - 3600):
                path.unlink()
                path.with_suffix(".lock").unlink()
    for work in folder.glob("book-*/"):
        if work.stat().st_mtime < oldest:
            shutil.rmtree(work, ignore_errors=True)
