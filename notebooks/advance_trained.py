# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["title"]
# # Trained on ADVANCE

# %% [markdown]
# A risk model is built in one group of people and used in others. Mondrian cross-conformal prediction (MCCP) lets
# it call some of them cases or controls, and say that it is unsure about the rest. Are the people that it calls
# easier to classify than those that a much simpler rule would pick? And does its error stay at the level that we
# asked for, once the population has changed?
#
# :::{admonition} In this chapter
# :class: goals
# - Select people by MCCP, and by the two tails of the same model's score.
# - Score each selection out of sample, and by the paper's refit.
# - Check the error among cases and among controls.
# :::

# %% [markdown] tags=["paper"]
# {cite:t}`kodji2026` built their model in 4,098 people of European descent from ADVANCE, a trial in type 2
# diabetes. They used it in three groups with diabetes from UK Biobank: White British (WB), South Asian (SA) and
# African or Caribbean (AFR). Those data are private, so the book uses [simulated stand-ins](cohorts.ipynb).
#
# We first follow one comparison from start to finish, and then repeat it for every outcome and group. The
# parameters `train`, `test` and `outcome` choose that comparison. Unless you change them, it is a model for heart
# attack (myocardial infarction, MI) that is used in WB.

# %% tags=["parameters", "hide-input", "any-study", "needs-training", "each-training"]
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
from mccprs.figures.tables import interval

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
from mccprs.evaluation.selection import (
    conformal_selection,
    evaluable,
    operating_points,
    symmetric_tails,
)
from mccprs.figures.style import label

# %% [markdown] tags=["paper"]
# ## Fit in one population
#
# A *case* is a person who had the outcome, and a *control* is one who did not. We take everyone whose outcome is
# known, but leave out any test person with a relative in the training population.

# %% tags=["paper"]
cohort = page.people(outcome)
training = cohort.labelled(train, outcome)
testing = cohort.unrelated(test, outcome, to=train)
pd.DataFrame(
    [np.bincount(training.y), np.bincount(testing.y)],
    index=[f"Training: {train}", f"Test: {test}"],
    columns=["Controls", "Cases"],
)

# %% [markdown] tags=["paper"]
# The paper's predictors are ten polygenic scores, four principal components (PCs) of ancestry, sex, the age at
# which diabetes was diagnosed, and the years since. Its model is a logistic regression with an elastic-net
# penalty, which shrinks weak predictors towards zero.
#
# `MCCPClassifier` deals the training people into folds, five by default. It fits the regression once without each
# fold, and keeps the scores of the people left out. Every new person will be ranked against those scores.


# %% tags=["paper"]
def fit(sample):
    regression = ElasticNetLogistic(
        design.penalty, design.l1_ratio, random_state=seed
    )
    model = MCCPClassifier(
        regression, cv=design.folds, combine=design.combine, random_state=seed
    )
    return model.fit(sample.X, sample.y, groups=sample.family)


model = fit(training)
weights = np.mean([fold.coef_ for fold in model.scorer_.estimators], axis=0)
per_sd = (weights * training.X.std()).rename("Log odds ratio per SD")
per_sd.sort_values(key=abs, ascending=False).head().rename(label).round(2)

# %% [markdown] tags=["paper"]
# These are the predictors that move the score most, averaged over the fold models.
#
# ## Use it in another
#
# Each test person gets two p-values: how well their score fits among the training controls, and how well among
# the training cases. A label is ruled out when its p-value is at most *alpha*, the error that we accept. If one
# label is left, it is the call. If both are left the person is `uncertain`, and if neither is, `unpredictable`.
#
# Should you choose the training population as the test, `model` has seen everyone's outcome. We then *cross-fit*:
# each fold of people is judged by a whole new `MCCPClassifier`, fitted without them.


# %% tags=["paper"]
def predict(model, sample):
    table = model.predict_table(sample.X, alpha)
    return table.assign(score=model.mean_score(sample.X), y=sample.y)


if test != train:
    people = predict(model, testing)
else:
    splits = stratified_splits(testing.y, design.folds, seed, testing.family)
    people = pd.concat(
        predict(fit(testing.take(rest)), testing.take(fold))
        for rest, fold in splits
    ).sort_index()

people["truth"] = people["y"].map({0: "control", 1: "case"})
pd.crosstab(people["truth"], people["call"])

# %% [markdown] tags=["paper"]
# Read along each row. A person is an *error* if their true label was ruled out, so `uncertain` is never one.
# MCCP aims to keep the share of errors under alpha in each row separately. It can land well under: weak fold models
# disagree, and combining their p-values pulls them towards the middle, which leaves more people uncertain.

# %% tags=["paper"]
right = (people["call"] == people["truth"]) | (people["call"] == "uncertain")
errors = (~right).groupby(people["truth"]).mean()
errors.to_frame("Error").style.format("{:.1%}")

# %% tags=["remove-input", "paper"]
page.say(
    "With alpha = {alpha:g}, the error for {outcome} in {test} is {case:.1%} among cases and {control:.1%} among "
    "controls, and {unsure:.0%} of people are left uncertain. The next figure shows where they sit.",
    alpha=alpha,
    outcome=outcome,
    test=test,
    unsure=(people["call"] == "uncertain").mean(),
    **errors,
)

# %% tags=["paper"]
grid = sns.displot(
    people, x="score", hue="call", row="truth", multiple="stack", bins=60,
    palette=page.palette, height=1.9, aspect=3.3, facet_kws={"sharey": False},
)  # fmt: skip
grid.set_titles("True {row_name}s").set_axis_labels("Model's score", "People")
page.figure(
    grid,
    "Scores and calls for {outcome} in {test}. The more the two classes overlap, "
    "the wider the uncertain middle.",
    alt="Histograms of the score in controls and in cases, coloured by call.",
    outcome=outcome,
    test=test,
)

# %% [markdown]
# ## Two ways to select
#
# **MCCP** selects everyone whom it calls a case or a control. The share selected is its *coverage*, and depends on
# *alpha*, the share of each class that may lose its true label. The people selected lie at the two ends of the
# model's score, and dropping the middle flatters any useful model. So the fair rival takes the same number of
# people, half from each end of the same score. {cite:t}`kodji2026` call it **LR-SP**, after the logistic
# regression (LR) whose predictions it cuts. The two methods differ only in where they cut.
#
# A subset is scored only if it holds ten cases and ten controls. The *lowest evaluable* alpha is the first, from
# the chosen one upwards, at which both subsets do. Finding it counts test people, but changes nobody's score.

# %% tags=["paper"]
p = people[["p_control", "p_case"]].to_numpy()
score, y = people["score"].to_numpy(), testing.y
level = operating_points(p, score, y, alpha)["lowest evaluable"]

# Each gives +1 for case, -1 for control, and 0 for anyone not selected.
by_mccp = conformal_selection(p, level)
by_tails = symmetric_tails(score, np.count_nonzero(by_mccp))

words = {-1: "control", 0: "not selected", 1: "case"}
both = pd.crosstab(by_mccp, by_tails, rownames=["MCCP"], colnames=["LR-SP"])
both.rename(index=words, columns=words)

# %% tags=["remove-input", "paper"]
page.say(
    "At alpha = {level:g}, MCCP calls {up:n} people cases and {down:n} controls, while LR-SP takes {top:n} from the "
    "top and {bottom:n} from the bottom. They have {shared:n} people in common.",
    level=level,
    up=(by_mccp > 0).sum(),
    down=(by_mccp < 0).sum(),
    top=(by_tails > 0).sum(),
    bottom=(by_tails < 0).sum(),
    shared=np.count_nonzero(by_mccp * by_tails),
)

# %% [markdown]
# ## Two ways to score
#
# We judge a selection by its AUROC: the chance that a random case in it outscores a random control, where 0.5 is a
# coin toss. Our headline is **out of sample**. It uses the model's own scores, which never saw these people's
# outcomes, so it is what a new patient would get. In the training population, each fold of people is scored by a
# model fitted without them.

# %% tags=["paper"]
groups = {
    "Everyone": np.full(len(y), True),
    "MCCP": by_mccp != 0,
    "LR-SP": by_tails != 0,
}
summary = pd.DataFrame(
    index=list(groups), columns=["People", "Out of sample", "Refit"], dtype=float
)
summary["People"] = [chosen.sum() for chosen in groups.values()]

scorable = {name: chosen for name, chosen in groups.items() if evaluable(y[chosen])}
for name, chosen in scorable.items():
    summary.loc[name, "Out of sample"] = roc_auc_score(y[chosen], score[chosen])
summary[["People", "Out of sample"]].round(2)

# %% [markdown]
# The paper reports a **refit**. It fits a new logistic regression to the selected people, and scores it on
# those same people. That model has seen the answers, so its AUROC is optimistic, and more so when cases are few.

# %% tags=["paper", "worked"]
prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
X = prepare.fit_transform(testing.X)
for name, chosen in scorable.items():
    refit = LogisticRegression(C=np.inf, tol=1e-10, max_iter=5000)  # no penalty
    refit.fit(X[chosen], y[chosen])
    seen = refit.decision_function(X[chosen])
    summary.loc[name, "Refit"] = roc_auc_score(y[chosen], seen)
summary.round(2)

# %% tags=["remove-input", "paper"]
if len(scorable) < len(groups):
    page.say(
        "No alpha up to 0.40 puts ten cases and ten controls in both subsets, so some entries are blank."
    )
else:
    page.say(
        "Out of sample, AUROC is {own[Everyone]:.2f} in everyone, {own[MCCP]:.2f} in MCCP's subset and "
        "{own[LR-SP]:.2f} in LR-SP's. The refit reports {refit[MCCP]:.2f} and {refit[LR-SP]:.2f} for the same two "
        "subsets. One comparison could be luck, so we now make them all.",
        own=summary["Out of sample"],
        refit=summary["Refit"],
    )

# %% [markdown]
# ## Does MCCP select better than the tails?
#
# The package takes these steps for every outcome and test population, and for alphas up to 0.40.

# %%
scored = page.results("discrimination").query("train == @train")
lowest = results.beside_refit(scored, "lowest evaluable")

# %% tags=["hide-input"]
page.report_skipped()
page.figure(
    results.coverage_curves(scored, "auroc"),
    "AUROC among the people selected. Solid lines are out of sample, with 95% bands, and dashed lines are the "
    "refit. Larger dots mark a larger alpha. The dotted line is the coverage at alpha = {alpha:g}, and the flat "
    "grey line is chance.",
    alt="AUROC against coverage for MCCP and LR-SP, out of sample and refitted, for each outcome and population.",
    paper="Figs 1 and 2",
    alpha=alpha,
)

# %% [markdown]
# Read each panel from right to left. On the right both methods select most people, and so agree. Towards the
# left only the extremes remain. They are often easier to tell apart, but they hold few cases, so the bands widen
# and a line can fall as well as rise. The gap between a dashed line and a solid one is mostly what a model gains
# by seeing the answers.

# %% tags=["remove-input"]
keys = ["test", "outcome"]
mccp, tails = (
    lowest[lowest["method"] == name].set_index(keys) for name in ("MCCP", "LR-SP")
)
gap = (mccp["auroc"] - tails["auroc"]).dropna()
if gap.empty:
    page.say(
        "There are too few people to say: both subsets need enough cases and controls to be scored."
    )
else:
    mccp, tails = mccp.loc[gap.index], tails.loc[gap.index]
    everyone = (
        results.beside_refit(scored, "whole sample").set_index(keys).loc[gap.index]
    )
    tests = page.results("method_gaps").query("train == @train")
    ahead = tests.query("p_value < 0.05 and difference > 0")
    behind = tests.query("p_value < 0.05 and difference < 0")
    if len(ahead) > len(gap) / 2:
        answer = "**Here MCCP's subsets are the easier ones to classify.**"
    elif len(ahead):
        answer = "**MCCP's subsets are sometimes easier to classify, but not as a rule.**"
    else:
        answer = "**MCCP's subsets are not clearly easier to classify.**"
    page.say(
        answer
        + " At the lowest evaluable alpha"
        + (", and averaged over {n} comparisons," if len(gap) > 1 else ",")
        + " out-of-sample AUROC is {mccp:.2f} in MCCP's subset and {tails:.2f} in LR-SP's, against {everyone:.2f} in"
        " everyone. A paired test at p < 0.05 favours MCCP in {ahead} and LR-SP in {behind}, with no correction for"
        " multiple tests. The refit would report {refit:.2f} for MCCP.",
        n=len(gap),
        mccp=mccp["auroc"].mean(),
        tails=tails["auroc"].mean(),
        everyone=everyone["auroc"].mean(),
        ahead=len(ahead) or "none",
        behind=len(behind) or "none",
        refit=mccp["refit_auroc"].mean(),
    )

# %% [markdown]
# Where the two do differ, it is not because one has the better model. MCCP's tails can be of unequal size, which
# changes the mix of people in its subset.

# %% tags=["hide-input"]
for point, meaning in {
    "lowest evaluable": "the first alpha at which both subsets can be scored",
    "high coverage": "the alpha up to 0.40 at which MCCP selects the most people",
}.items():
    page.table(
        results.beside_refit(scored, point),
        [
            "outcome",
            "test",
            "method",
            "alpha",
            "coverage",
            "sizes",
            "auroc",
            "refit_auroc",
        ],
        "AUROC at the {point} point. That is {meaning}. Brackets hold 95% DeLong intervals.",
        folded=True,
        paper="Tables 2 and 3",
        point=point,
        meaning=meaning,
    )

# %% [markdown]
# ## Was the error level held?
#
# What MCCP offers over the tails is a stated error: about alpha among cases, and about alpha among controls. That
# rests on the test people being *exchangeable* with the training people of their class, as if both were drawn from
# one pool. Nothing ensures this in another population, so we count.

# %%
validity = page.results("validity").query(
    "train == @train and method == 'published' and alpha == @alpha"
)

# %% tags=["hide-input"]
page.figure(
    results.error_dots(validity, alpha),
    "MCCP's error in each class and overall. Bars are 95% intervals, and the dashed line is alpha = {alpha:g}.",
    alt="Error among cases, among controls and overall for each outcome and population, against alpha.",
    alpha=alpha,
)
classes = {"cases": "error_cases", "controls": "error_controls"}
known = results.longer(validity, classes, "among", "error").dropna(subset="error")
if len(known):
    over = known[known["error_low"] > alpha]
    if len(over):
        answer = "**The level was not held everywhere.** The whole interval lies above alpha for {over} of the {n} errors shown for a single class."
    elif len(known) < 2 * len(validity):
        answer = "**We cannot say.** No error shown is clearly above alpha, but some are withheld."
    else:
        answer = "**No error is clearly above alpha**, though a wide interval can hide one."
    page.say(
        answer
        + " The highest shown is {error:.1%}, among {among} for {outcome} in {test}.",
        over=len(over),
        n=len(known),
        **known.loc[known["error"].idxmax()],
    )
page.report_gaps(validity)
page.table(
    validity,
    [
        "outcome",
        "test",
        "sizes",
        "coverage",
        "error_cases",
        "error_controls",
        "miscoverage",
    ],
    "Error and coverage at alpha = {alpha:g}. Brackets hold 95% intervals.",
    folded=True,
    alpha=alpha,
)

# %% [markdown]
# ## PPV, NPV and recall
#
# AUROC judges a ranking, but a clinic acts on calls. Among the people selected, the positive predictive value
# (PPV) is the share of those called case who are cases. The negative predictive value (NPV) is the share of those
# called control who are controls, and recall is the share of selected cases who are called case.
#
# Out of sample, these describe each method's own calls. MCCP's two tails need not be equal, so its recall can differ
# from LR-SP's even where their AUROCs agree. The refit calls people at its Youden threshold, the cut that does best
# on cases and controls together in those same people.

# %% tags=["hide-input"]
for metric, number in {"ppv": "S3", "npv": "S4", "recall": "S5"}.items():
    page.figure(
        results.coverage_curves(scored, metric),
        "{name} against coverage. Solid lines are out of sample, with 95% bootstrap bands; dashed lines are the refit.",
        alt="{name} against coverage for MCCP and LR-SP, for each outcome and population.",
        folded=True,
        paper=f"S2 and {number} Figs",
        name=results.METRIC_NAMES[metric],
    )
page.table(
    scored[scored["point"].isin(["lowest evaluable", "high coverage"])],
    ["outcome", "test", "method", "scoring", "alpha"]
    + [
        interval(results.METRIC_NAMES[name], name)
        for name in ("ppv", "npv", "recall")
    ],
    "PPV, NPV and recall at the lowest evaluable alpha, and at the alpha that selects the most people. "
    "Brackets hold 95% bootstrap intervals.",
    folded=True,
    paper="S2 to S5 Tables",
)

# %% [markdown]
# ## Recap
#
# - MCCP and LR-SP cut the same score, so they select overlapping people. Compare them at the same coverage.
# - A refit can flatter a small subset greatly. Quote the out-of-sample value.
# - What MCCP adds is an error level, and that must be checked in each class of each population.
#
# ## Limits
#
# The curves compare different people at each point, so a higher AUROC does not mean a better model. Intervals
# treat the fitted model as fixed, and people as unrelated unless the study names their families. The refit's
# intervals ignore the refitting.

# %% [markdown] tags=["paper"]
# [Honest evaluation](honest_evaluation.ipynb) measures what the refit costs, and the
# [glossary](../book/glossary.md) collects this chapter's terms.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Coverage can fall as alpha approaches 0.40. Why would tolerating more error give fewer single labels?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Once the two cut-offs cross, people between them lose both labels and become `unpredictable`. The better the
# model, the lower the alpha at which that begins.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Using `score` and `y`, store in `tail_auroc` the out-of-sample AUROC among the 40% of people with the most extreme
# scores (use `int(0.4 * len(y))` people).
# :::

# %% hint="symmetric_tails returns -1, 0 or +1. Keep the people who are not 0, and pass their outcomes and scores to roc_auc_score." tags=["solution", "hide-cell"]
chosen = symmetric_tails(score, int(0.4 * len(y))) != 0
tail_auroc = roc_auc_score(y[chosen], score[chosen])
tail_auroc
