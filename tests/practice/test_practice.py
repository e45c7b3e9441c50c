"""Comparing evaluations, and designing a validation."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mccprs.cohorts.cohort import load_cohort
from mccprs.conformal.risk import prevalence_offset
from mccprs.errors import InputError
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.roc import auroc, clustered_auroc
from mccprs.practice import comparisons
from mccprs.practice import design_flaws as flaws

# Population, high score, case, people, and chance of taking part.
COUNTS = [
    ("A", 1, 1, 100, 0.5),
    ("A", 1, 0, 100, 0.8),
    ("A", 0, 1, 320, 0.8),
    ("A", 0, 0, 480, 0.8),
    ("B", 1, 1, 120, 0.8),
    ("B", 1, 0, 680, 0.8),
    ("B", 0, 1, 10, 0.5),
    ("B", 0, 0, 190, 0.8),
]


@pytest.fixture
def example():
    counts = pd.DataFrame(COUNTS, columns=["population", "high", "y", "people", "chance"])
    return counts.loc[counts.index.repeat(counts["people"])]


def test_the_marginal_difference_reverses_within_groups(example):
    table = comparisons.risk_differences(example)
    assert table["risk_if_high"].tolist() == pytest.approx([0.22, 0.50, 0.15])
    assert table["risk_if_low"].tolist() == pytest.approx([0.33, 0.40, 0.05])
    assert table["difference"].tolist() == pytest.approx([-0.11, 0.10, 0.10])
    assert table["difference_high"][0] == pytest.approx(
        -0.11 + 1.959964 * np.sqrt((0.22 * 0.78 + 0.33 * 0.67) / 1000)
    )


def test_participation_weights_worked_example(example):
    table = comparisons.risk_differences(example, 1 / example["chance"])[1:]
    assert table["risk_if_high"].tolist() == pytest.approx([0.6154, 0.15], rel=1e-4)
    assert table["risk_if_low"].tolist() == pytest.approx([0.4, 0.07767], rel=1e-4)
    assert table["difference"].tolist() == pytest.approx([0.2154, 0.07233], rel=1e-4)


def test_prevalence_shift_worked_example():
    assert np.exp(prevalence_offset(0.275, 0.10)) == pytest.approx(29 / 99)
    assert comparisons.shift_prevalence(0.275, 0.275, 0.10) == pytest.approx(0.10)


def test_estimated_weights_recover_the_invited_population():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(40_000, 1))
    joined = rng.random(40_000) < expit(z[:, 0] - 1)
    assert z[joined].mean() > 0.5
    assert np.average(
        z[joined, 0], weights=comparisons.participation_weights(z, joined)
    ) == pytest.approx(0, abs=0.05)
    with pytest.raises(InputError, match="never took part"):
        comparisons.participation_weights(z, z[:, 0] > 0)
    assert comparisons.weight_diagnostics([1, 1, 4]) == pytest.approx(
        {"effective_share": 2 / 3, "largest": 2}
    )


def test_a_risk_difference_is_withheld_with_any_small_cell_behind_it(people, study_file):
    def known(min_count):
        analysis = Analysis(load_cohort(study_file(people, min_count=min_count)))
        table = comparisons.RISK_DIFFERENCES.shareable(analysis)
        return table.dropna()["population"].unique().tolist()

    assert known(5) == ["All together", "North", "South East"]
    assert known(30) == ["North"]


def test_the_offset_moves_the_training_odds_to_the_stated_prevalence(people, study_file):
    analysis = Analysis(load_cohort(study_file(people, prevalence={"South East": 0.1})))
    offsets = comparisons.PREVALENCE_OFFSETS.exact(analysis).set_index("test")["offset"]
    controls, cases = np.bincount(people.query("ancestry == 'North'")["event"])
    assert np.exp(offsets["South East"]) * cases / controls == pytest.approx(1 / 9)


def test_overlap_and_relatives_inflate_the_auroc():
    overlap = flaws.measure(flaws.overlap, 10, 0)
    assert overlap["auroc"].is_monotonic_increasing
    assert overlap["missed"].iloc[0] < 0.07 < 0.15 < overlap["missed"].iloc[-1]
    by_family, at_random = flaws.measure(flaws.relatives, 10, 0).to_dict("records")
    assert by_family["auroc_high"] < at_random["auroc_low"]


def test_misclassification_and_sampling_match_their_formulas():
    lift = 0.7142 - 0.5
    # The lift above 0.5 is scaled by PPV + NPV - 1 of the recorded label.
    expected = [lift, lift * 0.9 / 0.94, lift * (0.06 / 0.105 + 0.855 / 0.895 - 1)]
    assert (flaws.measure(flaws.phenotypes, 100, 0)["auroc"] - 0.5).tolist() == pytest.approx(
        expected, abs=0.005
    )
    sampling = flaws.measure(flaws.case_control, 100, 0)
    assert sampling["auroc"].tolist() == pytest.approx([0.7142] * 3, abs=0.005)
    assert sampling["corrected_ppv"].tolist() == pytest.approx([0.1225] * 3, abs=0.003)
    assert sampling["ppv"].iloc[-1] == pytest.approx(0.726, abs=0.005)


def test_clustered_intervals():
    naive, clustered = flaws.measure(flaws.clustering, 1000, 0)["held"]
    assert naive < 0.88 < 0.92 < clustered < 0.97
    rng = np.random.default_rng(0)
    y, scores = rng.random(400) < 0.3, rng.normal(size=400)
    assert clustered_auroc(y, scores, np.arange(400)) == pytest.approx(auroc(y, scores))
    twins = clustered_auroc(np.tile(y, 2), np.tile(scores, 2), np.tile(np.arange(400), 2))
    assert twins.auroc_variance == pytest.approx(auroc(y, scores).auroc_variance, rel=0.01)
