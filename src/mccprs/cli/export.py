"""Write a study's result tables and the record of the run that made them."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mccprs._runtime.cache import file_digest
from mccprs._runtime.outputs import check_free, spreadsheet_safe, staged
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.study import Study
from mccprs.evaluation.analysis import Analysis

LIBRARIES = ("mccprs", "numpy", "scipy", "pandas", "scikit-learn", "glum")

TABLES = {
    "characteristics.csv": Analysis.characteristics,
    "validity.csv": Analysis.validity,
    "overlap.csv": Analysis.overlap,
    "call_values.csv": Analysis.call_values,
    "probability_errors.csv": Analysis.probability_errors,
    "discrimination.csv": Analysis.discrimination,
    "reclassification.csv": Analysis.reclassification,
    "downsampled.csv": lambda analysis: analysis.discrimination(downsampled=True),
    "downsampling_checks.csv": Analysis.downsampling_checks,
}


def run_record(analysis: Analysis) -> dict[str, Any]:
    study = analysis.study
    return {
        "study": study.name,
        "data": study.data_label,
        "parameters": study.parameters.model_dump(mode="json"),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        "inputs": [{"file": path.name, "sha256": file_digest(path)} for path in study.files],
        "rows": asdict(analysis.cohort.intake),
        "imputed": {name: int(n) for name, n in analysis.cohort.X.isna().sum().items() if n},
        "cohort_checksum": analysis.cohort.fingerprint,
        "skipped": analysis.skipped,
    }


def write_results(study: Study, out: Path) -> Analysis:
    """Evaluate a study into `out`. Nothing there changes unless every table succeeds."""
    check_free(out, [*TABLES, "run.json"])
    analysis = Analysis(load_cohort(study))
    with staged(out) as stage:
        for name, compute in TABLES.items():
            spreadsheet_safe(compute(analysis)).to_csv(
                stage / name, index=False, float_format="%.10g"
            )
        (stage / "run.json").write_text(
            json.dumps(run_record(analysis), indent=2) + "\n", encoding="utf-8"
        )
    return analysis
