"""The peer's side of conditional.py, run in the peer's environment: problems on stdin, answers on stdout."""

import json
import sys
import time

import numpy as np
from conditionalconformal import CondConf
from sklearn.linear_model import QuantileRegressor

TIMED = 3


def keeps_label(level, terms, strangeness, new_terms, new_strangeness):
    """Who keeps one class's label, and the CPU seconds that the peer takes for each person."""
    terms, strangeness, new_terms = map(np.array, (terms, strangeness, new_terms))
    peer = CondConf(lambda _, values: values, lambda rows: rows)
    peer.setup_problem(terms, strangeness)

    def cutoff(row):
        return np.asarray(peer.predict(level, row, lambda value, _: value, randomize=False)).item()

    # The peer's cut-off is never below the plain quantile regression, so it need not be asked about
    # anyone under that line. The timed people check this.
    plain = QuantileRegressor(quantile=level, alpha=0, fit_intercept=False).fit(terms, strangeness)
    floor = plain.predict(new_terms)
    keeps = [
        bool(value <= least or value <= cutoff(row))
        for value, least, row in zip(new_strangeness, floor, new_terms, strict=True)
    ]
    cutoff(new_terms[-1])  # the first call also solves the calibration's own linear program
    start = time.process_time()
    cutoffs = [cutoff(row) for row in new_terms[:TIMED]]
    seconds = (time.process_time() - start) / TIMED
    assert (cutoffs >= floor[:TIMED] - 1e-6).all()
    return keeps, seconds


if __name__ == "__main__":
    json.dump([keeps_label(*problem) for problem in json.load(sys.stdin)], sys.stdout)
