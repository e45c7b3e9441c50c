"""The values in the paper's text, and the time and memory that each method takes here."""

import time
import tracemalloc
from collections.abc import Callable

import pandas as pd

from mccprs._runtime.locations import MANIFEST
from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.evaluation.selection import conformal_selection, symmetric_tails
from mccprs.evaluation.study.predictions import fit_model


def published_values(topic: str) -> pd.DataFrame:
    """The paper's values on a topic, one column for each quantity, each named `paper_...`.

    >>> published_values("miscoverage").head(1)
         train test outcome  paper_miscoverage
    0  ADVANCE   WB  stroke              0.038
    """
    values = pd.read_csv(MANIFEST / "published_values.csv", keep_default_na=False).query(
        "topic == @topic"
    )
    keys = [name for name in ("train", "test", "outcome", "point", "method") if values[name].any()]
    wide = values.pivot_table("value", keys, "quantity", sort=False).add_prefix("paper_")
    return wide.reset_index().rename_axis(columns=None)


def _cost(work: Callable[[], object]) -> dict[str, float]:
    # Traced first, which also warms up: tracing slows the work, so it is timed apart.
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    started = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - started, "megabytes": peak / 1e6}


def running_costs(source: Sample, test: Sample, parameters: Parameters) -> pd.DataFrame:
    """Wall time and peak traced memory to fit and select: MCCP's fold models against one plain model."""
    X = test.X.to_numpy()

    def conformal() -> object:
        return conformal_selection(fit_model(source, parameters).predict_p(X), parameters.alpha)

    def tails() -> object:
        model = ElasticNetLogistic(parameters.penalty, parameters.l1_ratio).fit(
            source.X.to_numpy(), source.y
        )
        return symmetric_tails(model.decision_function(X), len(X) // 10)

    return pd.DataFrame(
        [{"method": "MCCP", **_cost(conformal)}, {"method": "LR-SP", **_cost(tails)}]
    )
