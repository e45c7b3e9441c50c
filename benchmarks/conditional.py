"""Compare ways to hold the error along age, sex and ancestry, on the simulated admixed population.

The peer, conditionalconformal, needs an older NumPy, so it gets an environment of its own in _build.
Every method calibrates the same model on the same people, and is judged on the same new people by their
true risks. Times are CPU time on one thread, after calibration. Prints a Markdown table.
"""

import os

os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)

import json
import subprocess
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from peer_environment import peer_python

from mccprs import MCCPClassifier
from mccprs.cohorts.simulator import PCS, Simulator
from mccprs.conformal.pvalues import split_p_values
from mccprs.conformal.sets import prediction_sets, single_label

ALPHA, REPEATS, NEW_PEOPLE, TIMED_PEOPLE = 0.05, 40, 400, 500_000
CONTEXT = ["age", "sex", *PCS]
DRIFTS = {"Straight": 1, "Bent": 3}
HERE = Path(__file__).parent
PEER_REQUIREMENTS = ["conditionalconformal==0.0.5", "numpy<2.3"]
# The first has what we are given. The second is told that ancestry lies along PC3, and that it may bend.
PEER_BASES = {"Peer, linear": CONTEXT, "Peer, told the axis": ["age", "sex", "PC3", "PC3 ** 2"]}


def peer_sets(python, basis, trials):
    """Everyone's set, from one run for each class; and the seconds for each person."""

    def problem(people, label):
        terms = [np.ones(len(people)), *(people.eval(term) for term in basis)]
        return np.transpose(terms).tolist(), ((1 - 2 * label) * people["score"]).tolist()

    problems = [
        (1 - ALPHA, *problem(local[local["mi"] == label], label), *problem(new, label))
        for label in (0, 1)
        for local, new in trials
    ]
    command = [python, "-W", "ignore::FutureWarning", HERE / "conditional_peer.py"]
    answers = subprocess.check_output(command, input=json.dumps(problems), text=True)
    keeps, seconds = zip(*json.loads(answers), strict=True)
    return np.reshape(keeps, (2, -1)).T, 2 * np.mean(seconds)


# Each of our methods calibrates, and returns the work that is done for new people.


def recalibrated(context):
    def calibrate(model, local):
        columns = list(model.feature_names_in_)
        calibrated = model.recalibrated(local[columns], local["mi"], context=context)
        return lambda new: calibrated.predict_set(new[columns], ALPHA)

    return calibrate


def within(band):
    def calibrate(model, local):
        def sets(new):
            scores, p = model.mean_score(new[model.feature_names_in_]), np.ones((len(new), 2))
            for name, known in local.groupby(band):
                rows = new[band].to_numpy() == name
                p[rows] = split_p_values(known["score"], known["mi"], scores[rows])
            return prediction_sets(p, ALPHA)

        return sets

    return calibrate


METHODS = {
    "Local": recalibrated([]),
    "Bands, 2 by 2 by 2": within("halves"),
    "Bands, 3 by 3": within("thirds"),
    "Ours": recalibrated(CONTEXT),
}


def our_sets(calibrate, model, trials):
    ready = [(calibrate(model, local), new) for local, new in trials]
    work, new = ready[0]
    many, seconds = new.sample(TIMED_PEOPLE, replace=True, random_state=0), []
    for _ in range(2):
        start = time.process_time()
        work(many)
        seconds.append(time.process_time() - start)
    return np.vstack([work(new) for work, new in ready]), seconds[-1] / TIMED_PEOPLE


def admixed(simulator, model, bend, rng):
    """People to calibrate on, and new people, each with a score and their bands."""
    people = simulator.admixed(60_000 + REPEATS * NEW_PEOPLE, rng, bend)

    def bands(count):
        age, axis = (pd.qcut(people[name], count, labels=False) for name in ("age", "PC3"))
        return count * age + axis

    people = people.assign(
        mi=people["mi"].astype(int),
        score=model.mean_score(people[model.feature_names_in_]),
        halves=2 * bands(2) + people["sex"],
        thirds=bands(3),
    )
    return people[:60_000], people[60_000:]


def until(cases, people):
    return people[: np.flatnonzero(people["mi"])[cases - 1] + 1]


def worst_error(sets, new, groups):
    """The highest mean error in a class of a group, with its standard error over the repeats."""
    chance = np.column_stack([1 - new["true_risk_mi"], new["true_risk_mi"]])
    weights = (chance[:, :, None] * groups[:, None, :]).reshape(REPEATS, NEW_PEOPLE, 2, -1)
    missed = (weights * ~sets.reshape(REPEATS, NEW_PEOPLE, 2, 1)).sum(axis=1)
    errors = (missed / weights.sum(axis=1)).reshape(REPEATS, -1)
    worst = errors[:, errors.mean(axis=0).argmax()]
    return f"{worst.mean():.3f} ({worst.std(ddof=1) / np.sqrt(REPEATS):.3f})"


def report(setting, results, new):
    parts = [pd.qcut(new["age"], 5), pd.qcut(new["ancestry"], 5), new["sex"]]
    groups = np.hstack([pd.get_dummies(part) for part in parts])
    ours = single_label(results["Ours"][0]).mean()
    for method, (sets, seconds) in results.items():
        single = single_label(sets).mean()
        cells = [
            worst_error(sets, new, np.ones((len(new), 1))),
            worst_error(sets, new, groups),
            f"{single:.1%}",
            f"{ours / single:.0%}" if method in PEER_BASES else "",
            f"{1e6 * seconds:,.2f}",
        ]
        print("|", " | ".join([*setting, method, *cells]), "|", flush=True)


def main():
    warnings.simplefilter("ignore", UserWarning)  # 20 cases can be too few to exclude a label
    python, simulator, rng = (
        peer_python("conditional_peer", PEER_REQUIREMENTS),
        Simulator(0),
        np.random.default_rng(0),
    )
    home = simulator.draw(simulator.populations["WB"], 6000, rng)
    predictors = [*simulator.scores, *CONTEXT, "duration"]
    model = MCCPClassifier().fit(home[predictors], home["mi"].astype(int))
    worlds = {name: admixed(simulator, model, bend, rng) for name, bend in DRIFTS.items()}
    print(
        "| Local cases | Drift | Method | Worse class | Worst class and group | Single labels "
        "| Ours, of the peer's | µs a person |\n" + "|---" * 8 + "|"
    )
    for cases, (drift, (pool, new)) in product((200, 20), worlds.items()):
        trials = [
            (until(cases, pool.sample(frac=1, random_state=rng)), new[start : start + NEW_PEOPLE])
            for start in range(0, len(new), NEW_PEOPLE)
        ]
        results = {name: our_sets(method, model, trials) for name, method in METHODS.items()}
        results |= {name: peer_sets(python, basis, trials) for name, basis in PEER_BASES.items()}
        report([str(cases), drift], results, new)


if __name__ == "__main__":
    main()
