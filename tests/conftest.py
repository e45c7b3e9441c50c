import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import settings
from scipy.special import expit

from mccprs._runtime.locations import data_folder
from mccprs.cli.commands import main
from mccprs.cohorts.datasets.downloads import manifest_rows

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCCPRS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MCCPRS_JOBS", "1")
        yield


@pytest.fixture(scope="session")
def need():
    def check(present, what):
        if not present:
            (pytest.fail if os.environ.get("MCCPRS_REQUIRE_ALL") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def public_data(need):
    need(all((data_folder() / name).exists() for name in manifest_rows()), "`mccprs download`")
    return data_folder()


@pytest.fixture(scope="session", params=["continuous", "tied"])
def reference(request):
    folder = Path(__file__).parent / "reference" / request.param
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
    results = json.loads((folder / "results.json").read_text())
    return SimpleNamespace(name=request.param, results=results, **tables)


@pytest.fixture(scope="session")
def draw():
    def people(n, seed=0, intercept=-2.0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, 3))
        return X, (rng.random(n) < expit(X @ [1.0, 0.5, 0.0] + intercept)).astype(int)

    return people


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def people():
    """A small clean cohort. Copy it before changing it."""
    rng, n = np.random.default_rng(0), 1500
    table = pd.DataFrame(
        {
            "id": [f"{7_000_000 + 13 * row}" for row in range(n)],
            "ancestry": rng.choice(["North", "South East"], n, p=[0.6, 0.4]),
            "prs": rng.normal(size=n).round(4),
            "PC1": rng.normal(size=n).round(4),
            "sex": rng.integers(2, size=n),
            "age": rng.normal(55, 8, n).round(1),
        }
    )
    table["prs"] = (table["prs"] - (table["ancestry"] != "North")).round(4)
    table["event"] = (
        rng.random(n) < expit(table["prs"] + (table["ancestry"] != "North") - 1.5)
    ).astype(int)
    return table


@pytest.fixture
def study_file(tmp_path):
    """Write a study for `people`'s columns, with any keys changed. `data` may be a table."""

    def write(data, **changes):
        if isinstance(data, pd.DataFrame):
            data.to_csv(tmp_path / "cohort.csv", index=False)
            data = "cohort.csv"
        keys = {"data": data, "population": "ancestry", "scores": ["prs"], "pcs": ["PC1"]}
        keys |= {"covariates": ["sex", "age"], "outcomes": ["event"], "train": ["North"]}
        keys |= {"test": ["North", "South East"], "n_bootstrap": 50} | changes
        path = tmp_path / "study.yml"
        path.write_text(
            yaml.safe_dump({k: v for k, v in keys.items() if v is not None}), encoding="utf-8"
        )
        return path

    return write
