"""Every method under each kind of shift, on simulated people whose true risks are known."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.simulator import PCS, Population, Simulator
from mccprs.errors import InputError, nearest
from mccprs.evaluation.study.fitting import fit_model
from mccprs.experiments.trials import LOCAL_PEOPLE, Trial, run_trial

OUTCOME = "mi"
KINDS = {
    "none": "No shift",
    "means": "Means and PCs move",
    "variances": "Variances change",
    "effects": "Effects weaken",
    "prevalence": "Prevalence rises",
    "all": "All at once",
}
TRAINING_PEOPLE, TEST_PEOPLE = 4098, 2000

# Repeats share a simulator, which draws each population's reference sample once.
_simulator = cache(Simulator)


def shifted(source: Population, scores: Sequence[str], kind: str, strength: float) -> Population:
    """At strength 1: scores fall by half an SD and two PCs move by two SDs; score SDs grow by half and
    PC SDs double; effects lose 40%. Prevalence is changed by `enriched`."""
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


def enriched(people: pd.DataFrame, factor: float, rng: np.random.Generator) -> pd.DataFrame:
    """Thin the controls until prevalence is `factor` times as high. Neither class's predictors change."""
    risk = people[f"true_risk_{OUTCOME}"]
    kept = (1 / factor - risk.mean()) / (1 - risk.mean())
    people = people.assign(**{risk.name: risk / (risk + kept * (1 - risk))})
    return people[(people[OUTCOME] == 1) | (rng.random(len(people)) < kept)]


def one_repeat(
    repeat: int,
    shifts: Sequence[tuple[str, float]],
    local_cases: Sequence[int],
    parameters: Parameters,
) -> list[Trial]:
    """Train once on new people like WB, and try every method in each (kind, strength) of shift."""
    simulator, rng = (
        _simulator(parameters.seed),
        np.random.default_rng([parameters.seed, 3, repeat]),
    )
    home, columns = (
        simulator.populations["WB"],
        [*simulator.scores, *PCS, "sex", "age_at_diagnosis", "duration"],
    )

    def draw(population: Population, n: int, factor: float = 1) -> tuple[Sample, Floats]:
        # The tenth extra is many SDs more than thinning can lose by chance.
        people = simulator.draw(population, n if factor == 1 else int(1.1 * factor * n), rng)
        people = enriched(people, factor, rng)[:n]
        return Sample(people[columns], people[OUTCOME].to_numpy(int)), people[
            f"true_risk_{OUTCOME}"
        ].to_numpy()

    source = draw(home, TRAINING_PEOPLE)[0]
    model, trials = fit_model(source, parameters), []
    for kind, strength in shifts:
        population = shifted(home, simulator.scores, kind, strength)
        factor = 1 + 2 * strength if kind in ("prevalence", "all") else 1
        target = draw(population, LOCAL_PEOPLE + TEST_PEOPLE, factor)
        trials.append(run_trial(source, model, *target, simulator.scores, local_cases, parameters))
    return trials


def run_scenarios(
    parameters: Parameters,
    kinds: Sequence[str] = tuple(KINDS),
    strengths: Sequence[float] = (1.0,),
    local_cases: Sequence[int] = (10, 20, 30, 40, 50, 100),
    repeats: int = 80,
) -> pd.DataFrame:
    """One row for each repeat, scenario, method and number of local cases (0 where none is used)."""
    if repeats < 2:
        raise InputError("A Monte Carlo interval needs at least 2 repeats.")
    shifts = [(kind, float(strength)) for kind in kinds for strength in strengths]
    # Nothing that is fitted depends on these, so a new alpha only judges the stored trials again.
    settings = Parameters(**parameters.model_dump(exclude={"alpha", "outcomes", "n_bootstrap"}))
    jobs = [(repeat, shifts, list(local_cases), settings) for repeat in range(repeats)]
    return pd.DataFrame(
        {"repeat": repeat, "scenario": KINDS[kind], "strength": strength} | row
        for repeat, trials in enumerate(
            run_jobs(one_repeat, jobs, "Shift scenarios", simulated=True)
        )
        for (kind, strength), trial in zip(shifts, trials, strict=True)
        for row in trial.judge(parameters.alpha)
    )
