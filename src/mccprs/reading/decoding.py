"""From a file, plain or compressed, to its text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from charset_normalizer import from_bytes

from mccprs.errors import InputError, listing

# What spreadsheets save. Left to choose among all code pages, a detector misreads "Côte" and "España".
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
PIECE_BYTES, SEARCHED_BYTES = 1024, 32 << 20
# Stands for a character that could not be read. It is an error only in a column that is used.
UNREADABLE = "\ufffd"
# Any bytes pass for cp1252. Those of another code page show as symbols, or as runs of accents.
NOT_WESTERN = re.compile("[^\0-\x7fÀ-ÿ\u2019\u2013]|[À-ÿ]{3}|[Â-ß][\u2019\u2013]")


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        names = [one for one in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", one)]
        if len(names) != 1:
            raise InputError(
                f"{path.name} should hold one file, but holds {listing(names) or 'none'}. "
                "Unpack it, and name the file to read."
            )
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _only_member,
}


def open_bytes(path: Path) -> IO[bytes]:
    opener = OPENERS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


def encoding_of(sample: bytes) -> str:
    fitting = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    return min((match.encoding for match in fitting), key=ENCODINGS.index, default="utf_8")


def with_doubts_marked(text: str, encoding: str) -> str:
    marked = NOT_WESTERN.sub(UNREADABLE, text) if encoding == "cp1252" else text
    return marked.replace("\0", UNREADABLE)


def file_encoding(path: Path) -> str:
    """Judged by the first piece that is not ASCII, so a damaged letter further on changes nothing."""
    with open_bytes(path) as file:
        start = piece = file.read(PIECE_BYTES)
        for _ in range(SEARCHED_BYTES // PIECE_BYTES):
            if not piece or not piece.isascii():
                break
            piece = file.read(PIECE_BYTES)
        # End between two characters.
        while not piece[-2:].isascii() and (more := file.read(2)):
            piece += more
    encoding = encoding_of(piece)
    if "\0" in start.decode(encoding, "replace").partition("\n")[0]:
        raise InputError(
            f"{path.name} is not text. Unpack it if it is an archive, end its name as its format "
            'does, as in .xlsx, or save it again as "CSV UTF-8".'
        )
    return encoding


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """Every line ends in a line feed, and a byte-order mark is dropped."""
    codec = "utf_8_sig" if encoding == "utf_8" else encoding
    return io.TextIOWrapper(open_bytes(path), codec, errors="replace")
