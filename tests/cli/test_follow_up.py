"""Outcomes that take time, from a study file to `check`, `init` and the result tables."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from mccprs.cohorts.cohort import load_cohort

TIMED = {"time": {"event": "years"}, "horizon": 5}


@pytest.fixture(scope="module")
def timed(people):
    """Cases have their event within 8 years. Others leave within 14, or within 9 in the South East."""
    rng, n = np.random.default_rng(1), len(people)
    longest = np.select([people["event"] == 1, people["ancestry"] == "North"], [8, 14], 9)
    return people.assign(
        years=rng.uniform(0.1, longest).round(2), died=(rng.random(n) < 0.15).astype(int)
    )


def follow_up_rows(output):
    section = output.partition("Follow-up to the horizon")[2].splitlines()[2:]
    return [" ".join(line.split()) for line in section]


def test_check_counts_how_follow_up_ended(people, study_file, cli):
    # people, years, event, died. Those with both had the event, and died later.
    north = [
        (10, 1, 1, 0),
        (5, 1, 1, 1),
        (5, 2, 0, 1),
        (20, 3, 0, 0),
        (6, 5, 1, 0),
        (4, 7, 1, 0),
        (50, 8, 0, 0),
    ]
    south = [(8, 2, 1, 0), (2, 4, 0, 1), (10, 5, 0, 0), (40, 6, 0, 0)]
    rows = np.array(north + south)
    table = people[:160].assign(ancestry=np.repeat(["North", "South East"], [100, 60]))
    table[["years", "event", "died"]] = np.repeat(rows[:, 1:], rows[:, 0], axis=0)
    study = study_file(table, **TIMED, competing="died")
    # 20 of the North's 80 leave at 3, and 10 of the South East's 50 at the horizon itself.
    assert follow_up_rows(cli("check", study)) == [
        "North event 7.50 21 5 20 54 1.33",
        "South East event 6.00 8 2 10 40 1.25",
    ]
    cohort = load_cohort(study)
    assert cohort.labelled("North", "event").share == pytest.approx((15 + 6 * 80 / 60) / 100)
    assert cohort.labelled("South East", "event").share == pytest.approx(8 / 60)
    assert (
        follow_up_rows(cli("check", study, "-p", "horizon", 2.5))[0]
        == "North event 7.50 15 5 0 80 1.00"
    )


def test_the_largest_horizon_named_suits_every_outcome_and_population(timed, study_file, cli):
    table = timed.assign(stroke=timed["event"], to_stroke=timed["years"] / 2)
    times = {"event": "years", "stroke": "to_stroke"}
    study = study_file(table, outcomes=list(times), time=times, horizon=30)
    message = cli("check", study, fails=True)
    assert "'stroke' in South East" in message
    largest = float(re.search(r"support is ([\d.]+)\.", message)[1])
    assert len(follow_up_rows(cli("check", study, "-p", "horizon", largest))) == 4
    cli("check", study, "-p", "horizon", largest + 0.011, fails=True)


def test_a_small_population_that_falls_short_is_left_out(timed, study_file, cli):
    table = timed.copy()
    table.loc[:19, ["ancestry", "years"]] = "Isle", 1
    assert "Isle is left out for event" in cli("check", study_file(table, **TIMED, test=None))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("years", "-2.5", "negative time"),
        ("years", "", "status without a time"),
        ("event", "", "time without a status"),
        ("years", "999", "may be a code"),
        ("years", "2015-06-30", "is a date"),
        ("years", "30.06.2015", "is a date"),
        ("years", "30jun2015", "is a date"),
        ("years", "412 days", "duration with units"),
        ("years", "lost", "not a number"),
        ("died", "", "not known why follow-up"),
    ],
)
def test_a_bad_cell_is_named(timed, study_file, cli, column, value, message):
    table = timed.astype("str")
    table.loc[3, ["event", "years"]] = "0", "2"
    table.loc[3, column] = value
    output = cli("check", study_file(table, **TIMED, competing="died"), fails=True)
    assert message in output
    assert "row 4" in output


@pytest.mark.parametrize(("start", "step"), [(2005, 1), (40000, 365), (20050101, 10000)])
def test_dates_written_as_numbers_are_not_times(timed, study_file, cli, start, step):
    table = timed.assign(years=start + step * timed["years"].round())
    assert "looks like a date" in cli("check", study_file(table, **TIMED), fails=True)


@pytest.mark.parametrize("kind", ["datetime64[s]", "timedelta64[s]"])
def test_stored_dates_and_durations_are_not_times(timed, study_file, cli, tmp_path, kind):
    seconds = (timed["years"] * 365).astype(int) * 86400
    timed.assign(years=seconds.astype(kind)).to_parquet(tmp_path / "c.parquet")
    assert "is a date, or a duration" in cli("check", study_file("c.parquet", **TIMED), fails=True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"covariates": ["years"]}, "cannot be a predictor"),
        ({"context": ["Years"]}, "cannot be a predictor"),
        ({"censoring": ["years"]}, "cannot be a predictor"),
        ({"competing": "died", "covariates": ["died"]}, "cannot be a predictor"),
        ({"horizon": None}, "The data support `horizon: 5`"),
        ({"horizon": 0}, "horizon cannot be"),
        ({"time": None}, "horizon needs `time`"),
        ({"time": None, "horizon": None, "competing": "died"}, "competing needs a `time`"),
        ({"time": {"evnt": "years"}}, "Did you mean 'event'"),
        ({"time": "event"}, "both outcomes and time"),
        ({"competing": {"event": 2}}, "values in brackets"),
        (
            {"outcomes": ["event", "died"], "time": {"event": "years", "died": "days"}},
            "differ in unit",
        ),
    ],
)
def test_keys_that_cannot_go_together(timed, study_file, cli, keys, message):
    study = study_file(timed.assign(days=timed["years"] * 365), **TIMED | keys)
    assert message in cli("check", study, fails=True)


def test_a_horizon_may_come_from_the_command_line_but_needs_a_time(timed, study_file, cli):
    assert "horizon of 3;" in cli("check", study_file(timed, time="years"), "-p", "horizon", 3)
    assert "needs `time`" in cli("check", study_file(timed), "-p", "horizon", 3, fails=True)


def test_a_status_of_three_values_must_be_explained(timed, study_file, cli):
    expected = load_cohort(study_file(timed, **TIMED, competing="died")).follow_up["event"]
    table = timed.assign(event=expected["event"].astype(int))
    for keys in ({}, {"case": 1}, {"case": 2}, {"case": 1, "control": [0, 2]}):
        assert "which is a competing event" in cli(
            "check", study_file(table, **TIMED | keys), fails=True
        )
    study = study_file(table, **TIMED, competing={"event": [2]})
    assert "event '1'; no event '0'; competing '2'" in cli("check", study)
    assert_frame_equal(load_cohort(study).follow_up["event"], expected)
    study = study_file(table, **TIMED, case=1, control=[0, 2], competing={"event": []})
    assert load_cohort(study).follow_up["event"]["event"].tolist() == timed["event"].tolist()
    assert "both" in cli(
        "check", study_file(table, **TIMED, case=2, competing={"event": [2]}), fails=True
    )


def test_a_status_of_one_and_two_must_be_explained(timed, study_file, cli):
    table = timed.assign(event=timed["event"] + 1)
    assert "is the case" in cli("check", study_file(table, **TIMED), fails=True)
    cohort = load_cohort(study_file(table, **TIMED, case=2))
    assert cohort.follow_up["event"]["event"].tolist() == timed["event"].tolist()


TIME_NAMES = [
    "time_to_event",
    "event_time",
    "YearsToEvent",
    "followup",
    "Follow-up (years)",
    "fu_days",
]
TIME_NAMES += ["futime", "survtime", "tte", "time", "time2event", "person_years"]


@pytest.mark.parametrize("name", [*TIME_NAMES, "os_months", "time_to_stroke"])
def test_an_undeclared_time_is_no_predictor(timed, study_file, cli, name):
    table = timed.rename(columns={"years": name})
    for key in ("covariates", "context"):
        assert "named like a follow-up time" in cli(
            "check", study_file(table, **{key: [name]}), fails=True
        )
    assert name in load_cohort(study_file(table, covariates=[name], strong_predictors=[name])).X


def test_times_known_at_entry_are_predictors(timed, study_file):
    names = ["diabetes_duration", "duration", "years_since_diagnosis", "pack_years", "sleep_time"]
    names += ["time_in_range", "age_years", "years_since_event", "time_total", "t2d_years"]
    table = timed.assign(**dict.fromkeys(names, timed["age"]))
    assert list(load_cohort(study_file(table, covariates=names)).X)[2:] == names


def tables(cli, study, out):
    cli("evaluate", study, "--out", out)
    return {path.name: pd.read_csv(path) for path in out.glob("*.csv")}


def test_complete_follow_up_gives_the_tables_of_a_yes_or_no_study(timed, study_file, cli, tmp_path):
    plain = tables(cli, study_file(timed), tmp_path / "plain")
    table = timed.assign(years=np.where(timed["event"], timed["years"] / 2, timed["years"] + 5))
    followed = tables(cli, study_file(table, **TIMED), tmp_path / "followed")
    assert len(plain) > 3
    for one in (plain, followed):
        # With times, a score's association is a hazard ratio in place of an odds ratio.
        one["performance.csv"] = one["performance.csv"].query("score.isna()").reset_index(drop=True)
    for name in plain:
        assert_frame_equal(followed[name], plain[name], obj=name)


def test_time_works_beside_other_outcomes_and_keys(timed, study_file, cli, tmp_path):
    (tmp_path / "w.txt").write_text("\n".join(timed["id"][:100]))
    table = timed.assign(ckd=timed["event"][::-1].to_numpy(), household=timed.index // 2 + 1)
    # Nothing of a withdrawn person is looked at.
    table.loc[0, "years"] = -1
    keys = {"outcomes": ["event", "ckd"], "family": "household", "withdrawn": "w.txt"}
    keys |= {"prevalence": {"North": {"event": 0.05, "ckd": 0.1}}, "competing": {"event": "died"}}
    study = study_file(table, **TIMED | keys)
    output = cli("check", study)
    assert "withdrawn: 100" in output
    assert [row.split()[-7] for row in follow_up_rows(output)] == ["event", "event"]
    cohort = load_cohort(study)
    assert cohort.outcomes["ckd"].tolist() == table["ckd"][100:].tolist()
    assert_allclose(cohort.follow_up["event"]["weight"].groupby(cohort.population).mean(), 1)
    assert any(
        set(one.get("outcome", ())) == {"event", "ckd"}
        for one in tables(cli, study, tmp_path / "out").values()
    )
    assert "by time 5" in cli("fit", study, "--outcome", "event", "--out", tmp_path / "m.json")
    assert "by time" not in cli("fit", study, "--outcome", "ckd", "--out", tmp_path / "n.json")


@pytest.fixture
def draft(tmp_path, cli):
    def run(table):
        table.to_csv(tmp_path / "c.csv", index=False)
        cli("init", tmp_path / "c.csv", "--out", tmp_path / "s.yml")
        text = (tmp_path / "s.yml").read_text()
        return yaml.safe_load(text), text

    return run


@pytest.mark.parametrize(
    ("status", "time"),
    [("event", name) for name in TIME_NAMES]
    + [("mi", name) for name in ("time_to_mi", "mi_time", "years_to_mi", "TIMEMI", "futime")]
    + [
        ("incident_mi", "mi_years"),
        ("os_status", "os_months"),
        ("death", "time"),
        ("event", "duration"),
    ],
)
def test_init_pairs_a_time_with_its_outcome(timed, draft, cli, tmp_path, status, time):
    study, _ = draft(timed.drop(columns="died").rename(columns={"event": status, "years": time}))
    assert (study["time"], study["horizon"]) == ({status: time}, 5)
    assert (study["outcomes"], study["covariates"]) == ([status], ["sex", "age"])
    assert len(follow_up_rows(cli("check", tmp_path / "s.yml"))) == 2


def test_init_lets_death_compete_and_suits_the_horizon_to_every_population(
    timed, draft, cli, tmp_path
):
    months = timed["years"] * np.where(timed["ancestry"] == "North", 12, 3)
    study, _ = draft(timed.rename(columns={"event": "mi"}).assign(months_to_mi=months.round(1)))
    assert (study["outcomes"], study["competing"], study["horizon"]) == (["mi"], {"mi": "died"}, 24)
    cli("check", tmp_path / "s.yml")


@pytest.mark.parametrize(
    "columns",
    [
        lambda t: {"mi": t["event"], "died": t["died"], "futime": t["years"]},
        lambda t: {"mi": t["event"], "time_to_mi": t["years"].where(t["event"] == 1)},
        lambda t: {"mi": t["event"], "mi_years": t["years"] * t["event"]},
        lambda t: {"mi": t["event"], "fu_days": t["years"] * 365, "fu_years": t["years"]},
        lambda t: {"censored": 1 - t["event"], "time": t["years"]},
    ],
)
def test_init_leaves_an_unclear_pairing_to_the_reader(timed, draft, columns):
    study, text = draft(timed.drop(columns=["event", "years", "died"]).assign(**columns(timed)))
    assert "time" not in study
    assert "censored" not in study["outcomes"]
    assert "look like follow-up times" in text


@pytest.mark.parametrize("coding", ["1/2", "0/1/2"])
def test_init_never_settles_a_doubtful_status(timed, draft, cli, tmp_path, coding):
    status = timed["event"] + (1 if coding == "1/2" else timed["died"])
    study, _ = draft(
        timed.drop(columns=["event", "died"]).assign(status=status, time=timed["years"])
    )
    assert study["time"] == {"status": "time"}
    assert "case: {status:" in cli("check", tmp_path / "s.yml", fails=True)


def test_init_sees_past_a_row_of_totals(timed, draft):
    total = pd.DataFrame([{"id": "Total", **timed[["event", "died"]].sum()}])
    study, _ = draft(pd.concat([timed, total]).rename(columns={"years": "futime"}))
    assert (study["time"], study["competing"]) == ({"event": "futime"}, {"event": "died"})
