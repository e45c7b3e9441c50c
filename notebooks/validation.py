# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Designing a validation
#
# A score can seem to travel badly, or well, because of how the validation data were put together. These faults are made
# before any statistic is computed, and most cannot be repaired afterwards {cite:p}`designs`.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Know what overlap, relatives, unequal phenotypes and case-control sampling each do.
# - Give an interval that allows for families.
# - Report a validation so that others can judge it.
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
draws = 100

# %% tags=["hide-input"]
import pandas as pd

from mccprs.book.page import Page
from mccprs.evaluation.roc import clustered_auroc
from mccprs.figures import plots
from mccprs.figures.tables import interval
from mccprs.practice.checklist import reporting_checklist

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
# ## Participants in both samples
#
# We estimate weights for 300 variants in 1,500 people, and validate the score in 1,000. Some of those were among the 1,500.
# Each figure in this chapter averages many such simulated studies.

# %% tags=["paper"]
from mccprs.practice import design_flaws as flaws

overlap = flaws.measure(flaws.overlap, draws, seed)

# %% tags=["hide-input", "paper"]
from mccprs.book.page import SIMULATED


def show(table, caption, alt):
    figure = plots.dots(
        table, "auroc", "setting", xlabel="AUROC that the study would report"
    )
    page.figure(
        figure,
        caption + " Lines are Monte Carlo intervals.",
        alt=alt,
        data=SIMULATED,
    )


show(
    overlap,
    "Overlap between discovery and validation.",
    "AUROC climbs steadily with the share of overlap.",
)
none, _, _, half, _ = overlap.to_dict("records")
page.say(
    "With half of the validation people shared, AUROC rises from {clean:.2f} to {flawed:.2f}. If those people also "
    "calibrate a conformal predictor at alpha = 0.05, it misses {missed:.1%} of new cases, against {sound:.1%} with no overlap.",
    clean=none["auroc"],
    flawed=half["auroc"],
    missed=half["missed"],
    sound=none["missed"],
)

# %% [markdown] tags=["paper"]
# Cohorts with different names can share people. Compare identifiers.
#
# ## Relatives across a split
#
# Siblings share half of their genetic variation, and a home. A weight that fits one sibling's luck partly fits the others'.

# %% tags=["paper"]
relatives = flaws.measure(flaws.relatives, draws, seed)

# %% tags=["hide-input", "paper"]
show(
    relatives,
    "Families of four, halved in two ways.",
    "A random split gives a higher AUROC than a split by family.",
)

# %% [markdown] tags=["paper"]
# Relatives who stay together on one side bias nothing, but they carry less information than as many strangers. An interval
# must count families, not people. How often does each 95% interval hold the truth, in large and very alike families?

# %% tags=["paper"]
clustering = flaws.measure(flaws.clustering, 10 * draws, seed)

# %% tags=["hide-input", "paper"]
page.table(
    clustering,
    [
        ("Interval", "{setting}"),
        interval("Holds the true AUROC", "held", ".1%"),
        ("Mean width", "{width:.3f}"),
    ],
    "100 families of eight, with a correlation of 0.6 in both score and liability.",
    data=SIMULATED,
)

# %% [markdown] tags=["paper"]
# ## One name, different phenotypes
#
# Here the score is exactly as good in every group. Only the way that disease is recorded differs.

# %% tags=["paper"]
phenotypes = flaws.measure(flaws.phenotypes, draws, seed)

# %% tags=["hide-input", "paper"]
show(
    phenotypes,
    "The same score and disease under three definitions.",
    "False reports lower the AUROC far more than unseen cases do.",
)
page.say(
    "A group assessed by self-report would appear to lose {gap:.2f} of AUROC, and ancestry would get the blame. A few false "
    "reports among many controls dilute the cases more than unseen cases dilute the controls.",
    gap=phenotypes["auroc"].iloc[0] - phenotypes["auroc"].iloc[-1],
)

# %% [markdown] tags=["paper"]
# ## Case-control sampling
#
# AUROC compares cases with controls, so it does not care how many of each there are. PPV does. With sensitivity $Se$,
# specificity $Sp$ and the true prevalence $\pi$, Bayes's rule recovers it:
#
# $$\text{PPV} = \frac{Se\,\pi}{Se\,\pi + (1 - Sp)(1 - \pi)}.$$

# %% tags=["paper"]
sampling = flaws.measure(flaws.case_control, draws, seed)

# %% tags=["hide-input", "paper"]
page.table(
    sampling,
    [
        ("Sample", "{setting}"),
        ("AUROC", "{auroc:.3f}"),
        ("PPV in the sample", "{ppv:.1%}"),
        ("PPV, corrected", "{corrected_ppv:.1%}"),
    ],
    "The true prevalence is 5%, so the first row is the truth.",
    data=SIMULATED,
)

# %% [markdown]
# ## This study's report
#
# A study file can answer only part of what a reader needs. The rest is left open, for its authors.

# %%
checklist = reporting_checklist(analysis.study)
areas = pd.DataFrame(
    cell.key | clustered_auroc(cell.y, cell.score, cell.sample.family)._asdict()
    for cell in analysis.cells
)

# %% tags=["hide-input"]
page.table(
    checklist,
    [("Item", "{item}"), ("In this study", "{answer}")],
    "Reporting checklist.",
)
page.table(
    areas.round(3),
    ["outcome", "comparison", "auroc"],
    "Whole-sample AUROC with 95% intervals, {how}.",
    how="clustered by family"
    if analysis.study.family
    else "treating people as unrelated, since the study has no family column",
)

# %% [markdown]
# ## What this means for MCCP
#
# The conformal promise has the same weak points. Calibration people who helped to make the score look too easy, so new
# people are missed more often than alpha. A case in the promise is a case as it was recorded for calibration. Only
# case-control sampling is harmless to the sets, and even then `risk` needs the true prevalence.
#
# ## Recap
#
# Fix the score, the populations and the measures before seeing outcomes. Check overlap by identifier, keep families
# together, and define the outcome in one way for everyone.
#
# ## Limits
#
# A gap between populations that survives all this is still a description of those populations, not an effect of ancestry.

# %% [markdown] tags=["paper"]
# The simulations use a small discovery sample and close relatives, so that each flaw is easy to see. In a study of a
# million people, the same overlap does less.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Controls were recruited by asking for healthy volunteers, who tend to have low scores. Is the AUROC still valid?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# No. Case-control sampling keeps the AUROC only if selection depends on the outcome alone. These controls score lower than
# real ones, so the AUROC is too high and a conformal predictor would err on too many real controls.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `leak` how much the random split of relatives adds to the AUROC, compared with the split by family.
# :::

# %% hint="Index `relatives` by its column setting, and subtract the two values of auroc." tags=["solution", "hide-cell"]
by_split = relatives.set_index("setting")["auroc"]
leak = float(by_split["Split at random"] - by_split["Split by family"])
leak
