import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.datasets.downloads import DataUnavailable, fetch
from mccprs.cohorts.simulator import Simulator
from mccprs.cohorts.study import load_study
from mccprs.errors import InputError
from mccprs.experiments.sweeps import over_seeds

# People, then cases and known outcomes for stroke, MI, and low eGFR by the 2009 and 2021 equations.
NHANES_COUNTS = {
    "White": [1580, 215, 1574, 272, 1576, 439, 1448, 376, 1448],
    "Black": [1275, 153, 1271, 128, 1273, 264, 1081, 321, 1081],
    "Mexican American": [827, 68, 826, 69, 824, 109, 762, 99, 762],
    "Other Hispanic": [458, 29, 457, 55, 457, 61, 422, 52, 422],
    "Other": [499, 40, 498, 43, 497, 78, 448, 64, 448],
}


def test_nhanes_counts(public_data):
    cohort = load_cohort("nhanes")
    for name, expected in NHANES_COUNTS.items():
        outcomes = cohort.outcomes[cohort.population == name]
        assert [len(outcomes), *outcomes.agg(["sum", "count"]).to_numpy().T.ravel()] == expected


# By R's survival at 120 months: people, deaths, censored, 1 - Kaplan-Meier, heart deaths, Aalen-Johansen.
NHANES_DEATHS = {
    "White": [1303, 449, 506, 0.4277, 134, 0.1253],
    "Black": [1084, 279, 507, 0.3201, 82, 0.0911],
    "Mexican American": [706, 117, 399, 0.2255, 31, 0.0548],
    "Other Hispanic": [387, 56, 225, 0.1987, 13, 0.0484],
    "Other": [346, 39, 265, 0.1710, 12, 0.0486],
}


def test_nhanes_deaths_within_ten_years(public_data):
    cohort = load_cohort("nhanes_mortality")
    for name, expected in NHANES_DEATHS.items():
        people = (cohort.population == name).sum()
        death, heart = (cohort.labelled(name, outcome) for outcome in ("death", "heart_death"))
        found = [people, death.y.sum(), people - len(death.y), round(death.share, 4)]
        assert [*found, heart.y.sum(), round(heart.share, 4)] == expected


def test_nhanes_needs_no_death_records(public_data, monkeypatch):
    def fetch_surveys_only(names):
        return fetch(name for name in names if name.endswith(".xpt.gz"))

    monkeypatch.setattr("mccprs.cohorts.datasets.nhanes.fetch", fetch_surveys_only)
    assert len(load_cohort("nhanes").X) == sum(counts[0] for counts in NHANES_COUNTS.values())


def test_the_simulator_gives_the_papers_figures_across_seeds():
    study = load_study("simulated", outcomes="stroke,mi,low_egfr")
    means = (
        over_seeds(study, range(16)).groupby(["train", "test", "outcome"]).mean(numeric_only=True)
    )
    wb = means.loc["ADVANCE", "WB"].loc[["stroke", "mi", "low_egfr"]]
    assert wb["refit_auroc"].tolist() == pytest.approx([0.62, 0.68, 0.70], abs=0.015)
    assert wb["coverage"].tolist() == pytest.approx([0.10, 0.10, 0.21], abs=0.03)
    assert wb["miscoverage"].tolist()[:2] == pytest.approx([0.038, 0.027], abs=0.015)
    assert (means.xs("low_egfr", level="outcome")["miscoverage"] > 0.05).all()
    assert (means.xs(("AFR", "mi"), level=["test", "outcome"])["miscoverage"] > 0.05).all()


def test_the_race_coefficient_moves_afr_as_published():
    simulator = Simulator(0)
    afr = simulator.draw(simulator.populations["AFR"], 40_000, np.random.default_rng(0))
    assert afr[["egfr_2009", "egfr_2021"]].mean().tolist() == pytest.approx([95.4, 86.6], abs=1)
    assert afr[["low_egfr", "low_egfr_2021"]].mean().tolist() == pytest.approx(
        [0.066, 0.087], abs=0.006
    )
    assert afr["age_at_diagnosis"].min() >= 30 - 1e-9


def test_a_persons_true_risk_does_not_depend_on_who_else_is_drawn():
    simulator, rng = Simulator(0), np.random.default_rng(0)
    # Here the scores are the causal values, so the log odds can be worked out from the columns.
    advance = simulator.populations["ADVANCE"]
    effects = pd.Series(simulator.assumed["effects"]["stroke"]) * advance.effect_scale["stroke"]
    samples = [simulator.draw(advance, n, rng) for n in (1, 1, 2, 500)]
    people = pd.concat([*samples, simulator.cohorts().query("population == 'ADVANCE'")])
    intercepts = logit(people["true_risk_stroke"]) - people[effects.index] @ effects
    assert np.ptp(intercepts) < 1e-6


def test_a_changed_population_has_its_own_prevalence_whatever_was_drawn_before():
    used = Simulator(0)
    used.cohorts()
    advance = used.populations["ADVANCE"]
    for change in ({"age": (75, 5)}, {"effect_scale": {"mi": 1}, "size": 1}, {"name": "New"}):
        after, fresh = (
            one.draw(replace(advance, **change), 5000, np.random.default_rng(1))
            for one in (used, Simulator(0))
        )
        pd.testing.assert_frame_equal(after, fresh, check_exact=True)
        assert after["true_risk_mi"].mean() == pytest.approx(advance.prevalence["mi"], abs=0.01)


def test_a_seed_fixes_the_people():
    pd.testing.assert_frame_equal(Simulator(3).cohorts(), Simulator(3).cohorts())
    assert not Simulator(3).cohorts().equals(Simulator(4).cohorts())


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server with a sound file, one that answers with a login page, and an absent one."""
    (tmp_path / "login").write_bytes(b"<html>Please sign in</html>")
    (tmp_path / "file").write_bytes(b"content")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address, digest = (
        f"http://127.0.0.1:{server.server_port}",
        hashlib.sha256(b"content").hexdigest(),
    )
    rows = [
        f"a/sound\t{digest}\t{address}/file",
        f"blocked\t{digest}\t{address}/login",
        f"absent\t{digest}\t{address}/no",
    ]
    (tmp_path / "manifest.tsv").write_text("\n".join(["path\tsha256\turl", *rows]))
    monkeypatch.setenv("MCCPRS_DATA", str(tmp_path / "data"))
    yield tmp_path / "manifest.tsv"
    server.shutdown()
    server.server_close()


def test_a_download_is_verified_each_time(served):
    (path,) = fetch(["a/sound"], served)
    assert path.read_bytes() == b"content"
    path.write_bytes(b"changed")
    with pytest.raises(InputError, match="checksum"):
        fetch(["a/sound"], served)


@pytest.mark.parametrize(("name", "cause"), [("blocked", "login page"), ("absent", "HTTPError")])
def test_a_failed_download_leaves_nothing_and_the_book_can_go_on(served, name, cause):
    with pytest.raises(DataUnavailable, match=f"{cause}.*MCCPRS_DATA"):
        fetch([name], served)
    assert not list((served.parent / "data").iterdir())
