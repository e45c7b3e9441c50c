"""How often `predict` refuses a sound file, and how often a shifted one. Prints Markdown tables.

Each of 40 models is fitted on fresh simulated people, with 5,000 in training and 1,000 elsewhere.
Clinics are drawn from both populations. A shift moves the coronary score, or every score.
"""

import numpy as np
import pandas as pd

from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.simulator import Simulator
from mccprs.cohorts.study import load_study
from mccprs.errors import InputError
from mccprs.scoring.fit import fit_study
from mccprs.scoring.model import Model

SIZES, FACTORS, SHIFTS = (20, 200, 2000, 20_000), (1 / 3, 1, 3), (-2, -1, -0.5, 0.5, 1, 2)
STUDY = load_study("simulated", outcomes="mi").model_copy(
    update={"source": "files", "train": ("WB",), "test": ("WB", "SA"), "combine": "pooled"}
)


def refused(model, people):
    try:
        model.predict_table(people)
    except InputError:
        return True
    return False


def clinic(pool, size, factor, rng):
    prevalence = pool["mi"].mean()
    chance = np.where(pool["mi"], factor, (1 - factor * prevalence) / (1 - prevalence))
    return pool.sample(size, replace=True, weights=chance, random_state=rng)


def worse_error(model, people):
    """Through the model's parts, since `predict_table` would refuse."""
    scores = model.scorer.scores(people[list(STUDY.predictors)].to_numpy())
    context = people[list(STUDY.along)].to_numpy()
    p = model.populations[people["population"].iloc[0]].calibrator.p_values(scores, context)
    return max(np.mean(p[people["mi"] == label, label] <= 0.05) for label in (0, 1))


simulator, sound, shifted = Simulator(0), [], []
pools = {
    name: simulator.draw(simulator.populations[name], 100_000, np.random.default_rng(1))
    for name in STUDY.test
}
for seed in range(40):
    rng = np.random.default_rng([2, seed])
    parts = [
        simulator.draw(simulator.populations[g], n, rng)
        for g, n in {"WB": 5000, "SA": 1000}.items()
    ]
    cohort = load_cohort(STUDY, data=pd.concat(parts, ignore_index=True).reset_index(names="id"))
    model = Model(fit_study(cohort, "mi")[0])
    for pool in pools.values():
        for size in SIZES:
            sound += [(size, f, refused(model, clinic(pool, size, f, rng))) for f in FACTORS]
        people = clinic(pool, 2000, 1, rng)
        for moved, names in {"One score": ["prs_cad"], "All scores": simulator.scores}.items():
            for shift in SHIFTS:
                changed = people.assign(**{n: people[n] + shift * pool[n].std() for n in names})
                verdicts = [refused(model, changed[:size]) for size in SIZES[:3]]
                shifted.append((moved, shift, worse_error(model, changed), *verdicts))

table = pd.DataFrame(sound, columns=["people", "factor", "refused"])
print(f"Sound files refused: {table['refused'].sum()} of {len(table)}\n")
print(
    "| Moved | SDs | Worse class's error | Refused: 20 people | 200 | 2,000 |\n" + "|---" * 6 + "|"
)
for (moved, shift), row in pd.DataFrame(shifted).groupby([0, 1], sort=False).mean().iterrows():
    print(f"| {moved} | {shift:+g} | " + " | ".join(f"{value:.0%}" for value in row) + " |")
