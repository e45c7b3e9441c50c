"""Which variants are fit to use."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mccprs.arrays import Floats
from mccprs.errors import InputError
from mccprs.practice.genotypes.files import Genotypes

AUTOSOMES = [str(number) for number in range(1, 23)]


def allele_frequency(dosages: Floats) -> Floats:
    """Each column's frequency among the people with a call; NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(dosages, axis=0, dtype=float) / (2 * (~np.isnan(dosages)).sum(axis=0))


def filter_variants(
    genotypes: Genotypes,
    call_rate: float = 0.95,
    maf: float = 0.01,
    info: ArrayLike | None = None,
    min_info: float = 0.8,
) -> pd.Series:
    """For each variant, "kept" or the first filter that it fails.

    Parameters
    ----------
    genotypes : Genotypes
        From `read_bed` or `read_vcf`.
    call_rate : float
        The least share of people with a call.
    maf : float
        The least minor allele frequency. Use 0 before applying a published score.
    info : array of shape (n_variants,), optional
        Imputation quality.
    min_info : float
        The quality that a variant must exceed.
    """
    for name, value, most in (("call_rate", call_rate, 1), ("maf", maf, 0.5)):
        if not 0 <= value <= most:
            raise InputError(f"{name} must lie between 0 and {most}, not {value}.")
    n = len(genotypes.variants)
    quality = np.full(n, np.inf) if info is None else np.asarray(info, dtype=float)
    if quality.shape != (n,):
        raise InputError(f"There are {n} variants but {quality.size} info values.")
    frequency = allele_frequency(genotypes.dosages)
    fails = {
        "not on an autosome": ~genotypes.variants["chrom"].isin(AUTOSOMES).to_numpy(),
        "too often missing": (~np.isnan(genotypes.dosages)).mean(axis=0) < call_rate,
        "too rare": ~(np.minimum(frequency, 1 - frequency) >= maf - 1e-12),
        "poorly imputed": ~(quality > min_info),
    }
    verdicts = np.select(list(fails.values()), list(fails), "kept")
    return pd.Series(pd.Categorical(verdicts, ["kept", *fails]), name="verdict")
