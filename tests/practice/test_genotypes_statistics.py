"""Association, clumping, adjustment, measures of a score and cut-offs."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mccprs.cohorts.simulator import PCS
from mccprs.conformal.risk import RiskCurve
from mccprs.errors import InputError
from mccprs.practice.genotypes import metrics, thousand_genomes
from mccprs.practice.genotypes.clumping import clump
from mccprs.practice.genotypes.linkage import LinkedWorld
from mccprs.practice.genotypes.reporting import equal_risk_cutoff, flag_summary, percentile


@pytest.fixture(scope="module")
def study():
    world = LinkedWorld(variants=200, causal=10)
    return world, *world.draw(2000, np.random.default_rng(0))


@pytest.fixture(scope="module")
def chapter(definitions):
    return definitions("percentiles")


def test_ld_is_strong_within_blocks_and_absent_between(study):
    world, genotypes, _ = study
    neighbours = np.corrcoef(genotypes.dosages.T).diagonal(1) ** 2
    same = np.diff(world.block) == 0
    assert neighbours[same].mean() > 0.6
    assert neighbours[~same].max() < 0.01


def test_association_equals_least_squares(study, chapter):
    _, genotypes, trait = study
    for column, row in chapter.association(genotypes, trait).iloc[::40].iterrows():
        fit = stats.linregress(genotypes.dosages[:, column].astype(float), trait)
        expected = [fit.slope, fit.stderr, fit.pvalue]
        assert list(row[["weight", "se", "p"]]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("window", [10_000, 250_000])
def test_a_variant_leads_exactly_when_no_stronger_lead_is_linked_to_it(study, chapter, window):
    _, genotypes, trait = study
    table = chapter.association(genotypes, trait)
    is_lead = table.index.isin(clump(table[::-1], genotypes, 0.2, window).index)
    position, p = table["pos"].to_numpy(), table["p"].to_numpy()
    linked = (np.corrcoef(genotypes.dosages.T) ** 2 > 0.2) & (
        abs(position[:, None] - position) <= window
    )
    np.testing.assert_array_equal(is_lead, ~(linked & (p < p[:, None]) & is_lead).any(axis=1))
    with pytest.raises(InputError, match="column p"):
        clump(table.drop(columns="p"), genotypes)


def test_adjustment_meets_normal_theory(chapter):
    rng = np.random.default_rng(0)
    far = np.repeat([0, 1], 10_000)
    people = pd.DataFrame({"prs": rng.normal(2 * far, 1 + far), "PC1": far})
    people["group"] = np.where(far, "far", "European")
    shares = chapter.top_shares(chapter.held_out_ranks(people, "prs", ["PC1"]))
    # Centred, the panel is an even mixture of normals with SDs of 1 and 2.
    cut = brentq(lambda x: stats.norm.sf(x, 0, [1, 2]).mean() - 0.1, 0, 5)
    expected = [stats.norm.sf(stats.norm.isf(0.1), 2, 2), stats.norm.sf(cut, 0, 2), 0.1]
    assert shares.query("group == 'far'")["flagged"].tolist() == pytest.approx(expected, abs=0.015)


def test_real_groups_reach_a_tenth_only_with_the_variance_adjusted(public_data, chapter):
    panel = thousand_genomes.reference_panel()
    assert len(panel) == 2504 - 24
    ranks = chapter.held_out_ranks(panel, "Kidney disease", PCS)
    shares = chapter.top_shares(ranks).set_index(["method", "group"]).sort_index()
    assert shares["flagged"][chapter.RAW, "African"] > 0.995
    assert not shares["covers"][chapter.MEAN].all()
    assert shares["covers"][chapter.BOTH].all()


def test_nagelkerke_and_the_odds_ratio_equal_r(reference):
    people, y = reference.train, reference.train["y"]
    others = ["x2", "x3", "x4", "x5"]
    fit, small = (
        sm.Logit(y, sm.add_constant(people[x])).fit(disp=0) for x in (["x1", *others], others)
    )
    expected = reference.results["nagelkerke"]
    for name, baseline in {"full_vs_null": y.mean(), "full_vs_reduced": small.predict()}.items():
        assert metrics.nagelkerke_r2(y, fit.predict(), baseline) == pytest.approx(
            expected[name], abs=1e-9
        )
    row = metrics.assess_score(people, people, "y", "x1", others)
    assert row["nagelkerke"] == pytest.approx(
        expected["full_vs_null"] - expected["reduced_vs_null"]
    )
    assert row["odds_ratio"] == pytest.approx(np.exp(fit.params["x1"] * people["x1"].std()))


def test_gains_are_those_of_r_s_held_out_scores(reference):
    row = metrics.assess_score(reference.train, reference.test, "y", "x1", ["x2", "x3", "x4", "x5"])
    case = reference.test["y"] == 1
    new, old = (expit(reference.test_scores[name]) for name in ("full", "reduced"))
    assert row["auroc"] == pytest.approx(roc_auc_score(case, new))
    assert row["nri"] == pytest.approx(2 * ((new > old)[case].mean() - (new > old)[~case].mean()))
    slopes = [stats.linregress(case.astype(float), risk).slope for risk in (new, old)]
    assert row["idi"] == pytest.approx(slopes[0] - slopes[1])
    with pytest.raises(InputError, match="'x9'"):
        metrics.assess_score(reference.train, reference.test, "y", "x9", [])


@pytest.mark.parametrize("controls_kept", [1, 0.05])
def test_liability_r2_recovers_the_truth_however_cases_are_sampled(controls_kept):
    rng, n = np.random.default_rng(0), 1_000_000
    score = rng.normal(0, 0.2**0.5, n)
    case = score + rng.normal(0, 0.8**0.5, n) > stats.norm.isf(0.05)
    kept = case | (rng.random(n) < controls_kept)
    observed = np.corrcoef(score[kept], case[kept])[0, 1] ** 2
    assert metrics.liability_r2(observed, 0.05, case[kept].mean()) == pytest.approx(0.2, abs=0.005)


def test_percentiles_equal_scipy_s():
    scores, panel = [-1, 0, 3, 3.5, 9, np.nan], np.random.default_rng(0).integers(0, 8, 50)
    np.testing.assert_allclose(
        percentile(scores, panel), stats.percentileofscore(panel, scores, "mean")
    )
    with pytest.raises(InputError, match="empty"):
        percentile(scores, [])


def test_the_equal_risk_cutoff_meets_the_formula_for_a_rare_disease():
    panel = stats.norm.ppf(np.linspace(0, 1, 100_001)[1:-1])
    slope, cutoff = 0.5, 1.5
    # With risk proportional to exp(slope * score), cases' scores are normal with mean `slope`.
    odds = [stats.norm.sf(cutoff, mean) / stats.norm.cdf(cutoff, mean) for mean in (slope, 0)]
    found = equal_risk_cutoff(RiskCurve(-12, slope), panel, odds[0] / odds[1])
    assert found == pytest.approx(cutoff, abs=0.01)
    assert equal_risk_cutoff(RiskCurve(-2, 0), panel, 2) == np.inf


def test_flag_summary_by_hand():
    y, flagged = [1, 1, 0, 0, 1, 0, 0, 0, 0, 0], np.arange(10) < 4
    row = flag_summary(y, flagged)
    assert [row[name] for name in ("flagged", "risk", "ratio", "missed")] == pytest.approx(
        [0.4, 0.5, 3, 1 / 3]
    )
    assert np.isnan(flag_summary(y, [False] * 10)["ratio"])
