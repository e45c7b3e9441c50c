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
# Who should have a blood test for diabetes? {cite:t}`khattab2026` answer in two stages. The first flags people
# from their records and 73 polygenic scores. The second adds HbA1c and fasting glucose, for those flagged alone.
# They built the models in All of Us and tested them in UK Biobank. We build the same framework on simulated
# cohorts, try its first stage on real people, and then ask what its threshold promises.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Tune, threshold and test a two-stage screen, each on different people.
# - Ask whether the scores, or the trees, earn their place.
# - Fix the share of cases missed, and count the price in blood tests.
# :::

# %% tags=["parameters", "hide-input", "public-data", "slow"]
alpha = 0.05
folds = 5
seed = 0
n_bootstrap = 1000
cohort_fraction = 0.3  # 1.0 gives the published sizes
tuning_trials = 8
forest_trees = 100  # the source grows 500
calibration_draws = 200

# %% tags=["hide-input"]
import pandas as pd

from mccprs.book.page import NHANES, SIMULATED, Page
from mccprs.conformal.planning import cases_needed
from mccprs.evaluation.nri import nri
from mccprs.figures import plots
from mccprs.figures.tables import interval
from mccprs.practice.screening import comparison
from mccprs.practice.screening.ada import HIGH_RISK, ada_points
from mccprs.practice.screening.baselines import fit_forest, fit_linear
from mccprs.practice.screening.boosting import fit_boosted
from mccprs.practice.screening.calibration import OWN, SHARED, repeated_calibration
from mccprs.practice.screening.costs import savings
from mccprs.practice.screening.flags import (
    conformal_flags,
    matched_flags,
    youden_cut,
)
from mccprs.practice.screening.importance import agreement, importances
from mccprs.practice.screening.imputation import impute
from mccprs.practice.screening.manifest import (
    ASSUMED,
    CLINICAL,
    GLYCAEMIC,
    PUBLISHED,
    SCORES,
)
from mccprs.practice.screening.simulate import simulate_cohort, three_parts
from mccprs.practice.screening.survey import SURVEY_PREDICTORS, undiagnosed_adults

page = Page(
    alpha=alpha, folds=folds, seed=seed, n_bootstrap=n_bootstrap, data=SIMULATED
)
source = PUBLISHED["results"]
BESIDE = f"{SIMULATED}, beside published values"
RATES = [
    interval("Sensitivity", "sensitivity", ".1%"),
    interval("Specificity", "specificity", ".1%"),
]

# %% [markdown]
# ## Two simulated cohorts
#
# Neither biobank can be shared, so we draw cases (diabetes within five years) and controls from the
# source's Table 1. It gives means and counts. The correlations, the scores' effects, the ancestries and the missing
# values are our assumptions, listed in `data_manifest/screening.yml`. A result that resembles the source's is
# therefore no evidence for it.
#
# The development cohort has three jobs and three parts. As in the source, gaps are left in it for XGBoost to
# handle, and are imputed in the external cohort.

# %%
development = simulate_cohort("development", cohort_fraction, seed)
to_fit, to_cut, to_test = three_parts(development, seed)

with_gaps = simulate_cohort("external", cohort_fraction, seed)
external = impute(with_gaps, CLINICAL, seed)
y = external["case"]

# %% tags=["remove-input"]
page.say(
    "We fit on {fit:n} simulated people, set thresholds on {cut:n} and test on {test:n}. The external cohort has "
    "{n:n}, of whom {cases:n} are cases. Its controls are older ({age:.0f} against {young:.0f}), yet fewer have a "
    "record of depression ({low:.0%} against {high:.0%}). Of the {scores} scores, {useful} carry any signal.",
    fit=len(to_fit),
    cut=len(to_cut),
    test=len(to_test),
    n=len(external),
    cases=y.sum(),
    age=external.query("case == 0")["age"].mean(),
    young=development.query("case == 0")["age"].mean(),
    low=external.query("case == 0")["depression"].mean(),
    high=development.query("case == 0")["depression"].mean(),
    scores=len(SCORES),
    useful=ASSUMED["scores"]["related"] + 1,
)

# %% [markdown]
# ## The two stages
#
# Stage 1 is XGBoost, a sum of small trees. Optuna proposes settings, among them the weight given to cases, and
# cross-validation judges each. A fold stops adding trees after ten rounds with no fall in its loss. The threshold maximises
# Youden's index, sensitivity plus specificity minus one.

# %%
tuning = {"trials": tuning_trials, "folds": folds, "seed": seed}
stage_1 = fit_boosted(to_fit, CLINICAL + SCORES, **tuning)
cut_1 = youden_cut(stage_1, to_cut)

# %% [markdown]
# Stage 2 will only meet people whom stage 1 flags, so we fit it to such people. (The source fits it to those with
# an HbA1c on record.) We pick them by out-of-fold scores, because a model flags its own cases too readily.

# %%
referred = to_fit[stage_1.out_of_fold >= cut_1]
stage_2 = fit_boosted(referred, CLINICAL + SCORES + GLYCAEMIC, **tuning)
cut_2 = youden_cut(stage_2, to_cut[stage_1.score(to_cut) >= cut_1])


def screen(people):
    first = stage_1.score(people) >= cut_1
    return {
        "Stage 1": first,
        "Both stages": first & (stage_2.score(people) >= cut_2),
    }


flagged = screen(external)["Stage 1"]

# %% tags=["hide-input"]
cohorts = {"Development": to_test, "External": external}
stages = pd.concat(
    comparison.flag_rates(people["case"], screen(people)).assign(cohort=name)
    for name, people in cohorts.items()
)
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
    "The screen in the development cohort's test part and in the external cohort, with 95% intervals.",
)

# %% tags=["remove-input"]
among_flagged = comparison.discrimination(
    y[flagged],
    {1: stage_1.score(external[flagged]), 2: stage_2.score(external[flagged])},
)["auroc"]
page.say(
    "Among the external people flagged, stage 1 has an AUROC of {before:.2f} and stage 2 of {after:.2f} "
    "({published:.2f} in the source). But stage 2 can only remove people. The {missed:.0%} of external "
    "cases whom stage 1 misses are gone for good.",
    before=among_flagged[0],
    after=among_flagged[1],
    published=source["external_auroc"]["Stage 2"],
    missed=1 - flagged[y == 1].mean(),
)

# %% [markdown]
# ## Is it the scores, or the trees?
#
# Stage 1 differs from a clinic's usual regression in both. The baselines separate them. The composite score is the
# plain mean of all 73. The ADA test is the American Diabetes Association's questionnaire, which gives points for
# age, sex, weight, family history, blood pressure, inactivity and gestational diabetes {cite:p}`cdc_risk_test`.

# %%
models = {
    "Logistic, clinical": fit_linear(to_fit, CLINICAL),
    "Logistic, composite score": fit_linear(to_fit, [*CLINICAL, "prs_composite"]),
    "LASSO, all scores": fit_linear(
        to_fit, CLINICAL + SCORES, lasso=True, seed=seed
    ),
    "Random forest": fit_forest(to_fit, CLINICAL + SCORES, forest_trees, seed),
    "XGBoost, clinical": fit_boosted(to_fit, CLINICAL, **tuning),
    "Stage 1": stage_1,
}
scores = {name: model.score(external) for name, model in models.items()}
scores["ADA test"] = ada_points(external)

# %% tags=["hide-input"]
internal = {name: model.score(to_test) for name, model in models.items()}
areas = pd.concat(
    [
        comparison.discrimination(to_test["case"], internal).assign(
            cohort="Development"
        ),
        comparison.discrimination(y, scores).assign(cohort="External"),
    ]
)
page.figure(
    plots.dots(areas, "auroc", "model", hue="cohort", xlabel="AUROC"),
    "Discrimination, with 95% intervals. As in the source, the ADA test is scored in the external cohort only.",
    alt="AUROC with intervals for six models in both simulated cohorts, and for the ADA test in the external one.",
)
page.table(
    areas.query("cohort == 'External'").assign(
        published=lambda table: table["model"].map(source["external_auroc"]),
        note="not given",
    ),
    [
        ("Model", "{model}"),
        interval("AUROC", "auroc", ".3f"),
        ("PR-AUC", "{auprc:.2f}"),
        ("Published AUROC", "{published:.2f}"),
    ],
    "The external values, and the source's in UK Biobank.",
    data=BESIDE,
    folded=True,
)

# %% [markdown]
# Overlapping intervals do not settle a comparison, because the models score the same people and err together.
# DeLong's paired test allows for that. The source's forest was behind its stage 1, with an AUROC of 0.795 in a cohort
# that it does not name; on a smaller sample ours need not be.

# %%
pairs = [
    ("Logistic, composite score", "Logistic, clinical"),
    ("LASSO, all scores", "Logistic, clinical"),
    ("LASSO, all scores", "Logistic, composite score"),
    *(("Stage 1", name) for name in scores if name != "Stage 1"),
]
tests = comparison.paired_tests(y, scores, pairs)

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
    "Giving XGBoost the scores changes its AUROC by {scores:+.3f}. Giving the same predictors to trees in place of "
    "the LASSO changes it by {trees:+.3f}. Our simulated world is nearly linear, which leaves trees little to "
    "find. On real people, the source put that difference at {difference:+.4f}, though with a stage 1 AUROC of "
    "{stage_1:.3f} rather than its headline {headline:.3f}.",
    scores=gain["XGBoost, clinical"],
    trees=gain["LASSO, all scores"],
    headline=source["external_auroc"]["Stage 1"],
    **source["stage_1_against_lasso"],
)

# %% [markdown]
# ## What does stage 1 lean on?
#
# *SHAP* shares each person's score among the predictors. *Permutation* importance is the AUROC lost when one
# predictor is shuffled. *Impurity* importance is how much its splits improved the fit.

# %%
boosted = importances(stage_1, to_test, seed)
forest = importances(models["Random forest"], to_test, seed)
ranks = agreement(boosted, forest)

# %% tags=["hide-input"]
names = {"prs_diabetes": "Diabetes score", "bmi": "BMI"}
names |= {name: name.upper() for name in ("hdl", "alt", "ast")}
leading = boosted["SHAP"].nlargest(10).index
relative = pd.concat(
    (table / table.max())
    .loc[leading]
    .reset_index(names="predictor")
    .assign(model=name)
    for name, table in (("Stage 1", boosted), ("Random forest", forest))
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
page.table(
    ranks.assign(
        between=ranks["between_models"].map(
            {True: "Stage 1 and the forest", False: "Measures, in stage 1"}
        ),
        published=ranks["measure"].map(source["agreement"]),
        note="not given",
    ),
    [
        ("Between", "{between}"),
        ("Measure", "{measure}"),
        ("Leading 20", "{rho_top:.2f}"),
        ("All predictors", "{rho:.2f}"),
        ("Published, all", "{published:.2f}"),
    ],
    "Spearman's correlation between rankings.",
    data=BESIDE,
)

# %% [markdown]
# Most of the predictors are scores with no signal, so much of a full ranking is noise. And importance describes
# the model, not the disease: correlated predictors stand in for one another.
#
# ## Against the questionnaire
#
# The ADA test flags five points or more. Any rule finds more cases by flagging more people, so we compare at equal
# specificity. That match needs external outcomes. To keep it honest, each fold gets its threshold from the others.

# %%
ada = scores["ADA test"] >= HIGH_RISK
matched = matched_flags(y, scores["Stage 1"], ada, folds, seed)
moves = nri(y, matched, ada, n_bootstrap, seed)

# %% tags=["hide-input"]
page.table(
    comparison.flag_rates(y, {"ADA test": ada, "Stage 1, matched": matched}),
    [("Rule", "{rule}"), *RATES, ("Flagged", "{flagged:.1%}")],
    "The external cohort at matched specificity.",
)

# %% tags=["remove-input"]
page.say(
    "The net reclassification improvement (NRI) is {nri:+.3f} ({nri_low:+.3f} to {nri_high:+.3f}); the source "
    "reports {published:+.3f}. With specificity matched, it is little more than the change in sensitivity.\n\n"
    "The questionnaire is a hard rival here. It uses inactivity, which stage 1 never sees. It also counts family "
    "history, which stage 1 has little reason to learn: {family[0][1]:.0%} of development cases have one and "
    "{family[0][0]:.0%} of controls, against {family[1][1]:.0%} and {family[1][0]:.0%} in the external cohort.",
    family=[
        people.groupby("case")["family_history"].mean()
        for people in (development, external)
    ],
    **moves[-1],
    published=source["nri_against_ada"],
)

# %% [markdown]
# ### Does it pay?
#
# The source sets a year's cost of diabetes against the price of the scores. It gives no formula. Its totals
# agree with its NRI if each case found saves that cost *and* each case missed loses it, so we infer that it counts
# both. A case that moves from missed to found is then worth the cost twice. We show that sum, and the one that
# counts it once.

# %%
care, prices = PUBLISHED["costs"]["annual_care"], PUBLISHED["costs"]["score_prices"]
money = pd.concat(
    savings(y, matched, ada, times * care, prices, n_bootstrap, seed).assign(
        counted=name
    )
    for name, times in {"Twice": 2, "Once": 1}.items()
)

# %% tags=["hide-input"]
reported = pd.DataFrame(
    source["savings"], index=["published", "published_low", "published_high"]
).T
page.table(
    money.merge(
        reported.rename_axis("price").reset_index().assign(counted="Twice"), "left"
    ).assign(note="none"),
    [
        ("Case counted", "{counted}"),
        ("Price", "{price:n}"),
        ("Extra cases", "{extra_cases:.1f}"),
        interval("Saving", "saving", "n"),
        ("Break-even", "{break_even:n}"),
        interval("Published saving", "published", "n"),
    ],
    "Stage 1 against the ADA test for each 1,000 people screened, in US dollars, with bootstrap intervals. A "
    "year's care costs {care:n}. Break-even is the credit for each extra case that would just pay for the scores.",
    data=BESIDE,
    care=care,
)
theirs = (source["savings"][prices[0]][0] + 1000 * prices[0]) / (2 * care)
page.say(
    "The source's saving implies {theirs:.1f} extra cases for every 1,000 people, and here there are {ours:.1f}. So at "
    "the lower price our saving is **{sign}**, where theirs is positive. Counting each case once, theirs would be "
    "{once:n} dollars.",
    theirs=theirs,
    ours=money["extra_cases"].iloc[0],
    sign="positive" if money["saving"].iloc[0] > 0 else "negative",
    once=theirs * care - 1000 * prices[0],
)

# %% [markdown]
# Flagging a case does not prevent it, so the credit is generous. The interval covers sampling alone, and leaves out
# that larger doubt. Compare the break-even with what you believe early warning is worth.
#
# ## Whom do the scores rescue?
#
# A case is *rescued* if stage 1 flags them and the clinical model does not, again at matched specificity. The
# source counts these by quartile of the diabetes score. We also count the reverse.

# %%
clinical = scores["XGBoost, clinical"] >= youden_cut(
    models["XGBoost, clinical"], to_cut
)
with_scores = matched_flags(y, scores["Stage 1"], clinical, folds, seed)
rescued, p_value = comparison.rescued_cases(
    y, external["prs_diabetes"], with_scores, clinical
)

# %% tags=["hide-input"]
page.figure(
    plots.dots(
        rescued,
        "share",
        "quartile",
        hue="change",
        percent=True,
        xlabel="Share of the quartile's cases",
    ),
    "External cases rescued and lost by adding the scores, with 95% intervals. Q4 has the highest diabetes scores.",
    alt="The shares of cases rescued and lost in each quartile of the diabetes score.",
)

# %% tags=["remove-input"]
changed = (rescued["share"] * rescued["n_cases"]).groupby(rescued["change"]).sum()
page.say(
    "The share rescued runs from {low:.1%} in Q1 to {high:.1%} in Q4 (chi-squared p-value {p:p}); the source has "
    "{Q1:.1%} and {Q4:.1%}. Expect such a gradient from any model that uses the score, since it moves high scorers "
    "up and low scorers down. The balance is what counts: {won:n} cases rescued and {lost:n} lost.",
    low=rescued["share"].iloc[0],
    high=rescued["share"].iloc[3],
    p=p_value,
    won=changed["Rescued"],
    lost=changed["Lost"],
    **source["rescued_external"],
)

# %% [markdown]
# ## Subgroups and missing values
#
# Two checks remain. Does stage 1 work alike for everyone, and did imputation make the result?

# %%
groups = comparison.subgroups(
    external, scores["Stage 1"], flagged, ["sex", "population"]
)
versions = {"imputed": scores["Stage 1"], "with gaps": stage_1.score(with_gaps)}
imputation = comparison.paired_tests(y, versions, [("imputed", "with gaps")])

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

# %% tags=["remove-input"]
page.say(
    "A wide interval shows that a group is small, not that it is well served. Imputation changes the AUROC by "
    "{difference:+.4f} ({difference_low:+.4f} to {difference_high:+.4f}), and PR-AUC from {auprc[1]:.3f} "
    "to {auprc[0]:.3f}. Our gaps fall at random, which is the easy case. In the source the AUROC moved from "
    "{before:.3f} to {after:.3f}.",
    **imputation.iloc[0],
    auprc=comparison.discrimination(y, versions)["auprc"],
    before=source["stage_1_not_imputed"],
    after=source["external_auroc"]["Stage 1"],
)

# %% [markdown]
# ## On real people
#
# NHANES {cite:p}`nhanes` measures HbA1c in adults who have never been told that they have diabetes. We call 6.5%
# or more a case. There are no genotypes, and no stage 2, since HbA1c defines the outcome. Stage 1 gets the ADA
# test's seven inputs, with age and BMI as measured, and waist size.
# We fit it in 2011-2014 and test it in 2015-2018.

# %%
adults = page.public_data(undiagnosed_adults)
data = adults is not None
if data:
    early, late = adults[adults["early"]], adults[~adults["early"]]
    real = {
        "ADA test": ada_points(late),
        "Stage 1": fit_boosted(early, SURVEY_PREDICTORS, **tuning).score(late),
    }
    real_ada = real["ADA test"] >= HIGH_RISK
    real_matched = matched_flags(
        late["case"], real["Stage 1"], real_ada, folds, seed
    )

# %% tags=["hide-input"]
if data:
    real_rates = comparison.flag_rates(
        late["case"], {"ADA test": real_ada, "Stage 1, matched": real_matched}
    )
    page.table(
        real_rates.join(comparison.discrimination(late["case"], real)),
        [("Rule", "{rule}"), interval("AUROC", "auroc", ".3f"), *RATES],
        "Undiagnosed diabetes in {n:n} adults, of whom {cases:n} are cases, with 95% intervals.",
        data=NHANES,
        n=len(late),
        cases=late["case"].sum(),
    )

# %% tags=["remove-input"]
if data:
    page.say(
        "Stage 1 differs from the questionnaire by {difference:+.3f} in AUROC ({difference_low:+.3f} to "
        "{difference_high:+.3f}), with an NRI of {nri:+.3f} ({nri_low:+.3f} to {nri_high:+.3f}).",
        **comparison.paired_tests(
            late["case"], real, [("Stage 1", "ADA test")]
        ).iloc[0],
        **{
            name: value
            for name, value in nri(
                late["case"], real_matched, real_ada, n_bootstrap, seed
            )[-1].items()
            if name.startswith("nri")
        },
    )

# %% [markdown]
# ## A first stage with a promise
#
# Here we leave the source. Youden's index treats sensitivity and specificity as equally precious, and promises
# neither. A screen would rather say: *we miss at most a share alpha of cases*. That is the case half of
# [Mondrian prediction](mondrian.ipynb). Test everyone for whom "case" cannot be excluded.
#
# The promise holds for cases who are exchangeable with those who calibrated. So we try three sets of them: the
# development cohort's, half of the external cohort's, and half of each external population's own. Every rule is
# judged on the other half, over repeated splits.

# %%
carried = conformal_flags(
    stage_1.score(to_cut), to_cut["case"], scores["Stage 1"], alpha
)
fixed = {"Youden, development": flagged, "Conformal, development": carried}
spread = repeated_calibration(
    external, scores["Stage 1"], alpha, fixed, calibration_draws, seed
)


# %% tags=["hide-input"]
def show_spread(table, data):
    words = {"missed": "Cases missed", "tested": "People sent for a blood test"}
    long = pd.concat(
        table.rename(columns=lambda c, name=name: c.replace(name, "value")).assign(
            panel=title
        )
        for name, title in words.items()
    )
    # The conformal rules come first, so that they keep their colours in both figures.
    long = long.sort_values(
        "rule", key=lambda r: r.map({OWN: 0, SHARED: 1}), kind="stable"
    )
    figure = plots.dots(
        long,
        "value",
        "population",
        hue="rule",
        panel="panel",
        xlabel="Share",
        percent=True,
        share=False,
    )
    figure.axes[0].axvline(alpha, color="grey", ls="--", lw=0.9)
    page.figure(
        figure,
        "The promise and its price. Points are means over {draws} splits, and lines hold 95% of the splits. The "
        "dashed line is alpha.",
        alt="For each population and rule, the share of cases missed beside the share of people sent for a test.",
        data=data,
        draws=calibration_draws,
    )
    page.table(
        table,
        [
            "population",
            ("Rule", "{rule}"),
            interval("Missed", "missed", ".1%"),
            interval("Tested", "tested", ".0%"),
        ],
        "The values in the figure.",
        data=data,
        folded=True,
    )


def span(table, rule, column):
    values = table.loc[table["rule"] == rule, column]
    return f"{values.min():.1%} to {values.max():.1%}"


show_spread(spread, SIMULATED)

# %% tags=["remove-input"]
fewest = spread[spread["rule"] == OWN].nsmallest(1, "own_cases").iloc[0]
page.say(
    "Across the populations, Youden's threshold misses {youden} of cases and tests {cheap} of people. At alpha = "
    "{alpha:g}, the conformal threshold from the development cohort misses {carried}: the cohorts differ, so it "
    "promises nothing here. Calibrated in each population, it misses {own} on average and tests {dear}.\n\n"
    "The promise is about that average. With {own_cases:n} calibration cases in the {population} group, single "
    "splits range from {missed_low:.0%} to {missed_high:.0%}. With fewer than {needed}, everyone would be tested.",
    youden=span(spread, "Youden, development", "missed"),
    cheap=span(spread, "Youden, development", "tested"),
    carried=span(spread, "Conformal, development", "missed"),
    own=span(spread, OWN, "missed"),
    dear=span(spread, OWN, "tested"),
    alpha=alpha,
    needed=cases_needed(alpha),
    **fewest,
)

# %% [markdown]
# Our simulated ancestries differ only in how well the scores work, so a shared threshold can serve them fairly
# well. The NHANES groups also differ in age and build.

# %%
if data:
    real_spread = repeated_calibration(
        late,
        real["Stage 1"],
        alpha,
        {"ADA test": real_ada},
        calibration_draws,
        seed,
    )

# %% tags=["hide-input"]
if data:
    show_spread(real_spread, NHANES)

# %% tags=["remove-input"]
if data:
    page.say(
        "Depending on the group, the ADA test misses {ada} of cases, and one conformal threshold for all misses "
        "{shared}. A threshold for each group misses {own}, and tests {dear} of people where the ADA test sends "
        "{cheap}. Each group has only {few} to {many} calibration cases. Ranks are whole numbers, so the mean can "
        "fall well below alpha, and the extra caution is paid for in tests.",
        ada=span(real_spread, "ADA test", "missed"),
        shared=span(real_spread, SHARED, "missed"),
        own=span(real_spread, OWN, "missed"),
        dear=span(real_spread, OWN, "tested"),
        cheap=span(real_spread, "ADA test", "tested"),
        few=real_spread["own_cases"].min(),
        many=real_spread["own_cases"].max(),
    )

# %% [markdown]
# ## Recap
#
# - The first stage caps the whole screen's sensitivity.
# - Credit the scores and the algorithm separately, with paired tests and matched specificity.
# - An AUROC can survive a move to a new population while a threshold does not. MCCP has the same weakness and
#   [the same repair](shift.ipynb): keep the model, and calibrate it on local cases.
# - Calibration fixes how many cases are missed. The model decides how many blood tests that takes.
#
# ## Limits
#
# The simulation has the 23 clinical predictors of Table 1, where the source's models have 39 phenotypic ones. Five
# of ours are lipid, liver and kidney values, so "blood test" here means a glycaemic one. The simulation has no
# gestational diabetes, and does not cap glucose or HbA1c at the diagnostic level. Our search is short, our forest's
# trees are small, and our imputation uses regressions where the source uses forests. Intervals treat the fitted
# models and thresholds as fixed. The repeated splits share one cohort, so they understate how much a rule's
# miss rate would vary in a new one.
#
# In NHANES a case is one high HbA1c today, not a diagnosis within five years. "Inactive" means no moderate or
# vigorous activity at work, in travel or at leisure. Groups are self-reported, and we ignore the survey weights.
# The conformal promise covers stage 1 alone: stage 2 loses further cases.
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
# Do the scores save blood tests? Repeat the calibration with the scores of `"XGBoost, clinical"`, keeping this
# chapter's `alpha`, `calibration_draws` and `seed`. Store the share of the European group tested under their own
# calibration in `tested_without_scores`, and compare it with stage 1's.
# :::

# %% hint="Call repeated_calibration with no fixed rules, {}. Read `tested` where the rule is OWN." tags=["solution", "hide-cell"]
without = repeated_calibration(
    external, scores["XGBoost, clinical"], alpha, {}, calibration_draws, seed
).set_index(["rule", "population"])
tested_without_scores = float(without.loc[(OWN, "European"), "tested"])
tested_without_scores
