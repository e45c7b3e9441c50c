"""Write a study's result tables and the record of the run that made them."""

import json
import platform
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from mccprs._runtime.cache import file_digest
from mccprs._runtime.outputs import check_free, spreadsheet_safe, staged
from mccprs.cli.check import without_risk
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.study import Study
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.study.tables import TABLES
from mccprs.scoring.judge import SiteAnalysis
from mccprs.scoring.model import load_model
from mccprs.scoring.site import load_site

LIBRARIES = ("mccprs", "numpy", "scipy", "pandas", "scikit-learn", "glum")

FILES = {table.file: name for name, table in TABLES.items() if table.file}
ON_WORKERS = ("performance", "discrimination", "reclassification", "downsampled")


def run_record(analysis: Analysis) -> dict[str, Any]:
    study = analysis.study
    return {
        "study": study.name,
        "data": study.data_label,
        "parameters": study.parameters.model_dump(mode="json"),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        "estimator": study.estimator,
        "given": study.given,
        "inputs": [{"file": path.name, "sha256": file_digest(path)} for path in study.files],
        "rows": asdict(analysis.cohort.intake),
        "imputed": {name: int(n) for name, n in analysis.cohort.X.isna().sum().items() if n},
        "cohort_checksum": analysis.cohort.fingerprint,
        "skipped": analysis.plan.skipped,
        "without_risk": without_risk(analysis.cohort),
    }


def _write_tables(analysis: Analysis, folder: Path) -> None:
    """A thread makes the light tables while the workers make the heavy ones."""

    def write(file: str) -> None:
        table = spreadsheet_safe(analysis.table(FILES[file]))
        table.to_csv(folder / file, index=False, float_format="%.10g")

    _ = analysis.fitted
    with threadpool_limits(1), ThreadPoolExecutor(1) as beside:
        light = beside.map(write, [file for file in FILES if FILES[file] not in ON_WORKERS])
        try:
            for file in (file for file in FILES if FILES[file] in ON_WORKERS):
                write(file)
            list(light)
        finally:
            beside.shutdown(cancel_futures=True)


def write_results(study: Study, out: Path, model: Path | None = None) -> dict[str, Any]:
    """Evaluate a study, or a saved model in it, into `out`, and return the run's record.

    Nothing in `out` changes unless every table succeeds.
    """
    check_free(out, [*FILES, "run.json"])
    if model is None:
        analysis, about_model = Analysis(load_cohort(study)), {}
    else:
        loaded = load_model(model)
        cohort, notes = load_site(loaded, study)
        analysis = SiteAnalysis(loaded, cohort)
        about_model = {
            "model": {"file": model.name, "sha256": file_digest(model)},
            "notes": notes + analysis.notes,
        }
    record = run_record(analysis) | about_model
    with staged(out) as stage:
        _write_tables(analysis, stage)
        (stage / "run.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    return record
