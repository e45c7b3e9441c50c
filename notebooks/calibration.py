# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Calibration
#
# MCCP's selling point is an error level chosen in advance. Here we ask for every level from 0 to 1, and count the
# errors that we get.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare observed with expected error, overall and in each class.
# - Read the validity gap and the Brier score, and know why they cannot be compared.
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
import pandas as pd

from mccprs.book.page import Page
from mccprs.evaluation.validity import brier_score
from mccprs.figures import findings, plots, results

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
alpha = page.study.alpha
analysis = page.analysis

# %% [markdown]
# ## Expected and observed error
#
# MCCP errs when the true label's p-value is at most alpha. For LR-SP, {cite:t}`kodji2026` count an error when the
# model gives the true label a probability below alpha. A probability is not a p-value and makes no such promise,
# so expect an S shape from it.

# %%
validity = analysis.validity().query("method == 'published'")
both = pd.concat([validity.assign(method="MCCP"), analysis.probability_errors()])

# %% tags=["hide-input"]
for train, rows in both.groupby("train", sort=False):
    page.figure(
        plots.curves(
            rows,
            "alpha",
            "miscoverage",
            hue="method",
            panel=results.BY_CELL,
            diagonal=True,
            percent="xy",
            xlabel="Expected error, alpha",
            ylabel="Observed error, everyone",
        ),
        "Trained on {train}: overall error at each level. Above the diagonal is a failure; under it, check each class.",
        alt="Observed against expected error for MCCP and LR-SP, for each outcome and population.",
        train=train,
    )

# %% [markdown]
# ## The same curves, by class
#
# The overall curve is mostly the controls', since they are most people. A shift in the mean score pushes the two
# classes to opposite sides of the diagonal, and a change in spread moves them together. Here is the range of alpha that anyone would use.

# %% tags=["hide-input"]
by_class = results.longer(
    validity.query("alpha <= 0.4"), results.ERRORS, "among", "error"
)
for train, rows in by_class.groupby("train", sort=False):
    page.figure(
        plots.curves(
            rows,
            "alpha",
            "error",
            hue="among",
            panel=results.BY_CELL,
            diagonal=True,
            percent="xy",
            xlabel="Expected error, alpha",
            ylabel="Observed error",
        ),
        "Trained on {train}: MCCP's error among cases, among controls and overall, with 95% intervals.",
        alt="Observed against expected error in each class, for each outcome and population.",
        train=train,
    )

# %% [markdown]
# ## Miscoverage at the chosen level
#
# The *validity gap* is miscoverage minus alpha. Above zero, the sets are wrong more often than asked.

# %% tags=["hide-input"]
findings.error_by_class(page, validity[validity["alpha"] == alpha], alpha)

# %% [markdown]
# ## Brier score
#
# LR-SP is judged by the mean squared difference between outcome and probability, among the people that it selects.

# %%
brier = analysis.discrimination().query(
    "point == 'nominal' and method == 'LR-SP' and scoring == 'out-of-sample'"
)

# %% tags=["hide-input"]
page.figure(
    plots.dots(
        brier,
        "brier",
        "comparison",
        hue="method",
        panel="outcome",
        reference=0.25,
        xlabel="Brier score",
    ),
    "Brier score of LR-SP at the coverage that MCCP has at alpha = {alpha:g}. Saying 50% for everyone scores 0.25.",
    alt="Brier scores for each population and outcome, against a line at 0.25.",
    alpha=alpha,
)
page.say(
    "The scores run from {low:.3f} to {high:.3f}.",
    low=brier["brier"].min(),
    high=brier["brier"].max(),
)

# %% [markdown]
# The model weights cases and controls equally, so its probabilities centre on one half whatever the prevalence.
# For a rare outcome, quoting the prevalence to everyone would score far better. These values show the weighting
# more than the model's skill.
#
# ## Recap
#
# - Check the error in each class. The overall figure can look right while cases are missed.
# - An error below alpha is safe, but is paid for in single labels or in the other class.
# - Miscoverage judges sets and the Brier score judges probabilities. Neither ranks one method above the other.
#
# ## Limits
#
# The intervals are exact for this fitted model and these test people. Another training sample would move each
# curve as a whole. [Local calibration](shift.ipynb) is the repair for a curve above the diagonal.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Prevalence is 5%. Error is 30% among cases and 3% among controls. Is the overall error under alpha = 0.05?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Yes: 0.05 × 0.30 + 0.95 × 0.03 = 0.0435. The overall figure passes while nearly a third of cases are missed.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `flat_brier` the Brier score of giving everyone in `analysis.cells[0]` the prevalence of that cell's
# *training* population.
# :::

# %% hint="analysis.cohort.labelled(cell.train, cell.outcome).y holds the training outcomes. Give their mean to every test person." tags=["solution", "hide-cell"]
import numpy as np

cell = analysis.cells[0]
prevalence = analysis.cohort.labelled(cell.train, cell.outcome).y.mean()
flat_brier = brier_score(cell.y, np.full(len(cell.y), prevalence))
flat_brier
