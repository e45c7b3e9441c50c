"""Clumping: keep the strongest variant of each correlated group."""

import numpy as np
import pandas as pd

from mccprs.errors import InputError
from mccprs.practice.genotypes.files import Genotypes
from mccprs.practice.genotypes.filters import allele_frequency
from mccprs.practice.genotypes.matching import match_alleles


def clump(
    statistics: pd.DataFrame, panel: Genotypes, r2: float = 0.1, window: int = 250_000
) -> pd.DataFrame:
    """The lead variants: in order of p, each survivor removes its correlated neighbours.

    Parameters
    ----------
    statistics : DataFrame
        A weights table with a column `p`.
    panel : Genotypes
        The source of LD. Variants that do not match it are left out.
    r2 : float
        The squared correlation above which a neighbour is removed.
    window : int
        How far a neighbour can be, in bases.
    """
    if "p" not in statistics or not statistics["p"].between(0, 1).all():
        raise InputError("Clumping needs a column p, with every value between 0 and 1.")
    if not 0 <= r2 <= 1:
        raise InputError(f"r2 must lie between 0 and 1, not {r2}.")
    found = match_alleles(statistics, panel).query("column >= 0")
    if found.empty:
        raise InputError("No variant matches the LD panel. Are both in the same genome build?")
    leads = []
    for _, part in found.sort_values("pos").groupby("chrom"):
        dosages = panel.dosages[:, part["column"].to_numpy()]
        unit = np.nan_to_num(dosages - 2 * allele_frequency(dosages)).T
        unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-12)
        position, free = part["pos"].to_numpy(dtype=int), np.ones(len(part), dtype=bool)
        for lead in np.argsort(part["p"].to_numpy(), kind="stable"):
            if free[lead]:
                leads.append(part.index[lead])
                near = slice(
                    *position.searchsorted(position[lead] + np.array([-window, window + 1]))
                )
                free[near] &= (unit[near] @ unit[lead]) ** 2 <= r2
    return statistics.iloc[sorted(leads)]
