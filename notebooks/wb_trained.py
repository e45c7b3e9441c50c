# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Trained on WB
#
# Going from ADVANCE to SA or AFR changes the kind of study as well as the people, who differ in ancestry, age and sex. Training in the
# biobank's own WB group keeps the study the same, and gives the model about four times as many people.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Repeat the comparison of MCCP and LR-SP within one biobank.
# - Set the two training populations side by side.
# - See whether the definition of low eGFR matters.
# :::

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
train = analysis.study.train[-1]

# %% [markdown]
# ## The same analysis, another training population
#
# Selection and scoring are as in [the previous chapter](advance_trained.ipynb). WB → WB is cross-fitted. It is not
# in the paper {cite:p}`kodji2026`, and shows how the method behaves when nothing shifts.

# %%
everything = analysis.discrimination()
scored = everything.query("train == @train")

# %% tags=["hide-input"]
page.figure(
    results.coverage_curves(scored, "auroc"),
    "AUROC among the people selected, with 95% bands out of sample. Points grow with alpha, up to 0.40. The dotted line is "
    "the coverage at alpha = {alpha:g}.",
    alt="AUROC against coverage for MCCP and LR-SP, out of sample and refitted, for each outcome and population.",
    alpha=alpha,
)
findings.subset_summary(page, results.beside_refit(scored, "lowest evaluable"))
findings.operating_point_tables(page, scored)

# %% [markdown]
# ## Which training population is better?
#
# With everyone included there is no selection, and the comparison is between the models alone. The refit uses only
# the test people, so it cannot tell the two apart.

# %%
whole = everything.query("point == 'whole sample'")

# %% tags=["hide-input"]
from mccprs.figures import plots

page.figure(
    plots.dots(
        whole,
        "auroc",
        "comparison",
        hue="scoring",
        panel="outcome",
        reference=0.5,
        xlabel="AUROC",
    ),
    "Whole-sample AUROC, with 95% intervals.",
    alt="Out-of-sample and refit AUROC for each training and test population, by outcome.",
)
means = (
    whole.query("scoring == 'out-of-sample'")
    .groupby("train", sort=False)["auroc"]
    .mean()
)
page.say(
    "Averaged over outcomes and test populations, out-of-sample AUROC is {first:.3f} when trained on {a} and "
    "{last:.3f} when trained on {b}.",
    first=means.iloc[0],
    a=means.index[0],
    last=means.iloc[-1],
    b=means.index[-1],
)

# %% [markdown]
# ## With and without the race coefficient
#
# The two eGFR equations differ most in AFR, where [they define different cases](cohorts.ipynb).

# %% tags=["hide-input"]
kidney = everything[
    (everything["test"] == analysis.study.test[-1])
    & everything["outcome"].str.contains("egfr")
]
page.figure(
    results.coverage_curves(kidney, "auroc"),
    "Low eGFR under the 2009 and 2021 equations. Axes are as above.",
    alt="AUROC against coverage for the two definitions of low eGFR and the two training populations.",
)

# %% [markdown]
# ## PPV, NPV and recall

# %% tags=["hide-input"]
findings.rate_figures(page, scored)

# %% [markdown]
# ## Was the error level held?

# %% tags=["hide-input"]
validity = analysis.validity().query(
    "train == @train and method == 'published' and alpha == @alpha"
)
findings.error_by_class(page, validity, alpha)

# %% [markdown]
# ## Recap
#
# Training within the biobank removes the difference between studies. It does not make another ancestry
# exchangeable with WB: only the cross-fitted row has theory behind it.
#
# ## Limits
#
# The two training populations differ in size as well as in kind, so a gain cannot be credited to either alone.
# How far ancestry moves the scores is an assumption of the simulator.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Scores in a new population are all shifted upwards, with no change in risk. Which class's error rises?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The controls'. More of them look too high to be controls, and lose their true label. Error among cases falls.
# Controls are the majority, so this shift shows in the overall error; a shift downwards would hide.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `worst_error` the largest error, among cases or among controls, in any row of `validity`.
# :::

# %% hint="Take the maximum over both error_cases and error_controls." tags=["solution", "hide-cell"]
worst_error = float(validity[["error_cases", "error_controls"]].max().max())
worst_error
