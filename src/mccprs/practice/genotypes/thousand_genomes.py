"""The 1000 Genomes files in the download manifest."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mccprs.cohorts.datasets.downloads import fetch

# In words, since AFR is also the name of a simulated cohort.
GROUPS = {
    "AFR": "African",
    "AMR": "Admixed American",
    "EAS": "East Asian",
    "EUR": "European",
    "SAS": "South Asian",
}
TRAITS = {
    "PGS000018": "Coronary disease",
    "PGS000027": "BMI",
    "PGS000039": "Ischaemic stroke",
    "PGS000137": "Glaucoma",
    "PGS000727": "Atrial fibrillation",
    "PGS000728": "Kidney disease",
    "PGS000729": "Type 2 diabetes",
}


class ScoringExample(NamedTuple):
    vcf: Path
    scoring_file: Path
    pgsc_calc_sums: pd.Series


def scoring_example() -> ScoringExample:
    """Genotypes and weights for PGS000586 (prostate cancer), and pgsc_calc's sums over the autosomes."""
    endings = ("GRCh38.vcf.gz", "hmPOS_GRCh38.txt.gz", "expected_scores.txt.gz")
    vcf, scoring_file, sums = fetch(f"1000g/PGS000586_{ending}" for ending in endings)
    return ScoringExample(vcf, scoring_file, pd.read_csv(sums, index_col="FID")["SUM"])


def reference_panel() -> pd.DataFrame:
    """Unrelated people, with their continental `group`, PCs and a column for each of TRAITS."""
    names = ("PGS_SUM.txt.gz", "ref.pcs", "ref.psam", "ref.king.cutoff.id")
    sums, pcs, labels, related = (
        pd.read_csv(path, sep="\t").rename(columns={"#IID": "IID"}).set_index("IID")
        for path in fetch(f"1000g/{name}" for name in names)
    )
    scores = sums.assign(trait=sums["PGS"].str[:9].map(TRAITS)).pivot(columns="trait", values="SUM")
    people = scores.join(pcs.filter(like="PC"), how="inner").assign(
        group=labels["SuperPop"].map(GROUPS)
    )
    return people.drop(related.index, errors="ignore").reset_index(drop=True)
