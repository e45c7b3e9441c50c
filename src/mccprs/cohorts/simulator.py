"""Cohorts drawn from a known mechanism. Every parameter is in `data_manifest/simulator.yml`.

Scores are sums over tag variants. Risk follows the causal variants, which the tags track less well
away from the discovery ancestry. Drift at the tags moves a population's scores but not its risk.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy import optimize, stats
from scipy.special import expit, ndtri

from mccprs._runtime.locations import MANIFEST
from mccprs.arrays import Floats
from mccprs.cohorts.egfr import kidney_columns

PCS = ["PC1", "PC2", "PC3", "PC4"]


@dataclass(frozen=True)
class Population:
    """One population's settings, as described in the parameter file."""

    name: str
    size: int
    age_range: tuple[float, float]
    age: tuple[float, float]
    duration: tuple[float, float]
    male: float
    fst: float
    tagging: float
    score_shift: dict[str, float]
    score_spread: float
    pc_mean: list[float]
    pc_sd: list[float]
    prevalence: dict[str, float]
    effect_scale: dict[str, float]
    log_creatinine: float
    black: bool


def _intercept(log_odds: Floats, prevalence: float) -> float:
    return optimize.brentq(lambda shift: expit(log_odds + shift).mean() - prevalence, -60, 60)


class Simulator:
    """A world of variants and weights, fixed by `seed`, from which people can be drawn.

    Parameters
    ----------
    seed : int
        Fixes the variants, their weights and the people of `cohorts`.
    settings : Path, optional
        A parameter file to use in place of `data_manifest/simulator.yml`.

    Examples
    --------
    >>> people = Simulator(seed=0).cohorts()
    >>> people["population"].value_counts().to_dict()
    {'WB': 17574, 'ADVANCE': 4098, 'SA': 1145, 'AFR': 749}
    """

    def __init__(self, seed: int = 0, settings: Path | None = None) -> None:
        settings = settings or MANIFEST / "simulator.yml"
        parameters = yaml.safe_load(settings.read_text(encoding="utf-8"))
        published, self.assumed = parameters["published"], parameters["assumed"]
        self.seed = seed
        self.youngest_diagnosis = published["youngest_diagnosis"]
        self.populations = {
            name: Population(name=name, **known, **self.assumed["populations"][name])
            for name, known in published["populations"].items()
        }
        self.scores: list[str] = self.assumed["scores"]
        rng = np.random.default_rng([seed, 0])
        self.frequency = rng.uniform(0.1, 0.9, published["variants"])
        self.score_of_variant = np.arange(published["variants"]) % len(self.scores)
        self.weights = np.zeros((published["variants"], len(self.scores)))
        self.weights[np.arange(published["variants"]), self.score_of_variant] = rng.gamma(
            2, size=len(self.frequency)
        )
        self.weights /= self._score_moments(self.frequency)[1]
        self._intercepts: dict[str, dict[str, float]] = {}

    def cohorts(self) -> pd.DataFrame:
        """Every population at its published size."""
        people = pd.concat(map(self._reference, self.populations.values()), ignore_index=True)
        people.insert(0, "id", [f"SIM{number:06d}" for number in range(len(people))])
        return people

    def draw(self, population: Population, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """New people, with `true_risk_stroke` and `true_risk_mi` beside their outcomes.

        Parameters
        ----------
        population : Population
            One of `populations`, perhaps changed with `dataclasses.replace`.
        n : int
            How many to draw. A person's risk does not depend on the others.
        rng : numpy.random.Generator
            The source of the people.
        """
        if repr(population) not in self._intercepts:
            self._reference(population)
        return self._people(population, n, rng, self._intercepts[repr(population)])

    def admixed(self, n: int, rng: np.random.Generator, bend: float = 1.0) -> pd.DataFrame:
        """New people with a continuous `ancestry`, from 0 (like WB) to 1, along which scores drift and weaken.

        Their causes of disease are WB's at every ancestry, so no risk differs: only its measurement does.

        Parameters
        ----------
        n : int
            How many to draw.
        rng : numpy.random.Generator
            The source of the people.
        bend : float
            The drift follows ancestry to this power, so that 1 is a straight line.
        """
        settings, home = self.assumed["admixed"], self.populations["WB"]
        people = self.draw(home, n, rng)
        ancestry = rng.beta(settings["ancestry"], settings["ancestry"], (n, 1))
        tagging, spread = (
            1 + ancestry * (settings[name] - 1) for name in ("tagging", "score_spread")
        )
        centre, drift = (
            np.array([shifts.get(name, 0.0) for name in self.scores])
            for shifts in (home.score_shift, settings["score_shift"])
        )
        noise = home.score_spread * rng.standard_normal((n, len(self.scores)))
        measured = tagging * (people[self.scores] - centre) + np.sqrt(1 - tagging**2) * noise
        people[self.scores] = centre + drift * ancestry**bend + spread * measured
        people[PCS] += ancestry * settings["pc_shift"]
        return people.assign(population="Admixed", ancestry=ancestry[:, 0])

    def _reference(self, population: Population) -> pd.DataFrame:
        """The sample whose mean risks equal the prevalences, and so fix the population's intercepts."""
        number = [*self.populations, population.name].index(population.name)
        size = self.populations.get(population.name, population).size
        intercepts: dict[str, float] = {}
        rng = np.random.default_rng([self.seed, 1, number])
        people = self._people(population, size, rng, intercepts)
        self._intercepts[repr(population)] = intercepts
        return people

    def _people(
        self, population: Population, n: int, rng: np.random.Generator, intercepts: dict[str, float]
    ) -> pd.DataFrame:
        """Any intercept that `intercepts` lacks is fitted to these people, and added to it."""
        scores, standardised = self._scores(population, n, rng)
        tagging = population.tagging
        causal = tagging * standardised + np.sqrt(1 - tagging**2) * rng.standard_normal(
            scores.shape
        )
        position = rng.standard_normal((n, len(PCS)))
        people = {
            **dict(zip(self.scores, scores.T, strict=True)),
            **dict(zip(PCS, (population.pc_mean + position * population.pc_sd).T, strict=True)),
            **self._clinical(population, n, rng),
        }
        # Risk follows where a person sits within their population, not the distance between populations.
        causes = people | dict(zip(self.scores + PCS, np.hstack([causal, position]).T, strict=True))
        risks = {}
        for outcome, effects in self.assumed["effects"].items():
            log_odds = np.sum([effect * causes[name] for name, effect in effects.items()], axis=0)
            log_odds = log_odds * population.effect_scale.get(outcome, 1.0)
            if outcome not in intercepts:
                intercepts[outcome] = _intercept(log_odds, population.prevalence[outcome])
            risks[outcome] = expit(log_odds + intercepts[outcome])
        for outcome in ("stroke", "mi"):
            people[outcome] = (rng.random(n) < risks[outcome]).astype(float)
            people[f"true_risk_{outcome}"] = risks[outcome]
        female = 1 - people["sex"]
        creatinine = self._creatinine(population, female, risks["kidney_damage"], rng)
        kidney = kidney_columns(creatinine, people["age"], female, population.black)
        return pd.DataFrame(
            {"population": population.name, **people, "creatinine": creatinine, **kidney}
        )

    def allele_frequencies(self, population: Population) -> Floats:
        """Balding-Nichols drift, tilted so that each score's mean moves by its `score_shift`."""
        drifted = self.frequency
        if population.fst > 0:
            strength = (1 - population.fst) / population.fst
            rng = np.random.default_rng([self.seed, 2, round(population.fst * 1e6)])
            drifted = rng.beta(self.frequency * strength, (1 - self.frequency) * strength)
        shift = [population.score_shift.get(name, 0.0) for name in self.scores]
        target = self._score_moments(self.frequency)[0] + shift
        for _ in range(10):
            mean, sd = self._score_moments(drifted)
            tilt = self.weights @ ((target - mean) / sd**2)
            drifted = np.clip(drifted + tilt * drifted * (1 - drifted), 1e-3, 1 - 1e-3)
        return drifted

    def _score_moments(self, frequency: Floats) -> tuple[Floats, Floats]:
        return 2 * frequency @ self.weights, np.sqrt(
            2 * frequency * (1 - frequency) @ self.weights**2
        )

    def _scores(
        self, population: Population, n: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Scores in discovery-ancestry SDs, and the same standardised within the population."""
        frequency = self.allele_frequencies(population)
        one_copy, two_copies = (1 - (1 - frequency) ** 2).astype("f4"), (frequency**2).astype("f4")
        sums = np.empty((n, len(self.scores)))
        for start in range(0, n, 2048):
            chance = rng.random((min(2048, n - start), len(frequency)), dtype=np.float32)
            genotypes = (chance < one_copy).view(np.uint8) + (chance < two_copies).view(np.uint8)
            # Rounding drops the last bits, which depend on how BLAS splits the sum over threads.
            sums[start : start + 2048] = (genotypes @ self.weights).round(6)
        mean, sd = self._score_moments(frequency)
        shift = mean - self._score_moments(self.frequency)[0]
        return shift + population.score_spread * (sums - mean), (sums - mean) / sd

    def _clinical(self, population: Population, n: int, rng: np.random.Generator) -> dict[str, Any]:
        centre, spread = population.age
        low, high = stats.norm.cdf(population.age_range, centre, spread)
        age = centre + spread * ndtri(rng.uniform(low, high, n))
        mean, sd = population.duration
        duration = np.minimum(
            rng.gamma((mean / sd) ** 2, sd**2 / mean, n), age - self.youngest_diagnosis
        )
        return {
            "sex": (rng.random(n) < population.male).astype(float),
            "age": age,
            "age_at_diagnosis": age - duration,
            "duration": duration,
        }

    def _creatinine(
        self, population: Population, female: Floats, damage: Floats, rng: np.random.Generator
    ) -> Floats:
        """mg/dL: a healthy spread around a level for each sex, raised in those with kidney damage."""
        settings, n = self.assumed["creatinine"], len(female)
        rise = (rng.random(n) < damage) * (
            settings["least_rise"] + rng.exponential(settings["mean_extra_rise"], n)
        )
        level = (0.9 - 0.2 * female) * np.exp(
            rng.normal(population.log_creatinine, settings["healthy_sd"], n) + rise
        )
        return np.where(rng.random(n) < settings["missing"], np.nan, level)
