# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Two-stage screening
#
# Who should have a blood test for diabetes? {cite:t}`khattab2026` answer in two stages. The first flags people from
# their health records and 73 polygenic scores. The second, for those flagged alone, adds two measures of blood sugar:
# HbA1c and fasting glucose. They built the models in All of Us, a US biobank, and tested them in UK Biobank. We call
# their paper *the source*. We build the same screen on simulated cohorts, and ask which of its parts do the work. The
# [next chapter](screening_thresholds.ipynb) asks what it costs and what it can promise, and the
# [glossary](../book/glossary.md) has the book's terms.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Tune, threshold and test a two-stage screen, each on different people.
# - Ask whether the scores, or the trees, earn their place.
# - See what a model leans on, and how far to trust that ranking.
# :::

# %% tags=["parameters", "hide-input", "slow"]
folds = 5
seed = 0
cohort_fraction = 0.3  # 1.0 gives the published sizes
tuning_trials = 8
forest_trees = 100  # the source grows 500

# %% tags=["hide-input", "definitions"]
from inspect import getsource

import numpy as np
import pandas as pd
import seaborn as sns
import shap
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from mccprs._runtime.cache import remember
from mccprs.book.page import SIMULATED, Page
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.evaluation.roc import auroc, paired_auroc_test
from mccprs.figures import plots
from mccprs.figures.tables import interval
from mccprs.practice.screening.ada import ada_points
from mccprs.practice.screening.boosting import Model, fit_boosted
from mccprs.practice.screening.imputation import impute
from mccprs.practice.screening.manifest import (
    ASSUMED,
    CLINICAL,
    GLYCAEMIC,
    PUBLISHED,
    SCORES,
)
from mccprs.practice.screening.rates import flag_rates
from mccprs.practice.screening.simulate import simulate_cohort, three_parts

# %% tags=["hide-input"]
page = Page(folds=folds, seed=seed, data=SIMULATED)
source = PUBLISHED["results"]
BESIDE = f"{SIMULATED}, beside published values"
RATES = [
    interval("Sensitivity", "sensitivity", ".1%"),
    interval("Specificity", "specificity", ".1%"),
]

# %% [markdown]
# ## Two simulated cohorts
#
# Neither biobank can be shared, so we draw cases (diabetes within five years) and controls from the source's Table 1. It
# gives means and counts. The correlations, the scores' effects, the ancestries and the missing values are our assumptions,
# listed in `data_manifest/screening.yml`. A result that resembles the source's is therefore no evidence for it.
#
# The *development* cohort is cut in three: one part to fit models, one to set thresholds and one to test. The
# *external* cohort only tests. As in the source, gaps are left in the first, and are *imputed* in the second: each is
# predicted from the person's other clinical values, never from the outcome. The table gives some means, for controls
# (0) and cases (1).

# %%
development = simulate_cohort("development", cohort_fraction, seed)
to_fit, to_cut, to_test = three_parts(development, seed)

with_gaps = simulate_cohort("external", cohort_fraction, seed)
external = impute(with_gaps, CLINICAL, seed)
y = external["case"]

both = pd.concat(
    {"Development": development, "External": external}, names=["cohort"]
)
both.groupby(["cohort", "case"])[
    ["age", "bmi", "hba1c", "depression"]
].mean().round(2)

# %% tags=["remove-input"]
page.say(
    "The cohorts differ: the external controls are older, yet fewer have a record of depression. We fit on {fit:n} "
    "simulated people, set thresholds on {cut:n} and test on {test:n}. The external cohort has {n:n}, of whom "
    "{cases:n} are cases. Of the {scores} scores, {useful} carry any signal.",
    fit=len(to_fit),
    cut=len(to_cut),
    test=len(to_test),
    n=len(external),
    cases=y.sum(),
    scores=len(SCORES),
    useful=ASSUMED["scores"]["related"] + 1,
)

# %% [markdown]
# ## The two stages
#
# Stage 1 is XGBoost, a sum of small decision trees. `fit_boosted` lets Optuna, a search tool, propose settings, such
# as the trees' depth and the weight given to cases, and judges each by cross-validation. A fold stops adding trees
# after ten rounds with no fall in its loss.

# %%
tuning = {"trials": tuning_trials, "folds": folds, "seed": seed}
stage_1 = fit_boosted(to_fit, CLINICAL + SCORES, **tuning)

chosen = ["n_estimators", "max_depth", "learning_rate", "scale_pos_weight"]
pd.DataFrame([stage_1.estimator.get_params()], ["Stage 1"])[chosen].round(2)

# %% [markdown]
# A score needs a threshold. *Sensitivity* is the share of cases flagged, and *specificity* the share of controls left alone.
# The source takes the threshold with the largest sum of the two, which is Youden's rule.


# %% tags=["definitions"]
def youden_cut(y, scores):
    false_alarms, sensitivity, thresholds = roc_curve(
        y, scores, drop_intermediate=False
    )
    best = np.argmax(sensitivity - false_alarms)
    return thresholds[best : best + 2].mean()  # halfway to the next score down


# %%
cut_1 = youden_cut(to_cut["case"], stage_1.score(to_cut))

ax = sns.histplot(
    x=stage_1.score(to_test),
    hue=to_test["case"].map({1: "Cases", 0: "Controls"}).to_numpy(),
    stat="percent",
    common_norm=False,
    element="step",
    bins=40,
    palette=page.palette,
)
ax.axvline(cut_1, color="black", ls="--")
ax.set(xlabel="Stage 1 score", ylabel="Per cent of the class")
page.figure(
    ax,
    "Stage 1's scores in the test part. Everyone to the right of the dashed"
    " threshold gets a blood test.",
    alt="Cases score higher than controls, but the two distributions overlap "
    "widely on both sides of the threshold.",
)

# %% [markdown]
# Stage 2 will only meet people whom stage 1 flags, so we fit it to such people. (The source fits it to those with an HbA1c
# on record.) A model flags its own cases too readily, so we pick them by *out-of-fold* scores, each from a model fitted
# without that person.

# %%
referred = to_fit[stage_1.out_of_fold >= cut_1]
stage_2 = fit_boosted(referred, CLINICAL + SCORES + GLYCAEMIC, **tuning)

referred_to_cut = to_cut[stage_1.score(to_cut) >= cut_1]
cut_2 = youden_cut(referred_to_cut["case"], stage_2.score(referred_to_cut))


def screen(people):
    first = stage_1.score(people) >= cut_1
    return {
        "Stage 1": first,
        "Both stages": first & (stage_2.score(people) >= cut_2),
    }


stages = pd.DataFrame(
    {"cohort": name, "rule": rule} | flag_rates(people["case"], flags)
    for name, people in {"Development": to_test, "External": external}.items()
    for rule, flags in screen(people).items()
)

# %% tags=["hide-input"]
page.table(
    stages,
    [
        ("Cohort", "{cohort}"),
        ("Flagged by", "{rule}"),
        ("Share", "{flagged:.0%}"),
        *RATES,
        ("PPV", "{ppv:.0%}"),
        ("F1", "{f1:.2f}"),
    ],
    "The screen in the development cohort's test part and in the external cohort, with 95% intervals. PPV is the "
    "share of the flagged who are cases, and F1 is the harmonic mean of PPV and sensitivity.",
)

# %% [markdown]
# AUROC is the chance that a random case outscores a random control. To see what the blood tests add, we compare the stages
# on the same people: the external ones who reach stage 2.

# %%
flagged = screen(external)["Stage 1"]
among_flagged = pd.Series(
    {
        name: roc_auc_score(y[flagged], model.score(external[flagged]))
        for name, model in {"Stage 1": stage_1, "Stage 2": stage_2}.items()
    },
    name="AUROC among the flagged",
)
among_flagged.round(2)

# %% tags=["remove-input"]
page.say(
    "The blood tests change the AUROC by {gain:+.2f}; the source's stage 2 reaches {published:.2f}. But stage 2 can "
    "only remove people. The {missed:.0%} of external cases whom stage 1 misses are gone for good.",
    gain=among_flagged["Stage 2"] - among_flagged["Stage 1"],
    published=source["external_auroc"]["Stage 2"],
    missed=1 - flagged[y == 1].mean(),
)

# %% [markdown]
# ## Is it the scores, or the trees?
#
# Stage 1 differs from a clinic's usual logistic regression in two ways: it has the scores, and it uses trees.
# Baselines tell the two apart. A *clinical* model has the health records and no scores. The *composite* score is the
# plain mean of all 73. The *LASSO* is a regression that shrinks weak predictors to zero, and a *random forest*
# averages many trees. `remember` keeps each fit on disk, so a rerun is quick.


# %%
def fit(estimator, columns):
    data = to_fit[columns].to_numpy(float), to_fit["case"].to_numpy()
    return Model(
        remember([estimator, data], lambda: clone(estimator).fit(*data)), columns
    )


logistic = ElasticNetLogistic(0.0, 1.0, balanced=False)
lasso = ElasticNetLogistic("cv", 1.0, balanced=False, random_state=seed)
forest = RandomForestClassifier(
    forest_trees,
    class_weight="balanced",
    min_samples_leaf=20,
    max_samples=0.3,
    random_state=seed,
)
models = {
    "Logistic, clinical": fit(logistic, CLINICAL),
    "Logistic, composite score": fit(logistic, [*CLINICAL, "prs_composite"]),
    "LASSO, all scores": fit(lasso, CLINICAL + SCORES),
    "Random forest": fit(forest, CLINICAL + SCORES),
    "XGBoost, clinical": fit_boosted(to_fit, CLINICAL, **tuning),
    "Stage 1": stage_1,
}

# %% [markdown]
# One more rival needs no fitting. The American Diabetes Association's questionnaire, the *ADA test*, gives points for age,
# sex, weight, family history, blood pressure, inactivity and gestational diabetes {cite:p}`cdc_risk_test`.

# %%
scores = {name: model.score(external) for name, model in models.items()}
scores["ADA test"] = ada_points(external)

internal_areas = pd.DataFrame(
    {"model": name, "cohort": "Development"}
    | auroc(to_test["case"], model.score(to_test))._asdict()
    for name, model in models.items()
)
external_areas = pd.DataFrame(
    {"model": name, "cohort": "External"} | auroc(y, values)._asdict()
    for name, values in scores.items()
)

# %% tags=["hide-input"]
page.figure(
    plots.dots(
        pd.concat([internal_areas, external_areas]),
        "auroc",
        "model",
        hue="cohort",
        xlabel="AUROC",
    ),
    "AUROC of each model, with 95% intervals. As in the source, the ADA test is scored in the external cohort only.",
    alt="AUROC with intervals for six models in both simulated cohorts, and for the ADA test in the external one.",
)

# %% [markdown]
# Overlapping intervals do not settle a comparison, because the models score the same people and err together. DeLong's
# paired test allows for that.

# %%
pairs = [
    ("Logistic, composite score", "Logistic, clinical"),
    ("LASSO, all scores", "Logistic, clinical"),
    ("LASSO, all scores", "Logistic, composite score"),
    *(("Stage 1", name) for name in scores if name != "Stage 1"),
]
tests = pd.DataFrame(
    {"first": a, "second": b} | paired_auroc_test(y, scores[a], scores[b])._asdict()
    for a, b in pairs
)

# %% tags=["hide-input"]
page.table(
    tests,
    [
        ("Model", "{first}"),
        ("Against", "{second}"),
        interval("Difference in AUROC", "difference", "+.4f"),
        "p_value",
    ],
    "Paired tests in the external cohort, not adjusted for their number.",
)

# %% tags=["remove-input"]
gain = tests.query("first == 'Stage 1'").set_index("second")["difference"]
page.say(
    "Here it is {winner} that matter more. Giving XGBoost the scores changes its AUROC by {scores:+.3f}. Giving the same predictors to trees in place of "
    "the LASSO changes it by {trees:+.3f}. Our simulated world is nearly linear, which leaves trees little to "
    "find. On real people, the source put that difference at {difference:+.4f}, though with a stage 1 AUROC of "
    "{stage_1:.3f} rather than its headline {headline:.3f}.",
    winner="the scores"
    if gain["XGBoost, clinical"] > gain["LASSO, all scores"]
    else "the trees",
    scores=gain["XGBoost, clinical"],
    trees=gain["LASSO, all scores"],
    headline=source["external_auroc"]["Stage 1"],
    **source["stage_1_against_lasso"],
)

# %% [markdown]
# ## What does stage 1 lean on?
#
# There are three common answers. *SHAP* shares each person's score among the predictors. *Permutation* importance is the
# AUROC lost when one predictor is shuffled. *Impurity* importance is how much a predictor's splits improved the fit.


# %% tags=["definitions"]
def importances(model, people):
    X = people[model.columns].to_numpy(float)
    # SHAP values are slow, and their mean settles on a few hundred people.
    few = np.random.default_rng(seed).permutation(len(X))[:300]
    shares = shap.TreeExplainer(model.estimator).shap_values(X[few])
    if shares.ndim == 3:  # a forest explains each class
        shares = shares[..., 1]
    shuffled = permutation_importance(
        model.estimator,
        X,
        people["case"],
        scoring="roc_auc",
        n_repeats=1,
        random_state=seed,
    )
    measures = {
        "SHAP": np.abs(shares).mean(axis=0),
        "Permutation": shuffled.importances_mean,
        "Impurity": model.estimator.feature_importances_,
    }
    return pd.DataFrame(measures, model.columns)


# %%
def explain(model):
    # A booster's bytes change when it is reloaded, so its scores stand for it.
    key = [
        getsource(importances),
        model.columns,
        model.score(to_test),
        to_test,
        seed,
    ]
    return remember(key, lambda: importances(model, to_test))


in_stage_1, in_forest = explain(stage_1), explain(models["Random forest"])
leading = in_stage_1["SHAP"].nlargest(20).index

# %% tags=["hide-input"]
names = {"prs_diabetes": "Diabetes score", "bmi": "BMI"}
names |= {name: name.upper() for name in ("hdl", "alt", "ast")}
relative = pd.concat(
    (table / table.max())
    .loc[leading[:10]]
    .reset_index(names="predictor")
    .assign(model=name)
    for name, table in (("Stage 1", in_stage_1), ("Random forest", in_forest))
).melt(["predictor", "model"], var_name="measure")
relative["predictor"] = [
    names.get(name, name.replace("prs", "score").replace("_", " ").capitalize())
    for name in relative["predictor"]
]
page.figure(
    plots.dots(
        relative,
        "value",
        "predictor",
        hue="model",
        panel="measure",
        xlabel="Importance, as a share of the model's largest",
    ),
    "Stage 1's ten leading predictors by SHAP, in the development cohort's test part.",
    alt="Three panels, one for each measure, compare the importance of ten predictors in XGBoost and the forest.",
)
page.say(
    "Stage 1 leans most on these three: {first}.",
    first=relative["predictor"].head(3),
)

# %% [markdown]
# Would another model give the same ranking? Spearman's correlation is 1 when two rankings agree, and 0 when they are
# unrelated. We compare stage 1 with the forest under each measure.

# %%
agreement = pd.DataFrame(
    {
        "Leading 20 predictors": in_stage_1.loc[leading].corrwith(
            in_forest.loc[leading], method="spearman"
        ),
        "All predictors": in_stage_1.corrwith(in_forest, method="spearman"),
    }
)
agreement.round(2)

# %% tags=["remove-input"]
page.say(
    "Over all predictors, the source reports {SHAP:.2f} for SHAP, {Permutation:.2f} for permutation and "
    "{Impurity:.2f} for impurity.",
    **source["agreement"],
)

# %% [markdown]
# Even within stage 1, the three measures agree only in part.

# %%
in_stage_1.corr(method="spearman").round(2)

# %% [markdown]
# Most of the predictors are scores with no signal, so much of a full ranking is noise. And importance describes the model,
# not the disease: correlated predictors stand in for one another.
#
# ## Does it work alike for everyone?

# %%
scored = external.assign(score=scores["Stage 1"], flagged=flagged)
groups = pd.DataFrame(
    {"group": name, "n_cases": part["case"].sum()}
    | auroc(part["case"], part["score"])._asdict()
    | flag_rates(part["case"], part["flagged"])
    for column in ("sex", "population")
    for name, part in scored.groupby(column)
)

# %% tags=["hide-input"]
page.table(
    groups,
    [
        ("Group", "{group}"),
        ("Cases", "{n_cases:n}"),
        interval("AUROC", "auroc"),
        *RATES,
    ],
    "Stage 1 in the external cohort, by sex and ancestry, with 95% intervals.",
)
page.say(
    "The groups' AUROCs run from {low:.2f} to {high:.2f}, and their sensitivities from {least:.0%} to {most:.0%}. Read "
    "the intervals too: a wide one shows that a group is small, not that it is well served.",
    low=groups["auroc"].min(),
    high=groups["auroc"].max(),
    least=groups["sensitivity"].min(),
    most=groups["sensitivity"].max(),
)

# %% [markdown]
# ## Did imputation make the result?
#
# XGBoost can also score people with their gaps left in, so we compare the two versions of the external cohort.

# %%
unfilled = stage_1.score(with_gaps)
imputation = paired_auroc_test(y, scores["Stage 1"], unfilled)

# %% tags=["remove-input"]
page.say(
    "Imputation changes the AUROC by {difference:+.4f} (95% interval {difference_low:+.4f} to {difference_high:+.4f}). "
    "Our gaps fall at random, which is the easy case. In the source the AUROC moved from {before:.3f} to {after:.3f}.",
    **imputation._asdict(),
    before=source["stage_1_not_imputed"],
    after=source["external_auroc"]["Stage 1"],
)

# %% [markdown]
# ## Beside the source
#
# The last table sets every external result beside the source's. The source's random forest was behind its stage 1,
# with an AUROC of 0.795, but it does not say in which cohort, so the table omits that figure. Our sample is smaller,
# and the order of the two may differ.

# %% tags=["hide-input"]
page.table(
    external_areas.assign(
        auprc=[average_precision_score(y, values) for values in scores.values()],
        published=external_areas["model"].map(source["external_auroc"]),
        note="not given",
    ),
    [
        ("Model", "{model}"),
        interval("AUROC", "auroc", ".3f"),
        ("PR-AUC", "{auprc:.2f}"),
        ("Published AUROC", "{published:.2f}"),
    ],
    "The external values, and the source's in UK Biobank. PR-AUC is the PPV averaged over all sensitivities.",
    data=BESIDE,
    folded=True,
)

# %% [markdown]
# ## Recap
#
# - Fit, set thresholds and test on different people.
# - The first stage caps the whole screen's sensitivity.
# - Credit the scores and the algorithm separately, with paired tests.
# - A ranking of predictors depends on the model and on the measure.
#
# ## Limits
#
# The simulation has the 23 clinical predictors of Table 1, where the source's models have 39 phenotypic ones. Five of ours
# are lipid, liver and kidney values, so "blood test" here means one for blood sugar. The simulation has no gestational
# diabetes, and does not cap glucose or HbA1c at the diagnostic level. Our search is short, our forest's trees are small, and
# our imputation uses regressions where the source uses forests. Intervals treat the fitted models and thresholds as fixed.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# In the source, stage 2 has a lower AUROC than stage 1, although it knows HbA1c. Did the blood tests do harm?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The two figures cannot say, because they come from different people. Stage 1 has removed the controls who were
# easy to rank, so stage 2 sits a harder exam. Score both models on the people flagged, as we did above.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# How much does the diabetes score do alone? Fit `logistic` to the clinical predictors and `"prs_diabetes"`, and store its
# AUROC in the external cohort in `one_score_auroc`. Compare it with the LASSO's, which has all 73 scores.
# :::

# %% hint="Call fit with [*CLINICAL, 'prs_diabetes'], and pass the model's scores of external to roc_auc_score." tags=["solution", "hide-cell"]
one_score = fit(logistic, [*CLINICAL, "prs_diabetes"])
one_score_auroc = float(roc_auc_score(y, one_score.score(external)))
one_score_auroc
