import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mccprs.cli.check import report
from mccprs.cli.examples import UKB_STYLES, ukb_extract
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.simulator import PCS, Simulator
from mccprs.errors import InputError

OUTCOMES = ["mi", "stroke", "albuminuria", "macroalbuminuria", "low_egfr", "low_egfr_2021"]


@pytest.fixture(scope="module")
def truth():
    simulator, rng = Simulator(0), np.random.default_rng(0)
    return pd.concat(
        [simulator.draw(simulator.populations[g], 200, rng) for g in ("WB", "SA", "AFR")],
        ignore_index=True,
    )


@pytest.fixture
def derive(study_file):
    def load(raw, **keys):
        roles = {
            "population": "population",
            "scores": None,
            "pcs": PCS,
            "outcomes": OUTCOMES,
            "train": None,
            "test": None,
        }
        roles |= {
            "covariates": ["sex", "age_at_diagnosis", "duration"],
            "describe": ["egfr_2009", "egfr_2021"],
        }
        return load_cohort(study_file(raw, source="ukb", id="eid", **roles | keys))

    return load


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("style", UKB_STYLES)
def test_every_style_gives_the_simulated_people(truth, derive, style, labels):
    cohort = derive(ukb_extract(truth, style, labels))
    assert cohort.population.tolist() == truth["population"].tolist()
    assert_array_equal(cohort.outcomes[["mi", "stroke"]], truth[["mi", "stroke"]])
    assert_allclose(cohort.X[[*PCS, "sex"]], truth[[*PCS, "sex"]], atol=1e-5)
    # The extract holds whole years.
    assert_allclose(cohort.X["duration"], truth["duration"], atol=1)
    assert_allclose(cohort.described, truth[["egfr_2009", "egfr_2021"]], rtol=0.01)
    assert cohort.outcomes["albuminuria"].notna().all()
    assert list(cohort.intake.dropped.values()) == [1, 1, 1, 1]


def first_people(truth, **fields):
    raw = ukb_extract(truth)
    raw.loc[:9, "53-0.0"] = "2008-06-01"
    for field, values in fields.items():
        raw.loc[: len(values) - 1, f"{field[1:]}-0.0"] = values
    return raw


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [0, 1, 1, 0, np.nan]),
        ({"incident_only": True}, [0, np.nan, 1, 0, np.nan]),
        ({"follow_up_years": 10}, [0, 1, 1, 1, np.nan]),
    ],
)
def test_events_count_by_their_date(truth, derive, keys, expected):
    raw = first_people(truth, f42000=["", "2001-01-01", "2013-05-30", "2013-06-05", "1900-01-01"])
    assert_array_equal(derive(raw, **keys).outcomes["mi"][:5], expected)


def test_blood_and_urine_fields_are_not_swapped(truth, derive):
    urine = {
        "f30500": ["", "", "20", "40", "400"],
        "f30505": ["<6.7", "", "", "", ""],
        "f30510": ["1000"] + ["10000"] * 4,
    }
    cohort = derive(
        first_people(truth, f31=["1"], f21003=["50"], f2976=["40"], f30700=["88.4"], **urine)
    )
    assert cohort.described.iloc[0].round().tolist() == [87, 92]
    assert_array_equal(cohort.outcomes["albuminuria"][:5], [0, np.nan, 0, 1, 1])
    assert_array_equal(cohort.outcomes["macroalbuminuria"][:5], [0, np.nan, 0, 0, 1])


def test_no_answer_is_never_an_age_and_british_alone_is_not_wb(truth, derive):
    cohort = derive(
        first_people(
            truth, f2976=["-3", "-1"], f22006=["1", "1", ""], f21003=["50", "50", "50", "-1"]
        )
    )
    assert cohort.intake.dropped["age at diagnosis unknown"] == 3
    assert cohort.intake.dropped["in none of the three groups"] == 2
    assert np.isnan(cohort.X["duration"][0])


def test_later_visits_are_ignored_and_withdrawals_honoured(truth, derive, tmp_path):
    (tmp_path / "w.csv").write_text("\ufeff1000000\r\n1000001\r\n\r\n999\r\n", encoding="utf-8")
    cohort = derive(ukb_extract(truth).assign(**{"2976-1.0": "5"}), withdrawn="w.csv")
    assert (len(cohort.X), cohort.intake.dropped["withdrawn"]) == (598, 2)


def test_an_absent_field_and_a_doubtful_date_are_errors(truth, derive):
    with pytest.raises(InputError, match="field 30505"):
        derive(ukb_extract(truth).drop(columns="30505-0.0"))
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        derive(first_people(truth, f42006=["01/02/2009"]))


@pytest.mark.parametrize("flag", ["<6.7", "Result below 6.7 mg/L"])
def test_albumin_below_detection_is_a_control(truth, derive, flag):
    raw = first_people(truth, f30500=["", ""], f30505=[flag, ""])
    assert_array_equal(derive(raw).outcomes["albuminuria"][:2], [0, np.nan])
    with pytest.raises(InputError, match="Result below"):
        derive(first_people(truth, f30505=["low"]))


def test_other_fields_follow_their_own_coding(truth, derive):
    townsend = np.r_[-1, -3, np.random.default_rng(0).normal(-1, 3, 602).round(2)]
    fields = {"22189-0.0": townsend, "1558-0.0": np.resize([-3, 1, 2, 3], 604)}
    fields |= {
        "20414-0.0": np.resize([-818, 0, 1, 2], 604),
        "1289-0.0": np.resize([-10, -1, 1, 2], 604),
    }
    raw = ukb_extract(truth).assign(**fields)
    X = derive(raw, covariates=["p22189", "p1558", "p20414"]).X
    assert_array_equal(X["p22189"], townsend[:600])
    assert X[["p1558", "p20414"]].isna().sum().tolist() == [150, 150]
    with pytest.raises(InputError, match=r"missing: \{p1289: \[-10\]\}"):
        derive(raw, covariates=["p1289"])


# Event, death, loss; then the day on which follow-up ends, and how. The first visit is on 2008-06-01.
HISTORIES = [
    ("", "", "", 3652, 0),
    ("2009-06-01", "2010-06-01", "", 365, 1),
    ("", "2010-06-01", "", 730, 2),
    ("", "", "2009-06-01", 365, 0),
    ("2010-06-01", "2011-06-01", "2009-06-01", 365, 0),
    ("2010-06-01", "2010-06-01", "", 730, 1),
    ("2010-06-03", "2010-06-01", "", 730, 1),
    ("2019-01-01", "2020-01-01", "", 3652, 0),
    ("1902-02-02", "", "", np.nan, np.nan),
    ("2008-06-01", "", "", 0, 1),
]


@pytest.fixture
def histories(truth):
    event, death, loss, *_ = map(list, zip(*HISTORIES, strict=True))
    return first_people(truth, f42000=event, f40000=death, f191=loss)


@pytest.mark.parametrize("incident_only", [False, True])
def test_follow_up_ends_at_the_first_of_event_death_loss_and_records(
    histories, derive, incident_only
):
    followed = derive(histories, records_end="2018-06-01", incident_only=incident_only).follow_up[
        "mi"
    ]
    expected = np.array([row[3:] for row in HISTORIES])
    if incident_only:
        expected[-1] = np.nan
    assert_allclose(followed[["time", "event"]][:10] * [365.25, 1], expected)


def test_by_default_the_lost_are_not_controls_and_the_dead_compete(histories, derive):
    cohort = derive(histories)
    assert_array_equal(cohort.outcomes["mi"][:10], [0, 1, 0, np.nan, np.nan, 1, 1, 0, np.nan, 1])
    assert cohort.follow_up["mi"]["weight"][0] > 1
    assert list(cohort.follow_up) == ["mi", "stroke"]


def test_an_extract_without_deaths_and_losses_opens_and_says_so(truth, derive):
    raw = ukb_extract(truth).drop(columns=["191-0.0", "40000-0.0"])
    cohort = derive(raw)
    assert_array_equal(cohort.outcomes["mi"], truth["mi"])
    assert "lacks field 191" in report(cohort)
    with pytest.raises(InputError, match="field 40000, which is needed for records_end"):
        derive(raw, records_end="2018-06-01")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"follow_up_years": 25}, "records_end: YYYY-MM-DD"),
        ({"horizon": 15, "records_end": "2018-06-01"}, "largest that the data support"),
        ({"horizon": 8, "follow_up_years": 5}, "only one of the two"),
        ({"records_end": "01/06/2018"}, "records_end cannot be"),
        ({"records_end": "2018"}, "records_end cannot be"),
        ({"follow_up_years": 0, "incident_only": True}, "nobody is a case"),
        ({"time": {"mi": "duration"}}, "sets time for 'mi'"),
    ],
)
def test_follow_up_that_the_extract_cannot_give(truth, derive, keys, message):
    with pytest.raises(InputError, match=message):
        derive(ukb_extract(truth), **keys)


def test_no_years_of_follow_up_leaves_the_events_before_baseline(histories, derive):
    cohort = derive(histories, follow_up_years=0)
    assert_array_equal(cohort.outcomes["mi"][:10], [0] * 8 + [np.nan, 1])
    assert not cohort.follow_up


def test_a_forecast_uses_only_earlier_events_and_predicts_without_follow_up(
    histories, derive, cli, tmp_path
):
    keys = {"outcomes": ["stroke"], "covariates": ["age", "mi"], "n_bootstrap": 20}
    histories.loc[::5, "42006-0.0"] = "2011-01-01"
    cohort = derive(histories, incident_only=True, records_end="2015-06-01", **keys)
    assert_array_equal(cohort.X["mi"][:10], [0] * 8 + [np.nan, 1])
    cli("evaluate", tmp_path / "study.yml", "--out", tmp_path / "tables")
    assert "by time 5" in cli(
        "fit", tmp_path / "study.yml", "--outcome", "stroke", "--out", tmp_path / "m.json"
    )
    at_baseline = histories.drop(columns=["42006-0.0", "40000-0.0", "191-0.0"])
    at_baseline.loc[at_baseline["42000-0.0"] > at_baseline["53-0.0"], "42000-0.0"] = ""
    at_baseline.to_csv(tmp_path / "new.csv", index=False)
    for name in ("cohort", "new"):
        cli(
            "predict",
            tmp_path / "m.json",
            tmp_path / f"{name}.csv",
            "--out",
            tmp_path / f"{name}_calls.csv",
        )
    calls = pd.read_csv(tmp_path / "new_calls.csv")
    assert calls["risk"][:200].between(0, 1).all()
    pd.testing.assert_frame_equal(calls, pd.read_csv(tmp_path / "cohort_calls.csv"))
