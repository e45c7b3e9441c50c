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
# Before any model, look at who is in each population. A conformal promise carries from one population to
# another only as far as their people are alike.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare the populations' characteristics and outcomes.
# - See how far their predictors differ.
# :::

# %% tags=["parameters", "hide-input", "any-study"]
study = "simulated"  # or "nhanes", or the path of a study file
# None keeps the study's own value.
alpha = None
folds = None
seed = None
n_bootstrap = None
outcomes = None
penalty = None
l1_ratio = None
combine = None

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
)
seed = page.study.seed
analysis = page.analysis

# %% [markdown] tags=["paper"]
# ## Why the people are simulated
#
# {cite:t}`kodji2026` trained on the ADVANCE trial and tested in three UK Biobank groups with type 2 diabetes:
# White British (WB), South Asian (SA) and African or Caribbean (AFR). Neither cohort is public, nor are the score
# weights. So we draw cohorts of the same sizes from a mechanism whose truth we know:
#
# 1. Each person gets genotypes at 598 variants, which add up to ten scores.
# 2. Allele frequencies drift between ancestries. That moves the scores, but not the risk.
# 3. The variants track the causal ones less well away from the discovery ancestry.
# 4. The trial is older and sicker than the biobank, and its cardiovascular risk factors matter less.
# 5. Stroke, myocardial infarction (MI) and kidney damage follow from causal genetic values, age at diagnosis,
#    duration, sex and position along the principal components (PCs). Kidney damage raises creatinine.
#
# The names ADVANCE, WB, SA and AFR in this book always mean these stand-ins, unless a value is marked as the paper's.

# %% tags=["paper"]
from mccprs.cohorts.simulator import Simulator

people = Simulator(seed).cohorts()

# %% [markdown]
# ## Characteristics

# %%
characteristics = analysis.characteristics()

# %% tags=["hide-input"]
page.report_skipped()
page.table(
    *characteristics_layout(
        characteristics[~characteristics["role"].isin(["score", "pc"])]
    ),
    "Mean (SD), or count (share of those with a known value). The p-value compares the test populations: "
    "Kruskal-Wallis for measurements, chi-squared for counts.",
)

# %% [markdown]
# In large groups a trivial difference has a small p-value, so read the differences themselves.

# %% [markdown] tags=["paper"]
# ## Two definitions of low eGFR
#
# Kidney function (eGFR) is estimated from blood creatinine, and "low" means under 60 mL/min/1.73 m². The 2009
# CKD-EPI equation multiplies the estimate by 1.159 for Black people {cite:p}`levey2009`. The 2021 equation has no
# race term {cite:p}`inker2021`. The same blood sample can make a person a control under one and a case under the
# other. We call the outcomes *Low eGFR* and *Low eGFR (2021)*; the paper calls the second *Low eGFR (AS)*.

# %% tags=["paper"]
measured = people.dropna(subset="creatinine")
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
    "Mean (SD) eGFR, and cases, under each equation.",
    data="Simulated data",
)
page.say(
    "In AFR, dropping the race term takes the mean from {mean_2009:.1f} to {mean_2021:.1f}, and the share of cases "
    "from {share_2009:.1%} to {share_2021:.1%}. The paper reports 95.4 to 86.6, and 6.6% to 8.7%.",
    **kidney.set_index("population").loc["AFR"],
)

# %% [markdown]
# ## Distributions of the predictors
#
# The model sees these values and nothing else. Where a population's curve sits apart from the training
# population's, its people get scores that calibration did not prepare for.

# %% tags=["hide-input"]
from mccprs.evaluation.describe import densities

cohort, design = analysis.cohort, analysis.study
for name, columns in {
    "Polygenic scores": design.scores,
    "Principal components": design.pcs,
    "Covariates": cohort.X.columns.difference(design.scores + design.pcs),
}.items():
    if len(columns):
        page.figure(
            results.density_panels(
                densities(cohort.X[list(columns)], cohort.population)
            ),
            "{name} by population. Curves are smoothed, stop short of the extremes, and need 50 people.",
            alt="{name}: one panel for each, with a density curve for each population.",
            name=name,
        )

# %% [markdown]
# ## Recap
#
# Populations can differ in their predictors, in how common the outcome is, and in how the two are linked. The
# first two can be seen here. The third shows only when a model is tested.
#
# ## Limits
#
# A population label is a coarse summary of ancestry, environment and recruitment, and a difference between
# labels does not say which of them is the cause.

# %% [markdown] tags=["paper"]
# The simulator has no body mass, HbA1c, blood pressure or albuminuria, which the paper's Table 1 lists but its
# model does not use. Its assumed values are in `data_manifest/simulator.yml`.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A population's mean score is one SD higher than another's. Does it have more disease?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Not necessarily. Here the shift comes from drift at variants that only tag the causal ones, and prevalence is
# set separately. A score's mean is not comparable between ancestries without outcome data.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# How far is AFR's mean coronary score (`prs_cad`) from ADVANCE's, in ADVANCE SDs? Store it in `score_gap`.
# :::

# %% hint="Group `people` by population. Divide the difference of the two means by ADVANCE's standard deviation." tags=["solution", "hide-cell"]
coronary = people.groupby("population")["prs_cad"]
score_gap = float(
    (coronary.mean()["AFR"] - coronary.mean()["ADVANCE"])
    / coronary.std()["ADVANCE"]
)
score_gap
