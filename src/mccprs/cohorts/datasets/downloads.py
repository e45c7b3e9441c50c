"""Public data files, fetched once and checked against the checksums in the manifest."""

import csv
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from mccprs._runtime.cache import file_digest
from mccprs._runtime.locations import MANIFEST, data_folder
from mccprs.errors import InputError

DOWNLOADS = MANIFEST / "downloads.tsv"


class DataUnavailable(InputError):
    """A public file is not in the data folder and could not be downloaded."""


def manifest_rows(manifest: Path = DOWNLOADS) -> dict[str, dict[str, str]]:
    with manifest.open(encoding="utf-8", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file, delimiter="\t")}


def fetch(names: Iterable[str], manifest: Path = DOWNLOADS) -> list[Path]:
    """Verified local paths of files in the manifest, downloading those that are absent."""
    rows, folder = manifest_rows(manifest), data_folder()
    wanted = list(names)
    for name in tqdm(wanted, "Downloading", leave=False, delay=2):
        if not (folder / name).exists():
            _download(rows[name], folder / name)
        elif file_digest(folder / name) != rows[name]["sha256"]:
            raise InputError(
                f"{folder / name} does not match its checksum. Delete it to download it again."
            )
    return [folder / name for name in wanted]


def _download(row: dict[str, str], path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    try:
        pooch.retrieve(
            row["url"],
            f"sha256:{row['sha256']}",
            path.name,
            path.parent,
            downloader=pooch.HTTPDownloader(timeout=20),
        )
    except (OSError, ValueError) as error:
        cause = type(error).__name__
        if not isinstance(error, OSError):
            cause = "what came has the wrong checksum, and may be a login page"
        raise DataUnavailable(
            f"{row['path']} is not in the data folder and could not be downloaded ({cause}). "
            "Run `mccprs download` with a network, or set MCCPRS_DATA to a filled folder."
        ) from None
