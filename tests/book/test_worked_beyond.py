"""The chapters beyond the paper work out, in the open, what the package's tables say."""

import pytest

from mccprs.evaluation.validity import validity_table


def rows(chapter, table):
    return table[(table["train"] == chapter.train) & (table["test"] == chapter.test)]


def test_honest_evaluation(worked):
    chapter = worked("honest_evaluation", permutations=5)
    checks = chapter.page.results("refit_checks", permutations=5)
    row = rows(chapter, checks).query("method == 'MCCP'").iloc[0]
    assert (chapter.y.sum(), len(chapter.y)) == (row.n_cases, row.n_cases + row.n_controls)
    assert chapter.auroc["out-of-sample"] == pytest.approx(row.auroc)
    assert chapter.auroc["refit"] == pytest.approx(row.refit_auroc, abs=0.002)
    assert chapter.auroc["cross-validated"] == pytest.approx(row.cross_validated, abs=0.002)


def test_decisions(worked):
    chapter = worked("decisions")
    row = rows(chapter, chapter.values).query("method == 'local'").iloc[0]
    shares = chapter.share_of_cases[["case", "control", "Everyone"]]
    assert list(shares) == pytest.approx([row.ppv, 1 - row.npv, row.prevalence])
    curves = rows(chapter, chapter.page.results("decision_curves"))
    assert list(chapter.curve["Policy"]) == list(curves["policy"])
    assert list(chapter.curve["Net benefit"]) == pytest.approx(list(curves["net_benefit"]))


def test_other_ways_keeps_training_and_test_people_apart(worked, people, study_file):
    chapter = worked("other_ways", study=str(study_file(people)), train="North", test="North")
    assert chapter.training.X.index.intersection(chapter.testing.X.index).empty
    row = validity_table(chapter.mccp.predict_p(chapter.X_new), chapter.y_new, 0.05).iloc[0]
    expected = row[["error_cases", "error_controls", "miscoverage", "coverage"]]
    assert list(chapter.errors.loc["MCCP"]) == pytest.approx(list(expected))
