"""Weight files, each read to the columns chrom, pos, effect, other and weight."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mccprs.errors import InputError, listing
from mccprs.practice.genotypes.files import chromosome_names, existing

COLUMNS = ["chrom", "pos", "effect", "other", "weight"]


def _are_ratios(weight: pd.Series, label: str) -> bool:
    """Ratios are all positive. Such weights count as ratios if labelled so, or if they crowd round 1."""
    words = set(re.findall("[a-z]+", label.lower()))
    if (weight <= 0).any() or words == {"beta"}:
        return False
    if words & {"or", "hr", "rr", "odds", "hazard", "relative", "ratio"}:
        return not re.search("log|ln|beta", label.lower()) or _are_ratios(weight, "")
    return len(weight) > 2 and (weight % 1 > 0).any() and weight.between(0.6, 1.9).mean() > 0.75


def _tidy(table: pd.DataFrame, name: str, label: str = "") -> pd.DataFrame:
    """`label` is what the file calls its weights."""
    if table.empty:
        raise InputError(f"{name} holds no variants.")
    weight = pd.to_numeric(table["weight"], errors="coerce").astype(float)
    if (bad := ~np.isfinite(weight)).any():
        raise InputError(
            f"{name} has weights that are not numbers: {listing(table['weight'][bad])}."
        )
    if _are_ratios(weight, label):
        raise InputError(
            f"The weights in {name} look like odds or hazard ratios, which cannot be added up. Replace "
            "them with their natural logs. If they are additive, say so: `#weight_type=beta` in a "
            "Catalog file, or a column named beta in a table for `read_ldpred2`."
        )
    return table[COLUMNS].assign(
        chrom=chromosome_names(table["chrom"]),
        pos=pd.to_numeric(table["pos"], errors="coerce").astype("Int64"),
        effect=table["effect"].fillna("").astype(str).str.upper(),
        other=table["other"].fillna("").astype(str).str.upper(),
        weight=weight,
    )


def _is_additive(variant: Any) -> bool:
    by_copies = [variant.dosage_0_weight, variant.dosage_1_weight, variant.dosage_2_weight]
    if any(by_copies):
        additive = np.arange(3) * float(variant.effect_weight)
        if not np.allclose(np.array(by_copies, dtype=float), additive, rtol=1e-3):
            return False
    joint = variant.is_haplotype or variant.is_diplotype or variant.is_interaction
    return str(variant.effect_type) == "additive" and not joint


def read_catalog(path: str | Path, build: str) -> pd.DataFrame:
    """A PGS Catalog scoring file, at its harmonised positions.

    Ratios, and terms that are not additive, are refused.

    Parameters
    ----------
    path : str or Path
        A file in the Catalog's format 2.0.
    build : {"GRCh37", "GRCh38"}
        The genome build of the genotypes.
    """
    # Given anything but an existing file, the library would ask the Catalog's server for it.
    path = existing(path)
    from pgscatalog.core import ScoringFile, models

    class Header(models.ScoreHeader):
        weight_type: str = ""

    try:
        file, label = ScoringFile(path), Header.from_path(path).weight_type
        variants = list(file.normalise())
    except Exception as error:  # The library's own errors share no base with pydantic's.
        raise InputError(
            f"{path.name} is not an additive scoring file in the PGS Catalog's format 2.0: "
            + " ".join(str(error).split())[:160]
        ) from None
    if str(file.genome_build) != build:
        raise InputError(
            f"{path.name} has positions in {file.genome_build or 'an unstated build'}, not {build}. "
            "Use the Catalog's harmonised file for your build."
        )
    if not all(map(_is_additive, variants)):
        raise InputError(
            f"{path.name} has terms that are not additive, such as recessive ones, haplotypes or "
            "a weight for each genotype. Choose an additive score."
        )
    rows = [
        (
            v.chr_name,
            v.chr_position,
            str(v.effect_allele),
            str(v.other_allele or ""),
            v.effect_weight,
        )
        for v in variants
    ]
    return _tidy(pd.DataFrame(rows, columns=COLUMNS), path.name, label)


def _read_text(path: Path, **options: Any) -> pd.DataFrame:
    try:
        return pd.read_csv(existing(path), sep=r"\s+", dtype=str, **options)
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} cannot be read as a table: {error}") from None


def read_prscs(*paths: str | Path) -> pd.DataFrame:
    """PRS-CS output, whose A1 is the effect allele.

    Parameters
    ----------
    *paths : str or Path
        One file for each chromosome.
    """
    if not paths:
        raise InputError("No PRS-CS files were given.")
    tables = []
    for path in map(Path, paths):
        table = _read_text(path, header=None)
        if table.shape[1] != 6:
            raise InputError(f"{path.name} has {table.shape[1]} columns, but PRS-CS writes 6.")
        table.columns = ["chrom", "id", "pos", "effect", "other", "weight"]
        tables.append(_tidy(table, path.name))
    return pd.concat(tables, ignore_index=True)


def read_ldpred2(path: str | Path, weight: str = "beta_est") -> pd.DataFrame:
    """LDpred2's weights, from a table saved in R.

    Parameters
    ----------
    path : str or Path
        A table with bigsnpr's columns chr, pos, a1 (the effect allele) and a0.
    weight : str
        The column of weights. In bigsnpr's tables `beta` is the GWAS effect before shrinkage.
    """
    path = Path(path)
    table = _read_text(path)
    wanted = ["chr", "pos", "a1", "a0", weight]
    if absent := [name for name in wanted if name not in table]:
        raise InputError(f"{path.name} lacks {listing(absent)}. It has {listing(table, 12)}.")
    return _tidy(table[wanted].set_axis(COLUMNS, axis=1).reset_index(drop=True), path.name, weight)
