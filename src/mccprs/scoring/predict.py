"""`mccprs predict`: score a file in chunks, each person against their own population's calibration."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mccprs._runtime.outputs import spreadsheet_safe, staged_file
from mccprs.scoring.batch import Batch
from mccprs.scoring.model import Model
from mccprs.scoring.people import read_people

Item = TypeVar("Item")


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items and errors in the same order, each made in a thread while the last is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def _tables(batch: Batch, files: Sequence[Path]) -> Iterator[pd.DataFrame]:
    id_name = batch.saved.id
    for ids, columns in _ahead(read_people(batch.saved, files)):
        table = batch.calls(columns)
        table.insert(0, f"id ({id_name})" if id_name in table else id_name, ids.array)
        yield table


def predict_file(model: Model, files: Sequence[Path], out: Path, alpha: str | None) -> list[str]:
    """Write one row for each person, in order. Returns lines that say what became of them."""
    batch, writer = Batch(model.saved, model.scorer, model.populations, alpha), None
    counts: Counter[str] = Counter()
    with (
        # Reading, scoring and writing run side by side, and idle BLAS threads would spin.
        threadpool_limits(1),
        staged_file(out) as path,
        path.open("wb") as file,
        tqdm(unit=" people", delay=2, leave=False) as progress,
    ):
        for table in _ahead(_tables(batch, files)):
            rows = pa.Table.from_pandas(spreadsheet_safe(table), preserve_index=False)
            writer = writer or arrow_csv.CSVWriter(file, rows.schema)
            writer.write_table(rows)
            counts.update(table["call"].value_counts().to_dict())
            progress.update(len(table))
        assert writer is not None
        writer.close()
        batch.refuse_if_harmful(files[0].name)
    counts -= Counter(uncertain=batch.unserved.total())
    judged = ", ".join(f"{n:,} {call}" for call, n in sorted(counts.items())) or "nobody was judged"
    return [f"Wrote {out}: {judged}."] + [
        f"Not judged, and written as uncertain: {n:,} ({why})." for why, n in batch.unserved.items()
    ]
