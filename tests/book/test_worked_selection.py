"""The comparison that each chapter works in view gives the matching row of the package's table."""

from dataclasses import replace

import numpy as np
import pytest

from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.study import algorithms

OTHER_MODEL = {"penalty": 0.002, "l1_ratio": 1.0, "folds": 3, "combine": "pooled", "seed": 4}
CHOICES = {
    "default": {},
    "another": {"train": "WB", "test": "SA", "outcome": "stroke", "alpha": 0.03} | OTHER_MODEL,
    "own study": {"own": True},
    "own study, cross-fitted": {"own": True, "test": "North", "combine": "mean", "alpha": 0.1},
}


@pytest.fixture(params=CHOICES.values(), ids=CHOICES)
def choice(request, people, study_file):
    """A chapter's parameters. The own study has gaps, no scores, and families that span populations."""
    parameters = dict(request.param)
    if parameters.pop("own", False):
        table = people.assign(home=people.index // 2, age=people["age"].mask(people.index % 9 == 0))
        table["event"] = table["event"].astype("Int64").mask(people.index % 31 == 0)
        keys = {"scores": None, "covariates": ["prs", "sex", "age"], "family": "home"}
        parameters["study"] = str(study_file(table, **keys))
    return parameters


def matching(table, chapter, **changes):
    key = {"train": chapter.train, "test": chapter.test, "outcome": chapter.outcome} | changes
    return table[(table[list(key)] == list(key.values())).all(axis="columns")]


def published_errors(chapter, **changes):
    table = chapter.page.analysis.table("validity")
    rows = matching(table, chapter, method="published", alpha=chapter.alpha, **changes)
    return {"case": rows["error_cases"].item(), "control": rows["error_controls"].item()}


def test_advance_trained(worked, choice):
    chapter = worked("advance_trained", **choice)
    assert chapter.errors.to_dict() == pytest.approx(published_errors(chapter))
    rows = matching(chapter.page.analysis.table("discrimination"), chapter)
    assert chapter.level == rows.query("point == 'lowest evaluable'")["alpha"].iloc[0]
    rows = rows.query("point in ['lowest evaluable', 'whole sample']").set_index(
        ["scoring", "method"]
    )
    for method, shown in chapter.summary.iterrows():
        own, refit = rows.loc["out-of-sample", method], rows.loc["refit", method]
        assert shown["People"] == own["n_cases"] + own["n_controls"]
        assert shown["Out of sample"] == pytest.approx(own["auroc"])
        assert shown["Refit"] == pytest.approx(refit["auroc"], abs=1e-5)


def test_a_subset_that_the_package_will_not_score_is_left_blank(worked, people, study_file):
    few = people.drop(people.query("ancestry != 'North' and event == 1").index[8:])
    chapter = worked("advance_trained", study=str(study_file(few)))
    assert chapter.summary[["Out of sample", "Refit"]].isna().all(axis=None)


def test_wb_trained(worked, choice):
    chapter = worked("wb_trained", **choice)
    for population in (chapter.train, chapter.test):
        expected = published_errors(chapter, test=population)
        assert chapter.errors.loc[population].to_dict() == pytest.approx(expected)
    table = chapter.page.analysis.table("discrimination")
    assert set(chapter.aurocs.index) == set(chapter.design.train)
    for source, shown in chapter.aurocs.items():
        row = matching(table, chapter, train=source, point="whole sample", scoring="out-of-sample")
        assert shown == pytest.approx(row["auroc"].item())


def test_cohorts(worked, choice):
    chapter = worked("cohorts", **choice)
    analysis = chapter.page.analysis
    table = analysis.table("characteristics").set_index(["population", "variable"])
    for population in (chapter.train, chapter.test):
        rows = table.loc[population]
        expected = rows.loc[chapter.outcome, ["n", "count", "mean"]]
        assert chapter.cases.loc[population].tolist() == pytest.approx(expected.tolist())
        assert chapter.means.loc[population].tolist() == pytest.approx(
            rows.loc[chapter.means.columns, "mean"].tolist()
        )
    at_means = analysis.model(chapter.train, chapter.outcome).mean_score(
        chapter.means.loc[[chapter.train, chapter.test]].to_numpy()
    )
    assert chapter.push.sum() == pytest.approx(np.diff(at_means).item())


def test_benchmark(worked, choice, monkeypatch):
    chapter = worked("benchmark", most_people=700, **choice)
    two = {name: algorithms.algorithms(chapter.seed)[name] for name in chapter.learners}
    monkeypatch.setattr(algorithms, "algorithms", lambda seed=0: two)
    # The package trains on a study's first training population.
    study = chapter.design.model_copy(update={"train": (chapter.train,)})
    analysis = Analysis(replace(chapter.cohort, study=study))
    table = analysis.table("algorithms", most_people=700).set_index("algorithm")
    for population, shown in ((chapter.train, chapter.at_home), (chapter.test, chapter.aurocs)):
        expected = matching(table, chapter, test=population)["auroc"]
        assert shown.to_dict() == pytest.approx(expected.to_dict())
    forest = matching(table, chapter).loc["Random forest", list(chapter.paired._fields)]
    assert list(chapter.paired) == pytest.approx(forest.tolist())
