"""Time-dependent AUC and Brier score of two risks, beside scikit-survival. Prints a Markdown table.

Ours come with intervals, and with the calibration slope and intercept; the peer's are point estimates.
Times are the median CPU seconds of five calls on one thread, after one that is not timed.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))

import json
import subprocess
import sys
import time

import numpy as np
from peer_environment import peer_python

HORIZON, SIZES = 10, (1000, 100_000)


def people(n):
    rng = np.random.default_rng(0)
    age, score = rng.standard_normal((2, n))
    hazards = 0.03 * np.exp([0.5 * age + 0.3 * score, 0.5 * age])
    onset, leaves = rng.exponential(1 / hazards[0]), rng.uniform(0, 20, n)
    return np.minimum(onset, leaves), onset <= leaves, 1 - np.exp(-HORIZON * hazards)


def ours(years, event, risks):
    from mccprs.evaluation.accuracy import accuracy_at

    return [
        accuracy_at(years, event, HORIZON, risk)["estimate"][["auroc", "brier"]].tolist()
        for risk in risks
    ]


def peer(years, event, risks):
    from sksurv.metrics import brier_score, cumulative_dynamic_auc
    from sksurv.util import Surv

    y = Surv.from_arrays(event, years)
    return [
        [
            cumulative_dynamic_auc(y, y, risk, HORIZON)[0][0],
            brier_score(y, y, 1 - risk, HORIZON)[1][0],
        ]
        for risk in risks
    ]


def measure(method, n):
    data, times = people(n), []
    for _ in range(6):
        started = time.process_time()
        answer = method(*data)
        times.append(time.process_time() - started)
    return np.median(times[1:]), answer


if "peer" in sys.argv:
    print(json.dumps([measure(peer, n) for n in SIZES]))
else:
    python = peer_python("survival_peer", ["scikit-survival==0.28.0"])
    theirs = json.loads(subprocess.check_output([python, __file__, "peer"]))
    print("| People | Peer, s | Ours, s | Speed-up | Largest difference |\n" + "|---" * 5 + "|")
    for n, (peer_seconds, expected) in zip(SIZES, theirs, strict=True):
        seconds, answer = measure(ours, n)
        gap = np.abs(np.subtract(answer, expected)).max()
        print(
            f"| {n:,} | {peer_seconds:.3g} | {seconds:.3g} | {peer_seconds / seconds:.3g} | {gap:.0e} |"
        )
