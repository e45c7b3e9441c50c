"""Write results atomically, and never over a file that mccprs did not make.

Each output folder holds a ledger with the checksum of every file written there. A file that is not
in the ledger, or has changed since, belongs to someone else.
"""

import json
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pandas as pd
from filelock import FileLock

from mccprs._runtime.cache import file_digest
from mccprs.errors import InputError

LEDGER = ".mccprs-outputs.json"
STAGE = ".mccprs-unfinished-"


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""

    def quoted(values: pd.Series) -> pd.Series:
        text = values.astype("str")
        # pandas would take a pattern for this one value at a time.
        risky = text.str.lstrip().str.startswith(tuple("=+@-")) | text.str.startswith(("\t", "\r"))
        if not risky.any():
            return text
        return text.mask(risky & ~text.str.fullmatch(r"[+-]?\d+(?:\.\d+)?"), "'" + text)

    safe = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(position, quoted(table.iloc[:, position]))
    return safe.set_axis(quoted(table.columns.to_series()).tolist(), axis="columns")


def _read_ledger(folder: Path) -> dict[str, str]:
    """Without a readable ledger no file counts as ours, which is the safe side."""
    try:
        return dict(json.loads((folder / LEDGER).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _is_ours(folder: Path, name: str, ledger: dict[str, str]) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve())
    return (
        inside
        and not path.is_symlink()
        and path.is_file()
        and ledger.get(name) == file_digest(path)
    )


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse, before any work is done, if writing these names would destroy someone's file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder. Choose another --out.")
    ledger = _read_ledger(folder)
    for name in names:
        path = folder / name
        if (path.exists() or path.is_symlink()) and not _is_ours(folder, name, ledger):
            raise InputError(
                f"{path} exists, and mccprs did not write it or it has been edited since. "
                "Move it away, or choose another --out."
            )


def _claim(stage: Path) -> ExitStack:
    """Lock a stage, or raise TimeoutError if a living process has it. Closing the result removes it."""
    lock, cleanup = FileLock(stage.with_suffix(".lock"), timeout=0), ExitStack()
    cleanup.callback(Path(lock.lock_file).unlink, missing_ok=True)
    cleanup.enter_context(lock)
    cleanup.callback(shutil.rmtree, stage, ignore_errors=True)
    return cleanup


@contextmanager
def _stage_in(folder: Path) -> Iterator[Path]:
    """A private folder that goes when this run ends or, if the run is killed outright, with the next."""
    for abandoned in folder.glob(f"{STAGE}*/"):
        with suppress(OSError):
            _claim(abandoned).close()
    stage = folder / f"{STAGE}{uuid4().hex}"
    with _claim(stage) as cleanup:
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            # By default Python dies at once, without leaving its `with` blocks.
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        stage.mkdir(mode=0o700)
        yield stage


@contextmanager
def staged(folder: Path, *replacing: str) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` only if the block succeeds.

    Our own earlier files under the subfolders `replacing` are removed unless written again.
    """
    check_free(folder, [])
    folder.mkdir(parents=True, exist_ok=True)
    with _stage_in(folder) as stage:
        yield stage
        names = {path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()}
        check_free(folder, names)
        ledger = _read_ledger(folder)
        for name in [name for name in ledger if name.partition("/")[0] in replacing]:
            if name not in names:
                if _is_ours(folder, name, ledger):
                    (folder / name).unlink()
                del ledger[name]
        try:
            for name in sorted(names):
                digest = file_digest(stage / name)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).replace(folder / name)
                ledger[name] = digest
        finally:
            (stage / LEDGER).write_text(json.dumps(ledger, indent=0), encoding="utf-8")
            (stage / LEDGER).replace(folder / LEDGER)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path that becomes `path` only if the block succeeds."""
    check_free(path.parent, [path.name])
    with staged(path.parent) as stage:
        yield stage / path.name
