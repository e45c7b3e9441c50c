# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Other ways to state uncertainty
#
# MCCP is one of several ways to say how sure a model is. Some give sets and some give probabilities. We run them
# on the same people, through their own libraries.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare MCCP with marginal and split conformal prediction, and with cutting tails.
# - Compare recalibrated and Venn-Abers probabilities.
# - Decide when a probability serves better than a set.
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
from mccprs.evaluation.repeats import MEASURES
from mccprs.figures import findings, plots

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
# ## Sets
#
# - **MCCP** is calibrated in the training population, as its rivals are. **MCCP, local** is not a fair rival: it is
#   cross-fitted on local outcomes, so its error is near alpha by construction.
# - **Marginal** conformal prediction (MAPIE) shares one calibration between the classes.
# - **Split Mondrian** (crepes) calibrates each class, on one held-out third of the training people.
# - **LR-SP** cuts both tails of the model's score, at MCCP's coverage.
# - **Raw-score tails** do the same with one polygenic score alone, as in {cite:t}`sun2021`. We take the score that
#   ranks best in the training people. A study with no scores has no such row.
#
# The two split methods use an unweighted model, as their users would. All start from the first training population.

# %%
sets = analysis.alternative_sets()

# %% tags=["hide-input"]
findings.methods_by_class(
    page,
    sets,
    "comparison",
    "error in each class and coverage, with exact 95% intervals. Local errors show the range on new people instead.",
)
if len(sets):
    means = (
        sets.groupby("method", sort=False, as_index=False)[MEASURES]
        .mean(skipna=False)
        .assign(note="masked")
    )
    page.table(
        means,
        [
            "method",
            ("Error, cases", "{error_cases:.1%}"),
            ("Error, controls", "{error_controls:.1%}"),
            "coverage",
        ],
        "The same points, averaged over outcomes and test populations.",
    )

# %% [markdown]
# Marginal sets cover more people because they spend nearly all their errors on the rare class. Where prevalence is
# below alpha, they can call everyone a control and keep their promise. The tail rules promise nothing: they match
# MCCP's coverage only because MCCP told them where to cut.
#
# ## Probabilities
#
# *Platt scaling* fits a logistic curve to held-out scores. *Venn-Abers* fits a step function twice, once supposing
# that the new person is a control and once a case, and gives a pair of probabilities {cite:p}`vovk2014`. A wide pair
# means few calibration people nearby. We merge the pair into one number for scoring. Each is calibrated in the
# training population, and again locally with cross-fitting.

# %%
probabilities = analysis.alternative_probabilities()

# %% tags=["hide-input"]
if len(probabilities):
    probabilities = probabilities.assign(
        ratio=probabilities["mean_risk"] / probabilities["observed"],
        relative=probabilities["brier"]
        / (probabilities["observed"] * (1 - probabilities["observed"])),
    )
    page.figure(
        plots.dots(
            probabilities.query("method != 'Class-weighted output'"),
            "ratio",
            "comparison",
            hue="method",
            panel="outcome",
            reference=1,
            xlabel="Mean predicted risk / observed share of cases",
        ),
        "Calibration in the large. A ratio of 2 means that risk is overstated twofold.",
        alt="Ratios of predicted to observed risk for four kinds of probability, against a line at one.",
    )
    page.table(
        probabilities.groupby("method", sort=False, as_index=False)
        .mean(numeric_only=True)
        .assign(note="one number"),
        [
            "method",
            ("Predicted / observed", "{ratio:.2f}"),
            ("Brier score", "{brier:.3f}"),
            ("Relative to no model", "{relative:.2f}"),
            ("Width of the pair", "{width:.3f}"),
        ],
        "Averages over outcomes and test populations. With no model, everyone would get the test sample's "
        "prevalence; a Brier score relative to that is better below 1.",
    )

# %% [markdown]
# ## Is a probability not simply better?
#
# Often it is. If you must choose between two actions, know what each mistake costs, and have a probability that is
# calibrated for this population, then acting when risk passes a threshold is the best that can be done with the
# score. A set is two fixed thresholds on that same score, so it cannot do better on average.
# [Decision curves](decisions.ipynb) measure the gap.
#
# A set answers a different need.
#
# | Your situation | Prefer |
# |---|---|
# | Known costs, known prevalence, enough local outcomes | A probability |
# | One person wants to know their own chance | A probability |
# | The requirement is "miss at most 5% of cases in every group" | A set |
# | Prevalence is unknown or changing, or the sample is case-control | A set, which does not use prevalence |
# | A third action exists, such as a further test | Either: `uncertain`, or two thresholds on risk |
#
# Both need local outcomes. Neither survives a shift on trust, and `predict_table` gives both.
#
# ## Recap
#
# For a rare outcome, calibrate by class. Use the set to bound how many cases are missed, and the probability to
# weigh up one person.
#
# ## Limits
#
# The split methods use one random split, and so vary more than MCCP. Probabilities here are on the sample's scale,
# and a ratio near 1 after local fitting is expected by construction. The Venn-Abers guarantee is about the pair; the
# merged number leans towards one half when cases are few.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Prevalence triples, but cases and controls each look as before. Which needs new calibration: the set or the risk?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The risk. Mondrian p-values compare a person with one class at a time, so they are unchanged and still valid. The
# odds of disease have risen for everyone, so the intercept must move.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `marginal_worst` the highest error among cases for MAPIE's sets, in any row of `sets`.
# :::

# %% hint="The method is named \"Marginal (MAPIE)\". Take the maximum of error_cases." tags=["solution", "hide-cell"]
marginal_worst = float(
    sets.loc[sets["method"] == "Marginal (MAPIE)", "error_cases"].max()
)
marginal_worst
