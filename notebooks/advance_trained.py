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
# A model is fitted in one population and used in others. Does MCCP pick out people who are easier to classify
# than those picked by the simplest rival, the two tails of the predicted probability?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Select people by MCCP, and by probability tails of the same size (LR-SP).
# - Score each selection out of sample, and by the paper's refit.
# - Check the error among cases and among controls.
# :::

# %% tags=["parameters", "hide-input", "any-study", "each-training"]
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
train = "ADVANCE"
test = "WB"
outcome = "mi"

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.evaluation.roc import auroc
from mccprs.evaluation.selection import conformal_selection, symmetric_tails
from mccprs.figures import findings, results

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
train, test, outcome = page.comparison(train, test, outcome)

# %% [markdown]
# ## Two ways to select
#
# MCCP selects everyone with a single label. LR-SP takes the same number of people, half from each end of the
# same model's scores. So the two differ only in where they cut.

# %% tags=["paper"]
cell = next(
    cell
    for cell in analysis.cells
    if (cell.train, cell.test, cell.outcome) == (train, test, outcome)
)

# +1 for case, -1 for control, and 0 for anyone not selected.
by_mccp = conformal_selection(cell.p["published"], alpha)
by_tails = symmetric_tails(cell.score, (by_mccp != 0).sum())

# %% tags=["remove-input", "paper"]
page.say(
    "For {outcome} in {test} at alpha = {alpha:g}, MCCP calls {up:n} people cases and {down:n} controls. LR-SP "
    "takes {top:n} from the top and {bottom:n} from the bottom.",
    outcome=cell.outcome,
    test=cell.test,
    alpha=alpha,
    up=(by_mccp > 0).sum(),
    down=(by_mccp < 0).sum(),
    top=(by_tails > 0).sum(),
    bottom=(by_tails < 0).sum(),
)

# %% [markdown]
# ## Two ways to score
#
# **Out of sample** uses the model's own scores and calls, which never saw these people's outcomes. It is what a
# new patient would get, and it is our headline. **Refit** is the procedure of {cite:t}`kodji2026`: fit a new
# logistic regression to the selected people, and score it on those same people at the Youden threshold, where
# recall plus specificity is greatest.
#
# Either needs ten cases and ten controls in the subset. The *lowest evaluable* point is the first alpha, from
# the nominal one upwards, at which both methods have them. The *high coverage* point is the alpha up to 0.40 with
# the most single labels. Both choose where to look, by counting test people; neither changes a score or a call at that
# alpha. A population that is also the training population is cross-fitted, so nobody is scored by a
# model that saw them.

# %%
scored = analysis.discrimination().query("train == @train")
lowest = results.beside_refit(scored, "lowest evaluable")

# %% tags=["hide-input"]
page.report_skipped()
page.figure(
    results.coverage_curves(scored, "auroc"),
    "AUROC among the people selected, with 95% bands out of sample. Points grow with alpha, up to 0.40. The dotted line is "
    "the coverage at alpha = {alpha:g}.",
    alt="AUROC against coverage for MCCP and LR-SP, out of sample and refitted, for each outcome and population.",
    alpha=alpha,
)
findings.subset_summary(page, lowest)

# %% [markdown]
# Read each panel from right to left. At full coverage both methods select everyone, and must agree. Towards the
# left only the extremes remain, which are easier to tell apart but fewer, so the bands widen. The gap between a
# dashed line and a solid one is mostly what a model gains by seeing the answers.

# %% tags=["hide-input"]
findings.operating_point_tables(page, scored)

# %% [markdown]
# ## PPV, NPV and recall
#
# PPV is the share of those called case who are cases, NPV the share of those called control who are controls, and
# recall (or sensitivity) the share of cases called case. Out of sample, they describe each method's own calls among
# the people that it selects. MCCP's two tails need not
# be equal, so its recall can differ from LR-SP's even where their AUROCs agree.

# %% tags=["hide-input"]
findings.rate_figures(page, scored)

# %% [markdown]
# ## Was the error level held?

# %%
validity = analysis.validity().query(
    "train == @train and method == 'published' and alpha == @alpha"
)

# %% tags=["hide-input"]
findings.error_by_class(page, validity, alpha)

# %% [markdown]
# ## Recap
#
# - MCCP and LR-SP cut the same score, so they select overlapping people.
# - A refit can flatter a small subset greatly. Quote the out-of-sample value.
# - What MCCP adds is an error level, and that must be checked in each class of each population.
#
# ## Limits
#
# The curves compare different people at each point, so a higher AUROC does not mean a better model. Intervals
# treat the fitted model as fixed, and people as unrelated. The refit's intervals ignore the refitting.
# [Honest evaluation](honest_evaluation.ipynb) measures what that costs.

# %% [markdown] tags=["paper"]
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
# For `cell`, store in `tail_auroc` the out-of-sample AUROC among the 40% of people with the most extreme scores
# (use `int(0.4 * len(cell.y))` people).
# :::

# %% hint="symmetric_tails returns -1, 0 or +1. Keep the people who are not 0, and pass their outcomes and scores to auroc." tags=["solution", "hide-cell"]
chosen = symmetric_tails(cell.score, int(0.4 * len(cell.y))) != 0
tail_auroc = auroc(cell.y[chosen], cell.score[chosen]).auroc
tail_auroc
