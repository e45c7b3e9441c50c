"""Where the book's sources, downloaded data and cached results live."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

PACKAGE = Path(__file__).parents[1]
PROJECT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]
MANIFEST = PROJECT / "data_manifest"


def data_folder() -> Path:
    return Path(os.environ.get("MCCPRS_DATA") or user_data_path("mccprs")).absolute()


def cache_folder() -> Path:
    """Readable by its owner alone, because cached scores derive from participants."""
    folder = (
        Path(os.environ.get("MCCPRS_CACHE") or user_cache_path("mccprs")).absolute() / "results"
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
