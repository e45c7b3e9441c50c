# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Equal sample sizes
#
# Test populations differ in size as well as in kind. If a model looks better in a small population than in a large
# one, is that the people, or only their number? To find out, {cite:t}`kodji2026` *downsample*: they cut the larger
# populations at random to the size of the smallest, and measure again.
#
# The measure is the [AUROC](../book/glossary.md), the chance that a random case outscores a random control. We take
# it in two ways. *Out of sample* uses the scores of the trained model, which never saw these people. The paper's
# *refit* fits a new logistic regression to the test people, and scores it on those same people.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Downsample while keeping the share of cases, and check that little else changed.
# - See which results depend on sample size alone.
# :::

# %% tags=["parameters", "hide-input", "any-study", "needs-training"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "WB"
outcome = "mi"
# None keeps the study's own value.
alpha = None
folds = None
seed = None
n_bootstrap = None
outcomes = None
penalty = None
l1_ratio = None
combine = None
horizon = None

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.figures import results

page = Page(
    study,
    alpha=alpha,
    folds=folds,
    seed=seed,
    n_bootstrap=n_bootstrap,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
    horizon=horizon,
)
design, alpha, seed = page.design, page.study.alpha, page.study.seed
train, test, outcome = page.comparison(train, test, outcome)

# %% [markdown] tags=["paper"]
# ## Shrink one population
#
# The parameters `train`, `test` and `outcome` choose the comparison. By default it uses the
# [simulated cohorts](cohorts.ipynb), and takes a model for heart attack (MI) from the ADVANCE trial to the White
# British (WB) group. A *case* had the outcome (`y` is 1), and a *control* did not.
#
# We fit and predict as in [Trained on ADVANCE](advance_trained.ipynb). If you test in the training population, each
# fold of people is judged by a model fitted without them.

# %% tags=["paper"]
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import stratified_splits
from mccprs.evaluation.downsampling import downsample
from mccprs.evaluation.selection import (
    evaluable,
    matched_selections,
    operating_points,
)


# %% tags=["paper"]
def fit(sample):
    regression = ElasticNetLogistic(
        design.penalty, design.l1_ratio, random_state=seed
    )
    model = MCCPClassifier(
        regression, cv=design.folds, combine=design.combine, random_state=seed
    )
    return model.fit(sample.X, sample.y, groups=sample.family)


def predict(model, sample):
    table = model.predict_table(sample.X, alpha)
    return table.assign(score=model.mean_score(sample.X), y=sample.y)


# %% tags=["paper"]
cohort = page.people(outcome)
training = cohort.labelled(train, outcome)
testing = cohort.unrelated(test, outcome, to=train)

if test != train:
    people = predict(fit(training), testing)
else:
    splits = stratified_splits(testing.y, design.folds, seed, testing.family)
    people = pd.concat(
        predict(fit(testing.take(rest)), testing.take(fold))
        for rest, fold in splits
    ).sort_index()

people["truth"] = people["y"].map({0: "control", 1: "case"})
pd.crosstab(people["truth"], people["call"])

# %% [markdown] tags=["paper"]
# The smallest test population sets the size. `downsample` draws cases and controls separately, so that the share of
# cases stays as it was.

# %% tags=["paper"]
size = min(
    len(cohort.unrelated(name, outcome, to=train).y)
    for name in page.analysis.plan.models[train, outcome]
)
small = people.iloc[downsample(testing.y, size, seed)]
samples = {"Original": people, "Downsampled": small}
pd.DataFrame(
    {"People": len(group), "Cases": group["y"].sum(), "Share": group["y"].mean()}
    for group in samples.values()
).set_axis(list(samples)).round(3)

# %% tags=["remove-input", "paper"]
if len(small) == len(people):
    page.say(
        "{test} is the smallest test population, so it keeps everyone.", test=test
    )

# %% [markdown] tags=["paper"]
# Now we measure both samples in both ways. The model and its scores are untouched; only the people being counted
# change. The refit has no penalty, and follows the paper in needing ten cases and ten controls.

# %% tags=["paper"]
prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
refit = LogisticRegression(C=np.inf, tol=1e-8, max_iter=5000)


def aurocs(sample, chosen=slice(None)):
    X = prepare.fit_transform(testing.X.loc[sample.index])[chosen]
    y, score = sample["y"][chosen], sample["score"][chosen]
    areas = {"out-of-sample": roc_auc_score(y, score), "refit": np.nan}
    if evaluable(y):
        areas["refit"] = roc_auc_score(y, refit.fit(X, y).decision_function(X))
    return areas


measured = pd.DataFrame({name: aurocs(sample) for name, sample in samples.items()})
measured.round(2)

# %% [markdown] tags=["paper"]
# The paper goes one step further, and measures only the people that a method selects. Mondrian cross-conformal
# prediction (MCCP) selects those with a single label, and its rival, LR-SP, takes as many from the two ends of the
# score. In a small sample we may have to raise the error level, alpha, before each selection holds ten cases and ten
# controls.

# %% tags=["paper", "worked"]
p, score = small[["p_control", "p_case"]].to_numpy(), small["score"].to_numpy()
level = operating_points(p, score, small["y"].to_numpy(), alpha)["lowest evaluable"]
selected = pd.DataFrame(
    {
        method: aurocs(small, calls != 0)
        for method, calls in matched_selections(p, score, level).items()
        if evaluable(small["y"][calls != 0])
    }
)
selected.rename_axis(columns=f"alpha = {level:g}").round(2)

# %% [markdown] tags=["paper"]
# A selection is a smaller sample still, so watch the distance between the two rows. But one subsample cannot tell luck
# from a trend. We go back to counting everyone, and draw twenty subsamples at each of several sizes.

# %% tags=["paper"]
sizes = np.geomspace(size / 2, min(8 * size, len(people)), 5).round().astype(int)
draws = pd.DataFrame(
    {"People": n, **aurocs(people.iloc[downsample(testing.y, n, seed + draw)])}
    for n in sizes
    for draw in range(20)
)

# %% tags=["paper"]
ax = sns.lineplot(
    draws.melt("People", var_name="Scoring", value_name="AUROC"),
    x="People", y="AUROC", hue="Scoring",
    errorbar=("pi", 90), marker="o", palette=page.palette,
)  # fmt: skip
ax.set_xscale("log")
ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
ax.minorticks_off()
page.figure(
    ax,
    "AUROC for {outcome} in random subsamples of {test}. Lines are means, "
    "and bands hold the middle 90% of subsamples.",
    alt="Out-of-sample and refit AUROC against the number of people.",
    outcome=outcome,
    test=test,
)

# %% tags=["remove-input", "paper"]
means = draws.groupby("People").mean().dropna()
if len(means) > 1:
    change = means.iloc[0] - means.iloc[-1]
    page.say(
        "Going from {most:n} people down to {fewest:n} changes the mean out-of-sample AUROC by {own:+.2f}, and "
        "the mean refit AUROC by {refit:+.2f}.",
        most=means.index[-1],
        fewest=means.index[0],
        own=change["out-of-sample"],
        refit=change["refit"],
    )

# %% [markdown] tags=["paper"]
# Read the figure from right to left. The people are of the same kind throughout, so an honest measure should get
# noisier and stay level. The refit has as many coefficients for a few cases as for many, and with fewer cases it can
# bend further to fit their accidents. It then gets the credit for having done so.

# %% [markdown]
# ## Is the subsample like the whole?
#
# From here on, every test population is cut to the size of the smallest, once for each outcome. As in the paper, the
# model is that of the first training population.
#
# A random subsample should differ from its source only by chance. The paper checks each covariate and each principal
# component (PC) of ancestry by testing the subsample against the whole. But the whole contains the subsample, which
# makes those p-values too large, so we also test it against the people left out.

# %%
checks = page.results("downsampling_checks")

# %% tags=["hide-input"]
page.report_skipped()
tested = checks.dropna(subset=["p_value", "p_left_out"])
if checks.empty:
    page.say(
        "No test population is larger than another, so nothing was cut, and the results below are for everyone."
    )
elif len(tested):
    unusual = tested["p_left_out"].min() < 0.05 / len(tested)
    page.say(
        "**{answer}**, allowing for multiple tests. Of {n} tests against the people left out, {rest} gave p < 0.05, "
        "where chance alone would give about {expected:.1f}. Against the whole, {whole} did.",
        answer="At least one difference stands out"
        if unusual
        else "Yes: no difference stands out",
        n=len(tested),
        whole=(tested["p_value"] < 0.05).sum(),
        rest=(tested["p_left_out"] < 0.05).sum(),
        expected=0.05 * len(tested),
    )
if len(checks):
    page.table(
        checks,
        [
            "outcome",
            "test",
            "variable",
            ("Test", "{statistical_test}"),
            ("p, against the whole", "{p_value:p}"),
            ("p, against those left out", "{p_left_out:p}"),
        ],
        "Tests of each variable after downsampling.",
        paper="S6 Table",
        folded=True,
    )
    histograms = page.results("downsampling_distributions")
    for name, rows in histograms.query("outcome == @outcome").groupby("test"):
        page.figure(
            results.histogram_panels(rows),
            "Distributions in {test} before and after downsampling for {outcome}.",
            alt="Original and downsampled histograms of each continuous variable in {test}.",
            paper="S7-S12 Figs",
            folded=True,
            test=name,
            outcome=outcome,
        )

# %% [markdown]
# ## What does size alone do?
#
# We put each population's AUROC before downsampling beside its AUROC after, counting everyone in the sample.

# %%
scored = page.results("downsampled")
before = results.beside_refit(page.results("discrimination"), "whole sample")
after = results.beside_refit(scored, "whole sample")
cut = after.merge(before, on=["train", "test", "outcome"], suffixes=("", "_before"))
cut = cut.query("n_controls < n_controls_before")

# %% tags=["hide-input"]
complete = cut.dropna(
    subset=["auroc", "auroc_before", "refit_auroc", "refit_auroc_before"]
)
if len(complete):
    page.say(
        "**On average, downsampling changes the out-of-sample AUROC by {own:+.2f}, and the refit AUROC by "
        "{refit:+.2f}.** The model and the kind of people are the same, so the first change is only chance. The "
        "second also holds what a refit gains from having fewer people to fit.",
        own=(complete["auroc"] - complete["auroc_before"]).mean(),
        refit=(complete["refit_auroc"] - complete["refit_auroc_before"]).mean(),
    )
elif len(cut):
    page.say("There are too few cases or controls to compare the two scorings.")
page.table(
    cut,
    [
        "outcome",
        "test",
        ("Out of sample, before", "{auroc_before:.2f}"),
        ("Out of sample, after", "{auroc:.2f}"),
        ("Refit, before", "{refit_auroc_before:.2f}"),
        ("Refit, after", "{refit_auroc:.2f}"),
    ],
    "AUROC before and after downsampling.",
)

# %% [markdown]
# ## The comparison at equal sizes
#
# The paper's own question is whether its two ways of selecting people still agree. Mondrian cross-conformal
# prediction (MCCP) selects those who get a single label at the error level alpha. LR-SP (logistic regression with
# stratification by predicted probability) takes as many from the two ends of the same score. *Coverage* is the share
# selected. The *lowest evaluable* point is the first alpha, from the chosen one upwards, at which each method selects
# ten cases and ten controls.

# %%
lowest = results.beside_refit(scored, "lowest evaluable")

# %% tags=["hide-input"]
page.figure(
    results.coverage_curves(scored, "auroc"),
    "AUROC among the people selected, at equal sizes. Solid lines are out of sample, with 95% bands, and dashed lines are the refit. "
    "The flat grey line is chance, and the dotted line is the coverage at alpha = {alpha:g}.",
    alt="AUROC against coverage for MCCP and LR-SP in populations of equal size.",
    paper="Fig 4",
    alpha=alpha,
)
usable = lowest.dropna(subset="auroc")
pairs = usable.pivot_table("auroc", ["test", "outcome"], "method")
pairs = pairs.reindex(columns=["MCCP", "LR-SP"]).dropna()
if len(pairs):
    page.say(
        "At the lowest evaluable point, the out-of-sample AUROC averages {mccp:.2f} for MCCP and {tails:.2f} for "
        "LR-SP. The two differ by {gap:.2f} at most, and a typical 95% interval is {width:.2f} wide.",
        mccp=pairs["MCCP"].mean(),
        tails=pairs["LR-SP"].mean(),
        gap=(pairs["MCCP"] - pairs["LR-SP"]).abs().max(),
        width=(usable["auroc_high"] - usable["auroc_low"]).median(),
    )
else:
    page.say("No comparison has enough cases and controls in both selections.")

# %% [markdown]
# The values are folded below, also at the *high coverage* point: the alpha up to 0.40 that selects the most people.
# PPV is the share of those called case who are cases, NPV the share of those called control who are controls, and
# recall the share of selected cases who are called case.

# %% tags=["hide-input"]
labels, rates = ["outcome", "test", "method"], ["ppv", "npv", "recall"]
for point in ("lowest evaluable", "high coverage"):
    rows = results.beside_refit(scored, point)
    page.table(
        rows,
        [*labels, "alpha", "coverage", "sizes", "auroc", "refit_auroc"],
        "AUROC at the {point} point, with 95% intervals.",
        paper="Table 4",
        folded=True,
        point=point,
    )
    page.table(
        rows,
        labels + [prefix + rate for rate in rates for prefix in ("", "refit_")],
        "PPV, NPV and recall at the {point} point, with 95% intervals.",
        paper="S7 Table",
        folded=True,
        point=point,
    )
for rate in rates:
    page.figure(
        results.coverage_curves(scored, rate),
        "{name} against coverage, at equal sizes. Bands and lines are as for AUROC.",
        alt="{name} against coverage for MCCP and LR-SP, for each outcome and population.",
        paper="S13-S15 Figs",
        folded=True,
        name=results.METRIC_NAMES[rate],
    )

# %% [markdown]
# ## Recap
#
# - A smaller sample makes an out-of-sample AUROC less certain, but no higher on average.
# - A refit AUROC tends to rise as the sample shrinks, so it cannot compare populations of different sizes.
# - Downsampling evens out that advantage by throwing people away. Scoring out of sample needs no such sacrifice.
#
# ## Limits
#
# The tables rest on one random subsample, and another seed gives another. Equal sizes do not give equal numbers of
# cases, and it is the smaller class that limits precision and feeds a refit's optimism.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A small group has a higher refit AUROC than a large one. Does the model work better in the small group?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The refit cannot say. Its optimism grows as cases get fewer, and it does not use the model being judged except
# to select people. Compare out-of-sample values, with their intervals.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# How much does the choice of subsample matter? Downsample `people` to `size` with each of the seeds 0 to 99. Store
# the standard deviation (`np.std`) of the out-of-sample AUROC in `auroc_spread`.
# :::

# %% hint="downsample(testing.y, size, number) gives positions for people.iloc. Use roc_auc_score on the columns y and score." tags=["solution", "hide-cell"]
groups = [people.iloc[downsample(testing.y, size, number)] for number in range(100)]
auroc_spread = float(
    np.std([roc_auc_score(group["y"], group["score"]) for group in groups])
)
auroc_spread
