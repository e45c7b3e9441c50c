"""Whether the error level and the risk hold when follow-up is incomplete. Prints Markdown tables.

Each repeat trains on 2,000 simulated people and calibrates on 2,000 more, both censored. It is judged
on the true outcomes of 4,000 new people. An argument sets the number of repeats.
"""

import os
import resource
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from mccprs import MCCPClassifier, outcome_at
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.event_times import HORIZON, follow
from mccprs.cohorts.simulator import Simulator
from mccprs.cohorts.study import Study, load_study
from mccprs.scoring.fit import fit_study
from mccprs.scoring.model import Model

ALPHA, REPEATS = 0.05, int(sys.argv[1]) if sys.argv[1:] else 100
SCORES, CONTEXT = ["prs_cad", "prs_lipids"], ["sex", "age"]
PREDICTORS = [*SCORES, *CONTEXT, "duration"]
TIMING = {"time": "time", "competing": "died", "horizon": HORIZON}
STUDY = Study(
    population="population",
    scores=SCORES,
    covariates=[*CONTEXT, "duration"],
    outcomes=["mi"],
    train=["Training"],
    **TIMING,
)


def status(people, censoring=()):
    covariates = people[list(censoring)] if censoring else None
    return outcome_at(people["time"], people["event"], HORIZON, covariates)


def trained(people, censoring=()):
    y, weight = status(people, censoring)
    return MCCPClassifier().fit(people[PREDICTORS], y, sample_weight=weight)


def saved(training, local, **changes):
    both = pd.concat([training.assign(population="Training"), local], ignore_index=True)
    cohort = load_cohort(STUDY.model_copy(update=changes), data=both)
    return Model(fit_study(cohort, "mi")[0])


def calibrations(training, local, new):
    model, X, (y, weight) = trained(training), local[PREDICTORS], status(local)
    seen = weight > 0
    models = {
        "unweighted": model.recalibrated(X[seen], y[seen]),
        "weighted": model.recalibrated(X, y, sample_weight=weight),
        "context": model.recalibrated(X, y, sample_weight=weight, context=CONTEXT),
    }
    tables = {name: one.predict_table(new[PREDICTORS], ALPHA) for name, one in models.items()}
    return tables | {
        "saved": saved(training, local, context=()).predict_table(new),
        "saved, context": saved(training, local).predict_table(new),
    }


def censoring_models(training, local, new):
    tables = {}
    for name, censoring in {"Kaplan-Meier": (), "Cox, on age": ("age",)}.items():
        y, weight = status(local, censoring)
        model = trained(training, censoring).recalibrated(
            local[PREDICTORS], y, sample_weight=weight
        )
        tables[name] = model.predict_table(new[PREDICTORS], ALPHA)
    return tables


def measures(table, new):
    is_case = new["true_mi"] == 1
    return {
        "cases": (table["p_case"][is_case] <= ALPHA).mean(),
        "controls": (table["p_control"][~is_case] <= ALPHA).mean(),
        "single": table["call"].isin(["case", "control"]).mean(),
        "risk": (table["risk"] - new["true_risk_mi"]).mean(),
    }


def compare(pool, methods, title, settings):
    print(f"\n| {title} | Calibration | Error, cases | Error, controls | Single labels ", end="")
    print("| Mean risk minus truth |\n" + "|---" * 6 + "|")
    for number, (label, setting) in enumerate(settings.items()):
        rng, rows = np.random.default_rng([1, number]), []
        for _ in range(REPEATS):
            people = follow(pool.sample(8000, random_state=rng), rng, **setting)
            training, local, new = people[:2000], people[2000:4000], people[4000:]
            for method, table in methods(training, local, new).items():
                rows.append({"method": method} | measures(table, new))
        for method, own in pd.DataFrame(rows).groupby("method", sort=False):
            mean, error = own.mean(numeric_only=True), 1.96 * own.sem(numeric_only=True)
            errors = [f"{mean[name]:.2%} ± {error[name]:.2%}" for name in ("cases", "controls")]
            cells = [label, method, *errors, f"{mean['single']:.0%}", f"{mean['risk']:+.4f}"]
            print("| " + " | ".join(cells) + " |", flush=True)


def evaluate_seconds(people, **keys):
    """The least CPU time of three runs, each from an empty cache."""
    roles = {"population", "scores", "pcs", "covariates", "train", "test"}
    study = load_study("simulated").model_dump(mode="json", include=roles)
    seconds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            people.to_csv(Path(folder, "cohort.csv"), index=False)
            Path(folder, "study.yml").write_text(
                yaml.safe_dump(study | keys | {"data": "cohort.csv"})
            )
            command = [sys.executable, "-m", "mccprs", "evaluate", "study.yml", "--jobs", "1"]
            settings = os.environ | {"MCCPRS_CACHE": str(Path(folder, "cache"))}
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(seconds)


simulator = Simulator(0)
pool = simulator.draw(simulator.populations["WB"], 100_000, np.random.default_rng(0))
pool = pool[["population", *PREDICTORS, "true_risk_mi"]]
print(f"Simulated data. Means over {REPEATS} repeats, with 95% Monte Carlo intervals.")
shares = {}
for share, competing in product((0.2, 0.5, 0.7), (False, True)):
    label = f"{share:.0%}, competing deaths" if competing else f"{share:.0%}"
    shares[label] = {"censored": share, "competing": competing}
compare(pool, calibrations, "Censored", shares)
factors = {f"{f:g}": {"censored": 0.5, "loss_per_decade": f} for f in (0.5, 1, 2)}
compare(pool, censoring_models, "Censoring hazard per decade of age, 50% censored", factors)

print("\n| `evaluate` at the paper's size | CPU, s | Ratio |\n|---|---|---|")
for share in (0.2, 0.5):
    paper = follow(simulator.cohorts(), np.random.default_rng(2), share, competing=True).round(5)
    plain = evaluate_seconds(paper, outcomes=["true_mi"])
    timed = evaluate_seconds(paper, outcomes=["mi"], **TIMING)
    print(f"| {share:.0%} censored | {timed:.1f}, against {plain:.1f} | {timed / plain:.2f} |")
