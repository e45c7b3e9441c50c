"""Simulated genotypes and a trait, with linkage disequilibrium (LD) in blocks."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mccprs.arrays import Floats
from mccprs.errors import InputError
from mccprs.practice.genotypes.files import Genotypes


class LinkedWorld:
    """One chromosome with a variant every 5 kb, and a continuous trait, fixed by `seed`.

    Along each haplotype a hidden normal value wanders slowly, and starts afresh in each block. An allele is
    present where it falls below a threshold, so LD decays with distance and stops at a block's edge.
    """

    def __init__(
        self,
        seed: int = 0,
        variants: int = 2000,
        causal: int = 60,
        heritability: float = 0.2,
        mean_block: float = 20,
    ) -> None:
        if not 0 < causal <= variants or not 0 < heritability < 1:
            raise InputError("causal must be 1 to variants, and heritability between 0 and 1.")
        rng = np.random.default_rng([seed, 10])
        starts = rng.random(variants) < 1 / mean_block
        self.block = starts.cumsum()
        self.memory = np.where(starts, 0, 0.98).astype("float32")
        # Variants in strong LD must have similar frequencies.
        block_frequency = rng.uniform(0.15, 0.85, self.block.max() + 1)
        self.frequency = block_frequency[self.block] + rng.uniform(-0.05, 0.05, variants)
        self.effects = np.zeros(variants)
        self.effects[rng.choice(variants, causal, replace=False)] = rng.normal(size=causal)
        self.effects *= heritability**0.5 / (self._dosages(2000, rng) @ self.effects).std()
        self.noise = (1 - heritability) ** 0.5

    def _dosages(self, n: int, rng: np.random.Generator) -> Floats:
        dosages = np.empty((n, len(self.frequency)), dtype="float32", order="F")
        hidden = rng.standard_normal((2, n), dtype=np.float32)
        for column, (memory, cut) in enumerate(
            zip(self.memory, ndtri(self.frequency), strict=True)
        ):
            fresh = rng.standard_normal((2, n), dtype=np.float32)
            hidden = memory * hidden + np.sqrt(1 - memory**2) * fresh
            dosages[:, column] = (hidden < cut).sum(axis=0)
        return dosages

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Genotypes, Floats]:
        """The genotypes and trait values of `n` new people."""
        dosages, numbers = self._dosages(n, rng), np.arange(1, len(self.frequency) + 1)
        variants = pd.DataFrame(
            {"chrom": "1", "pos": 5000 * numbers, "id": [f"sim{number}" for number in numbers]}
        ).assign(ref="A", alt="G")
        trait = dosages @ self.effects.astype("float32") + rng.normal(0, self.noise, n)
        return Genotypes(pd.RangeIndex(n), variants, dosages), trait
