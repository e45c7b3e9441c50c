"""Results kept on disk, keyed on the function, its inputs, the package's code and its libraries."""

import hashlib
import pickle
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, TypeVar

import joblib
from filelock import FileLock

from mccprs._runtime.locations import MANIFEST, PACKAGE, cache_folder

Result = TypeVar("Result")

KEEP_DAYS, KEEP_BYTES = 14, 3e9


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


def remember(key: Any, compute: Callable[[], Result]) -> Result:
    """The stored result for `key`, computed first if need be. Parallel callers compute it once."""
    path = cache_folder() / f"{joblib.hash([code_version(), key])}.pickle"
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            path.touch()
            return pickle.loads(path.read_bytes())
        result = compute()
        unfinished = path.with_suffix(".part")
        unfinished.write_bytes(pickle.dumps(result, protocol=5))
        unfinished.replace(path)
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
