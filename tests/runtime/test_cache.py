"""A stale result is never served, a new alpha refits nothing, and where work runs changes nothing."""

import importlib
import os
import shutil
import subprocess
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from mccprs._runtime.cache import remember
from mccprs._runtime.locations import PROJECT, cache_folder
from mccprs.book import execute
from mccprs.book.chapters import Chapter
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.evaluation.analysis import Analysis
from mccprs.experiments.scenarios import run_scenarios
from mccprs.practice.design_flaws import measure


def tables(study):
    analysis = Analysis(load_cohort(study))
    return [
        analysis.validity(),
        analysis.discrimination(),
        analysis.call_values(),
        analysis.table("alternative_sets"),
    ]


CHANGES = [
    {"alpha": 0.2},
    {"seed": 1},
    {"folds": 3},
    {"penalty": 0.1},
    {"l1_ratio": 1},
    {"combine": "mean"},
    {"n_bootstrap": 60},
    {"covariates": ["age"]},
    {"train": ["South East"]},
    {"test": ["South East"]},
    {"missing": [55.0]},
    {"case": 0},
    {"prevalence": {"North": 0.01}},
    {"scores": None, "covariates": ["prs", "sex", "age"]},
]


@pytest.mark.parametrize("change", [*CHANGES, "one value"], ids=str)
def test_a_warm_cache_gives_what_an_empty_one_does(
    people, study_file, tmp_path, monkeypatch, change
):
    before = tables(study_file(people))
    if change == "one value":
        # The file keeps its size and its timestamp.
        stamp = (tmp_path / "cohort.csv").stat().st_mtime_ns
        study = study_file(people.assign(event=people["event"] ^ (people.index == 0)))
        os.utime(tmp_path / "cohort.csv", ns=(stamp, stamp))
    else:
        study = study_file(people, **change)
    warm = tables(study)
    monkeypatch.setenv("MCCPRS_CACHE", str(tmp_path / "empty"))
    for served, fresh in zip(warm, tables(study), strict=True):
        pd.testing.assert_frame_equal(served, fresh)
    assert not all(old.equals(new) for old, new in zip(before, warm, strict=True))


def test_an_edit_to_the_code_or_the_manifest_is_noticed(tmp_path):
    for name in ("src", "data_manifest"):
        shutil.copytree(PROJECT / name, tmp_path / name)

    def remembered(value):
        code = (
            f"from mccprs._runtime.cache import remember; print(remember('key', lambda: {value}))"
        )
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
        return int(subprocess.check_output([sys.executable, "-c", code], env=environment))

    assert [remembered(1), remembered(2)] == [1, 1]
    for value, name in enumerate(
        ["src/mccprs/conformal/sets.py", "data_manifest/simulator.yml"], start=3
    ):
        with (tmp_path / name).open("a") as file:
            file.write("# edited\n")
        assert remembered(value) == value


def test_a_chapter_reruns_for_code_parameters_or_data_but_not_for_prose(monkeypatch):
    runs = []
    monkeypatch.setattr(
        execute, "_run", lambda chapter, workers: runs.append(1) or [[]] * len(chapter.code_cells)
    )

    def reran(data="a", **values):
        chapter.values = values
        runs.clear()
        execute.execute([chapter], data)
        return bool(runs)

    chapter = Chapter.read("by_hand")
    assert reran()
    chapter.notebook.cells[0].source += " More prose."
    assert [reran(), reran(alpha=0.1), reran("b")] == [False, True, True]
    chapter.code_cells[-1].source += "\npass"
    assert reran()


def test_a_new_alpha_refits_no_model(people, study_file, monkeypatch):
    tables(study_file(people))
    run_scenarios(Parameters(), ["none"], repeats=2)
    monkeypatch.setattr(ElasticNetLogistic, "fit", lambda *arguments: pytest.fail("refitted"))
    assert 0.123 in set(tables(study_file(people, alpha=0.123))[0]["alpha"])
    published = run_scenarios(Parameters(alpha=0.3), ["none"], repeats=2).query(
        "method == 'published'"
    )
    assert published["error_controls"].mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-20],
        lambda content: bytes(len(content)),
        lambda content: content.replace(b"first", b"worst"),
    ],
    ids=["emptied", "cut", "zeroed", "altered but still a pickle"],
)
def test_a_damaged_entry_is_computed_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("MCCPRS_CACHE", str(tmp_path))
    remember("key", lambda: "first")
    (entry,) = cache_folder().glob("*.pickle")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [remember("key", lambda: "second"), remember("key", lambda: "third")] == ["second"] * 2


HOMEWORK = """
def helper(): return {value}
def flaw(rng): return [dict(setting="mine", value=helper())]
class Flaw:
    def __call__(self, rng): return flaw(rng)
"""


@pytest.mark.parametrize(
    "chosen",
    [
        lambda module: module.flaw,
        lambda module: module.Flaw(),
        lambda module: partial(module.flaw),
        lambda module: cache(module.flaw),
        lambda module: lambda rng: module.flaw(rng),
    ],
    ids=["function", "object", "partial", "decorated", "lambda"],
)
def test_an_edit_to_a_users_own_code_gives_a_new_result(tmp_path, monkeypatch, chosen):
    monkeypatch.setenv("MCCPRS_JOBS", "2")
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 20):
        (tmp_path / "homework.py").write_text(HOMEWORK.format(value=value))
        flaw = chosen(importlib.import_module("homework"))
        assert measure(flaw, 100, 0)["value"].item() == value
        assert remember([flaw], partial(flaw, None))[0]["value"] == value
        del sys.modules["homework"]


def test_installed_code_in_a_key_is_still_remembered(people):
    key = [ElasticNetLogistic(), measure, np.mean, np.exp, len, partial(max, 1), people, PROJECT]
    assert [remember(key, lambda: 1), remember(key, lambda: 2)] == [1, 1]


def test_the_cache_is_private():
    assert cache_folder().stat().st_mode & 0o077 == 0


def test_a_cluster_gives_identical_results_and_gets_no_participant(
    people, study_file, cli, tmp_path, monkeypatch
):
    sweep = "sweep", "--seeds", 2, "--vary", "penalty", "0.01,0.05", "-p", "outcomes", "mi", "--out"
    cli(*sweep, tmp_path / "local.csv")
    local = run_scenarios(Parameters(), ["means"], repeats=2)
    monkeypatch.setenv("MCCPRS_CACHE", str(tmp_path / "empty"))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):

        def tasks_run():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        cli(*sweep, tmp_path / "cluster.csv", "--scheduler", cluster.scheduler_address)
        monkeypatch.setenv("MCCPRS_SCHEDULER", cluster.scheduler_address)
        pd.testing.assert_frame_equal(
            run_scenarios(Parameters(), ["means"], repeats=2), local, check_exact=True
        )
        simulations = tasks_run()
        tables(study_file(people))
        assert "never leaves" in cli(
            "sweep", study_file(people), "--out", tmp_path / "no.csv", fails=True
        )
        assert tasks_run() == simulations > 0
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    assert len(pd.read_csv(tmp_path / "local.csv")) == 2 * 2 * 5
