"""Every method under each kind of shift, on simulated people whose true risks are known."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from mccprs._runtime.cache import remember
from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.simulator import PCS, Population, Simulator
from mccprs.errors import InputError, nearest
from mccprs.evaluation.study.fitting import fit_model
from mccprs.experiments.trials import (
    LOCAL_PEOPLE,
    Trial,
    run_trial,
    with_pc_adjustment,
    with_refits,
)

OUTCOME = "mi"
KINDS = {
    "none": "No shift",
    "means": "Means and PCs move",
    "variances": "Variances change",
    "effects": "Effects weaken",
    "prevalence": "Prevalence rises",
    "all": "All at once",
}
TRAINING_PEOPLE, TEST_PEOPLE, POOL_PEOPLE = 4098, 2000, 100_000
# The other kinds leave PC adjustment nothing to adjust.
MOVES_SCORES = ("means", "variances", "all")

_simulator = cache(Simulator)


def shifted(source: Population, scores: Sequence[str], kind: str, strength: float) -> Population:
    """At strength 1: scores fall by half an SD and two PCs move by two SDs; score SDs grow by half and
    PC SDs double; effects lose 40%. Prevalence is changed by `draw`."""
    if kind not in KINDS:
        raise InputError(f"There is no kind of shift {kind!r}. {nearest(kind, KINDS)}")
    if not 0 <= strength <= 2.5:
        raise InputError(f"The strength of a shift must be from 0 to 2.5, not {strength}.")
    move = 2 * strength * np.array(source.pc_sd) * [-1, 1, 0, 0]
    changes: dict[str, dict] = {
        "means": {
            "score_shift": {
                name: source.score_shift.get(name, 0) - strength / 2 for name in scores
            },
            "pc_mean": list(source.pc_mean + move),
        },
        "variances": {
            "score_spread": source.score_spread * (1 + strength / 2),
            "pc_sd": [sd * (1 + strength) for sd in source.pc_sd],
        },
        "effects": {"effect_scale": {OUTCOME: 1 - 0.4 * strength}},
    }
    for name, change in changes.items():
        source = replace(source, **change) if kind in (name, "all") else source
    return source


@lru_cache(maxsize=8)
def _pool(seed: int, kind: str, strength: float) -> tuple[pd.DataFrame, Floats]:
    """A population's predictors and true risks. Genotypes are slow to draw, so the repeats share them."""
    simulator = _simulator(seed)
    population = shifted(simulator.populations["WB"], simulator.scores, kind, strength)
    people = simulator.draw(population, POOL_PEOPLE, np.random.default_rng([seed, 4]))
    columns = [*simulator.scores, *PCS, "sex", "age_at_diagnosis", "duration"]
    return people[columns], people[f"true_risk_{OUTCOME}"].to_numpy()


def draw(
    seed: int, kind: str, strength: float, n: int, rng: np.random.Generator
) -> tuple[Sample, Floats]:
    """Independent people from the pool, with fresh outcomes, and their true risks.

    Prevalence rises as if controls were thinned, so that neither class's predictors change.
    """
    X, risk = _pool(seed, kind, strength)
    factor = 1 + 2 * strength if kind in ("prevalence", "all") else 1
    controls_kept = (1 / factor - risk.mean()) / (1 - risk.mean())
    kept = risk + controls_kept * (1 - risk)
    rows = rng.choice(len(X), n, p=kept / kept.sum())
    risk = risk[rows] / kept[rows]
    return Sample(X.iloc[rows].reset_index(drop=True), (rng.random(n) < risk).astype(int)), risk


def one_repeat(
    repeat: int,
    shifts: Sequence[tuple[str, float]],
    local_cases: Sequence[int],
    parameters: Parameters,
    refit: bool,
) -> list[Trial]:
    """Train once on new people like WB, and try the methods in each (kind, strength) of shift."""
    seed, rng = parameters.seed, np.random.default_rng([parameters.seed, 3, repeat])
    source = draw(seed, "none", 1.0, TRAINING_PEOPLE, rng)[0]
    model, trials = fit_model(source, parameters), []
    for kind, strength in shifts:
        target, risk = draw(seed, kind, strength, LOCAL_PEOPLE + TEST_PEOPLE, rng)
        trial = run_trial(source, model, target, risk, local_cases)
        if refit and kind in MOVES_SCORES:
            trial = with_pc_adjustment(trial, source, target, _simulator(seed).scores, parameters)
        trials.append(with_refits(trial, target) if refit and kind == "all" else trial)
    return trials


def run_scenarios(
    parameters: Parameters,
    kinds: Sequence[str] = tuple(KINDS),
    strengths: Sequence[float] = (1.0,),
    local_cases: Sequence[int] = (10, 20, 30, 40, 50, 100),
    repeats: int = 80,
    refit: bool = True,
) -> pd.DataFrame:
    """One row for each repeat, scenario, method and number of local cases (0 where none is used).

    `refit` adds the slow methods, which fit another model, under the shifts that they could help with.
    """
    if repeats < 2:
        raise InputError("A Monte Carlo interval needs at least 2 repeats.")
    shifts = [(kind, float(strength)) for kind in kinds for strength in strengths]
    # Nothing that is fitted depends on these, so a new alpha only judges the stored trials again.
    settings = Parameters(**parameters.model_dump(exclude={"alpha", "outcomes", "n_bootstrap"}))
    jobs = [(repeat, shifts, list(local_cases), settings, refit) for repeat in range(repeats)]

    def judged() -> pd.DataFrame:
        stored = run_jobs(one_repeat, jobs, "Shift scenarios", simulated=True)
        return pd.DataFrame(
            {"repeat": repeat, "scenario": KINDS[kind], "strength": strength} | row
            for repeat, trials in enumerate(stored)
            for (kind, strength), trial in zip(shifts, trials, strict=True)
            for row in trial.judge(parameters.alpha)
        )

    return remember(["judged scenarios", jobs, parameters.alpha], judged)
