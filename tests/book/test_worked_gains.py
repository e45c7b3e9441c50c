"""The chapter on what the scores add works out what performance.csv says."""

import pytest


@pytest.mark.parametrize(
    "parameters", [{}, {"test": "SA", "outcome": "mi", "alpha": 0.1, "seed": 3, "folds": 3}]
)
def test_worked_gains_equal_the_table(worked, parameters):
    chapter = worked("scores_add", fresh=3000, **parameters)
    table = chapter.page.analysis.table("performance").query(
        "train == @chapter.train and test == @chapter.test and model == 'full' and group == 'all'"
    )
    local = table.query("method == 'local'").set_index("metric")["estimate"]
    reported, gains = local[list(chapter.GAINS)].rename(chapter.GAINS), chapter.worked["gain"]
    # The table splits the person at each of a model's two cuts, and the chapter counts them whole.
    assert gains.pop("Single labels") == pytest.approx(
        reported.pop("Single labels"), abs=2 / len(chapter.testing.y)
    )
    assert gains.to_dict() == pytest.approx(reported.to_dict(), abs=1e-7)
    ratios = table.query("metric == 'odds_ratio_per_sd'").set_index("score")["estimate"]
    assert chapter.ratios.to_dict() == pytest.approx(ratios.to_dict(), abs=1e-5)
