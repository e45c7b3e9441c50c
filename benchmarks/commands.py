"""Time what users call, each from an empty cache unless it says otherwise. Prints a Markdown table.

Name some of the groups `quick`, `large` and `book` to run only those.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
MCCPRS = [sys.executable, "-m", "mccprs"]

BOOSTED = """
from lightgbm import LGBMClassifier
from mccprs import MCCPClassifier
from mccprs.cohorts.cohort import load_cohort
cohort = load_cohort()
train, test = cohort.labelled("ADVANCE", "mi"), cohort.labelled("WB", "mi")
MCCPClassifier(LGBMClassifier(verbose=-1)).fit(train.X, train.y).predict_table(test.X)
"""


def timed(name, command, warm=False, **environment):
    """Wall time, and the peak memory of the largest process. Returns what went to stderr."""
    if not warm:
        shutil.rmtree("cache", ignore_errors=True)
    command = MCCPRS + command.split() if isinstance(command, str) else [sys.executable, *command]
    with Path("stderr").open("w+") as log:
        started = time.perf_counter()
        settings = os.environ | {"MCCPRS_CACHE": str(Path("cache").resolve())} | environment
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log, env=settings)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        messages = log.read()
    if status:
        sys.exit(f"{name} failed:\n{messages}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"| {name} | {seconds:.3g} | {megabytes:,.0f} |", flush=True)
    return messages


def prepare():
    """In another process, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, PROJECT / "benchmarks" / "inputs.py"], check=True)


def quick():
    timed("`mccprs --help`", "--help")
    timed("`import mccprs`", ["-c", "import mccprs"])
    timed("`from mccprs import MCCPClassifier`", ["-c", "from mccprs import MCCPClassifier"])
    timed("`example`", "example")
    timed("`init`, 8,500 people", "init simulated_cohort.csv")
    timed("`check`, 8,500 people", "check study.yml")
    timed("`fit`, 8,500 people", "fit study.yml --outcome mi --out model.json")
    timed("`predict`, 170 people", "predict model.json simulated_new_people.csv --out calls.csv")
    timed("`evaluate simulated`", "evaluate simulated --out results")
    timed(
        "The same with a new alpha, cache kept",
        "evaluate simulated --out results -p alpha 0.1",
        warm=True,
    )
    timed("`sweep`, 20 seeds", "sweep --out sweep.csv")
    timed("MCCP on LightGBM, train 4,098, test 17,574", ["-c", BOOSTED])


def large():
    prepare()
    timed("`evaluate`, the paper's size, from a file", "evaluate paper.yml --out results")
    timed("`evaluate`, ten times that", "evaluate tenfold.yml --out results")
    timed("`evaluate`, the paper's size with 100 scores", "evaluate scores.yml --out results")
    timed(
        "`evaluate`, the paper's size in 20 populations", "evaluate populations.yml --out results"
    )
    timed("`check`, 235,660 people", "check tenfold.yml")
    timed("`fit`, 235,660 people", "fit tenfold.yml --outcome mi --out big.json")
    timed("`predict`, 5 million people in CSV", "predict big.json millions.csv --out calls.csv")
    timed(
        "`predict`, 5 million people in Parquet",
        "predict big.json millions.parquet --out more_calls.csv",
    )
    timed("`build --study`, the paper's size", "build --study paper.yml --out own")


def book():
    """In a copy of the project, so that its prose can be edited."""
    shutil.copytree(PROJECT, "copy", ignore=shutil.ignore_patterns(".*", "_build"))
    copy = {"PYTHONPATH": str(Path("copy/src").resolve())}
    chapters = timed("`build`, the whole book", "build --out book", **copy)
    chapter = Path("copy/notebooks/shift.py")
    chapter.write_text(chapter.read_text("utf-8").replace("## Recap", "## In short"), "utf-8")
    timed("The same after a prose edit", "build --out book", warm=True, **copy)
    timed("The same with a new alpha", "build --out book -p alpha 0.1", warm=True, **copy)
    timed("`course`, after the book", "course --out course", warm=True, **copy)
    print("\nChapters:", ", ".join(line for line in chapters.splitlines() if line.endswith(" s")))


if __name__ == "__main__":
    print("\n| Work | Wall time, s | Peak memory, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for group in (quick, large, book):
            if group.__name__ in sys.argv or len(sys.argv) == 1:
                group()
