"""The two-stage screen, against hand calculations, published values and other libraries."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

from mccprs.errors import InputError
from mccprs.practice.screening import comparison
from mccprs.practice.screening.ada import ada_points
from mccprs.practice.screening.baselines import fit_forest, fit_linear
from mccprs.practice.screening.boosting import fit_boosted
from mccprs.practice.screening.calibration import OWN, SHARED, repeated_calibration
from mccprs.practice.screening.costs import savings
from mccprs.practice.screening.flags import conformal_flags, matched_flags
from mccprs.practice.screening.importance import agreement, importances
from mccprs.practice.screening.imputation import impute
from mccprs.practice.screening.manifest import SCORES
from mccprs.practice.screening.simulate import simulate_cohort, three_parts
from mccprs.practice.screening.survey import undiagnosed_adults

COLUMNS = ["strong", "weak", "noise"]
WOMAN = {"age": 39, "bmi": 24.9, "male": 0, "family_history": 0, "hypertension": 0, "inactive": 0}


@pytest.fixture(scope="module")
def small(draw):
    def table(n, seed):
        X, y = draw(n, seed)
        return pd.DataFrame(X, columns=COLUMNS).assign(case=y)

    return table(2000, 0), table(4000, 1)


def test_the_external_cohort_follows_table_1():
    people = simulate_cohort("external")
    cases, controls = people.query("case == 1"), people.query("case == 0")
    assert (len(cases), len(controls), len(SCORES)) == (6718, 66563, 73)
    assert cases["bmi"].mean() == pytest.approx(31.68, abs=0.25)
    assert controls["bmi"].std() == pytest.approx(4.52, abs=0.06)
    assert cases["hba1c"].mean() == pytest.approx(40.98, abs=0.2)
    assert cases["hypertension"].mean() == pytest.approx(0.7078, abs=0.02)
    assert controls["hypertension"].mean() == pytest.approx(0.2903, abs=0.007)


def test_a_seed_fixes_the_cohort_and_its_parts_share_nobody():
    people = simulate_cohort("development", 0.02, seed=3)
    pd.testing.assert_frame_equal(people, simulate_cohort("development", 0.02, seed=3))
    assert not people.equals(simulate_cohort("development", 0.02, seed=4))
    parts = three_parts(people)
    assert sorted(pd.concat(parts).index) == list(people.index)
    assert [len(part) / len(people) for part in parts] == pytest.approx([0.6, 0.2, 0.2], abs=0.001)


@pytest.mark.parametrize(
    ("answers", "points"),
    [
        ({}, 0),
        ({"age": 40, "bmi": 25}, 2),
        ({"age": 50, "bmi": 30, "gestational": 1}, 5),
        ({"bmi": 23, "asian": True, "family_history": np.nan}, 1),
        (dict.fromkeys(WOMAN, 1) | {"age": 60, "bmi": 40}, 10),
    ],
)
def test_ada_points_by_hand(answers, points):
    assert ada_points(pd.DataFrame([WOMAN | answers])).tolist() == [points]


def test_boosting_nears_the_true_model_and_repeats_without_its_cache(small, tmp_path, monkeypatch):
    fit, new = small
    scores = fit_boosted(fit, COLUMNS, trials=2).score(new)
    best = roc_auc_score(new["case"], new["strong"] + 0.5 * new["weak"])
    assert roc_auc_score(new["case"], scores) == pytest.approx(best, abs=0.03)
    monkeypatch.setenv("MCCPRS_CACHE", str(tmp_path))
    assert np.array_equal(scores, fit_boosted(fit, COLUMNS, trials=2).score(new))


def test_the_plain_baseline_is_maximum_likelihood(small):
    fit, new = small
    other = LogisticRegression(C=np.inf, tol=1e-9).fit(fit[COLUMNS], fit["case"])
    expected = other.predict_proba(new[COLUMNS])[:, 1]
    assert fit_linear(fit, COLUMNS).score(new) == pytest.approx(expected, abs=1e-4)


def test_every_importance_finds_the_true_order(small):
    fit, new = small
    for model in (fit_boosted(fit, COLUMNS, trials=2), fit_forest(fit, COLUMNS, 30)):
        table = importances(model, new)
        assert (table.loc["strong"] > table.loc["weak"]).all()
        assert (table.loc["weak"] > table.loc["noise"]).all()
    assert agreement(table, -table[::-1])["rho"].tolist() == pytest.approx([-1] * 3 + [1] * 3)


def test_imputation_recovers_a_known_relation_without_the_outcome(small):
    people = small[0].head(300).assign(double=lambda table: 2 * table["strong"])
    gaps = people.assign(double=people["double"].mask(people["weak"] > 1))
    filled = impute(gaps, ["strong", "double"])
    assert (filled["double"] - people["double"]).abs().mean() < 0.02
    assert filled["double"].equals(impute(gaps.assign(case=0), ["strong", "double"])["double"])


def test_matched_flags_share_the_rivals_specificity(small):
    new = small[1]
    controls, rival = new["case"] == 0, new["weak"] > 0.5
    flags = matched_flags(new["case"], new["strong"], rival)
    assert flags[controls].mean() == pytest.approx(rival[controls].mean(), abs=0.005)


def test_nobody_sets_their_own_matched_threshold():
    # Only the top control is flagged by the rival. Without them, the cut is the highest other control.
    y, scores = [0, 0, 0, 0, 1, 1, 1, 1], np.array([1, 2, 3, 4, 0, 0, 0, 0])
    assert matched_flags(y, scores, np.zeros(8, dtype=bool), folds=4).tolist() == list(scores == 4)


def test_only_own_calibration_holds_alpha_in_a_shifted_population():
    rng, population = np.random.default_rng(0), np.repeat(["A", "B"], [1598, 398])
    scores = rng.normal(size=len(population)) - (population == "B")
    people = pd.DataFrame({"population": population, "case": 1})
    table = repeated_calibration(people, scores, 0.1, {}, 300).set_index(["rule", "population"])
    # With 799 and 199 calibration cases, the mean error is exactly 80/800 and 20/200.
    assert table.loc[OWN, "own_cases"].tolist() == [799, 199]
    assert table.loc[OWN, "missed"].tolist() == pytest.approx([0.1, 0.1], abs=0.006)
    assert table.loc[(SHARED, "B"), "missed"] > 0.2
    assert table.loc[(OWN, "B"), "missed_high"] > 0.13


def test_too_few_cases_send_everyone_for_a_test():
    assert conformal_flags(range(18), [1] * 18, [-5], 0.05).all()
    assert not conformal_flags(range(19), [1] * 19, [-5], 0.05).any()


def test_subgroups_agree_with_other_libraries(small):
    people = small[1].assign(side=small[1]["noise"] > 0).iloc[::-1]
    scores = people["strong"].to_numpy()
    row = comparison.subgroups(people, scores, scores > 0.5, ["side"]).iloc[1]
    part = people[people["side"]]
    found = stats.binomtest(int((part["strong"] > 0.5) @ part["case"]), int(part["case"].sum()))
    assert row["auroc"] == pytest.approx(roc_auc_score(part["case"], part["strong"]))
    assert row["f1"] == pytest.approx(f1_score(part["case"], part["strong"] > 0.5))
    assert (row["sensitivity_low"], row["sensitivity_high"]) == pytest.approx(found.proportion_ci())


def test_rescued_cases_by_hand():
    score = np.arange(40)
    table, p = comparison.rescued_cases(np.ones(40), score, score >= 32, score < 2)
    assert table["share"].tolist() == [0, 0, 0, 0.8, 0.2, 0, 0, 0]
    # Each quartile expects 2 rescued and 8 not: 48 / 2 + 48 / 8.
    assert p == pytest.approx(stats.chi2.sf(30, 3))
    assert np.isnan(comparison.rescued_cases(np.ones(40), score, score < 2, score < 2)[1])


def test_the_sources_totals_give_its_nri_only_if_a_case_counts_twice():
    # Totals for each 1,000 screened, with and without the $70 score; 6,718 of 73,281 people were cases.
    gain = (849_321 + 70_000 - 802_339) / 12_202 / (1000 * 6718 / 73_281)
    person = np.arange(73_281)
    row = savings(person < 6718, person < 5349, person < 5000, 2 * 12_202, [70]).iloc[0]
    assert gain / 2 == pytest.approx(0.052, abs=0.0005) == 349 / 6718
    assert row["saving"] == pytest.approx(46_982, rel=0.02)


def test_savings_by_hand():
    person = np.arange(10_000)
    new, old = (person >= 50) & (person < 2000), person < 850
    row = savings(person < 1000, new, old, 12_000, [70], 4000).iloc[0]
    # 150 cases are gained and 50 lost. The extra controls earn nothing.
    assert row[["extra_cases", "saving", "break_even"]].tolist() == pytest.approx([10, 50e3, 7000])
    error = 12e6 * np.sqrt((0.02 - 0.01**2) / 10_000)
    assert row["saving_high"] - row["saving_low"] == pytest.approx(2 * 1.96 * error, rel=0.07)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: simulate_cohort("externl"), "Did you mean 'external'"),
        (lambda _: simulate_cohort("external", 0), "fraction must be"),
        (lambda people: fit_boosted(people, ["bmi"]), "no column 'bmi'"),
        (lambda people: fit_boosted(people, ["case"]), "cannot be a predictor"),
        (lambda people: fit_boosted(people, COLUMNS, trials=0), "at least 1 trial"),
        (lambda people: fit_linear(people.assign(case=0), COLUMNS), "0 cases"),
        (lambda people: fit_linear(people.assign(case=2), COLUMNS), "must be 0 or 1"),
        (lambda people: impute(people.assign(weak=np.nan), COLUMNS), "Nothing is known of 'weak'"),
        (lambda _: ada_points(pd.DataFrame([WOMAN | {"male": 2}])), "'male' must be coded"),
        (lambda _: ada_points(pd.DataFrame([WOMAN | {"bmi": np.nan}])), "needs age and BMI"),
        (lambda _: conformal_flags([1], [1], [1], 5), "alpha must lie"),
        (lambda _: savings([1], [1], [0], 100, [-1]), "cannot be negative"),
    ],
)
def test_bad_input_is_named(small, call, message):
    with pytest.raises(InputError, match=message):
        call(small[0])


def test_the_survey_cohort_matches_a_count_from_the_raw_files(public_data):
    demo, told, blood, body = (
        pd.read_sas(public_data / f"nhanes/{name}_G.xpt.gz", format="xport", index="SEQN")
        for name in ("DEMO", "DIQ", "GHB", "BMX")
    )
    raw = demo.join([told, blood, body]).query(
        "RIDAGEYR >= 20 and 2 <= DIQ010 <= 3 and RIDEXPRG != 1 and LBXGH > 0 and BMXBMI > 0"
    )
    adults = undiagnosed_adults()
    first_cycle = adults.head(len(raw))
    assert first_cycle["bmi"].tolist() == raw["BMXBMI"].tolist()
    assert first_cycle["case"].sum() == (raw["LBXGH"] > 6.45).sum()
    assert first_cycle["early"].all()
    assert not adults["early"].iloc[-1]
