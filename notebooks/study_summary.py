# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["title"]
# # The study

# %% [markdown]
# These pages apply Mondrian cross-conformal prediction (MCCP) as in {cite:t}`kodji2026`. Each person keeps the labels
# `case` and `control` unless one is too strange for them at the error level *alpha*. Someone with both is
# `uncertain`. *Coverage* is the share of people left with a single label.

# %% tags=["parameters", "hide-input"]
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
from mccprs.figures import findings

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
design = analysis.study

# %% tags=["remove-input"]
page.say(
    "{name} predicts {outcomes} from {n} {predictors}. Models are trained on {train} and tested in {test}, at "
    "alpha = {alpha:g}.",
    name=design.name,
    outcomes=design.outcomes,
    n=len(design.predictors),
    predictors="predictor" + "s" * (len(design.predictors) > 1),
    train=design.train,
    test=design.test,
    alpha=alpha,
)
if design.min_count > 1:
    page.say(
        "Counts from 1 to {most} are masked, with the rates and totals that would reveal them. A masked value is "
        "missing from figures and downloads too.",
        most=design.min_count - 1,
    )
page.report_skipped()

# %% [markdown]
# ## Is the error level held?
#
# `published` calibrates in the training population, and `local` in each test population. Read the error among cases
# first: the overall figure can hide it.

# %% tags=["hide-input"]
validity = analysis.validity().query(
    "alpha == @alpha and method in ['published', 'local']"
)
findings.methods_by_class(
    page,
    validity,
    "comparison",
    "error in each class, and the share with a single label.",
)

# %% [markdown]
# ```{tableofcontents}
# ```
