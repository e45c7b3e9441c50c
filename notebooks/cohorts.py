# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The cohorts
#
# A model learns from one population and is then used in others. What it promises carries over only as far as their
# people are alike. So before we test any model, we ask who is in each population, and how they differ.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare the populations' characteristics and outcomes.
# - See how far their predictors differ, and why that matters to a model.
# :::

# %% tags=["parameters", "hide-input", "any-study"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "AFR"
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
from mccprs.figures.tables import characteristics_layout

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
design, seed = page.design, page.study.seed

# %% tags=["paper"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier
from mccprs.cohorts.simulator import Simulator
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.figures.style import label

# %% [markdown] tags=["paper"]
# ## Why the people are simulated
#
# {cite:t}`kodji2026` trained on ADVANCE, a trial in type 2 diabetes. They tested in three groups with diabetes from
# UK Biobank: White British (WB), South Asian (SA) and African or Caribbean (AFR). Neither study is public, nor are
# the weights of the *polygenic scores*, each of which adds up a person's genetic variants for one trait. So we draw
# cohorts of the same sizes from a mechanism whose truth we know:
#
# 1. A *variant* is a place where people's DNA differs. Each person gets a *genotype*, a count of 0, 1 or 2 copies, at
#    each of 598 variants. Weighted sums of these make ten scores.
# 2. By chance, or *drift*, a variant is more common in one ancestry than another. That moves the scores, but not
#    the risk.
# 3. The variants do not cause disease. They are *markers*, which tend to be inherited with the variants that do, and
#    they track those less well away from the ancestry in which they were found.
# 4. The trial is older and sicker than the biobank, and its cardiovascular risk factors matter less.
# 5. Stroke, heart attack (myocardial infarction, MI) and kidney damage follow from the true inherited risk, sex, age
#    at diagnosis, years with diabetes, and the principal components (PCs), a few numbers that summarise ancestry.
#
# The names ADVANCE, WB, SA and AFR in this book always mean these stand-ins, unless a value is marked as the paper's.
#
# ## Two populations, side by side
#
# We start with one pair of populations and one outcome, which the parameters `train`, `test` and `outcome` choose.
# Unless you change them, they are ADVANCE, AFR and MI. A *case* is a person who had the outcome.

# %% tags=["paper"]
train, test, outcome = page.comparison(train, test, outcome)
cohort = page.people(outcome)
pair = cohort.population[cohort.population.isin([train, test])].rename("Population")

cases = cohort.outcomes[outcome].groupby(pair).agg(["count", "sum", "mean"])
cases.columns = ["People", "Cases", "Share"]
cases.style.format("{:,.0f}").format("{:.1%}", subset="Share")

# %% [markdown] tags=["paper"]
# The predictors come in different units. To compare them, we divide the difference between the two means by the
# standard deviation (SD) in the training population. Here are the largest gaps.

# %% tags=["paper"]
means, sds = cohort.X.groupby(pair).mean(), cohort.X.groupby(pair).std()
difference = means.loc[test] - means.loc[train]
gaps = pd.DataFrame(
    {
        "Training mean": means.loc[train],
        "Test mean": means.loc[test],
        "Gap, in SDs": difference / sds.loc[train],
    }
).rename(index=label)
gaps.sort_values("Gap, in SDs", key=abs, ascending=False).head(6).round(2)

# %% [markdown] tags=["paper"]
# ## Which differences matter?
#
# A gap of one SD is large: it puts the typical test person above, or below, about five in six training people. But
# a gap matters only if the model listens to that predictor. So we fit the book's model in the training population.
# It is a set of logistic regressions, each of which scores a person by a weighted sum of their predictors. A
# predictor's weight, times the difference in its mean, is how far it pushes the test population's mean score.

# %% tags=["paper"]
training = cohort.labelled(train, outcome)
regression = ElasticNetLogistic(design.penalty, design.l1_ratio, random_state=seed)
model = MCCPClassifier(regression, cv=design.folds, random_state=seed)
model.fit(training.X, training.y, groups=training.family)

weights = np.mean([fold.coef_ for fold in model.scorer_.estimators], axis=0)
push = (weights * difference).rename(index=label).sort_values(ascending=False)

# %% tags=["paper", "worked"]
ax = sns.barplot(x=push, y=push.index, color=page.palette[test], errorbar=None)
ax.set(xlabel="Push on the mean score, in log-odds", ylabel="")
ax.figure.set_size_inches(7, 1 + 0.19 * len(push))
page.figure(
    ax,
    "What moves the score for {outcome} between {train} and {test}. A bar to the "
    "right makes the test population look more like cases.",
    alt="A bar for each predictor: its weight times the difference in its mean.",
    outcome=outcome,
    train=train,
    test=test,
)

# %% tags=["remove-input", "paper"]
if test == train:
    page.say(
        "The training and test populations are the same, so nothing differs. Choose another `test`."
    )
elif not push.any():
    page.say("None does: the model gives no weight to any predictor that differs.")
else:
    page.say(
        "**{largest} matters most**, with a push of {push:+.2f}. Added up, the pushes move the mean score by "
        "{total:+.2f}, where its SD among the training people is {sd:.2f}. Meanwhile the share of cases goes from "
        "{before:.1%} in {train} to {after:.1%} in {test}. The two need not move together: the model sees only "
        "the predictors, and these can differ for reasons that have nothing to do with risk.",
        largest=push.abs().idxmax(),
        push=push[push.abs().idxmax()],
        total=push.sum(),
        sd=model.mean_score(training.X).std(),
        before=cases.loc[train, "Share"],
        after=cases.loc[test, "Share"],
        train=train,
        test=test,
    )

# %% [markdown]
# ## Characteristics
#
# The package describes every population in the same way, in the table that opens a clinical paper.

# %%
characteristics = page.results("characteristics")
clinical = characteristics[~characteristics["role"].isin(["score", "pc"])]

# %% tags=["hide-input"]
page.report_skipped()
page.table(
    *characteristics_layout(clinical),
    "Characteristics of each population. Entries are a mean (standard deviation), or a count (share of those with "
    "a known value). The p-value compares only the test populations: "
    "Kruskal-Wallis for measurements, chi-squared for counts.",
    paper="Table 1",
)
shares = clinical.query("role == 'outcome' and mean > 0")
by_outcome = shares.groupby("variable")["mean"]
ratios = by_outcome.max() / by_outcome.min()
if ratios.max() > 1.1:
    rows = shares[shares["variable"] == ratios.idxmax()].sort_values("mean")
    page.say(
        "Of the shares of cases shown, the widest contrast is for {high[variable]}: {high[mean]:.1%} in "
        "{high[population]}, against {low[mean]:.1%} in {low[population]}. In large groups even a trivial "
        "difference has a small p-value, so read the differences themselves.",
        low=rows.iloc[0],
        high=rows.iloc[-1],
    )

# %% [markdown] tags=["paper"]
# ## Two definitions of low eGFR
#
# Kidney function, the estimated glomerular filtration rate (eGFR), is worked out from creatinine in the blood.
# "Low" means under 60 mL/min/1.73 m². The 2009 CKD-EPI equation multiplies the estimate by 1.159 for Black people
# {cite:p}`levey2009`. The 2021 equation has no race term {cite:p}`inker2021`. So the same blood sample can make a
# person a control under one and a case under the other. We call the two outcomes *Low eGFR* and *Low eGFR (2021)*;
# the paper calls the second *Low eGFR (AS)*. People with no blood test are left out of both.

# %% tags=["paper"]
measured = Simulator(seed).cohorts().dropna(subset="creatinine")
kidney = measured.groupby("population", sort=False, as_index=False).agg(
    mean_2009=("egfr_2009", "mean"),
    sd_2009=("egfr_2009", "std"),
    mean_2021=("egfr_2021", "mean"),
    sd_2021=("egfr_2021", "std"),
    cases_2009=("low_egfr", "sum"),
    share_2009=("low_egfr", "mean"),
    cases_2021=("low_egfr_2021", "sum"),
    share_2021=("low_egfr_2021", "mean"),
)

# %% tags=["hide-input", "paper"]
page.table(
    kidney,
    [
        "population",
        ("eGFR, 2009", "{mean_2009:.1f} ({sd_2009:.1f})"),
        ("eGFR, 2021", "{mean_2021:.1f} ({sd_2021:.1f})"),
        ("Low, 2009", "{cases_2009:n} ({share_2009:.1%})"),
        ("Low, 2021", "{cases_2021:n} ({share_2021:.1%})"),
    ],
    "Kidney function under each equation. Entries are the mean (SD) eGFR, and the cases (share).",
    data="Simulated data",
    paper="S1 Table",
)
page.say(
    "In the simulated AFR group, dropping the race term takes the mean from {mean_2009:.1f} to {mean_2021:.1f}, and "
    "the share of cases from {share_2009:.1%} to {share_2021:.1%}. The paper reports 95.4 to 86.6, and 6.6% to 8.7%.",
    **kidney.set_index("population").loc["AFR"],
)

# %% [markdown]
# ## Distributions of the predictors
#
# A mean hides the spread, and a model makes its firmest calls in the tails. Where a population's curve sits apart
# from the training population's, or is wider, its people get scores that the model was not prepared for.

# %%
histograms = page.results("distributions")

# %% tags=["hide-input"]
genetic = dict.fromkeys(design.scores, "Polygenic scores")
genetic |= dict.fromkeys(design.pcs, "Principal components of ancestry")
kinds = histograms["variable"].map(
    lambda name: genetic.get(name, "Other predictors")
)
if histograms.empty:
    page.say(
        "There is nothing to draw: a curve needs a measurement, known in at least 50 people."
    )
for name, rows in histograms.groupby(kinds, sort=False):
    page.figure(
        results.histogram_panels(rows),
        "{name} by population. Each line joins the bars of a histogram, stops short of the extremes, and needs "
        "50 people.",
        alt="{name}: one panel for each, with a line for each population.",
        name=name,
    )

# %% [markdown]
# ## Recap
#
# - Populations can differ in their predictors, in how common the outcome is, and in how the two are linked.
# - The first two can be seen here. The third shows only when a model is tested.
# - A difference in a predictor moves the score as far as the model leans on it, whether or not risk moves too.
#
# ## Limits
#
# A population label is a coarse summary of ancestry, environment and recruitment, and a difference between
# labels does not say which of them is the cause.

# %% [markdown] tags=["paper"]
# The simulator has no measured body mass, blood sugar (HbA1c), blood pressure or protein in the urine (albuminuria),
# which the paper's Table 1 lists but its model does not use. The simulator's assumed values are in
# `data_manifest/simulator.yml`.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A population's mean polygenic score is one SD higher than another's. Does it have more disease?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Not necessarily. Here the shift comes from drift at variants that only mark the causal ones, and the share of cases
# is set separately. A score's mean is not comparable between ancestries without outcome data.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# The 2021 equation also changes the estimate for people who are not Black. Among the WB people in `measured`, find
# the share who are a case under one equation and a control under the other, and store it in `switched`.
# :::

# %% hint="Keep the rows whose population is WB. Compare low_egfr with low_egfr_2021, and take the mean." tags=["solution", "hide-cell"]
british = measured.query("population == 'WB'")
switched = float((british["low_egfr"] != british["low_egfr_2021"]).mean())
switched
