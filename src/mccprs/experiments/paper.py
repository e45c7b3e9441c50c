"""The values in the paper's text."""

import pandas as pd

from mccprs._runtime.locations import MANIFEST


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
