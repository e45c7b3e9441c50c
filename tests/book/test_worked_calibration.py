"""The calibration, downsampled and reclassification chapters work out what the package's tables say."""

import numpy as np
import pandas as pd
import pytest

CHOICES = {
    "default": {},
    "another": {"test": "SA", "outcome": "stroke", "alpha": 0.1, "seed": 3, "folds": 3}
    | {"penalty": 0.003, "l1_ratio": 0.2, "combine": "pooled"},
    "own study": {"alpha": 0.2},
    "own study, cross-fitted": {"alpha": 0.2, "train": "North", "test": "North"},
}


@pytest.fixture(params=CHOICES)
def parameters(request, people, study_file):
    """One's own study has gaps, families that span the populations, and no scores."""
    if not request.param.startswith("own study"):
        return CHOICES[request.param]
    rng = np.random.default_rng(0)
    table = people.assign(
        family=rng.integers(5000, size=len(people)),
        age=people["age"].mask(rng.random(len(people)) < 0.05),
        event=people["event"].mask(rng.random(len(people)) < 0.05),
    )
    path = study_file(table, family="family", scores=None, covariates=["prs", "sex", "age"])
    return CHOICES[request.param] | {"study": str(path)}


def rows(chapter, name, **labels):
    labels |= {"train": chapter.train, "test": chapter.test, "outcome": chapter.outcome}
    return chapter.page.analysis.table(name).merge(pd.DataFrame([labels]))


def test_calibration(worked, parameters):
    chapter = worked("calibration", **parameters)
    names = {"Cases": "error_cases", "Controls": "error_controls", "Everyone": "miscoverage"}
    published = rows(chapter, "validity", method="published").set_index("alpha")
    assert chapter.error.rename(names).to_dict() == pytest.approx(
        published.loc[chapter.alpha, list(names.values())].to_dict()
    )
    probability = rows(chapter, "probability_errors").set_index("alpha")
    for reading, table in {"p-value": published, "probability": probability}.items():
        curves = chapter.curves[chapter.curves["reading"] == reading]
        expected = table.loc[curves["alpha"], list(names.values())]
        assert curves[list(names)].to_numpy() == pytest.approx(expected.to_numpy())
    tails = rows(
        chapter, "discrimination", point="nominal", method="LR-SP", scoring="out-of-sample"
    )
    assert chapter.brier["The model's probability"] == pytest.approx(tails["brier"].item())


def test_downsampled(worked, parameters):
    chapter = worked("downsampled", **parameters)
    for sample, name in {"Original": "discrimination", "Downsampled": "downsampled"}.items():
        table = rows(chapter, name, point="whole sample").set_index("scoring")
        assert set(table["n_cases"] + table["n_controls"]) == {len(chapter.samples[sample])}
        # Two solvers can order a near tie differently.
        assert chapter.measured[sample].to_dict() == pytest.approx(
            table["auroc"].to_dict(), abs=1e-4
        )
    table = rows(chapter, "downsampled", point="lowest evaluable")
    assert set(table["alpha"]) == {chapter.level}
    assert chapter.selected.unstack().to_dict() == pytest.approx(
        table.set_index(["method", "scoring"])["auroc"].to_dict(), abs=1e-4
    )


def test_reclassification(worked, parameters):
    chapter = worked("reclassification", **parameters)
    table = rows(chapter, "reclassification", point="lowest evaluable", people="either")
    assert set(table["alpha"]) == {chapter.level}
    assert chapter.parts.to_dict() == pytest.approx(table.set_index("part")["nri"].to_dict())
    columns = ["nri", "nri_low", "nri_high", "p_value"]
    assert chapter.resampled[columns].to_numpy() == pytest.approx(table[columns].to_numpy())
