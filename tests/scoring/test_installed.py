import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

PROJECT = Path(__file__).parents[2]
STUDY = """
data: people.csv
population: ancestry
scores: [prs]
pcs: [PC1]
covariates: [sex, age]
outcomes: [event]
n_bootstrap: 20
"""


def test_a_second_site_needs_only_the_wheel_and_the_model(people, cli, tmp_path, monkeypatch):
    first, second, installed = (tmp_path / name for name in ("first", "second", "installed"))
    north = people["ancestry"] == "North"
    for folder, rows in {first: people[north], second: people[~north][:400]}.items():
        folder.mkdir()
        rows.to_csv(folder / "people.csv", index=False)
        (folder / "study.yml").write_text(STUDY)
    people[~north][400:].drop(columns="event").to_csv(second / "new.csv", index=False)
    monkeypatch.setenv("MCCPRS_CACHE", str(first / "cache"))
    cli("fit", first / "study.yml", "--outcome", "event", "--out", first / "model.json")
    shutil.copy(first / "model.json", second)
    shutil.rmtree(first)

    def python(*arguments, folder=second):
        paths = {"PYTHONPATH": str(installed), "MCCPRS_CACHE": str(second / "cache")}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | paths, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, folder=PROJECT)
    offline = ["--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"]
    python("-m", "pip", "install", *offline, "--target", installed, *tmp_path.glob("*.whl"))
    assert Path(python("-c", "import mccprs; print(mccprs.__file__)")).is_relative_to(installed)
    for command in (
        "evaluate study.yml --model model.json --out results",
        "recalibrate model.json study.yml --out local.json",
        "predict local.json new.csv --out calls.csv",
    ):
        python("-m", "mccprs", *command.split())

    performance = pd.read_csv(second / "results" / "performance.csv")
    whole = performance.query("variable == 'all' and method == 'published'").set_index("metric")
    assert whole["estimate"]["predicted"] < whole["low"]["observed"]
    assert set(whole["saved_calibration"]) == {"training population: North"}
    assert pd.read_csv(second / "calls.csv")["risk"].notna().mean() > 0.9
