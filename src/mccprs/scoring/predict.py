"""`mccprs predict`: score a file in chunks, each person against their own population's calibration."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import csv as arrow_csv
from tqdm import tqdm

from mccprs._runtime.outputs import spreadsheet_safe, staged_file
from mccprs.scoring.batch import Batch
from mccprs.scoring.model import Model
from mccprs.scoring.people import read_people


def predict_file(model: Model, files: Sequence[Path], out: Path, alpha: str | None) -> list[str]:
    """Write one row for each person, in order. Returns lines that say what became of them."""
    batch, id_name, writer = (
        Batch(model.saved, model.scorer, model.populations, alpha),
        model.saved.id,
        None,
    )
    counts: Counter[str] = Counter()
    with (
        staged_file(out) as path,
        path.open("wb") as file,
        tqdm(unit=" people", delay=2, leave=False) as progress,
    ):
        for ids, columns in read_people(model.saved, files):
            table = batch.calls(columns)
            table.insert(0, f"id ({id_name})" if id_name in table else id_name, ids.array)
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
