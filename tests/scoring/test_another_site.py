import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.special import expit

from mccprs import load_model, outcome_at
from mccprs.cohorts.study import load_study
from mccprs.scoring.judge import SiteAnalysis
from mccprs.scoring.model import Model
from mccprs.scoring.recalibrate import recalibrated
from mccprs.scoring.site import load_site

STORED = Path(__file__).parents[1] / "stored"
KEYS = {"population": "ancestry", "scores": ["prs"], "pcs": ["PC1"], "outcomes": ["event"]}
KEYS |= {"covariates": ["sex", "age", "smoking", "weight"], "n_bootstrap": 20}
FOLLOWED = {"time": "years", "horizon": 5}


def draw(n, seed, population="East", shift=0.0):
    """`shift` moves the score, and not the risk."""
    rng = np.random.default_rng(seed)
    prs, age = rng.normal(size=n), rng.uniform(40, 75, n)
    return pd.DataFrame(
        {
            "id": [f"{seed}-{row:06d}" for row in range(n)],
            "ancestry": population,
            "prs": (prs + shift).round(6),
            "PC1": rng.normal(size=n).round(4),
            "sex": rng.integers(2, size=n),
            "age": age.round(1),
            "smoking": rng.choice(["never", "former", "current"], n),
            "weight": rng.normal(80, 14, n).round(1),
            "event": (rng.random(n) < expit(prs + (age - 57) / 25 - 1.3)).astype(int),
            "years": rng.uniform(0.1, 12, n).round(3),
            "home": np.arange(n) // 2,
        }
    )


FIRST = pd.concat([draw(1200, 1, "North"), draw(600, 2, "South", 0.5)], ignore_index=True)
SECOND = draw(800, 3, shift=-1.5)


def write(folder, people, **changes):
    people.to_csv(folder / "people.csv", index=False)
    keys = KEYS | {"data": "people.csv"} | changes
    path = folder / "study.yml"
    path.write_text(yaml.safe_dump({k: v for k, v in keys.items() if v is not None}))
    return path


@pytest.fixture(scope="module")
def models(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("first")
    kinds = {"context": {}, "plain": {"context": []}, "followed": FOLLOWED}
    for name, keys in (kinds | {"pooled": {"population": None}}).items():
        cli("fit", write(folder, FIRST, **keys), "--outcome", "event", "--out", folder / name)
    return folder


@pytest.fixture
def copy_of(cli, tmp_path):
    def run(model, people=SECOND, **keys):
        out = tmp_path / "copy.json"
        message = cli("recalibrate", model, write(tmp_path, people, **keys), "--out", out)
        return load_model(out), message

    return run


@pytest.fixture
def refusal(cli, tmp_path):
    """The one message with which both commands stop."""

    def run(model, people=SECOND, **keys):
        study, out = write(tmp_path, people, **keys), tmp_path / "out"
        message = cli("recalibrate", model, study, "--out", out, fails=True)
        assert message == cli("evaluate", study, "--model", model, "--out", out, fails=True)
        assert not out.exists()
        return message

    return run


def judged(model, study):
    model = load_model(model)
    return SiteAnalysis(model, load_site(model, load_study(study))[0])


@pytest.mark.parametrize("kind", ["context", "plain", "followed"])
def test_evaluate_judges_what_predict_gives(models, tmp_path, kind):
    people = pd.concat([draw(400, 4, "North"), draw(400, 5, "south", 0.5)], ignore_index=True)
    people.loc[3, "weight"], people.loc[5:9, "smoking"], people.loc[20:60, "ancestry"] = 220, "", ""
    keys = {"context": {}, "plain": {"context": []}, "followed": FOLLOWED}[kind]
    if kind == "plain":
        people = people[people["ancestry"] != ""]
    study = write(tmp_path, people, **keys)
    rows = judged(models / kind, study).predictions.query("method == 'published'")
    calls = load_model(models / kind).predict_table(people).iloc[rows["row"]]
    given = calls["p_case"].notna().to_numpy()
    assert len(rows) > 500 and given.mean() > 0.95
    p = ["p_control", "p_case"]
    assert_allclose(rows[p], calls[p].fillna(1), atol=1e-12)
    assert_allclose(rows["risk"][given], calls["risk"][given], atol=1e-12)


def test_an_unknown_population_gets_the_training_calibration_and_says_so(models, cli, tmp_path):
    study, out = write(tmp_path, SECOND, family="home"), tmp_path / "out"
    message = cli("evaluate", study, "--model", models / "plain", "--out", out)
    assert "East: the model does not know" in message and "training population, North" in message
    calls = load_model(models / "plain").predict_table(SECOND.assign(ancestry="North")[:1])
    first = judged(models / "plain", study).predictions.iloc[0]
    assert first["p_case"] == calls["p_case"][0]
    tables = {path.stem: pd.read_csv(path) for path in out.glob("*.csv")}
    for name in ("validity", "performance", "discrimination", "subgroups", "call_values"):
        assert set(tables[name]["saved_calibration"]) == {"training population: North"}
    errors = tables["validity"].query("alpha == 0.05").set_index("method")["error_cases"]
    assert list(errors.index) == ["published", "local", "conditional"]
    assert errors["published"] > 0.3 and errors["local"] <= 0.055
    assert json.loads((out / "run.json").read_text())["model"]["file"] == "plain"


def test_a_risk_is_judged_in_a_case_control_study_only_at_its_prevalence(models, tmp_path):
    people = draw(3000, 9, "North")
    balanced, share = people.groupby("event").head(400), float(people["event"].mean())

    def metrics(**keys):
        table = judged(models / "plain", write(tmp_path, balanced, **keys)).table("performance")
        return table.query("method == 'published' and variable == 'all'").set_index("metric")

    assert list(metrics().index) == ["auroc"]
    assert abs(metrics(prevalence={"North": share})["estimate"]["calibration_intercept"]) < 0.2


def test_a_namesake_of_the_training_population_is_not_taken_for_it(models, tmp_path):
    study = write(tmp_path, SECOND.assign(ancestry="North"), train=["North"])
    analysis = judged(models / "plain", study)
    errors = analysis.validity().query("alpha == 0.05").set_index("method")["error_cases"]
    assert errors["published"] > 0.3 and errors["local"] <= 0.055
    assert "`predict` would refuse" in " ".join(analysis.notes)


@pytest.mark.parametrize("kind", ["context", "plain", "followed"])
def test_the_copy_serves_new_people_and_leaves_the_old_alone(models, copy_of, kind):
    original, old = load_model(models / kind), draw(300, 6, "South", 0.5)
    copy, _ = copy_of(models / kind, context=[], **FOLLOWED if kind == "followed" else {})
    assert list(copy.saved.groups) == ["North", "South", "East"]
    pd.testing.assert_frame_equal(copy.predict_table(old), original.predict_table(old))
    assert (copy.saved.groups["East"].along is None) == (kind == "plain")
    assert copy.predict_table(draw(300, 7, shift=-1.5))["risk"].notna().mean() > 0.95
    with pytest.raises(ValueError, match="'prs' has moved"):
        copy.predict_table(draw(300, 7, shift=0.5))


def test_the_copy_ranks_among_the_local_people_by_their_weights(models, copy_of, cli, tmp_path):
    study = write(tmp_path, FIRST, context=[], **FOLLOWED)
    cli("fit", study, "--outcome", "event", "--out", tmp_path / "model.json")
    copy, _ = copy_of(tmp_path / "model.json", context=[], prevalence={"East": 0.01}, **FOLLOWED)
    y, weight = outcome_at(SECOND["years"], SECOND["event"], 5)
    calls = copy.predict_table(SECOND)
    risk, cases = calls["risk"].to_numpy(), y == 1
    below = (risk[cases] <= risk[:, None] + 1e-15) @ weight[cases]
    assert_allclose(calls["p_case"], (below + weight.max()) / (weight[cases].sum() + weight.max()))
    assert 0.005 < risk.mean() < 0.015


@pytest.mark.parametrize("kind", ["context", "plain"])
def test_after_recalibration_each_class_errs_at_most_alpha(models, tmp_path, kind):
    model, errors = load_model(models / kind), []
    for seed in range(100, 120):
        study = load_study(write(tmp_path, draw(600, seed, shift=-1.5), context=[]))
        copy = Model(recalibrated(model, load_site(model, study)[0])[0])
        new = draw(2000, seed + 100, shift=-1.5)
        calls, cases = copy.predict_table(new), new["event"] == 1
        errors.append(
            [(calls["p_control"][~cases] <= 0.1).mean(), (calls["p_case"][cases] <= 0.1).mean()]
        )
    mean, se = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / np.sqrt(len(errors))
    assert (mean <= 0.1 + 3 * se).all() and (mean > 0.07).all()


def test_a_clash_of_names_keeps_the_earlier_calibration_under_another(models, copy_of):
    original, old = load_model(models / "context"), draw(300, 6, "North")
    copy, message = copy_of(models / "context", SECOND.assign(ancestry="north"))
    assert "kept, as 'North (site 1)'" in message and copy.saved.train == "North (site 1)"
    kept = copy.predict_table(old.assign(ancestry="North (site 1)"))
    pd.testing.assert_frame_equal(kept, original.predict_table(old))
    assert copy.predict_table(draw(300, 7, "North", -1.5))["risk"].notna().mean() > 0.95


@pytest.mark.parametrize("kind", ["context", "pooled"])
def test_a_study_without_populations_is_served_without_them(models, copy_of, kind):
    new = draw(300, 7, shift=-1.5)
    expected = copy_of(models / kind)[0].predict_table(new)
    copy, _ = copy_of(models / kind, population=None)
    pd.testing.assert_frame_equal(copy.predict_table(new.drop(columns="ancestry")), expected)


def test_order_spelling_and_extra_predictors_do_not_matter(models, copy_of):
    expected = copy_of(models / "context")[0].saved
    people = SECOND.assign(other=np.arange(800) / 7).rename(columns={"age": "AGE"}).iloc[::-1, ::-1]
    keys = {"scores": ["other"], "covariates": ["weight", "prs", "smoking", "AGE", "sex"]}
    assert copy_of(models / "context", people, train=["North"], **keys)[0].saved == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sex": SECOND["sex"] + 1}, "knows 0 and 1"),
        ({"sex": SECOND["sex"].map({0: "F", 1: "M"})}, "knows 0 and 1"),
        ({"smoking": SECOND["smoking"].replace("former", "ex")}, "not 'ex'"),
        ({"smoking": SECOND["sex"]}, "the model knows 'current'"),
        ({"age": SECOND["age"] * 12}, "'age' is on another scale"),
        ({"age": (SECOND["age"] - 57) / 10}, "'age' is on another scale"),
        ({"weight": SECOND["weight"] * 2.2}, "'weight' is on another scale"),
        ({"weight": SECOND["weight"] / 2.2}, "'weight' is on another scale"),
        ({"prs": SECOND["prs"] / 120}, "'prs' is on another scale"),
        ({"prs": SECOND["prs"] * 2}, "'prs' is on another scale"),
        ({"prs": SECOND["prs"] + 30}, "'prs' is on another scale"),
        ({"prs": -SECOND["prs"]}, "'prs' looks reversed"),
        ({"PC1": SECOND["PC1"] / 500}, "'PC1' is on another scale"),
    ],
)
def test_another_coding_is_refused(models, refusal, change, cause):
    assert cause in refusal(models / "context", SECOND.assign(**change))


def test_a_real_difference_is_not_refused(models, copy_of):
    people = draw(800, 8, shift=2.5).query("45 < age < 50 or sex == 1").query("smoking != 'never'")
    people = people.assign(
        age=people["age"] / 10 + 65, PC1=people["PC1"] * 6 + 40, prs=people["prs"] * 1.3
    )
    assert "East" in copy_of(models / "context", people)[0].populations


@pytest.mark.parametrize(
    ("kind", "keys", "cause"),
    [
        ("plain", {"covariates": ["sex", "smoking"]}, "needs 'age', 'weight'"),
        ("plain", {"outcomes": ["home"]}, "predicts 'event'"),
        ("plain", FOLLOWED, "The model has no horizon"),
        ("followed", {}, "horizon of 5, and the study has none"),
        ("followed", FOLLOWED | {"horizon": 4}, "horizon of 5, and the study has 4"),
    ],
)
def test_a_study_of_something_else_is_refused(models, refusal, kind, keys, cause):
    assert cause in refusal(models / kind, **keys)


@pytest.mark.parametrize("kind", ["context", "plain"])
@pytest.mark.parametrize(("population", "verb"), [("North", "fitted"), ("South", "calibrated")])
def test_people_whom_the_model_has_seen_are_refused(models, refusal, kind, population, verb):
    seen = FIRST[FIRST["ancestry"] == population][:20].assign(ancestry="East")
    assert f"was {verb} on people of 'East'" in refusal(models / kind, pd.concat([SECOND, seen]))


def test_strangers_who_share_scores_are_not_refused(cli, copy_of, tmp_path):
    keys = {"pcs": [], "covariates": ["sex", "smoking"]}
    study = write(tmp_path, FIRST.round({"prs": 1}), **keys)
    cli("fit", study, "--outcome", "event", "--out", tmp_path / "model.json")
    copy, _ = copy_of(tmp_path / "model.json", draw(800, 3).round({"prs": 1}), **keys)
    assert "East" in copy.populations


def test_the_copy_reads_both_sites_codes_for_a_gap(cli, copy_of, tmp_path):
    study = write(tmp_path, FIRST, missing=[-9])
    cli("fit", study, "--outcome", "event", "--out", tmp_path / "model.json")
    copy, _ = copy_of(tmp_path / "model.json", missing={"weight": [999]})
    notes = copy.predict_table(SECOND[:2].assign(weight=[-9, 999]))["note"]
    assert set(notes) == {"1 of 6 predictors imputed: weight"}


@pytest.mark.parametrize(
    "keys",
    [{"estimator": "lightgbm"}, {"given_risk": "chance"}, {"given_score": "prs", "scores": []}],
)
def test_other_kinds_of_model_travel_too(cli, copy_of, refusal, tmp_path, keys):
    def with_risk(people):
        return people.assign(chance=expit(people["prs"] + people["age"] / 25 - 3.5))

    model, second = tmp_path / "model.json", with_risk(draw(800, 3))
    cli("fit", write(tmp_path, with_risk(FIRST), **keys), "--outcome", "event", "--out", model)
    assert "on people of" in refusal(model, with_risk(FIRST[100:]), **keys)
    study = write(tmp_path, second.assign(ancestry="North"), **keys)
    cli("evaluate", study, "--model", model, "--out", tmp_path / "tables")
    rows = judged(model, study).predictions.query("method == 'published'")
    calls = load_model(model).predict_table(second.assign(ancestry="North"))
    assert_allclose(rows["p_case"], calls["p_case"].fillna(1))
    calls = copy_of(model, second, **keys)[0].predict_table(new := with_risk(draw(3000, 7)))
    assert (calls["p_case"][new["event"] == 1] <= 0.1).mean() == pytest.approx(0.1, abs=0.07)


def test_no_input_is_overwritten(models, cli, tmp_path):
    study, before = write(tmp_path, SECOND), (models / "plain").read_bytes()
    message = cli("recalibrate", models / "plain", study, "--out", models / "plain", fails=True)
    assert "is an input" in message and (models / "plain").read_bytes() == before


def test_a_model_in_format_1_works_at_another_site(cli, tmp_path):
    model = STORED / "model-v1.json"
    assert "was fitted on" in cli(
        "recalibrate", model, STORED / "study-v1.yml", "--out", tmp_path / "m", fails=True
    )
    people = pd.read_csv(STORED / "people.csv")
    people["prs_cad"] += np.random.default_rng(0).normal(0, 0.1, len(people))
    people.assign(population="Far").to_csv(tmp_path / "people.csv", index=False)
    study = Path(shutil.copy(STORED / "study-v1.yml", tmp_path))
    study.write_text(study.read_text().replace("[WB, SA, AFR]", "[Far]"))
    cli("evaluate", study, "--model", model, "--out", tmp_path / "out")
    cli("recalibrate", model, study, "--out", tmp_path / "copy.json")
    copy, old = load_model(tmp_path / "copy.json"), pd.read_csv(STORED / "people.csv")
    pd.testing.assert_frame_equal(copy.predict_table(old), load_model(model).predict_table(old))
    assert copy.predict_table(people.assign(population="Far"))["p_case"].notna().all()
