"""Small simulations, each of one flaw in a validation, with the sound design beside it."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Booleans, Floats
from mccprs.conformal.folds import interleaved_folds
from mccprs.conformal.pvalues import split_p_values
from mccprs.evaluation.repeats import summarise
from mccprs.evaluation.roc import area_under_curve, auroc, clustered_auroc

VARIANTS, HERITABILITY, PREVALENCE = 300, 0.3, 0.2

Rows = list[dict[str, float | str]]


def _families(
    rng: np.random.Generator, families: int, size: int, shared: float
) -> tuple[Floats, Booleans]:
    """Standardised genotypes and disease in full siblings. `shared` is the variance due to their home."""

    def alike(correlation: float, columns: int) -> Floats:
        common = rng.standard_normal((families, columns), dtype=np.float32).repeat(size, axis=0)
        return correlation**0.5 * common + (1 - correlation) ** 0.5 * rng.standard_normal(
            common.shape, dtype=np.float32
        )

    genotypes, effects = (
        alike(0.5, VARIANTS),
        rng.normal(0, (HERITABILITY / VARIANTS) ** 0.5, VARIANTS),
    )
    liability = (
        genotypes @ effects
        + (1 - HERITABILITY) ** 0.5 * alike(shared / (1 - HERITABILITY), 1)[:, 0]
    )
    return genotypes, liability > ndtri(1 - PREVALENCE)


def _score(genotypes: Floats, y: Booleans, discovery: slice | Booleans) -> Floats:
    """Everyone's score, with each variant weighted by its association in the discovery people."""
    return genotypes @ ((y[discovery] - y[discovery].mean()) @ genotypes[discovery])


def overlap(rng: np.random.Generator) -> Rows:
    """1,000 validation people, a share of whom are among the 1,500 who gave the weights."""
    genotypes, y = _families(rng, 3500, 1, 0)
    score, rows = _score(genotypes, y, slice(1500)), []
    for share in (0, 0.1, 0.25, 0.5, 1):
        people = slice(1500 - int(1000 * share), 2500 - int(1000 * share))
        p = split_p_values(score[people], y[people], score[2500:])
        missed = np.mean(p[y[2500:], 1] <= 0.05)
        rows.append(
            {
                "setting": f"{share:.0%} overlap",
                "auroc": area_under_curve(y[people], score[people]),
                "missed": missed,
            }
        )
    return rows  # type: ignore[return-value]


def relatives(rng: np.random.Generator) -> Rows:
    """750 families of four, halved at random or by family."""
    genotypes, y = _families(rng, 750, 4, 0.2)
    splits = {"Split by family": np.arange(3000) // 4, "Split at random": None}
    halves = {
        name: interleaved_folds(y * 1, family, rng.integers(2**31), 2)[0]
        for name, family in splits.items()
    }
    return [
        {"setting": name, "auroc": area_under_curve(y[half], _score(genotypes, y, ~half)[half])}
        for name, half in halves.items()
    ]


def _binormal(rng: np.random.Generator, n: int, prevalence: float) -> tuple[Floats, Booleans]:
    y = rng.random(n) < prevalence
    return rng.normal(0.8 * y), y


def phenotypes(rng: np.random.Generator) -> Rows:
    """One score and one disease, recorded in three ways."""
    score, y = _binormal(rng, 5000, 0.1)
    chance = rng.random(len(y))
    recorded = {
        "Confirmed in records": y,
        "Short follow-up: 40% of cases unseen": y & (chance < 0.6),
        "Self-report: 40% unseen, 5% false": np.where(y, chance < 0.6, chance < 0.05),
    }
    return [
        {"setting": name, "auroc": area_under_curve(label, score)}
        for name, label in recorded.items()
    ]


def bayes_ppv(sensitivity: float, specificity: float, prevalence: float) -> float:
    """The PPV in a population of this prevalence.

    Parameters
    ----------
    sensitivity, specificity : float
        The test's, from 0 to 1.
    prevalence : float
        The population's share of cases.

    Examples
    --------
    >>> round(bayes_ppv(0.8, 0.9, 0.05), 4)
    0.2963
    """
    return (
        sensitivity * prevalence / (sensitivity * prevalence + (1 - specificity) * (1 - prevalence))
    )


def case_control(rng: np.random.Generator) -> Rows:
    """A disease of 5% prevalence, sampled with more and more cases. A score above 1 is positive."""
    rows: Rows = []
    for share in (0.05, 0.2, 0.5):
        score, y = _binormal(rng, 5000, share)
        positive = score > 1
        rows.append(
            {
                "setting": f"{share:.0%} cases",
                "auroc": area_under_curve(y, score),
                "ppv": y[positive].mean(),
            }
            | {"corrected_ppv": bayes_ppv(positive[y].mean(), 1 - positive[~y].mean(), 0.05)}
        )
    return rows


def clustering(rng: np.random.Generator) -> Rows:
    """Whether each 95% interval holds the true AUROC, in 100 families of eight who are much alike."""
    family = np.arange(800) // 8
    liability, noise = (
        0.6**0.5 * rng.normal(size=100)[family] + 0.4**0.5 * rng.normal(size=800) for _ in range(2)
    )
    y = liability > ndtri(1 - PREVALENCE)
    score, truth = 0.8 * y + noise, ndtr(0.8 / 2**0.5)
    intervals = {
        "DeLong": auroc(y, score),
        "Clustered by family": clustered_auroc(y, score, family),
    }
    return [
        {
            "setting": name,
            "held": float(one.auroc_low <= truth <= one.auroc_high),
            "width": one.auroc_high - one.auroc_low,
        }
        for name, one in intervals.items()
    ]


def _draws(flaw: Callable[[np.random.Generator], Rows], numbers: range, seed: int) -> Rows:
    return [row for number in numbers for row in flaw(np.random.default_rng([seed, number]))]


def measure(flaw: Callable[[np.random.Generator], Rows], draws: int, seed: int) -> pd.DataFrame:
    """Each setting's mean over `draws` simulated studies, with its Monte Carlo interval."""
    jobs = [
        (flaw, range(start, min(start + 50, draws)), seed) for start in range(0, max(draws, 2), 50)
    ]
    runs = pd.DataFrame(
        [row for part in run_jobs(_draws, jobs, "Simulating", simulated=True) for row in part]
    )
    return summarise(runs, ["setting"], list(runs.columns.drop("setting")))
