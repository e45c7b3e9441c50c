"""The source's published values, our assumptions, and the predictors that they define."""

from typing import Any

import yaml

from mccprs._runtime.locations import MANIFEST

_VALUES = yaml.safe_load((MANIFEST / "screening.yml").read_text(encoding="utf-8"))
PUBLISHED: dict[str, Any] = _VALUES["published"]
ASSUMED: dict[str, Any] = _VALUES["assumed"]

_TABLE = PUBLISHED["cohorts"]["development"]
GLYCAEMIC = ["hba1c", "glucose"]
CLINICAL = [name for name in _TABLE["measurements"] | _TABLE["conditions"] if name not in GLYCAEMIC]
SCORES = ["prs_diabetes", *(f"prs_{number}" for number in range(2, PUBLISHED["scores"] + 1))]
