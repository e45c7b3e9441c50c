"""For any table, quoting, separator and encoding, the text reader gives the table or refuses."""

import csv
import io
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mccprs.errors import InputError
from mccprs.reading import text
from mccprs.reading.formats import open_table

PLAIN = st.text("abZ019.-éÑ", min_size=1, max_size=5)
AWKWARD = st.text('ab1 ,;|\t""\'\n\n#\\é\u2028', max_size=8)
SAVED = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t| "),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "above": st.sampled_from(["", "\n", "Export\n\n", "## made by a tool\n"]),
        "last_line_ends": st.booleans(),
        "block": st.sampled_from([1, 7, 40, 1 << 20]),
    }
)


@st.composite
def tables(draw, cells):
    """A header, then rows with the ID in any column."""
    width = draw(st.integers(1, 5))
    at = draw(st.integers(0, width))
    rows = draw(st.lists(st.lists(cells, min_size=width, max_size=width), min_size=1, max_size=10))
    ids = ["id", *(f"P{number}" for number in range(len(rows)))]
    rows = [[f"c{number}" for number in range(width)], *rows]
    return [[*row[:at], one, *row[at:]] for one, row in zip(ids, rows, strict=True)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "table.txt"

    def save_and_read(content, names, saved):
        content = saved["above"] + content.removesuffix("" if saved["last_line_ends"] else "\n")
        path.write_bytes(content.replace("\n", saved["ending"]).encode(saved["encoding"]))
        with patch.object(text, "BLOCK_CHARACTERS", saved["block"]):
            return open_table(path, "id").read(names).to_numpy().tolist()

    return save_and_read


def written(table, separator, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(table)
    return file.getvalue()


def unspaced(rows):
    """Labels are compared word by word, so the kind and amount of space do not matter."""
    return [[cell.split() for cell in row] for row in rows]


QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])


@given(tables(st.text("ab01.-", min_size=1) | st.just('Côte, "d\'Or"; a|b')), SAVED, QUOTING)
def test_an_ordinary_table_is_always_read(read, table, saved, quoting):
    assert read(written(table, saved["separator"], quoting), table[0], saved) == table[1:]


@given(tables(PLAIN | AWKWARD), SAVED, st.just(csv.QUOTE_ALL) | QUOTING)
def test_any_table_is_read_exactly_or_refused(read, table, saved, quoting):
    # Between spaces, an empty value exists only in quotes.
    quoting = csv.QUOTE_ALL if saved["separator"] == " " else quoting
    saved = saved | {"encoding": saved["encoding"].replace("cp1252", "utf-8")}
    with suppress(InputError):
        found = read(written(table, saved["separator"], quoting), table[0], saved)
        assert unspaced(found) == unspaced(table[1:])


@given(tables(PLAIN | st.text('a""', min_size=1, max_size=3)), SAVED)
def test_stray_quotes_lose_nobody(read, table, saved):
    content = "".join(saved["separator"].join(row) + "\n" for row in table)
    with suppress(InputError):
        assert read(content, ["id"], saved) == [[f"P{n}"] for n in range(len(table) - 1)]
