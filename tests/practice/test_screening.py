"""The two-stage screen, against hand calculations, published values and other libraries."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score

from mccprs.conformal.pvalues import split_p_values
from mccprs.errors import InputError
from mccprs.practice.screening.ada import ada_points
from mccprs.practice.screening.boosting import Model, fit_boosted
from mccprs.practice.screening.imputation import impute
from mccprs.practice.screening.manifest import SCORES
from mccprs.practice.screening.rates import flag_rates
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


@pytest.fixture(scope="module")
def thresholds(definitions):
    return lambda **values: definitions("screening_thresholds", **values)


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


def test_youdens_cut_by_hand(definitions):
    # From 4 up, two of three cases and no control are flagged. From 2 up, the sum is only 1 + 1/2.
    assert definitions("screening").youden_cut([0, 1, 0, 1, 1], [1, 2, 3, 4, 5]) == 3.5


def test_every_importance_finds_the_true_order(small, definitions):
    fit, new = small
    forest = RandomForestClassifier(30, min_samples_leaf=20, random_state=0)
    forest.fit(fit[COLUMNS].to_numpy(), fit["case"])
    for model in (fit_boosted(fit, COLUMNS, trials=2), Model(forest, COLUMNS)):
        table = definitions("screening").importances(model, new)
        assert (table.loc["strong"] > table.loc["weak"]).all()
        assert (table.loc["weak"] > table.loc["noise"]).all()


def test_imputation_recovers_a_known_relation_without_the_outcome(small):
    people = small[0].head(300).assign(double=lambda table: 2 * table["strong"])
    gaps = people.assign(double=people["double"].mask(people["weak"] > 1))
    filled = impute(gaps, ["strong", "double"])
    assert (filled["double"] - people["double"]).abs().mean() < 0.02
    assert filled["double"].equals(impute(gaps.assign(case=0), ["strong", "double"])["double"])


def test_matched_flags_share_the_rivals_specificity(small, thresholds):
    strong, weak, _, case = small[1].to_numpy().T
    controls, rival = case == 0, weak > 0.5
    flags = thresholds().matched_flags(~controls, strong, rival)
    assert flags[controls].mean() == pytest.approx(rival[controls].mean(), abs=0.005)


def test_nobody_sets_their_own_matched_threshold(thresholds):
    # The rival flags nobody, so each cut is the highest control of the other folds.
    y, scores = np.arange(8) >= 4, np.array([1, 2, 3, 4, 0, 0, 0, 0])
    flags = thresholds(folds=4).matched_flags(y, scores, np.zeros(8, dtype=bool))
    assert flags.tolist() == list(scores == 4)


def test_only_own_calibration_holds_alpha_in_a_shifted_population(thresholds):
    rng, population = np.random.default_rng(0), np.repeat(["A", "B"], [1598, 398])
    scores = rng.normal(size=len(population)) - (population == "B")
    people = pd.DataFrame({"population": population, "case": 1})
    chapter = thresholds(alpha=0.1, calibration_draws=300)
    splits = chapter.many_splits(people, scores, {}).groupby(["rule", "population"])
    means = splits.mean()
    # With 799 and 199 calibration cases, the mean error is exactly 80/800 and 20/200.
    assert means.loc[chapter.OWN, "own_cases"].tolist() == [799, 199]
    assert means.loc[chapter.OWN, "missed"].tolist() == pytest.approx([0.1, 0.1], abs=0.006)
    assert means.loc[(chapter.SHARED, "B"), "missed"] > 0.2
    assert splits["missed"].quantile(0.975)[chapter.OWN, "B"] > 0.13


def test_conformal_flags_are_the_packages_and_too_few_cases_flag_everyone(thresholds):
    flags = thresholds().conformal_flags
    assert flags(range(18), [-5]).all()
    assert not flags(range(19), [-5]).any()
    cases, new = np.random.default_rng(0).integers(30, size=(2, 200))
    assert np.array_equal(flags(cases, new), split_p_values(cases, [1] * 200, new)[:, 1] > 0.05)


def test_flag_rates_agree_with_other_libraries(small):
    y, flags = small[1]["case"], small[1]["strong"] > 0.5
    row, found = flag_rates(y, flags), stats.binomtest(int(flags @ y), int(y.sum()))
    assert row["f1"] == pytest.approx(f1_score(y, flags))
    assert row["specificity"] == pytest.approx(1 - flags[y == 0].mean())
    assert (row["sensitivity_low"], row["sensitivity_high"]) == pytest.approx(found.proportion_ci())


def test_rescued_cases_by_hand(thresholds):
    score = np.arange(40)
    table = thresholds().changes_by_quartile(score != 39, score, score >= 32, score < 2)
    assert table.to_dict("list") == {
        "Cases": [10, 10, 10, 9],
        "Rescued": [0, 0, 0, 7],
        "Lost": [2, 0, 0, 0],
    }


def test_the_sources_totals_give_its_nri_only_if_a_case_counts_twice(thresholds):
    # Totals for each 1,000 screened, with and without the $70 score; 6,718 of 73,281 people were cases.
    gain = (849_321 + 70_000 - 802_339) / 12_202 / (1000 * 6718 / 73_281)
    person = np.arange(73_281)
    row = thresholds().savings(person < 6718, person < 5349, person < 5000, 2 * 12_202, 70)
    assert gain / 2 == pytest.approx(0.052, abs=0.0005) == 349 / 6718
    assert row["saving"] == pytest.approx(46_982, rel=0.02)


def test_savings_by_hand(thresholds):
    person = np.arange(10_000)
    new, old = (person >= 50) & (person < 2000), person < 850
    row = thresholds(n_bootstrap=4000).savings(person < 1000, new, old, 12_000, 70)
    # 150 cases are gained and 50 lost. The extra controls earn nothing.
    assert [row["extra_cases"], row["saving"]] == pytest.approx([10, 50e3])
    error = 12e6 * np.sqrt((0.02 - 0.01**2) / 10_000)
    assert row["saving_high"] - row["saving_low"] == pytest.approx(2 * 1.96 * error, rel=0.07)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: simulate_cohort("externl"), "Did you mean 'external'"),
        (lambda _: simulate_cohort("external", 0), "fraction must be"),
        (lambda people: fit_boosted(people, COLUMNS, trials=0), "at least 1 trial"),
        (lambda people: fit_boosted(people.assign(case=0), COLUMNS), "0 people of one class"),
        (lambda _: ada_points(pd.DataFrame([WOMAN | {"male": 2}])), "'male' must be coded"),
        (lambda _: ada_points(pd.DataFrame([WOMAN | {"bmi": np.nan}])), "needs age and BMI"),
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
