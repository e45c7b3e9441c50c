# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Sixteen algorithms
#
# Conformal prediction can wrap any model, but a better model leaves fewer people uncertain. Which should it
# wrap? {cite:t}`kodji2026` compared sixteen, and kept logistic regression.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare the same sixteen algorithms in each population, with intervals.
# - Test each against logistic regression on the same people.
# :::

# %% tags=["parameters", "hide-input", "any-study", "slow"]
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
most_people = 5000  # a larger training population is subsampled, for speed

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.evaluation.algorithms import LINEAR, REFERENCE
from mccprs.figures import plots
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
)
analysis = page.analysis

# %% [markdown]
# ## The comparison
#
# Each algorithm is fitted once for each fold of the first training population, with missing values filled and
# predictors standardised inside the fold. The training population is scored out of fold. Every other population
# gets the mean score of the fold models. AUROC is the chance that a random case outscores a random control.

# %%
ranks = analysis.algorithm_benchmark(most_people)
mean_auroc = ranks.groupby("algorithm")["auroc"].mean().sort_values(ascending=False)

# %% tags=["hide-input"]
ordered = ranks.set_index("algorithm").loc[mean_auroc.index].reset_index()
for outcome in ranks["outcome"].unique():
    page.figure(
        plots.dots(
            ordered[ordered["outcome"] == outcome],
            "auroc",
            "algorithm",
            panel="comparison",
            reference=0.5,
            xlabel="AUROC, out of sample",
        ),
        "{outcome}: AUROC with 95% DeLong intervals. Algorithms are in order of their mean over all panels and outcomes.",
        alt="Dot plots of AUROC for sixteen algorithms for {outcome}, one panel for each population.",
        outcome=outcome,
    )

# %% tags=["remove-input"]
rivals = ranks[~ranks["algorithm"].isin([*LINEAR, "Dummy"])]
clear = rivals[rivals["p_value"] < 0.05]
page.say(
    "On average the best three are {best}. Logistic regression has a mean AUROC of {own:.3f}, and the leader "
    "{top:.3f}. Leaving aside its two close relatives and the dummy, there are {n} paired comparisons with it: the "
    "rival is better at p < 0.05 in {better} and worse in {worse}, with no correction for multiple tests.",
    best=mean_auroc.index[:3],
    own=mean_auroc[REFERENCE],
    top=mean_auroc.iloc[0],
    n=len(rivals),
    better=(clear["difference"] > 0).sum(),
    worse=(clear["difference"] < 0).sum(),
)

# %% tags=["hide-input"]
page.table(
    ranks,
    [
        "outcome",
        "comparison",
        ("Algorithm", "{algorithm}"),
        "auroc",
        interval("Minus logistic regression", "difference", ".3f"),
        "p_value",
    ],
    "Every AUROC, with DeLong's paired test against logistic regression.",
)

# %% [markdown]
# ## Recap
#
# When signal is weak and adds up across predictors, a flexible model spends its freedom on noise. The paired test
# is the one to read: two intervals can overlap while one model is reliably better on the same people.
#
# ## Limits
#
# Nothing is tuned, which handicaps the tree ensembles most. All use their library's defaults, except that CatBoost
# grows 200 trees and quadratic discriminant analysis is slightly regularised. The linear SVM is fitted by
# stochastic gradient descent. Intervals cover the choice of test people, not of training people.

# %% [markdown] tags=["paper"]
# The simulator's effects are additive, so it favours linear models by design. That they do well here illustrates
# the paper's explanation, and is no evidence for it.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Why can an AUROC in these figures fall below 0.5, and why do we not flip the score when it does?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# A model with little signal can rank new people slightly backwards by chance. Flipping after seeing the result
# uses the test outcomes, and would lift pure noise above 0.5 on average.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `forest_gap` the mean, over all rows of `ranks`, of the random forest's AUROC minus logistic regression's.
# :::

# %% hint="The column `difference` already holds each algorithm minus logistic regression." tags=["solution", "hide-cell"]
forest_gap = float(
    ranks.loc[ranks["algorithm"] == "Random forest", "difference"].mean()
)
forest_gap
